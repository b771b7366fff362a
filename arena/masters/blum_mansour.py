"""Blum and Mansour's (2007) learner for swap regret: a copy of Hedge for each expert, charged its share of the losses.

    C_ij = sum_t w_ti s_tj,    row i of Q ~ exp(-eta_t C_ij),    w is the distribution with w Q = w

    time  eta_t = 2 sqrt(n ln n / t)        static  eta = sqrt(8 n ln n / T)

>>> import arena
>>> result = arena.run(masters="blum-mansour", adversaries="greedy", experts=3, rounds=50, replicas=2)
>>> result.verdicts.select("metric", "verdict").rows()
[('swap', 'holds'), ('swap', 'holds')]
"""

from functools import partial
from typing import Any, Literal

import attrs
import numpy as np

from arena.core.bounds import Bound, Theorem, only_if_tuned
from arena.core.component import positive
from arena.core.game import Game
from arena.core.messages import Feedback, Turn
from arena.core.rng import Rng
from arena.core.steps import Steps
from arena.core.weighted import WeightedMaster, exponential_weights
from arena.kernels.compiler import step
from arena.kernels.games import plus_products, stationary
from arena.kernels.layout import Array, by_expert


@step
def rate_in(schedule: tuple[bool, float], game: Game, round: Any) -> Any:
    is_anytime, eta = schedule
    if eta:
        return eta / np.sqrt(round if is_anytime else 1)
    return np.sqrt(game.experts * game.log_experts * (4 / round if is_anytime else 8 / game.rounds))


@step
def weights(schedule: tuple[bool, float], charges: Array, turn: Turn) -> Array:
    n = turn.game.experts
    rows = exponential_weights(by_expert(charges).reshape(n, -1).T, rate_in(schedule, turn.game, turn.round))
    return stationary(by_expert(rows).reshape(n, n, -1)).T


@step
def add_charges(schedule: tuple[bool, float], charges: Array, feedback: Feedback) -> Array:
    return plus_products(by_expert(charges), by_expert(feedback.weights), by_expert(feedback.losses)).T


@attrs.frozen
class BlumMansour(WeightedMaster):
    """Small swap regret, so that self-play approaches a correlated equilibrium. A round takes n^3 steps."""

    rate: Literal["time", "static"] = "time"
    eta: float | None = attrs.field(default=None, validator=positive, kw_only=True)
    """The rate per unit of the game's own loss, in place of the tuned one. With rate=time, eta_t = eta / sqrt(t)."""

    @property
    def needs_horizon(self) -> bool:
        return self.rate == "static"

    def footprint(self, game: Game) -> int:
        return 3 * game.experts**2

    def schedule(self, game: Game) -> tuple[bool, float]:
        return self.rate == "time", float(self.eta or 0) * game.scale

    def init(self, game: Game, rng: Rng) -> Array:
        return np.zeros((rng.replicas, game.experts, game.experts), order="F")

    def steps(self, game: Game) -> Steps:
        return Steps(self.schedule(game), weights, add_charges)

    def bounds(self, game: Game) -> list[Bound]:
        size, is_anytime = game.experts * game.log_experts, self.rate == "time"
        tuned = "sqrt(T n ln n)" if is_anytime else "sqrt(T n ln(n) / 2)"
        theorem = partial(Theorem, source="derived", metric="swap", takes_stretches=True)
        schedule = self.schedule(game)
        at_its_rate, at_any_rate = [
            theorem(
                "Swap regret",
                lambda s: np.sqrt(size * (s.round if is_anytime else game.rounds / 2)),
                f"swap regret <= {tuned}",
            ),
            theorem(
                "Any falling rate",
                lambda s: size / rate_in(schedule, game, s.round) + s.memo / 8,
                "swap regret <= n ln(n) / eta_T + sum eta_t / 8",
                fold=lambda rates, s: s.running_sum(rates, rate_in(schedule, game, s.round)),
            ),
        ]
        return [*only_if_tuned([at_its_rate], eta=self.eta), at_any_rate]
