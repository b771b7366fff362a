"""Small games with known equilibria, in losses, and random ones."""

import math
from typing import Any

import attrs
import numpy as np

from arena.core.component import as_tuple, between
from arena.core.normal_form import MOST_ENTRIES, MatrixGame
from arena.core.rng import Rng, stream_keys
from arena.errors import InputError


class BiasedPennies(MatrixGame):
    """Zero-sum, 2 x 2. The equilibrium is (1/5, 4/5) against (2/5, 3/5), with the value 2/5."""

    def tables(self) -> Any:
        return [[1, 0], [1 / 4, 1 / 2]]


class WeightedRockPaperScissors(MatrixGame):
    """Zero-sum, 3 x 3. Both play (1/4, 1/2, 1/4) in the equilibrium, with the value 1/2."""

    def tables(self) -> Any:
        return [[1 / 2, 3 / 4, 0], [1 / 4, 1 / 2, 3 / 4], [1, 1 / 4, 1 / 2]]

    def action_names(self, player: int) -> list[str]:
        return ["rock", "paper", "scissors"]


class Shapley(MatrixGame):
    """Shapley's 3 x 3 game, whose only Nash equilibrium is uniform. From uniform weights, only draws move it."""

    def tables(self) -> Any:
        first = np.array([[1, 0, 1], [1, 1, 0], [0, 1, 1]])
        return first, first.T


class Chicken(MatrixGame):
    """Each dares or yields. A correlated equilibrium has a loss of 1/4, and the mixed Nash equilibrium 1/3."""

    def tables(self) -> Any:
        first = np.array([[1, 0], [5 / 7, 1 / 7]])
        return first, first.T

    def action_names(self, player: int) -> list[str]:
        return ["dare", "yield"]


@attrs.frozen
class RandomGame(MatrixGame):
    """Losses uniform on [0, 1], drawn once from the seed."""

    actions: tuple[int, ...] = attrs.field(default=(10, 10), converter=as_tuple, validator=between(1))
    """How many each player has."""
    zero_sum: bool = True
    """It applies to two players."""
    seed: int = attrs.field(default=0, validator=between(0, 2**63))

    def __attrs_post_init__(self) -> None:
        counts = self.actions if isinstance(self.actions, tuple) else ()
        if len(counts) < 2 or any(count % 1 for count in counts) or len(counts) * math.prod(counts) > MOST_ENTRIES:
            raise InputError(
                f"actions must give 2 or more players a whole number each, for at most {MOST_ENTRIES:,} losses."
            )

    def tables(self) -> Any:
        shape = self.actions if self.zero_sum and len(self.actions) == 2 else (len(self.actions), *self.actions)
        return Rng(stream_keys(self.seed, "game", range(1)), 0).uniform(math.prod(shape)).reshape(shape)
