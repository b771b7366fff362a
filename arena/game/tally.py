"""What a bound's formula reads."""

from typing import Any

import numpy as np

from arena.errors import InputError
from arena.game.messages import Feedback
from arena.game.rules import Game
from arena.game.totals import Totals
from arena.game.tree import read_only
from arena.kernels.layout import Array


class Tally:
    """The game after `round` rounds, on losses scaled to [0, 1]. It cannot be changed, and a fold may keep it.

    A number for each replica is a column, (replicas, 1), so that it broadcasts against the experts.
    """

    __slots__ = ("_last", "_memo", "_read", "_totals")

    def __init__(self, totals: Totals, last: Feedback, memo: Any, read: set[str]) -> None:
        """`read` collects which of "law", "last" and "actual" a formula has looked at."""
        self._totals, self._last, self._memo, self._read = totals, last, memo, read

    @property
    def game(self) -> Game:
        return self._totals.game

    @property
    def round(self) -> int:
        return self._totals.round

    @property
    def experts(self) -> int:
        return self._totals.game.experts

    @property
    def totals(self) -> Array:
        """s_i, each expert's total loss: (replicas, experts)."""
        return self._totals.experts

    @property
    def best(self) -> Array:
        """The least total among the experts that have entered, or among the decisions."""
        return self._totals.best

    @property
    def actual(self) -> Array:
        """u, the total loss of the choices played."""
        self._read.add("actual")
        return self._totals.actual

    @property
    def expected(self) -> Array:
        """l, the total expected loss. For a master that gives no law it equals `actual`."""
        self._read.add("law")
        return self._totals.expected

    @property
    def variance(self) -> Array:
        """v, the summed variances of the rounds' actual losses."""
        self._read.add("law")
        return self._totals.variance

    @property
    def regret(self) -> Array:
        """expected - best, and 0 where both are infinite."""
        self._read.add("law")
        return self._totals.expected_regret

    @property
    def last(self) -> Feedback:
        """The round just played."""
        self._read.add("last")
        return read_only(self._last)

    @property
    def memo(self) -> Any:
        """What the bound's own `fold` returned last."""
        return self._memo

    @property
    def gaps(self) -> Array:
        """How far each expert's mean loss lies above the best one's. See gaps.py."""
        raise InputError("A formula that reads gaps needs assumes='fixed-gaps' or assumes='fixed-means' in its bound.")

    def rivals(self, complexities: Any = None) -> Array:
        """The totals that a bound must cover: with one complexity for all, the best expert's suffices."""
        return self.totals if isinstance(complexities, np.ndarray) and self.game.has_experts else self.best


class MeanTally:
    """What the formula of a `mean` bound reads: the experts' totals after the last round, real or supposed."""

    __slots__ = ("best", "experts", "game", "round", "totals")

    def __init__(self, game: Game, totals: Array) -> None:
        self.game, self.experts, self.round = game, game.experts, game.rounds
        best = game.protocol.rivals(game, totals).min(axis=1, keepdims=True)
        self.totals, self.best = read_only(totals), read_only(best)

    rivals, gaps = Tally.rivals, Tally.gaps

    def __getattr__(self, name: str) -> Any:
        raise InputError(f"The formula of a mean bound may read round, experts, game, totals and best, not {name}.")


def noted(tally: Tally, name: str) -> Any:
    """A note of the last decision. A subclass's own `decide` may not give it, and then NaN sets the bound aside."""
    return tally.last.notes.get(name, np.nan)
