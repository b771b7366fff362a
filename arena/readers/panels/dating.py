"""Finding the date of the outcome, the date of issue and the horizon among the columns that are carried along."""

from collections.abc import Sequence

import numpy as np
from attrs import evolve

from arena.errors import InputError
from arena.readers.panels.layout import HORIZON, ISSUE, Layout, find, is_named
from arena.readers.panels.steps import step_columns
from arena.readers.panels.times import DURATION, as_time
from arena.readers.tables.cells import Column
from arena.readers.tables.dates import holds_dates, moments
from arena.readers.tables.grid import Grid

_EITHER = r"forecast_(?:date|time)"
"""Some give this name to the date of issue, and some to that of the outcome."""
_BOOKKEEPING = r"(?:last_)?(?:updated?|modified|exported|loaded|inserted|ingested|extracted|downloaded)(?:_\w+)?"
_OF_THE_CALENDAR = r"(?:.*_)?(?:week|month|quarter|year|period|start|begin)(?:_.*)?"
_OF_ANOTHER_CLOCK = r"(?:.*_)?(?:utc|gmt|local)(?:_.*)?"
_CLOCK = r"time|hour(?:_?(?:ending|beginning|of_day))?|he|hr|(?:settlement_)?period"


def with_dates(table: Grid, layout: Layout, carried: Sequence[Column], order: str | None) -> Layout:
    free = [column for column in carried if column.name not in (*layout.exclude, layout.quantile, layout.issued)]
    layout = evolve(layout, horizon=next((c.name for c in free if is_named(c, HORIZON) and _is_amount(c)), None))
    free = [column for column in free if column.name not in (*layout.by, layout.horizon, layout.expert_column)]
    layout = _with_both_dates(table, layout, [column for column in free if not is_named(column, _BOOKKEEPING)], order)
    has_days_only = layout.dated and _has_days_only(as_time(find(table, layout.dated)))
    clocks = (c.name for c in free if has_days_only and is_named(c, _CLOCK) and _is_amount(c) and not c.blank.any())
    return evolve(layout, clock=next(clocks, None))


def _has_days_only(column: Column) -> bool:
    return holds_dates(column) and not column.text.head(1).str.contains(":").any()


def _with_both_dates(table: Grid, layout: Layout, free: list[Column], order: str | None) -> Layout:
    if layout.dated and layout.issued:
        return layout
    dates = [column for column in map(as_time, free) if holds_dates(column)]
    dates = dates or step_columns(table, layout, free, order == "unchecked")
    dated = as_time(find(table, layout.dated)) if layout.dated else _latest(table, dates, order)
    if dated is None and layout.issued:
        raise InputError(f"{table.places.source}: name the column with the date of each outcome, with --dated.")
    if dated is None or layout.issued or order == "unchecked":
        return evolve(layout, dated=dated.name if dated else None)
    others = [column for column in dates if column.name != dated.name and column.is_numeric == dated.is_numeric]
    for column in free:
        is_unread = column.name not in (each.name for each in (dated, *others))
        if is_unread and is_named(column, ISSUE) and column.text.str.contains(r"^\d").all():
            complaint = "is not a date like those of the outcomes. Rewrite the column, or --exclude it."
            raise table.error(0, column, complaint)
    return evolve(layout, dated=dated.name, issued=_issue_among(table, others, dated, order))


def _is_amount(column: Column) -> bool:
    """Whether it holds numbers, or times such as 14:30 or 6 days."""
    return bool((column.is_number | column.text.str.contains(DURATION).to_numpy()).all() and not column.blank.all())


def _latest(table: Grid, dates: list[Column], order: str | None) -> Column | None:
    """An outcome is not known before the latest of its row's dates."""
    dates = [column for column in dates if is_named(column, _EITHER) or not is_named(column, ISSUE)] or dates
    dates = [column for column in dates if not is_named(column, "(?:.*_)?(?:start|begin)")] or dates
    dates = [column for column in dates if column.text.n_unique() > 1] or dates
    if len(dates) < 2 or order == "unchecked":
        return next(iter(dates), None)
    first = moments(table, dates[0], order, [])
    return max(dates, key=lambda column: _seconds(moments(table, column, order, []) - first))


def _issue_among(table: Grid, others: list[Column], dated: Column, order: str | None) -> str | None:
    """An earlier date whose name says so. Any other that would hold outcomes back, were it the issue, is refused."""
    calendars = _OF_ANOTHER_CLOCK if dated.is_numeric else f"{_OF_THE_CALENDAR}|{_OF_ANOTHER_CLOCK}"
    if not (others := [column for column in others if is_named(column, ISSUE) or not is_named(column, calendars)]):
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
