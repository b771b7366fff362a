"""Regret against a sequence of experts (Herbster and Warmuth 1998).

D_ki <- s_ti + min(D_ki, min_j D_(k-1)j)    is the least loss with at most k switches, ending at expert i
"""

from typing import NamedTuple

import attrs
import numpy as np

from arena.core.component import between
from arena.core.game import Game
from arena.core.metric import Played, RegretMetric
from arena.kernels.layout import Array, by_expert
from arena.kernels.regrets import best_sequences

MOST_STEPS = 10**10  # Rounds times switches times experts, which is the work for one replica: about a minute.


class BestSequences(NamedTuple):
    D: Array
    """(replicas, switches + 1, experts). Where switches are not counted, it has one row, for any number of them."""
    least: Array
    """The loss of the best sequence."""

    @classmethod
    def none(cls, replicas: int, rows: int, experts: int) -> "BestSequences":
        return cls(np.zeros((replicas, rows, experts), order="F"), np.zeros(replicas))

    def after(self, losses: Array, switches_count: bool = True) -> "BestSequences":
        """Add a round or a stretch."""
        D = self.D.copy("F")
        return BestSequences(D, best_sequences(D.T, by_expert(losses), switches_count))


class State(NamedTuple):
    own: Array
    best: BestSequences


@attrs.frozen
class Tracking(RegretMetric):
    """The regret against the best sequence of experts with at most so many switches."""

    switches: int = attrs.field(default=1, validator=between(0))
    takes_stretches = True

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
        return State(np.zeros(replicas), BestSequences.none(replicas, self._rows(game), game.experts))

    def update(self, state: State, played: Played) -> State:
        best = state.best.after(played.losses, self._counts_switches(played.game))
        return State(played.running_sum(state.own, played.own), best)

    def value(self, state: State) -> Array:
        return state.own - state.best.least


class Dynamic(RegretMetric):
    """The regret against the best expert of each round."""

    takes_stretches = True

    def of_round(self, played: Played) -> Array:
        return played.own - played.losses.min(axis=1)
