"""Loops of the bandit learners. Arrays are (experts, replicas)."""

import math

import numpy as np

from arena.kernels.compiler import kernel
from arena.kernels.layout import Array

NEWTON_STEPS = 8  # Always so many, so that a replica's last digits do not depend on its neighbours.


@kernel
def add_at(totals: Array, choice: Array, amounts: Array) -> None:
    """Add each replica's amount for its choice, in place."""
    for r in range(len(choice)):
        totals[choice[r], r] += amounts[r]


@kernel
def inverse_squares(offsets: Array) -> Array:
    """Return 1 / (c + y)^2 for offsets c whose least is 0, with the y >= 1 that makes them sum to 1.

    Newton's method is applied to (their sum)^(-1/2), which is concave in y, so from y = 1 it never overshoots.
    """
    experts, replicas = offsets.shape
    y, weights = np.ones(replicas), np.empty((experts, replicas))
    for _ in range(NEWTON_STEPS):
        total, slope = np.zeros(replicas), np.zeros(replicas)
        for i in range(experts):
            for r in range(replicas):
                root = 1 / (offsets[i, r] + y[r])
                weights[i, r] = root * root
                total[r] += root * root
                slope[r] += root * root * root
        for r in range(replicas):
            y[r] += total[r] * (math.sqrt(total[r]) - 1) / slope[r]
    return weights
