"""The order in which a table's rows are played, and when each outcome arrives. No outcome's value has a say in it."""

from typing import Any, NamedTuple

import numpy as np

from arena.errors import InputError
from arena.forecasting import misdating
from arena.kernels.layout import Array
from arena.readers.panels.layout import AS_THEY_COME, SEVERAL
from arena.readers.panels.parts import days_of, due_of
from arena.readers.panels.table import Forecasts, codes_of, earlier_alike, first_rows, groups_of, ranks_of
from arena.readers.panels.times import (
    DAY,
    HOUR,
    MONTH,
    Times,
    durations_in,
    horizons_of,
    is_repeated_hour,
    levels_of,
    times_of,
)


class Schedule(NamedTuple):
    rows: Array
    """The table's rows, series after series, each in the order of its rounds."""
    starts: Array
    """Where each series starts among them, and where the last ends."""
    waits: Array
    """For each of them, how many more rounds of its series are played before its outcome is learned."""
    levels: Array | None
    """Each series' quantile level."""
    names: dict[str, list[Any]]
    """What tells the series apart: for each column, each series' value."""
    when: Array
    """For each row of the table, the place of its date among all dates."""
    sets: Array
    """For each row of the table, a number that it shares with the other levels of its forecast."""


def schedule(table: Forecasts, delay: int | None, order: str | None, in_file_order: bool) -> Schedule:
    """`order` is that of day and month. `in_file_order` says that the reader has seen the dates run forwards."""
    layout, count = table.layout, len(table.outcomes)
    due = due_of(table, order) if layout.dated and _goes_by_date(table, order, in_file_order) else None
    issued = times_of(table, layout.issued, order) if layout.issued else None
    if issued and due:
        misdating.require_one_clock(layout, issued, due)
    codes = {name: codes_of(table.carried[name]) for name in layout.by}
    shown: dict[str, Any] = {name: table.carried[name] for name in layout.by}
    if layout.per_horizon:
        name, ahead = _horizons(table, issued, due)
        if name not in layout.by:
            codes[name] = shown[name] = ahead
    without_level = groups_of(codes.values(), count)
    levels = levels_of(table, layout.quantile) if layout.quantile else None
    series = without_level if levels is None else groups_of([without_level, levels], count)
    shown |= {} if levels is None else {str(layout.quantile): levels}

    has_no_wait = delay is None and not (layout.issued or layout.horizon)
    if has_no_wait:
        misdating.require_no_horizon(table, series)
    repeats = earlier_alike(groups_of([series, *(each.ticks for each in (due, issued) if each)], count))
    when = repeats if due is None else _places_in_time(table, repeats, due, order)
    if due and due.is_doubtful:
        misdating.require_in_order(table, series, [when, *([issued.ticks] if issued else [])])
    if due and order != "unchecked":
        misdating.require_one_outcome(table, groups_of([series, when], count))
    if order != "unchecked" and delay is None:
        misdating.require_own_outcomes(table, series, when)
    if has_no_wait:
        misdating.require_no_folds(table, series)
    if issued and layout.expert_column:
        misdating.require_whole_rounds(table, groups_of([series, when], count), issued.ticks)
    ahead, unit = (
        durations_in(table, str(layout.horizon)) if _waits_by_horizon(table, delay) else (np.ones(count), None)
    )
    if due is None:
        misdating.require_one_horizon(table, series, ahead)
    if issued and due:
        # An outcome in the hour that a local clock repeats may be that of the second time.
        made, known = issued.ticks, due.ticks + HOUR * due.are_dates * np.isin(due.ticks, due.ticks[repeats > 0])
        unknown = _first_unknown(table, made, known)
    elif due and due.are_dates and unit and not _has_a_row_for_each(unit, due):
        # A day ahead, it may be made at any hour.
        start = days_of(table, order).ticks // DAY * DAY if unit >= DAY else due.ticks
        made, known = start - (ahead * unit).astype(np.int64), due.ticks
        unknown = _first_unknown(table, made, known)
    else:
        known = np.empty(count, np.int64)
        known[np.lexsort((when, series))] = np.arange(count)
        if ahead.min() <= 0:  # Then the last known outcome lies just before the least horizon.
            ahead = ahead + np.maximum(0, 1 - _least_by_source(table, ahead))
        made, unknown = known - np.ceil(ahead).astype(np.int64), known
    rows = np.lexsort((when, made, series))
    waits = _waits(series[rows], made[rows], known[rows], unknown[rows]) + (delay or 0)
    firsts = first_rows(series)
    return Schedule(
        rows=rows,
        starts=np.append(0, np.cumsum(np.bincount(series))),
        waits=np.where(np.isnan(table.outcomes[rows]), 0, waits),
        levels=None if levels is None else levels[firsts],
        names={name: [_plain(cells[row]) for row in firsts] for name, cells in shown.items()},
        when=when,
        sets=when[:0] if levels is None else groups_of([without_level, when, *([made] if issued else [])], count),
    )


