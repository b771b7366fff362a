"""When each forecast was issued and when its outcome was due, as whole numbers that can be compared."""

from typing import NamedTuple

import numpy as np
import polars as pl
from attrs import evolve

from arena.errors import InputError
from arena.readers.panels.table import Forecasts, first_rows
from arena.readers.tables.cells import Column, distinct, read_column
from arena.readers.tables.dates import came_twice, is_date, moments
from arena.readers.tables.grid import Grid
from arena.readers.tables.numbers import to_numbers

HOUR = 3600 * 10**6
DAY = 24 * HOUR


class Times(NamedTuple):
    ticks: np.ndarray
    """Microseconds, or else millionths of whatever the numbers count."""
    are_dates: bool


def times_of(table: Forecasts, name: str, order: str | None) -> Times:
    grid, column, places = _distinct_cells(table, name)
    if (
        column.is_numeric
        and column.text.str.contains(r"^(?:19|20)\d\d(?:\d\d){1,2}$").all()
        and is_date(column.text).all()
    ):
        nothing = np.full(len(grid), np.nan)  # They are yyyymmdd or yyyymm, whose differences as numbers mean little.
        column = evolve(column, point=nothing, comma=nothing)
    found = moments(grid, column, order, [])
    if np.isnat(found).any():
        first = min(np.flatnonzero(np.isnat(found)).tolist(), key=grid.places.numbers.__getitem__)
        raise grid.error(first, column, "is not a date, and the rows are put in order by this column.")
    return Times(found.astype(np.int64)[places], not column.is_numeric)


def numbers_of(table: Forecasts, name: str) -> np.ndarray:
    grid, column, places = _distinct_cells(table, name)
    return to_numbers(evolve(grid, favours_point=True), [column], None)[places, 0]


def levels_of(table: Forecasts, name: str) -> np.ndarray:
    levels = numbers_of(table, name)
    if (wrong := np.flatnonzero(~((levels > 0) & (levels < 1)))).size:
        cell = table.carried[name][wrong[0]]
        raise InputError(f"{table.place(wrong[0], name)}: {cell[:40]!r} is not a level between 0 and 1, such as 0.9.")
    return levels


def horizons_of(issued: Times, due: Times) -> tuple[np.ndarray, str]:
    """How far ahead each forecast looks, and the unit. Months differ in length, and some calendars skip weekends."""
    ahead = due.ticks - issued.ticks
    if not due.are_dates:
        return ahead / 10**6, "step"
    step = np.diff(np.unique(due.ticks)).min(initial=DAY)
    if step < DAY - HOUR:
        return ahead / HOUR, "hour"
    # Midnight in a time zone is another day's evening in UTC.
    start, end = (((each.ticks + DAY // 2 - 1) // DAY).astype("datetime64[D]") for each in (issued, due))
    first, last = start.astype("datetime64[M]"), end.astype("datetime64[M]")
    at_an_end = (end == last) | (end + 1 == last + 1)
    if (at_an_end | (end - last == start - first)).all():
        return (last - first).astype(float), "month"
    if step <= DAY + HOUR and np.is_busday(end).all():
        return np.busday_count(start + 1, end + 1).astype(float), "working day"
    return (end - start).astype(float), "day"


def is_repeated_hour(repeated: np.ndarray, all_ticks: np.ndarray) -> bool:
    """Whether these times come twice on a local clock that is put back, in a table that tells hours apart."""
    is_hourly = np.diff(np.unique(all_ticks)).min(initial=DAY) <= HOUR
    return is_hourly and all(came_twice(time, time) for time in np.unique(repeated).astype("datetime64[us]").tolist())


def _distinct_cells(table: Forecasts, name: str) -> tuple[Grid, Column, np.ndarray]:
    values, places = distinct(pl.Series(table.carried[name], dtype=pl.String))
    column = read_column(values, name=name)
    return Grid([column], evolve(table.places, numbers=table.places.numbers[first_rows(places)])), column, places
