"""A Markov predictor of order m, which learns what has followed each run of m outcomes.

Under the 0/1 loss it names the most frequent successor, the lowest label on a tie. Otherwise it gives the
mean successor with one neutral observation added, which on bits is the Krichevsky-Trofimov estimate
(ones + 1/2) / (count + 1). Real outcomes form runs by lying above or below the middle of their range.
"""

from typing import NamedTuple

import attrs
import numpy as np

from arena.core.component import between
from arena.core.game import Game
from arena.core.messages import Lesson, Turn
from arena.core.players import Expert
from arena.core.rng import Rng
from arena.experts.basics import neutral, votes
from arena.kernels.layout import Array


class State(NamedTuple):
    run: Array
    """The last m outcomes, as the digits of a number."""
    table: Array
    """For each run: a count for each label, or the count and the sum of what followed."""


@attrs.frozen
class Markov(Expert):
    """Predicts what has most often followed the last `order` outcomes."""

    order: int = attrs.field(default=1, validator=between(0, 24))

    def footprint(self, game: Game) -> int:
        return int((game.labels or 2) ** (self.order + 1))

    def init(self, game: Game, rng: Rng) -> State:
        symbols = game.labels or 2
        table = np.zeros((rng.replicas, symbols**self.order, symbols))
        if not votes(game):
            table[:] = (1, neutral(game))
        return State(np.zeros(rng.replicas, int), table)

    def advise(self, state: State, turn: Turn) -> Array:
        seen = state.table[np.arange(len(state.run)), state.run]
        return seen.argmax(axis=1) if votes(turn.game) else seen[:, 1] / seen[:, 0]

    def update(self, state: State, lesson: Lesson) -> State:
        game, outcome, every = lesson.game, np.nan_to_num(lesson.outcome), np.arange(len(state.run))
        symbol = (outcome if game.labels else outcome > neutral(game)).astype(int)
        if votes(game):
            state.table[every, state.run, symbol] += 1
        else:
            state.table[every, state.run] += np.column_stack([np.ones_like(outcome), outcome])
        _, runs, symbols = state.table.shape
        return State((state.run * symbols + symbol) % runs, state.table)
