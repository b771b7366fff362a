"""A table's cells, and where the user sees each row."""

import re
import shlex
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from attrs import evolve, frozen

from arena.errors import InputError, unknown
from arena.files import check_bytes, require_room
from arena.tables.cells import Column

MAX_BYTES = 1_000_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 50_000_000
ROW_MEMORY = 250  # Bytes that reading takes for each row.
CELL_MEMORY = 80  # And for each cell.


class Question(InputError):
    """A table can be read in several ways. `answer` has the options for the likeliest, or else the safest."""

    def __init__(self, message: str, **answer: Any) -> None:
        """Keep the reason for asking apart from the answer, which each interface words in its own way."""
        super().__init__(message)
        self.reason, self.answer = message, answer


def tidy(name: str) -> str:
    r"""Return a name as it is compared: without regard to letter case or the kind of space.

    >>> tidy(" Peak\nLoad")
    'peak load'
    """
    return " ".join(name.split()).casefold()


def plain_name(name: str) -> str:
    """Return a column's name in lower case with _ between its words, however it parts them.

    >>> plain_name("LeadTime (hrs)"), plain_name("ETS-lo-95")
    ('lead_time_hrs', 'ets_lo_95')
    """
    return "_".join(re.findall(r"[^ _.()\[\]-]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def plain_label(cell: str) -> str:
    """Return a label without the differences that programs make: letter case, and zeros before or after a number.

    >>> plain_label("06"), plain_label("6.0"), plain_label("0.50"), plain_label("Oslo")
    ('6', '6', '0.5', 'oslo')
    """
    number = re.fullmatch(r"0*(\d+)(?:(\.\d*[1-9])0*|\.0*)?", cell)
    return number[1] + (number[2] or "") if number else tidy(unicodedata.normalize("NFKC", cell))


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
        """Name one row, counted from 0, as in 'line 4'."""
        return f"{self.unit} {self.numbers[row]}"

    def rows(self, rows: np.ndarray) -> str:
        """Name the first of these rows, and count the others."""
        more = f" and {len(rows) - 1} more" if len(rows) > 1 else ""
        return self.row(rows[0]) + more

    def name(self, row: int, column: str | None = None) -> str:
        """Name a row, or a cell, with its source."""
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
        """Return the number of rows."""
        return len(self.places.numbers)

    def take(self, rows: np.ndarray) -> "Grid":
        """Return the grid with only these rows."""
        part = slice(rows[0], rows[-1] + 1) if len(rows) and (np.diff(rows) == 1).all() else rows  # A slice is no copy.
        places = evolve(self.places, numbers=self.places.numbers[part])
        widths = None if self.widths is None else self.widths[part]
        return evolve(self, columns=[column.take(part) for column in self.columns], places=places, widths=widths)

    def without(self, rows: np.ndarray, notes: list[str] | None = None, reason: str = "") -> "Grid":
        """Return the grid without these rows, and note the reason if there were any."""
        if len(rows) and notes is not None:
            notes.append(f"{reason}: {self.places.rows(rows)}.")
        return self.take(np.delete(np.arange(len(self)), rows)) if len(rows) else self

    def written(self) -> np.ndarray:
        """Return which cells hold any text, as (rows, columns)."""
        return np.array([(column.text != "").to_numpy() for column in self.columns]).T

    def has(self, name: str | None) -> bool:
        """Return whether a column has this name, in any letter case."""
        return name is not None and any(tidy(column.name) == tidy(name) for column in self.columns)

    def find(self, name: str) -> Column:
        """Return the only column of this name. Letter case counts only where it tells columns apart."""
        found = [column for column in self.columns if column.name == name]
        found = found or [column for column in self.columns if tidy(column.name) == tidy(name)]
        if not found:
            names = [column.name for column in self.columns if column.name]
            raise InputError(f"{self.places.source}: {unknown('column', name, names)}")
        if len(found) > 1:
            raise InputError(f"{self.places.source} has {len(found)} columns named '{name}'. Rename one.")
        return found[0]

    def error(self, row: int, column: Column, complaint: str, **answer: Any) -> InputError:
        """Return the error that quotes a cell and says where it is. With an answer, it is a question."""
        cell = column.text[int(row)]
        shown = cell if len(cell) <= 40 else cell[:40] + "..."
        message = f"{self.places.name(row, column.name)}: {shown!r} {complaint}"
        return Question(message, **answer) if answer else InputError(message)


IsWanted = Callable[[Grid], bool]


def check_size(source: str, rows: int, columns: int) -> None:
    """Refuse a table that is past the limits, or too large for the memory."""
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(
            f"{source} spans {rows:,} rows and {columns:,} columns. "
            f"The limits are {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells."
        )
    require_room(source, rows * (ROW_MEMORY + CELL_MEMORY * int(columns)))


def check_unpacked(source: str, count: int) -> None:
    """Refuse a packed file that holds more bytes than the limit."""
    check_bytes(f"{source}, unpacked,", count, MAX_BYTES)


def option(name: str, value: str) -> str:
    """Spell an option as both the command and Python take it."""
    return f"--{name.replace('_', '-')} {shlex.quote(value)} ({name}={value!r} in Python)"
