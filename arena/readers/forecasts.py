"""A table of outcomes and forecasts: a row a round, a column an expert."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from attrs import evolve

from arena.errors import InputError, unknown
from arena.readers.panels.dating import with_dates
from arena.readers.panels.doubts import refuse_doubtful
from arena.readers.panels.experts import only_forecasts, sort_columns
from arena.readers.panels.layout import (
    AS_THEY_COME,
    LEVEL,
    SEVERAL,
    Layout,
    as_in_table,
    find,
    has_column,
    is_named,
    listed,
)
from arena.readers.panels.long import widened
from arena.readers.panels.table import Forecasts, as_cells
from arena.readers.panels.times import as_time
from arena.readers.tables.cells import Column, read_column
from arena.readers.tables.counters import is_named_as_date
from arena.readers.tables.dates import ORDERS, check_order, is_date
from arena.readers.tables.grid import Grid
from arena.readers.tables.layout import cut_table, find_header, rows_naming, without_empty_rows
from arena.readers.tables.numbers import to_numbers
from arena.readers.tables.sources import open_grid
from arena.readers.tables.totals import without_totals

_CODES_FOR_MISSING = (-999, -9999, -99999)
_MOST_GAPS_NOTED = 4


def read_forecasts(
    source: object,
    outcome: str,
    use: Sequence[str] | None = None,
    layout: Layout = Layout(),  # noqa: B008
    earlier: Forecasts | None = None,
    *,
    decimal: str | None = None,
    dates: str | None = None,
    sheet: str | None = None,
    last_row: str | None = None,
    encoding: str | None = None,
    missing: str | Sequence[str] | None = None,
) -> Forecasts:
    """Read a CSV, xlsx or Parquet file, or a pandas or polars frame.

    The experts are the columns in `use`, or else the numeric ones that hold forecasts. In a table that continues an
    `earlier` one, a column means what it meant there, and there may be outcomes alone.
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
    outcome, use = str(outcome), use if use is None else [use] if isinstance(use, str) else [*map(str, use)]
    table = open_grid(source, sheet, lambda grid: _has_table(grid, outcome), notes, encoding, missing)
    if not table.is_named:
        table = without_empty_rows(table)
        header = find_header(table, outcome)
        table = cut_table(table, header, header + 1, notes)
        table = table.without(np.flatnonzero(np.all([column.blank for column in table.columns], axis=0)))
        if not len(table):
            raise InputError(f"{table.places.source} has no rows of data.")
    table = _with_outcome(table, outcome, earlier)
    table = _with_every_column_named(table, use or layout.value_column)
    layout = as_in_table(table, layout if earlier is None else _of_those_present(table, layout))
    table = _without_totals(table, layout, last_row, notes)
    target = find(table, outcome)
    experts, carried, layout = _columns(table, target, use, layout, earlier, notes)
    outcomes = to_numbers(table, [target], decimal)[:, 0]
    advice = to_numbers(table, experts, decimal) if experts else np.empty((len(table), 0))
    if earlier is None and all(column.blank.all() for column in experts):
        raise InputError(f"{table.places.source} has no column of forecasts beside '{target.name}'.")
    names, sure = tuple(column.name for column in experts), earlier.experts if earlier else ()
    cells = {column.name: as_cells(column.text) for column in carried}
    read = Forecasts(target.name, outcomes, names, advice, cells, layout, table.places, ())
    layout = with_dates(table, read, carried, dates)
    if layout.dated and layout.is_one_run_of_dates and not (layout.expert_column or earlier):
        _check_order(table, as_time(find(table, layout.dated)), dates, [] if layout.parts else notes)
    elif not layout.dated and (unread := [column.name for column in carried if is_named_as_date(column)]):
        notes.append(f"The dates in '{unread[0]}' are in no known form, so their order was not checked.")
    for name in layout.by if not layout.quantile else ():
        if is_named(name, LEVEL) and (find(table, name).point < 1).all():
            notes.append(f"If '{name}' holds the levels of quantiles, give it to --quantile, for their own losses.")
    _note_gaps(table, [target, *experts], [outcomes, *advice.T], notes)
    if use is None and not layout.expert_column:
        refuse_doubtful(table.places.source, names, outcomes, advice, sure)
    read = evolve(read, layout=layout, notes=(*notes,))
    return widened(read, use, sure) if layout.expert_column else read


def _has_table(grid: Grid, outcome: str) -> bool:
    return bool(rows_naming(grid, outcome)) and sum(bool(c.is_number.any()) for c in grid.columns) > 1


def _with_outcome(table: Grid, name: str, earlier: Forecasts | None) -> Grid:
    """True and false, or yes and no, are 1 and 0. New rows may lack the column, unless another may be it."""
    if earlier and not has_column(table, name):
        known = {"", *earlier.experts, *earlier.carried, earlier.layout.expert_column, earlier.layout.value_column}
        names = [column.name for column in table.columns]
        if known.issuperset(only_forecasts(names, [each.lower() for each in names], (), [])):
            return evolve(table, columns=[*table.columns, read_column(pl.Series([""] * len(table)), name=name)])
        raise InputError(
            f"{table.places.source} has no column '{name}'. Give the outcomes that name or, if there are none yet, "
            "add an empty column."
        )
    target = find(table, name)
    if target.is_number.any():
        return table
    digits = target.text.str.replace("(?i)^(?:true|yes|t|y)$", "1").str.replace("(?i)^(?:false|no|f|n)$", "0")
    bits = read_column(digits, name=target.name)
    bits = evolve(bits, blank=target.blank)
    return evolve(table, columns=[bits if column is target else column for column in table.columns])


