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
from arena.core.steps import Steps
from arena.core.weighted import WeightedMaster, exponential_weights
from arena.kernels.compiler import step
from arena.kernels.layout import Array, zeros


class State(NamedTuple):
    totals: Array
    last: Array


@step
def weights(eta: float, state: State, turn: Turn) -> Array:
    return exponential_weights(state.totals + state.last, eta, turn.awake)


@step
def learn(eta: float, state: State, feedback: Feedback) -> State:
    return State(state.totals + feedback.losses, feedback.losses + 0.0)  # A copy: the state outlives the round.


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

    def steps(self, game: Game) -> Steps:
        return Steps(float(self.rate(game)), weights, learn)

    def bounds(self, game: Game) -> list[Bound]:
        eta, ln_n = self.rate(game), game.log_experts
        return [
            Theorem(
                "By the losses' path",
                lambda s: ln_n / eta + eta * s.memo.length / 8,
                "l - s <= ln(n) / eta + eta H / 8",
                "derived",
                fold=_add_to_H,
                takes_stretches=True,
            ),
            Theorem(
                "By both paths",
                lambda s: ln_n / eta + eta * s.memo[0].length / 4,
                "l - s + W / (4 eta) <= ln(n) / eta + eta H / 4",
                "derived; it sharpens Syrgkanis et al. 2015, Proposition 7",
                observed=lambda s: s.regret + s.memo[1].length / (4 * eta),
                fold=_add_to_both,
                takes_stretches=True,
            ),
        ]


class Path(NamedTuple):
    last: Any
    length: Any


def _add_to_H(path: Any, s: Tally) -> Path:
    losses = s.last.losses
    last, H = path or (0, 0)
    return Path(losses, s.running_sum(H, np.ptp(losses - s.previous(last, losses), axis=1, keepdims=True) ** 2))


def _add_to_both(paths: Any, s: Tally) -> tuple[Path, Path]:
    weights = s.last.weights
    of_losses, (last, W) = paths or (None, (weights, 0))
    step = abs(weights - s.previous(last, weights)).sum(axis=1, keepdims=True)
    return _add_to_H(of_losses, s), Path(weights, s.running_sum(W, step**2))
