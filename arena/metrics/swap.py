"""Internal and swap regret (Foster and Vohra 1997; Blum and Mansour 2007).

    M_ij = sum_t w_ti (s_ti - s_tj),    internal = max M_ij,    swap = sum_i max_j M_ij

>>> import arena
>>> cycle = [[0.5, 0, 1], [1, 0.5, 0], [0, 1, 0.5]]
>>> result = arena.run(masters="ftl", adversaries=cycle, metrics="swap", replicas=1)
>>> round(result.matches["expected_swap"][0], 4)
1.1667
"""

from functools import reduce
from typing import NamedTuple, cast

import numpy as np

from arena.core.game import Game
from arena.core.metric import Played, RegretMetric
from arena.kernels.layout import Array, by_expert, zeros
from arena.kernels.regrets import swap_savings


class Savings(NamedTuple):
    M: Array
    """(replicas, i, j)."""
    most: Array
    """max_j M_ij."""

    @classmethod
    def none(cls, replicas: int, experts: int) -> "Savings":
        return cls(np.zeros((replicas, experts, experts), order="F"), zeros(replicas, experts))

    def after(self, weights: Array, losses: Array, wanted: Array) -> "Savings":
        """Add a round or a stretch. It may change M in place."""
        M = by_expert(self.M)
        return Savings(M.T, swap_savings(M, by_expert(weights), by_expert(losses), wanted).T)

    def by_any_map(self) -> Array:
        """Return the sum of `most` over the experts. NumPy's `sum` would add a lone row in another order than many."""
        return cast(Array, reduce(np.add, self.most.T))


class Internal(RegretMetric):
    """The most that the master would have saved by replacing one expert with another."""

    takes_stretches = True

    def footprint(self, game: Game) -> int:
        return 2 * game.experts**2

    def init(self, game: Game, replicas: int) -> Savings:
        return Savings.none(replicas, game.experts)

    def update(self, savings: Savings, played: Played) -> Savings:
        return savings.after(played.weights, played.losses, played.wanted)

    def value(self, savings: Savings) -> Array:
        return savings.most.max(axis=1)


class Swap(Internal):
    """The most that the master would have saved by any map from experts to experts."""

    takes_stretches = True

    def value(self, savings: Savings) -> Array:
        return savings.by_any_map()
