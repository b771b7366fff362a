"""A table's dates, horizons and levels as numbers that can be compared, and the moment at which each period ends."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl
from attrs import evolve

from arena.errors import InputError
from arena.forecasting.reading.table import Forecasts, first_rows, groups_of, least_in_group
from arena.tables.cells import Column, read_column
from arena.tables.dates import as_time, came_twice, has_clock, has_zone, last_days, moments
from arena.tables.grid import Grid, plain_name
from arena.tables.numbers import to_numbers

HOUR = 3600 * 10**6  # In microseconds, as all times here.
DAY = 24 * HOUR
MONTH = 31 * DAY
UNITS = {
    "min(?:ute)?s?": HOUR // 60,
    "h(?:(?:ou)?rs?)?": HOUR,
    "d(?:ays?)?": DAY,
    "w(?:(?:ee)?ks?)?": 7 * DAY,
    "months?": MONTH,
    "quarters?": 92 * DAY,
    "years?": 366 * DAY,
}
"""How each unit of a horizon is spelled, and its greatest length."""
GAP = 1.5  # A step this many times a series' usual one has skipped a period.
LONGEST_HORIZON = 10**6
_A_DAY, _A_MONTH = np.timedelta64(1, "D"), np.timedelta64(1, "M")
_DURATION = r"^(?:(\d+) days?,? ?)?(?:(\d+):(\d\d)(?::\d\d)?)?$"


class Times(NamedTuple):
    """A time for each row, in microseconds, or for steps in millionths of a step."""

    ticks: np.ndarray
    last_days: np.ndarray
    """For periods that are written as such, as in 2024-03, the last day of each. Otherwise the same as `ticks`."""
    are_dates: bool
    has_clock: bool
    has_unread: bool = False


def column_of(table: Forecasts, name: str) -> tuple[Grid, Column, np.ndarray]:
    """Return a carried column with each value once, a grid that says where each first stands, and each row's value."""
    values, rows = table.values(name)
    column = read_column(values, name=name)
    return Grid([column], evolve(table.places, numbers=table.places.numbers[first_rows(rows)])), column, rows


def times_of(table: Forecasts, name: str) -> Times:
    """Read a column of dates or steps. In a table without issues, a row with no date follows the row above it."""
    if ("times", name) in table.cache:
        return table.cache["times", name]
    grid, column, rows = column_of(table, name)
    column, is_for_order = as_time(column), not (table.roles.made or table.roles.horizon)
    starts = moments(grid, column, table.date_order, is_for_order)
    ticks, last = starts.astype(np.int64)[rows], last_days(column, starts).astype(np.int64)[rows]
    if (is_unread := np.isnat(starts)[rows]).any():
        if table.roles.made or is_unread.all() or (np.diff(ticks[~is_unread]) < 0).any():
            complaint = "is not a date, and the rows are put in order by this column. "
            complaint += "Correct it, choose the dated rows with --where, or --exclude the column."
            raise grid.error(rows[is_unread.argmax()], column, complaint)
        above = np.maximum(np.maximum.accumulate(ticks), ticks[~is_unread][0] - DAY)
        ticks = last = np.where(is_unread, above + np.cumsum(is_unread), ticks)
    table.cache["times", name] = Times(ticks, last, not column.is_numeric, has_clock(column.text), is_unread.any())
    return table.cache["times", name]


def due_of(table: Forecasts) -> Times:
    """Return the date of each row's outcome, which may be spread over several columns."""
    parts = table.roles.parts
    due = times_of(table, str(table.roles.dated))
    if due.are_dates and parts.keys() - {"hour", "minute"}:
        due = _within_the_year(table, due)
    if "hour" not in parts or due.has_clock:
        return due
    if ":" in table.carried[parts["hour"]][0]:
        clocks = tuple(f"1970-01-01 {cell}" for cell in table.carried[parts["hour"]])
        into_day = times_of(evolve(table, carried={parts["hour"]: clocks}), parts["hour"]).ticks
    else:
        minutes = 60 * numbers_of(table, parts["hour"])
        minutes += numbers_of(table, parts["minute"]) if "minute" in parts else 0
        # Hours from 24 on keep their order in the last second of their own day.
        into_day = np.minimum(minutes * HOUR / 60, DAY - 10**6 + minutes).astype(np.int64)
    return Times(due.ticks + into_day, due.ticks + into_day, True, True)


