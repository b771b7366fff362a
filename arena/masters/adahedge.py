"""AdaHedge (de Rooij, van Erven, Grunwald and Koolen, JMLR 15, 2014).

Hedge with eta_t = ln(n) / Delta, where Delta sums the past gaps between the loss and the mix loss.
While Delta is 0 it follows the leader. Rescaling or shifting the losses changes nothing.

>>> import arena
>>> result = arena.run(masters="adahedge", adversaries="alternating", rounds=6, replicas=1)
>>> round(result.replicas["expected_loss"][0], 6)
3.519491
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy import sqrt

from arena.core.bounds import Bound, Tally, Theorem, noted
from arena.core.game import Game
from arena.core.messages import Feedback, Turn
from arena.core.rng import Rng
from arena.core.steps import Steps
from arena.core.weighted import WeightedMaster, normalise, odds
from arena.kernels.compiler import kernel, step
from arena.kernels.layout import Array, by_expert, least, zeros
from arena.kernels.scoring import moments
from arena.masters.ftl import TIE, leaders

PAPER = "de Rooij et al. 2014"


@step
def odds_at(temperature: Array, totals: Array, awake: Array | None = None) -> Array:
    """Return Hedge's odds at eta = 1 / temperature. At temperature 0, the leaders have odds 1 and the others 0."""
    frozen = temperature < 1e-200
    warm = odds(totals, 1 / np.where(frozen, 1, temperature), np.zeros(totals.shape[1]), awake)
    return np.where(frozen, leaders(totals, awake), warm) if frozen.any() else warm


@step
def potential(temperature: Array, totals: Array) -> Array:
    """Return the soft minimum of the totals, which grows by the mix loss."""
    return least(totals) - temperature * np.log(odds_at(temperature, totals).sum(axis=1, keepdims=True))


@kernel
def largest_size(totals: Array, losses: Array) -> Array:
    """Return max_i (|total_i| + |loss_i|) for each replica, which rounding is relative to."""
    size = np.zeros(totals.shape[1])
    for i in range(len(totals)):
        for r in range(len(size)):
            size[r] = max(size[r], abs(totals[i, r]) + abs(losses[i, r])) + 0.0
    return size


@step
def gap(temperature: Array, totals: Array, feedback: Feedback) -> Array:
    """Return the round's loss less its mix loss, for the totals before the round."""
    mix_loss = potential(temperature, totals + feedback.losses) - potential(temperature, totals)
    gap = feedback.weighted_loss[:, None] - mix_loss
    rounding = TIE * largest_size(by_expert(totals), by_expert(feedback.losses))[:, None]
    return np.where(gap > rounding, gap, 0)


def loss_variation(s: Tally) -> Array:
    """Q = s (T - s) / T for the best expert."""
    return np.maximum(0, s.best * (s.round - s.best) / s.round)


class State(NamedTuple):
    totals: Array
    gaps: Array


class Notes(NamedTuple):
    temperature: Array


@step
def weights(_: Any, state: State, turn: Turn) -> tuple[Array, Notes]:
    temperature = state.gaps / turn.game.log_experts
    return normalise(odds_at(temperature, state.totals, turn.awake), turn.awake), Notes(temperature)


@step
def learn(_: Any, state: State, feedback: Feedback) -> State:
    gaps = state.gaps + gap(state.gaps / feedback.game.log_experts, state.totals, feedback)
    return State(state.totals + feedback.losses, gaps)


class AdaHedge(WeightedMaster):
    """Hedge with a rate set by the mixability gap. It needs no range and no tuning."""

    takes_infinite_losses = False

    def needs_range(self) -> bool:
        return False

    def init(self, game: Game, rng: Rng) -> State:
        return State(zeros(rng.replicas, game.experts), zeros(rng.replicas, 1))

    def steps(self, game: Game) -> Steps:
        return Steps((), weights, learn)

    def bounds(self, game: Game) -> list[Bound]:
        ln_n, theorem = game.log_experts, partial(Theorem, source=PAPER, takes_stretches=True)

        def add_gap(memo: Any, s: Tally) -> State:
            totals, gaps = memo or (np.zeros_like(s.totals), 0.0)
            added = gap(noted(s, "temperature") + np.zeros_like(s.best), s.previous(totals, s.totals), s.last)
            return State(s.totals, s.running_sum(gaps, added))

        def add_variance(v: Any, s: Tally) -> Any:
            return s.running_sum(v, moments(by_expert(s.last.weights), by_expert(s.last.losses))[1][:, None])

        return [
            theorem(
                "Worst case",
                lambda s: sqrt(s.round * ln_n) + 4 / 3 * ln_n + 2,
                "l - s <= sqrt(T ln n) + (4/3) ln n + 2",
            ),
            theorem("Twice the gap", lambda s: 2 * s.memo.gaps, "l - s <= 2 Delta", fold=add_gap),
            theorem(
                "Variance",
                lambda s: 2 * sqrt(s.memo * ln_n) + 4 / 3 * ln_n + 2,
                "l - s <= 2 sqrt(v ln n) + (4/3) ln n + 2",
                fold=add_variance,
            ),
            theorem(
                "Small loss",
                lambda s: 2 * sqrt(loss_variation(s) * ln_n) + 16 / 3 * ln_n + 2,
                "l - s <= 2 sqrt(Q ln n) + (16/3) ln n + 2",
            ),
        ]
