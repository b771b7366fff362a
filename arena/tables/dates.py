"""Dates, read to put rows in order. They are carried along as written."""

import re
import zoneinfo
from datetime import datetime, timedelta
from functools import cache

import numpy as np
import polars as pl
from attrs import evolve

from arena.tables.cells import Column, read_column
from arena.tables.grid import Grid, option

ORDERS = ("day-first", "month-first", "unchecked")

_SAY_WHICH = f"Say which is meant: {option('dates', ORDERS[0])} or {ORDERS[1]}."
_EARLIEST, _LATEST = np.datetime64("1000"), np.datetime64("3000")
_IN_ORDER = {"day-first": ["%d-%m-%y", "%d-%m-%Y"], "month-first": ["%m-%d-%y", "%m-%d-%Y"]}
_DAYS = ["%Y-%m-%d", "%d-%b-%y", "%d-%b-%Y", "%b-%d-%y", "%b-%d-%Y", "%Y-%b-%d", "%d%b%Y", "%Y%m%d"]
_PERIODS = ["%G-w%V-%u", *(f"{month}-%d" for month in ["%Y%m", "%Y-%m", "%Ym%m", "%m-%Y", "%b-%Y", "%Y-%b"])]
_DAY_SPELLINGS = {
    r"^(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d$": "${1}",  # A week, as pandas writes it.
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,\s]+|(?<digit>\d)(st|nd|rd|th)": "${digit}",
    r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*": "${1}",
    r"^[a-z]{3}-\d\d$": "1-${0}",
    r"^\d{4}$": "${0}-1",
    r"w\d": "-${0}",
    **{f"q{quarter}": f"-{month}" for quarter, month in enumerate(["jan", "apr", "jul", "oct"], 1)},
    r"[-/.,\s]+": "-",
    r"^-|^\d\d?-\d\d?-\d$": "",  # 1.2.3 is a version.
    r"$": "-1",  # A period starts on its day 1.
}
_CLOCKS = ["%F %H:%M", "%F %H:%M:%S%.f", "%F %I:%M%p", "%F %I:%M:%S%.f%p"]
_CLOCK_SPELLINGS = {r"^[t,]|\s|z|utc|gmt": "", r"^$": "0:00", r"^": "1970-01-01 ", "01 24:": "02 00:"}
_DATES_LIKE_NUMBERS = {
    r"^(?:19|20)\d\d(?:\d\d){1,2}$": "${0}",
    r"^((?:19|20)\d{6})(\d\d)$": "${1} ${2}:00",
    r"^((?:19|20)\d{6})(\d\d)(\d\d)$": "${1} ${2}:${3}",
    r"^\d\d?\.(?:19|20)\d\d$": "${0}",
    r"^(\d\d?)(\d\d)((?:19|20)\d\d)$": "${1}-${2}-${3}",
}
SERIAL_DAYS = (20_000, 80_000)  # A spreadsheet's numbers for the days from 1954 to 2119.
_WEEK = r"(?i)^(?:\d{4}[- ]?w\d\d?|\d{4}-\d\d-\d\d/\d{4}-\d\d-\d\d)$"
_MONTHS_IN = {
    r"^\d{4}$": 12,
    r"(?i)q[1-4]": 3,
    r"(?i)^(?:\d{4}[-/m]?\d\d?|\d\d?[-/.]\d{4}|[a-z]{3,9}\.?[- ]\d{2,4}|\d{4}[- ][a-z]+)$": 1,
}


def _to_moments(text: pl.Series, order: str) -> np.ndarray:
    """Read dates under one order of day and month. Days and clocks are parsed apart, since few of either are
    distinct.
    """
    text = _with_colons(text)
    clocks = text.str.extract(r"(?:[Tt]|[,\s]+)\d\d?:\d\d.*$", 0).fill_null("")
    days = pl.select(pl.lit(text).str.strip_suffix(pl.lit(clocks))).to_series()
    day = _parse(days, _DAY_SPELLINGS, [f"{form}-1" for form in _IN_ORDER[order] + _DAYS] + _PERIODS)
    clock = _parse(clocks, _CLOCK_SPELLINGS, _CLOCKS + [f"{form}%#z" for form in _CLOCKS])
    return day + (clock - np.datetime64("1970-01-01"))


