"""Means that swing while their gaps stay fixed (Zimmert and Seldin 2021). It defeats UCB1, and not Tsallis-INF."""

import math

import attrs
import numpy as np

import arena

from .bernoulli import Stochastic

PHASE_ENDS = np.cumsum([math.ceil(1.6**phase) for phase in range(50)])


@attrs.frozen
class Phases(Stochastic):
    """The best arm, 0, and the others have means (0, gap), then (1 - gap, 1), and so on. Phase j lasts 1.6^j rounds."""

    gap: float = attrs.field(default=0.1, validator=arena.between(0, 1))
    takes_stretches = True

    def means(self, game: arena.Game, round: int) -> arena.Array:
        is_high = PHASE_ENDS.searchsorted(round) % 2
        return is_high * (1 - self.gap) + self.gap * (np.arange(game.experts) > 0)
