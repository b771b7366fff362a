"""Calling a bound's formulas, on one round or on a stretch, and checking what they return."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from arena.core.bounds import Bound, MeanTally, Tally
from arena.core.game import Game
from arena.core.messages import Feedback
from arena.core.players import Master
from arena.core.rounds import Stretch
from arena.core.totals import Totals
from arena.core.tree import map_leaves, read_only
from arena.errors import Foul, blame_plugin
from arena.kernels.layout import Array, zeros

ADVICE = (
    "A formula reads round, experts, game, expected, actual, variance, regret, best, totals, last and memo. "
    "It covers all replicas at once, so it takes np.sqrt, not math.sqrt."
)
SIGNS_OF_WRITING = ("read-only", "has no setter")  # In the errors of NumPy and of a property.


class Standing(NamedTuple):
    """The game so far, in the units of the bounds."""

    totals: Totals
    last: Feedback
    measured: Array | None = None
    """The value of the bound's metric, if that is not the regret."""


class Formulas:
    """One bound's formulas on some replicas, with what its fold remembers of them."""

    def __init__(self, bound: Bound) -> None:
        self.bound = bound
        self.memo: Any = 0.0
        self.read = {"law"} if bound.kind == "sure" and bound.observed is None and bound.is_on_the_law else set()
        """The parts of the tally that the formulas have read so far, such as "law" and "last"."""

    def fold(self, now: Standing) -> None:
        """Update the memo with the latest round, if the bound has a fold."""
        fold = self.bound.fold
        if fold is None:
            return
        self.memo = self._call(lambda tally: fold(self.memo, tally), now)
        if self.bound.takes_stretches and now.totals.rounds == 1:  # The tally's arrays may be used again.
            self.memo = map_leaves(_unless_lent, self.memo)

    def fold_stretch(self, rows: Standing) -> bool:
        """Update the memo with a whole stretch, and return whether the fold can have done that right.

        It cannot if it took nothing from one round's rows to the next, as `memo + term` takes nothing.
        """
        fold = self.bound.fold
        if fold is None:
            return True
        tally = _WatchedTally(rows.totals, rows.last, self.memo, self.read)
        self.memo = _without_writing(lambda tally: fold(self.memo, tally), tally, self.bound)
        return tally.has_carried

    def premise(self, now: Standing) -> Array:
        """Return where the premise holds, in a shape that broadcasts against the sides."""
        if self.bound.premise is None:
            return np.array(True)
        return checked(self._call(self.bound.premise.holds, now), self.bound, now.totals.experts.shape) != 0

    def sides(self, now: Standing) -> tuple[Array, Array]:
        """Return what is observed, (replicas, 1) or (replicas, experts), and allowed: a number, or that shape."""
        bound, totals, shape = self.bound, now.totals, now.totals.experts.shape
        if bound.kind == "mean":
            allowed = allowed_in_the_mean(bound, totals.game, totals.experts)
        else:
            allowed = checked(self._call(bound.allowed, now), bound, shape)
        by_expert = allowed.ndim > 0 and allowed.shape[-1] > 1
        if now.measured is not None:
            observed = now.measured
        elif bound.observed is not None:
            observed = checked(self._call(bound.observed, now), bound, shape)
        elif bound.kind == "sure":
            observed = totals.expected_regrets if by_expert else totals.expected_regret
        else:
            observed = totals.actual_regrets if by_expert else totals.actual_regret
        if observed.shape == (shape[0], 1) and allowed.shape in ((), observed.shape):
            return observed, allowed
        if observed.shape != shape or allowed.shape != shape:
            blank = zeros(shape[0], max((1, *observed.shape[-1:], *allowed.shape[-1:])))
            observed, allowed = blank + observed, blank + allowed
        if observed.shape[1] > 1 and not totals.entered.all():
            observed, allowed = np.where(totals.entered, observed, -np.inf), np.where(totals.entered, allowed, 0.0)
        return observed, allowed

    def _call(self, formula: Callable[[Tally], Any], now: Standing) -> Any:
        return _without_writing(formula, Tally(now.totals, now.last, self.memo, self.read), self.bound)


