"""Regret against a sequence of experts (Herbster and Warmuth 1998).

D_ki <- s_ti + min(D_ki, min_j D_(k-1)j)    is the least loss with at most k switches, ending at expert i
"""

from typing import NamedTuple

import attrs
import numpy as np

from arena.core.component import between
from arena.core.game import Game
from arena.core.metric import Played, RegretMetric
from arena.kernels.layout import Array

MOST_STEPS = 10**10  # Rounds times switches times experts, which is the work for one replica: about a minute.


def extend_best_sequences(least: Array, losses: Array) -> Array:
    """Return D after one more round. It is (replicas, switches + 1, experts)."""
    least = least.copy()
    least[:, 1:] = np.minimum(least[:, 1:], least[:, :-1].min(axis=2, keepdims=True))
    return least + losses[:, None, :]


class State(NamedTuple):
    """The master's total loss, and D. Where switches are not counted, D has one row, for any number of them."""

    own: Array
    least: Array


@attrs.frozen
class Tracking(RegretMetric):
    """The regret against the best sequence of experts with at most so many switches."""

    switches: int = attrs.field(default=1, validator=between(0))

    def _counts_switches(self, game: Game) -> bool:
        """Whether the limit on switches can bind. If it cannot, this regret is the dynamic one."""
        return self.switches < game.rounds - 1

    def _rows(self, game: Game) -> int:
        return self.switches + 1 if self._counts_switches(game) else 1

    def refusal(self, game: Game) -> str | None:
        if self._counts_switches(game) and game.rounds * self.switches * game.experts > MOST_STEPS:
            return f"rounds times switches times experts is above {MOST_STEPS:,}; allow fewer switches, or use dynamic"
        return super().refusal(game)

    def footprint(self, game: Game) -> int:
        return 3 * self._rows(game) * game.experts

    def init(self, game: Game, replicas: int) -> State:
        return State(np.zeros(replicas), np.zeros((replicas, self._rows(game), game.experts)))

    def update(self, state: State, played: Played) -> State:
        if self._counts_switches(played.game):
            least = extend_best_sequences(state.least, played.losses)
        else:
            least = state.least.min(axis=2, keepdims=True) + played.losses[:, None, :]
        return State(state.own + played.own, least)

    def value(self, state: State) -> Array:
        return state.own - state.least[:, -1].min(axis=1)


class Dynamic(RegretMetric):
    """The regret against the best expert of each round."""

    def of_round(self, played: Played) -> Array:
        return played.own - played.losses.min(axis=1)
