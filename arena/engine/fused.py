"""Playing a block's rounds in one compiled loop: when that pays, and the way in and out.

It is only a faster way to the same rounds. If anything is amiss in a stretch, the referee plays that stretch by tasks,
which names the fault and its round.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple, cast

import numba
import numpy as np

from arena.core.declarations import arena_draws
from arena.core.messages import Decision, Turn
from arena.core.players import Master
from arena.core.rounds import Stretch, as_column
from arena.core.steps import Steps, parts_of_reply
from arena.core.tree import leaves, with_own_arrays
from arena.core.validation import LARGEST
from arena.engine.fusable import parts_of, why_not_fused
from arena.engine.fused_loop import LoopParts, LoopTape, PlayerInLoop, loop_for
from arena.engine.loop_messages import GameInLoop
from arena.engine.tape import blank_arrays, scored
from arena.errors import Foul, InputError
from arena.kernels.compiler import add_to_demand, is_cached, machine_code
from arena.kernels.layout import Array, by_expert
from arena.kernels.numpy_in_steps import Inexact, link_numpy
from arena.progress import notify
from arena.rules.seating import Seating

Engine = Literal["auto", "tasks", "fused"]

ROUNDS_TO_COMPILE = 300_000
"""By tasks, so many rounds take about as long as compiling. `auto` compiles once a loop's runs add up to them."""
ROUNDS_TO_LOAD = 2000
"""So many repay looking for a loop in the cache and loading it, which takes some hundredths of a second."""
TRIAL_ROUNDS = 64
"""So many rounds of a block are played both ways, before the loop is trusted with the rest."""
_rounds_wanted = Counter[LoopParts]()
"""By this process's blocks, so far."""
_failures = set[Any]()
"""The loops that have been given up."""


class FusedRounds(NamedTuple):
    """Rounds that the loop has played, and where they leave the players."""

    stretch: Stretch
    states: dict[str, Any]
    """By seat."""
    last_choice: Array | None