class _WatchedTally(Tally):
    has_carried = False

    @property
    def replicas(self) -> int:
        self.has_carried = True
        return super().replicas

    def running_sum(self, total: Any, terms: Any) -> Any:
        self.has_carried = True
        return super().running_sum(total, terms)

    def previous(self, last: Any, values: Any) -> Any:
        self.has_carried = True
        return super().previous(last, values)


def _unless_lent(leaf: Any) -> Any:
    return leaf.copy("F") if isinstance(leaf, np.ndarray) and not leaf.flags.writeable else leaf


@contextmanager
def blaming_formulas(master: Master, round: int, replicas: range) -> Iterator[None]:
    """Blame any error in the block on the master's bounds. A NaN is left for the checker to name."""
    try:
        with np.errstate(all="ignore"):
            yield
    except Foul as foul:
        raise foul.blame(f"master '{master.label}'", round, replicas) from None
    except SystemExit:
        raise Foul("called sys.exit in a bound").blame(f"master '{master.label}'", round, replicas) from None
    except Exception as error:
        blame_plugin(error, f"Raised by a bound of '{master.label}' in round {round}. {ADVICE}")
        raise


def allowed_in_the_mean(bound: Bound, game: Game, totals: Array) -> Array:
    """Return what a mean bound allows at these totals, which are (rows, experts)."""
    return checked(_without_writing(bound.allowed, MeanTally(game, totals), bound), bound, totals.shape)


def checked(result: Any, bound: Bound, shape: tuple[int, ...]) -> Array:
    """Return a formula's result as an array, or raise a Foul if it does not fit (replicas, experts)."""
    values, (replicas, experts) = np.asarray(result, dtype=float), shape
    if values.shape in ((), (replicas, 1), shape, (experts,), (1, experts), (1, 1)):
        return values
    raise Foul(
        f"stated the bound '{bound.name}' with sides of shape {values.shape}",
        advice="A formula gives a number, a column (replicas, 1), or a value for each expert. "
        "To make one number for each replica into a column, add [:, None].",
    )


def _without_writing(formula: Callable[[Any], Any], tally: Any, bound: Bound) -> Any:
    """Call the formula, and turn its attempt to change the tally into a Foul that names the line."""
    try:
        return formula(tally)
    except (ValueError, AttributeError) as error:
        if not any(sign in str(error) for sign in SIGNS_OF_WRITING):
            raise
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{Path(frame.filename).name}, line {frame.lineno}" + (f": {frame.line}" if frame.line else "")
        raise Foul(
            f"tried to write to the tally in its bound '{bound.name}' ({place})",
            advice="The tally is read-only, so change a copy.",
        ) from None


class FormulasByRound(Formulas):
    """Formulas that cover a stretch by being called once for each of its rounds. The bound must have no fold."""

    def __init__(self, bound: Bound, stretch: Stretch) -> None:
        super().__init__(bound)
        self.stretch = stretch

    def _call(self, formula: Callable[[Tally], Any], now: Standing) -> Any:
        stretch, experts = self.stretch, now.totals.game.experts
        tallies = (_TallyWithin(stretch, now.totals, round, self.read) for round in stretch.rounds)
        values = np.array([np.array(formula(tally), float) for tally in tallies])
        shape = np.atleast_2d(checked(values[0], self.bound, (stretch.replicas, experts))).shape
        by_round = np.broadcast_to(values.reshape(-1, *shape), (len(values), stretch.replicas, shape[1]))
        return by_round.reshape(-1, shape[1])


class _TallyWithin(Tally):
    """The tally of one round of a stretch, cut out only if the formula reads more than the game's size."""

    def __init__(self, stretch: Stretch, totals: Totals, round: int, read: set[str]) -> None:
        self._stretch, self._along, self._round = stretch, totals, round
        self._memo, self._read = 0.0, read

    @property
    def game(self) -> Game:
        return self._along.game

    @property
    def round(self) -> int:
        return self._round

    @property
    def experts(self) -> int:
        return self._along.game.experts

    @cached_property
    def _totals(self) -> Totals:  # type: ignore[override]
        return self._along.at(self._round, self._stretch.rows_of(self._round))

    @cached_property
    def _last(self) -> Any:  # type: ignore[override]
        return read_only(self._stretch.at(self._round).feedback)
