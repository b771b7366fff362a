"""Losses that are known in advance."""

from functools import cached_property
from typing import Any

import attrs
import numpy as np

import arena


def as_table(rows: Any) -> arena.Array:
    """Convert rows of numbers to an array."""
    return np.array(rows, dtype=float, ndmin=2)


@attrs.frozen(eq=False)
class Table(arena.Adversary):
    """A loss table, from a CSV, xlsx or Parquet file or an array: a row a round, a column an expert."""

    path: str | None = attrs.field(default=None, converter=attrs.converters.optional(str))
    losses: arena.Array = attrs.field(converter=as_table)
    low: float | None = None
    high: float | None = None
    """The range of the losses. By default it is 0 to 1 if they all lie there, and otherwise there is none."""
    payoffs: bool = False
    """Whether the numbers are rewards. The loss is then low + high - reward, or without a range -reward."""
    withheld = ("path",)
    takes_stretches = True

    @losses.default
    def _read(self) -> arena.Array:
        """Read the numbers from the file."""
        if self.path is None:
            raise arena.InputError("table needs a file, as in table:path=losses.csv, or losses=.")
        return arena.read_numbers(self.path)[1]

    def __attrs_post_init__(self) -> None:
        """Refuse a table of another shape, half a range, and numbers that are not finite."""
        if self.losses.ndim != 2 or not self.losses.size:
            raise arena.InputError(
                f"A table has a row a round and a column an expert, not the shape {self.losses.shape}."
            )
        if (self.low is None) != (self.high is None):
            raise arena.InputError("table takes both low and high, or neither.")
        if unusable := self._first(~np.isfinite(self.losses)):
            raise arena.InputError(f"{unusable}, and losses must be finite.")

    def _first(self, mask: arena.Array) -> str | None:
        """Name the first cell in the mask, if there is one."""
        if not mask.any():
            return None
        row, column = np.unravel_index(mask.argmax(), mask.shape)
        place = f"the {'reward' if self.payoffs else 'loss'} of expert {column} in round {row + 1}"
        return f"In {self.path or 'the table'}, {place} is {str(self.losses[row, column]).removesuffix('.0')}"

    @property
    def why_unbounded(self) -> str | None:
        """Name the first number outside [0, 1]."""
        return self._first((self.losses < 0) | (self.losses > 1))

    @property
    def loss_range(self) -> tuple[float, float] | None:  # type: ignore[override]
        """Return the stated range, or 0 to 1. No other is taken from the data, which would tell of rounds to come."""
        if self.low is not None and self.high is not None:
            return self.low, self.high
        return None if self.why_unbounded else (0.0, 1.0)

    @property
    def natural_experts(self) -> int:
        """Return the number of columns."""
        return int(self.losses.shape[1])

    @property
    def natural_rounds(self) -> int:
        """Return the number of rows."""
        return len(self.losses)

    def refusal(self, game: arena.Game) -> str | None:
        """Refuse a game with other experts or more rounds than the table has."""
        fits = game.experts == self.natural_experts and game.rounds <= self.natural_rounds
        return None if fits else f"it has {self.natural_rounds} rounds of {self.natural_experts} experts"

    @cached_property
    def _played(self) -> arena.Array:
        """Return the losses that the numbers stand for."""
        return sum(self.loss_range or (0, 0)) - self.losses if self.payoffs else self.losses

    def move(self, state: None, view: arena.View) -> arena.Array:
        """Return the round's row."""
        return self._played[view.round - 1]
