"""ML-Poly, guarded by the plain mean and the median: the default for tables of forecasts.

1. ML-Poly, in opera's form, forecasts with w_i ~ max(R_i, 0) / (B^2 + V_i), where B is the largest regret so far.
2. AdaHedge mixes that forecast, the mean and the median by their true losses, at eta = ln(3) / (Delta + S).
   Delta sums its mixability gaps, and S is the largest spread of the three losses so far.
3. A round's regrets are scaled down so that none is above 2 B, and its three losses so that their spread is at
   most 2 S. So one wild forecast counts as two bad ones. While B or S is 0, four times the experts' median loss
   stands in for it.

The parts are those of Gaillard, Stoltz and van Erven (2014) and de Rooij et al. (2014). The whole has no proved bound.

>>> import arena
>>> combiner = arena.Combiner(["good", "biased", "flaky"], "guarded-ml-poly")
>>> for flaky in [101, 10_000, *[101] * 20]:
...     forecast = combiner.predict({"good": 100.5, "biased": 110, "flaky": flaky})
...     combiner.update(100)
>>> round(forecast)
101
"""

from typing import NamedTuple

import numpy as np

from arena.game.losses import RealLoss
from arena.game.messages import Decision, Feedback, Turn
from arena.game.rng import Rng
from arena.game.rules import Game
from arena.game.weighted import WeightedMaster
from arena.kernels.guarded import POLY, learned, three_forecasts
from arena.kernels.layout import Array, by_expert


class State(NamedTuple):
    R: Array
    V: Array
    totals: Array
    """AdaHedge's, of the three forecasts."""
    sizes: Array
    """B, S and Delta."""


class GuardedMLPoly(WeightedMaster):
    """ML-Poly mixed with the mean and the median of the advice. It needs no range, and outlives a wild forecast."""

    def refusal(self, game: Game) -> str | None:
        return None if isinstance(game.loss, RealLoss) else "it combines forecasts, under a loss such as square"

    def init(self, game: Game, rng: Rng) -> State:
        return State(*(np.zeros((rng.replicas, width)) for width in (game.experts, game.experts, 3, 3)))

    def decide(self, state: State, turn: Turn) -> Decision:
        weights, forecasts = three_forecasts(*state, by_expert(turn.advice), turn.awake)
        return self.commit(weights.T, turn, forecasts=forecasts)

    def update(self, state: State, feedback: Feedback) -> State:
        loss, outcome, forecasts = feedback.game.loss_function, feedback.outcome, feedback.notes["forecasts"]
        column = outcome[:, None]
        three = forecasts, loss(forecasts, column)
        experts = by_expert(feedback.advice), by_expert(loss(feedback.advice, column))
        slopes = loss.gradient(forecasts[:, POLY], outcome) if feedback.game.gradient else None
        return State(*learned((*state,), *three, *experts, feedback.awake, outcome, slopes))

    def admit(self, state: State, newcomers: int) -> State:
        room = ((0, 0), (0, newcomers))
        return state._replace(R=np.pad(state.R, room), V=np.pad(state.V, room))
