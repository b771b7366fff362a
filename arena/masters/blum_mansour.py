"""Blum and Mansour's (2007) learner for swap regret: a copy of Hedge for each expert, charged its share of the losses.

    C_ij = sum_t w_ti s_tj,    row i of Q ~ exp(-eta_t C_ij),    w is the distribution with w Q = w

    time  eta_t = 2 sqrt(n ln n / t)        static  eta = sqrt(8 n ln n / T)

>>> import arena
>>> result = arena.run(masters="blum-mansour", adversaries="greedy", experts=3, rounds=50, replicas=2)
>>> result.verdicts.select("metric", "verdict").rows()
[('swap', 'holds'), ('swap', 'holds')]
"""

import math
from typing import Literal

import attrs
import numpy as np

from arena.core.bounds import Bound, Theorem
from arena.core.game import Game
from arena.core.messages import Feedback, Turn
from arena.core.rng import Rng
from arena.core.weighted import WeightedMaster, exponential_weights
from arena.kernels.games import stationary
from arena.kernels.layout import Array


@attrs.frozen
class BlumMansour(WeightedMaster):
    """Small swap regret, so that self-play approaches a correlated equilibrium. A round takes n^3 steps."""

    rate: Literal["time", "static"] = "time"

    @property
    def needs_horizon(self) -> bool:
        return self.rate == "static"

    def footprint(self, game: Game) -> int:
        return 3 * game.experts**2

    def eta(self, game: Game, round: int) -> float:
        return math.sqrt(game.experts * game.log_experts * (4 / round if self.rate == "time" else 8 / game.rounds))

    def init(self, game: Game, rng: Rng) -> Array:
        return np.zeros((rng.replicas, game.experts, game.experts))

    def weights(self, charges: Array, turn: Turn) -> Array:
        rows = exponential_weights(charges.reshape(-1, turn.game.experts), self.eta(turn.game, turn.round))
        return stationary(np.ascontiguousarray(rows).reshape(charges.shape))

    def update(self, charges: Array, feedback: Feedback) -> Array:
        return charges + feedback.weights[:, :, None] * feedback.losses[:, None, :]

    def bounds(self, game: Game) -> list[Bound]:
        size, is_anytime = game.experts * game.log_experts, self.rate == "time"
        tuned = "sqrt(T n ln n)" if is_anytime else "sqrt(T n ln(n) / 2)"
        return [
            Theorem(
                "Swap regret",
                lambda s: math.sqrt(size * (s.round if is_anytime else game.rounds / 2)),
                f"swap regret <= {tuned}",
                "derived",
                metric="swap",
            ),
            Theorem(
                "Any falling rate",
                lambda s: size / self.eta(game, s.round) + s.memo / 8,
                "swap regret <= n ln(n) / eta_T + sum eta_t / 8",
                "derived",
                fold=lambda rates, s: rates + self.eta(game, s.round),
                metric="swap",
            ),
        ]
