"""Finding the date of the outcome, the date of issue and the horizon among the columns that are carried along."""

from collections.abc import Sequence

import numpy as np
from attrs import evolve

from arena.errors import InputError
from arena.readers.panels.calendars import is_on_another_clock, reaches_back, without_calendars
from arena.readers.panels.layout import CLOCK, HORIZON, ISSUE, Layout, find, is_named
from arena.readers.panels.parts import completing, due_of, is_year, starts_of
from arena.readers.panels.steps import require_no_grid, step_columns
from arena.readers.panels.table import Forecasts, codes_of, groups_of
from arena.readers.panels.times import as_time, ends_of
from arena.readers.tables.cells import Column
from arena.readers.tables.dates import holds_dates, moments
from arena.readers.tables.grid import Grid

_EITHER = rf"forecast_(?:date|time)(?:_{CLOCK})?"
"""Some give this name to the date of issue, and some to that of the outcome."""
BOOKKEEPING = r"(?:last_)?(?:updated?|modified|exported|loaded|inserted|ingested|extracted|downloaded)(?:_\w+)?"
_STEP_OF_A_FORECAST = r"(?:forecast|fcst|survey|snapshot)_(?:period|day|week|month|quarter|year)"


def with_dates(table: Grid, read: Forecasts, carried: Sequence[Column], order: str | None) -> Layout:
    layout = read.layout
    free = [column for column in carried if column.name not in (*layout.exclude, layout.quantile, layout.issued)]
    horizons = (column.name for column in free if _is_horizon(column))
    layout = evolve(layout, horizon=layout.horizon or next(horizons, None))
    free = [column for column in free if column.name not in (*layout.by, layout.horizon, layout.expert_column)]
    free = [column for column in free if not is_named(column, BOOKKEEPING)]
    if layout.dated and layout.issued:
        return evolve(layout, parts=completing(as_time(find(table, layout.dated)), free))
    with_days = {column: time for column in free if holds_dates(time := as_time(column))}
    dates = without_calendars(table, list(with_days.values()), order)
    rest = [column for column in free if column not in with_days]
    if all(_is_an_issue(column) for column in dates):
        dates += step_columns(table, layout, rest, order == "unchecked")
    dated = as_time(find(table, layout.dated)) if layout.dated else _latest(table, dates, order)
    if dated and not (layout.dated or layout.issued or dated.is_numeric or order == "unchecked"):
        dated = _later_year(table, read, dated, rest, order) or dated
    if dated is None and layout.issued:
        raise InputError(f"{table.places.source}: name the column with the date of each outcome, with --dated.")
    layout = evolve(layout, dated=dated.name if dated else None, parts=completing(dated, free) if dated else {})
    if layout.issued or order == "unchecked":
        return layout
    if dated is None:
        _require_issues_read(table, free, [])
        not_labels = {read.outcome, *read.experts, *layout.exclude}
        require_no_grid(table, layout, [each for each in table.columns if each.name not in not_labels])
        return layout
    if is_year(dated) and (days := [column for column in dates if not column.is_numeric]):
        return evolve(layout, issued=days[0].name)
    others = [column for column in dates if column.name != dated.name and column.is_numeric == dated.is_numeric]
    if dated.is_numeric:
        steps = [each for each in rest if each.is_numeric and is_named(each, _STEP_OF_A_FORECAST)]
        others = [] if layout.parts else [*others, *steps]  # A year and its parts are dates, and no numbers.
    _require_issues_read(table, free, [dated, *others])
    if not others:
        return layout
    if layout.parts:
        due = due_of(evolve(read, layout=layout), order).ticks.astype("datetime64[us]")
    else:
        due = ends_of(table, dated, order)
    layout = evolve(layout, issued=_issue_among(table, others, dated, due, order))
    if layout.issued and is_named(find(table, layout.issued), _EITHER) and not read.layout.dated:
        _require_shared_outcomes(table, read.outcomes, layout, due, order)
    return layout


def _is_horizon(column: Column) -> bool:
    return is_named(column, HORIZON) and bool(column.text.str.contains(r"\d").any()) and not holds_dates(column)


def _is_an_issue(column: Column) -> bool:
    return is_named(column, ISSUE) and not is_named(column, _EITHER)


