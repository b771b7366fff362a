"""A game in normal form: each player's loss for every combination of actions."""

from typing import Any, ClassVar

import numpy as np

from arena.core.component import Component
from arena.core.losses import Interval
from arena.core.tree import read_only
from arena.errors import InputError
from arena.kernels.games import mean_losses
from arena.kernels.layout import Array, by_expert

MOST_ENTRIES = 10**7  # In all the tables together, which then take 80 MB.
LARGEST_ENTRY = 1e100  # In size, so that sums and squares of losses do not overflow.


class MatrixGame(Component):
    """A game given by a table of losses for each player. A new game writes `tables`."""

    in_payoffs: ClassVar[bool] = False
    """Whether the tables hold what the players win. Their losses are then the negatives."""

    def tables(self) -> Any:
        """Return (players, actions of player 1, of player 2, ...), or player 1's matrix in a zero-sum game."""
        raise self.lacks("tables")

    def notes(self) -> list[str]:
        """Return sentences for the notes of a run."""
        return []

    def action_names(self, player: int) -> list[str]:
        """Return the names of a player's actions, or an empty list if they have only numbers."""
        return []


class NormalForm:
    """A game's checked losses, and the arithmetic on them. A strategy is (replicas, actions)."""

    def __init__(self, game: MatrixGame) -> None:
        self.losses = read_only(_checked_losses(game))
        self.actions: tuple[int, ...] = self.losses.shape[1:]
        totals = self.losses.sum(axis=0)
        self.is_zero_sum = len(self.actions) == 2 and bool(np.ptp(totals) <= 1e-12 * abs(self.losses).max())
        """Whether there are two players, whose losses have a constant sum."""
        tables = (np.moveaxis(table, player, -1) for player, table in enumerate(self.losses))
        self.against = tuple(np.array(table.reshape(-1, table.shape[-1]), order="C") for table in tables)
        """For each player, a row of its losses for each combination of the others' actions."""
        is_scaled = 0 <= self.losses.min() <= self.losses.max() <= 1
        self.ranges: list[Interval] = [(0.0, 1.0) if is_scaled else _span(table) for table in self.losses]
        """The range of each player's losses."""

    def losses_of(self, player: int, strategies: list[Array]) -> Array:
        """Return the mean loss of each of a player's actions, against the others' strategies."""
        others = [by_expert(strategy) for place, strategy in enumerate(strategies) if place != player]
        joint = others[0]
        for strategy in others[1:]:
            joint = (joint[:, None] * strategy).reshape(-1, strategy.shape[1])
        return mean_losses(self.against[player], joint, *self.ranges[player]).T

    @property
    def value(self) -> float:
        """The value of a zero-sum game: the least loss that player 1 can make sure of, by linear programming."""
        from scipy.optimize import linprog

        low, high = _span(self.losses[0])
        rows, columns = self.actions
        limits = np.column_stack([(self.losses[0].T - low) / (high - low), -np.ones(columns)])
        best = linprog(np.eye(1, rows + 1, rows)[0], limits, np.zeros(columns), [[1] * rows + [0]], [1])
        return low + (high - low) * float(best.fun)


def _span(table: Array) -> Interval:
    """Return the range of a table's numbers, widened if they are all equal."""
    low, high = float(table.min()), float(table.max())
    return low, high if high > low else low + max(1.0, abs(low))


def as_tables(numbers: Any) -> Array:
    """Return a game's numbers as an array of floats, or raise InputError."""
    try:
        return np.array(numbers, dtype=float)
    except (ValueError, TypeError):
        raise InputError("A game is an array of numbers, with rows of equal length.") from None


def _checked_losses(game: MatrixGame) -> Array:
    tables = as_tables(game.tables())
    losses = -tables if game.in_payoffs else tables
    if losses.ndim == 2 and losses.size:
        losses = np.array([losses, 1 - losses if 0 <= losses.min() <= losses.max() <= 1 else -losses])
    if losses.ndim < 3 or len(losses) != losses.ndim - 1 or not losses.size:
        raise InputError(f"A game is one matrix, or a table for each player with an axis for each, not {tables.shape}.")
    if losses.size > MOST_ENTRIES:
        raise InputError(f"The game has {losses.size:,} numbers, and the limit is {MOST_ENTRIES:,}.")
    unusable = np.argwhere(~(abs(tables) <= LARGEST_ENTRY))
    if len(unusable):
        place = tuple(unusable[0].tolist())
        raise InputError(f"The game's number at {place} must be finite, and at most {LARGEST_ENTRY:g}.")
    return losses + 0.0  # It turns -0.0 into 0.0.
