"""What a bound allows in a state of the lattice.

Its formula is told only the round and perhaps the totals. For all else it gets a value that refuses to be used. If it
comes to a result even so, that result holds for every game that reaches these states.
"""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from arena.core.bounds import Bound, Tally
from arena.core.game import Game
from arena.core.tree import read_only
from arena.kernels.layout import Array
from arena.scoring.formulas import checked
from arena.worst_cases.intervals import Interval, Intervals, NoEnclosure
from arena.worst_cases.target import Unsolved

ARITHMETIC = "add sub mul truediv floordiv mod divmod pow matmul and or xor lshift rshift"
OTHER_USES = "getattribute bool float int index len iter getitem call neg pos abs invert eq ne lt le gt ge hash repr"


class Unknown:
    """A value that the lattice does not know. Any use of it is noted in `uses`, and raises Unsolved."""

    def __init__(self, uses: list[str], name: str) -> None:
        self.origin = uses, name


def _refuse(unknown: Unknown, *_: Any, **__: Any) -> NoReturn:
    uses, name = object.__getattribute__(unknown, "origin")
    uses.append(name)
    raise Unsolved(name)


for _use in (*ARITHMETIC.split(), *(f"r{name}" for name in ARITHMETIC.split()), *OTHER_USES.split()):
    setattr(Unknown, f"__{_use}__", _refuse)


class StateTally:
    """What a formula is handed in place of a Tally. All but the game, the round and any totals is `Unknown`."""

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
        raise Unsolved("it is not about the regret")


def allowed_at(bound: Bound, game: Game, round: int, totals: Array | None) -> Array:
    """Return what the bound allows: a number, a column or a value for each expert. It is inf where a premise fails."""
    allowed = _value(bound.allowed, bound, game, round, totals)
    if bound.premise is not None:
        allowed = np.where(_value(bound.premise.holds, bound, game, round, totals) != 0, allowed, np.inf)
    return allowed


def fixed_allowance(bound: Bound, game: Game, round: int | None = None) -> float | None:
    """Return what the bound allows after this round, or the last, if that is the same for every game and expert."""
    try:
        allowed = allowed_at(bound, game, round or game.rounds, None)
    except Unsolved:
        return None
    return float(allowed.flat[0]) if (allowed == allowed.flat[0]).all() else None


def least_allowed(bound: Bound, game: Game, round: int, totals: Array, reach: float) -> Array:
    """Return the least that the bound allows at any totals within `reach` of each row, whatever its premise."""
    around = Intervals.of_cells((totals - reach).clip(min=0), totals + reach)[None]

    def least(tally: Any) -> Array:
        sides = np.ravel(np.asarray(bound.allowed(tally), object))
        return np.column_stack([np.broadcast_to(Interval.of(side).values.low, len(totals)) for side in sides])

    try:
        return _value(least, bound, game, round, around, totals.shape)
    except NoEnclosure as obstacle:
        raise Unsolved(f"intervals cannot follow its formula through {obstacle}") from None


def _value(
    formula: Callable[[Any], Any], bound: Bound, game: Game, round: int, totals: Array | None, shape: Any = None
) -> Array:
    uses: list[str] = []
    shape = shape or ((1, game.experts) if totals is None else totals.shape)
    try:
        with np.errstate(all="ignore"):
            value = checked(formula(StateTally(game, round, totals, uses)), bound, shape)
    except Exception as error:  # A true fault shows again, with its place, when the formula meets a real game.
        uses.append(f"what it needs to avoid a {type(error).__name__}")
    if uses:
        raise Unsolved(f"its formula reads {uses[0]}")
    if np.isnan(value).any():
        raise Unsolved(f"its formula gives NaN in round {round}")
    return np.atleast_2d(value)
