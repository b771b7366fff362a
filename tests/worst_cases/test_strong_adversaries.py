"""The solvers that only find adversaries: value iteration on bins, beams and the polish, and their saved maps."""

import itertools
from pathlib import Path

import attrs
import numpy as np
import pytest
from playing import narrowed, rounds_of, target
from worst_cases.enumeration import LearnsFromItsDraw, Scripted, every_path, mean

import arena
from arena.worst_cases import solving
from arena.worst_cases.solvers import beams, on_bins, on_the_tree, polish, search


class MyExp3(arena.WeightedMaster):
    def init(self, game, rng):
        return {"estimates": np.zeros((rng.replicas, game.experts))}

    def weights(self, state, turn):
        n = turn.game.experts
        return arena.softmax(-np.sqrt(2 * np.log(n) / (n * turn.game.rounds)) * state["estimates"])

    def update(self, state, feedback):
        state["estimates"] += feedback.estimates()
        return state


@pytest.mark.slow
@pytest.mark.parametrize(("master", "best"), [("exp3-ix", 17.25), ("tsallis-inf", 19.36), (MyExp3(), 17.25)])
def test_the_best_known_adaptive_regrets(master, best, monkeypatch):
    monkeypatch.setattr("arena.worst_cases.target.EFFORT", 0.2)
    found = arena.solve(master, 2, 100, feedback="bandit")
    assert (found.lower, found.upper, 0 < found.standard_error < 0.3) == (pytest.approx(best, rel=0.04), None, True)


def test_the_bins_come_near_the_exact_answers():
    fpl = attrs.evolve(target("fpl", arena.Game(2, 100)), levels=1)
    tail = solving.worst_tail(fpl, 10)
    on_bins.narrow(fpl, [tail])
    assert tail.lower.value == pytest.approx(0.498263263, abs=0.03)
    exact = arena.solve("exp3", 2, 8, feedback="bandit", levels=1)
    assert (exact.lower, exact.exact) == (pytest.approx(3.09245846), True)


@pytest.mark.slow
@pytest.mark.parametrize("against", ["informed", "adaptive"])
def test_a_false_theorem_on_exp3_is_refuted_by_a_policy_that_plays_in_any_run(cli, against, short_search):
    claim = arena.Bound("false", lambda s: 14, kind="mean", against=against)
    found = arena.worst_case(MyExp3(), 2, 100, feedback="bandit", bounds=claim, out="w")
    assert (found.bounds[0]["verdict"], found.bounds[0]["sight"], found.regret < 12) == ("refuted", against, True)
    assert arena.load(found.violations[0]["run"]).violated
    again = cli("run --master exp3 --feedback bandit --seed 7 --out again --adversary", found.adaptive["adversary"])
    assert (
        again.status
        == cli("replay again").status
        == cli("report w --export svg --figure worst-policy-weight").status
        == 0
    )
    assert arena.load("again").matches["actual_regret"][0] == pytest.approx(found.adaptive["mean"], abs=1)
    assert "by round and weight" in Path(found.report).read_text()


@pytest.mark.slow
def test_with_more_arms_adapting_still_hurts_more_than_any_sequence(short_search):
    found = arena.worst_case(MyExp3(), 3, 100, feedback="bandit")
    assert found.adaptive["adversary"].startswith("policy-map:")
    assert found.adaptive["mean"] > 22 > found.regret


def test_the_worst_fixed_sequence_of_a_tiny_game_is_solved():
    def true_regret(rows):
        return mean(every_path(LearnsFromItsDraw(), Scripted(rows), 4), lambda path: path.regrets.max())

    worst = max(map(true_regret, itertools.product(itertools.product((0, 1), repeat=2), repeat=4)))
    bracket = narrowed(attrs.evolve(target(LearnsFromItsDraw(), arena.Game(2, 4)), levels=1), on_the_tree)
    assert (bracket.lower.value, bracket.upper) == pytest.approx((worst, worst))
    assert true_regret(tuple(map(tuple, bracket.lower.attack.losses))) == pytest.approx(worst)


def test_a_state_that_cannot_be_copied_gets_no_exact_answer(short_search):
    class Closed(arena.WeightedMaster):
        def init(self, game, rng):
            totals = np.zeros((rng.replicas, 2))
            return lambda: totals

        def weights(self, state, turn):
            return arena.softmax(-state())

        def update(self, state, feedback):
            state()[:] += feedback.losses
            return state

    found = arena.solve(Closed(), 2, 4, levels=1)
    assert (found.upper, "a copy of the state plays otherwise" in found.why_no_upper) == (None, True)
    assert found.lower == pytest.approx(arena.solve("hedge:eta=1", 2, 4, levels=1).lower)


@pytest.mark.slow
@pytest.mark.parametrize(("master", "best"), [("regret-matching-plus", 12.1178585), ("fixed-share", 11.30653703)])
def test_the_beams_find_what_the_search_alone_misses(master, best):
    attacked = target(master, arena.Game(3, 100))
    bracket = solving.worst_mean(attacked)
    beams.narrow(attacked, [bracket])
    search.narrow(attrs.evolve(attacked, effort=0.02), [bracket])
    assert bracket.lower.tightness > 0.99 * best


def test_the_polish_leaves_the_corners_of_the_cube():
    attacked = attrs.evolve(target("hedge:eta=1", arena.Game(2, 20)), effort=0.1)
    bracket, proved = narrowed(attacked, search), arena.solve("hedge:eta=1", 2, 20)
    before = bracket.lower.tightness
    polish.narrow(attrs.evolve(attacked, effort=1), [bracket])
    assert before < bracket.lower.tightness <= proved.upper


def test_a_map_is_looked_up_by_round_share_and_gap():
    rows = [(1, 0, 0, 99, 0.1, 0), (1, 0.5, -1, 99, 0.2, 0), (1, 0.5, 2, 99, 0.3, 0), (3, 0.2, 0, 99, 0.4, 0)]
    player = arena.adversary("policy-map", rows=rows)
    shares, gaps = np.array([(0.49, 5), (0.5, -7), (0.9, 1.9), (1, 2)]).T
    assert [player.look_up(round, shares, gaps).tolist() for round in (1, 2, 3)] == [[0, 1, 1, 2]] * 2 + [[3] * 4]
    assert [played.move[0, 0] for played in rounds_of(masters="hedge", adversaries=player)] == [0.2, 0.1, 0.4]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([(1, 0, 0, 9, 1)], "a row holds"),
        ([(2, 0, 0, 9, 1, 0)], "for round 1"),
        ([(1, 0, 0, 9, 2, 0)], "must lie in"),
        ([(1, 0.5, 0, 9, 1, 0), (1, 0, 0, 9, 1, 0)], "sorted"),
    ],
)
def test_a_bad_map_is_refused(cli, rows, message):
    np.save("rows.npy", rows)
    done = cli("run --master fpl --adversary policy-map:path=rows.npy")
    assert (done.status, message in done.err) == (2, True)
