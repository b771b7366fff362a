"""The runs that a worst case saves show what it claims."""

import attrs
import numpy as np
import pytest
from playing import verdicts

import arena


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


def test_no_violation_that_the_witness_shows_is_dropped(learners, short_search):
    found = arena.worst_case(learners.Gaussian, 2, 30)
    assert arena.load(found["run"]).violated
    assert [(each["bound"], arena.load(each["run"]).violated) for each in found["violations"]] == [("too good", True)]


class Uniform(arena.TotalsMaster):
    def weights(self, totals, turn):
        return np.full(turn.game.experts, 1 / turn.game.experts)


@pytest.mark.slow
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
