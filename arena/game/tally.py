"""Running totals of a block: what a bound's formula reads."""

from typing import Any

import numpy as np

from arena.errors import InputError
from arena.game.messages import Feedback, Score
from arena.game.rules import Game
from arena.kernels.layout import Array, by_expert, zeros
from arena.kernels.scoring import accumulate


class Tally:
    """Totals after `round` rounds. Per-replica numbers are columns, so they broadcast against experts.

    The arrays change in place, so a fold that keeps one must copy it.
    """

    last: Feedback
    """The round just played."""
    memo: Any
    """What the bound's own `fold` returned last."""

    def __init__(self, game: Game, replicas: int) -> None:
        self.game = game
        self.experts = game.experts
        self.round = 0
        self._sums = np.zeros((5, replicas))
        self.expected = self._sums[0, :, None]
        """l. For a master without a law it equals `actual`."""
        self.actual = self._sums[1, :, None]
        """u."""
        self.variance = self._sums[2, :, None]
        """The summed conditional variances of u."""
        self.totals = zeros(replicas, game.experts)
        """s_i, for each expert."""
        self.best = self._sums[3, :, None]
        """The least total among the experts that have entered, or among the decisions."""
        self.regret = self._sums[4, :, None]
        """expected - best, and 0 where both are infinite."""
        self.entered = np.ones(game.experts, bool)
        self._luck_while_asleep: Array | None = None

    def add(self, score: Score, asleep: Array | None = None) -> None:
        self.round += 1
        if self.game.entry is not None:
            self.entered = self.game.entry <= self.round
        accumulate(self.totals.T, self._sums, self.entered, by_expert(score.losses), *score[1:4])
        if self.game.decisions is not None:
            self.best = (self.game.decisions.cheapest(self.totals) * self.totals).sum(axis=1, keepdims=True)
            self.regret = self.expected - self.best
        if asleep is not None:
            with np.errstate(invalid="ignore"):
                luck = asleep * np.nan_to_num(score.actual - score.expected)[:, None]
            self._luck_while_asleep = luck + (0 if self._luck_while_asleep is None else self._luck_while_asleep)

    @property
    def slept(self) -> bool:
        return self._luck_while_asleep is not None

    def rivals(self, complexities: Any = None) -> Array:
        """The totals that a bound must cover: with one complexity for all, the best expert's suffices."""
        return self.best if not isinstance(complexities, np.ndarray) or self.game.decisions is not None else self.totals

    def regrets(self) -> tuple[Array, Array]:
        """Expected and actual regret. Against each expert, only the rounds that it was awake count."""
        best_for_actual = self.best
        if self._luck_while_asleep is not None:
            charged = self.totals + self._luck_while_asleep
            best_for_actual = charged[:, self.entered].min(axis=1, keepdims=True)
        return self.regret[:, 0], difference(self.actual, best_for_actual)[:, 0]

    def best_expert(self) -> Array:
        return np.where(self.entered, self.totals, np.inf).argmin(axis=1)


class MeanTally:
    """What the formula of a `mean` bound may read: the experts' mean totals after the last round."""

    def __init__(self, game: Game, totals: Array) -> None:
        self.game, self.experts, self.round = game, game.experts, game.rounds
        self.totals, self.best = totals[None], totals.min()[None, None]

    rivals = Tally.rivals

    def __getattr__(self, name: str) -> Any:
        raise InputError(f"The formula of a mean bound may read round, experts, game, totals and best, not {name}.")


def difference(first: Array, second: Array) -> Array:
    """first - second, where two infinite losses are equal."""
    with np.errstate(invalid="ignore"):
        return np.where(first == second, 0.0, first - second)
