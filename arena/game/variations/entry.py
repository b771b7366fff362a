"""Experts that enter late. Until then one cannot be chosen, and is charged the largest loss."""

import attrs
import numpy as np

from arena.game.rounds import Offer
from arena.game.variations.variation import Variation
from arena.kernels.layout import Array


@attrs.frozen(eq=False)
class Entry(Variation):
    rounds: Array
    note = (
        "Regret and bounds use padded totals, of the experts that have entered: each is charged the largest "
        "loss for every round before it enters."
    )

    def restrict(self, offered: Offer, round: int, replicas: int) -> Offer:
        awake = np.ones((replicas, len(self.rounds)), bool, order="F")
        awake &= self.rounds <= round
        return offered._replace(awake=awake)

    def charge(self, losses: Array, round: int) -> Array:
        padded = losses.copy(order="F")
        padded[:, self.rounds > round] = (self.game.loss_range or (0.0, 1.0))[1]
        return padded
