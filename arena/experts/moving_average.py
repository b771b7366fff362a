"""Moving averages of the outcomes."""

from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

from arena.core.component import as_tuple, between
from arena.core.game import Game
from arena.core.messages import Lesson, Turn
from arena.core.players import Expert
from arena.core.rng import Rng
from arena.experts.basics import neutral, several, votes
from arena.kernels.layout import Array, zeros


class State(NamedTuple):
    sums: Array
    """Column j is the sum of the last j + 1 outcomes."""
    seen: Array


@attrs.frozen
class MovingAverage(Expert):
    """The mean of the last `window` outcomes; on bits under the 0/1 loss, their majority. A list is a family."""

    window: int | tuple[int, ...] = attrs.field(default=10, converter=as_tuple, validator=between(1))

    @property
    def size(self) -> int:
        return len(several(self.window))

    @property
    def names(self) -> Sequence[str]:
        return [f"mean of {window}" for window in several(self.window)] if self.size > 1 else super().names

    def refusal(self, game: Game) -> str | None:
        return "an average of more than two labels means nothing" if (game.labels or 0) > 2 else None

    def footprint(self, game: Game) -> int:
        return 2 * int(max(several(self.window)))

    def init(self, game: Game, rng: Rng) -> State:
        return State(zeros(rng.replicas, max(several(self.window))), zeros(rng.replicas, 1))

    def advise(self, state: State, turn: Turn) -> Array:
        windows, game = np.array(several(self.window)), turn.game
        means = state.sums[:, windows - 1] / np.minimum(windows, state.seen).clip(min=1)
        means = np.where(state.seen > 0, means, neutral(game))
        return means > 0.5 if votes(game) else means.clip(*(game.loss_function.domain or (None, None)))

    def update(self, state: State, lesson: Lesson) -> State:
        sums = np.zeros_like(state.sums)
        sums[:, 1:] = state.sums[:, :-1]
        return State(sums + lesson.outcome[:, None], state.seen + 1)
