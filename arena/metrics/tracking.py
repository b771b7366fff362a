"""Regret against a sequence of experts (Herbster and Warmuth 1998).

D_ki <- s_ti + min(D_ki, min_j D_(k-1)j)    is the least loss with at most k switches, ending at expert i
"""

from typing import NamedTuple

import attrs
import numpy as np

from arena.game.component import between
from arena.game.metric import Played, RegretMetric
from arena.game.rules import Game
from arena.kernels.layout import Array


def extend_best_sequences(least: Array, losses: Array) -> Array:
    """D after one more round. It is (replicas, switches + 1, experts)."""
    least = least.copy()
    least[:, 1:] = np.minimum(least[:, 1:], least[:, :-1].min(axis=2, keepdims=True))
    return least + losses[:, None, :]


class State(NamedTuple):
    own: Array
    least: Array


@attrs.frozen
class Tracking(RegretMetric):
    """The regret against the best sequence of experts with at most so many switches."""

    switches: int = attrs.field(default=1, validator=between(0))

    def footprint(self, game: Game) -> int:
        return 3 * min(self.switches + 1, game.rounds) * game.experts

    def init(self, game: Game, replicas: int) -> State:
        return State(np.zeros(replicas), np.zeros((replicas, min(self.switches + 1, game.rounds), game.experts)))

    def update(self, state: State, played: Played) -> State:
        return State(state.own + played.own, extend_best_sequences(state.least, played.losses))

    def value(self, state: State) -> Array:
        return state.own - state.least[:, -1].min(axis=1)


class Dynamic(RegretMetric):
    """The regret against the best expert of each round."""

    def of_round(self, played: Played) -> Array:
        return played.own - played.losses.min(axis=1)
