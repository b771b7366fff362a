"""The compiled loops that play a stretch of rounds with the players' steps, and write them onto tapes.

`loop_for` puts a loop together from the steps and from the small functions here that fit the game. Each passes a
player only what it may see, so the sights and the kinds of feedback hold by construction. A reply that is not valid
raises ValueError.
"""

import sys
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload

from arena.core.losses import Interval
from arena.core.messages import Sight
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
from arena.kernels import numpy_in_steps
from arena.kernels.compiler import inlined_step, linked_kernel, step
from arena.kernels.games import mean_losses
from arena.kernels.layout import Array, by_expert, chosen
from arena.kernels.rounds import drawn_choice, own_losses, read, rescale, write, write_decision
from arena.kernels.scoring import all_within, pick

Step = Callable[..., Any]


class MasterParts(NamedTuple):
    """All of a master that the machine code depends on."""

    decide: Step
    learn: Step | None
    randomised: bool
    arena_draws: bool
    feedback: Literal["losses", "own loss", "outcome"]
    """What its feedback holds."""
    counts_by_weights: bool = False
    """In a matrix game, whether the other player is fed its law in place of its draw."""


class AdversaryParts(NamedTuple):
    """All of an adversary that the machine code depends on."""

    move: Step
    learn: Step | None
    sight: Sight


class LoopParts(NamedTuple):
    """One master and an adversary, which is None if it has replied ahead. Or the two players of a matrix game."""

    masters: tuple[MasterParts, ...]
    adversary: AdversaryParts | None = None


class PlayerInLoop(NamedTuple):
    """What the loop needs of one player."""

    parameters: Any
    state: Any
    keys: Array


class LoopTape(NamedTuple):
    """What the loop reads and writes for one master. Each array has a column for each round and replica."""

    game: GameInLoop
    is_law: bool
    loss_range: Interval
    lowest: float
    """The loss that the master sees as 0."""
    weights: Array
    choices: Array
    moves: Array
    """A row for each expert's losses, or one for the outcomes."""
    advice: Array
    notes: tuple[Array, ...]
    """Each has a row for each round."""


class Decided(NamedTuple):
    """A master's turn and its reply. The weights are (experts, replicas)."""

    turn: TurnInLoop
    weights: Array | None
    choice: Array | None
    notes: Any


def loop_for(parts: LoopParts) -> Step:
    """Return the loop for these parts. numba compiles it, or loads it from the cache, when it is first needed.

    A loop takes ((first round, number of rounds), tapes, players, more). It returns the players' states, and how often
    each master took random numbers.
    """
    loop = _self_play(*parts.masters) if len(parts.masters) == 2 else _against(parts.masters[0], parts.adversary)
    return linked_kernel(loop, sys.modules[__name__], loop_messages, numpy_in_steps)


def _against(master_parts: MasterParts, parts: AdversaryParts | None) -> Step:
    """Return the loop of a master against an adversary. `more` is the last choice that the adversary was shown."""
    decide, learn = _deciding(master_parts), _learning(master_parts)
    answer = _answering(parts, master_parts.randomised) if parts else _read_move

    def loop(start: Any) -> Any:
        (first_round, rounds), (tape,), (master, adversary), last_choice = start
        state, adversary_state = master.state, adversary.state
        rng, adversary_rng = new_rng(master.keys), new_rng(adversary.keys)
        for number in range(rounds):
            decided = decide(tape, number, first_round + number, master.parameters, state, rng)
            move, adversary_state, last_choice = answer(
                tape, number, decided, adversary.parameters, adversary_state, adversary_rng, last_choice
            )
            state = learn(tape, decided, move, master.parameters, state)
        return (state, adversary_state), (rng.counter[1],)

    return loop


def _self_play(first_parts: MasterParts, second_parts: MasterParts) -> Step:
    """Return the loop of two masters in a matrix game. `more` has each one's losses, by the other's action."""
    first_decides, first_learns = _deciding(first_parts), _learning(first_parts)
    second_decides, second_learns = _deciding(second_parts), _learning(second_parts)
    first_plays, second_plays = (_law if parts.counts_by_weights else _played for parts in (first_parts, second_parts))

    def loop(start: Any) -> Any:
        (first_round, rounds), tapes, (first, second), tables = start
        first_state, second_state = first.state, second.state
        first_rng, second_rng = new_rng(first.keys), new_rng(second.keys)
        for number in range(rounds):
            x = first_decides(tapes[0], number, first_round + number, first.parameters, first_state, first_rng)
            y = second_decides(tapes[1], number, first_round + number, second.parameters, second_state, second_rng)
            against_y = mean_losses(tables[0], second_plays(y.weights, y.choice, len(tables[0])), *tapes[0].loss_range)
            against_x = mean_losses(tables[1], first_plays(x.weights, x.choice, len(tables[1])), *tapes[1].loss_range)
            write(tapes[0].moves, number * len(first.keys), against_y)
            write(tapes[1].moves, number * len(second.keys), against_x)
            first_state = first_learns(tapes[0], x, against_y, first.parameters, first_state)
            second_state = second_learns(tapes[1], y, against_x, second.parameters, second_state)
        return (first_state, second_state), (first_rng.counter[1], second_rng.counter[1])

    return loop


