"""Where the table lies in a grid: below any title, above any footnotes, between empty rows."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from attrs import evolve

from arena.errors import InputError
from arena.tables.dates import is_date
from arena.tables.grid import Grid, plain_label, tidy

HEADER_ROWS = 100


def without_empty_rows(grid: Grid) -> Grid:
    """Drop the rows that hold no text, and refuse a grid that has no others."""
    grid = grid.without(np.flatnonzero(~grid.written().any(axis=1)))
    if not len(grid):
        raise InputError(f"{grid.places.source} is empty.")
    return grid


def rows_naming(grid: Grid, name: str) -> list[int]:
    """Return the rows near the top in which a cell holds this name."""
    tops = (column.text.head(HEADER_ROWS).to_list() for column in grid.columns)
    wanted = tidy(name)
    return sorted({row for top in tops for row, cell in enumerate(top) if tidy(cell) == wanted})


def find_header(grid: Grid, name: str | None) -> int:
    """Return the header's row: of those that hold the name, or else of all near the top, the first with most words."""
    top = grid.take(np.arange(min(len(grid), HEADER_ROWS)))
    words = np.sum([column.is_word for column in top.columns], axis=0)
    filled = top.written().sum(axis=1)
    rows = [row for row in rows_naming(grid, name) if filled[row] > 1] if name else []
    return max(rows or range(len(top)), key=lambda row: words[row])


def cut_table(grid: Grid, header: int | None, first: int, notes: list[str]) -> Grid:
    """Return the rows from `first` on, named by the row `header`, without the columns that hold nothing at all."""
    top = first if header is None else header
    if top:
        notes.append(f"Skipped the text above the table: {grid.places.rows(np.arange(top))}.")
    names = ["" if header is None else " ".join(column.text[header].split()) for column in grid.columns]
    table = grid.take(np.arange(first, len(grid)))
    if header is not None:
        table = _without_repeated_headers(table, [column.text[header] for column in grid.columns], notes)
        table = _without_units(table, notes)
    table = _without_footnotes(table, notes)
    if not len(table):
        raise InputError(f"{grid.places.source} has no rows of data below {grid.places.row(top)}.")
    used = table.written().any(axis=0) | np.array([bool(name) for name in names])
    if grid.widths is not None:
        _check_widths(table, np.asarray(table.widths), grid.widths[top], np.flatnonzero(used)[-1] + 1, notes)
    kept = [evolve(table.columns[number], name=names[number]) for number in np.flatnonzero(used).tolist()]
    notes += [f"Column '{column.name}' {remark}" for column in kept for remark in column.remarks]
    return evolve(table, columns=kept)


def _without_repeated_headers(table: Grid, header: list[str], notes: list[str]) -> Grid:
    """Drop the rows that repeat the header, as in files that were joined."""
    same = [(column.text == cell).to_numpy() for column, cell in zip(table.columns, header, strict=True)]
    rows = np.flatnonzero(np.all(same, axis=0) & np.any([c.is_word for c in table.columns], axis=0))
    return table.without(rows, notes, "Skipped a repeat of the header")


def _without_units(table: Grid, notes: list[str]) -> Grid:
    """Drop a row of units: one just below the header with no number or date, and words above several numbers."""
    top = [column.take(np.arange(min(len(table), 2))) for column in table.columns]
    if len(table) < 2 or any(cells.is_number[0] for cells in top):
        return table
    above_numbers = sum(bool(cells.is_number[1] and cells.is_word[0]) for cells in top)
    if above_numbers < 2 or is_date(pl.Series([cells.text[0] for cells in top])).any():
        return table
    return table.without(np.array([0]), notes, "Skipped words where the numbers should start")


def _without_footnotes(table: Grid, notes: list[str]) -> Grid:
    """Drop footnotes: the closing rows that hold several words, from the first column on, and no number."""
    with_number = np.flatnonzero(np.any([column.is_number for column in table.columns], axis=0))
    if not with_number.size or with_number[-1] == len(table) - 1:
        return table
    closing = np.arange(with_number[-1] + 1, len(table))
    first = next(column for column in table.columns if not column.blank.all()).take(closing)
    is_prose = first.text.str.contains(r"^[#`(]|\p{L}\S*\s+\S|:$").to_numpy() & first.is_word
    return table.without(closing[is_prose & ~is_date(first.text)], notes, "Skipped the text below the table")


def _check_widths(table: Grid, widths: np.ndarray, width: int, used: int, notes: list[str]) -> None:
    """Refuse a row with more cells than the header, and note those with too few."""
    if (long := np.flatnonzero(table.written()[:, width:].any(axis=1))).size:
        raise InputError(
            f"{table.places.name(long[0])} has {widths[long[0]]} cells, but the table has {width} "
            "columns. Name every column, and put quotation marks round a cell that holds the separator."
        )
    if (short := np.flatnonzero(widths < used)).size:
        notes.append(f"Too few cells on {table.places.rows(short)}: the last columns count as blank there.")


def rows_where(grid: Grid, conditions: Sequence[str], notes: list[str]) -> Grid:
    """Keep the rows that meet conditions such as "shop=north", on the columns that the grid has.

    A row must have one of the values that are given for a column, and that for each column.
    """
    wanted: dict[str, set[str]] = {}
    for name, _, value in (condition.partition("=") for condition in conditions):
        if grid.has(name):
            wanted.setdefault(grid.find(name).name, set()).add(plain_label(value))
    for name, values in wanted.items():
        text = grid.find(name).text
        others = [cell for cell in text.unique(maintain_order=True) if plain_label(cell) not in values]
        shown = ", ".join(repr(cell[:40]) for cell in others[:5]) + " and others" * (len(others) > 5)
        reason = f"Left out of {grid.places.source}, where '{name}' is {shown}"
        grid = grid.without(np.flatnonzero(text.is_in(others).to_numpy()), notes, reason)
        if not len(grid):
            raise InputError(
                f"{grid.places.source}: no row has {' or '.join(sorted(values))} in '{name}', only {shown}."
            )
    return grid