class FusedPlay:
    """The fused loop of one block, where it has one."""

    def __init__(self, seating: Seating, engine: Engine) -> None:
        self.seating, self.match, self.engine = seating, seating.match, engine
        self.parts = None if engine == "tasks" or why_not_fused(self.match) else parts_of(self.match)
        self.masters = self.match.game.protocol.master_seats()
        self.moves_in_the_loop = self.parts is not None and self.parts.adversary is not None
        self.seats = [*self.masters, "adversary"] if self.moves_in_the_loop else self.masters
        """Those whose steps are in the loop."""
        self.rounds_to_try = TRIAL_ROUNDS
        self._first_decisions: dict[str, Decision] = {}
        self._machine_code: dict[Hashable, Callable[..., Any] | None] = {}
        """For each form of the players' states. numba takes longer to work out their types."""

    @cached_property
    def _loop(self) -> Any:
        return loop_for(cast(LoopParts, self.parts))

    def takes(self, rounds: range) -> bool:
        """Whether to try these rounds in the loop. Round 1 is left out, since an adversary's view of it differs."""
        if self.parts is None or rounds.start == 1:
            return False
        return self.engine == "fused" or (len(rounds) > 1 and self._pays and self._loop not in _failures)

    @cached_property
    def _pays(self) -> bool:
        """Whether this block, with the earlier ones that could have had the same loop, repays getting it."""
        parts, rounds = cast(LoopParts, self.parts), self.match.game.rounds
        _rounds_wanted[parts] += rounds
        if _rounds_wanted[parts] < ROUNDS_TO_LOAD:
            return False
        return is_cached(self._loop) or add_to_demand(self._loop, rounds) >= ROUNDS_TO_COMPILE

    def compare(self, fused: FusedRounds, by_tasks: list[Stretch], states: dict[str, Any]) -> None:
        """Give the loop up, unless tasks have played the same rounds and left the players in the same states."""
        said = [np.concatenate(parts) for parts in zip(*map(_exchanged, by_tasks), strict=True)]
        ours, theirs = leaves((_exchanged(fused.stretch), fused.states)), leaves((said, states))
        if len(ours) != len(theirs) or not all(map(_is_same, ours, theirs)):
            self._give_up(
                f"its steps give other numbers when compiled, by round {fused.stretch.rounds[-1]}; single precision "
                "can cause that, and so can a global that has changed, or a sum over a state not made by arena.zeros"
            )
        self.rounds_to_try -= len(fused.stretch.rounds)

    def play(
        self, rounds: range, states: dict[str, Any], advice: Array | None, moves: Array | None
    ) -> FusedRounds | None:
        """Play these rounds on copies of the states, with any replies given ahead. None leaves them to the tasks."""
        seating, protocol = self.seating, self.match.game.protocol
        if advice is not None and (np.isnan(advice).any() or np.isnan(cast(Array, moves)).any()):
            return None
        for seat in self.masters:
            if seat not in self._first_decisions and not self._try_as_python(seat, states[seat], rounds.start, advice):
                return None
        tapes = tuple(self._tape(seat, rounds, advice, moves) for seat in self.masters)
        players = tuple(self._in_loop(seat, states) for seat in [*self.masters, "adversary"][:2])
        more = protocol.form.against if self.match.rivals else with_own_arrays(seating.view.last_choice)
        arguments = ((rounds.start, len(rounds)), tapes, players, more)
        if (form := _form_of(arguments[2:])) not in self._machine_code:
            self._machine_code[form] = self._compiled(arguments)
        if (loop := self._machine_code[form]) is None:
            return None
        try:
            later_states, calls_of_rng = loop(arguments)
        except SystemError:  # How numba reports Ctrl-C.
            raise
        except Exception:  # By tasks, the fault is named or the step raises it again with a traceback.
            return None
        try:
            views = [self._scored(*each, rounds, advice, moves) for each in zip(self.masters, tapes, strict=True)]
        except Foul:
            return None
        for seat, calls in zip(self.masters, calls_of_rng, strict=True):
            seating.watches[seat].took_numbers |= calls > 0
        stretch = protocol.together(views) if self.match.rivals else views[0]
        return FusedRounds(stretch, dict(zip(self.seats, later_states, strict=False)), self._last_choice(stretch))

    def _try_as_python(self, seat: str, state: Any, round: int, advice: Array | None) -> bool:
        """Call a master's step once, to learn the parts of its replies. Return whether the loop can take them."""
        seating, master, game = self.seating, cast(Master, self.seating.players[seat]), self.seating.game_of(seat)
        rng = seating.rng(seat, round).tapped_by(None)
        turn = Turn(game, round, rng, advice=None if advice is None else advice[: rng.replicas])
        try:
            weights, notes, choice = parts_of_reply(master.reply_by_steps("decide", with_own_arrays(state), turn))
        except Exception as error:
            raise seating.blamed(seat, round, error)  # noqa: B904
        if weights is not None and np.shape(weights) != (rng.replicas, game.experts):
            self._give_up("its step does not give weights of the shape (replicas, experts)")
            return False
        if master.randomised and arena_draws(master):
            choice = np.zeros(rng.replicas, int)
        self._first_decisions[seat] = Decision(choice, weights, notes=notes._asdict() if notes else {})
        return True

    def _tape(self, seat: str, rounds: range, advice: Array | None, moves: Array | None) -> LoopTape:
        game, master = self.seating.game_of(seat), cast(Master, self.seating.players[seat])
        rows = len(rounds) * len(self.seating.replicas)
        weights, choices, losses = blank_arrays(game.experts, rows)
        lowest, highest = game.loss_range or (-LARGEST, LARGEST)
        return LoopTape(
            GameInLoop(game.experts, game.rounds, game.log_experts, float(game.scale)),
            bool(master.randomised and master.gives_law),
            (float(lowest), float(highest)),
            float(lowest) if game.loss_range else 0.0,
            weights,
            choices,
            losses if moves is None else by_expert(moves.reshape(rows, -1)),
            np.empty((0, 0)) if advice is None else by_expert(advice),
            tuple(_blank_notes(note, len(rounds)) for note in self._first_decisions[seat].notes.values()),
        )

    def _in_loop(self, seat: str, states: dict[str, Any]) -> PlayerInLoop:
        if seat not in self.seats:
            return PlayerInLoop(None, None, self.seating.keys[seat])
        steps = cast(Steps, self.seating.players[seat].steps_in(self.seating.game_of(seat)))
        # The state is a copy, so that the stretch can be played again by tasks.
        return PlayerInLoop(steps.parameters, with_own_arrays(states[seat]), self.seating.keys[seat])

    def _scored(self, seat: str, tape: LoopTape, rounds: range, advice: Array | None, moves: Array | None) -> Stretch:
        """Return the stretch on a master's tape."""
        first, replicas = self._first_decisions[seat], len(self.seating.replicas)
        notes = dict(zip(first.notes, tape.notes, strict=True))
        columns = {name: column for name in notes if (column := as_column(notes[name], replicas)) is not None}
        choices = None if first.choice is None else tape.choices
        decision = Decision(choices, None if first.weights is None else tape.weights.T, notes=columns)
        moves = tape.moves.T if moves is None else np.asfortranarray(moves)
        return scored(self.seating, seat, rounds, advice, decision, moves, partial(_notes_at, notes))

    def _last_choice(self, stretch: Stretch) -> Array | None:
        """Return the choice that the adversary was last shown."""
        if self.seating.view.last_choice is None:
            return None
        return cast(Array, self.match.game.protocol.shown_choice(stretch.at(stretch.rounds[-1]).decision)).copy()

    def _compiled(self, arguments: tuple[Any, ...]) -> Callable[..., Any] | None:
        """Return the machine code for these arguments. If there is none, say why."""
        rounds, tapes, players, more = arguments
        if self.engine == "auto" and not is_cached(self._loop):
            notify(f"Compiling the game of '{self.match.master.label}', so that long runs of it are fast.")
        try:
            link_numpy()
            types = [numba.typeof(rounds), numba.typeof(tapes), _type_of(players), numba.typeof(more)]
            return machine_code(self._loop, (numba.types.Tuple(types),))
        except Inexact as error:
            reason = f"{error}; put it into a function under @arena.kernel, which is compiled in both ways of playing"
        except Exception as error:  # Whatever stops the compiler, the tasks can play the game.
            reason = _in_one_line(error)
        self._give_up(reason)
        return None

    def _give_up(self, reason: str) -> None:
        """Leave this game to the tasks from now on, or refuse it if it was to be fused."""
        if self.engine == "fused":
            raise InputError(f"'{self.match.master.label}' cannot be played fused: {reason}.")
        _failures.add(self._loop)
        notify(f"'{self.match.master.label}' plays by tasks, since {reason}.")


def _exchanged(stretch: Stretch) -> list[Array]:
    return [part for view in stretch.of_each_player or [stretch] for part in view.rows.exchanged()]


def _is_same(first: Any, second: Any) -> bool:
    return np.array_equal(first, second, equal_nan=np.asarray(first).dtype.kind == "f")


def _blank_notes(note: Any, rounds: int) -> Array:
    """Return room for a note in each round. A plain number may be whole in some rounds alone, so it is a float."""
    return np.empty((rounds, *np.shape(note)), getattr(note, "dtype", float))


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
    ours = ("numba", "fused_loop.py", "compiler.py", "numpy_in_steps.py", "loop_messages.py")
    place = next((f" ({file}, line {line})" for file, line in places if not any(name in file for name in ours)), "")
    causes = re.findall(r"^\s*(Unknown attribute '\w+'|Untyped global .*|Can(?:no|')t .*|Use of .*)", text, re.M)
    causes = causes or re.findall(r"^\s*(No implementation .*)", text, re.M)
    cause = causes[-1] if causes else text.strip().splitlines()[0]
    return f"a step cannot be compiled{place}: {cause[:200].rstrip('.:')}"
