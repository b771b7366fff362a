"""A date that is spread over several columns: a year and a month, say, or a day and its hour."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl
from attrs import evolve

from arena.readers.panels.layout import ISSUE, is_named
from arena.readers.panels.table import Forecasts
from arena.readers.panels.times import DAY, HOUR, ONE_DAY, ONE_MONTH, Times, as_time, column_of, numbers_of, times_of
from arena.readers.tables.cells import Column
from arena.readers.tables.dates import holds_dates

NAMES = {
    "year": r"year|yr|jahr|année",
    "quarter": r"quarter|qtr",
    "month": r"month|monat|mois",
    "week": r"(?:epi_?|iso_?)?week",
    "day": r"day",
    "day of the year": r"doy|day_?of_?year",
    "hour": r"hour(?:_?(?:ending|beginning|of_day))?|he|hr|time|(?:settlement_)?period",
    "minute": r"minute",
}
"""From the longest part to the shortest."""
_LARGEST = {"year": 2999, "quarter": 4, "month": 12, "week": 53, "day": 31, "day of the year": 366, "minute": 59}
_CLOCK = r"(?i)^\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?$"
_IN_WORDS = {"month": r"(?i)^(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*$", "quarter": r"(?i)^q[1-4]$"}
_AFTER_A_YEAR = (("month", "day"), ("day of the year",), ("week",), ("month",), ("quarter",))


def parts_among(columns: Sequence[Column]) -> dict[str, Column]:
    """The first column for each part that has one."""
    return {part: found[0] for part in NAMES if (found := [column for column in columns if _is_part(column, part)])}


def _is_part(column: Column, part: str) -> bool:
    if column.blank.any() or is_named(column, ISSUE):
        return False
    if part == "hour" and not column.is_numeric:
        return bool(column.text.str.contains(_CLOCK).all())
    if not is_named(column, NAMES[part]):
        return False
    if not column.is_number.all():
        return part in _IN_WORDS and bool(column.text.str.contains(_IN_WORDS[part]).all())
    least = 1000 if part == "year" else 0
    return bool(((column.point >= least) & (column.point <= _LARGEST.get(part, 2400)) & (column.point % 1 == 0)).all())


def is_year(column: Column) -> bool:
    return _is_part(_without_prefix(column), "year")


def _without_prefix(column: Column) -> Column:
    return evolve(column, name=re.sub(r"(?i)^target[_ .-]?", "", column.name))


def _has_clock(dates: pl.Series) -> bool:
    """Whether any has a time of day other than midnight."""
    return bool(dates.str.contains(r"\d[T ,]+[\d:]*[1-9][\d:]*:|:[\d:]*[1-9]").any())


def completing(dated: Column, columns: Sequence[Column]) -> dict[str, str]:
    """The names of the columns that complete the date, by their parts."""
    others = {column: column for column in columns if column.name != dated.name}
    if is_year(dated) and not _is_part(dated, "year"):  # Then target_month goes with target_year, and month does not.
        others = {plain: column for column in others if (plain := _without_prefix(column)).name != column.name}
    parts = {part: others[column] for part, column in parts_among([*others]).items()}
    calendar: tuple[str, ...] = ()
    if is_year(dated):
        calendar = next((each for each in _AFTER_A_YEAR if set(each) <= parts.keys()), ())
        has_days = any(part.startswith("day") for part in calendar)
    else:
        has_days = holds_dates(dated) and not _has_clock(dated.text)
    clock = [part for part in ("hour", "minute") if has_days and "hour" in parts and part in parts]
    return {part: parts[part].name for part in (*calendar, *clock)}


def due_of(table: Forecasts, order: str | None) -> Times:
    """When each row's outcome is due."""
    due, parts = days_of(table, order), table.layout.parts
    # The parts may have been found in a few new rows, which are all at midnight.
    if "hour" not in parts or _has_clock(pl.Series(table.carried[str(table.date)])):
        return due
    return due._replace(ticks=due.ticks + _into_the_day(table), is_doubtful=True)


def days_of(table: Forecasts, order: str | None) -> Times:
    """The same, without the columns for the time of day."""
    parts, name = table.layout.parts, str(table.layout.dated)
    if "month" in parts or "quarter" in parts:
        pieces = [
            table.carried[name],
            *(table.carried[parts[part]] for part in ("quarter", "month", "day") if part in parts),
        ]
        joint = "Q" if "quarter" in parts else "-"
        due = _written(
            table,
            name,
            [joint.join(cell.lstrip("Qq").removesuffix(".0") for cell in row) for row in zip(*pieces, strict=True)],
        )
    elif "week" in parts or "day of the year" in parts:
        due = _written(table, name, [f"{year.removesuffix('.0')}-01-01" for year in table.carried[name]])
        due = due._replace(ticks=due.ticks + _into_the_year(table))
    else:
        return _year_ends(table, times_of(table, name, order))
    return due._replace(is_doubtful=True)


def starts_of(table: Forecasts) -> np.ndarray:
    """For a year and its parts, the earliest day on which each row's period may start."""
    parts, ends = table.layout.parts, days_of(table, None).ticks.astype("datetime64[us]")
    if "day" in parts or "day of the year" in parts:
        return ends
    if "week" in parts:
        return ends - 15 * ONE_DAY
    months = 1 if "month" in parts else 3 if "quarter" in parts else 12
    return ends.astype("datetime64[M]") - (months - 1) * ONE_MONTH


def _year_ends(table: Forecasts, due: Times) -> Times:
    """A year is a number like any step, unless it is compared with a date of issue. Then it counts as its last day."""
    name, issued = str(table.date), table.layout.issued
    if due.are_dates or issued is None or not holds_dates(as_time(column_of(table, issued))):
        return due
    if not is_year(column_of(table, name)):
        return due
    return _written(table, name, [f"{year.removesuffix('.0')}-12-31" for year in table.carried[name]])


def _written(table: Forecasts, name: str, cells: Sequence[str]) -> Times:
    return times_of(evolve(table, carried={name: tuple(cells)}), name, "day-first")


def _into_the_year(table: Forecasts) -> np.ndarray:
    """Weeks are numbered in several ways. In none of them does week w end later than 7 w + 2 days into the year."""
    parts = table.layout.parts
    if "week" not in parts:
        return (numbers_of(table, parts["day of the year"]).astype(np.int64) - 1) * DAY
    return (np.maximum(7 * numbers_of(table, parts["week"]) + 2, 8.5) * DAY).astype(np.int64)


def _into_the_day(table: Forecasts) -> np.ndarray:
    """The hour may also be a time such as 14:30 or 1430, or the number of a half or a quarter of an hour."""
    parts = table.layout.parts
    if ":" in table.carried[parts["hour"]][0]:
        return _written(table, parts["hour"], [f"1970-01-01 {cell}" for cell in table.carried[parts["hour"]]]).ticks
    hours = numbers_of(table, parts["hour"])
    if hours.max() > 100:
        hours = hours // 100 + hours % 100 / 60
    elif hours.max() > 25:
        hours = hours / (2 if hours.max() <= 50 else 4)
    hours = np.where(hours > 24, 24 + (hours - 24) / 100, hours)  # The day on which the clocks go back has 25.
    minutes = numbers_of(table, parts["minute"]) if "minute" in parts else 0
    return np.round(hours * HOUR + minutes * HOUR / 60).astype(np.int64)
