"""Checks on the players' replies. Nothing is repaired but the rounding of the master's arithmetic.

What is returned is a copy, so that a player may go on to change its own arrays.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from arena.core.game import Game
from arena.core.messages import Turn
from arena.core.tree import with_own_arrays
from arena.errors import Foul
from arena.kernels.layout import Array, by_expert
from arena.kernels.scoring import ROUNDING, all_within, as_floats, first_non_distribution

FLOAT = np.dtype(float)
BOOL = np.dtype(bool)
LARGEST = np.finfo(float).max
FEW_BITS = 4096  # Up to so many, NumPy converts them to floats in less time than it takes to call a kernel.


@contextmanager
def blaming(player: str, round: int, replicas: range) -> Iterator[None]:
    """Turn a Foul that is raised inside into an error that names the player, the round and the replica."""
    try:
        yield
    except Foul as foul:
        raise foul.blame(player, round, replicas) from None


def as_numbers(reply: Any, shape: tuple[int, ...], what: str, copy: bool = False) -> Array:
    """Return the reply as floats of the given shape. A reply without the replica axis stands for every replica."""
    is_usual = type(reply) is np.ndarray and reply.shape == shape
    if is_usual and reply.dtype == FLOAT:
        return reply.copy("F") if copy else np.asfortranarray(reply)
    if is_usual and reply.dtype == BOOL:
        is_few = reply.size <= FEW_BITS
        return reply.astype(FLOAT, "F") if is_few else as_floats(reply.ravel("F")).reshape(shape, order="F")
    given = as_array(reply, what)
    if given.shape == shape:
        return given.astype(FLOAT, "F", copy=copy)
    if given.shape != shape[1:]:
        raise Foul(f"gave {what} of shape {given.shape}, not {shape},")
    repeated = np.empty(shape, order="F")
    repeated[:] = given
    return repeated


def as_array(reply: Any, what: str) -> Array:
    """Return the reply as an array of numbers, or raise Foul."""
    try:
        given = np.asarray(reply)
    except ValueError:
        raise Foul(f"gave {what} with rows of different lengths") from None
    if given.dtype.kind not in "biuf":
        raise Foul(f"gave {repr(reply)[:60]} where {what} should be numbers")
    return given


def require(valid: Array, values: Array, what: str, rule: str, columns: str = "expert") -> None:
    """Raise a Foul that names the first of the values that is not valid, and the rule that it breaks."""
    if not valid.all():
        place = tuple(np.argwhere(~valid)[0])
        column = f" for {columns} {place[1]}" if len(place) > 1 and values.shape[1] > 1 else ""
        shown = repr(float(values[place])).removesuffix(".0")  # All its digits, since it may miss by very little.
        raise Foul(f"gave the {what} {shown}{column}, which is not {rule},", int(place[0]))


def require_within(values: Array, interval: tuple[float, float] | None, what: str) -> None:
    """Raise Foul unless all values lie in the interval or, without one, are finite."""
    low, high = interval or (-LARGEST, LARGEST)
    if not all_within(values.ravel("K"), float(low), float(high)):
        rule = f"in [{low:g}, {high:g}]" if interval else "finite"
        require((values >= low) & (values <= high), values, what, rule)


def require_index(values: Array, count: int, what: str) -> None:
    valid = (values >= 0) & (values < count) & (values == np.floor(values))
    require(valid, values, what, f"one of 0 to {count - 1}")


def checked_context(game: Game, replicas: int, reply: Any) -> Array:
    context = as_numbers(reply, (replicas, game.features), "a context", copy=True)
    require_within(context, None, "feature")
    context.flags.writeable = False
    return context


def as_probabilities(rows: Array, columns: str = "expert") -> Array:
    """Return the rows, or raise Foul unless each sums to 1. An entry that rounding put just below 0 becomes 0."""
    if first_non_distribution(by_expert(rows)) < 0:
        return rows
    require(rows >= -ROUNDING, rows, "weight", "a probability", columns)
    rows = rows.clip(min=0)
    row = first_non_distribution(by_expert(rows))
    if row >= 0:
        shown = np.array2string(rows[row], threshold=8, precision=4)
        error, advice = abs(rows[row].sum() - 1), ""
        if error < 1e-3:
            advice = f"The sum is off by {error:.1g}, and {ROUNDING:g} is allowed: divide by it, in double precision."
        raise Foul(f"gave the weights {shown}, which are not probabilities that sum to 1,", row, advice)
    return rows


def checked_weights(reply: Any, turn: Turn) -> Array:
    weights = as_probabilities(as_numbers(reply, (turn.rng.replicas, turn.game.experts), "weights", copy=True))
    if turn.awake is not None:
        require(turn.awake | (weights == 0), weights, "weight", "0 although that expert is not awake")
    return weights


def checked_choice(reply: Any, turn: Turn) -> Array:
    choice, shape, experts = reply, (turn.rng.replicas,), turn.game.experts
    if not (type(reply) is np.ndarray and reply.dtype == np.int64 and reply.shape == shape):
        numbers = as_numbers(reply, shape, "choices")
        require_index(numbers, experts, "choice")
        choice = numbers.astype(np.int64)
    if not all_within(choice, 0, experts - 1):
        require_index(choice, experts, "choice")
    if turn.awake is not None:
        require(turn.awake[np.arange(len(choice)), choice], choice, "choice", "an expert that is awake")
    return np.array(choice)


def checked_notes(notes: Any) -> Any:
    """Return a copy of the master's notes, which may hold arrays of its state."""
    return {} if notes is None else with_own_arrays(notes)
