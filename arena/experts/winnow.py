"""Balanced Winnow as an expert that learns from the context. The rule is in kernels/winnow.py."""

import attrs
import numpy as np

from arena.core.component import between
from arena.core.game import Game
from arena.core.messages import Lesson, Turn
from arena.core.players import Expert
from arena.core.rng import Rng
from arena.errors import Foul
from arena.experts.basics import votes
from arena.kernels.layout import Array
from arena.kernels.winnow import LARGEST_VALUE, block_scores, block_update


class LinearClassifier(Expert):
    """An expert with a weight for each feature and label, and a bias for each label."""

    def refusal(self, game: Game) -> str | None:
        return None if game.features and votes(game) else "it needs a context to learn from, and the 0/1 loss"

    def footprint(self, game: Game) -> int:
        return (game.features + 1) * len(game.alphabet)


@attrs.frozen
class WinnowExpert(LinearClassifier):
    """Balanced Winnow on the context's features: one pass, without cooling."""

    epsilon: float = attrs.field(default=0.5, validator=between(0, 1, "()"))
    delta: float = attrs.field(default=0.1, validator=between(0))

    def init(self, game: Game, rng: Rng) -> Array:
        return np.ones((rng.replicas, game.features + 1, len(game.alphabet)))

    def advise(self, state: Array, turn: Turn) -> Array:
        usable = (turn.context >= 0) & (turn.context <= LARGEST_VALUE)
        if not usable.all():
            row, feature = np.argwhere(~usable)[0]
            raise Foul(
                f"cannot use the value {turn.context[row, feature]:g} of feature {feature} (split a signed "
                "feature into its positive and negative parts)",
                int(row),
            )
        return block_scores(np.ascontiguousarray(state), np.array(turn.context, order="C")).argmax(axis=1)

    def update(self, state: Array, lesson: Lesson) -> Array:
        state, labels = np.ascontiguousarray(state), np.nan_to_num(lesson.outcome).astype(np.int64)
        block_update(state, np.array(lesson.context, order="C"), labels, float(self.epsilon), float(self.delta))
        return state