def _within_the_year(table: Forecasts, years: Times) -> Times:
    """Complete each row's year by its quarter, month, week or day."""
    count = {part: _count_of(table, name) for part, name in table.roles.parts.items() if part not in ("hour", "minute")}
    length = 3 if "quarter" in count else 1
    months = length * (count.get("quarter", count.get("month", 1)) - 1)
    first = years.ticks.astype("datetime64[us]").astype("datetime64[M]") + months * _A_MONTH
    start, end = (month.astype("datetime64[us]").astype(np.int64) for month in (first, first + length * _A_MONTH))
    if "week" in count:  # However weeks are numbered, week w is over 7 w + 3 days into the year.
        end = start + np.maximum((7 * count["week"] + 3) * DAY, 9 * DAY)
        return Times(end - 7 * DAY, end - DAY, True, False)
    if (days := count.get("day", count.get("day of the year"))) is not None:
        return Times(start + (days - 1) * DAY, start + (days - 1) * DAY, True, False)
    return Times(start, end - DAY, True, False)


def _count_of(table: Forecasts, name: str) -> np.ndarray:
    """Read a part of a date: a number, a quarter such as Q3, or the name of a month."""
    values, rows = table.values(name)
    numbers = values.str.strip_chars_start("Qq").cast(pl.Float64, strict=False)
    numbers = numbers.fill_null((values.str.head(3) + " 1 2000").str.to_date("%b %d %Y", strict=False).dt.month())
    if numbers.null_count():
        raise InputError(f"{table.places.name(int(numbers.is_null().to_numpy()[rows].argmax()), name)} has no number.")
    return numbers.to_numpy().astype(np.int64)[rows]


def period_ends(table: Forecasts, due: Times) -> np.ndarray:
    """Return the moment at which each row's period is over, so that its outcome can be known."""
    if (due.last_days > due.ticks).any():
        return due.last_days + DAY
    if table.roles.dates_mark == "end":
        return due.ticks + DAY if due.are_dates and not due.has_clock else due.ticks
    sources = table.groups(table.roles.sources)
    periods = groups_of([sources, due.ticks], len(table))
    firsts = first_rows(periods)
    ends = due.ticks[firsts] + _lengths(sources[firsts], due.ticks[firsts])
    starts = due.ticks[firsts].astype("datetime64[us]")
    if due.are_dates and (starts == starts.astype("datetime64[M]")).all():  # Before a gap, a month ends as any other.
        ends = (ends + 3 * DAY).astype("datetime64[us]").astype("datetime64[M]").astype(starts.dtype).astype(np.int64)
    return ends[periods]


