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
from arena.core.weighted import softmax
from arena.kernels.layout import Array, zeros
from arena.masters.second_order import (
    NO_BOUND,
    RatePerExpert,
    adaptive_rate,
    fixed_rate_bound,
    second_order_bound,
)

PAPER = "Gaillard, Stoltz and van Erven 2014"


class State(NamedTuple):
    log_scores: Array
    V: Array
    largest: Array


@attrs.frozen
class MLProd(RatePerExpert):
    """The product rule with a rate for each expert."""

    def init(self, game: Game, rng: Rng) -> State:
        start = zeros(rng.replicas, game.experts)
        return State(start - (0 if self.form == "opera" else math.log(game.experts)), start, start)

    def rates(self, game: Game, V: Array, largest: Array) -> Any:
        if self.form == "opera":
            return adaptive_rate(game, V, cap=0.5 / np.maximum(largest, 1e-300))
        return self.eta or adaptive_rate(game, V)

    def weights(self, state: State, turn: Turn) -> Array:
        return softmax(np.log(self.rates(turn.game, state.V, state.largest)) + state.log_scores, turn.awake)

    def update(self, state: State, feedback: Feedback) -> State:
        g = self.regrets(feedback)
        V, largest = state.V + g**2, np.maximum(state.largest, abs(g))
        old, new = self.rates(feedback.game, state.V, state.largest), self.rates(feedback.game, V, largest)
        if self.form == "opera":
            return State(new / old * state.log_scores + np.log1p(new * g), V, largest)
        return State(new / old * (state.log_scores + np.log1p(old * g)), V, largest)

    def bounds(self, game: Game) -> list[Bound]:
        if self.eta is not None:
            return [fixed_rate_bound(game, self.eta, PAPER)]

        def allowed(s: Tally) -> Any:
            C = 3 * game.log_experts + math.log1p(s.experts / (2 * math.e) * (1 + math.log1p(s.round)))
            return C * np.sqrt((1 + s.memo) / game.log_experts) + 2 * C

        formula = "l - s <= C sqrt((1 + V) / ln n) + 2 C, C = 3 ln n + ln(1 + n (1 + ln(T+1)) / 2e)"
        unmet = NO_BOUND if self.form == "opera" else None
        return [second_order_bound("Corollary 4", allowed, formula, PAPER, unmet=unmet)]