def _with_colons(text: pl.Series) -> pl.Series:
    """Respell clocks without a colon, as in 2024-02-27T06Z and 20240227_0600."""
    text = text.str.replace(r"(\d{8}|\d{4}-\d\d-\d\d)[T_](\d\d)(Z?)$", "${1}T${2}:00${3}")
    return text.str.replace(r"(\d{8})[T_](\d\d)(\d\d)(Z?)$", "${1}T${2}:${3}${4}")


def _parse(text: pl.Series, spellings: dict[str, str], formats: list[str]) -> np.ndarray:
    """Respell each distinct cell, and read it in the first format that fits, or as NaT."""
    distinct = text.unique()
    plain = distinct.str.to_lowercase()
    for pattern, spelling in spellings.items():
        plain = plain.str.replace_all(pattern, spelling)
    found = np.full(len(plain), "NaT", "datetime64[us]")
    for form in formats:
        if (unread := np.flatnonzero(np.isnan(found))).size:
            tried = plain[unread].str.to_datetime(form, time_unit="us", time_zone="UTC", strict=False).to_numpy()
            found[unread] = np.where((tried >= _EARLIEST) & (tried < _LATEST), tried, found[unread])
    return found[text.cast(pl.Enum(distinct)).to_physical().to_numpy()]


def is_date(text: pl.Series) -> np.ndarray:
    """Return which cells are dates, in either order of day and month."""
    return ~np.all([np.isnan(_to_moments(text, order)) for order in _IN_ORDER], axis=0)


def holds_dates(column: Column) -> bool:
    """Return whether most of a column's first cells are dates, and not numbers."""
    return not column.is_numeric and bool(is_date(column.text.filter(~column.blank).head(200)).mean() >= 0.5)


def as_time(column: Column) -> Column:
    """Return a column of times with numbers that spell dates as dates, and with steps such as d_12 as numbers.

    >>> as_time(read_column(pl.Series(["45292", "45293.5"]))).text.to_list()
    ['2024-01-01 00:00:00', '2024-01-02 12:00:00']
    """
    if not column.is_number.any():
        prefixes = column.text.str.extract(r"^([A-Za-z_ ]+)\d+$")
        if prefixes.null_count() or prefixes.n_unique() > 1 or holds_dates(column):
            return column
        return read_column(column.text.str.strip_prefix(prefixes[0]), name=column.name)
    numbers, text = column.numbers[column.is_number], column.text.filter(column.is_number).str.strip_suffix(".0")
    if numbers.min() > SERIAL_DAYS[0] and numbers.max() < SERIAL_DAYS[1]:
        times = np.datetime64("1899-12-30", "ms") + 1000 * (numbers * 86_400).round().astype(np.int64)
        spelled = [pl.Series(times).dt.to_string("%F %T")]
    else:
        forms = _DATES_LIKE_NUMBERS | ({r"^[12]\d{3}$": "${0}"} if re.search("(?i)year|yr", column.name) else {})
        spelled = [text.str.replace(form, date) for form, date in forms.items() if text.str.contains(form).all()]
    for dates in spelled:
        if is_date(dates).all():
            nothing, cells = np.full(len(column.blank), np.nan), column.text.clone()
            return evolve(
                column, cells=cells.scatter(np.flatnonzero(column.is_number), dates), point=nothing, comma=nothing
            )
    return column


def moments(table: Grid, column: Column, order: str | None, is_for_order: bool = False) -> np.ndarray:
    """Return a column's dates in UTC as datetime64[us], or NaT. Numbers, such as steps, count as seconds.

    Where day and month could be either way round, it asks, unless only the order is needed and both give the same.
    """
    readings = _readings(column, None if order == "unchecked" else order)
    found, *others = readings.values()
    if others and is_for_order and np.array_equal(_ranks(found), _ranks(others[0])):
        return found
    if others and (differs := ~np.isnan(found) & (found != others[0])).any():
        steadiest = min(readings, key=lambda name: _unevenness(readings[name]))
        complaint = f"may have the day or the month first. {_SAY_WHICH}"
        raise table.error(int(differs.argmax()), column, complaint, dates=steadiest)
    if column.is_numeric and (too_far := np.abs(found) > 9e12).any():
        if is_for_order:
            return np.where(np.isnan(found), np.nan, _ranks(found)).astype("datetime64[us]")
        raise table.error(int(too_far.argmax()), column, "is too large for a date. Give it in seconds.")
    return np.round(found * 1e6).astype("datetime64[us]") if column.is_numeric else found


