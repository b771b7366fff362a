"""Confidence limits, and the verdicts that they lead to. Each limit is one-sided and fails with probability alpha."""

import math
from bisect import bisect_left
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import bdtr, betaincinv, stdtrit

from arena.kernels.layout import Array

BETS = np.array([0.95, 0.6, 0.3, 0.1, 0.03, 0.01, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5])
STAKES = np.array([1 / 2] + [1 / 20] * 10)  # The share of alpha that each of the BETS of `mean_limits` spends.
MOST_REPLICAS_ADVISED = 10**12  # A verdict that needs more is too close to call.
HOLDS = "holds"
VIOLATED = "violated"
UNDECIDED = "undecided"
NOT_APPLICABLE = "not-applicable"
Test = Callable[[int, float], str]
"""The verdict that a sample like the one at hand would give, at a sample size and an error rate."""


def verdict_from(*, refuted: bool, confirmed: bool) -> str:
    """Return the verdict on a claim that the confidence limits refute, confirm, or do neither."""
    if refuted:
        return VIOLATED
    return HOLDS if confirmed else UNDECIDED


def spent_at(look: int, error_rate: float, verdicts: int) -> float:
    """Return one verdict's alpha at a look. Look j spends 1 / (j (j + 1)) of the error rate, which sums to 1."""
    return error_rate / (look * (look + 1)) / max(1, verdicts)


def binomial_limits(hits: float, trials: float, alpha: float) -> tuple[float, float]:
    """Return Clopper and Pearson's exact limits on a probability.

    >>> [round(limit, 4) for limit in binomial_limits(0, 100, 0.05)]
    [0.0, 0.0295]
    """
    low = betaincinv(hits, trials - hits + 1, alpha) if hits > 0 else 0.0
    high = 1 - betaincinv(trials - hits, hits + 1, alpha) if hits < trials else 1.0
    return float(low), float(high)


def mean_limits(count: int, mean: Any, variance: Any, low: float, high: float, alpha: float) -> tuple[Any, Any]:
    """Return limits on the mean of numbers in [low, high], valid at any sample size and any skew.

    A gambler bets the fraction b on each x >= 0 exceeding m. If E x <= m, the wealth prod (1 + b (x/m - 1))
    reaches 1/alpha with probability at most alpha. As ln(1 + b y) >= b y - (-ln(1 - b) - b) y^2 for y >= -1,
    the largest m rejected solves a quadratic in the sample's mean and (uncorrected) variance.
    """
    below = _least_mean(count, np.asarray(mean) - low, variance, alpha)
    above = _least_mean(count, high - np.asarray(mean), variance, alpha)
    return low + below, high - above


def _least_mean(count: int, mean: Array, variance: Any, alpha: float) -> Array:
    mean, variance = np.maximum(mean, 1e-100)[..., None], np.maximum(variance, 0)[..., None]
    penalty, needed = -np.log1p(-BETS) - BETS, -np.log(alpha * STAKES) / count
    spread = variance / mean**2
    a, b, c = penalty * (1 + spread), BETS - 2 * penalty * spread, needed + penalty * spread
    discriminant = b**2 - 4 * a * c
    solvable = (discriminant >= 0) & (b > 0)
    excess = 2 * c / np.where(solvable, b + np.sqrt(abs(discriminant)), 1)
    return np.where(solvable, mean / (1 + excess), 0).max(axis=-1)


def estimate(values: Array) -> dict[str, Any]:
    """Return the mean, with its standard error and Student's 95% interval."""
    with np.errstate(invalid="ignore"):
        count, mean, variance = len(values), float(values.mean()), float(values.var())
    if not math.isfinite(mean + variance):
        return dict.fromkeys(("mean", "low", "high", "standard_error"))
    error = math.sqrt(max(variance, 0) / (count - 1)) if count > 1 else None
    low = high = None
    # A sample that does not vary gets no interval: the game has no chance in it, or none that has shown yet.
    if error and math.sqrt(variance) > 1e-12 * abs(mean):
        low, high = (mean + sign * float(stdtrit(count - 1, 0.975)) * error for sign in (-1, 1))
    return {"mean": mean, "low": low, "high": high, "standard_error": error}


def quantile_ranks(count: int, level: float, alpha: float) -> tuple[int, int, int]:
    """Return the ranks, from 1, of a quantile's lower limit, value and upper limit. 0 and count + 1 mean none."""

    def least_with(probability: float) -> int:
        return bisect_left(range(count + 1), probability, key=lambda below: bdtr(below, count, level))

    return least_with(alpha), max(1, math.ceil(level * count)), least_with(1 - alpha) + 1


def replicas_needed(decided: Callable[[int], bool], count: int) -> int | None:
    """Return about the least number of replicas above `count` that is `decided`, or None if it is too large."""
    while count < MOST_REPLICAS_ADVISED:
        count = math.ceil(count * 1.1)
        if decided(count):
            return count
    return None
