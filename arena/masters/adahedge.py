"""AdaHedge (de Rooij, van Erven, Grunwald and Koolen, JMLR 15, 2014).

Hedge with eta_t = ln(n) / Delta, where Delta sums the past gaps between the loss and the mix loss.
While Delta is 0 it follows the leader. Rescaling or shifting the losses changes nothing.

>>> import arena
>>> result = arena.run(masters="adahedge", adversaries="alternating", rounds=6, replicas=1)
>>> round(result.replicas["expected_loss"][0], 6)
3.519491
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import sqrt

from arena.core.bounds import Bound, Tally, Theorem
from arena.core.game import Game
from arena.core.messages import Feedback, Turn
from arena.core.rng import Rng
from arena.core.weighted import WeightedMaster, normalise, odds
from arena.kernels.layout import Array, zeros
from arena.masters.ftl import TIE, leaders

PAPER = "de Rooij et al. 2014"


def weights_at(temperature: Array, totals: Array, awake: Array | None = None) -> Array:
    """Hedge's weights at eta = 1 / temperature; at temperature 0, the leaders'."""
    return normalise(_odds_at(temperature, totals, awake), awake)


def gap(temperature: Array, totals: Array, feedback: Feedback) -> Array:
    """The round's loss less its mix loss, for the totals before the round."""

    def potential(x: Array) -> Array:
        return x.min(axis=1, keepdims=True) - temperature * np.log(_odds_at(temperature, x).sum(1, keepdims=True))

    mix_loss = potential(totals + feedback.losses) - potential(totals)
    gap = feedback.weighted_loss[:, None] - mix_loss
    rounding = TIE * (abs(totals) + abs(feedback.losses)).max(axis=1, keepdims=True)
    return np.where(gap > rounding, gap, 0)


def _odds_at(temperature: Array, totals: Array, awake: Array | None = None) -> Array:
    frozen = temperature < 1e-200
    warm = odds(totals, 1 / np.where(frozen, 1, temperature), np.zeros(totals.shape[1]), awake)
    return np.where(frozen, leaders(totals, awake), warm) if frozen.any() else warm


def loss_variation(s: Tally) -> Array:
    """Q = s (T - s) / T for the best expert."""
    return np.maximum(0, s.best * (s.round - s.best) / s.round)


class State(NamedTuple):
    totals: Array
    gaps: Array


class AdaHedge(WeightedMaster):
    """Hedge with a rate set by the mixability gap. It needs no range and no tuning."""

    takes_infinite_losses = False

    def needs_range(self) -> bool:
        return False

    def init(self, game: Game, rng: Rng) -> State:
        return State(zeros(rng.replicas, game.experts), zeros(rng.replicas, 1))

    def weights(self, state: State, turn: Turn) -> Array:
        return weights_at(state.gaps / turn.game.log_experts, state.totals, turn.awake)

    def update(self, state: State, feedback: Feedback) -> State:
        gaps = state.gaps + gap(state.gaps / feedback.game.log_experts, state.totals, feedback)
        return State(state.totals + feedback.losses, gaps)

    def bounds(self, game: Game) -> list[Bound]:
        ln_n = game.log_experts

        def follow_gaps(state: Any, s: Tally) -> State:
            return self.update(state or State(np.zeros_like(s.totals), np.zeros_like(s.best)), s.last)

        def add_variance(v: Any, s: Tally) -> Any:
            spread = (s.last.weighted_loss[:, None] - s.last.losses) ** 2
            return v + (s.last.weights * spread).sum(axis=1, keepdims=True)

        return [
            Theorem(
                "Worst case",
                lambda s: sqrt(s.round * ln_n) + 4 / 3 * ln_n + 2,
                "l - s <= sqrt(T ln n) + (4/3) ln n + 2",
                PAPER,
            ),
            Theorem("Twice the gap", lambda s: 2 * s.memo.gaps, "l - s <= 2 Delta", PAPER, fold=follow_gaps),
            Theorem(
                "Variance",
                lambda s: 2 * sqrt(s.memo * ln_n) + 4 / 3 * ln_n + 2,
                "l - s <= 2 sqrt(v ln n) + (4/3) ln n + 2",
                PAPER,
                fold=add_variance,
            ),
            Theorem(
                "Small loss",
                lambda s: 2 * sqrt(loss_variation(s) * ln_n) + 16 / 3 * ln_n + 2,
                "l - s <= 2 sqrt(Q ln n) + (16/3) ln n + 2",
                PAPER,
            ),
        ]
