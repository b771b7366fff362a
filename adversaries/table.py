"""Losses that are known in advance."""

from typing import Any

import attrs
import numpy as np

import arena


def _as_table(rows: Any) -> arena.Array:
    return np.array(rows, dtype=float, ndmin=2)


@attrs.frozen(eq=False)
class Table(arena.Adversary):
    """A loss table, from a CSV, xlsx or Parquet file or an array: a row a round, a column an expert."""

    path: str | None = attrs.field(default=None, converter=attrs.converters.optional(str))
    losses: arena.Array = attrs.field(converter=_as_table)
    withheld = ("path",)

    @losses.default
    def _read(self) -> arena.Array:
        if self.path is None:
            raise arena.InputError("table needs a file, as in table:path=losses.csv, or losses=.")
        return arena.read_numbers(self.path)[1]

    def __attrs_post_init__(self) -> None:
        outside = np.argwhere(~((self.losses >= 0) & (self.losses <= 1)))
        if len(outside):
            row, column = outside[0]
            raise arena.InputError(
                f"{self.path or 'The table'}: the loss of expert {column} in round {row + 1} is "
                f"{self.losses[row, column]:g}, and losses must lie in [0, 1]."
            )

    @property
    def natural_experts(self) -> int:
        return int(self.losses.shape[1])

    @property
    def natural_rounds(self) -> int:
        return len(self.losses)

    def refusal(self, game: arena.Game) -> str | None:
        fits = game.experts == self.natural_experts and game.rounds <= self.natural_rounds
        return None if fits else f"it has {self.natural_rounds} rounds of {self.natural_experts} experts"

    def move(self, state: None, view: arena.View) -> arena.Array:
        return self.losses[view.round - 1]
