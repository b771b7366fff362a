"""A game in normal form: each player's loss for every combination of actions."""

from typing import Any, ClassVar

import numpy as np

from arena.core.component import Component
from arena.core.losses import Interval
from arena.core.tree import read_only
from arena.errors import InputError
from arena.kernels.games import times
from arena.kernels.layout import Array, by_expert

MOST_NUMBERS, LARGEST = 10**7, 1e100


class MatrixGame(Component):
    """Write `tables`."""

    in_payoffs: ClassVar[bool] = False
    """Whether the tables hold what the players win. Their losses are then the negatives."""

    def tables(self) -> Any:
        """(players, actions of player 1, actions of player 2, ...); or one matrix, for player 1 of a zero-sum game."""
        raise self.lacks("tables")

    def notes(self) -> list[str]:
        """Sentences for the notes of a run."""
        return []

    def action_names(self, player: int) -> list[str]:
        return []


class NormalForm:
    """A game's checked losses, and the arithmetic on them. A strategy is (replicas, actions)."""

    def __init__(self, game: MatrixGame) -> None:
        self.losses = read_only(_checked_losses(game))
        self.actions: tuple[int, ...] = self.losses.shape[1:]
        totals = self.losses.sum(axis=0)
        self.is_zero_sum = len(self.actions) == 2 and bool(np.ptp(totals) <= 1e-12 * abs(self.losses).max())
        """Or of any other constant sum."""
        tables = (np.moveaxis(table, player, 0) for player, table in enumerate(self.losses))
        self._by_own_action = [np.array(table.reshape(len(table), -1), order="C") for table in tables]
        is_scaled = 0 <= self.losses.min() <= self.losses.max() <= 1
        self.ranges: list[Interval] = [(0.0, 1.0) if is_scaled else _span(table) for table in self.losses]
        """Of each player's losses."""

    def losses_of(self, player: int, strategies: list[Array]) -> Array:
        """The mean loss of each of its actions, against the others' strategies."""
        others = [by_expert(strategy) for place, strategy in enumerate(strategies) if place != player]
        joint = others[0]
        for strategy in others[1:]:
            joint = (joint[:, None] * strategy).reshape(-1, strategy.shape[1])
        return times(self._by_own_action[player], joint).T

    def duality_gap(self, strategies: list[Array]) -> Array:
        """What the players together would save by best replies."""
        replies = ((strategy, self.losses_of(player, strategies)) for player, strategy in enumerate(strategies))
        return np.sum([(strategy * losses).sum(axis=1) - losses.min(axis=1) for strategy, losses in replies], axis=0)

    @property
    def value(self) -> float:
        """Of a zero-sum game: the least loss that player 1 can make sure of, by linear programming."""
        from scipy.optimize import linprog

        (low, high), (rows, columns) = _span(self.losses[0]), self.actions
        limits = np.column_stack([(self.losses[0].T - low) / (high - low), -np.ones(columns)])
        best = linprog(np.eye(1, rows + 1, rows)[0], limits, np.zeros(columns), [[1] * rows + [0]], [1])
        return low + (high - low) * float(best.fun)


def _span(table: Array) -> Interval:
    """It has a width even where all the numbers are equal."""
    low, high = float(table.min()), float(table.max())
    return low, high if high > low else low + max(1.0, abs(low))


def _checked_losses(game: MatrixGame) -> Array:
    given = game.tables()
    try:
        tables = np.array(given, dtype=float)
    except (ValueError, TypeError):
        raise InputError("A game is an array of numbers, with rows of equal length.") from None
    losses = -tables if game.in_payoffs else tables
    if losses.ndim == 2 and losses.size:
        losses = np.array([losses, 1 - losses if 0 <= losses.min() <= losses.max() <= 1 else -losses])
    if losses.ndim < 3 or len(losses) != losses.ndim - 1 or not losses.size:
        raise InputError(f"A game is one matrix, or a table for each player with an axis for each, not {tables.shape}.")
    if losses.size > MOST_NUMBERS:
        raise InputError(f"The game has {losses.size:,} numbers, and the limit is {MOST_NUMBERS:,}.")
    if len(unusable := np.argwhere(~(abs(tables) <= LARGEST))):
        raise InputError(f"The game's number at {tuple(unusable[0].tolist())} must be finite, and at most {LARGEST:g}.")
    return losses + 0.0