def _waits_by_horizon(table: Forecasts, delay: int | None) -> bool:
    return bool(table.layout.horizon) and not table.layout.issued and delay is None


def _has_a_row_for_each(unit: int, due: Times) -> bool:
    """Months differ in length, so in a monthly table they are counted in rows. So are quarters and years."""
    return unit >= MONTH and np.diff(np.unique(due.ticks)).min(initial=unit) >= 0.9 * unit


def _goes_by_date(table: Forecasts, order: str | None, in_file_order: bool) -> bool:
    if order == "unchecked":
        return bool(table.layout.issued)
    if (
        table.layout.parts
        or not (in_file_order and table.layout.is_one_run_of_dates)
        or (table.layout.horizon and all(table.carried[str(table.date)]))
    ):
        return True
    dates = list(filter(None, table.carried[str(table.date)]))
    return len(set(dates)) < len(dates)


def _horizons(table: Forecasts, issued: Times | None, due: Times | None) -> tuple[str, Array]:
    if table.layout.horizon:
        return table.layout.horizon, durations_in(table, table.layout.horizon)[0]
    if issued is None or due is None:
        raise InputError("--per-horizon takes a column of horizons or of dates of issue: give --horizon or --issued.")
    ahead, unit = horizons_of(issued, due)
    return f"{unit}s ahead", ahead


def _places_in_time(table: Forecasts, repeats: Array, due: Times, order: str | None) -> Array:
    """`repeats` counts the earlier rows of the same series, date and issue. Only a local clock excuses one."""
    count = len(repeats)
    if not repeats.any() or order == "unchecked":
        return groups_of([due.ticks], count)
    if repeats.max() > 1 or not (due.are_dates and is_repeated_hour(due.ticks[repeats > 0], due.ticks)):
        row, layout = int(np.argmax(repeats > 0)), table.layout
        others = [name for name in table.carried if name not in layout.keys or name == layout.horizon]
        raise InputError(
            f"{table.place(row, table.date)}: {table.labels[row][:40]!r} has come before"
            f"{' in its series' * bool(layout.by)}{', with the same date of issue' * bool(layout.issued)}. {SEVERAL} "
            + (f"Other columns: {', '.join(others[:10])}. " if others else "")
            + "If another column dates the rows, name it with --dated. "
            + AS_THEY_COME
        )
    return groups_of([due.ticks // HOUR, repeats, due.ticks], count)


def _first_unknown(table: Forecasts, made: Array, known: Array) -> Array:
    """An outcome that is still being forecast is unknown to all horizons and levels of that issue."""
    return known if (known > made).all() else _least_by_source(table, known, made)


def _least_by_source(table: Forecasts, values: Array, *keys: Array) -> Array:
    """For each row, the least value among the rows with its keys in its series, at any horizon and level."""
    sources = (codes_of(table.carried[name]) for name in table.layout.by if name != table.layout.horizon)
    groups = groups_of([*sources, *keys], len(values))
    least = np.full(groups.max() + 1, values.max())
    np.minimum.at(least, groups, values)
    return least[groups]


def _waits(series: Array, made: Array, known: Array, unknown: Array) -> Array:
    """A forecast knows the outcomes up to the time at which it was made, but none of its own time or from `unknown` on.

    >>> dates = np.array([1, 2, 2, 3])
    >>> _waits(np.zeros(4, int), made=np.array([0, 0, 1, 1]), known=dates, unknown=dates).tolist()
    [1, 2, 1, 0]
    """
    knows = np.minimum(made, unknown - 1)
    ranks = ranks_of(np.concatenate([made, known, knows]))
    made, known, knows = ranks.reshape(3, -1) + series * (ranks.max() + 1)  # One axis of time, series after series.
    knows = np.minimum.accumulate(knows[::-1])[::-1]
    first_to_learn = np.maximum(np.searchsorted(knows, known), np.searchsorted(made, made, "right"))
    return first_to_learn - np.arange(1, len(series) + 1)


def _plain(value: Any) -> Any:
    return value if isinstance(value, str) else int(value) if value % 1 == 0 else float(value)


def what_was_known(table: Forecasts, played: Schedule, delay: int | None) -> str:
    layout, own = table.layout, " of its own series" if len(played.starts) > 2 else ""
    late = f", each of them {delay:,} row{'s' * (delay > 1)} late" if delay else ""
    if layout.issued:
        dated = " and ".join(f"'{name}'" for name in (table.date, *layout.parts.values()))
        rule = f"whose {dated} was no later than its '{layout.issued}'"
        return f"Each forecast knew only the outcomes{own} {rule}{late}."
    if _waits_by_horizon(table, delay) and played.waits.any():
        return (
            f"Each forecast knew only the outcomes{own} that were at least its '{layout.horizon}' before it, "
            "counted in rows unless the column has a unit of time. If that is wrong, give --issued or --delay."
        )
    doubt = "" if delay else " If the forecasts were made before those were known, give --issued or --delay."
    return f"Each forecast knew the outcomes of all earlier rows{own}{late}.{doubt}"
