"""Internal and swap regret (Foster and Vohra 1997; Blum and Mansour 2007).

    M_ij = sum_t w_ti (s_ti - s_tj),    internal = max M_ij,    swap = sum_i max_j M_ij

>>> import arena
>>> cycle = [[0.5, 0, 1], [1, 0.5, 0], [0, 1, 0.5]]
>>> result = arena.run(masters="ftl", adversaries=cycle, metrics="swap", replicas=1)
>>> round(result.matches["expected_swap"][0], 4)
1.1667
"""

import numpy as np

from arena.core.game import Game
from arena.core.metric import Played, RegretMetric
from arena.kernels.layout import Array


def swap_savings(weights: Array, losses: Array) -> Array:
    """Return one round's term of M."""
    return weights[:, :, None] * (losses[:, :, None] - losses[:, None, :])


class Internal(RegretMetric):
    """The most that the master would have saved by replacing one expert with another."""

    def footprint(self, game: Game) -> int:
        return 2 * game.experts**2

    def init(self, game: Game, replicas: int) -> Array:
        return np.zeros((replicas, game.experts, game.experts), order="F")

    def update(self, savings: Array, played: Played) -> Array:
        savings += swap_savings(played.weights, played.losses)
        return savings

    def value(self, savings: Array) -> Array:
        return savings.max(axis=(1, 2))


class Swap(Internal):
    """The most that the master would have saved by any map from experts to experts."""

    def value(self, savings: Array) -> Array:
        return savings.max(axis=2).sum(axis=1)
