"""Bernstein Online Aggregation (Wintenberger 2017).

    w_i ~ eta_i exp(eta_i X_i),    X_i = sum (g_ti - eta_ti g_ti^2)

The adaptive rate is ML-Prod's. opera takes eta_i = 1 / sqrt(2.2 V_i), uses it in the round that produced
it, and leaves an expert with V_i = 0 its equal share.

>>> import arena
>>> result = arena.run(masters="boa", adversaries="alternating", rounds=6, replicas=1)
>>> round(result.replicas["expected_loss"][0], 6)
3.047563
"""

from typing import Any, NamedTuple

import attrs
import numpy as np

from arena.core.bounds import Bound, Tally
from arena.core.game import Game
from arena.core.messages import Feedback, Turn
from arena.core.rng import Rng
from arena.core.steps import Steps
from arena.core.weighted import if_awake, normalise, softmax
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


class State(NamedTuple):
    X: Array
    V: Array


@step
def weights(fixed: float, state: State, turn: Turn) -> Array:
    eta = published_rates(fixed, turn.game, state.V)
    return softmax(np.log(eta) + eta * state.X, turn.awake)


@step
def update(fixed: float, state: State, feedback: Feedback) -> State:
    g = feedback.regrets
    return State(state.X + g - published_rates(fixed, feedback.game, state.V) * g**2, state.V + g**2)


@step
def operas_rates(V: Array) -> Array:
    return 1 / np.sqrt(2.2 * np.where(V > 0, V, 1))


@step
def operas_weights(_: Any, state: State, turn: Turn) -> Array:
    eta, rated = operas_rates(state.V), if_awake(state.V > 0, turn.awake, False)
    among_rated = softmax(np.log(eta) + eta * state.X, rated | ~rated.any(axis=1, keepdims=True))
    return normalise(np.where(rated, among_rated * rated.sum(axis=1, keepdims=True), 1.0), turn.awake)


@step
def operas_update(_: Any, state: State, feedback: Feedback) -> State:
    g = feedback.regrets * feedback.game.scale
    V = state.V + g**2
    return State(state.X + g - operas_rates(V) * g**2, V)


@attrs.frozen
class BOA(RatePerExpert):
    """Exponential weights with a second-order correction and a rate for each expert."""

    def init(self, game: Game, rng: Rng) -> State:
        start = zeros(rng.replicas, game.experts)
        return State(start, start)

    def steps(self, game: Game) -> Steps:
        if self.form == "opera":
            return Steps((), operas_weights, operas_update)
        return Steps(float(self.eta or 0), weights, update)

    def bounds(self, game: Game) -> list[Bound]:
        if self.eta is not None:
            return [fixed_rate_bound(game, self.eta, "Wintenberger 2017")]

        def fold(memo: Any, s: Tally) -> Any:
            V, paid, Y = memo or (0.0, 0.0, 0.0)
            squares = s.last.regrets**2
            later = s.running_sum(V, squares)
            old, new = adaptive_rate(game, s.previous(V, later)), adaptive_rate(game, later)
            fall = (old / new - 1).mean(axis=1, keepdims=True)
            return later, s.running_sum(paid, old * squares), s.running_sum(Y, fall)

        def allowed(s: Tally) -> Any:
            V, paid, Y = s.memo
            return paid + (game.log_experts + np.log1p(Y / np.e)) / adaptive_rate(game, V)

        return [
            second_order_bound(
                "Falling rates",
                allowed,
                "l - s <= sum eta_t g_t^2 + (ln n + ln(1 + Y / e)) / eta_(T+1)",
                "derived for any falling rates of at most 1/2",
                fold=fold,
                unmet=NO_BOUND if self.form == "opera" else None,
            )
        ]
