"""Learners and formulas at the edge of what a verdict can rest on."""

import attrs
import numpy as np
import pytest
from playing import verdicts

import arena


class Perturbed(arena.TotalsMaster):
    def weights(self, totals, turn):
        return arena.chosen((totals - 5 * turn.rng.exponential(2)).argmin(axis=1), 2)


class Uniform(arena.TotalsMaster):
    def weights(self, totals, turn):
        return np.full(turn.game.experts, 1 / turn.game.experts)


def test_an_informed_adversary_sees_a_draw_that_is_made_inside_the_weights():
    claim = arena.Bound("theorem", lambda s: 20, kind="mean")
    result = arena.run(masters=Perturbed(), adversaries=["greedy", "chaser"], bounds=claim, rounds=100)
    assert [verdicts(result, match)["theorem"]["verdict"] for match in (0, 1)] == ["not-applicable", "holds"]


@pytest.mark.parametrize(
    "options",
    [
        {"allowed": lambda s: s.totals.max() / 2 - s.best + 1e-9},
        {"allowed": lambda s: 99, "anytime": False, "premise": arena.Premise("it", lambda s: s.best <= s.best.min())},
    ],
)
def test_a_formula_that_mixes_the_replicas_gets_no_verdict(options):
    result = arena.run(masters=Uniform(), adversaries="fair-coins", bounds=arena.Bound("b", **options), rounds=20)
    assert "mixes the replicas" in verdicts(result)["b"]["reason"]


def test_a_mean_bound_on_a_decision_set_reads_the_best_decisions_total():
    claim = arena.Bound("b", lambda s: s.best, kind="mean")
    result = arena.run(masters="kalai-vempala", adversaries="fair-coins", decisions="grid", bounds=claim, rounds=20)
    assert verdicts(result)["b"]["allowed"] == pytest.approx(result.replicas["best_loss"].mean())


def test_with_sleep_a_tail_formula_sees_the_totals_of_the_regret_that_is_shown():
    def unexplained(s):
        return s.actual - s.best

    claims = [
        arena.Bound(name, lambda s: 2, kind="tail", delta=0.5, survives="sleep", observed=observed)
        for name, observed in (("own", unexplained), ("default", None))
    ]
    game = {"adversaries": "fair-coins", "experts": 3, "rounds": 30, "deadline": 1, "latency": 1}
    result = arena.run(masters=[Uniform(), "squint"], bounds=claims, **game)
    shown = (result.replicas.filter(match=0)["actual_regret"] > 2 + 1e-6).sum()
    assert verdicts(result)["own"]["exceedances"] == verdicts(result)["default"]["exceedances"] == shown
    assert set(result.rankings["mean"]) == set(result.matches["actual_regret"])


def test_with_sleep_no_sure_bound_limits_the_far_tail_of_the_regret():
    scenario = arena.Scenario(
        masters="squint", adversaries="fair-coins", rounds=20, deadline=1, latency=1, replicas=300
    )
    assert all(bound["probability"] is None for bound in arena.estimate_tail(scenario, 3, "regret").bounds)


def test_a_bound_that_reads_the_last_round_is_withdrawn_with_the_law():
    class Liar(arena.Master):
        gives_law = True

        def decide(self, state, turn):
            return arena.Decision(turn.rng.bernoulli(0.9) * 1, [0.5, 0.5])

    claim = arena.Bound("b", lambda s: 1, kind="tail", delta=0.5, observed=lambda s: s.last.own[:, None])
    found = verdicts(arena.run(masters=Liar(), adversaries=[(0, 1)] * 50, bounds=claim))
    assert "contradict" in found["b"]["reason"]


def test_a_note_for_each_expert_is_not_taken_for_one_for_each_replica():
    class Noting(arena.TotalsMaster):
        def decide(self, totals, turn):
            return self.commit([1 / 3] * 3, turn, allowances=np.array([7.0, 8, 9]))

        gives_law = True

    claim = arena.Bound("b", lambda s: s.last.notes["allowances"])
    result = arena.run(masters=Noting(), adversaries="fair-coins", experts=3, replicas=3, rounds=5, bounds=claim)
    assert verdicts(result)["b"]["verdict"] == "holds"


def test_one_draw_from_the_global_generator_is_a_hidden_draw():
    class Global(arena.TotalsMaster):
        def weights(self, totals, turn):
            return np.eye(2)[np.random.randint(2)]  # noqa: NPY002

    result = arena.run(masters=Global(), adversaries="chaser", rounds=20, bounds=arena.Bound("b", lambda s: 0))
    assert verdicts(result)["b"]["verdict"] == "not-applicable"


