"""A countable class of predictors of bits, in order of the length of their description.

A description is a string of L bits. It is read as a pattern to repeat and, where L = 2^m with m >= 1, also
as a table from the last m outcomes to the next. Strings that repeat a shorter one add nothing and are left
out. Expert i has complexity 1/2 + 2 ln i.

>>> FirstPredictors(6).names
['pattern 0', 'pattern 1', 'pattern 10', 'pattern 01', 'table 10', 'table 01']
"""

from collections.abc import Iterator, Sequence
from itertools import count, islice
from typing import NamedTuple

import attrs
import numpy as np

from arena.core.component import between
from arena.core.countable import Countable
from arena.core.game import Game
from arena.core.messages import Lesson, Turn
from arena.core.players import Expert
from arena.core.rng import Rng
from arena.kernels.layout import Array


def descriptions() -> Iterator[tuple[str, int, int]]:
    """Yield the kind, the length and the bits of every predictor, the shortest first."""
    for length in count(1):
        kinds = ["pattern"]
        if length > 1 and length.bit_count() == 1:
            kinds.append("table")
        for kind in kinds:
            for bits in range(2**length):
                text = format(bits, f"0{length}b")
                period = (text + text).index(text, 1)
                if period == length:
                    yield kind, length, bits


class State(NamedTuple):
    history: Array
    """The last outcomes as bits, the latest lowest."""
    rules: Array
    """Shared by all replicas: for each expert, whether it is a table, its length and its bits."""


@attrs.frozen
class FirstPredictors(Expert):
    """The first `size` experts of sequence-predictors, as a finite family in one task."""

    size: int = attrs.field(default=1000, validator=between(1))

    @property
    def names(self) -> Sequence[str]:
        return [f"{kind} {f'{bits:0{length}b}'[::-1]}" for kind, length, bits in islice(descriptions(), self.size)]

    def refusal(self, game: Game) -> str | None:
        return "it predicts bits" if (game.labels or 2) != 2 else None

    def init(self, game: Game, rng: Rng) -> State:
        rules = [(kind == "table", length, bits) for kind, length, bits in islice(descriptions(), self.size)]
        return State(np.zeros((rng.replicas, 1), int), np.array(rules).T[None])

    def advise(self, state: State, turn: Turn) -> Array:
        is_table, length, bits = state.rules[0]
        return bits >> np.where(is_table, state.history & (length - 1), (turn.round - 1) % length) & 1

    def update(self, state: State, lesson: Lesson) -> State:
        return State((2 * state.history + (lesson.outcome[:, None] > 0.5)) % 2**16, state.rules)


@attrs.frozen
class SequencePredictors(Countable):
    """Every periodic pattern and Markov table of bits, simplest first; expert i enters in round i."""

    rule: None = attrs.field(default=None, init=False)

    def members(self, count: int) -> tuple[Expert, ...]:
        return (FirstPredictors(count),)