def _lengths(series: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Return the length of each period, given in order: to the next of its series, or before a gap the usual one.

    >>> _lengths(np.zeros(5, int), np.array([0, 31, 59, 90, 200])).tolist()
    [31, 28, 31, 31, 31]
    """
    steps = np.where(np.diff(series, append=-1) == 0, np.diff(starts, append=0), np.nan)
    frame = pl.DataFrame({"step": steps, "series": series}, nan_to_null=True)
    is_usual = steps < GAP * frame.select(pl.col("step").quantile(0.5, "lower").over("series")).to_series().to_numpy()
    longest = -least_in_group(-np.where(is_usual, steps, 0), series)
    return np.where(is_usual, steps, longest).astype(np.int64)


def require_one_clock(table: Forecasts, made: Times, due: Times) -> None:
    """Refuse dates of issue that cannot be compared with those of the outcomes."""
    names = str(table.roles.made), str(table.roles.dated)
    both = f"{table.places.source}: of '{names[0]}' and '{names[1]}'"
    if made.are_dates != due.are_dates:
        raise InputError(f"{both}, one holds dates and the other numbers. Write both alike, or --exclude one.")
    if has_zone(table.values(names[0])[0]) != has_zone(table.values(names[1])[0]):
        raise InputError(f"{both}, only one has a time zone. Give it to both.")
    if not has_zone(table.values(names[0])[0]) and "utc" in str(names).lower() and "local" in str(names).lower():
        raise InputError(f"{both}, one is in UTC and the other is local. Write their zones, or --exclude one.")


def is_clock_change(repeats: np.ndarray, due: Times) -> bool:
    """Return whether the rows that repeat a time all lie in an hour that a local clock shows twice."""
    if repeats.max() > 1 or not due.has_clock or np.diff(np.unique(due.ticks)).min(initial=DAY) > HOUR:
        return False
    return all(came_twice(time, time) for time in np.unique(due.ticks[repeats > 0]).astype("datetime64[us]").tolist())


def horizons_of(table: Forecasts) -> tuple[np.ndarray, int | None]:
    """Return the column of horizons, and their unit in microseconds if the cells or the column's name have one."""
    name = str(table.roles.horizon)
    grid, column, rows = column_of(table, name)
    if column.blank.any():
        raise grid.error(int(column.blank.argmax()), column, "is blank, and the rows are told apart by this column.")
    if column.text.str.contains(_DURATION).all():
        parts = column.text.str.extract_groups(_DURATION).struct.unnest().cast(pl.Float64).fill_null(0).to_numpy()
        hours = (parts @ [24, 1, 1 / 60])[rows]
        return (hours, HOUR) if (hours % 24).any() else (hours / 24, DAY)
    text = column.text.str.replace(r"(?i)^d\+(\d+)$", "${1}d")
    for spelling, unit in UNITS.items():
        if text.str.contains(rf"(?i)^\d{{1,6}} ?{spelling}(?: ahead\b.*)?$").all():
            return text.str.extract(r"(\d+)").cast(pl.Float64).to_numpy()[rows], unit
    if not column.is_numeric:
        raise grid.error(0, column, "is no horizon that can be read. Give --issued or --delay, or --exclude it.")
    ahead = numbers_of(table, name)
    if (too_far := abs(ahead) > LONGEST_HORIZON).any():
        raise InputError(f"{table.places.name(int(too_far.argmax()), name)}: the limit is {LONGEST_HORIZON:,}.")
    named = (unit for word, unit in UNITS.items() if re.search(rf"_{word}$|^(?!h_){word}_", plain_name(name)))
    return ahead, next(named, None)


def distances_ahead(made: Times, due: Times) -> tuple[np.ndarray, str]:
    """Return how far ahead each forecast looks, and the unit: months, working days, days or hours, whichever fit."""
    ahead = due.last_days - made.last_days
    if not due.are_dates:
        return ahead / 10**6, "step"
    step = np.diff(np.unique(due.ticks)).min(initial=DAY)
    if step < DAY - HOUR:
        return ahead / HOUR, "hour"
    # Midnight in a time zone is another day's evening in UTC.
    start, end = (((each.last_days + DAY // 2 - 1) // DAY).astype("datetime64[D]") for each in (made, due))
    first, last = start.astype("datetime64[M]"), end.astype("datetime64[M]")
    if ((end == last) | (end + _A_DAY == last + _A_MONTH) | (end - last == start - first)).all():
        return (last - first).astype(float), "month"
    if step <= DAY + HOUR and np.is_busday(end).all():
        return np.busday_count(start + _A_DAY, end + _A_DAY).astype(float), "working day"
    return (end - start).astype(float), "day"


def numbers_of(table: Forecasts, name: str) -> np.ndarray:
    """Read a carried column as numbers."""
    grid, column, rows = column_of(table, name)
    return to_numbers(evolve(grid, favours_point=True), [column], None)[rows, 0]


def levels_of(table: Forecasts) -> np.ndarray:
    """Return each row's quantile level, or 0 without any. It is rounded, since 0.1 may be written 0.10000000149."""
    if (name := table.roles.quantile) is None:
        return np.zeros(len(table))
    levels = numbers_of(table, name).round(6)
    if (wrong := np.flatnonzero(~((levels > 0) & (levels < 1)))).size:
        raise InputError(
            f"{table.places.name(wrong[0], name)}: {table.carried[name][wrong[0]][:40]!r} is not a level between 0 "
            "and 1, such as 0.9. Choose the rows of quantiles with --where."
        )
    return levels
