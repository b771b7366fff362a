"""Label-efficient prediction (Cesa-Bianchi, Lugosi and Stoltz 2005)."""

import attrs
import numpy as np

from arena.core.component import between
from arena.core.game import FeedbackModel, Game
from arena.kernels.layout import Array


@attrs.frozen
class Labels(FeedbackModel):
    """With probability p the master sees all of a round's losses, and otherwise none, not even its own."""

    p: float = attrs.field(default=0.1, validator=between(0, 1, "(]"))
    shows = "a round's losses only when its coin says so"
    shows_own_loss = False
    tosses_coin = True

    def seen(self, game: Game, choice: Array | None, coin: Array | None) -> Array:
        return (np.asarray(coin) < self.p)[:, None]

    def chances(self, game: Game, weights: Array) -> Array:
        return np.full_like(weights, self.p)

    def variance_factor(self, game: Game) -> float:
        return 1 / self.p

    def hides_losses(self, game: Game) -> bool:
        return self.p < 1