def _check_names(table: Grid, columns: Sequence[Column]) -> None:
    name, count = Counter(column.name for column in columns).most_common(1)[0]
    if count > 1:
        raise InputError(f"{table.places.source} has {count} columns named '{name}'. Rename one.")


def _with_every_column_named(table: Grid, chosen: object) -> Grid:
    """A first column without a name is an index, as pandas and R write it."""
    names = {column.name for column in table.columns}
    columns = []
    for number, column in enumerate(table.columns, 1):
        name = column.name or ("index" if number == 1 and "index" not in names else f"column {number}")
        if not column.name and number > 1 and not chosen and column.is_numeric and column.is_number.any():
            complaint = "is in a column without a name. Name the column, or choose the experts with --use."
            raise table.error(int(column.is_number.argmax()), evolve(column, name=name), complaint)
        columns.append(evolve(column, name=name))
    return evolve(table, columns=columns)


def _of_those_present(table: Grid, layout: Layout) -> Layout:
    """A table of outcomes alone lacks the columns that describe forecasts."""
    roles = ("issued", "horizon", "quantile", "expert_column", "value_column")
    absent: dict[str, Any] = {role: None for role in roles if not has_column(table, getattr(layout, role) or "")}
    by = [name for name in layout.by if name != layout.horizon or has_column(table, name)]
    return evolve(layout, by=(*by,), **absent)


def _without_totals(table: Grid, layout: Layout, last_row: str | None, notes: list[str]) -> Grid:
    """A series or a model may well be named Total. Where every row has a series and a date, none is a total."""
    if layout.by and layout.dated and last_row is None:
        date = find(table, layout.dated)
        if not date.blank.any() and is_date(date.text.unique()).all():
            return table
    others = [column for column in table.columns if column.name not in (*layout.by, layout.expert_column)]
    kept = without_totals(evolve(table, columns=others), last_row, notes).places.numbers
    return table if len(kept) == len(table) else table.take(np.flatnonzero(np.isin(table.places.numbers, kept)))


def _columns(
    table: Grid, target: Column, use: Sequence[str] | None, layout: Layout, earlier: Forecasts | None, notes: list[str]
) -> tuple[list[Column], list[Column], Layout]:
    """The experts, the columns to carry along, and the layout with the excluded columns as they are spelled."""

    def columns(names: Sequence[str], may_lack: object) -> list[Column]:
        given = listed(names, [column.name for column in table.columns])
        return list(dict.fromkeys(find(table, name) for name in given if not may_lack or has_column(table, name)))

    excluded = [column.name for column in columns(layout.exclude, earlier or layout.expert_column)]
    unmatched = [name for name in listed(layout.exclude, excluded) if not has_column(table, name)]
    layout = evolve(layout, exclude=(*excluded, *unmatched))
    chosen = (
        [find(table, layout.value_column)] if layout.value_column else None if use is None else columns(use, earlier)
    )
    if target in (chosen or ()) or target.name in (*layout.keys, layout.expert_column):
        raise InputError(f"'{target.name}' is the outcome, so it cannot also be an expert or describe the rows.")
    chosen = chosen and [column for column in chosen if column.name not in excluded]
    if both := [column.name for column in chosen or () if column.name in layout.keys]:
        raise InputError(f"'{both[0]}' describes the rows, so it cannot also be an expert.")
    named = {*layout.keys, *excluded, str(layout.expert_column), *(earlier.carried if earlier else ())}
    experts, carried = sort_columns(table, target, chosen, earlier.experts if earlier else (), named, notes)
    _check_names(table, [target, *experts, *carried])
    return experts, carried, layout


def _check_order(table: Grid, date: Column, order: str | None, notes: list[str]) -> None:
    """Sorting would make one series of several, and let a forecast learn its own outcome."""
    try:
        check_order(table, date, order, notes)
    except InputError as error:
        fault, sorting, _ = str(error).partition(" Sort the rows")
        if sorting and date.text.filter(~date.blank).is_duplicated().any():
            raise InputError(f"{fault} {SEVERAL} {AS_THEY_COME}") from None
        raise InputError(f"{error} {SEVERAL}" if sorting else fault) from None


def _note_gaps(table: Grid, columns: Sequence[Column], values: list[np.ndarray], notes: list[str]) -> None:
    gapped = sum(bool(column.blank.any()) for column in columns[1:])
    if gapped > _MOST_GAPS_NOTED:
        notes.append(f"{gapped} of the {len(columns) - 1} experts have blanks, where they sleep.")
    for column, cells in zip(columns, values, strict=True):
        if column.blank.any() and (column is columns[0] or gapped <= _MOST_GAPS_NOTED):
            notes.append(f"Column '{column.name}' is blank on {table.places.rows(np.flatnonzero(column.blank))}.")
        coded = np.flatnonzero(np.isin(cells, _CODES_FOR_MISSING))
        if coded.size and coded.size == np.sum(cells < 0):
            notes.append(
                f"Column '{column.name}' has {cells[coded[0]]:.0f} on {table.places.rows(coded)}, which was "
                "read as a number. If it stands for a missing value, leave the cell blank."
            )
