"""A bound's formula on the lattice, where only the round and perhaps the totals are known.

For all else the formula gets a value that refuses to be used. If it comes to a result even so, that result holds for
every game that reaches these states.
"""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from arena.game.bounds import Bound
from arena.game.formulas import checked
from arena.game.rules import Game
from arena.game.tally import Tally
from arena.game.tree import read_only
from arena.kernels.layout import Array
from arena.study.probes.worst_case.target import NotExact

ARITHMETIC = "add sub mul truediv floordiv mod divmod pow matmul and or xor lshift rshift"
OTHER_USES = "getattribute bool float int index len iter getitem call neg pos abs invert eq ne lt le gt ge hash repr"


class Unknown:
    """Any use of it is noted, and fails."""

    def __init__(self, uses: list[str], name: str) -> None:
        self.origin = uses, name


def _refuse(unknown: Unknown, *_: Any, **__: Any) -> NoReturn:
    uses, name = object.__getattribute__(unknown, "origin")
    uses.append(name)
    raise NotExact(name)


for _use in (*ARITHMETIC.split(), *(f"r{name}" for name in ARITHMETIC.split()), *OTHER_USES.split()):
    setattr(Unknown, f"__{_use}__", _refuse)


class StateTally:
    def __init__(self, game: Game, round: int, totals: Array | None, uses: list[str]) -> None:
        self.game, self.round, self.experts, self._uses = game, round, game.experts, uses
        if totals is not None:
            self.totals, self.best = read_only(totals), read_only(totals.min(axis=1, keepdims=True))

    rivals = Tally.rivals

    def __getattr__(self, name: str) -> Any:
        if not hasattr(Tally, name):
            raise AttributeError(name)
        return Unknown(self._uses, name)


def require_on_the_regret(bound: Bound) -> None:
    if bound.observed is not None or bound.metric != "regret":
        raise NotExact("it is not about the regret")


def allowed_at(bound: Bound, game: Game, round: int, totals: Array | None) -> Array:
    """A number, a column or a value for each expert. It is infinite where the premise fails."""
    allowed = _value(bound.allowed, bound, game, round, totals)
    if bound.premise is not None:
        allowed = np.where(_value(bound.premise.holds, bound, game, round, totals) != 0, allowed, np.inf)
    return allowed


def fixed_allowance(bound: Bound, game: Game, round: int | None = None) -> float | None:
    """What it allows after this round, or the last, if that is the same in every game and for every expert."""
    try:
        allowed = allowed_at(bound, game, round or game.rounds, None)
    except NotExact:
        return None
    return float(allowed.flat[0]) if (allowed == allowed.flat[0]).all() else None


def _value(formula: Callable[[Any], Any], bound: Bound, game: Game, round: int, totals: Array | None) -> Array:
    uses: list[str] = []
    shape = (1, game.experts) if totals is None else totals.shape
    try:
        with np.errstate(all="ignore"):
            value = checked(formula(StateTally(game, round, totals, uses)), bound, shape)
    except Exception as error:  # A true fault shows again, with its place, when the formula meets a real game.
        uses.append(f"what it needs to avoid a {type(error).__name__}")
    if uses:
        raise NotExact(f"its formula reads {uses[0]}")
    if np.isnan(value).any():
        raise NotExact(f"its formula gives NaN in round {round}")
    return np.atleast_2d(value)
