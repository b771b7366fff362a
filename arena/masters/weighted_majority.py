"""Weighted Majority (Littlestone and Warmuth 1994): w_i ~ exp(-k_i) beta^(mistakes of i).

The deterministic form follows the weighted vote, the lowest label on a tie. The randomised form follows
expert i with probability w_i.

>>> import arena
>>> constants = ["constant:value=0", "constant:value=1"]
>>> game = dict(adversaries="opposer", experts=constants, rounds=10, replicas=1)
>>> arena.run(masters="weighted-majority", **game).replicas.select("actual_loss", "best_loss").row(0)
(10.0, 5.0)
"""

import math
from typing import Literal

import attrs
import numpy as np

from arena.core.bounds import Bound, Theorem
from arena.core.component import as_tuple, between
from arena.core.game import Game
from arena.core.losses import ZeroOne
from arena.core.messages import Decision, Turn
from arena.core.steps import Steps
from arena.core.weighted import Complexities, TotalsMaster, collapse, complexities_for, normalise, odds
from arena.kernels.compiler import step
from arena.kernels.layout import Array
from arena.masters.hedge import multiplicative_bound


@step
def weights(parameters: tuple[float, Array], totals: Array, turn: Turn) -> Array:
    eta, k = parameters
    return normalise(odds(totals, eta, k, turn.awake))


@attrs.frozen
class RandomisedWeightedMajority(TotalsMaster):
    """Follows an expert drawn by weights that shrink by beta at each mistake."""

    beta: float = attrs.field(default=0.5, validator=between(0, 1, "()"))
    complexities: Complexities = attrs.field(default=None, converter=as_tuple)

    def steps(self, game: Game) -> Steps:
        return Steps((-math.log(self.beta), complexities_for(self.complexities, game)), weights)

    def bounds(self, game: Game) -> list[Bound]:
        return [multiplicative_bound(collapse(complexities_for(self.complexities, game)), -math.log(self.beta))]


@attrs.frozen
class WeightedMajority(RandomisedWeightedMajority):
    """Follows the weighted vote. An adversary can make it err in every round."""

    play: Literal["weights"] = attrs.field(default="weights", init=False)

    def refusal(self, game: Game) -> str | None:
        return None if isinstance(game.loss, ZeroOne) else "it needs experts that vote, under the 0/1 loss"

    def decide(self, state: Array, turn: Turn) -> Decision:
        weights = self.weights(state, turn)
        votes = [(weights * (turn.advice == label)).sum(axis=1) for label in range(len(turn.game.alphabet))]
        return Decision(weights=weights, prediction=np.argmax(votes, axis=0))

    def bounds(self, game: Game) -> list[Bound]:
        k = collapse(complexities_for(self.complexities, game))
        return [
            Theorem(
                "Mistake bound",
                lambda s: (k - s.rivals(k) * math.log(self.beta)) / math.log(2 / (1 + self.beta)),
                "mistakes <= (k + s ln(1/beta)) / ln(2 / (1 + beta))",
                "Littlestone and Warmuth 1994",
                observed=lambda s: s.actual,
            )
        ]
