"""An adaptive adversary as a table: any rule that sets the losses from the master's past choices."""

import attrs
import numpy as np

import arena

from .saved import Saved


@attrs.frozen(eq=False)
class Policy(Saved):
    """A solved adversary. A row holds its round, n losses, and the row to go to after each of the n choices."""

    kind = "policy"
    sight = "adaptive"

    def __attrs_post_init__(self) -> None:
        rows = self.rows
        has_shape = rows.ndim == 2 and len(rows) and rows.shape[1] >= 3 and rows.shape[1] % 2
        self.require(has_shape and np.isfinite(rows).all(), "a row holds a round, n losses and n row numbers")
        self.require(((self.losses >= 0) & (self.losses <= 1)).all(), "its losses must lie in [0, 1]")
        self.require((rows[:, 0] >= 1).all(), "rounds count from 1")
        leads_to_rows = (self.sequels >= 0) & (self.sequels < len(rows)) & (self.sequels % 1 == 0)
        self.require(leads_to_rows.all(), "a choice leads to a row that it does not have")

    @property
    def natural_experts(self) -> int:
        return int(self.rows.shape[1] // 2)

    @property
    def natural_rounds(self) -> int:
        return int(self.rows[:, 0].max())

    @property
    def losses(self) -> arena.Array:
        return self.rows[:, 1 : 1 + self.natural_experts]

    @property
    def sequels(self) -> arena.Array:
        return self.rows[:, 1 + self.natural_experts :]

    def init(self, game: arena.Game, rng: arena.Rng) -> arena.Array:
        return np.zeros(rng.replicas, int)

    def move(self, row: arena.Array, view: arena.View) -> arena.Array:
        return self.losses[row]

    def update(self, row: arena.Array, reveal: arena.Reveal) -> arena.Array:
        return self.sequels[row, reveal.choice].astype(int)
