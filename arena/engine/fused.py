"""Playing a block's rounds in one compiled loop: when that pays, and the way in and out.

It is only a faster way to the same rounds. If anything is amiss in a stretch, the referee plays that stretch by tasks,
which names the fault and its round.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, Literal, NamedTuple, cast

import numba
import numpy as np
from numba.core.errors import NumbaError

from arena.core.declarations import arena_draws
from arena.core.match import Match
from arena.core.messages import Decision, Turn
from arena.core.rounds import Stretch, as_column
from arena.core.steps import Steps, parts_of_reply
from arena.core.tree import leaves, with_own_arrays
from arena.core.validation import LARGEST
from arena.engine.ahead import can_reply_ahead
from arena.engine.fusable import why_not_fused
from arena.engine.fused_loop import LoopParts, LoopTape, PlayerInLoop, loop_for
from arena.engine.loop_messages import GameInLoop
from arena.engine.tape import blank_arrays, scored
from arena.errors import Foul, InputError
from arena.kernels.compiler import is_cached, machine_code
from arena.kernels.layout import Array, by_expert
from arena.progress import notify
from arena.rules.seating import Seating

Engine = Literal["auto", "tasks", "fused"]

ROUNDS_TO_COMPILE = 20_000
"""A process compiles a loop once it has met so many rounds for it. That takes seconds, and later runs repay it."""
ROUNDS_TO_LOAD = 2000
"""After so many, it loads a loop that is in the cache, which takes some hundredths of a second."""
_rounds_met = Counter[LoopParts]()
_failures = set[Any]()
"""The loops that have been given up."""
TRIAL_ROUNDS = 64
"""So many rounds of a block are played both ways, before the loop is trusted with the rest."""


class FusedRounds(NamedTuple):
    """Rounds that the loop has played, and where they leave the players."""

    stretch: Stretch
    master_state: Any
    adversary_state: Any
    last_choice: Array | None


class FusedPlay:
    """The fused loop of one block, where it has one."""

    def __init__(self, seating: Seating, engine: Engine) -> None:
        self.seating, self.match, self.engine = seating, seating.match, engine
        self.parts = None if engine == "tasks" or why_not_fused(self.match) else _parts_of(self.match)
        self.rounds_to_try = TRIAL_ROUNDS
        self._first_reply: tuple[Any, Any, Any] | None = None
        self._machine_code: dict[Hashable, Callable[..., Any] | None] = {}
        """For each form of the players' states. numba takes longer to work out their types."""

    @cached_property
    def _loop(self) -> Any:
        return loop_for(cast(LoopParts, self.parts))

    def takes(self, rounds: range) -> bool:
        """Whether to try these rounds in the loop. Round 1 is left out, since an adversary's view of it differs."""
        if self.parts is None or rounds.start == 1:
            return False
        if self.engine == "fused":
            return True
        if len(rounds) == 1:
            return False
        _rounds_met[self.parts] += len(rounds)
        expected = _rounds_met[self.parts] + self.match.game.rounds - rounds[-1]
        if expected < ROUNDS_TO_LOAD or self._loop in _failures:
            return False
        return expected >= ROUNDS_TO_COMPILE or bool(self._machine_code) or is_cached(self._loop)

    def compare(self, fused: FusedRounds, by_tasks: list[Stretch], states: tuple[Any, Any]) -> None:
        """Give the loop up, unless tasks have played the same rounds and left the players in the same states."""
        said = [np.concatenate(parts) for parts in zip(*(each.rows.exchanged() for each in by_tasks), strict=True)]
        ours, theirs = leaves((fused.stretch.rows.exchanged(), fused[1:3])), leaves((said, states))
        if len(ours) != len(theirs) or not all(map(_is_same, ours, theirs)):
            self._give_up(
                f"its steps give other numbers when compiled, by round {fused.stretch.rounds[-1]}; single precision "
                "can cause that, and so can a global that has changed"
            )
        self.rounds_to_try -= len(fused.stretch.rounds)

    def play(
        self, rounds: range, state: Any, adversary_state: Any, ahead: tuple[Array | None, Array] | None
    ) -> FusedRounds | None:
        """Play these rounds on copies of the states. None leaves them to the tasks."""
        seating, replicas, parts = self.seating, len(self.seating.replicas), cast(LoopParts, self.parts)
        advice, moves = ahead or (None, None)
        if advice is not None and (np.isnan(advice).any() or np.isnan(cast(Array, moves)).any()):
            return None
        self._first_reply = self._first_reply or self._reply_as_python(state, rounds.start, advice)
        weights, first_notes, choice = self._first_reply
        if np.shape(weights) != (replicas, self.match.game.experts):
            self._give_up("its step does not give weights of the shape (replicas, experts)")
            return None
        has_choice = parts.arena_draws or choice is not None
        notes = {name: _blank_notes(note, len(rounds)) for name, note in first_notes.items()}
        table = self._table(rounds, advice, moves)
        sides = self._side("master", state), self._side("adversary", None if ahead else adversary_state)
        arguments = (table, *sides, seating.view.last_choice, (*notes.values(),))
        if (form := _form_of(arguments[1:])) not in self._machine_code:
            self._machine_code[form] = self._compiled(arguments)
        if (loop := self._machine_code[form]) is None:
            return None
        try:
            is_valid, state, moved_state, took_numbers = loop(arguments)
        except SystemError:  # How numba reports Ctrl-C.
            raise
        except Exception:  # By tasks, the step raises it again with a traceback.
            return None
        if not is_valid:
            return None
        columns = {name: column for name in notes if (column := as_column(notes[name], replicas)) is not None}
        decision = Decision(table.choices if has_choice else None, table.weights.T, notes=columns)
        moves = table.moves.T if moves is None else np.asfortranarray(moves)
        try:
            stretch = scored(seating, rounds, advice, decision, moves, lambda step: _notes_at(notes, step))
        except Foul:
            return None
        seating.watch.took_numbers |= took_numbers
        last_choice = table.choices[-replicas:].copy() if parts.is_adaptive else None
        return FusedRounds(stretch, state, adversary_state if ahead else moved_state, last_choice)

    def _reply_as_python(self, state: Any, round: int, advice: Array | None) -> tuple[Any, dict[str, Any], Any]:
        """Return the weights, the notes and the choice of the master's step, to learn their shapes."""
        seating, match = self.seating, self.match
        rng = seating.rng("master", round).tapped_by(None)
        turn = Turn(match.game, round, rng, advice=None if advice is None else advice[: len(seating.replicas)])
        try:
            weights, notes, choice = parts_of_reply(match.master.reply_by_steps("decide", with_own_arrays(state), turn))
        except Exception as error:
            raise seating.blamed("master", round, error)  # noqa: B904
        return weights, notes._asdict() if notes else {}, choice

    def _table(self, rounds: range, advice: Array | None, moves: Array | None) -> LoopTape:
        game, master, rows = self.match.game, self.match.master, len(rounds) * len(self.seating.replicas)
        weights, choices, losses = blank_arrays(game.experts, rows)
        lowest, highest = game.loss_range or (-LARGEST, LARGEST)
        return LoopTape(
            GameInLoop(game.experts, game.rounds, game.log_experts, float(game.scale)),
            rounds.start,
            len(rounds),
            bool(master.randomised and master.gives_law),
            (float(lowest), float(highest)),
            weights,
            choices,
            losses if moves is None else by_expert(moves.reshape(rows, -1)),
            np.empty((0, 0)) if advice is None else by_expert(advice),
        )

    def _side(self, seat: str, state: Any) -> PlayerInLoop:
        parts = cast(LoopParts, self.parts)
        plays = seat == "master" or parts.move is not None
        parameters = cast(Steps, self.seating.players[seat].steps_in(self.match.game)).parameters if plays else None
        # The state is a copy, so that the stretch can be played again by tasks.
        return PlayerInLoop(parameters, with_own_arrays(state), self.seating.keys[seat])

    def _compiled(self, arguments: tuple[Any, ...]) -> Callable[..., Any] | None:
        """Return the machine code for these arguments. If there is none, say why."""
        table, master, adversary, *rest = arguments
        if self.engine == "auto" and not is_cached(self._loop):
            notify(f"Compiling the game of '{self.match.master.label}', so that long runs of it are fast.")
        try:
            types = [numba.typeof(table), _type_of(master), _type_of(adversary), *map(numba.typeof, rest)]
            return machine_code(self._loop, (numba.types.Tuple(types),))
        except (NumbaError, NotImplementedError, ValueError) as error:
            reason = _in_one_line(error)
        self._give_up(reason)
        return None

    def _give_up(self, reason: str) -> None:
        """Leave this game to the tasks from now on, or refuse it if it was to be fused."""
        if self.engine == "fused":
            raise InputError(f"'{self.match.master.label}' cannot be played fused: {reason}.")
        _failures.add(self._loop)
        notify(f"'{self.match.master.label}' plays by tasks, since {reason}.")


