import math

import numpy as np
import pytest
from playing import rounds_of, verdicts

import arena


def moves_of(adversary, replicas, **game):
    return np.array([each.move for each in rounds_of(replicas, masters="ftl", adversaries=adversary, **game)])


def test_one_arm_of_each_game_is_hidden_best():
    means = np.sort(moves_of("hidden-best", 3000, experts=4, rounds=4).mean(axis=(0, 1)))
    assert means == pytest.approx(np.full(4, 0.5 - 0.25 / 4), abs=0.02)


def test_the_stated_means():
    game = arena.Game(3, 100)
    assert [arena.adversary("late-switch").means(game, t).tolist() for t in (50, 51)] == [
        [0.5, 0.4, 0.6],
        [0.5, 0.4, 0.1],
    ]
    best = [arena.adversary("phases").means(game, t)[0] for t in range(1, 13)]
    assert best == [0, 0.9, 0.9, 0, 0, 0, 0.9, 0.9, 0.9, 0.9, 0.9, 0]


def test_the_walk_steps_from_the_round_without_its_lowest_bit():
    moves, sigma = moves_of("multi-scale-walk", 3000, rounds=16), 1 / 36
    assert np.ptp(moves, axis=2) == pytest.approx(np.full((16, 3000), sigma / 2))
    walk = np.vstack([np.zeros(3000), moves.max(axis=2) - 0.5])
    steps = np.array([walk[t] - walk[t & (t - 1)] for t in range(1, 17)]) / sigma
    assert np.cov(steps) == pytest.approx(np.eye(16), abs=0.09)


def test_a_simulator_hits_every_choice_of_ucb1():
    result = arena.run(masters="ucb1", adversaries="simulator", feedback="bandit", experts=3, rounds=90, replicas=2)
    assert (result.matches["mean_loss"][0], result.summary["matches"][0]["sight"]) == (90, "oblivious")
    assert result.matches["actual_regret"][0] >= 60


def test_an_adaptive_adversary_parts_the_mean_regret_from_the_pseudo_regret():
    claim = arena.Bound("as mean regret", lambda tally: math.sqrt(4 * 4000 * math.log(2)), kind="mean")
    game = {"adversaries": "adaptive-exp3-trap", "feedback": "bandit", "replicas": 4000, "curve_points": 1}
    result = arena.run(masters="exp3", bounds=claim, **game)
    found = verdicts(result)
    assert found["Exp3"]["observed"] == pytest.approx(47.1, abs=1.5)
    assert found["as mean regret"]["observed"] == pytest.approx(151, abs=20)
    assert [found[name]["verdict"] for name in found] == ["holds", "not-applicable", "violated"]
