"""Balanced Winnow as a master: "expert i votes for label c" is a feature. The rule is in kernels/winnow.py.

Unlike a weighted vote it can learn that an expert is reliably wrong. It claims no bound.

>>> import arena
>>> contrary = lambda history: 1 - len(history) % 2
>>> game = dict(adversaries="recorded:outcomes=" + "01" * 50, experts=[contrary], replicas=1)
>>> arena.run(masters="winnow", **game).replicas.select("actual_loss", "best_loss").row(0)
(1.0, 100.0)
"""

import attrs
import numpy as np

from arena.core.component import between
from arena.core.game import Game
from arena.core.losses import ZeroOne
from arena.core.messages import Decision, Feedback, Turn
from arena.core.players import Master
from arena.core.rng import Rng
from arena.kernels.layout import Array
from arena.kernels.winnow import block_scores, block_update


@attrs.frozen
class WinnowMaster(Master):
    """Balanced Winnow with the experts' votes as its features."""

    epsilon: float = attrs.field(default=0.5, validator=between(0, 1, "()"))
    delta: float = attrs.field(default=0.1, validator=between(0))
    randomised = False

    def refusal(self, game: Game) -> str | None:
        return None if isinstance(game.loss, ZeroOne) else "it needs experts that vote, under the 0/1 loss"

    def footprint(self, game: Game) -> int:
        return (game.experts + 1) * len(game.alphabet) ** 2

    def init(self, game: Game, rng: Rng) -> Array:
        return np.ones((rng.replicas, game.experts * len(game.alphabet) + 1, len(game.alphabet)))

    def decide(self, state: Array, turn: Turn) -> Decision:
        return Decision(prediction=block_scores(np.ascontiguousarray(state), _votes(turn)).argmax(axis=1))

    def update(self, state: Array, feedback: Feedback) -> Array:
        state, labels = np.ascontiguousarray(state), np.nan_to_num(feedback.outcome).astype(np.int64)
        block_update(state, _votes(feedback), labels, float(self.epsilon), float(self.delta))
        return state


def _votes(message: Turn | Feedback) -> Array:
    cast = message.advice if message.awake is None else np.where(message.awake, message.advice, -1)
    features = cast[..., None] == np.arange(len(message.game.alphabet))
    return np.ascontiguousarray(features.reshape(len(cast), -1), dtype=float)
