"""An adversary that reads the master's weights."""

import attrs
import numpy as np

import arena


def heaviest(weights: arena.Array, count: int) -> arena.Array:
    """1 for the `count` largest weights of each row, the lowest numbers on a tie."""
    losses = np.zeros_like(weights)
    np.put_along_axis(losses, np.argsort(-weights, axis=1, kind="stable")[:, :count], 1, axis=1)
    return losses


@attrs.frozen
class Greedy(arena.Adversary):
    """The `count` heaviest experts lose 1; by default half of them."""

    count: int | None = attrs.field(default=None, validator=arena.between(1))
    sight = "informed"

    def move(self, state: None, view: arena.View) -> arena.Array:
        return heaviest(view.weights, self.count or max(1, view.game.experts // 2))
