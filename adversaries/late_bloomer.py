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
    takes_stretches = True

    def means(self, game: arena.Game, round: int) -> arena.Array:
        is_last = np.arange(game.experts) == game.experts - 1
        return 0.5 + is_last * np.where(round <= self.start * game.rounds, self.gap, -self.gap)
