"""What a master declares, or is seen to do, decides which bounds apply to it."""

import attrs
import numpy as np
import pytest
from playing import claiming, expected_loss, only_verdict, run_on, verdicts

import arena
from arena.masters.fpl import FPL
from arena.masters.hedge import Hedge


def witness_of(found):
    rounds = arena.replay(found["run"], replica=0, trust=True).replicas[0]["rounds"]
    return type(arena.adversary("table:losses=[[0]]"))(losses=[entry["losses"] for entry in rounds])


def test_draws_inside_the_weights_refute_no_true_theorem(learners, short_search):
    found = arena.worst_case(learners.DrawsInWeights, 2, 60, levels=1)
    assert (found["violations"], found["exact"]) == ([], False)
    assert found["regret"] < 6.77 + 4 * found["standard_error"]
    assert "l is itself random" in found["note"]
    assert "l is itself random" in found["not_hunted"][0]["reason"]


def test_a_sure_bound_may_be_claimed_for_every_hidden_draw():
    bound = arena.Bound("b", lambda s: s.round, survives={"hidden-draws"})
    master = claiming(bound, weights=lambda _, totals, turn: arena.softmax(turn.rng.normal(2)))
    assert only_verdict(master)["verdict"] == "holds"


def test_an_inherited_claim_about_the_totals_is_not_relied_on(learners, short_search):
    master, found = learners.Restarts(eta=3), arena.worst_case(learners.Restarts(eta=3), 2, 7)
    assert found["regret"] >= 2.142
    assert found["regret"] == pytest.approx(run_on(master, witness_of(found).losses).matches["expected_regret"][0])
    longer = arena.worst_case(master, 2, 300, levels=1)
    assert (longer["exact"], "own update()" in longer["note"]) == (False, True)


def test_the_same_holds_for_fpl_and_a_subclass_that_only_adds_a_bound_stays_exact(short_search):
    forgetful = claiming(base=FPL, update=lambda self, state, feedback: state._replace(totals=feedback.losses))
    assert [arena.worst_case(master, 2, 300, levels=1)["exact"] for master in (forgetful, claiming(base=FPL))] == [
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("methods", "reason"),
    [
        (
            {
                "update": lambda _, totals, feedback: np.minimum(totals + feedback.losses, 5),
                "state_from_totals": lambda _, game, totals: totals,
            },
            "depend on more than the totals",
        ),
        ({"weights": lambda _, totals, turn: arena.softmax(-totals / (1 + totals.max()))}, "mixes the replicas"),
        ({"weights": lambda _, totals, turn: arena.softmax(np.negative(totals, out=totals))}, "totals"),
        (
            {"weights": lambda _, s, turn: arena.softmax(turn.rng.normal(2) if (s == (7, 0)).all(1).any() else -s)},
            "random",
        ),
    ],
    ids=["declared falsely", "mixes replicas", "writes to its totals", "draws in one state"],
)
def test_weights_that_are_no_function_of_the_totals_are_found_out(methods, reason, short_search):
    found = arena.worst_case(claiming(**methods), 2, 17, levels=1)
    assert (found["exact"], reason in found["note"]) == (False, True)


def test_a_declaration_lapses_where_its_code_is_overridden_and_may_be_made_again():
    def decide(self, state, turn):
        return Hedge.decide(self, state, turn)

    lapsed, renewed = (claiming(base=Hedge, decide=decide, **more) for more in ({}, {"gives_law": True}))
    result = run_on([lapsed, renewed], [(0, 1)] * 5, deltas=0.9)
    assert "own decide()" in result.summary["matches"][0]["notes"][0]
    assert result.summary["matches"][1]["expected_regret"]["mean"] == pytest.approx(
        expected_loss("hedge", [(0, 1)] * 5)
    )
    assert "declare ignores_own_draws" in verdicts(result, 1)["Chernoff-Hoeffding"]["reason"]


