"""The experiment of Neu (2015), which has 10 arms and a million rounds."""

import numpy as np

import arena

from .bernoulli import Stochastic


class LateSwitch(Stochastic):
    """Means are 1/2, but 0.4 for the last arm but one. The last has 0.6 until half-time, and then 0.1."""

    natural_experts = 10
    takes_stretches = True

    def refusal(self, game: arena.Game) -> str | None:
        return None if game.experts > 1 else "it needs at least 2 experts"

    def means(self, game: arena.Game, round: int) -> arena.Array:
        others = np.full(game.experts - 2, 0.5)
        return np.where(round <= game.rounds / 2, np.append(others, [0.4, 0.6]), np.append(others, [0.4, 0.1]))
