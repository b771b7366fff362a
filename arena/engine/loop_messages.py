"""The messages that steps get inside the fused loop.

Each has those fields of the real message that numba can hold, under the same names. What a player may not see is None.
"""

import functools
import operator
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload, overload_attribute, overload_method

from arena.core.messages import SMALLEST_CHANCE
from arena.core.rng import CALLS_A_ROUND, Rng
from arena.kernels.compiler import inlined_step
from arena.kernels.layout import Array, chosen
from arena.kernels.splitmix import below, uniforms


class GameInLoop(NamedTuple):
    experts: int
    rounds: int
    log_experts: float
    scale: float


class RngInLoop(NamedTuple):
    """It gives the same numbers as an Rng."""

    keys: Array
    counter: Array
    """The counter, and the number of calls so far. They are in an array so that they can change."""


class TurnInLoop(NamedTuple):
    game: GameInLoop
    round: int
    rng: RngInLoop
    advice: Array | None
    awake: None


class ViewInLoop(NamedTuple):
    game: GameInLoop
    round: int
    rng: RngInLoop
    last_choice: Array | None
    weights: Array | None
    choice: Array | None


class RevealInLoop(NamedTuple):
    game: GameInLoop
    round: int
    rng: RngInLoop
    move: Array
    choice: Array | None


class FeedbackInLoop(NamedTuple):
    game: GameInLoop
    round: int
    rng: RngInLoop
    choice: Array | None
    weights: Array | None
    notes: Any
    awake: None
    losses: Array | None
    own: Array | None
    weighted_loss: Array | None
    actual: Array | None
    advice: Array | None
    outcome: Array | None


@inlined_step
def first_counter(round: int, phase: int) -> int:
    """Where a player's numbers begin in a round: at phase 0 for its reply, and at phase 1 for its update."""
    return (2 * round + phase) * CALLS_A_ROUND


@inlined_step
def new_rng(keys: Array) -> RngInLoop:
    return RngInLoop(keys, np.zeros(2, np.int64))


@inlined_step
def next_counter(rng: RngInLoop) -> int:
    rng.counter[0] += 1
    rng.counter[1] += 1
    return int(rng.counter[0])


@inlined_step
def next_uniforms(rng: RngInLoop, size: int) -> Array:
    return uniforms(rng.keys, next_counter(rng), size)


@inlined_step
def next_coins(rng: RngInLoop, chance: float, size: int) -> Array:
    return below(rng.keys, next_counter(rng), np.full(size, chance))


integers, exponential, normal = Rng.integers, Rng.exponential, Rng.normal

# numba compares the signature of each overload with that of its implementations, so they have no annotations.


def _is_given(size: Any) -> bool:
    return not (size is None or isinstance(size, types.NoneType | types.Omitted))


@overload_attribute(types.BaseNamedTuple, "replicas")
def _replicas(rng):  # type: ignore[no-untyped-def]
    return (lambda rng: len(rng.keys)) if rng.instance_class is RngInLoop else None


@overload_method(types.BaseNamedTuple, "uniform")
def _uniform(rng, size=None):  # type: ignore[no-untyped-def]
    if rng.instance_class is not RngInLoop:
        return None
    if _is_given(size):
        return lambda rng, size=None: next_uniforms(rng, size).T
    return lambda rng, size=None: next_uniforms(rng, 1)[0]


@overload_method(types.BaseNamedTuple, "bernoulli")
def _bernoulli(rng, p, size=None):  # type: ignore[no-untyped-def]
    if rng.instance_class is not RngInLoop:
        return None
    if _is_given(size) and isinstance(p, types.Float):
        return lambda rng, p, size=None: next_coins(rng, p, size).T
    if _is_given(size):
        return lambda rng, p, size=None: rng.uniform(size) < p
    return lambda rng, p, size=None: rng.uniform() < p


def _method_of_rng(name: str, implementation: Any) -> None:
    @functools.wraps(implementation)
    def typed(rng, *arguments, **keywords):  # type: ignore[no-untyped-def]
        return implementation if rng.instance_class is RngInLoop else None

    overload_method(types.BaseNamedTuple, name)(typed)


_method_of_rng("integers", lambda rng, high, size=None: integers(rng, high, size))
_method_of_rng("exponential", lambda rng, size=None: exponential(rng, size))
_method_of_rng("normal", lambda rng, size=None: normal(rng, size))


def _property_of_feedback(name: str, with_full_feedback: Any, with_bandit_feedback: Any) -> None:
    """Give the loop's feedback a property of the real one. It is worked out only where a step reads it."""

    @overload_attribute(types.BaseNamedTuple, name)
    def implementation(told):  # type: ignore[no-untyped-def]
        if told.instance_class is not FeedbackInLoop:
            return None
        is_bandit = told[told.fields.index("losses")] == types.none
        return with_bandit_feedback if is_bandit else with_full_feedback


_property_of_feedback("regrets", lambda told: told.own.reshape(1, -1).T - told.losses, None)
_property_of_feedback("chances", lambda told: np.ones_like(told.weights), lambda told: told.weights)
_property_of_feedback(
    "seen", lambda told: np.ones(told.losses.shape, np.bool_), lambda told: chosen(told.choice, told.game.experts)
)
_property_of_feedback(
    "seen_losses", lambda told: told.losses, lambda told: np.where(told.seen, told.actual.reshape(1, -1).T, 0.0)
)


@overload_method(types.BaseNamedTuple, "estimates")
def _estimates(told, bias=0.0):  # type: ignore[no-untyped-def]
    if told.instance_class is not FeedbackInLoop:
        return None
    return lambda told, bias=0.0: told.seen_losses / np.maximum(told.chances + bias, SMALLEST_CHANCE)


@overload(operator.getitem)
def _note_by_name(notes, name):  # type: ignore[no-untyped-def]
    """Lets a step read `feedback.notes["name"]`, as it does from the dict that it gets by tasks."""
    if not (isinstance(notes, types.BaseNamedTuple) and isinstance(name, types.StringLiteral)):
        return None
    place = notes.fields.index(name.literal_value)
    return lambda notes, name: notes[place]
