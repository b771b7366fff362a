"""The running sums of game/law_check.py. Weights are (experts, replicas)."""

from arena.kernels.compiler import kernel
from arena.kernels.layout import Array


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
