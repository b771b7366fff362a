"""ML-Poly, guarded by the plain mean and the median: the default for tables of forecasts.

1. ML-Poly, in opera's form, forecasts with w_i ~ max(R_i, 0) / (B^2 + V_i), where B is the largest regret so far.
2. AdaHedge mixes that forecast, the mean and the median by their true losses, at eta = ln(3) / (Delta + S).
   Delta sums its mixability gaps, and S is the largest spread of the three losses so far.
3. A round's regrets are scaled down so that none is above 2 B, and its three losses so that their spread is at
   most 2 S. So one wild forecast counts as two bad ones. While B or S is 0, four times the experts' median loss (the
   lower, of two) stands in for it.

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

from arena.game.declarations import is_built_in
from arena.game.losses import RealLoss, Square
from arena.game.messages import Decision, Feedback, Turn
from arena.game.rng import Rng
from arena.game.rules import Game
from arena.game.weighted import WeightedMaster
from arena.kernels.guarded import both_steps, learned, three_forecasts
from arena.kernels.layout import Array, by_expert

_FAR = (np.array(-np.inf), np.array(np.inf))


class State(NamedTuple):
    R: Array
    V: Array
    totals: Array
    """AdaHedge's, of the three forecasts."""
    sizes: Array
    """B, S and Delta."""


class GuardedMLPoly(WeightedMaster):
    """ML-Poly mixed with the mean and the median of the advice. It needs no range, and outlives a wild forecast."""

    needs_advice = True

    def refusal(self, game: Game) -> str | None:
        is_known = isinstance(game.loss, RealLoss) and is_built_in(type(game.loss))
        return None if is_known else "it combines advice under the square, absolute, percentage or pinball loss"

    def init(self, game: Game, rng: Rng) -> State:
        return State(*(np.zeros((rng.replicas, width)) for width in (game.experts, game.experts, 3, 3)))

    def decide(self, state: State, turn: Turn) -> Decision:
        weights, forecasts = three_forecasts((*state,), by_expert(turn.advice), turn.awake)
        return self.commit(weights.T, turn, forecasts=forecasts)

    def update(self, state: State, feedback: Feedback) -> State:
        game, outcome, forecasts = feedback.game, feedback.outcome, feedback.notes["forecasts"]
        advice, slopes = by_expert(feedback.advice), _slopes(game, outcome)
        return State(*learned((*state,), forecasts, advice, feedback.awake, outcome, slopes, game.gradient))

    def decide_stretch(self, state: State, turn: Turn, outcomes: Array) -> tuple[Decision, State]:
        advice, slopes = by_expert(turn.advice), _slopes(turn.game, outcomes)
        weights, after = both_steps((*state,), advice, outcomes, slopes, turn.game.gradient)
        return self.commit(weights.T, turn), State(*after)

    def admit(self, state: State, newcomers: int) -> State:
        room = ((0, 0), (0, newcomers))
        return state._replace(R=np.pad(state.R, room), V=np.pad(state.V, room))


def _slopes(game: Game, outcomes: Array) -> Array | None:
    """Every loss but the square is a straight line on either side of the outcome."""
    loss = game.loss_function
    return None if isinstance(loss, Square) else np.array([loss.gradient(far, outcomes) for far in _FAR], float)
