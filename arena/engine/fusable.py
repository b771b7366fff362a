"""Which matches can be played in one compiled loop, with just the results that tasks would give."""

import dis
import itertools
import math
import re
from types import FunctionType
from typing import Any

import numpy as np
from numba.extending import is_jitted

from arena.core.declarations import replaced_method
from arena.core.game import Full
from arena.core.match import Match
from arena.core.players import Adversary, Master, Player
from arena.core.weighted import TotalsMaster, WeightedMaster
from arena.engine.ahead import can_reply_ahead
from arena.engine.tape import PLAYING, is_plain_loss_game
from arena.kernels.compiler import instructions, is_step, named_values
from arena.rules.advice_game import AdviceGame
from arena.rules.feedback.bandit import Bandit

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
    *(abs, hasattr, isinstance, len, max, min),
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
    if (steps := player.steps_in(match.game)) is None:
        return f"{title} has no steps"
    if not player.batch:
        return f"{title} is written for one replica"
    for method in ("decide", "weights", "commit", "revise", "move", "update"):
        derived = [getattr(base, method, None) for base in (Master, WeightedMaster, TotalsMaster, Adversary)]
        if getattr(type(player), method, None) not in (None, *derived):
            return f"{title} has its own {method}(), in the place of a step"
    for function in _steps_reached(steps.reply, steps.update):
        if not is_step(function):
            return f"{function.__name__}() of {title} is not marked with @arena.step"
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
    code = instructions(function.__code__)
    for before, instruction in itertools.pairwise(code):
        # From Python 3.12 on, a method is loaded like an attribute, with a mark for `self`.
        is_method = instruction.opname == "LOAD_METHOD" or "self" in re.findall(r"NULL\|(\w+)", instruction.argrepr)
        if is_method and instruction.argval in INEXACT_METHODS:
            return named(f"{instruction.argval}()", instruction)
        operator = instruction.argrepr.rstrip("=") if instruction.opname == "BINARY_OP" else None
        is_square = operator == "**" and before.argval == 2  # That is one exact multiplication.
        if operator in ("**", "@") and not is_square:
            return named(operator, instruction)
    return None
