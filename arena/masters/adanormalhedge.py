"""AdaNormalHedge (Luo and Schapire 2015, Theorem 1). With C_i = sum |g_ti|:

    w_i ~ exp(-k_i) (P(R_i + 1, C_i + 1) - P(R_i - 1, C_i + 1)),    P(R, C) = exp(max(R, 0)^2 / (3 C))

>>> import arena
>>> result = arena.run(masters="adanormalhedge", adversaries="alternating", rounds=6, replicas=1)
>>> round(result.replicas["expected_loss"][0], 6)
3.680644
"""

from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy import log, log1p

from arena.core.bounds import Bound, Tally
from arena.core.component import as_tuple
from arena.core.game import Game
from arena.core.messages import Feedback, Turn
from arena.core.rng import Rng
from arena.core.steps import Steps
from arena.core.weighted import Complexities, WeightedMaster, complexities_for, if_awake, softmax
from arena.kernels.compiler import step
from arena.kernels.layout import Array, as_row, zeros
from arena.masters.second_order import second_order_bound


class State(NamedTuple):
    R: Array
    C: Array
    k: Array


@step
def log_potential(R: Array, C: Array) -> Array:
    return np.maximum(R, 0) ** 2 / (3 * C)


@step
def weights(_: Any, state: State, turn: Turn) -> Array:
    high, low = log_potential(state.R + 1, state.C + 1), log_potential(state.R - 1, state.C + 1)
    backed = high > low
    logits = np.where(backed, high + log(np.where(backed, -np.expm1(low - high), 1)), -np.inf)
    is_any_backed = if_awake(backed, turn.awake, False).any(axis=1, keepdims=True)
    return softmax(np.where(is_any_backed, logits, 0) - as_row(state.k), turn.awake)


@step
def update(_: Any, state: State, feedback: Feedback) -> State:
    g = feedback.regrets
    return State(state.R + g, state.C + abs(g), state.k)


@attrs.frozen
class AdaNormalHedge(WeightedMaster):
    """A parameter-free learner whose regret grows with the summed absolute regrets."""

    complexities: Complexities = attrs.field(default=None, converter=as_tuple)

    def init(self, game: Game, rng: Rng) -> State:
        start = zeros(rng.replicas, game.experts)
        return State(start, start, complexities_for(self.complexities, game))

    def steps(self, game: Game) -> Steps:
        return Steps((), weights, update)

    def bounds(self, game: Game) -> list[Bound]:
        k = complexities_for(self.complexities, game)

        def allowed(s: Tally) -> Any:
            B = 1 + 1.5 * (np.exp(-k) * (1 + log1p(s.memo))).sum(axis=1, keepdims=True)
            return np.sqrt(3 * s.memo * (k + log(B) + log1p(game.log_experts)))

        return [
            second_order_bound(
                "Theorem 1",
                allowed,
                "l - s <= sqrt(3 C (k + ln B + ln(1 + ln n)))",
                "Luo and Schapire 2015",
                fold=lambda C, s: s.running_sum(C, abs(s.last.regrets)),
            )
        ]