def _unevenness(dates: np.ndarray) -> float:
    """Return about how many times the longest step between dates is the shortest."""
    steps = np.diff(np.unique(dates[~np.isnat(dates)]))
    return round(steps.max() / steps.min()) if steps.size else 1


def _ranks(dates: np.ndarray) -> np.ndarray:
    """Return each date's place among the distinct ones."""
    return np.unique(dates, return_inverse=True)[1]


def last_days(column: Column, starts: np.ndarray) -> np.ndarray:
    """Return the last day of each week, month, quarter or year that is written as one, and other dates as they are."""
    text = column.text.filter(~np.isnat(starts))
    if column.is_numeric:
        return starts
    if text.str.contains(_WEEK).all():
        return starts + np.timedelta64(6, "D")
    for pattern, months in _MONTHS_IN.items():
        if text.str.contains(pattern).all():
            ends = starts.astype("datetime64[M]") + np.timedelta64(months, "M")
            return ends.astype(starts.dtype) - np.timedelta64(1, "D")
    return starts


def has_clock(dates: pl.Series) -> bool:
    """Return whether any date has a time of day other than midnight."""
    clocks = _with_colons(dates).str.extract(r"(?i)(\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?)").drop_nulls()
    return not clocks.str.contains(r"(?i)^(?:[0:]+|12:[0:]+ ?am)$").all()


def has_zone(dates: pl.Series) -> bool:
    """Return whether any date names its time zone."""
    return bool(_with_colons(dates).str.contains(r"(?i):\d\d(?:\.\d+)? ?(?:z|utc|gmt|[+-]\d)").any())


def _readings(column: Column, order: str | None) -> dict[str, np.ndarray]:
    """Return the dates under each order of day and month that reads the most cells."""
    if column.is_numeric:  # A spreadsheet's serial days, Unix time and yyyymmdd all sort as numbers.
        return {"as numbers": column.numbers}
    has_two_readings = column.text.str.contains(r"^\D*\d\d?[-/.,\s]+\d\d?[-/.,\s]+\d\d").any()
    orders = [order] if order else ORDERS[: 2 if has_two_readings else 1]
    readings = {name: _to_moments(column.text, name) for name in orders}
    fewest = min(np.isnan(found).sum() for found in readings.values())
    return {name: found for name, found in readings.items() if np.isnan(found).sum() == fewest}


def _first_step_back(column: Column, dates: np.ndarray) -> tuple[int, int] | None:
    """Return the first two dated rows that run backwards, unless a local clock was put back between them."""
    rows = np.flatnonzero(~np.isnan(dates))
    for step in np.flatnonzero(dates[rows[1:]] < dates[rows[:-1]]):
        one, two = rows[step : step + 2].tolist()
        is_local = not column.is_numeric and not re.search(r"(?i):.*(?:[z+-]|utc|gmt)", column.text[two])
        if not (is_local and came_twice(dates[one].item(), dates[two].item())):
            return one, two
    return None


@cache
def came_twice(before: datetime, after: datetime) -> bool:
    """Return whether both times lie in an hour that the clocks of some time zone showed twice."""
    zones = map(zoneinfo.ZoneInfo, zoneinfo.available_timezones() if before - after < timedelta(hours=1) else ())
    last = before - timedelta(seconds=1)  # Meters label a period by its end, so the hour may end with its 03:00.
    return any(after.replace(tzinfo=z, fold=1).timestamp() > last.replace(tzinfo=z).timestamp() + 1 for z in zones)


def require_forwards(table: Grid, column: Column) -> None:
    """Refuse dates that step back, in any reading of day and month that is as good as the other."""
    for dates in _readings(column, None).values():
        if back := _first_step_back(column, dates):
            earlier = f"is earlier than {column.text[back[0]]!r} on {table.places.row(back[0])}"
            raise table.error(back[1], column, f"{earlier}. Sort the rows oldest first, with dates as in 2024-03-01.")
