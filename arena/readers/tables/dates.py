"""Dates, read to put rows in order. They are carried along as written."""

import re
import zoneinfo
from datetime import datetime, timedelta
from functools import cache

import numpy as np
import polars as pl

from arena.readers.tables.cells import Column
from arena.readers.tables.grid import Grid, option

ORDERS = ("day-first", "month-first", "unchecked")

_SAY_WHICH = f"Say which is meant: {option('dates', ORDERS[0])} or {ORDERS[1]}."
_EARLIEST, _LATEST = np.datetime64("1000"), np.datetime64("3000")
_IN_ORDER = {"day-first": ["%d-%m-%y", "%d-%m-%Y"], "month-first": ["%m-%d-%y", "%m-%d-%Y"]}
_DAYS = ["%Y-%m-%d", "%d-%b-%y", "%d-%b-%Y", "%b-%d-%y", "%b-%d-%Y", "%Y-%b-%d", "%d%b%Y", "%Y%m%d"]
_PERIODS = ["%G-w%V-%u", *(f"{month}-%d" for month in ["%Y%m", "%Y-%m", "%Ym%m", "%m-%Y", "%b-%Y", "%Y-%b"])]
_DAY_SPELLINGS = {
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


def _to_moments(text: pl.Series, order: str) -> np.ndarray:
    """Days and clocks are parsed apart, since a long column has few distinct ones of either."""
    clocks = text.str.extract(r"(?:[Tt]|[,\s]+)\d\d?:\d\d.*$", 0).fill_null("")
    days = pl.select(pl.lit(text).str.strip_suffix(pl.lit(clocks))).to_series()
    day = _parse(days, _DAY_SPELLINGS, [f"{form}-1" for form in _IN_ORDER[order] + _DAYS] + _PERIODS)
    clock = _parse(clocks, _CLOCK_SPELLINGS, _CLOCKS + [f"{form}%#z" for form in _CLOCKS])
    return day + (clock - np.datetime64("1970-01-01"))


def _parse(text: pl.Series, spellings: dict[str, str], formats: list[str]) -> np.ndarray:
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
    return ~np.all([np.isnan(_to_moments(text, order)) for order in _IN_ORDER], axis=0)


def holds_dates(column: Column) -> bool:
    """Whether most of a column's first cells are dates, and not numbers."""
    return not column.is_numeric and bool(is_date(column.text.filter(~column.blank).head(200)).mean() >= 0.5)


def moments(table: Grid, column: Column, order: str | None, notes: list[str]) -> np.ndarray:
    """A column's dates in UTC as datetime64[us], or NaT, in any order. Numbers, such as steps, count as seconds."""
    found, *others = _readings(column, None if order == "unchecked" else order).values()
    if others and (differs := ~np.isnan(found) & (found != others[0])).any():
        raise table.error(int(differs.argmax()), column, f"may have the day or the month first. {_SAY_WHICH}")
    if column.is_numeric and (too_far := np.abs(found) > 9e12).any():
        raise table.error(int(too_far.argmax()), column, "is too large for a date. Give it in seconds.")
    if (undated := np.flatnonzero(np.isnan(found) & ~column.blank)).size:
        notes.append(f"Column '{column.name}' has no date on {table.places.rows(undated)}.")
    return np.round(found * 1e6).astype("datetime64[us]") if column.is_numeric else found


def _readings(column: Column, order: str | None) -> dict[str, np.ndarray]:
    """The dates under each order of day and month that reads the most cells."""
    if column.is_numeric:  # A spreadsheet's serial days, Unix time and yyyymmdd all sort as numbers.
        return {"as numbers": np.where(np.isnan(column.point), column.comma, column.point)}
    has_two_readings = column.text.str.contains(r"^\D*\d\d?[-/.,\s]+\d\d?[-/.,\s]+\d\d").any()
    orders = [order] if order else ORDERS[: 2 if has_two_readings else 1]
    readings = {name: _to_moments(column.text, name) for name in orders}
    fewest = min(np.isnan(found).sum() for found in readings.values())
    return {name: found for name, found in readings.items() if np.isnan(found).sum() == fewest}


def first_step_back(column: Column, dates: np.ndarray) -> tuple[int, int] | None:
    """The first two dated rows that run backwards, unless a local clock was put back between them."""
    rows = np.flatnonzero(~np.isnan(dates))
    for step in np.flatnonzero(dates[rows[1:]] < dates[rows[:-1]]):
        one, two = rows[step : step + 2].tolist()
        is_local = not column.is_numeric and not re.search(r"(?i):.*(?:[z+-]|utc|gmt)", column.text[two])
        if not (is_local and came_twice(dates[one].item(), dates[two].item())):
            return one, two
    return None


@cache
def came_twice(before: datetime, after: datetime) -> bool:
    """Whether both lie in an hour that the clocks of some time zone showed twice."""
    zones = map(zoneinfo.ZoneInfo, zoneinfo.available_timezones() if before - after < timedelta(hours=1) else ())
    last = before - timedelta(seconds=1)  # Meters label a period by its end, so the hour may end with its 03:00.
    return any(after.replace(tzinfo=z, fold=1).timestamp() > last.replace(tzinfo=z).timestamp() + 1 for z in zones)


def check_order(table: Grid, column: Column, order: str | None, notes: list[str]) -> None:
    """Refuse dates that step back, or that do so in one of two readings that are equally good."""
    if order == "unchecked":
        return
    readings = _readings(column, order)
    for name, dates in readings.items():
        if back := first_step_back(column, dates):
            repair = f". Sort the rows oldest first, or keep their order with {option('dates', ORDERS[2])}."
            if not all(first_step_back(column, other) for other in readings.values()):
                repair = f" if read {name}. {_SAY_WHICH}"
            earlier = f"is earlier than {column.text[back[0]]!r} on {table.places.row(back[0])}"
            raise table.error(back[1], column, earlier + repair)
    if (undated := np.flatnonzero(np.isnan(dates))).size:
        notes.append(f"Column '{column.name}' has no date on {table.places.rows(undated)}; read as data.")
    rows = np.flatnonzero(~np.isnan(dates))
    if (repeats := rows[1:][dates[rows[1:]] <= np.maximum.accumulate(dates[rows[:-1]])]).size:
        notes.append(f"Column '{column.name}' repeats a date on {table.places.rows(repeats)}; read in file order.")
