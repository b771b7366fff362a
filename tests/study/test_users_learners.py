"""Learners written from the manual alone get right verdicts, or weaker ones, and never wrong ones."""

import itertools
import math
import threading

import numpy as np
import pytest
import trio
from playing import expected_loss, rounds_of, run_on, verdicts

import arena
from arena.game.rng import Rng, stream_keys
from arena.masters.fpl import FPL
from arena.masters.hedge import Hedge
from arena.plugins.sources import load_file


@pytest.fixture
def learners(shared):
    return load_file(shared / "faults/learners.py")


@pytest.fixture
def short_search(monkeypatch):
    monkeypatch.setattr("arena.study.probes.worst_case.search.GENERATIONS", 8)
    monkeypatch.setattr("arena.study.probes.worst_case.search.POPULATION", 64)
    monkeypatch.setattr("arena.study.probes.worst_case.tactics.GENERATIONS", 2)


def claiming(*bounds, base=None, **methods):
    methods = methods if base else {"weights": lambda self, totals, turn: arena.softmax(-totals, turn.awake)} | methods
    return type("Claimant", (base or arena.TotalsMaster,), {"bounds": lambda self, game: list(bounds), **methods})()


def only_verdict(master, **game):
    game = {"adversaries": "bernoulli", "rounds": 20, "replicas": 50} | game
    (verdict,) = arena.run(masters=master, **game).summary["matches"][0]["bounds"]
    return verdict


def test_a_search_reports_the_mean_on_fresh_seeds(learners, short_search):
    found = arena.worst_case(learners.Exp3, 2, 60)
    again = arena.run(masters=learners.Exp3, adversaries=witness_of(found), replicas=4000, seed=5, deltas=0.1)
    assert 0 < found["standard_error"] < 0.3
    assert found["regret"] == pytest.approx(again.matches["actual_regret"][0], abs=5 * found["standard_error"])
    assert found["high"] < 12.9
    assert verdicts(again)["Chernoff-Hoeffding"]["verdict"] == "not-applicable"


def witness_of(found):
    rounds = arena.replay(found["run"], replica=0, trust=True).replicas[0]["rounds"]
    return type(arena.adversary("table:losses=[[0]]"))(losses=[entry["losses"] for entry in rounds])


def test_draws_inside_the_weights_refute_no_true_theorem(learners, short_search):
    found = arena.worst_case(learners.DrawsInWeights, 2, 60, levels=1)
    assert (found["violations"], found["exact"]) == ([], False)
    assert found["regret"] < 6.77 + 4 * found["standard_error"]
    assert "l is itself random" in found["note"]
    assert "l is itself random" in found["not_hunted"][0]["reason"]


@pytest.mark.parametrize(
    ("noise", "reason"),
    [
        (lambda turn: turn.rng.exponential(2) * (turn.round > 150), "l is itself random"),
        (lambda turn: np.random.default_rng().exponential(size=(turn.rng.replicas, 2)), "from elsewhere than its rng"),
        (lambda turn: turn.rng.split().exponential(2), "l is itself random"),
    ],
    ids=["late", "another generator", "split"],
)
def test_any_hidden_draw_withholds_a_sure_verdict(noise, reason):
    master = claiming(
        arena.Bound("b", lambda s: 1), weights=lambda _, totals, turn: arena.softmax(noise(turn) - totals)
    )
    assert reason in only_verdict(master, rounds=160)["reason"]


def test_a_sure_bound_may_be_claimed_for_every_hidden_draw():
    bound = arena.Bound("b", lambda s: s.round, survives={"hidden-draws"})
    master = claiming(bound, weights=lambda _, totals, turn: arena.softmax(turn.rng.normal(2)))
    assert only_verdict(master)["verdict"] == "holds"


def test_an_inherited_claim_about_the_totals_is_not_relied_on(learners, short_search):
    master, found = learners.Restarts(eta=3), arena.worst_case(learners.Restarts(eta=3), 2, 7)
    assert found["regret"] >= 2.142
    assert found["regret"] == pytest.approx(run_on(master, witness_of(found).losses).matches["expected_regret"][0])
    longer = arena.worst_case(master, 2, 17, levels=1)
    assert (longer["exact"], "own update()" in longer["note"]) == (False, True)


