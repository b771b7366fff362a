"""Array types, and the memory order that lets loops vectorise across replicas.

Outside the kernels an array is (replicas, experts) in Fortran order. Inside it is the transpose.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena.kernels.compiler import kernel, step

Array = NDArray[Any]


@step
def by_expert(values: Array) -> Array:
    """Return the (experts, replicas) view that a kernel takes; a copy only where the order is wrong."""
    return np.ascontiguousarray(np.asarray(values.T, np.float64))


def zeros(replicas: int, experts: int) -> Array:
    """Return a (replicas, experts) array of zeros, in the memory order that is fastest here."""
    return np.zeros((replicas, experts), order="F")


def totals_along(start: Array, steps: Array) -> tuple[Array, Array]:
    """Add up the steps of a stretch, round by round: the totals before each row, and those after the last round."""
    totals = start.T.copy()
    return _add_along(totals, by_expert(steps)).T, totals.T


@step
def chosen(choice: Array, experts: int) -> Array:
    """Return a (replicas, experts) mask of each replica's choice. A decision vector marks the coordinates it uses."""
    if choice.ndim == 2:
        return choice != 0
    return _marks(np.ascontiguousarray(np.asarray(choice, np.int64)), experts).T


@step
def least(values: Array) -> Array:
    """Return each replica's least value, as a column. Unlike `min(axis=1, keepdims=True)`, it can be compiled."""
    if hasattr(values, "holds_intervals"):  # They cannot enter a kernel. numba leaves this branch out.
        return values.min(axis=1, keepdims=True)
    return _least(by_expert(values)).reshape(-1, 1)


@kernel
def _least(values: Array) -> Array:
    found = values[0].copy()
    for i in range(1, len(values)):
        for r in range(len(found)):
            found[r] = min(found[r], values[i, r]) + 0.0  # On the 0.0, see odds.py.
    return found


@kernel
def _add_along(totals: Array, steps: Array) -> Array:
    before, replicas = np.empty_like(steps), totals.shape[1]
    for i in range(len(totals)):
        earlier, later, step = before[i], before[i, replicas:], steps[i]
        earlier[:replicas] = totals[i]
        for row in range(len(later)):
            later[row] = earlier[row] + step[row]
        totals[i] = earlier[len(later) :] + step[len(later) :]
    return before


@kernel
def _marks(choice: Array, experts: int) -> Array:
    marks = np.zeros((experts, len(choice)), np.bool_)
    for r in range(len(choice)):
        if 0 <= choice[r] < experts:
            marks[choice[r], r] = True
    return marks
