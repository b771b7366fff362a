"""When each forecast was issued and when its outcome was due, as whole numbers that can be compared."""

from typing import NamedTuple

import numpy as np
import polars as pl
from attrs import evolve

from arena.errors import InputError
from arena.readers.panels.layout import UNITS, is_named
from arena.readers.panels.table import Forecasts, first_rows
from arena.readers.tables.cells import Column, distinct, read_column
from arena.readers.tables.dates import came_twice, holds_dates, is_date, moments
from arena.readers.tables.grid import Grid
from arena.readers.tables.numbers import to_numbers

HOUR = 3600 * 10**6
DAY = 24 * HOUR
ONE_DAY, ONE_MONTH = np.timedelta64(1, "D"), np.timedelta64(1, "M")
_DURATION = r"^(?:(\d+) days?,? ?)?(?:(\d+):(\d\d)(?::\d\d)?)?$"
_ZONE = r"(?i):\d\d(?:\.\d+)? ?(?:z|utc|gmt|[+-]\d)"
_MONTHS_IN = {
    r"(?i)q[1-4]": 3,
    r"(?i)^(?:\d{4}[-/m]?\d\d?|\d\d?[-/]\d{4}|[a-z]{3,9}\.?[- ]\d{2,4}|\d{4}[- ][a-z]+)$": 1,
}
_DATES_LIKE_NUMBERS = {
    r"^(?:19|20)\d\d(?:\d\d){1,2}$": "${0}",
    r"^\d\d?\.(?:19|20)\d\d$": "${0}",
    r"^(\d\d?)(\d\d)((?:19|20)\d\d)$": "${1}-${2}-${3}",
}
MOST_DAYS_IN = {"week": 7, "month": 31, "quarter": 92, "year": 366}
_LONGEST = {"minute": HOUR // 60, "hour": HOUR, "day": DAY} | {unit: days * DAY for unit, days in MOST_DAYS_IN.items()}
MONTH = _LONGEST["month"]
LONGEST_HORIZON = 10**6


class Times(NamedTuple):
    ticks: np.ndarray
    """Microseconds, or else millionths of whatever the numbers count."""
    are_dates: bool
    has_zone: bool
    is_doubtful: bool
    """Whether they may be misread, as a short or a fiscal year may, and so should not reorder rows."""


def as_time(column: Column) -> Column:
    """With dates such as 20210131 or 01.2021 as dates, though they look like numbers, and d_1, d_2 as numbers."""
    if column.is_numeric:
        for pattern, spelling in _DATES_LIKE_NUMBERS.items():
            if (
                column.text.str.contains(pattern).all()
                and is_date(text := column.text.str.replace(pattern, spelling)).all()
            ):
                nothing = np.full(len(text), np.nan)
                return evolve(column, cells=text, point=nothing, comma=nothing)
        return column
    if column.text.str.contains(r"^\d{4}-\d\d-\d\d/\d{4}-\d\d-\d\d$").all():  # A week, as pandas writes it.
        return evolve(column, cells=column.text.str.slice(-10))
    prefixes = column.text.str.extract(r"^([A-Za-z_ ]+)\d+$")
    if prefixes.null_count() or prefixes.n_unique() > 1 or holds_dates(column):
        return column
    return read_column(column.text.str.strip_prefix(prefixes[0]), name=column.name)


def times_of(table: Forecasts, name: str, order: str | None) -> Times:
    grid, column, places = _distinct_cells(table, name)
    column = as_time(column)
    found = ends_of(grid, column, order)
    if np.isnat(found).any():
        first = min(np.flatnonzero(np.isnat(found)).tolist(), key=grid.places.numbers.__getitem__)
        raise grid.error(first, column, "is not a date, and the rows are put in order by this column.")
    has_zone, has_year = (column.text.str.contains(pattern).any() for pattern in (_ZONE, r"\d{4}"))
    return Times(found.astype(np.int64)[places], not column.is_numeric, has_zone, not (column.is_numeric or has_year))


def ends_of(table: Grid, column: Column, order: str | None) -> np.ndarray:
    """A column's dates as datetime64[us], or NaT, with each period at its last day."""
    found = moments(table, column, order, [])
    return found if column.is_numeric else _at_their_ends(column.text.filter(~column.blank), found)


def _at_their_ends(text: pl.Series, starts: np.ndarray) -> np.ndarray:
    """The outcome of a week, a month or a quarter is not known before its last day."""
    if text.str.contains(r"(?i)^\d{4}[- ]?w\d\d?$").all():
        return starts + 6 * ONE_DAY
    for pattern, months in _MONTHS_IN.items():
        if text.str.contains(pattern).all():
            return (starts.astype("datetime64[M]") + months * ONE_MONTH).astype(starts.dtype) - ONE_DAY
    return starts


def durations_in(table: Forecasts, name: str) -> tuple[np.ndarray, int | None]:
    """A column's horizons, and their unit in microseconds if the column or its name has one."""
    grid, column, places = _distinct_cells(table, name)
    if column.blank.any():
        raise grid.error(int(column.blank.argmax()), column, "is blank, and the rows are told apart by this column.")
    if column.text.str.contains(_DURATION).all():
        parts = column.text.str.extract_groups(_DURATION).struct.unnest().cast(pl.Float64).fill_null(0).to_numpy()
        hours = (parts @ [24, 1, 1 / 60])[places]
        return (hours, HOUR) if (hours % 24).any() else (hours / 24, DAY)
    with_units = column.text.str.replace(r"(?i)^d\+(\d+)$", "${1}d").str.replace(r"(?i) ahead\b.*", "")
    for word, pattern in UNITS.items():
        if with_units.str.contains(rf"(?i)^\d+ ?{pattern}$").all():
            return with_units.str.extract(r"(\d{1,6})").cast(pl.Float64).to_numpy()[places], _LONGEST[word]
    if not column.is_numeric:
        raise grid.error(
            0, column, "is no horizon that can be read. Give --issued or --delay, or --exclude the column."
        )
    ahead = numbers_of(table, name)
    if (too_far := abs(ahead) > LONGEST_HORIZON).any():
        raise InputError(f"{table.place(int(too_far.argmax()), name)}: the limit is {LONGEST_HORIZON:,}.")
    in_a_name = r".*(?:_|lead|horizon|time){0}|{0}_(?:ahead|out)"
    named = (word for word, unit in UNITS.items() if is_named(column, in_a_name.format(unit)))
    return ahead, None if is_named(column, "h_ahead") else next(map(_LONGEST.get, named), None)


def numbers_of(table: Forecasts, name: str) -> np.ndarray:
    grid, column, places = _distinct_cells(table, name)
    return to_numbers(evolve(grid, favours_point=True), [column], None)[places, 0]


def levels_of(table: Forecasts, name: str) -> np.ndarray:
    """Rounded, since a program may write 0.1 as 0.10000000149."""
    levels = numbers_of(table, name).round(6)
    if (wrong := np.flatnonzero(~((levels > 0) & (levels < 1)))).size:
        cell = table.carried[name][wrong[0]]
        raise InputError(
            f"{table.place(wrong[0], name)}: {cell[:40]!r} is not a level between 0 and 1, such as 0.9. "
            "Delete the rows that hold no quantile."
        )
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
    at_an_end = (end == last) | (end + ONE_DAY == last + ONE_MONTH)
    if (at_an_end | (end - last == start - first)).all():
        return (last - first).astype(float), "month"
    if step <= DAY + HOUR and np.is_busday(end).all():
        return np.busday_count(start + ONE_DAY, end + ONE_DAY).astype(float), "working day"
    return (end - start).astype(float), "day"


def is_repeated_hour(repeated: np.ndarray, all_ticks: np.ndarray) -> bool:
    """Whether these times come twice on a local clock that is put back, in a table that tells hours apart."""
    is_hourly = np.diff(np.unique(all_ticks)).min(initial=DAY) <= HOUR
    return is_hourly and all(came_twice(time, time) for time in np.unique(repeated).astype("datetime64[us]").tolist())


def column_of(table: Forecasts, name: str) -> Column:
    """With each value once."""
    return _distinct_cells(table, name)[1]


def _distinct_cells(table: Forecasts, name: str) -> tuple[Grid, Column, np.ndarray]:
    values, places = distinct(pl.Series(table.carried[name], dtype=pl.String))
    column = read_column(values, name=name)
    return Grid([column], evolve(table.places, numbers=table.places.numbers[first_rows(places)])), column, places
