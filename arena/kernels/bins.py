"""One round of the value iteration of worst_cases/solvers/on_bins.py."""

import numpy as np

from arena.kernels.compiler import multiply_add_kernel
from arena.kernels.layout import Array


@multiply_add_kernel
def back_up(
    later: Array,
    law: Array,
    lower: Array,
    fraction: Array,
    starts: Array,
    gains: Array,
    factors: Array,
    tolerance: float,
) -> tuple[Array, Array]:
    """Return the best value and move for each bin and gap.

    After a move and an arm, the learner is `fraction` of the way from the bin `lower` to the next. A move takes the
    first gap to the column `starts[move]` of `later`. It is worth gain + factor * later, each by (move, arm, gap).
    The move of one gap is kept for the next while it is within a share `tolerance` of the best, so the policy is short.
    """
    bins, moves, gaps = len(law), len(starts), gains.shape[2]
    values, best = np.empty((bins, gaps)), np.zeros((bins, gaps), np.uint8)
    worths, most = np.empty((moves, gaps)), np.empty(gaps)
    for here in range(bins):
        worths[:], most[:] = 0.0, -np.inf
        for move in range(moves):
            worth = worths[move]
            for arm in range(2):
                weight, part, there = law[here, arm], fraction[here, move, arm], lower[here, move, arm]
                left = later[there, starts[move] : starts[move] + gaps]
                right = later[min(there + 1, len(later) - 1), starts[move] : starts[move] + gaps]
                gain, factor = gains[move, arm], factors[move, arm]
                for gap in range(gaps):
                    worth[gap] += weight * (gain[gap] + factor[gap] * (left[gap] + part * (right[gap] - left[gap])))
            for gap in range(gaps):
                most[gap] = max(most[gap], worth[gap]) + 0.0  # On the 0.0, see odds.py.
        move = 0
        for gap in range(gaps):
            if worths[move, gap] < most[gap] - tolerance * abs(most[gap]):
                move = int(worths[:, gap].argmax())
            values[here, gap], best[here, gap] = worths[move, gap], move
    return values, best
