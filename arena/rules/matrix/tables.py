"""A game of the user's own: an array, one or two tables, or a Gambit .nfg file."""

from typing import Any, Literal

import attrs
import numpy as np

from arena.core.component import as_tuple
from arena.core.normal_form import MatrixGame, as_tables
from arena.errors import InputError
from arena.kernels.layout import Array
from arena.tables.game_table import read_game_table
from arena.tables.nfg import read_nfg

TWO_BY_TWO = (2, 2, 2)
"""The one shape in which a table for each player cannot be told from a pair for each outcome."""
AS_PAYOFFS = "The numbers are payoffs: more is better."
AS_LOSSES = "The numbers are losses: less is better. For winnings, give matrix:path=FILE,payoffs=true."


def _as_array(numbers: Any) -> Array | None:
    """Convert a game's numbers to an array, and refuse nested lists that seem to hold a pair for each outcome."""
    if numbers is None:
        return None
    array = as_tables(numbers)
    if array.shape == TWO_BY_TWO and isinstance(numbers[0], list) and isinstance(numbers[0][0], tuple):
        raise InputError(
            "The game seems to have a pair of numbers for each outcome. Give a table for each player, in lists; "
            "np.moveaxis(pairs, -1, 0) makes them."
        )
    return array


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
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, where a table leaves that open."""
    encoding: str | None = None
    """The text encoding, where a table leaves that open."""
    remarks: tuple[str, ...] = attrs.field(default=(), converter=as_tuple, repr=False)
    """What was read from the tables, for the run's notes."""
    withheld = ("path", "second")
    plain_text = ("names", "decimal", "encoding", "remarks")

    def __attrs_post_init__(self) -> None:
        """Read the files, unless the numbers were given."""
        if self.numbers is None:
            for name, value in self._read().items():
                object.__setattr__(self, name, value)

    def _read(self) -> dict[str, Any]:
        """Return the parameters that the files give."""
        if self.path is None:
            raise InputError("matrix needs a file, as in matrix:path=game.csv, or numbers=.")
        if self.path.lower().endswith(".nfg") and self.second is None:
            read = read_nfg(self.path)
            return {"numbers": read.payoffs, "names": read.actions, "payoffs": True}
        first = read_game_table(self.path, self.decimal, self.encoding)
        first.notes.append(AS_PAYOFFS if self.payoffs else AS_LOSSES)
        if self.second is None:
            return {"numbers": first.numbers, "names": first.actions, "remarks": tuple(first.notes)}
        second = read_game_table(self.second, self.decimal, self.encoding)
        if first.numbers.shape != second.numbers.shape:
            shapes = first.numbers.shape, second.numbers.shape
            raise InputError(f"{self.path} has the shape {shapes[0]}, but {self.second} has {shapes[1]}.")
        for one, other in zip(first.actions, second.actions, strict=True):
            if one != other and sorted(one) == sorted(other):
                raise InputError(f"{self.path} and {self.second} list the actions in different orders.")
        remarks = (*first.notes, *(f"Player 2's table: {note}" for note in second.notes if note not in first.notes))
        return {"numbers": np.array([first.numbers, second.numbers]), "names": first.actions, "remarks": remarks}

    @property
    def in_payoffs(self) -> bool:  # type: ignore[override]
        return self.payoffs

    def tables(self) -> Any:
        return self.numbers

    def notes(self) -> list[str]:
        if self.numbers.shape == TWO_BY_TWO and not self.names:
            return [f"The array was read as a table for each player. Player 1's is {self.numbers[0].tolist()}."]
        return list(self.remarks)

    def action_names(self, player: int) -> list[str]:
        return list(self.names[player]) if player < len(self.names) else []
