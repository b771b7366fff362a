"""Slow drift."""

import attrs
import numpy as np

import arena

from .bernoulli import Stochastic


@attrs.frozen
class Drift(Stochastic):
    """Mean losses follow sine waves around 1/2, each expert at its own phase."""

    cycles: float = attrs.field(default=1.0, validator=arena.between(0))
    amplitude: float = attrs.field(default=0.3, validator=arena.between(0, 0.5))
    takes_stretches = True

    def means(self, game: arena.Game, round: int) -> arena.Array:
        phase = self.cycles * round / game.rounds + np.arange(game.experts) / game.experts
        return 0.5 + self.amplitude * np.sin(2 * np.pi * phase)
