"""A table of nothing but numbers: losses, or a recorded sequence."""

import os
from collections.abc import Sequence

import numpy as np
from attrs import evolve

from arena.errors import InputError
from arena.tables.cells import Column
from arena.tables.dates import holds_dates, require_forwards
from arena.tables.grid import Grid
from arena.tables.layout import cut_table, without_empty_rows
from arena.tables.not_data import is_counter, is_numeric_date, without_totals
from arena.tables.numbers import to_numbers
from arena.tables.sources import open_grid

_NEEDED = "this table needs a number in every cell."
_MEANT_AS_A_NUMBER = r"^[-+.(\[{\p{Sc}\u2212]*\d[\W\doOleE]*$"


def read_numbers(
    path: str | os.PathLike[str], *, decimal: str | None = None, sheet: str | None = None, encoding: str | None = None
) -> tuple[tuple[str, ...], np.ndarray]:
    """Read a table of numbers. Return the columns' names, and their numbers as (rows, columns).

    Without a header the names are 1, 2, ... Titles, footnotes, an index, and columns of dates or remarks are passed
    over. With no notes to tell of them, blanks, totals and other row numbers are errors.
    """
    table = open_grid(path, sheet, has_numbers, [], encoding)
    if not table.is_named:
        table = without_empty_rows(table)
        table = cut_numbers(table, *find_numbers(table), [])
    refuse_totals(table)
    numbers = table.places.numbers
    if len(table.columns) == 1 and (gaps := numbers[:-1][np.diff(numbers) > 1]).size:
        raise InputError(f"{table.places.source}, {table.places.unit} {gaps[0] + 1} is blank, but {_NEEDED}")
    is_unnamed_index = not table.columns[0].name and any(column.name for column in table.columns)
    columns = []
    for place, column in enumerate(numbered(table.columns)):
        if column.remarks:
            remark = column.remarks[0].removesuffix(", but was read.").rstrip(".")
            raise InputError(
                f"{table.places.source}: column '{column.name}' {remark}. Save the sheet as CSV, or mend it."
            )
        if column.is_index or is_remarks(column):
            continue
        if holds_dates(column) or is_numeric_date(column):
            require_forwards(table, column)
        elif is_unnamed_index and place == 0:
            if not (column.numbers[0] in (0, 1) and (np.diff(column.numbers) == 1).all()):
                raise InputError(f"{table.places.source}: the first column has no name. Name it, or delete it.")
        elif len(table.columns) > 1 and is_counter(column):
            raise InputError(f"{table.places.source}: column '{column.name}' numbers the rows. Delete it.")
        else:
            columns.append(column)
    return tuple(column.name for column in columns), every_number(table, columns, decimal)


def has_numbers(grid: Grid) -> bool:
    """Return whether any cell is a number."""
    return any(column.is_number.any() for column in grid.columns)


def is_remarks(column: Column) -> bool:
    """Return whether a column holds words and no dates, and no cell that may be meant as a number, as '3 MW' is."""
    has_numbers = column.is_number.any() or column.text.str.contains(r"^\W*\d[\d.,/]*\W*\w{0,4}$").any()
    return bool(column.is_word.any()) and not has_numbers and not holds_dates(column)


def numbered(columns: Sequence[Column]) -> list[Column]:
    """Return the columns, with its number as the name of each that has none."""
    return [evolve(column, name=column.name or str(number)) for number, column in enumerate(columns, 1)]


def find_numbers(grid: Grid) -> tuple[int | None, int]:
    """Return the header's row, or None, and the first row of data. The row above the numbers may be a title."""
    if not has_numbers(grid):
        raise InputError(f"{grid.places.source} holds no numbers.")
    first = int(np.any([column.is_number for column in grid.columns], axis=0).argmax())
    cells = grid.written().sum(axis=1)
    if first == 0 or (cells[first - 1] == 1 and cells[first] > 1):
        if _is_default_header(grid, first):
            raise InputError(
                f"{grid.places.name(first)} may be data, or a header that numbers the columns. "
                "Give the table a header of names, in its place or above it."
            )
        return None, first
    above = [column for column in grid.columns if not column.blank[first - 1]]
    meant = [column for column in above if column.text.slice(first - 1, 1).str.contains(_MEANT_AS_A_NUMBER).item()]
    return (first - 1, first) if 2 * len(meant) < len(above) else (None, first - 1)


def cut_numbers(grid: Grid, header: int | None, first: int, notes: list[str]) -> Grid:
    """Cut the table out of a grid, and refuse short rows and, without a header, an empty column among the others."""
    table = cut_table(grid, header, first, notes)
    top = first if header is None else header
    used = np.flatnonzero(grid.written()[top:].any(axis=0))
    needed = max((i for i in used.tolist() if not is_remarks(grid.columns[i].take(slice(first, None)))), default=0) + 1
    if table.widths is not None and (short := np.flatnonzero(table.widths < needed)).size:
        cells = table.widths[short[0]]
        raise InputError(f"{table.places.name(short[0])} is too short: it has {cells} of {needed} cells.")
    if header is None and (gaps := used[:-1][np.diff(used) > 1]).size:
        raise InputError(f"{table.places.source}: column {gaps[0] + 2} is blank throughout. Fill it, or delete it.")
    return table


def every_number(table: Grid, columns: Sequence[Column], decimal: str | None) -> np.ndarray:
    """Return the columns as (rows, columns), and refuse any cell that is no number."""
    if not columns:
        raise InputError(f"{table.places.source} has no column of numbers.")
    for column in columns:
        if not column.is_number.all():
            row = int(column.is_number.argmin())
            if column.text[row]:
                raise table.error(row, column, f"is not a number, and {_NEEDED}")
            raise InputError(f"{table.places.name(row, column.name)}: the cell is blank, but {_NEEDED}")
    return to_numbers(table, columns, decimal)


def refuse_totals(table: Grid) -> None:
    """Refuse a table with a row of totals."""
    try:
        kept = without_totals(table, None, []).places.numbers
    except InputError:
        raise InputError(
            f"{table.places.name(-1)} looks like a row of totals. Delete it or, if it is data, move it up."
        ) from None
    if (rows := np.flatnonzero(~np.isin(table.places.numbers, kept))).size:
        raise InputError(f"{table.places.name(rows[0])} is a row of totals. Delete it.")


def _is_default_header(grid: Grid, row: int) -> bool:
    """Return whether a row reads 0, 1, 2, ... as pandas heads a table, above rows that all lie in [0, 1]."""
    cells = [column.text[row] for column in grid.columns]
    below = np.array([column.point[row + 1 :] for column in grid.columns])
    counts = cells == [str(number) for number in range(len(cells))]
    return counts and len(cells) > 2 and below.size > 0 and bool((below <= 1).all())
