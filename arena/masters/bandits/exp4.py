"""Exp4 (Auer, Cesa-Bianchi, Freund and Schapire 2002): Hedge over experts that advise distributions A_j over K arms.

    p = sum_j w_j A_j,    expert j is charged A_j[I] x / p_I,    at Exp3's rates with K for m

Advice that is a label is a distribution with all its weight on that label.

>>> import arena
>>> game = {"experts": "mixtures:advice=[[1,0],[0,1],[0.5,0.5]]", "adversaries": "bernoulli:p=[0.2,0.8]"}
>>> arena.run(masters="exp4", feedback="bandit", rounds=200, **game).violated
False
"""

import attrs
import numpy as np

from arena.core.bounds import Bound
from arena.core.component import positive
from arena.core.game import Game
from arena.core.losses import ZeroOne
from arena.core.messages import SMALLEST_CHANCE, Feedback, Turn
from arena.core.weighted import exponential_weights
from arena.kernels.layout import Array
from arena.masters.bandits.estimates import SURVEY, OnEstimates
from arena.masters.bandits.exp3 import Rate, Schedule, exp3_bounds, exp3_rate, schedule_for


@attrs.frozen
class Exp4(OnEstimates):
    """A bandit learner with expert advice: the loss of one arm tells of every expert that advised it."""

    rate: Rate = "static"
    """static knows the horizon, and time does not."""
    eta: float | None = attrs.field(default=None, validator=positive, kw_only=True)
    """The rate per unit of the game's own loss, in place of the tuned one. With rate=time, eta_t = eta / sqrt(t)."""

    @property
    def needs_horizon(self) -> bool:
        return self.rate == "static" and self.eta is None

    def refusal(self, game: Game) -> str | None:
        has_arms = game.arms or isinstance(game.loss, ZeroOne)
        return super().refusal(game) if has_arms else "it needs experts that advise labels, or distributions over arms"

    def schedule(self, game: Game) -> Schedule:
        return schedule_for(game.arms or len(game.alphabet), self.rate, self.eta, game)

    def weights(self, totals: Array, turn: Turn) -> Array:
        eta = exp3_rate(self.schedule(turn.game), turn.game, turn.round)
        return exponential_weights(totals, eta, turn.awake)

    def update(self, totals: Array, feedback: Feedback) -> Array:
        rows, advice = np.arange(len(totals)), feedback.advice
        on_the_arm = (
            advice[rows, :, feedback.arm] if feedback.game.arms else advice == advice[rows, feedback.choice, None]
        )
        on_the_arm = on_the_arm * (True if feedback.awake is None else feedback.awake)
        chance = (feedback.weights * on_the_arm).sum(axis=1).clip(min=SMALLEST_CHANCE)
        return totals + on_the_arm * (feedback.actual / chance)[:, None]

    def bounds(self, game: Game) -> list[Bound]:
        return exp3_bounds("Exp4", self.schedule(game), "K", game, f"{SURVEY}, Theorem 4.2")
