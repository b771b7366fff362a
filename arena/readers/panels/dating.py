"""Finding the date of the outcome, the date of issue and the horizon among the columns that are carried along."""

from collections.abc import Sequence

import numpy as np
from attrs import evolve

from arena.errors import InputError
from arena.readers.panels.layout import HORIZON, ISSUE, Layout, find, is_named
from arena.readers.panels.parts import completing
from arena.readers.panels.steps import step_columns
from arena.readers.panels.times import as_time
from arena.readers.tables.cells import Column
from arena.readers.tables.dates import holds_dates, moments
from arena.readers.tables.grid import Grid

_EITHER = r"forecast_(?:date|time)"
"""Some give this name to the date of issue, and some to that of the outcome."""
_BOOKKEEPING = r"(?:last_)?(?:updated?|modified|exported|loaded|inserted|ingested|extracted|downloaded)(?:_\w+)?"
_OF_ANOTHER_CLOCK = r"(?:.*_)?(?:utc|gmt|local)(?:_.*)?"
_ONE_END = r"(?:period_|interval_)?{}(?:_?(?:date|time))?"
_OF_A_FORECAST = r".*(?:forecast|fcst|run|snapshot|survey|origin).*"
_DAYS_IN = {"week": 7, "month": 31, "quarter": 92, "year": 366}


def with_dates(table: Grid, layout: Layout, carried: Sequence[Column], order: str | None) -> Layout:
    free = [column for column in carried if column.name not in (*layout.exclude, layout.quantile, layout.issued)]
    layout = evolve(layout, horizon=next((column.name for column in free if _is_horizon(column)), None))
    free = [column for column in free if column.name not in (*layout.by, layout.horizon, layout.expert_column)]
    free = [column for column in free if not is_named(column, _BOOKKEEPING)]
    if layout.dated and layout.issued:
        return evolve(layout, parts=completing(as_time(find(table, layout.dated)), free))
    with_days = {column: time for column in free if holds_dates(time := as_time(column))}
    dates = _without_calendars(table, list(with_days.values()), order)
    if all(_is_an_issue(column) for column in dates):
        rest = [column for column in free if column not in with_days]
        dates += step_columns(table, layout, rest, order == "unchecked")
    dated = as_time(find(table, layout.dated)) if layout.dated else _latest(table, dates, order)
    if dated is None and layout.issued:
        raise InputError(f"{table.places.source}: name the column with the date of each outcome, with --dated.")
    layout = evolve(layout, dated=dated.name if dated else None, parts=completing(dated, free) if dated else {})
    if dated is None or layout.issued or order == "unchecked":
        return layout
    if layout.parts and dated.is_numeric:  # The year and its parts are dates, though they are written as numbers.
        return evolve(layout, issued=next((each.name for each in dates if not each.is_numeric), None))
    others = [column for column in dates if column.name != dated.name and column.is_numeric == dated.is_numeric]
    for column in free:
        is_unread = column.name not in (each.name for each in (dated, *others))
        if is_unread and is_named(column, ISSUE) and column.text.str.contains(r"^\d").all():
            complaint = "is not a date like those of the outcomes. Rewrite the column, or --exclude it."
            raise table.error(0, column, complaint)
    return evolve(layout, issued=_issue_among(table, others, dated, order))


def _is_horizon(column: Column) -> bool:
    return is_named(column, HORIZON) and bool(column.text.str.contains(r"\d").any()) and not holds_dates(column)


def _is_an_issue(column: Column) -> bool:
    return is_named(column, ISSUE) and not is_named(column, _EITHER)


def _without_calendars(table: Grid, dates: list[Column], order: str | None) -> list[Column]:
    """Without those that only give another date's week, month or the like, or the start of its period."""

    def is_period_of(column: Column, other: Column) -> bool:
        days = next((days for word, days in _DAYS_IN.items() if word in column.name.lower()), None)
        if days is None or is_named(column, _OF_A_FORECAST) or column.text.n_unique() >= other.text.n_unique():
            return False
        apart = abs(moments(table, column, order, []) - moments(table, other, order, []))
        return not is_named(other, ISSUE) and not (apart > np.timedelta64(days, "D")).any()

    if len(dates) < 2 or order == "unchecked":
        return dates
    if any(is_named(column, _ONE_END.format("end")) for column in dates):
        dates = [column for column in dates if not is_named(column, _ONE_END.format("(?:start|begin)"))]
    return [column for column in dates if not any(is_period_of(column, other) for other in dates)]


def _latest(table: Grid, dates: list[Column], order: str | None) -> Column | None:
    """An outcome is not known before the latest of its row's dates."""
    dates = [column for column in dates if not _is_an_issue(column)] or dates
    dates = [column for column in dates if column.text.n_unique() > 1] or dates
    if len(dates) < 2 or order == "unchecked":
        return next(iter(dates), None)
    first = moments(table, dates[0], order, [])
    return max(dates, key=lambda column: _seconds(moments(table, column, order, []) - first))


def _issue_among(table: Grid, others: list[Column], dated: Column, order: str | None) -> str | None:
    """An earlier date whose name says so. Any other that would hold outcomes back, were it the issue, is refused."""
    if not (others := [each for each in others if is_named(each, ISSUE) or not is_named(each, _OF_ANOTHER_CLOCK)]):
        return None
    due = moments(table, dated, order, [])
    earlier = {c: made for c in others if ((made := moments(table, c, order, [])) <= due).mean() > 0.5}
    if named := [column for column in earlier if is_named(column, ISSUE)]:
        return min(named, key=lambda column: _seconds(earlier[column] - due)).name
    calendar = np.unique(due)
    previous = calendar[np.maximum(np.searchsorted(calendar, due) - 1, 0)]
    for column, made in earlier.items():
        is_its_day = (made == due.astype("datetime64[D]")).all() or (made == due.astype("datetime64[M]")).all()
        counts_otherwise = column.is_numeric and not _keeps_pace(made, due)
        if not (is_its_day or counts_otherwise) and ((made < previous) & (previous < due)).any():
            raise InputError(
                f"{table.places.source}: '{column.name}' is earlier than '{dated.name}'. If the forecasts were made "
                f"then, give --issued {column.name}, so that none learns from a later outcome. If not, --exclude it."
            )
    return None


def _keeps_pace(made: np.ndarray, due: np.ndarray) -> bool:
    """Whether two columns of numbers are on one scale, as a step and its week are not."""
    gaps = (due - made)[~np.isnat(due - made)]
    return bool(gaps.max() < np.ptp(due[~np.isnat(due)]) / 2)


def _seconds(gaps: np.ndarray) -> float:
    return float(np.nansum(gaps / np.timedelta64(1, "s")))