def test_the_same_holds_for_fpl_and_a_subclass_that_only_adds_a_bound_stays_exact(short_search):
    forgetful = claiming(base=FPL, update=lambda self, state, feedback: state._replace(totals=feedback.losses))
    assert [arena.worst_case(master, 2, 17, levels=1)["exact"] for master in (forgetful, claiming(base=FPL))] == [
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


def test_a_run_sees_that_the_draws_contradict_the_weights(learners):
    game = {"adversaries": "chaser:noise=0", "experts": 4, "rounds": 300, "replicas": 20, "deltas": 0.1}
    result = arena.run(masters=[learners.Lazy, "hedge"], **game)
    lazy = result.summary["matches"][0]
    assert (
        lazy["expected_regret"],
        lazy["curves"]["means"]["series"].get("expected_regret"),
        lazy["curves"]["bound"],
    ) == (None,) * 3
    assert lazy["actual_regret"]["mean"] > 200
    assert [bound["name"] for bound in lazy["bounds"] if "contradict" not in (bound["reason"] or "")] == ["Markov"]
    assert result.replicas.filter(match=0).select("expected_regret", "allowed").null_count().row(0) == (20, 20)
    assert result.summary["tournament"]["overall"][0]["master"] == "hedge"


@pytest.mark.parametrize("replicas", [1, 300])
def test_a_single_draw_passed_off_as_fresh_ones_is_seen_on_fixed_losses(replicas):
    stale = claiming(base=FPL, init=lambda self, game, rng: FPL.init(self, game, rng)._replace(uniforms=rng.uniform(2)))
    result = arena.run(masters=stale, adversaries="alternating", rounds=300, replicas=replicas)
    assert "contradict" in result.summary["matches"][0]["notes"][0]


def test_draws_in_a_cycle_are_seen_by_their_spread():
    class Cycles(arena.Master):
        gives_law = True

        def init(self, game, rng):
            return rng.integers(2, 4)

        def decide(self, cycle, turn):
            return arena.Decision(cycle[:, turn.round % 4], [0.5, 0.5])

    assert "u - l strays" in run_on(Cycles(), [(0, 1)] * 24, replicas=300).summary["matches"][0]["notes"][0]


def test_a_law_is_checked_on_losses_without_a_range():
    class Contrary(arena.Master):
        gives_law = True

        def decide(self, state, turn):
            return arena.Decision(turn.rng.choice(np.array([0.6, 0.4])), [0.4, 0.6])

    game = {"adversaries": "markov-source", "experts": "constant:value=[900,0]", "loss": "square:low=none,high=none"}
    result = arena.run(masters=[Contrary(), "hedge:eta=1e-7"], rounds=30, replicas=100, **game)
    assert [match["expected_regret"] is None for match in result.summary["matches"]] == [True, False]


def test_a_marginal_law_counts_against_oblivious_adversaries_if_it_is_true(learners):
    honest = {"gives_law": "marginal", "ignores_own_draws": True}
    swapped = {"decide": lambda self, *given: (d := learners.Lazy.decide(self, *given))._replace(choice=1 - d.choice)}
    masters = [claiming(base=learners.Lazy, **honest), claiming(base=learners.Lazy, **honest, **swapped)]
    result = arena.run(masters=masters, adversaries=["bernoulli:p=[0.2,0.8]", "chaser"], rounds=50, replicas=300)
    assert [match["expected_regret"] is None for match in result.summary["matches"]] == [False, True, True, True]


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


def test_a_far_tail_is_refused_where_the_law_is_false(learners):
    once = claiming(base=FPL, init=lambda self, game, rng: FPL.init(self, game, rng)._replace(uniforms=rng.uniform(2)))
    for master in (learners.Lazy, once):
        with pytest.raises(arena.InputError, match="draws contradict its weights"):
            arena.estimate_tail(arena.Scenario(masters=master, adversaries="alternating", rounds=60), 15)


def test_a_mean_bound_is_judged_on_the_regret_that_is_shown(learners):
    pseudo = arena.Bound("too good", lambda s: 2, kind="mean", metric="pseudo-regret")
    masters = [learners.Gaussian, claiming(pseudo, base=learners.Gaussian)]
    result = arena.run(masters=masters, adversaries="fair-coins", rounds=100, replicas=5000)
    on_regret, on_pseudo = result.summary["matches"]
    assert result.verdicts["verdict"].to_list() == ["violated", "holds"]
    assert on_regret["bounds"][0]["observed"] == pytest.approx(on_regret["actual_regret"]["mean"])
    assert on_pseudo["bounds"][0]["observed"] == pytest.approx(on_pseudo["metrics"]["pseudo-regret"]["actual"]["mean"])
    assert on_pseudo["metrics"]["pseudo-regret"]["actual"]["mean"] == pytest.approx(0, abs=0.3)
    assert "pseudo-regret</td>" in (result.path / "report.html").read_text()


def test_a_bound_is_judged_only_against_the_adversaries_it_is_claimed_for():
    master = claiming(arena.Bound("b", lambda s: s.round, against="oblivious"))
    result = arena.run(masters=master, adversaries=["drift", "chaser"], rounds=5, replicas=2)
    assert result.verdicts["verdict"].to_list() == ["holds", "not-applicable"]


def test_no_mean_verdict_assumes_a_range_that_does_not_hold():
    class RareDisaster(arena.Adversary):
        sets = "outcome"

        def move(self, state, view):
            return np.where(view.rng.bernoulli(0.001), -10_000, 0)

    claim = claiming(arena.Bound("b", lambda s: 20, kind="mean", survives={"unbounded"}), needs_range=lambda _: False)
    game = {"adversaries": RareDisaster(), "experts": "constant:value=[0,1]", "loss": "square:low=none,high=none"}
    assert "no stated range" in only_verdict(claim, **game)["reason"]
    understated = arena.Oracle(lambda costs: np.eye(2)[costs.argmin()], 2, 2, max_loss=0.01)
    assert "outside the range" in only_verdict("kalai-vempala", decisions=understated)["reason"]
    wild = claiming(arena.Bound("b", lambda s: 1 / s.best, kind="mean"))
    assert "finite and monotone" in only_verdict(wild)["reason"]


@pytest.mark.parametrize(
    "options",
    [
        {"allowed": lambda s: s.totals.__iadd__(1)},
        {"allowed": lambda s: setattr(s, "round", 100)},
        {"allowed": lambda s: s.last.losses.fill(0)},
        {"allowed": lambda s: s.best.fill(0), "kind": "mean"},
        {"allowed": lambda s: 1, "fold": lambda memo, s: s.expected.fill(0)},
    ],
)
def test_a_formula_cannot_change_the_tally(options):
    with pytest.raises(arena.PlayerFault, match=r"tried to write to the tally in its bound 'b' \(test_users"):
        only_verdict(claiming(arena.Bound("b", **options)))


def test_the_write_is_named_by_the_run_and_by_the_check(learners):
    with pytest.raises(arena.PlayerFault, match=r"shifted \+= 1"):
        only_verdict(learners.WritesToTally, rounds=30)
    assert arena.check(learners.WritesToTally, "stated bounds")[0].passed is False


def test_a_fold_may_keep_what_it_is_shown():
    def keep_two(memo, s):
        return (memo[1] if memo else 0 * s.totals), s.totals

    bound = arena.Bound("b", lambda s: 0.5, observed=lambda s: s.memo[1] - s.memo[0], fold=keep_two)
    assert verdicts(run_on(claiming(bound), [(0, 0), (0, 1)]))["b"]["round"] == 2


def test_bounds_are_told_apart_by_position(short_search):
    markov = arena.Bound("Markov", lambda s: -1000, kind="tail", delta=0.1)
    assert only_verdict(claiming(markov))["verdict"] == "violated"
    twins = arena.Bound("same", lambda s: s.round), arena.Bound("same", lambda s: 0.6)
    for order in (twins, twins[::-1]):
        (violation,) = arena.worst_case(claiming(*order), 2, 6)["violations"]
        assert order[violation["position"]] is twins[1]


def test_no_violation_that_the_witness_shows_is_dropped(learners, short_search):
    found = arena.worst_case(learners.Gaussian, 2, 30)
    assert arena.load(found["run"]).violated
    assert [(each["bound"], arena.load(each["run"]).violated) for each in found["violations"]] == [("too good", True)]


def test_a_nan_is_named_with_its_round(short_search):
    master = claiming(arena.Bound("b", lambda s: np.sqrt(s.round * np.log(np.log(s.round)))))
    assert only_verdict(master)["reason"] == "its formula gives NaN in round 1, replica 0"
    found = arena.worst_case(master, 2, 6)
    assert (found["violations"], found["hunted"], "NaN" in found["not_hunted"][0]["reason"]) == ([], [], True)
    for kind in ({"kind": "tail", "delta": 0.5}, {"kind": "mean"}):
        assert "NaN in round 20" in only_verdict(claiming(arena.Bound("b", lambda s: math.nan, **kind)))["reason"]


@pytest.mark.parametrize("replicas", [1, 3, 4])
def test_the_shape_of_a_formula_means_the_same_whatever_the_counts(replicas):
    game = {"experts": 3, "replicas": replicas}
    by_memo = {"allowed": lambda s: s.memo, "fold": lambda memo, s: memo + s.last.own, "anytime": False}
    for options in (
        {"allowed": lambda s: s.expected[:, 0]},
        by_memo,
        {"allowed": lambda s: s.best[:, 0], "kind": "mean"},
    ):
        with pytest.raises(arena.PlayerFault, match=r"add \[:, None\]"):
            only_verdict(claiming(arena.Bound("b", **options)), **game)
    for shape in ((3,), (1, 3)):
        assert (
            only_verdict(claiming(arena.Bound("b", lambda s, shape=shape: np.full(shape, 20))), **game)["verdict"]
            == "holds"
        )


@pytest.mark.parametrize("kind", [{}, {"anytime": False}, {"kind": "tail", "delta": 0.1}])
def test_a_formula_that_mixes_the_replicas_gets_no_verdict(kind):
    master = claiming(arena.Bound("b", lambda s: 1 + s.totals.min(), **kind))
    assert "mixes the replicas" in only_verdict(master)["reason"]


def test_a_tail_bound_counts_only_the_rounds_that_an_expert_was_awake():
    def rounds_awake(memo, s):
        return memo + (True if s.last.awake is None else s.last.awake) + 0 * s.totals

    claim = arena.Bound("b", lambda s: s.memo, kind="tail", delta=0.05, fold=rounds_awake, survives={"sleep"})
    experts = ["constant:value=0", "constant:value=1", lambda history: None if history else 0]
    found = only_verdict(claiming(claim), adversaries="markov-source", experts=experts, rounds=60, replicas=500)
    assert (found["verdict"], found["exceedances"]) == ("holds", 0)


def test_a_bound_that_exits_is_a_fault():
    with pytest.raises(arena.PlayerFault, match=r"called sys\.exit in a bound"):
        only_verdict(claiming(arena.Bound("b", lambda s: __import__("sys").exit(0))))


def test_a_far_tail_reaches_an_event_that_needs_the_adversarys_luck():
    scenario = arena.Scenario(masters="hedge:eta=2", adversaries="bernoulli:p=[0.01,0.99]", rounds=60, replicas=10_000)
    found = arena.estimate_tail(scenario, 8, "regret")
    assert found["probability"] == pytest.approx(2.03e-21, rel=0.4)
    assert (found["low"] < 2.03e-21 < found["high"], found["reliable"]) == (True, False)


def test_a_far_tail_does_not_promise_what_no_sampler_sees(learners):
    scenario = arena.Scenario(masters=learners.Uniform, adversaries=learners.Grudge, rounds=214, replicas=10_000)
    found = arena.estimate_tail(scenario, 19)
    assert (found["low"] < 8.8e-9 < found["high"] < 0.01, found["reliable"]) == (True, False)
    assert "lower estimate" in found["warning"]


def test_a_far_tail_sets_the_masters_own_tail_bounds_beside_it():
    claims = [
        arena.Bound(f"{x}", lambda s, x=x: x, kind="tail", delta=d) for x, d in ((30, 1e-3), (30, 1e-9), (38, 0.1))
    ]
    master = claiming(*claims, weights=lambda *_: [0.5, 0.5])
    found = arena.estimate_tail(
        arena.Scenario(masters=master, adversaries="bernoulli:p=[0,1]", rounds=40), 35, "regret"
    )
    assert [(bound["probability"], bound["violated"]) for bound in found["bounds"][:3]] == [
        (1e-3, False),
        (1e-9, True),
        (None, False),
    ]


def test_intervals_are_ordinary_and_a_game_without_chance_has_none():
    result = arena.run(masters=["hedge", "adahedge"], adversaries="small-gap", experts=5)
    behind = result.summary["tournament"]["overall"][1]["behind_first"]
    assert (behind["low"], behind["high"]) == pytest.approx((1.79, 2.11), abs=0.02)
    fixed = run_on(["hedge", "adahedge"], [(0.1, 0.7)] * 9, replicas=7).summary
    assert (
        fixed["matches"][0]["expected_regret"]["low"]
        is fixed["tournament"]["overall"][1]["behind_first"]["low"]
        is None
    )


def test_many_plain_functions_all_meet_a_real_deadline():
    everyone = threading.Barrier(70)

    def slow(history):
        everyone.wait(timeout=20)
        return 0

    result = arena.run(
        masters="ftl", adversaries="markov-source", experts=[slow] * 70, rounds=1, replicas=1, deadline=30
    )
    assert result.summary["matches"][0]["events"] == []


@pytest.mark.parametrize("play", ["own draw", "weights"])
def test_two_masters_for_one_replica_on_one_turn_draw_independently(play):
    class Own(arena.Master):
        batch = False

        def decide(self, state, turn):
            return arena.Decision(turn.rng.integers(2))

    weighted = type(
        "W", (arena.TotalsMaster,), {"batch": False, "weights": lambda _, s, t: np.eye(2)[t.rng.integers(2)]}
    )
    master, game = Own() if play == "own draw" else weighted(play="weights"), arena.Game(2, 1)
    turn = arena.Turn(game, 1, Rng(stream_keys(0, "master", range(400)), 1))
    state = arena.solo.init(master, game, turn.rng)
    decisions = [arena.solo.decide(master, state, turn) for _ in range(3)]
    picks = [decision.weights.argmax(axis=1) if decision.choice is None else decision.choice for decision in decisions]
    assert all(0.4 < (a == b).mean() < 0.6 for a, b in itertools.combinations(picks, 2))


def test_an_async_master_plays_in_a_run_and_is_refused_clearly_elsewhere():
    class Patient(arena.TotalsMaster):
        def weights(self, totals, turn):
            return arena.softmax(-totals)

        async def update(self, totals, feedback):
            await trio.sleep(0)
            return totals + feedback.losses

    scenario = arena.Scenario(masters=Patient(), adversaries="chaser", rounds=5, replicas=2)
    assert arena.run(scenario).summary["matches"][0]["expected_regret"]
    for use in (
        lambda: arena.worst_case(Patient()),
        lambda: arena.estimate_tail(scenario, 1),
        lambda: arena.Combiner(["a", "b"], Patient(), range=(0, 1)),
    ):
        with pytest.raises(arena.InputError, match="has async methods"):
            use()


async def test_a_run_can_be_started_from_inside_trio():
    assert len(rounds_of(masters="fpl", adversaries="chaser", rounds=3)) == 3


def test_depending_on_the_choice_played_is_no_hidden_draw(learners):
    master = claiming(arena.Bound("b", lambda s: s.round), base=learners.Exp3)
    assert only_verdict(master)["verdict"] == "holds"
