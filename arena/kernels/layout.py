"""Array types, and the memory order that lets loops vectorise across replicas.

Outside the kernels an array is (replicas, experts) in Fortran order. Inside it is the transpose.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena.kernels.compiler import inlined_step, kernel

Array = NDArray[Any]
FEW_REPLICAS = 16  # With fewer, a loop over the experts vectorises better than one over the replicas.


@inlined_step
def by_expert(values: Array) -> Array:
    """Return the (experts, replicas) view that a kernel takes; a copy only where the order is wrong."""
    return np.ascontiguousarray(np.asarray(values.T, np.float64))


def zeros(replicas: int, experts: int) -> Array:
    """Return a (replicas, experts) array of zeros, in the memory order that is fastest here."""
    return np.zeros((replicas, experts), order="F")


def running_sums(start: Array, steps: Array) -> Array:
    """Return the totals after each row of a stretch. `start` is (replicas, columns), and `steps` (rows, columns)."""
    return _running_sums(by_expert(start), by_expert(steps)).T


@inlined_step
def chosen(choice: Array, experts: int) -> Array:
    """Return a (replicas, experts) mask of each replica's choice. A decision vector marks the coordinates it uses."""
    if choice.ndim == 2:
        return choice != 0
    return _marks(choice, experts).T


@inlined_step
def picked(values: Array, choice: Array) -> Array:
    """Return each replica's value for its choice, as values[np.arange(replicas), choice] does outside a step."""
    return _picked(values, choice)


@inlined_step
def least(values: Array) -> Array:
    """Return each replica's least value, as a column. For few replicas it is faster than NumPy's `min`."""
    if hasattr(values, "holds_intervals"):  # They cannot enter a kernel. numba leaves this branch out.
        return values.min(axis=1, keepdims=True)
    return _least(by_expert(values)).reshape(1, -1).T


@inlined_step
def as_row(values: Array) -> Array:
    """Return a value for each expert as a row in Fortran order, which compiled arithmetic then keeps to."""
    return values.reshape(-1, 1).T


@kernel
def _least(values: Array) -> Array:
    found = values[0].copy()
    for i in range(1, len(values)):
        for r in range(len(found)):
            found[r] = min(found[r], values[i, r]) + 0.0  # On the 0.0, see odds.py.
    return found


@kernel
def places_of_least(values: Array) -> Array:
    """Return the first expert with the least value in each replica, for values (experts, replicas) without NaN."""
    found, places = values[0].copy(), np.zeros(values.shape[1], np.int64)
    for i in range(1, len(values)):
        for r in range(len(found)):
            places[r] = max(places[r], i * (values[i, r] < found[r]))
            found[r] = min(found[r], values[i, r]) + 0.0
    return places


@kernel
def _running_sums(start: Array, steps: Array) -> Array:
    sums, replicas = np.empty_like(steps), start.shape[1]
    for i in range(len(start)):
        if replicas == 1:  # The total then stays in a register.
            total = start[i, 0]
            for row in range(steps.shape[1]):
                sums[i, row] = total = total + steps[i, row]
            continue
        before = start[i]
        for first in range(0, steps.shape[1], replicas):
            after, step = sums[i, first:], steps[i, first:]
            for r in range(replicas):
                after[r] = before[r] + step[r]
            before = after
    return sums


@kernel
def add_rounds(totals: Array, steps: Array) -> None:
    """Add each round of a stretch to (experts, replicas) totals, in order and in place."""
    replicas = totals.shape[1]
    for i in range(len(totals)):
        total = totals[i]
        for first in range(0, steps.shape[1], replicas):
            step = steps[i, first:]
            for r in range(replicas):
                total[r] += step[r]


@kernel
def blend(mask: Array, chosen: Array, others: Array) -> Array:
    """Return np.where(mask, chosen, others) for arrays (experts, replicas), several times as fast."""
    found = np.empty_like(chosen)
    for i in range(len(found)):
        for r in range(len(mask)):
            first, second = chosen[i, r], others[i, r]
            found[i, r] = first if mask[r] else second
    return found


@kernel
def _picked(values: Array, choice: Array) -> Array:
    found = np.empty(len(values), values.dtype)
    if len(choice) != len(values) or choice.min() < 0 or choice.max() >= values.shape[1]:
        raise IndexError("picked() takes one column's number for each row.")
    for r in range(len(found)):
        found[r] = values[r, choice[r]]
    return found


@kernel
def _marks(choice: Array, experts: int) -> Array:
    marks = np.zeros((experts, len(choice)), np.bool_)
    for r in range(len(choice)):
        if 0 <= choice[r] < experts:
            marks[int(choice[r]), r] = True
    return marks
