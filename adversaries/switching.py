"""A leader that changes."""

import attrs
import numpy as np

import arena

from .bernoulli import Stochastic


@attrs.frozen
class Switching(Stochastic):
    """The lead passes from expert to expert at even intervals. The leader's mean loss is 1/2 - gap."""

    switches: int = attrs.field(default=3, validator=arena.between(0))
    gap: float = attrs.field(default=0.3, validator=arena.between(0, 0.5))
    takes_stretches = True

    def means(self, game: arena.Game, round: int) -> arena.Array:
        leader = (round - 1) * (self.switches + 1) // game.rounds % game.experts
        return 0.5 - self.gap * (np.arange(game.experts) == leader)