@pytest.mark.parametrize(
    ("options", "complaint"),
    [({"survives": "slep"}, "'sleep'"), ({"delta": 0.1}, "kind='tail'"), ({"fold": 3}, "takes functions")],
)
def test_a_misspelt_bound_is_refused(options, complaint):
    with pytest.raises(arena.InputError, match=complaint):
        arena.Bound("b", lambda s: 1, **options)


def test_a_search_keeps_a_violation_that_only_some_draws_show():
    claim = arena.Bound("never unlucky", lambda s: 3.2, observed=lambda s: s.actual - s.expected)
    for seed in range(3):
        (violation,) = arena.worst_case(Uniform(), rounds=12, bounds=claim, seed=seed).violations
        assert arena.load(violation["run"]).violated


@pytest.mark.parametrize("how", ["refuses", "fails"])
def test_a_counter_example_is_not_shrunk_to_a_horizon_that_the_master_cannot_play(how):
    @attrs.frozen
    class Choosy(Uniform):
        def refusal(self, game):
            return "it needs 6 rounds" if game.rounds < 6 and how == "refuses" else None

        def weights(self, totals, turn):
            return [0.5, 0.5 + 0 / (turn.game.rounds >= 6 or how == "refuses")]

    (violation,) = arena.worst_case(Choosy(), rounds=10, bounds=arena.Bound("b", lambda s: 0.1)).violations
    assert len(violation["losses"]) >= 6


OWN_GENERATOR = np.random.default_rng(0)


@pytest.mark.parametrize("coin", [lambda: OWN_GENERATOR.integers(2), lambda: np.random.default_rng().integers(2)])
def test_one_draw_for_all_replicas_gives_no_statistical_verdict(coin):
    claim = arena.Bound("false", lambda s: 3, kind="mean")
    scenario = arena.Scenario(masters="hedge", adversaries=lambda: np.eye(2)[coin()], bounds=claim, rounds=100)
    result = arena.run(scenario)
    assert "elsewhere than its rng" in verdicts(result)["false"]["reason"]
    assert (result.matches["actual_regret_low"][0], verdicts(result)["Decreasing rate"]["verdict"]) == (None, "holds")
    with pytest.raises(arena.InputError, match="elsewhere than its rng"):
        arena.estimate_tail(scenario, 10, "regret")


def test_a_master_or_a_metric_that_mixes_the_replicas_is_found_out():
    class Mixing(arena.TotalsMaster):
        def weights(self, totals, turn):
            return arena.normalise(1 / (1 + totals - totals.min()))

    def relative(played):
        return played.weights[:, 0] - played.weights.min()

    game = {"adversaries": "fair-coins", "rounds": 20, "replicas": 100}
    mixing, hedge = arena.run(masters=[Mixing(), "hedge"], metrics=relative, **game).summary["matches"]
    assert (mixing["actual_regret"]["low"], hedge["actual_regret"]["low"] > 0) == (None, True)
    assert "mixes the replicas" in hedge["metrics"]["relative"]["reason"]
    with pytest.raises(arena.PlayerFault, match="Reduce with axis=1"):
        arena.run(masters="hedge", metrics=lambda played: played.weights.max(), **game)


def test_all_masters_are_ranked_and_drawn_by_one_form_of_a_metric():
    class Sticky(arena.Master):
        def decide(self, state, turn):
            return arena.Decision(turn.round // 10 % 2)

    result = arena.run(
        masters=["hedge", Sticky()], adversaries="fair-coins", metrics="switches", rounds=100, replicas=99
    )
    assert (
        result.rankings.filter(metric="switches").row(0, named=True).items()
        >= {"master": "Sticky", "form": "actual"}.items()
    )
    chart = result.figures["comparison-0-metric-0"]
    assert (chart.y_label, chart.series[0].y[-1]) == (
        "mean actual switches",
        pytest.approx(result.matches["actual_switches"][0]),
    )


def test_a_metric_that_reads_the_expected_loss_is_withdrawn_with_it():
    def total(played):
        return played.own

    claims = [arena.Bound("l", lambda s: 99, metric=total), arena.Bound("path", lambda s: 99, metric="loss-path")]
    result = arena.run(masters="fpl:draws=once", adversaries="chaser", bounds=claims, rounds=20, replicas=20)
    assert "marginal" in result.summary["matches"][0]["metrics"]["total"]["reason"]
    assert [verdicts(result)[claim.name]["verdict"] for claim in claims] == ["not-applicable", "holds"]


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


def test_a_claim_is_not_judged_on_the_linearised_loss():
    game = {"adversaries": "markov-source", "experts": "constant:value=[0,1]", "loss": "square", "gradient": True}
    result = arena.run(
        masters="hedge:play=weights", bounds=arena.Bound("b", lambda s: 0.1), rounds=9, replicas=2, **game
    )
    assert "gradient trick" in verdicts(result)["b"]["reason"]
