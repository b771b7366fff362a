"""A table of nothing but numbers: losses, or a recorded sequence."""

import os

import numpy as np
from attrs import evolve

from arena.errors import InputError
from arena.readers.tables.counters import is_counter, is_numeric_date
from arena.readers.tables.dates import check_order, holds_dates
from arena.readers.tables.grid import Grid
from arena.readers.tables.layout import cut_table, without_empty_rows
from arena.readers.tables.numbers import to_numbers
from arena.readers.tables.sources import open_grid
from arena.readers.tables.totals import without_totals

_BLANK = "the cell is blank, but this table needs a number in every cell."


def read_numbers(
    path: str | os.PathLike[str], *, decimal: str | None = None, sheet: str | None = None, any_columns: bool = False
) -> tuple[tuple[str, ...], np.ndarray]:
    """The columns' names, and their numbers as (rows, columns). Without a header the names are 1, 2, ...

    Titles, footnotes and a column of dates are passed over. With no notes to tell of them, blanks, totals
    and row numbers are errors. With `any_columns`, a table without a header may have a column that counts.
    """
    notes: list[str] = []
    table = open_grid(path, sheet, lambda grid: any(c.is_number.any() for c in grid.columns), notes)
    if not table.is_named:
        table = _cut(without_empty_rows(table), notes)
    _refuse_totals(table)
    numbers = table.places.numbers
    if len(table.columns) == 1 and (gaps := numbers[:-1][np.diff(numbers) > 1]).size:
        raise InputError(f"{table.places.source}, {table.places.unit} {gaps[0] + 1}: {_BLANK}")
    has_header = any(column.name for column in table.columns)
    columns = []
    for number, column in enumerate(table.columns, 1):
        is_index = has_header and number == 1 and not column.name
        column = evolve(column, name=column.name or str(number))
        if holds_dates(column) or is_numeric_date(column):
            check_order(table, column, None, notes)
        elif is_index or (
            len(table.columns) > 1 and (has_header or not any_columns) and is_counter(table, column, None, notes)
        ):
            raise InputError(f"{table.places.source}: column '{column.name}' numbers the rows. Delete it.")
        elif column.blank.any():
            place = table.places.name(int(column.blank.argmax()), column.name)
            raise InputError(f"{place}: {_BLANK}")
        else:
            columns.append(column)
    if not columns:
        raise InputError(f"{table.places.source} has no column of numbers.")
    return tuple(column.name for column in columns), to_numbers(table, columns, decimal)


def _cut(grid: Grid, notes: list[str]) -> Grid:
    """The data start at the first row with a number. The row above is the header, unless it is a title."""
    has_number = np.any([column.is_number for column in grid.columns], axis=0)
    if not has_number.any():
        raise InputError(f"{grid.places.source} holds no numbers.")
    first = int(has_number.argmax())
    cells = grid.written().sum(axis=1)
    is_header = first > 0 and (cells[first - 1] > 1 or cells[first] == 1)
    if is_header and all(column.blank[first - 1] for column in grid.columns):
        return cut_table(grid, None, first - 1, notes)
    if not is_header and _is_default_header(grid, first):
        raise InputError(
            f"{grid.places.name(first)} may be data, or a header that numbers the columns. "
            "Give the table a header of names, in its place or above it."
        )
    return cut_table(grid, first - 1 if is_header else None, first, notes)


def _is_default_header(grid: Grid, row: int) -> bool:
    """Whether a row reads 0, 1, 2, ... as pandas heads a table, above rows that all lie in [0, 1]."""
    cells = [column.text[row] for column in grid.columns]
    below = np.array([column.point[row + 1 :] for column in grid.columns])
    counts = cells == [str(number) for number in range(len(cells))]
    return counts and len(cells) > 2 and below.size > 0 and bool((below <= 1).all())


def _refuse_totals(table: Grid) -> None:
    kept = without_totals(table, None, []).places.numbers
    if (rows := np.flatnonzero(~np.isin(table.places.numbers, kept))).size:
        raise InputError(f"{table.places.name(rows[0])} is a row of totals. Delete it.")
