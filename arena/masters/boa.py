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
from arena.core.weighted import normalise, softmax
from arena.kernels.layout import Array, zeros
from arena.masters.second_order import (
    NO_BOUND,
    RatePerExpert,
    adaptive_rate,
    fixed_rate_bound,
    second_order_bound,
)


class State(NamedTuple):
    X: Array
    V: Array


@attrs.frozen
class BOA(RatePerExpert):
    """Exponential weights with a second-order correction and a rate for each expert."""

    def init(self, game: Game, rng: Rng) -> State:
        start = zeros(rng.replicas, game.experts)
        return State(start, start)

    def rates(self, game: Game, V: Array) -> Any:
        if self.form == "opera":
            return 1 / np.sqrt(2.2 * np.where(V > 0, V, 1))
        return self.eta or adaptive_rate(game, V)

    def weights(self, state: State, turn: Turn) -> Array:
        eta = self.rates(turn.game, state.V)
        logits = np.log(eta) + eta * state.X
        if self.form == "published":
            return softmax(logits, turn.awake)
        rated = (state.V > 0) & (True if turn.awake is None else turn.awake)
        shares = softmax(logits, rated | ~rated.any(axis=1, keepdims=True)) * rated.sum(axis=1, keepdims=True)
        return normalise(np.where(rated, shares, 1.0), turn.awake)

    def update(self, state: State, feedback: Feedback) -> State:
        g = self.regrets(feedback)
        V = state.V + g**2
        return State(state.X + g - self.rates(feedback.game, V if self.form == "opera" else state.V) * g**2, V)

    def bounds(self, game: Game) -> list[Bound]:
        if self.eta is not None:
            return [fixed_rate_bound(game, self.eta, "Wintenberger 2017")]

        def fold(memo: Any, s: Tally) -> Any:
            V, paid, Y = memo or (0.0, 0.0, 0.0)
            squares = s.last.regrets**2
            old, new = adaptive_rate(game, V), adaptive_rate(game, V + squares)
            return V + squares, paid + old * squares, Y + (old / new - 1).mean(axis=1, keepdims=True)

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
