"""The compiled loop that plays a stretch of rounds with the players' steps, and writes them onto a tape.

`loop_for` puts the loop together from the steps and from the small functions here that fit the game. Each passes a
player only what it may see, so the sights and the kinds of feedback hold by construction.
"""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload

from arena.core.losses import Interval
from arena.core.rng import PAST_THE_CONTEXT
from arena.core.steps import parts_of_reply
from arena.core.tree import with_own_arrays
from arena.engine import loop_messages
from arena.engine.loop_messages import (
    FeedbackInLoop,
    GameInLoop,
    RevealInLoop,
    RngInLoop,
    TurnInLoop,
    ViewInLoop,
    first_counter,
    new_rng,
)
from arena.kernels.compiler import linked_kernel, step
from arena.kernels.layout import Array, by_expert
from arena.kernels.rounds import drawn_choice, own_losses, read, write, write_decision
from arena.kernels.scoring import all_within

Step = Callable[..., Any]


class LoopParts(NamedTuple):
    """All that the machine code of a loop depends on."""

    decide: Step
    learn: Step | None
    arena_draws: bool
    feedback: Literal["losses", "own loss", "outcome"]
    """What the master's feedback holds."""
    move: Step | None = None
    """None where the adversary has replied ahead."""
    adversary_learn: Step | None = None
    is_adaptive: bool = False


class PlayerInLoop(NamedTuple):
    """What the loop needs of one player."""

    parameters: Any
    state: Any
    keys: Array


class LoopTape(NamedTuple):
    """What the loop reads and writes. Each array has a column for each round and replica."""

    game: GameInLoop
    first_round: int
    rounds: int
    is_law: bool
    loss_range: Interval
    weights: Array
    choices: Array
    moves: Array
    """A row for each expert's losses, or one for the outcomes."""
    advice: Array


def loop_for(parts: LoopParts) -> Step:
    """Return the loop for these parts. numba compiles it, or loads it from the cache, when it is first needed."""
    decide, learn = parts.decide, parts.learn or _keep_state
    draw = _draw if parts.arena_draws else _leave_choice
    advice_in = _advice_in if parts.feedback == "outcome" else _no_advice
    feedback_of = {"losses": _full_feedback, "own loss": _bandit_feedback, "outcome": _outcome_feedback}[parts.feedback]
    set_move, adversary_learn = _moving(parts.move), parts.adversary_learn or _keep_state
    shown_choice = _copy if parts.is_adaptive else _nothing
    copied_for = _copy if parts.adversary_learn else _same

    def loop(start: tuple[LoopTape, PlayerInLoop, PlayerInLoop, Any, Any]) -> Any:
        """Return whether all replies were valid, the two states, and whether the master took random numbers."""
        table, master, adversary, last_choice, notes_tape = start
        game, replicas, took_numbers = table.game, len(master.keys), False
        state, adversary_state = master.state, adversary.state
        rng, adversary_rng = new_rng(master.keys), new_rng(adversary.keys)
        for step_number in range(table.rounds):
            round, first = table.first_round + step_number, step_number * replicas
            replying, learning = first_counter(round, 0), first_counter(round, 1)

            rng.counter[0] = adversary_rng.counter[0] = replying
            turn = TurnInLoop(game, round, rng, advice_in(table.advice, first, replicas), None)
            weights, notes, own_choice = parts_of_reply(decide(master.parameters, state, turn))
            took_numbers |= rng.counter[0] != replying
            if weights.shape != (replicas, game.experts):
                return False, state, adversary_state, took_numbers
            weights = by_expert(weights).copy()
            choice, notes = draw(weights, own_choice, rng), with_own_arrays(notes)
            view = ViewInLoop(game, round, adversary_rng, last_choice)
            if not (
                write_decision(table.weights, table.choices, first, weights, choice)
                and set_move(table.moves, first, table.loss_range, adversary.parameters, adversary_state, view)
            ):
                return False, state, adversary_state, took_numbers
            _write_notes(notes_tape, step_number, notes)

            rng.counter[0], adversary_rng.counter[0] = learning, learning + PAST_THE_CONTEXT
            move, last_choice = read(table.moves, first, replicas), shown_choice(choice)
            revealed = RevealInLoop(game, round, adversary_rng, copied_for(move).T, last_choice)
            adversary_state = _typed_like(
                adversary_state, adversary_learn(adversary.parameters, adversary_state, revealed)
            )
            feedback = feedback_of(turn, weights, choice, notes, move, table.is_law)
            state = _typed_like(state, learn(master.parameters, state, feedback))
            took_numbers |= rng.counter[0] != learning
        return True, state, adversary_state, took_numbers

    return linked_kernel(loop, *loop_messages.METHODS)


@step
def _keep_state(parameters: Any, state: Any, message: Any) -> Any:
    return state


