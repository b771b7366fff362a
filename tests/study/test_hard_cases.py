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
