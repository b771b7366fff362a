"""All the arithmetic of one round of the plain loss game, in as few calls as can be. Arrays are (experts, replicas).

A tape has a column for each round and replica, and a round is written from column `first` on.
"""

import numpy as np

from arena.kernels.compiler import inlined_step, kernel, linked_kernel
from arena.kernels.layout import Array
from arena.kernels.odds import sample
from arena.kernels.scoring import all_within, first_non_distribution, moments, pick
from arena.kernels.splitmix import uniforms


@linked_kernel
def drawn_choice(weights: Array, keys: Array, counter: int) -> Array:
    """Draw an expert for each replica, with the random numbers of that counter."""
    return sample(weights, uniforms(keys, counter, 1)[0])


@kernel
def write(tape: Array, first: int, values: Array) -> None:
    """Copy a number for each expert and replica onto the tape."""
    for i in range(len(values)):
        target, source = tape[i, first:], values[i]
        for r in range(len(source)):
            target[r] = source[r]


@kernel
def read(tape: Array, first: int, replicas: int) -> Array:
    """Copy one round off the tape."""
    values = np.empty((len(tape), replicas))
    for i in range(len(tape)):
        source, target = tape[i, first:], values[i]
        for r in range(replicas):
            target[r] = source[r]
    return values


@kernel
def rescale(losses: Array, lowest: float, scale: float) -> None:
    """Bring a flat array of losses to [0, 1], in place."""
    for index in range(len(losses)):
        losses[index] = (losses[index] - lowest) / scale


@inlined_step
def write_decision(
    all_weights: Array, all_choices: Array, first: int, weights: Array | None, choice: Array | None
) -> bool:
    """Copy a decision onto the tape, and return whether its weights and its choice are valid."""
    is_valid = True
    if weights is not None:
        write(all_weights, first, weights)
        is_valid = first_non_distribution(weights) < 0
    if choice is not None:
        write(all_choices.reshape(1, -1), first, choice.reshape(1, -1))
        is_valid = is_valid and all_within(choice, 0, len(all_weights) - 1)
    return is_valid


@inlined_step
def own_losses(weights: Array | None, choice: Array | None, losses: Array, is_law: bool) -> tuple[Array, Array]:
    """Return the master's expected loss and its actual loss, which its feedback holds."""
    if choice is None:
        expected = _mean_loss(weights, losses)
        return expected, expected.copy()
    actual = pick(losses, choice)
    return _mean_loss(weights, losses) if is_law else actual.copy(), actual


@inlined_step
def _mean_loss(weights: Array | None, losses: Array) -> Array:
    return np.empty(0) if weights is None else moments(weights, losses)[0]


@linked_kernel
def write_round(
    tape: tuple[Array, Array, Array],
    first: int,
    weights: Array | None,
    choice: Array | None,
    losses: Array,
    is_law: bool,
) -> tuple[Array, Array] | None:
    """Copy a round onto the tape of weights, choices and losses. Return `own_losses`, or None for a bad decision."""
    if not write_decision(tape[0], tape[1], first, weights, choice):
        return None
    write(tape[2], first, losses)
    return own_losses(weights, choice, losses, is_law)
