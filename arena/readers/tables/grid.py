"""A table's cells, and where the user sees each row."""

import shlex
from collections.abc import Callable, Sequence

import numpy as np
from attrs import evolve, frozen

from arena.errors import InputError
from arena.readers.bounded import check_bytes, require_room
from arena.readers.tables.cells import Column

MAX_BYTES = 1_000_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 50_000_000
ROW_MEMORY, CELL_MEMORY = 250, 80


@frozen(eq=False)
class Places:
    """The number under which the user finds each row: a file's line, or a sheet's or frame's row.

    >>> Places("load.csv", "line", np.array([2, 4])).name(1, "gam")
    "load.csv, line 4, column 'gam'"
    """

    source: str
    unit: str
    numbers: np.ndarray

    def row(self, row: int) -> str:
        return f"{self.unit} {self.numbers[row]}"

    def rows(self, rows: np.ndarray) -> str:
        more = f" and {len(rows) - 1} more" if len(rows) > 1 else ""
        return self.row(rows[0]) + more

    def name(self, row: int, column: str | None = None) -> str:
        return f"{self.source}, {self.row(row)}" + (f", column '{column}'" if column else "")


@frozen(eq=False)
class Grid:
    """Columns of cells.

    `widths` counts the cells written on each line of a text file. `is_named` says that the source gave
    the columns' names, so no row is a header. `favours_point` says that its format makes 1.234 a fraction.
    """

    columns: Sequence[Column]
    places: Places
    widths: np.ndarray | None = None
    is_named: bool = False
    favours_point: bool = False

    def __len__(self) -> int:
        return len(self.places.numbers)

    def take(self, rows: np.ndarray) -> "Grid":
        part = slice(rows[0], rows[-1] + 1) if len(rows) and (np.diff(rows) == 1).all() else rows  # A slice is no copy.
        places = evolve(self.places, numbers=self.places.numbers[part])
        widths = None if self.widths is None else self.widths[part]
        return evolve(self, columns=[column.take(part) for column in self.columns], places=places, widths=widths)

    def without(self, rows: np.ndarray, notes: list[str] | None = None, reason: str = "") -> "Grid":
        if len(rows) and notes is not None:
            notes.append(f"{reason}: {self.places.rows(rows)}.")
        return self.take(np.delete(np.arange(len(self)), rows)) if len(rows) else self

    def written(self) -> np.ndarray:
        """Which cells hold any text, as (rows, columns)."""
        return np.array([(column.text != "").to_numpy() for column in self.columns]).T

    def error(self, row: int, column: Column, complaint: str) -> InputError:
        cell = column.text[int(row)]
        shown = cell if len(cell) <= 40 else cell[:40] + "..."
        return InputError(f"{self.places.name(row, column.name)}: {shown!r} {complaint}")


IsWanted = Callable[[Grid], bool]


def check_size(source: str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(
            f"{source} spans {rows:,} rows and {columns:,} columns. "
            f"The limits are {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells."
        )
    require_room(source, rows * (ROW_MEMORY + CELL_MEMORY * int(columns)))


def check_unpacked(source: str, count: int) -> None:
    check_bytes(f"{source}, unpacked,", count, MAX_BYTES)


def option(name: str, value: str) -> str:
    """An option as both the command and Python spell it."""
    return f"--{name.replace('_', '-')} {shlex.quote(value)} ({name}={value!r} in Python)"
