"""Optimistic Hedge (Rakhlin and Sridharan 2013), which counts the last round twice: w ~ exp(-eta (s(<t) + s_(t-1))).

With d the change of the losses since the last round, H sums (max d - min d)^2, and W the weights' squared steps.

>>> import arena
>>> result = arena.run(game="biased-pennies", players=["optimistic-hedge:eta=0.5"] * 2, rounds=100, replicas=1)
>>> round(result.summary["matches"][0]["gaps"]["duality"]["mean"], 9)
0.01265609
"""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

from arena.core.bounds import Bound, Tally, Theorem
from arena.core.component import positive
from arena.core.game import Game
from arena.core.messages import Feedback, Turn
from arena.core.rng import Rng
from arena.core.weighted import WeightedMaster, exponential_weights
from arena.kernels.layout import Array, zeros


class State(NamedTuple):
    totals: Array
    last: Array


@attrs.frozen
class OptimisticHedge(WeightedMaster):
    """Hedge that expects the last losses again. When all players use it, their regrets add up to a constant."""

    eta: float | None = attrs.field(default=None, validator=positive)
    """Per unit of the game's own loss. By default sqrt(2 ln n / T); for two players on [0, 1], 1/2 is good."""
    takes_infinite_losses = False

    def needs_range(self) -> bool:
        return self.eta is None

    @property
    def needs_horizon(self) -> bool:
        return self.eta is None

    def rate(self, game: Game) -> float:
        return math.sqrt(2 * game.log_experts / game.rounds) if self.eta is None else self.eta * game.scale

    def init(self, game: Game, rng: Rng) -> State:
        return State(zeros(rng.replicas, game.experts), zeros(rng.replicas, game.experts))

    def weights(self, state: State, turn: Turn) -> Array:
        return exponential_weights(state.totals + state.last, self.rate(turn.game), turn.awake)

    def update(self, state: State, feedback: Feedback) -> State:
        return State(state.totals + feedback.losses, feedback.losses.copy(order="F"))

    def bounds(self, game: Game) -> list[Bound]:
        eta, ln_n = self.rate(game), game.log_experts
        return [
            Theorem(
                "By the losses' path",
                lambda s: ln_n / eta + eta * s.memo.H / 8,
                "l - s <= ln(n) / eta + eta H / 8",
                "derived",
                fold=_extended,
            ),
            Theorem(
                "By both paths",
                lambda s: ln_n / eta + eta * s.memo.H / 4,
                "l - s + W / (4 eta) <= ln(n) / eta + eta H / 4",
                "derived; it sharpens Syrgkanis et al. 2015, Proposition 7",
                observed=lambda s: s.regret + s.memo.W / (4 * eta),
                fold=_extended,
            ),
        ]


class Paths(NamedTuple):
    losses: Any
    weights: Any
    H: Any
    W: Any


def _extended(paths: Any, tally: Tally) -> Paths:
    losses, weights = tally.last.losses, tally.last.weights
    paths = Paths(0, weights, 0, 0) if tally.round == 1 else paths
    H = paths.H + np.ptp(losses - paths.losses, axis=1, keepdims=True) ** 2
    return Paths(losses, weights, H, paths.W + abs(weights - paths.weights).sum(axis=1, keepdims=True) ** 2)
