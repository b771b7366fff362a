"""How much more than the losses on a grid real losses can gain, for a learner of the totals with smooth weights.

Round each expert's total to a multiple of h at random, with one uniform number for each expert in the whole game. The
rounded totals are a game on the grid, and their mean is the real totals. In a round with the losses z, the real loss
exceeds the mean of the rounded loss by at most the *bonus* of the cell that holds the totals:

    (max z - min z) (h / 8) sum_ij width(dw_i / ds_j)  +  (h^2 / 4) sum_i max(0, largest dw_i / ds_i)

The first term is for the distance of the weights from their interpolant. Both sum to 1, so only the spread of z counts,
and the spread is convex, so the rounded losses have at least as much on average. The second is the covariance of a
rounded total with its next loss, which helps the adversary only where a weight rises with its own total. So the
recursion on the grid, with the largest bonus of the cells at each state added, is an upper end for all real losses.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from arena.kernels.layout import Array
from arena.kernels.scoring import ROUNDING
from arena.worst_cases.intervals import Interval, Intervals, Range
from arena.worst_cases.spaces.lattice import Lattice
from arena.worst_cases.spaces.totals import enclosed_weights, weights_at
from arena.worst_cases.target import Target, Unsolved

SLACK = 1e-12  # Added to each bonus, since the ends of the intervals are rounded to the nearest double.
CHECKED_CELLS = 64  # Of each chunk, in which the slopes are compared with the master's real weights.
CHECKED_POINT = 0.618  # How far across a cell they are compared: at no point of any grid.


def moving_experts(lattice: Lattice) -> list[int]:
    """Return the experts whose totals are rounded. Of two whose gap is all that matters, one is enough."""
    experts = lattice.game.experts
    return [1] if experts == 2 and lattice.shifts else list(range(experts))


def work(lattice: Lattice) -> int:
    """Return how many slopes a certificate on this lattice takes."""
    return lattice.visits * lattice.game.experts * len(moving_experts(lattice))


def bonuses(target: Target, lattice: Lattice, round: int) -> Array:
    """Return a row for each term of the bonus: its largest value on the cells that touch each state before this round.

    Each state is the lowest corner of a cell, whose other corners are its successors under the smallest moves.
    """
    largest = np.zeros((2, lattice.size(round)))
    if round == 1:  # The totals are 0, so nothing is rounded.
        return largest[:, :1]
    moving = moving_experts(lattice)
    is_corner = (lattice.moves <= np.isin(np.arange(lattice.game.experts), moving)).all(axis=1)
    for chunk in lattice.chunks(round - 1):
        bonus = _of_cells(target, round, lattice.totals(chunk), 1 / lattice.levels, moving)
        for corners in lattice.transitions(chunk)[0][:, is_corner].T:
            for so_far, term in zip(largest, bonus, strict=True):
                np.maximum.at(so_far, corners, term)
    return largest[:, : lattice.size(round - 1)]


def _of_cells(target: Target, round: int, corners: Array, width: float, moving: list[int]) -> Array:
    sides = width * np.isin(np.arange(corners.shape[1]), moving)
    weights = enclosed_weights(target, round, Intervals.of_cells(corners, corners + sides, moving))
    shape = len(moving), len(corners)
    slopes = [Range(*(np.broadcast_to(end, shape) for end in weight.slopes)) for weight in weights]
    with np.errstate(all="ignore"):
        bending = sum((slope.high - slope.low).sum(axis=0) for slope in slopes)
        rising = sum(np.maximum(slopes[expert].high[row], 0) for row, expert in enumerate(moving))
        bonus = np.array([width / 8 * bending, width**2 / 4 * rising])
    if not np.isfinite(bonus).all():
        raise Unsolved(f"the slopes of the weights in round {round} have no finite enclosure")
    _compare(target, round, corners, CHECKED_POINT * sides, weights, slopes)
    return bonus * (1 + ROUNDING) + SLACK


def _compare(
    target: Target, round: int, corners: Array, step: Array, weights: list[Interval], slopes: list[Range]
) -> None:
    """Raise Unsolved unless the real weights, and their rise along a step into the cell, lie in their enclosures."""
    cells = slice(round % 7 % len(corners), None, 1 + len(corners) * target.slowdown // CHECKED_CELLS)
    with _between_the_grid():
        points = np.vstack([corners[cells], corners[cells] + step])
        before, after = np.split(weights_at(target.match, round, points), 2)
    for expert, (weight, slope) in enumerate(zip(weights, slopes, strict=True)):
        values = (np.broadcast_to(end, len(corners))[cells] for end in weight.values)
        rises = (step.max() * end[:, cells].sum(axis=0) for end in slope)
        for real, (low, high) in ((after[:, expert], values), (after[:, expert] - before[:, expert], rises)):
            if not ((low - ROUNDING <= real) & (real <= high + ROUNDING)).all():
                raise Unsolved(f"the weights in round {round} come out otherwise on intervals than on numbers")


@contextmanager
def _between_the_grid() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # A cell may reach past the totals of any game, so this need be no fault.
        raise Unsolved(f"the weights fail between the points of the grid: {error}") from None
