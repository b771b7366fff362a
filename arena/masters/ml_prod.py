"""ML-Prod (Gaillard, Stoltz and van Erven 2014, Theorem 1 and Corollary 4).

    w_i ~ eta_i W_i,    W_i <- (W_i (1 + eta_old g_i)) ^ (eta_new / eta_old)
    eta_i = min(1/2, sqrt(ln n / (1 + V_i))), or fixed

opera starts from W = 1, caps the rate at 1 / (2 max |g_i|), and puts the new rate inside the bracket.

>>> import arena
>>> result = arena.run(masters="ml-prod", adversaries="alternating", rounds=6, replicas=1)
>>> round(result.replicas["expected_loss"][0], 6)
3.058842
"""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

from arena.core.bounds import Bound, Tally
from arena.core.game import Game
from arena.core.messages import Feedback, Turn
from arena.core.rng import Rng
from arena.core.steps import Steps
from arena.core.weighted import softmax
from arena.kernels.compiler import step
from arena.kernels.layout import Array, zeros
from arena.masters.second_order import (
    NO_BOUND,
    RatePerExpert,
    adaptive_rate,
    fixed_rate_bound,
    published_rates,
    second_order_bound,
)

PAPER = "Gaillard, Stoltz and van Erven 2014"


class State(NamedTuple):
    log_scores: Array
    V: Array
    largest: Array


@step
def weights(eta: float, state: State, turn: Turn) -> Array:
    return softmax(np.log(published_rates(eta, turn.game, state.V)) + state.log_scores, turn.awake)


@step
def update(eta: float, state: State, feedback: Feedback) -> State:
    g = feedback.regrets
    V = state.V + g**2
    old, new = published_rates(eta, feedback.game, state.V), published_rates(eta, feedback.game, V)
    return State(new / old * (state.log_scores + np.log1p(old * g)), V, state.largest)


@step
def operas_rates(game: Game, V: Array, largest: Array) -> Array:
    return adaptive_rate(game, V, 0.5 / np.maximum(largest, 1e-300))


@step
def operas_weights(_: Any, state: State, turn: Turn) -> Array:
    return softmax(np.log(operas_rates(turn.game, state.V, state.largest)) + state.log_scores, turn.awake)


@step
def operas_update(_: Any, state: State, feedback: Feedback) -> State:
    g = feedback.regrets * feedback.game.scale
    V, largest = state.V + g**2, np.maximum(state.largest, abs(g))
    old, new = operas_rates(feedback.game, state.V, state.largest), operas_rates(feedback.game, V, largest)
    return State(new / old * state.log_scores + np.log1p(new * g), V, largest)


@attrs.frozen
class MLProd(RatePerExpert):
    """The product rule with a rate for each expert."""

    def init(self, game: Game, rng: Rng) -> State:
        start = zeros(rng.replicas, game.experts)
        return State(start - (0 if self.form == "opera" else math.log(game.experts)), start, start)

    def steps(self, game: Game) -> Steps:
        if self.form == "opera":
            return Steps((), operas_weights, operas_update)
        return Steps(float(self.eta or 0), weights, update)

    def bounds(self, game: Game) -> list[Bound]:
        if self.eta is not None:
            return [fixed_rate_bound(game, self.eta, PAPER)]

        def allowed(s: Tally) -> Any:
            C = 3 * game.log_experts + np.log1p(s.experts / (2 * math.e) * (1 + np.log1p(s.round)))
            return C * np.sqrt((1 + s.memo) / game.log_experts) + 2 * C

        formula = "l - s <= C sqrt((1 + V) / ln n) + 2 C, C = 3 ln n + ln(1 + n (1 + ln(T+1)) / 2e)"
        unmet = NO_BOUND if self.form == "opera" else None
        return [second_order_bound("Corollary 4", allowed, formula, PAPER, unmet=unmet)]
