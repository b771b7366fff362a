"""Losses that are known in advance."""

from typing import Any

import attrs
import numpy as np

import arena


def as_table(rows: Any) -> arena.Array:
    return np.array(rows, dtype=float, ndmin=2)


@attrs.frozen(eq=False)
class Table(arena.Adversary):
    """A loss table, from a CSV, xlsx or Parquet file or an array: a row a round, a column an expert."""

    path: str | None = attrs.field(default=None, converter=attrs.converters.optional(str))
    losses: arena.Array = attrs.field(converter=as_table)
    low: float | None = None
    high: float | None = None
    """The range of the losses. By default it is 0 to 1 if they all lie there, and otherwise there is none."""
    withheld = ("path",)
    takes_stretches = True

    @losses.default
    def _read(self) -> arena.Array:
        if self.path is None:
            raise arena.InputError("table needs a file, as in table:path=losses.csv, or losses=.")
        return arena.read_numbers(self.path)[1]

    def __attrs_post_init__(self) -> None:
        if self.losses.ndim != 2 or not self.losses.size:
            raise arena.InputError(
                f"A table has a row a round and a column an expert, not the shape {self.losses.shape}."
            )
        if (self.low is None) != (self.high is None):
            raise arena.InputError("table takes both low and high, or neither.")
        if unusable := self._first(~np.isfinite(self.losses)):
            raise arena.InputError(f"{unusable}, and losses must be finite.")

    def _first(self, mask: arena.Array) -> str | None:
        if not mask.any():
            return None
        row, column = np.unravel_index(mask.argmax(), mask.shape)
        place = f"the loss of expert {column} in round {row + 1}"
        return f"In {self.path or 'the table'}, {place} is {str(self.losses[row, column]).removesuffix('.0')}"

    @property
    def why_unbounded(self) -> str | None:
        return self._first((self.losses < 0) | (self.losses > 1))

    @property
    def loss_range(self) -> tuple[float, float] | None:  # type: ignore[override]
        """No other range is taken from the data, since that would tell the master of rounds to come."""
        if self.low is not None and self.high is not None:
            return self.low, self.high
        return None if self.why_unbounded else (0.0, 1.0)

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
