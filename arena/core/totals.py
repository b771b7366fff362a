"""The running totals of a block. They are read-only, and new in each round wherever a fold could keep them."""

from typing import Any, NamedTuple

import numpy as np

from arena.core.game import Game
from arena.core.rounds import Score, round_column
from arena.core.tree import read_only
from arena.kernels.layout import Array, by_expert, totals_along, zeros
from arena.kernels.scoring import add_losses, add_own_losses

EXPECTED, ACTUAL, VARIANCE, BEST, REGRET = range(5)  # The rows of `Totals.sums`.


class Totals(NamedTuple):
    """The losses so far. A number for each replica is a column, so that it broadcasts against the experts."""

    game: Game
    round: int
    experts: Array
    """s_i, (replicas, experts)."""
    sums: Array
    """A row for each of EXPECTED to REGRET, in the layout that the kernel takes."""
    entered: Array
    luck_while_asleep: Array | None = None
    """u - l over the rounds in which each expert slept. None until one has."""

    @classmethod
    def start(cls, game: Game, replicas: int) -> "Totals":
        experts, sums = read_only(zeros(replicas, game.experts)), read_only(np.zeros((5, replicas)))
        return cls(game, 0, experts, sums, np.ones(game.experts, bool))

    def add(self, score: Score, asleep: Array | None = None, reuse: bool = False) -> "Totals":
        """Return the totals after one more round. With `reuse` they take over these arrays, which nobody may keep."""
        experts, sums = _owners(self) if reuse else (self.experts.copy("F"), self.sums.copy())
        return self._added(score, asleep, experts, sums, self.game.entered(self.round + 1), len(experts))

    def along(self, score: Score, asleep: Array | None, rounds: range) -> "Totals":
        """Return the totals after each round of a stretch, in its rows. No expert may enter after its first round."""
        replicas, luck = len(self.experts), self.luck_while_asleep
        experts, sums = totals_along(self.experts, score.losses)[0], np.zeros((5, len(score.actual)))
        own = np.array([score.expected, score.actual, score.variance])
        sums[:BEST] = totals_along(self.sums[:BEST].T, own.T)[0].T
        if asleep is not None:
            luck = totals_along(zeros(*self.experts.shape) if luck is None else luck, _luck(score, asleep))[0]
        elif luck is not None:
            luck = np.tile(luck, (len(rounds), 1))
        before = Totals(self.game, round_column(rounds, replicas) - 1, experts, sums, self.entered, luck)
        return before._added(score, asleep, experts, sums, self.game.entered(rounds.start), replicas)

    def at(self, round: int, rows: slice) -> "Totals":
        """Return one round of what `along` gave."""
        experts, sums, luck = self.experts[rows].copy("F"), self.sums[:, rows].copy(), self.luck_while_asleep
        luck = None if luck is None else luck[rows].copy("F")
        return Totals(self.game, round, read_only(experts), read_only(sums), self.entered, luck)

    def _added(
        self, score: Score, asleep: Array | None, experts: Array, sums: Array, entered: Array, replicas: int
    ) -> "Totals":
        """Add a score to `experts` and `sums` in place, and return the totals that hold them."""
        game, luck = self.game, self.luck_while_asleep
        add_losses(experts.T, entered, by_expert(score.losses), sums[BEST])
        if not game.has_experts:
            for first in range(0, len(experts), replicas):
                rows = slice(first, first + replicas)
                sums[BEST, rows] = game.protocol.rivals(game, np.asfortranarray(experts[rows])).min(axis=1)
        add_own_losses(sums, *map(np.ascontiguousarray, (score.expected, score.actual, score.variance)))
        if asleep is not None:
            luck = _luck(score, asleep) + (0 if luck is None else luck)
        return Totals(game, self.round + 1, read_only(experts), read_only(sums), entered, luck)

    @property
    def expected(self) -> Array:
        return self.sums[EXPECTED, :, None]

    @property
    def actual(self) -> Array:
        return self.sums[ACTUAL, :, None]

    @property
    def variance(self) -> Array:
        return self.sums[VARIANCE, :, None]

    @property
    def best(self) -> Array:
        """The least total among the experts that have entered, or among the decisions."""
        return self.sums[BEST, :, None]

    @property
    def expected_regret(self) -> Array:
        return self.sums[REGRET, :, None]

    @property
    def slept(self) -> bool:
        return self.luck_while_asleep is not None

    def on_draws(self) -> "Totals":
        """Return the totals with a sleeping expert charged the master's actual loss, and not its expected loss."""
        if self.luck_while_asleep is None:
            return self
        experts, sums = self.experts + self.luck_while_asleep, self.sums.copy()
        sums[BEST] = experts[:, self.entered].min(axis=1)
        return self._replace(
            experts=read_only(experts), sums=read_only(sums), luck_while_asleep=0 * self.luck_while_asleep
        )

    @property
    def actual_regret(self) -> Array:
        return self._less(self.actual, self.on_draws().best)

    @property
    def expected_regrets(self) -> Array:
        """The expected regret against each expert, over the rounds in which it was awake."""
        return self._less(self.expected, self.experts)

    @property
    def actual_regrets(self) -> Array:
        """The actual regret against each expert, over the rounds in which it was awake."""
        return self._less(self.actual, self.on_draws().experts)

    def _less(self, first: Array, second: Array) -> Array:
        return first - second if self.game.bounded else difference(first, second)

    def best_expert(self) -> Array:
        return np.where(self.entered, self.experts, np.inf).argmin(axis=1)


def _luck(score: Score, asleep: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return asleep * np.nan_to_num(score.actual - score.expected)[:, None]


def _owners(totals: Totals) -> tuple[Any, Any]:
    """Return the writable arrays behind the read-only views."""
    return totals.experts.base, totals.sums.base


def difference(first: Array, second: Array) -> Array:
    """Return first - second, where two infinite losses are equal."""
    with np.errstate(invalid="ignore"):
        return np.where(first == second, 0.0, first - second)
