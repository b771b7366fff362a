"""Columns that only say another's date again: as its week or month, as the start of its period, or on another clock."""

import re

import numpy as np

from arena.readers.panels.layout import CLOCK, ISSUE, is_named
from arena.readers.tables.cells import Column
from arena.readers.tables.dates import ORDERS, moments
from arena.readers.tables.grid import Grid

_ONE_END = r"(?:period_|interval_)?{}(?:_?(?:date|time))?"
_OF_A_FORECAST = r".*(?:forecast|fcst|run|snapshot|survey|origin|issue|cutoff|target).*"
_DAYS_IN = {"week": 7, "month": 31, "quarter": 92, "year": 366}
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
        days = next((days for word, days in _DAYS_IN.items() if word in column.name.lower()), None)
        if days is None or is_named(column, _OF_A_FORECAST) or column.text.n_unique() >= other.text.n_unique():
            return False
        apart = abs(moments(table, column, order, []) - moments(table, other, order, []))
        return not is_named(other, ISSUE) and not (apart > np.timedelta64(days, "D")).any()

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
    """Their names differ in the clock, and their times by no more than time zones do."""
    clock, others_clock = (re.findall(CLOCK, each.name.lower()) for each in (column, other))
    return clock not in ([], others_clock) and not (abs(gaps) > _WIDEST_ZONE).any()
