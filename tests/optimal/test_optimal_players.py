"""The masters and the adversary `minimax`, and the distance from optimal that a worst case reports."""

import attrs
import numpy as np
import pytest
from playing import run_on, verdicts

import arena
from arena.masters.minimax import Minimax, State
from arena.plugins import registry
from arena.worst_cases import minimax


@pytest.mark.parametrize(("experts", "rounds"), [(2, 100), (3, 20), (4, 20), (5, 20), (6, 8)])
def test_the_worst_case_of_minimax_is_the_minimax_regret(experts, rounds):
    found = arena.solve("minimax", experts, rounds, levels=1)
    assert found.exact and found.lower == pytest.approx(arena.minimax(experts, rounds).value, abs=1e-9)


@pytest.mark.parametrize(("experts", "rounds", "levels"), [(2, 30, 8), (2, 20, 3), (3, 12, 4), (4, 8, 2), (5, 5, 2)])
def test_finer_losses_do_it_no_harm_on_these_grids(experts, rounds, levels):
    found = arena.solve("minimax", experts, rounds, levels=levels)
    assert found.exact and found.lower == pytest.approx(arena.minimax(experts, rounds).value, abs=1e-9)


@pytest.mark.parametrize(("exceed", "known"), [(10, 0.1950665697), (20, 9.101328377e-4), (30, 4.766755149e-8)])
def test_the_least_mean_is_not_the_least_tail(exceed, known):
    assert arena.solve("minimax", 2, 100, exceed=exceed, levels=1).lower == pytest.approx(known, rel=1e-9, abs=0)


@pytest.mark.parametrize(("experts", "rounds", "exceed"), [(2, 12, 3), (2, 9, 2.5), (2, 8, 5), (3, 6, 3), (3, 6, 5)])
def test_the_worst_tail_of_its_master_is_the_least_tail(experts, rounds, exceed):
    found = arena.solve(f"minimax:exceed={exceed}", experts, rounds, exceed=exceed, levels=1)
    assert found.exact and found.lower == pytest.approx(arena.minimax(experts, rounds, exceed=exceed).value, abs=1e-12)


def weights(exceed, totals, actual):
    """The weights with 50 of 100 rounds left."""
    turn = arena.Turn(arena.Game(len(totals), 100), 51, None)
    return Minimax(exceed=exceed).weights(State(np.array([totals], float), np.array([[actual]], float)), turn)[0]


def test_the_tails_master_plays_against_its_margins_until_the_game_is_decided():
    assert weights(30, [10, 12], 20) == pytest.approx([22 / 42, 20 / 42])
    assert weights(30, [10, 12], 39) == pytest.approx([0.75, 0.25])
    for_the_mean = weights(None, [10, 12], 0)
    assert 0.6 < for_the_mean[0] < 0.7
    assert weights(30, [10, 12], 41) == pytest.approx(for_the_mean)  # Lost.
    assert weights(30, [10, 12], 5) == pytest.approx(for_the_mean)  # Won.


def test_a_guarantee_is_judged_only_on_the_losses_for_which_it_is_proved():
    def verdict(master, losses):
        (bound,) = verdicts(run_on(master, np.array(losses * 4, float), replicas=2)).values()
        return bound["verdict"]

    assert verdict("minimax", [[0.5, 0]]) == verdict("minimax", [[1, 0, 1]]) == "holds"
    assert verdict("minimax:exceed=3", [[1, 0]]) == "holds"
    assert verdict("minimax", [[0.5, 0, 1]]) == verdict("minimax:exceed=2", [[0.5, 0]]) == "not-applicable"


@pytest.mark.parametrize("exceed", [None, 3])
def test_the_guarantees_catch_a_worse_master(exceed):
    @attrs.frozen
    class Even(Minimax):
        def weights(self, state, turn):
            return np.full(state.totals.shape, 0.5)

    assert run_on(Even(exceed=exceed), np.array([[1.0, 0]] * 8), replicas=500).violated


@pytest.mark.parametrize(("experts", "rounds"), [(2, 9), (3, 8), (4, 6), (5, 4)])
def test_the_adversary_gives_even_a_constant_master_the_minimax_regret(experts, rounds):
    class Last(arena.TotalsMaster):
        def weights(self, totals, turn):
            return arena.chosen(totals.argmax(axis=1), experts)

    game = {"adversaries": "minimax", "experts": experts, "rounds": rounds, "replicas": 40_000, "workers": 1}
    for match in arena.run(masters=[Last(), "ftl"], **game).summary["matches"]:
        regret = match["expected_regret"]
        assert abs(regret["mean"] - arena.minimax(experts, rounds).value) < 4 * regret["standard_error"]


@pytest.mark.slow
@pytest.mark.parametrize("feedback", ["full", "bandit"])
def test_every_built_in_master_has_the_minimax_regret_against_the_adversary(feedback):
    """The infeasible yardsticks see the losses before they choose, so they are no learners."""
    masters = [name for name in registry.entries("master") if name != "outside" and "infeasible" not in name]
    game = {"adversaries": "minimax", "experts": 4, "rounds": 12, "replicas": 2000, "feedback": feedback}
    matches = arena.run(masters=masters, workers=1, **game).summary["matches"]
    assert len(matches) >= (30 if feedback == "full" else 8)
    for match in matches:
        regret = match["actual_regret"]
        assert abs(regret["mean"] - arena.minimax(4, 12).value) < 4 * regret["standard_error"], match["master"]


@pytest.mark.parametrize("players", [{"masters": "minimax"}, {"adversaries": "minimax"}])
def test_a_game_past_the_limit_is_refused(players):
    with pytest.raises(arena.InputError, match=r"'minimax' cannot play: .* at most 66 rounds"):
        arena.run(**{"masters": "hedge", "adversaries": "bernoulli"} | players, experts=6, rounds=1000)


@pytest.mark.parametrize("levels", [1, 2])
def test_a_worst_case_says_how_far_from_optimal_it_is(levels, short_search):
    found = arena.worst_case("hedge", 3, 12, exceed=5, levels=levels)
    least = found.minimax
    assert (least["regret"], least["probability"]) == pytest.approx((arena.minimax(3, 12).value, 0.04621744730))
    assert least["ratio"] == pytest.approx(found.regret / least["regret"])
    assert least["tail_ratio"] == pytest.approx(found.probability / least["probability"])
    assert f"reaches {least['ratio']:.4g} times that" in str(found)
    assert sum(found.pictures[-1]["amounts"]) == pytest.approx(found.regret - least["regret"])
    assert "given-away" in found.figures


def test_an_unproved_formula_is_called_one(monkeypatch, short_search):
    monkeypatch.setattr(minimax, "CHEAP_WORK", 0)
    found = arena.worst_case("ftl", 3, 10, levels=1)
    assert (found.minimax["regret"], found.minimax["exact"]) == (pytest.approx(441 / 256), False)
    assert "unproved" in str(found) and "given-away" not in found.figures
    assert arena.worst_case("ftl", 4, 3, levels=1).minimax is None
