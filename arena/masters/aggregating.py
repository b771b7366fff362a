"""Vovk's Aggregating Algorithm for the square loss (Vovk 1990, 1998), on forecasts scaled to [0, 1].

    w_i ~ exp(-k_i - 2 s_i),    G(y) = -(1/2) ln sum w_i exp(-2 (x_i - y)^2),    p = 1/2 + (G(0) - G(1)) / 2

The plain weighted average earns a constant regret too, but only at eta = 1/2.

>>> import arena
>>> game = dict(adversaries="opposer", experts="constant:value=[0,0.5,1]", loss="square", replicas=1)
>>> arena.run(masters="aggregating", **game).verdicts["verdict"][0]
'holds'
"""

from typing import Literal

import attrs
import numpy as np

from arena.core.bounds import Bound, Theorem
from arena.core.component import as_tuple
from arena.core.game import Game
from arena.core.losses import Square
from arena.core.messages import Decision, Turn
from arena.core.weighted import Complexities, TotalsMaster, collapse, complexities_for, normalise, odds
from arena.kernels.layout import Array


@attrs.frozen
class Aggregating(TotalsMaster):
    """Vovk's Aggregating Algorithm: a regret that does not grow, under the square loss."""

    rule: Literal["substitution", "average"] = "substitution"
    complexities: Complexities = attrs.field(default=None, converter=as_tuple)
    play: Literal["weights"] = attrs.field(default="weights", init=False)

    @property
    def eta(self) -> float:
        return 2.0 if self.rule == "substitution" else 0.5

    def refusal(self, game: Game) -> str | None:
        if not isinstance(game.loss, Square) or game.gradient:
            return "it needs the square loss, without the gradient trick"
        return super().refusal(game)

    def decide(self, state: Array, turn: Turn) -> Decision:
        game = turn.game
        weights = normalise(odds(state, self.eta, complexities_for(self.complexities, game), turn.awake))
        if self.rule == "average":
            return Decision(weights=weights)
        low, high = game.loss_function.domain or (0.0, 1.0)
        x = (turn.advice - low) / (high - low)
        G0, G1 = (-np.log((weights * np.exp(-2 * (x - y) ** 2)).sum(axis=1)) / 2 for y in (0, 1))
        return Decision(weights=weights, prediction=(low + (high - low) * (1 + G0 - G1) / 2).clip(low, high))

    def bounds(self, game: Game) -> list[Bound]:
        k = collapse(complexities_for(self.complexities, game))
        return [Theorem("Mixability", lambda s: k / self.eta, f"l - s <= k / {self.eta:g}", "Vovk 1998")]
