"""Follow the Regularised Leader with the Tsallis entropy of power 1/2 (Abernethy, Lee and Tewari 2015).

    w_i = 1 / (eta_t (s_i(<t) - min s(<t)) + y)^2,    eta_t = 2 sqrt((sqrt(n) - 1) / t)

y makes the weights sum to 1.

>>> import arena
>>> arena.run(masters="tsallis-ftrl", adversaries="greedy", experts=3, rounds=50, replicas=2).violated
False
"""

import math

import attrs
import numpy as np

from arena.core.bounds import Bound, Theorem, only_if_tuned
from arena.core.component import positive
from arena.core.game import Game
from arena.core.messages import Turn
from arena.core.steps import Steps
from arena.core.weighted import TotalsMaster, tsallis_weights
from arena.kernels.compiler import step
from arena.kernels.layout import Array


@step
def weights(squared_rate: float, totals: Array, turn: Turn) -> Array:
    return tsallis_weights(totals, math.sqrt(squared_rate / turn.round), turn.awake)


@attrs.frozen
class TsallisFTRL(TotalsMaster):
    """Weights that fall with the inverse square of the lag, and so recover faster than Hedge's."""

    eta: float | None = attrs.field(default=None, validator=positive, kw_only=True)
    """eta_t = eta / sqrt(t), per unit of the game's own loss, in place of the tuned rate."""

    def steps(self, game: Game) -> Steps:
        tuned = 4 * (math.sqrt(max(2, game.experts)) - 1)
        return Steps((self.eta * game.scale) ** 2 if self.eta else tuned, weights)

    def bounds(self, game: Game) -> list[Bound]:
        spread, formula = math.sqrt(game.experts) - 1, "l - s <= 2 sqrt((sqrt(n) - 1) T)"
        theorem = Theorem(
            "Tsallis entropy", lambda s: 2 * np.sqrt(spread * s.round), formula, "derived", takes_stretches=True
        )
        return only_if_tuned([theorem], eta=self.eta)