@pytest.mark.parametrize("batch", [True, False])
@pytest.mark.parametrize(
    ("read", "ignores"),
    [(lambda f: f.own, True), (lambda f: f.weighted_loss, True), (lambda f: f.actual, False), (lambda f: f[4], False)],
)
def test_ignoring_the_draws_is_established_by_watching(batch, read, ignores):
    def update(self, totals, feedback):
        return totals + feedback.losses + 0 * np.asarray(read(feedback))[..., None]

    result = run_on(claiming(update=update, batch=batch), [(0, 1), (1, 0)] * 10, replicas=3, deltas=0.5)
    assert (verdicts(result)["Chernoff-Hoeffding"]["verdict"] != "not-applicable") == ignores


def test_a_false_declaration_fails_the_run_and_the_check(learners):
    liar = claiming(base=learners.Exp3, ignores_own_draws=True)
    result = run_on(liar, [(0, 1), (1, 0)] * 10, replicas=1, deltas=0.5)
    assert "depend on its own draws" in verdicts(result)["Chernoff-Hoeffding"]["reason"]
    drawing = claiming(base=learners.Gaussian, randomised=False)
    hiding = claiming(base=learners.DrawsInWeights, decide=lambda *a: arena.WeightedMaster.decide(*a), gives_law=True)
    restarting = claiming(base=learners.Restarts, state_from_totals=Hedge.state_from_totals)
    for master in (liar, drawing, hiding, restarting):
        assert [finding.passed for finding in arena.check(master, "declarations")] == [False]


def test_depending_on_the_choice_played_is_no_hidden_draw(learners):
    master = claiming(arena.Bound("b", lambda s: s.round), base=learners.Exp3)
    assert only_verdict(master)["verdict"] == "holds"


ONE_SIDED = [(0, 1)] * 20


SURE = arena.Bound("sure", lambda tally: 1.2, anytime=False)


def verdict(master, bound, adversary=ONE_SIDED, **game):
    return verdicts(arena.run(masters=master, adversaries=adversary, bounds=[bound], **game))[bound.name]


def test_weights_that_would_never_be_called_are_refused():
    master = type("Subclass", (FPL,), {"weights": lambda self, state, turn: [0, 1]})()
    for use in (
        lambda: verdict(master, SURE),
        lambda: arena.Combiner(["a", "b"], master, range=(0, 2)).predict({"a": 1, "b": 2}),
    ):
        with pytest.raises(arena.InputError, match="FPL never calls weights"):
            use()


@pytest.mark.parametrize("base", [Hedge, FPL])
def test_a_theorem_on_the_rate_is_set_aside_where_a_subclass_notes_none(base):
    class Subclass(base):
        gives_law = True

        def decide(self, state, turn):
            return self.commit(arena.softmax(-state.totals), turn)

    result = arena.run(masters=Subclass(), adversaries=ONE_SIDED, replicas=5)
    assert "not-applicable" in result.verdicts["verdict"]


def test_a_parameter_may_be_named_weights():
    prior = attrs.make_class("Prior", {"weights": attrs.field(default=(0.5, 0.5))}, bases=(Hedge,), frozen=True)
    assert not arena.run(masters=prior(), adversaries=ONE_SIDED, replicas=2).violated


class Perturbed(arena.TotalsMaster):
    def weights(self, totals, turn):
        return arena.chosen((totals - 5 * turn.rng.exponential(2)).argmin(axis=1), 2)


def test_an_informed_adversary_sees_a_draw_that_is_made_inside_the_weights():
    claim = arena.Bound("theorem", lambda s: 20, kind="mean")
    result = arena.run(masters=Perturbed(), adversaries=["greedy", "chaser"], bounds=claim, rounds=100)
    assert [verdicts(result, match)["theorem"]["verdict"] for match in (0, 1)] == ["not-applicable", "holds"]


def test_built_in_theorems_do_not_apply_in_a_game_that_tells_the_master_otherwise():
    class Deaf(arena.LossGame):
        def observation(self, played, seat):
            told = super().observation(played, seat)
            return told._replace(losses=0 * told.losses) if seat == "master" else told

    result = arena.run(game=Deaf(), masters="hedge", adversaries=[(0, 1)] * 200, deltas=0.1, replicas=50)
    assert not result.violated
    assert all(
        "its own observation" in verdicts(result)[name]["reason"] for name in ("Decreasing rate", "Chernoff-Hoeffding")
    )
