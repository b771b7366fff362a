"""Playing a block's rounds in one compiled loop: when that is possible, when it pays, and the way in and out.

It is only a faster way to the same rounds. If anything is amiss in a stretch, the referee plays that stretch by tasks,
which names the fault and its round.
"""

import dis
import math
import re
from collections import Counter
from collections.abc import Callable, Hashable
from types import FunctionType
from typing import Any, Literal, cast

import numba
import numpy as np
from numba.core.errors import NumbaError
from numba.extending import is_jitted

from arena.core.declarations import arena_draws, replaced_method
from arena.core.game import Full
from arena.core.match import Match
from arena.core.messages import Decision, Turn
from arena.core.players import Adversary, Master, Player
from arena.core.rounds import Stretch, as_column
from arena.core.steps import Steps, parts_of_reply
from arena.core.tree import with_own_arrays
from arena.core.validation import LARGEST
from arena.core.weighted import TotalsMaster, WeightedMaster
from arena.engine.ahead import can_reply_ahead
from arena.engine.fused_loop import Parts, Side, Table, loop_for
from arena.engine.loop_messages import GameInLoop
from arena.engine.tape import PLAYING, blank_arrays, is_plain_loss_game, scored
from arena.errors import Foul, InputError
from arena.kernels.compiler import instructions, is_cached, is_step, named_values
from arena.kernels.layout import Array, by_expert
from arena.progress import notify
from arena.rules.advice_game import AdviceGame
from arena.rules.feedback.bandit import Bandit
from arena.rules.seating import Seating

Engine = Literal["auto", "tasks", "fused"]

ROUNDS_TO_COMPILE = 20_000
"""A process compiles a loop once it has met so many rounds for it. That takes seconds, and later runs repay it."""
ROUNDS_TO_LOAD = 2000
"""After so many, it loads a loop that is in the cache, which takes some hundredths of a second."""
_rounds_met = Counter[Parts]()
_failures: dict[Parts, str] = {}
"""Why each loop that has failed to compile did so."""

EXACT_IN_NUMPY = (
    *("abs", "any", "all", "arange", "argmax", "argmin", "asarray", "ascontiguousarray", "ceil", "clip", "copy"),
    *("cumsum", "divide", "empty", "empty_like", "floor", "full", "full_like", "isfinite", "isinf", "isnan", "max"),
    *("maximum", "min", "minimum", "ones", "ones_like", "sign", "sort", "sqrt", "square", "where"),
    *("zeros", "zeros_like"),
)
EXACT_IN_MATH = ("ceil", "exp", "expm1", "floor", "frexp", "isfinite", "isinf", "isnan", "log", "log1p", "sqrt")
EXACT = (
    *(getattr(np, name) for name in EXACT_IN_NUMPY),
    *(getattr(math, name) for name in EXACT_IN_MATH),
    *(abs, isinstance, len, max, min),
)
"""The library functions that give the same last digits as Python and compiled. NumPy's exp and log do not."""
INEXACT_METHODS = ("dot", "mean", "prod", "std", "sum", "var")
"""NumPy adds up in another order than compiled code does."""


def why_not_fused(match: Match) -> str | None:
    """Say why the match cannot be played in one compiled loop. None if it can, as far as is known before compiling."""
    game, master = match.game, match.master
    if match.rivals:
        return "self-play is played by tasks"
    if reason := _why_no_steps(master, "master", match):
        return reason
    if match.delay != (0, 0):
        return "feedback is late"
    if not (is_plain_loss_game(match) or _is_plain_advice_game(match)):
        return (
            "only two games are fused: that of losses in [0, 1] or without a range, against an adversary that does not "
            "see the round; and that of advice and outcomes given ahead, for a master that learns from just those"
        )
    if all(replaced_method(game.feedback, kind, ("seen", "shown", "hides_losses")) for kind in (Full, Bandit)):
        return "only full and bandit feedback are fused"
    if can_reply_ahead(match):
        return None
    if match.adversary.sight == "adaptive" and not master.randomised:
        return "the master makes no choice for the adaptive adversary to see"
    return _why_no_steps(match.adversary, "adversary", match)