def _latest(table: Grid, dates: list[Column], order: str | None) -> Column | None:
    """An outcome is not known before the latest of its row's dates."""
    dates = [column for column in dates if not _is_an_issue(column)] or dates
    dates = [column for column in dates if column.text.n_unique() > 1] or dates
    if len(dates) < 2 or order == "unchecked":
        return next(iter(dates), None)
    first = ends_of(table, dates[0], order)
    return max(dates, key=lambda column: _seconds(ends_of(table, column, order) - first))


def _later_year(table: Grid, read: Forecasts, date: Column, rest: list[Column], order: str | None) -> Column | None:
    """A year that, with its month or the like, gives a later period than the one which holds the date."""
    for year in filter(is_year, rest):
        layout = Layout(dated=year.name, issued=date.name, parts=completing(year, rest))
        try:
            is_later = (ends_of(table, date, order) < starts_of(evolve(read, layout=layout))).mean() > 0.5
        except InputError:  # They make no dates, as where `day` is that of the week.
            continue
        if is_later and not is_named(date, ISSUE):
            raise InputError(
                f"{table.places.source}: '{date.name}' is earlier than '{year.name}'. If the forecasts were made "
                f"then, give --issued {date.name}. If it dates the outcomes, give --dated {date.name}."
            )
        if is_later:
            return year
    return None


def _require_issues_read(table: Grid, free: Sequence[Column], read: Sequence[Column]) -> None:
    for column in free:
        is_unread = column.name not in (each.name for each in read)
        if is_unread and is_named(column, ISSUE) and column.text.str.contains(r"\d").all():
            if column.text.str.contains(r"^[\d.]+ ?[a-z]+$").all():  # A run_time may be how long the model took.
                continue
            complaint = "is not a date like those of the outcomes. Write both as whole dates, or --exclude it."
            raise table.error(0, column, complaint)


def _issue_among(table: Grid, others: list[Column], dated: Column, due: np.ndarray, order: str | None) -> str | None:
    """An earlier date whose name says so. Any other that would hold outcomes back, were it the issue, is refused."""
    earlier = {column: made for column in others if ((made := ends_of(table, column, order)) <= due).mean() > 0.5}
    if named := [column for column in earlier if is_named(column, ISSUE)]:
        return min(named, key=lambda column: _seconds(earlier[column] - due)).name
    for column, made in earlier.items():
        is_its_day = (made == due.astype("datetime64[D]")).all() or (made == due.astype("datetime64[M]")).all()
        counts_otherwise = column.is_numeric and not _keeps_pace(made, due)
        is_explained = is_its_day or counts_otherwise or is_on_another_clock(column, dated, due - made)
        if not is_explained and reaches_back(made, due):
            raise InputError(
                f"{table.places.source}: '{column.name}' is earlier than '{dated.name}'. If the forecasts were made "
                f"then, give --issued {column.name}, so that none learns from a later outcome. If not, --exclude it."
            )
    return None


def _require_shared_outcomes(table: Grid, y: np.ndarray, layout: Layout, due: np.ndarray, order: str | None) -> None:
    """A period that holds the other date may be only that date's calendar. Then each date has an outcome of its own."""
    columns = (as_time(find(table, str(name))) for name in (layout.issued, layout.dated))
    made, starts = (moments(table, column, order, []) for column in columns)
    if (made < starts).any() or (starts >= due).all():
        return
    keys = [*(codes_of(find(table, name).text) for name in layout.by), due.astype(np.int64)]
    known = ~np.isnan(y)
    periods, outcomes = (len(np.unique(groups_of(each, len(y))[known])) for each in (keys, [*keys, np.nan_to_num(y)]))
    if outcomes > 1.5 * periods:
        raise InputError(
            f"{table.places.source}: the outcome varies within each '{layout.dated}'. If '{layout.issued}' dates it, "
            f"give --dated {layout.issued}. If that is when the forecasts were made, give --issued {layout.issued}."
        )


def _keeps_pace(made: np.ndarray, due: np.ndarray) -> bool:
    """Whether two columns of numbers are on one scale, as a step and its week are not."""
    gaps = (due - made)[~np.isnat(due - made)]
    return bool(gaps.max() < np.ptp(due[~np.isnat(due)]) / 2)


def _seconds(gaps: np.ndarray) -> float:
    return float(np.nansum(gaps / np.timedelta64(1, "s")))