def _deciding(parts: MasterParts) -> Step:
    """Return the step that asks a master for its decision, and puts that onto the tape."""
    reply = parts.decide
    draw = _draw if parts.arena_draws else _keep_choice
    advice_in = _advice_in if parts.feedback == "outcome" else _no_advice

    @inlined_step
    def decide(tape: LoopTape, number: int, round: int, parameters: Any, state: Any, rng: RngInLoop) -> Decided:
        replicas = len(rng.keys)
        rng.counter[0] = first_counter(round, 0)
        turn = TurnInLoop(tape.game, round, rng, advice_in(tape.advice, number * replicas, replicas), None)
        given_weights, given_notes, given_choice = parts_of_reply(reply(parameters, state, turn))
        weights = _own_weights(given_weights, tape.game.experts, replicas)
        choice, notes = draw(weights, given_choice, rng), with_own_arrays(given_notes)
        if not write_decision(tape.weights, tape.choices, number * replicas, weights, choice):
            raise ValueError("The decision is not valid.")
        _write_notes(tape.notes, number, notes)
        return Decided(turn, weights, choice, notes)

    return decide


def _learning(parts: MasterParts) -> Step:
    """Return the step that gives a master its feedback, and returns its next state."""
    update = parts.learn or _keep_state
    feedback_of = {"losses": _full_feedback, "own loss": _bandit_feedback, "outcome": _outcome_feedback}[parts.feedback]

    @inlined_step
    def learn(tape: LoopTape, decided: Decided, move: Array, parameters: Any, state: Any) -> Any:
        decided.turn.rng.counter[0] = first_counter(decided.turn.round, 1)
        return _typed_like(state, update(parameters, state, feedback_of(tape, decided, move)))

    return learn


def _answering(parts: AdversaryParts, randomised: bool) -> Step:
    """Return the step in which an adversary sets the losses and learns of the round, as far as its sight allows."""
    move, update = parts.move, parts.learn or _keep_state
    known_weights = _law if randomised else _played
    shown_weights = known_weights if parts.sight in ("informed", "clairvoyant") else _nothing
    shown_now = _choice_played if parts.sight == "clairvoyant" else _nothing
    shown_later = _nothing if parts.sight == "oblivious" else _choice_played
    copied = _copy if parts.learn else _same

    @inlined_step
    def answer(
        tape: LoopTape, number: int, decided: Decided, parameters: Any, state: Any, rng: RngInLoop, last_choice: Any
    ) -> Any:
        (game, round, _, _, _), weights, choice, _ = decided
        rng.counter[0] = first_counter(round, 0)
        decision = weights, choice, game.experts
        view = ViewInLoop(game, round, rng, last_choice, _by_replica(shown_weights(*decision)), shown_now(*decision))
        losses = by_expert(move(parameters, state, view)).copy()
        if losses.shape != (game.experts, len(rng.keys)) or not all_within(losses.ravel(), *tape.loss_range):
            raise ValueError("The losses are not valid.")
        write(tape.moves, number * len(rng.keys), losses)
        rng.counter[0] = first_counter(round, 1) + PAST_THE_CONTEXT
        revealed = RevealInLoop(game, round, rng, copied(losses).T, shown_later(*decision))
        return losses, _typed_like(state, update(parameters, state, revealed)), shown_later(*decision)

    return answer


@inlined_step
def _read_move(
    tape: LoopTape, number: int, decided: Decided, parameters: Any, state: Any, rng: RngInLoop, last_choice: Any
) -> Any:
    return read(tape.moves, number * len(rng.keys), len(rng.keys)), state, last_choice


def _either(of_choice: Step, of_weights: Step) -> Step:
    """Return a function of (weights, choice, experts) that uses the choice if there is one, and else the weights."""

    def either(weights: Any, choice: Any, experts: int) -> Any:
        return of_weights(weights) if choice is None else of_choice(choice, experts)

    @overload(either)
    def compiled(weights, choice, experts):  # type: ignore[no-untyped-def]
        if choice == types.none:
            return lambda weights, choice, experts: of_weights(weights)
        return lambda weights, choice, experts: of_choice(choice, experts)

    return either