def _is_plain_advice_game(match: Match) -> bool:
    game, protocol = match.game, match.game.protocol
    is_usual = isinstance(protocol, AdviceGame) and replaced_method(protocol, AdviceGame, PLAYING) is None
    is_whole = isinstance(game.feedback, Full) and game.entry is None and match.latency is None
    return is_usual and is_whole and match.master.needs_advice and can_reply_ahead(match)


def _why_no_steps(player: Player, role: str, match: Match) -> str | None:
    title = f"the {role} '{player.label}'"
    if (steps := player.steps_in(match.game)) is None or not player.batch:
        return f"{title} has no steps"
    for method in ("decide", "weights", "commit", "revise", "move", "update"):
        derived = [getattr(base, method, None) for base in (Master, WeightedMaster, TotalsMaster, Adversary)]
        if getattr(type(player), method, None) not in (None, *derived):
            return f"{title} has its own {method}(), in the place of a step"
    for function in _steps_reached(steps.reply, steps.update):
        if inexact := _inexact_in(function):
            return (
                f"{inexact}, in a step of {title}, may round otherwise when it is compiled. Mark a function of your "
                "own with @arena.step, and put anything else into a function under @numba.njit"
            )
    return None


def _steps_reached(*steps: Any) -> list[FunctionType]:
    """Return those of the functions that are not always compiled, and the steps that they call as Python."""
    found = [function for function in steps if isinstance(function, FunctionType)]
    for function in found:
        found += [value for _, value in named_values(function) if is_step(value) and value not in found]
    return found


def _inexact_in(function: FunctionType) -> str | None:
    """Name the first operation whose last digit may depend on whether it is compiled, with its place."""

    def named(what: str, instruction: dis.Instruction) -> str:
        return (
            f"{what} ({function.__code__.co_filename}, line {instruction.positions and instruction.positions.lineno})"
        )

    for instruction, value in named_values(function):
        is_library = callable(value) and not (isinstance(value, type) or is_step(value) or is_jitted(value))
        if is_library and value not in EXACT:
            return named(instruction.argval, instruction)
    operand = None
    for instruction in instructions(function.__code__):
        is_call = instruction.opname == "LOAD_METHOD" or "self" in instruction.argrepr.rpartition("|")[2].split()[:1]
        if is_call and instruction.argval in INEXACT_METHODS:
            return named(f"{instruction.argval}()", instruction)
        if instruction.opname == "BINARY_OP" and instruction.argrepr.rstrip("=") in ("**", "@") and operand != 2:
            return named(instruction.argrepr, instruction)
        operand = instruction.argval
    return None


