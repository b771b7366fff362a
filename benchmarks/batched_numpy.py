"""FPL or Hedge against the chaser in plain batched NumPy, with no log and no checks: a yardstick.

python benchmarks/batched_numpy.py fpl|hedge EXPERTS REPLICAS
"""

import sys

import numpy as np

ROUNDS = 1000


def fpl(totals, t, rng):
    experts = totals.shape[1]
    behind = np.sqrt(np.log(experts) / (2 * t)) * (totals - totals.min(axis=1, keepdims=True))
    odds, weights = np.exp(-behind), np.zeros_like(totals)
    span = 1 if experts <= 40 else 36 / np.maximum(36, odds.sum(axis=1, keepdims=True) - 1)
    for node, mass in zip(*np.polynomial.legendre.leggauss(min(20, (experts + 1) // 2)), strict=True):
        others = 1 - (node + 1) / 2 * span * odds
        weights += mass / 2 * span * others.prod(axis=1, keepdims=True) / others
    return odds * weights, np.argmin(behind - rng.exponential(size=totals.shape), axis=1)


def hedge(totals, t, rng):
    weights = np.exp(2 * np.sqrt(np.log(totals.shape[1]) / t) * (totals.min(axis=1, keepdims=True) - totals))
    weights /= weights.sum(axis=1, keepdims=True)
    return weights, np.argmax(weights.cumsum(axis=1) > rng.random((len(totals), 1)), axis=1)


def mean_regret(master, experts, replicas):
    rng, totals, paid, last = np.random.default_rng(1), np.zeros((replicas, experts)), 0.0, None
    for t in range(1, ROUNDS + 1):
        losses = rng.integers(2, size=totals.shape).astype(float)
        if last is not None:
            np.put_along_axis(losses, last[:, None], 1, axis=1)
        weights, last = master(totals, t, rng)
        paid += np.einsum("ri,ri->r", weights, losses)
        totals += losses
    return np.mean(paid - totals.min(axis=1))


if __name__ == "__main__":
    print(mean_regret({"fpl": fpl, "hedge": hedge}[sys.argv[1]], int(sys.argv[2]), int(sys.argv[3])))
