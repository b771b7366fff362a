"""Two good experts that are hard to tell apart."""

import attrs
import numpy as np

import arena

from .bernoulli import Stochastic


@attrs.frozen
class SmallGap(Stochastic):
    """Mean losses are 0.3 for expert 0, 0.3 + gap for expert 1, and 1/2 for the rest."""

    gap: float = attrs.field(default=0.02, validator=arena.between(0, 0.2))
    takes_stretches = True

    def means(self, game: arena.Game, round: int) -> arena.Array:
        return np.concatenate([[0.3, 0.3 + self.gap], np.full(game.experts, 0.5)])[: game.experts]