class FusedPlay:
    """The fused loop of one block, where it has one."""

    def __init__(self, seating: Seating, engine: Engine) -> None:
        self.seating, self.match, self.engine = seating, seating.match, engine
        self.parts = None if engine == "tasks" or why_not_fused(self.match) else _parts_of(self.match)
        self.reply_shape: tuple[bool, dict[str, tuple[int, ...]]] | None = None
        self._loops: dict[Hashable, Callable[..., Any] | None] = {}
        """The machine code for each form of the players' states. numba takes longer to work out their types."""

    def takes(self, rounds: range) -> bool:
        """Whether to try these rounds in the loop. Round 1 is left out, since an adversary's view of it differs."""
        if self.parts is None or rounds.start == 1:
            return False
        if self.engine == "fused":
            return True
        if len(rounds) == 1 or self.parts in _failures:
            return False
        _rounds_met[self.parts] += len(rounds)
        expected = _rounds_met[self.parts] + self.match.game.rounds - rounds[-1]
        return expected >= ROUNDS_TO_COMPILE or (expected >= ROUNDS_TO_LOAD and is_cached(loop_for(self.parts)))

    def play(
        self, rounds: range, state: Any, adversary_state: Any, ahead: tuple[Array | None, Array] | None
    ) -> tuple[Stretch, Any, Any] | None:
        """Return the stretch, and the master's and the adversary's states after it. None leaves it to the tasks."""
        seating, replicas, parts = self.seating, len(self.seating.replicas), cast(Parts, self.parts)
        advice, moves = ahead or (None, None)
        if advice is not None and (np.isnan(advice).any() or np.isnan(cast(Array, moves)).any()):
            return None
        if self.reply_shape is None:
            self.reply_shape = self._reply_shape(state, rounds.start, advice)
        has_choice, note_shapes = self.reply_shape
        notes = {name: np.empty((len(rounds), *shape)) for name, shape in note_shapes.items()}
        table = self._table(rounds, advice, moves)
        sides = self._side("master", state), self._side("adversary", None if ahead else adversary_state)
        arguments = (table, *sides, seating.view.last_choice, (*notes.values(),))
        if (form := _form_of(arguments[1:])) not in self._loops:
            self._loops[form] = self._compiled(parts, arguments)
        if (loop := self._loops[form]) is None:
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
        if parts.is_adaptive:
            seating.view.last_choice = table.choices[-replicas:].copy()
        return stretch, state, adversary_state if ahead else moved_state

    def _reply_shape(self, state: Any, round: int, advice: Array | None) -> tuple[bool, dict[str, tuple[int, ...]]]:
        """Ask the master's step once, as Python, whether there will be a choice and what shape each note has."""
        seating, match = self.seating, self.match
        rng = seating.rng("master", round).tapped_by(None)
        turn = Turn(match.game, round, rng, advice=None if advice is None else advice[: len(seating.replicas)])
        try:
            _, notes, choice = parts_of_reply(match.master.reply_by_steps("decide", with_own_arrays(state), turn))
        except Exception as error:
            raise seating.blamed("master", round, error)  # noqa: B904
        shapes = {name: np.shape(note) for name, note in (notes._asdict() if notes else {}).items()}
        return cast(Parts, self.parts).arena_draws or choice is not None, shapes

    def _table(self, rounds: range, advice: Array | None, moves: Array | None) -> Table:
        game, master, rows = self.match.game, self.match.master, len(rounds) * len(self.seating.replicas)
        weights, choices, losses = blank_arrays(game.experts, rows)
        lowest, highest = game.loss_range or (-LARGEST, LARGEST)
        return Table(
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

    def _side(self, seat: str, state: Any) -> Side:
        parts = cast(Parts, self.parts)
        plays = seat == "master" or parts.move is not None
        parameters = cast(Steps, self.seating.players[seat].steps_in(self.match.game)).parameters if plays else None
        # The state is a copy, so that the stretch can be played again by tasks.
        return Side(parameters, with_own_arrays(state), self.seating.keys[seat])

    def _compiled(self, parts: Parts, arguments: tuple[Any, ...]) -> Callable[..., Any] | None:
        """Return the machine code for these arguments. If there is none, say why."""
        table, master, adversary, *rest = arguments
        try:
            if parts not in _failures:
                if self.engine == "auto" and not is_cached(loop_for(parts)):
                    notify(f"Compiling the game of '{self.match.master.label}', so that long runs of it are fast.")
                types = [numba.typeof(table), _type_of(master), _type_of(adversary), *map(numba.typeof, rest)]
                return cast(Callable[..., Any], cast(Any, loop_for(parts)).compile((numba.types.Tuple(types),)))
        except (NumbaError, ValueError) as error:
            _failures[parts] = _in_one_line(error)
            if self.engine == "auto":
                notify(f"'{self.match.master.label}' plays by tasks, since {_failures[parts]}.")
        if self.engine == "fused":
            raise InputError(f"'{self.match.master.label}' cannot be played fused: {_failures[parts]}.")
        return None


def _parts_of(match: Match) -> Parts:
    game, master, adversary = match.game, match.master, match.adversary
    steps = cast(Steps, master.steps_in(game))
    shown: Any = "outcome" if game.loss is not None else "own loss" if game.hides_losses else "losses"
    parts = Parts(steps.reply, steps.update, arena_draws(master) and master.randomised, shown)
    if can_reply_ahead(match):
        return parts
    theirs = cast(Steps, adversary.steps_in(game))
    return parts._replace(move=theirs.reply, hear=theirs.update, is_adaptive=adversary.sight == "adaptive")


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
    causes = re.findall(
        r"^\s*(Unknown attribute '\w+'|Untyped global .*|Cannot .*|No implementation .*|Use of .*)", text, re.M
    )
    cause = causes[-1] if causes else text.strip().splitlines()[0]
    return f"a step cannot be compiled{place}: {cause[:200].rstrip('.:')}"