def _is_same(first: Any, second: Any) -> bool:
    return np.array_equal(first, second, equal_nan=np.asarray(first).dtype.kind == "f")


def _blank_notes(note: Any, rounds: int) -> Array:
    """Return room for a note in each round. A plain number may be whole in some rounds alone, so it is a float."""
    return np.empty((rounds, *np.shape(note)), getattr(note, "dtype", float))


def _parts_of(match: Match) -> LoopParts:
    game, master, adversary = match.game, match.master, match.adversary
    steps = cast(Steps, master.steps_in(game))
    shown: Any = "outcome" if game.loss is not None else "own loss" if game.hides_losses else "losses"
    parts = LoopParts(steps.reply, steps.update, arena_draws(master) and master.randomised, shown)
    if can_reply_ahead(match):
        return parts
    theirs = cast(Steps, adversary.steps_in(game))
    return parts._replace(move=theirs.reply, adversary_learn=theirs.update, is_adaptive=adversary.sight == "adaptive")


def _form_of(value: Any) -> Any:
    """Return something that differs whenever numba's type of the value does."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.f_contiguous, value.flags.c_contiguous, value.flags.writeable
    return (type(value), *map(_form_of, value)) if isinstance(value, tuple | list) else type(value)


def _type_of(value: Any) -> Any:
    """Return numba's type. A matrix of one row counts as in Fortran order, so that one loop serves any block."""
    if isinstance(value, tuple):
        return numba.types.BaseTuple.from_types([_type_of(part) for part in value], type(value))
    found = numba.typeof(value)
    return (
        found.copy(layout="F")
        if isinstance(value, np.ndarray) and value.ndim > 1 and value.flags.f_contiguous
        else found
    )


def _notes_at(tapes: dict[str, Array], step: int) -> dict[str, Any]:
    return {name: tape[step] for name, tape in tapes.items()}


def _in_one_line(error: Exception) -> str:
    """Cut numba's long message down to its innermost cause, and the line of the step that it is about."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    places = re.findall(r'File "(.+?)", line (\d+)', text)
    ours = ("numba", "fused_loop.py", "compiler.py")
    place = next((f" ({file}, line {line})" for file, line in places if not any(name in file for name in ours)), "")
    causes = re.findall(r"^\s*(Unknown attribute '\w+'|Untyped global .*|Can(?:no|')t .*|Use of .*)", text, re.M)
    causes = causes or re.findall(r"^\s*(No implementation .*)", text, re.M)
    cause = causes[-1] if causes else text.strip().splitlines()[0]
    return f"a step cannot be compiled{place}: {cause[:200].rstrip('.:')}"
