"""Columns that only say another's date again: as its week or month, as the start of its period, or on another clock."""

import re

import numpy as np

from arena.readers.panels.layout import CLOCK, ISSUE, is_named
from arena.readers.panels.times import MOST_DAYS_IN, ONE_DAY, ends_of
from arena.readers.tables.cells import Column
from arena.readers.tables.dates import ORDERS, moments
from arena.readers.tables.grid import Grid

_ONE_END = r"(?:period_|interval_)?{}(?:_?(?:date|time))?"
_OF_A_FORECAST = r".*(?:forecast|fcst|run|snapshot|survey|origin|issue|cutoff|target).*"
_ANY_TIME = {"date", "time", "datetime", "timestamp", "ts"}
_WIDEST_ZONE = np.timedelta64(14, "h")


def without_calendars(table: Grid, dates: list[Column], order: str | None) -> list[Column]:
    """Without those that only give another date's week, month or the like, or the start of its period."""

    def is_start_of(column: Column, other: Column) -> bool:
        """Where periods overlap, a row's outcome is not known when the next one starts."""
        if not (is_named(column, _ONE_END.format("(?:start|begin)")) and is_named(other, _ONE_END.format("end"))):
            return False
        ways = [order] if order else ORDERS[:2]
        return not all(reaches_back(moments(table, column, way, []), moments(table, other, way, [])) for way in ways)

    def is_period_of(column: Column, other: Column) -> bool:
        """It is written as a period that holds the other, or is named as one and lies near it."""
        is_coarser = column.text.n_unique() < other.text.n_unique()
        if not is_coarser or is_named(column, _OF_A_FORECAST) or is_named(other, ISSUE):
            return False
        starts, ends = moments(table, column, order, []), ends_of(table, column, order)
        within = moments(table, other, order, [])
        if (starts < ends).any() and not ((within < starts) | (within >= ends + ONE_DAY)).any():
            return True
        days = next((days for word, days in MOST_DAYS_IN.items() if word in column.name.lower()), None)
        return days is not None and not (abs(starts - within) > days * ONE_DAY).any()

    if len(dates) < 2 or order == "unchecked":
        return dates
    dates = [column for column in dates if not any(is_start_of(column, other) for other in dates)]
    return [column for column in dates if not any(is_period_of(column, other) for other in dates)]


def reaches_back(earlier: np.ndarray, due: np.ndarray) -> bool:
    """Whether another outcome falls due between the two dates of some row."""
    calendar = np.unique(due)
    previous = calendar[np.maximum(np.searchsorted(calendar, due) - 1, 0)]
    return bool(((earlier < previous) & (previous < due)).any())


def is_on_another_clock(column: Column, other: Column, gaps: np.ndarray) -> bool:
    """Their names differ only in the clock, and their times by no more than time zones do."""
    words, others = (set(re.findall(r"[a-z]+", each.name.lower())) for each in (column, other))
    clocks = set(filter(re.compile(CLOCK).fullmatch, words ^ others))
    # A bare time_utc repeats valid_time, but a bare timestamp need not repeat valid_time_utc.
    differences = (words - others if clocks & words else words ^ others) - clocks - _ANY_TIME
    return bool(clocks) and not differences and not (abs(gaps) > _WIDEST_ZONE).any()
