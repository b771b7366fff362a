"""The running totals of a block. They are read-only, and new in each round wherever a fold could keep them."""

from typing import Any, NamedTuple

import numpy as np

from arena.core.game import Game
from arena.core.rounds import Score, round_column
from arena.core.tree import map_leaves, read_only
from arena.kernels.layout import Array, by_expert, least, running_sums, zeros
from arena.kernels.scoring import add_losses, add_own_losses, write_regrets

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
    rounds: int = 1
    """How many rounds the rows hold. With more than one, `round` is a column."""

    @classmethod
    def start(cls, game: Game, replicas: int) -> "Totals":
        experts, sums = read_only(zeros(replicas, game.experts)), read_only(np.zeros((5, replicas)))
        return cls(game, 0, experts, sums, np.ones(game.experts, bool))

    def add(self, score: Score, asleep: Array | None = None, reuse: bool = False) -> "Totals":
        """Return the totals after one more round. With `reuse` they take over these arrays, which nobody may keep."""
        game, luck, entered = self.game, self.luck_while_asleep, self.game.entered(self.round + 1)
        experts, sums = _owners(self) if reuse else (self.experts.copy("F"), self.sums.copy())
        add_losses(experts.T, entered, by_expert(score.losses), sums[BEST])
        if not game.has_experts:
            sums[BEST] = game.protocol.rivals(game, experts).min(axis=1)
        add_own_losses(sums, *map(np.ascontiguousarray, (score.expected, score.actual, score.variance)))
        if asleep is not None:
            luck = _luck(score, asleep) + (0 if luck is None else luck)
        return Totals(game, self.round + 1, read_only(experts), read_only(sums), entered, luck)

    def along(self, score: Score, asleep: Array | None, rounds: range) -> "Totals":
        """Return the totals after each round of a stretch, in its rows. No expert may enter after its first round."""
        game, replicas, luck = self.game, len(self.experts), self.luck_while_asleep
        experts, entered = running_sums(self.experts, score.losses), game.entered(rounds.start)
        sums = np.empty((5, len(experts)))
        sums[:BEST] = running_sums(self.sums[:BEST].T, np.array([score.expected, score.actual, score.variance]).T).T
        if game.has_experts:
            sums[BEST] = least(experts if entered.all() else experts[:, entered])[:, 0]
        else:
            each_round = np.split(experts, len(rounds))
            sums[BEST] = np.vstack([game.protocol.rivals(game, each.copy("F")) for each in each_round]).min(axis=1)
        write_regrets(sums)
        if asleep is not None:
            luck = running_sums(zeros(*self.experts.shape) if luck is None else luck, _luck(score, asleep))
        elif luck is not None:
            luck = np.tile(luck, (len(rounds), 1))
        column = round_column(rounds, replicas)
        return Totals(game, column, read_only(experts), read_only(sums), entered, luck, len(rounds))

    def at(self, round: int, rows: slice) -> "Totals":
        """Return one round of what `along` gave."""
        experts, sums, luck = self.experts[rows].copy("F"), self.sums[:, rows].copy(), self.luck_while_asleep
        luck = None if luck is None else luck[rows].copy("F")
        return Totals(self.game, round, read_only(experts), read_only(sums), self.entered, luck)

    @property
    def replicas(self) -> int:
        return len(self.experts) // self.rounds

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


class Recurrences:
    """What lets a fold or a metric be written once, for a single round and for a stretch with a row for each.

    Each method takes what was kept from the rounds before, and a value for each row.
    """

    __slots__ = ()
    _totals: Totals

    def running_sum(self, total: Any, terms: Any) -> Any:
        """Return the total plus the terms up to each row's round. For a single round, that is total + terms."""
        if self._totals.rounds == 1:
            return total + terms
        rows, replicas = len(self._totals.experts), self._totals.replicas
        terms = np.full((rows, 1), terms) if np.ndim(terms) == 0 else terms
        shape = np.broadcast_shapes(np.shape(total)[1:], terms.shape[1:])
        start, steps = np.broadcast_to(total, (replicas, *shape)), np.broadcast_to(terms, (rows, *shape))
        sums = running_sums(start.reshape(replicas, -1, order="F"), steps.reshape(rows, -1, order="F"))
        return sums.reshape(steps.shape, order="F")

    def previous(self, last: Any, values: Any) -> Any:
        """Return each row's value of one round before. For a single round, that is `last`."""
        if self._totals.rounds == 1:
            return last
        earlier, replicas = np.empty_like(values, order="F"), self._totals.replicas
        earlier[:replicas], earlier[replicas:] = last, values[:-replicas]
        return earlier


def after_the_last_round(state: Any, rows: int, replicas: int) -> Any:
    """Return a state with only the last round of each array that has so many rows."""

    def last(leaf: Any) -> Any:
        return leaf[-replicas:].copy("F") if isinstance(leaf, np.ndarray) and leaf.shape[:1] == (rows,) else leaf

    return map_leaves(last, state)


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
