"""A game of the user's own: an array, one or two tables, or a Gambit .nfg file."""

from typing import Any

import attrs
import numpy as np

from arena.errors import InputError
from arena.game.component import as_tuple
from arena.game.normal_form import MatrixGame
from arena.kernels.layout import Array
from arena.readers.nfg import read_nfg
from arena.readers.table import read_numbers


def _as_array(numbers: Any) -> Array | None:
    try:
        return None if numbers is None else np.array(numbers, dtype=float)
    except (ValueError, TypeError):
        raise InputError("A game is an array of numbers, with rows of equal length.") from None


@attrs.frozen(eq=False)
class Matrix(MatrixGame):
    """A game from a CSV, xlsx or .nfg file, or from an array. One matrix is player 1's in a zero-sum game."""

    path: str | None = attrs.field(default=None, converter=attrs.converters.optional(str))
    second: str | None = attrs.field(default=None, converter=attrs.converters.optional(str))
    """A file with player 2's numbers. Its rows, too, are player 1's actions."""
    payoffs: bool = False
    """Whether the numbers are winnings, and not losses. Those of an .nfg file always are."""
    numbers: Any = attrs.field(default=None, converter=_as_array)
    names: tuple[tuple[str, ...], ...] = attrs.field(default=(), converter=as_tuple, repr=False)
    """Of each player's actions."""
    withheld = ("path", "second")
    plain_text = ("names",)

    def __attrs_post_init__(self) -> None:
        if self.numbers is None:
            for name, value in self._read().items():
                object.__setattr__(self, name, value)

    def _read(self) -> dict[str, Any]:
        if self.path is None:
            raise InputError("matrix needs a file, as in matrix:path=game.csv, or numbers=.")
        if self.path.lower().endswith(".nfg") and self.second is None:
            read = read_nfg(self.path)
            return {"numbers": read.payoffs, "names": read.actions, "payoffs": True}
        tables = [read_numbers(path, any_columns=True)[1] for path in filter(None, (self.path, self.second))]
        if tables[0].shape != tables[-1].shape:
            raise InputError(f"{self.path} has the shape {tables[0].shape}, but {self.second} has {tables[1].shape}.")
        return {"numbers": np.array(tables) if self.second else tables[0]}

    @property
    def in_payoffs(self) -> bool:  # type: ignore[override]
        return self.payoffs

    def tables(self) -> Any:
        return self.numbers

    def action_names(self, player: int) -> list[str]:
        return list(self.names[player]) if player < len(self.names) else []
