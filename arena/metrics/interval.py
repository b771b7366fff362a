"""Interval regret, by Kadane's recursion:    K_i <- max(0, K_i + l_t - s_ti),    and the largest K_i ever."""

from typing import NamedTuple

import numpy as np

from arena.core.game import Game
from arena.core.metric import Played, RegretMetric
from arena.kernels.layout import Array, zeros


class State(NamedTuple):
    ending_now: Array
    largest: Array


class IntervalRegret(RegretMetric):
    """The largest regret over any run of consecutive rounds."""

    def init(self, game: Game, replicas: int) -> State:
        return State(zeros(replicas, game.experts), np.zeros(replicas))

    def update(self, state: State, played: Played) -> State:
        ending_now = np.maximum(0, state.ending_now + played.own[:, None] - played.losses)
        return State(ending_now, np.maximum(state.largest, ending_now.max(axis=1)))

    def value(self, state: State) -> Array:
        return state.largest
