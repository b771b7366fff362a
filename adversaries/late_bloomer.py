"""An expert that starts worst and ends best."""

import attrs
import numpy as np

import arena

from .bernoulli import Stochastic


@attrs.frozen
class LateBloomer(Stochastic):
    """The last expert's mean loss is 1/2 + gap for the first `start` of the game, then 1/2 - gap."""

    start: float = attrs.field(default=0.3, validator=arena.between(0, 1))
    gap: float = attrs.field(default=0.3, validator=arena.between(0, 0.5))

    def means(self, game: arena.Game, round: int) -> arena.Array:
        means = np.full(game.experts, 0.5)
        means[-1] += self.gap if round <= self.start * game.rounds else -self.gap
        return means
