"""The running totals of a block. Each round gives new, read-only arrays, so whoever reads them may keep them."""

from typing import Any, NamedTuple

import numpy as np

from arena.game.messages import Score
from arena.game.rules import Game
from arena.kernels.layout import Array, by_expert, zeros
from arena.kernels.scoring import accumulate


class Totals(NamedTuple):
    """Per-replica numbers are columns, so that they broadcast against the experts."""

    game: Game
    round: int
    experts: Array
    """s_i, (replicas, experts)."""
    sums: Array
    """The rows l, u, v, the best total and the expected regret, (5, replicas)."""
    entered: Array
    luck_while_asleep: Array | None = None
    """u - l over the rounds in which each expert slept. None until one has."""

    @classmethod
    def start(cls, game: Game, replicas: int) -> "Totals":
        experts, sums = read_only(zeros(replicas, game.experts)), read_only(np.zeros((5, replicas)))
        return cls(game, 0, experts, sums, np.ones(game.experts, bool))

    def add(self, score: Score, asleep: Array | None = None) -> "Totals":
        game, round, luck = self.game, self.round + 1, self.luck_while_asleep
        entered = self.entered if game.entry is None else game.entry <= round
        steps = (by_expert(score.losses), score.expected, score.actual, score.variance)
        experts, sums = accumulate(self.experts.T, self.sums, entered, *steps)
        experts.flags.writeable = False
        if game.decisions is not None:
            sums[3] = (game.decisions.cheapest(experts.T) * experts.T).sum(axis=1)
            sums[4] = sums[0] - sums[3]
        sums.flags.writeable = False
        if asleep is not None:
            with np.errstate(invalid="ignore"):
                luck = asleep * np.nan_to_num(score.actual - score.expected)[:, None] + (0 if luck is None else luck)
        return Totals(game, round, experts.T, sums, entered, luck)

    @property
    def expected(self) -> Array:
        return self.sums[0, :, None]

    @property
    def actual(self) -> Array:
        return self.sums[1, :, None]

    @property
    def variance(self) -> Array:
        return self.sums[2, :, None]

    @property
    def best(self) -> Array:
        """The least total among the experts that have entered, or among the decisions."""
        return self.sums[3, :, None]

    @property
    def expected_regret(self) -> Array:
        return self.sums[4, :, None]

    @property
    def actual_regret(self) -> Array:
        if self.luck_while_asleep is None:
            return difference(self.actual, self.best)
        return self.actual_regrets[:, self.entered].max(axis=1, keepdims=True)

    @property
    def expected_regrets(self) -> Array:
        """Against each expert, over the rounds in which it was awake."""
        return self.expected - self.experts if self.game.bounded else difference(self.expected, self.experts)

    @property
    def actual_regrets(self) -> Array:
        """Against each expert, over the rounds in which it was awake."""
        luck = self.luck_while_asleep
        return difference(self.actual, self.experts if luck is None else self.experts + luck)

    def best_expert(self) -> Array:
        return np.where(self.entered, self.experts, np.inf).argmin(axis=1)

    def of_replica(self, row: int) -> "Totals":
        rows, luck = slice(row, row + 1), self.luck_while_asleep
        luck = None if luck is None else luck[rows]
        return self._replace(experts=self.experts[rows], sums=self.sums[:, rows], luck_while_asleep=luck)


def difference(first: Array, second: Array) -> Array:
    """first - second, where two infinite losses are equal."""
    with np.errstate(invalid="ignore"):
        return np.where(first == second, 0.0, first - second)


def read_only(value: Any) -> Any:
    """An array, or a dict of them, as views through which nothing can be changed."""
    if isinstance(value, np.ndarray):
        value = value.view()
        value.flags.writeable = False
    return {key: read_only(part) for key, part in value.items()} if type(value) is dict else value
