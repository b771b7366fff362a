"""Interval regret, by Kadane's recursion:    K_i <- max(0, K_i + l_t - s_ti),    and the largest K_i ever."""

from typing import NamedTuple

import numpy as np

from arena.core.game import Game
from arena.core.metric import Played, RegretMetric
from arena.kernels.layout import Array, by_expert, zeros
from arena.kernels.regrets import best_intervals


class State(NamedTuple):
    ending_now: Array
    largest: Array


class IntervalRegret(RegretMetric):
    """The largest regret over any run of consecutive rounds."""

    takes_stretches = True

    def init(self, game: Game, replicas: int) -> State:
        return State(zeros(replicas, game.experts), np.zeros(replicas))

    def update(self, state: State, played: Played) -> State:
        ending_now, own = by_expert(state.ending_now), np.ascontiguousarray(played.own)
        largest = best_intervals(ending_now, state.largest.copy(), own, by_expert(played.losses))
        return State(ending_now.T, largest)

    def value(self, state: State) -> Array:
        return state.largest
