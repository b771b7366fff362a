"""A table of outcomes and forecasts: a row a round, a column an expert."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from attrs import evolve, frozen

from arena.errors import InputError, unknown
from arena.readers.tables.cells import Column
from arena.readers.tables.counters import is_counter, is_named_as_date, is_numeric_date
from arena.readers.tables.dates import ORDERS, check_order, holds_dates
from arena.readers.tables.grid import Grid, Places
from arena.readers.tables.layout import cut_table, find_header, rows_naming, tidy, without_empty_rows
from arena.readers.tables.numbers import to_numbers
from arena.readers.tables.sources import open_grid
from arena.readers.tables.totals import without_totals

_CODES_FOR_MISSING = (-999, -9999, -99999)


@frozen(eq=False)
class Forecasts:
    """`outcomes` is (rows,) and `advice` is (rows, experts), both NaN where blank.

    `carried` holds the date, text and row-number columns as written, in the table's order. A row's label
    is its cell in the column `date`, or else its number from 1. `notes` tell what was set aside.
    """

    outcome: str
    outcomes: np.ndarray
    experts: tuple[str, ...]
    advice: np.ndarray
    carried: dict[str, tuple[str, ...]]
    date: str | None
    labels: tuple[str, ...]
    places: Places
    notes: tuple[str, ...]

    def place(self, row: int, column: str | None = None) -> str:
        """Row `row`, counted from 0, as the user finds it: "load.csv, line 7, column 'gam'"."""
        return self.places.name(row, column)


def read_forecasts(
    source: object,
    outcome: str,
    use: Sequence[str] | None = None,
    *,
    decimal: str | None = None,
    dates: str | None = None,
    sheet: str | None = None,
    last_row: str | None = None,
    encoding: str | None = None,
    missing: str | Sequence[str] | None = None,
) -> Forecasts:
    """Read a CSV, xlsx or Parquet file, or a pandas or polars frame.

    The experts are the columns in `use`, or else the numeric ones that neither number nor date the rows.
    The options settle what a table leaves open: `decimal` is "point" or "comma"; `dates` is "day-first",
    "month-first" or "unchecked"; `sheet` names a workbook's sheet; `last_row` is "data" or "total";
    `encoding` is that of a text file; `missing` gives words or numbers that stand for a blank.

    >>> import polars as pl
    >>> frame = pl.DataFrame({"day": ["2024-05-01", "2024-05-02"], "Y": [3, 5], "a": [2.5, None]})
    >>> table = read_forecasts(frame, "y")
    >>> table.experts, table.advice.tolist(), table.labels
    (('a',), [[2.5], [nan]], ('2024-05-01', '2024-05-02'))
    """
    if dates not in (None, *ORDERS):
        raise unknown("order of dates", dates, ORDERS)
    notes: list[str] = []
    outcome = str(outcome)
    table = open_grid(source, sheet, lambda grid: _has_table(grid, outcome), notes, encoding, missing)
    if not table.is_named:
        table = without_empty_rows(table)
        header = find_header(table, outcome)
        table = cut_table(table, header, header + 1, notes)
        table = table.without(np.flatnonzero(np.all([column.blank for column in table.columns], axis=0)))
        if not len(table):
            raise InputError(f"{table.places.source} has no rows of data.")
    _find(table, outcome)
    table = _with_every_column_named(without_totals(table, last_row, notes), use)
    target = _find(table, outcome)
    experts, carried = _sort_columns(table, target, _chosen(table, target, use), notes)
    _check_names(table, [target, *experts, *carried])
    values = to_numbers(table, [target, *experts], decimal)
    if all(column.blank.all() for column in experts):
        raise InputError(f"{table.places.source} has no column of forecasts beside '{target.name}'.")
    date = next((c for test in (holds_dates, is_numeric_date) for c in carried if test(c)), None)
    if date is not None:
        check_order(table, date, dates, notes)
    elif unread := [column.name for column in carried if is_named_as_date(column)]:
        notes.append(f"The dates in '{unread[0]}' are in no known form, so their order was not checked.")
    _note_gaps(table, [target, *experts], values, notes)
    written = date.text.to_list() if date is not None else [""] * len(table)
    return Forecasts(
        outcome=target.name,
        outcomes=values[:, 0].copy(),
        experts=tuple(column.name for column in experts),
        advice=values[:, 1:].copy(),
        carried={column.name: tuple(column.text.to_list()) for column in carried},
        date=None if date is None else date.name,
        labels=tuple(label or str(number) for number, label in enumerate(written, 1)),
        places=table.places,
        notes=tuple(notes),
    )


def _has_table(grid: Grid, outcome: str) -> bool:
    return bool(rows_naming(grid, outcome)) and sum(bool(c.is_number.any()) for c in grid.columns) > 1


def _find(table: Grid, name: str) -> Column:
    found = [column for column in table.columns if column.name == name]
    found = found or [column for column in table.columns if tidy(column.name) == tidy(name)]
    if not found:
        names = [column.name for column in table.columns if column.name]
        raise InputError(f"{table.places.source}: {unknown('column', name, names)}")
    if len(found) > 1:
        raise InputError(f"{table.places.source} has {len(found)} columns named '{name}'. Rename one.")
    return found[0]


def _check_names(table: Grid, columns: Sequence[Column]) -> None:
    name, count = Counter(column.name for column in columns).most_common(1)[0]
    if count > 1:
        raise InputError(f"{table.places.source} has {count} columns named '{name}'. Rename one.")


def _with_every_column_named(table: Grid, use: Sequence[str] | None) -> Grid:
    """A first column without a name is an index, as pandas and R write it."""
    names = {column.name for column in table.columns}
    columns = []
    for number, column in enumerate(table.columns, 1):
        name = column.name or ("index" if number == 1 and "index" not in names else f"column {number}")
        if not column.name and number > 1 and use is None and column.is_numeric and column.is_number.any():
            complaint = "is in a column without a name. Name the column, or choose the experts with --use."
            raise table.error(int(column.is_number.argmax()), evolve(column, name=name), complaint)
        columns.append(evolve(column, name=name))
    return evolve(table, columns=columns)


def _chosen(table: Grid, target: Column, use: Sequence[str] | None) -> list[Column] | None:
    if use is None:
        return None
    given, known = [use] if isinstance(use, str) else map(str, use), {tidy(c.name) for c in table.columns}
    names = [part for name in given for part in ([name] if tidy(name) in known else name.split(","))]
    chosen = [_find(table, name) for name in names]
    if target in chosen:
        raise InputError(f"'{target.name}' is the outcome, so it cannot also be an expert.")
    return list(dict.fromkeys(chosen))


def _sort_columns(
    table: Grid, target: Column, chosen: list[Column] | None, notes: list[str]
) -> tuple[list[Column], list[Column]]:
    """The experts, and the columns to carry along."""
    experts, carried, unused = list(chosen or []), [], []
    for column in table.columns:
        if column is target or column in experts:
            continue
        if not column.is_numeric:
            carried.append(column)
            has_digit = column.text.str.contains(r"^(?:\W*|[A-Z]{3} )\d").any()
            if chosen is None and (column.is_number.any() or (has_digit and not holds_dates(column))):
                notes.append(f"Column '{column.name}' has numbers among its text, but is not an expert.")
        elif (
            column.is_index or is_numeric_date(column) or (chosen is None and is_counter(table, column, target, notes))
        ):
            carried.append(column)
            notes.append(f"Column '{column.name}' numbers or dates the rows, so it is not an expert.")
        elif chosen is not None:
            unused.append(column.name)
        elif column.blank.all():
            notes.append(f"Column '{column.name}' is entirely blank, so it is not an expert.")
        else:
            experts.append(column)
    if unused:
        notes.append(f"Columns not used: {', '.join(unused)}.")
    return experts, carried


def _note_gaps(table: Grid, columns: Sequence[Column], values: np.ndarray, notes: list[str]) -> None:
    for column, cells in zip(columns, values.T, strict=True):
        if column.blank.any():
            notes.append(f"Column '{column.name}' is blank on {table.places.rows(np.flatnonzero(column.blank))}.")
        coded = np.flatnonzero(np.isin(cells, _CODES_FOR_MISSING))
        if coded.size and coded.size == np.sum(cells < 0):
            notes.append(
                f"Column '{column.name}' has {cells[coded[0]]:.0f} on {table.places.rows(coded)}, which was "
                "read as a number. If it stands for a missing value, leave the cell blank."
            )