def _unless_none(function: Step) -> Step:
    """Return the function, extended to give None for None. With an `if`, numba would make its result optional."""

    def extended(value: Any, *more: Any) -> Any:
        return None if value is None else function(value, *more)

    @overload(extended)
    def compiled(value, *more):  # type: ignore[no-untyped-def]
        return (lambda value, *more: None) if value == types.none else (lambda value, *more: function(value, *more))

    return extended


@inlined_step
def _law(weights: Any, choice: Any, experts: int) -> Any:
    return _own_copy(weights)


@inlined_step
def _checked_weights(weights: Array, experts: int, replicas: int) -> Array:
    if weights.shape != (replicas, experts):
        raise ValueError("There must be a weight for each replica and expert.")
    return by_expert(weights).copy()


@inlined_step
def _checked_choice(choice: Array, replicas: int) -> Array:
    if len(choice) != replicas:
        raise ValueError("There must be one choice for each replica.")
    return choice.copy()


_played = _either(step(lambda choice, experts: by_expert(chosen(choice, experts))), step(lambda w: w.copy()))
"""The weights that were played, (experts, replicas): all on the choice, if there is one."""
_choice_played = _either(step(lambda choice, experts: choice.copy()), step(lambda w: w.T.argmax(axis=1)))
_own_weights, _own_choice = _unless_none(_checked_weights), _unless_none(_checked_choice)
_own_copy = _unless_none(inlined_step(lambda array: array.copy()))
_by_replica = _unless_none(inlined_step(lambda weights: weights.T))


@inlined_step
def _nothing(weights: Any, choice: Any, experts: int) -> None:
    return None


@inlined_step
def _keep_state(parameters: Any, state: Any, message: Any) -> Any:
    return state


@inlined_step
def _draw(weights: Any, choice: None, rng: RngInLoop) -> Array:
    return drawn_choice(weights, rng.keys, rng.counter[0] + 1)


@inlined_step
def _keep_choice(weights: Any, choice: Array | None, rng: RngInLoop) -> Any:
    return _own_choice(choice, len(rng.keys))


@inlined_step
def _copy(array: Any) -> Any:
    return array.copy()


@inlined_step
def _same(array: Array) -> Array:
    return array


@inlined_step
def _advice_in(tape: Array, first: int, replicas: int) -> Array:
    return read(tape, first, replicas).T


@inlined_step
def _no_advice(tape: Array, first: int, replicas: int) -> None:
    return None


@inlined_step
def _rescale(losses: Array, tape: LoopTape) -> Array:
    """Bring losses to the master's units, in place."""
    if tape.lowest != 0 or tape.game.scale != 1:
        rescale(losses.ravel(), tape.lowest, tape.game.scale)
    return losses


@inlined_step
def _full_feedback(tape: LoopTape, decided: Decided, move: Array) -> FeedbackInLoop:
    (game, round, rng, _, _), weights, choice, notes = decided
    expected, paid = own_losses(weights, choice, move, tape.is_law)
    losses, own, actual = _rescale(move, tape).T, _rescale(expected, tape), _rescale(paid, tape)
    given = _by_replica(weights)
    return FeedbackInLoop(game, round, rng, choice, given, notes, None, losses, own, own, actual, None, None)


@inlined_step
def _bandit_feedback(tape: LoopTape, decided: Any, move: Array) -> FeedbackInLoop:
    (game, round, rng, _, _), weights, choice, notes = decided
    actual, given = _rescale(pick(move, choice), tape), _by_replica(weights)
    return FeedbackInLoop(game, round, rng, choice, given, notes, None, None, None, None, actual, None, None)


@inlined_step
def _outcome_feedback(tape: LoopTape, decided: Decided, move: Array) -> FeedbackInLoop:
    (game, round, rng, advice, _), weights, choice, notes = decided
    given = _by_replica(weights)
    return FeedbackInLoop(game, round, rng, choice, given, notes, None, None, None, None, None, advice, move[0])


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


@inlined_step
def _write_note(tape: Array, step_number: int, note: Any) -> None:
    if np.shape(note) != tape.shape[1:]:
        raise ValueError("A note must keep its shape.")
    values = np.asarray(note).ravel()
    write(tape.reshape(1, -1), step_number * len(values), values.reshape(1, -1))


def _write_notes(tapes: tuple[Array, ...], step_number: int, notes: tuple[Any, ...]) -> None:
    """Copy each note onto its own tape. The notes differ in type, so compiled code takes them one by one."""
    for tape, note in zip(tapes, notes, strict=True):
        tape[step_number] = note


@overload(_write_notes)
def _compiled_write_notes(tapes, step_number, notes):  # type: ignore[no-untyped-def]
    def first_then_the_rest(tapes, step_number, notes):  # type: ignore[no-untyped-def]
        _write_note(tapes[0], step_number, notes[0])
        _write_notes(tapes[1:], step_number, notes[1:])

    return first_then_the_rest if len(notes) else lambda tapes, step_number, notes: None
