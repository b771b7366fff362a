"""A rate that is given is played as its paper says, and the bounds follow it or do not apply."""

import math

import numpy as np
import pytest

import arena
from arena.core.bounds import MeanTally
from arena.rules.kinds import with_protocol

N, T = 3, 40
LOSSES = np.random.default_rng(0).random((T, N))


def played(master):
    lines = []
    arena.run(masters=master, adversaries=LOSSES, feedback="bandit", replicas=1, observers=lines.append)
    return [line["traced"][0] for line in lines]


def softmax(logits):
    return np.exp(logits - logits.max()) / np.exp(logits - logits.max()).sum()


@pytest.mark.parametrize(
    ("master", "eta", "gamma", "power"),
    [
        ("exp3:eta=0.3", 0.3, 0, 0),
        ("exp3:rate=time,eta=2", 2, 0, 0.5),
        ("exp3-ix:eta=0.3", 0.3, 0.15, 0),
        ("exp3-ix:eta=0.3,gamma=0.05", 0.3, 0.05, 0),
        ("exp3-ix:rate=time,eta=1,gamma=0.2", 1, 0.2, 0.5),
        ("exp3-ix:gamma=0.2", math.sqrt(2 * math.log(N) / (N * T)), 0.2, 0),
    ],
)
def test_exp3_and_its_implicit_exploration(master, eta, gamma, power):
    totals = np.zeros(N)
    for t, round in enumerate(played(master), 1):
        weights, arm = softmax(-eta / t**power * totals), round["choice"]
        assert round["weights"] == pytest.approx(weights)
        totals[arm] += LOSSES[t - 1, arm] / (weights[arm] + gamma / t**power)


@pytest.mark.parametrize(
    ("master", "eta", "beta"), [("exp3-p:eta=0.05,gamma=0.3,beta=0.1", 0.05, 0.1), ("exp3-gains:gamma=0.3", 0.1, 0)]
)
def test_exp3_on_gains(master, eta, beta):
    gains = np.zeros(N)
    for loss, round in zip(LOSSES, played(master), strict=True):
        weights = 0.7 * softmax(eta * gains) + 0.1
        assert round["weights"] == pytest.approx(weights)
        gains += ((1 - loss) * (np.arange(N) == round["choice"]) + beta) / weights


LN_N, LN_DELTA = math.log(N), math.log((N + 1) / 0.05)


@pytest.mark.parametrize(
    ("master", "allowed"),
    [
        ("exp3:eta=0.3", [LN_N / 0.3 + 0.15 * N * T] * 2),
        ("exp3:rate=time,eta=2", [math.sqrt(T) * (LN_N / 2 + 2 * N)] * 2),
        ("exp3-ix:eta=0.3,gamma=0.05", [None, LN_N / 0.3 + LN_DELTA / 0.1 + 0.2 * (N * T + LN_DELTA / 0.1), None]),
        ("exp3-ix:gamma=0", [None] * 3),
        ("exp3-p:eta=0.05,gamma=0.3,beta=0.1", [(0.3 + 0.3 + 0.165) * T + 10 * math.log(N / 0.05) + 20 * LN_N]),
        ("exp3-p:eta=0.2,gamma=0.3", [None]),
        ("exp3-gains:gamma=0.3", [(math.e - 1) * 0.3 * T + N * LN_N / 0.3] * 2),
        ("bandit-fpl:eta=0.1", [10 * LN_N + 0.1 * N * T] * 2),
        ("bandit-fpl:estimator=resampling,eta=0.1", [None] * 2),
        ("tsallis-inf:eta=1", [None] * 3),
    ],
)
def test_the_bounds_follow(master, allowed):
    game = arena.Game(N, T)
    tally = MeanTally(with_protocol(game), np.zeros((1, N)))
    found = [None if bound.unmet else bound.allowed(tally) for bound in arena.master(master).bounds(game)]
    assert found == [each and pytest.approx(each) for each in allowed]


@pytest.mark.parametrize(
    ("tuned", "same", "other"),
    [
        ("tsallis-inf", "eta=2", "eta=1"),
        ("ucb1", "alpha=2", "alpha=0.1"),
        ("flipflop", "phi=2.37,alpha=1.243", "phi=9,alpha=0.1"),
        ("tsallis-ftrl", f"eta={2 * math.sqrt(math.sqrt(N) - 1)}", "eta=5"),
        ("blum-mansour", f"eta={2 * math.sqrt(N * LN_N)}", "eta=1"),
        ("gaussian-fpl", f"sigma={math.sqrt(0.5)}", "sigma=2"),
        ("bandit-fpl", f"eta={math.sqrt(LN_N / (N * T))}", "eta=1"),
    ],
)
def test_the_tuned_value_given_by_hand_plays_the_same(tuned, same, other):
    masters = [tuned, f"{tuned}:{same}", f"{tuned}:{other}"]
    first, second, third = arena.run(masters=masters, adversaries=LOSSES, replicas=1).replicas["expected_loss"]
    assert first == pytest.approx(second) != third
