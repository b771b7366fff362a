"""The running sums of audit/law_check.py. Weights are (experts, replicas)."""

import math

from arena.kernels.compiler import kernel
from arena.kernels.layout import Array

RARE = 2.0**-6  # A draw counts as unlikely if its weight is below this share of the uniform weight.


@kernel
def add_surprises(
    sums: Array,
    weights: Array,
    choice: Array,
    previous: Array,
    actual: Array,
    expected: Array,
    variance: Array,
    replicas: int,
) -> None:
    """Add a stretch, in place: to u - l and its variance, and to the repeats less their chance and its variance.

    The sums may be for only the first replicas.
    """
    for first in range(0, len(choice), replicas):
        u, mean, v = actual[first:], expected[first:], variance[first:]
        for r in range(len(previous)):
            sums[0, 0, r] += u[r] - mean[r]
            sums[0, 1, r] += v[r]
        for r in range(len(previous)):
            chance = weights[previous[r], first + r]
            sums[1, 0, r] += (choice[first + r] == previous[r]) - chance
            sums[1, 1, r] += chance * abs(1 - chance)
            previous[r] = choice[first + r]


@kernel
def count_unlikely(counts: Array, weights: Array, choice: Array, checked: int, replicas: int) -> None:
    """Count the draws of the first `checked` replicas, in place. Those counted at k > 0 have n w <= 2^-k."""
    least = 2.0 ** (1 - len(counts))
    for first in range(0, len(choice), replicas):
        counts[0] += checked
        for row in range(first, first + checked):
            share = len(weights) * weights[choice[row], row]
            if share < RARE:
                counts[0] -= 1
                counts[int(-math.log2(max(share, least)))] += 1