@step
def _draw(weights: Array, choice: None, rng: RngInLoop) -> Array:
    return drawn_choice(weights, rng.keys, rng.counter[0] + 1)


@step
def _leave_choice(weights: Array, choice: Array | None, rng: RngInLoop) -> Array | None:
    if choice is None:
        return None
    if len(choice) != weights.shape[1]:
        raise ValueError("There must be one choice for each replica.")
    return choice.copy()


@step
def _copy(array: Any) -> Any:
    return array.copy()


@step
def _same(array: Array) -> Array:
    return array


@step
def _nothing(array: Array | None) -> None:
    return None


@step
def _advice_in(tape: Array, first: int, replicas: int) -> Array:
    return read(tape, first, replicas).T


@step
def _no_advice(tape: Array, first: int, replicas: int) -> None:
    return None


def _moving(move: Step | None) -> Step:
    """Return the step that puts the adversary's losses onto the tape, and says whether they are valid."""

    @step
    def made_ahead(tape: Array, first: int, allowed: Interval, parameters: Any, state: Any, view: ViewInLoop) -> bool:
        return True

    @step
    def made_now(tape: Array, first: int, allowed: Interval, parameters: Any, state: Any, view: ViewInLoop) -> bool:
        losses = by_expert(move(parameters, state, view))  # type: ignore[misc]
        if losses.shape != (view.game.experts, len(view.rng.keys)):
            return False
        write(tape, first, losses)
        return all_within(losses.ravel(), *allowed)

    return made_ahead if move is None else made_now


@step
def _full_feedback(turn: Any, weights: Array, choice: Any, notes: Any, losses: Array, is_law: bool) -> Any:
    own, actual = own_losses(weights, choice, losses, is_law)
    return FeedbackInLoop(
        turn.game, turn.round, turn.rng, choice, weights.T, notes, None, losses.T, own, own, actual, None, None
    )


@step
def _bandit_feedback(turn: Any, weights: Array, choice: Any, notes: Any, losses: Array, is_law: bool) -> Any:
    _, actual = own_losses(weights, choice, losses, False)
    return FeedbackInLoop(
        turn.game, turn.round, turn.rng, choice, weights.T, notes, None, None, None, None, actual, None, None
    )


@step
def _outcome_feedback(turn: Any, weights: Array, choice: Any, notes: Any, outcome: Array, is_law: bool) -> Any:
    return FeedbackInLoop(
        turn.game, turn.round, turn.rng, choice, weights.T, notes, None, None, None, None, None, turn.advice, outcome[0]
    )


def _typed_like(before: Any, after: Any) -> Any:
    """Give a new state the type of the old one. In compiled code, an array's order in memory is part of its type."""
    return after


@overload(_typed_like)
def _compiled_typed_like(before, after):  # type: ignore[no-untyped-def]
    if before == after:
        return lambda before, after: after
    if isinstance(before, types.Array) and before.layout == "F":
        return lambda before, after: np.asfortranarray(after)
    if isinstance(before, types.Array):
        return lambda before, after: np.ascontiguousarray(after)
    if isinstance(before, types.BaseNamedTuple):
        cls = before.instance_class
        return lambda before, after: cls(*_typed_like(before[:], after[:]))
    if isinstance(before, types.BaseTuple):
        return lambda before, after: (_typed_like(before[0], after[0]),) + _typed_like(before[1:], after[1:])  # noqa: RUF005
    return lambda before, after: after


@overload(with_own_arrays)
def _compiled_with_own_arrays(tree):  # type: ignore[no-untyped-def]
    if isinstance(tree, types.Array):
        return (lambda tree: tree.T.copy().T) if tree.layout == "F" else (lambda tree: tree.copy())
    if isinstance(tree, types.BaseNamedTuple):
        cls = tree.instance_class
        return lambda tree: cls(*with_own_arrays(tree[:]))
    if isinstance(tree, types.BaseTuple) and len(tree):
        return lambda tree: (with_own_arrays(tree[0]),) + with_own_arrays(tree[1:])  # noqa: RUF005
    return lambda tree: tree


def _write_notes(tapes: tuple[Array, ...], step_number: int, notes: tuple[Any, ...]) -> None:
    """Copy each note onto its own tape. The notes differ in type, so compiled code takes them one by one."""
    for tape, note in zip(tapes, notes, strict=True):
        tape[step_number] = note


@overload(_write_notes)
def _compiled_write_notes(tapes, step_number, notes):  # type: ignore[no-untyped-def]
    def first_then_the_rest(tapes, step_number, notes):  # type: ignore[no-untyped-def]
        tapes[0][step_number] = notes[0]
        _write_notes(tapes[1:], step_number, notes[1:])

    return first_then_the_rest if len(notes) else lambda tapes, step_number, notes: None
