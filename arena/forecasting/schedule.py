"""The order in which a table's rows are played, and when each outcome arrives. No outcome's value has a say in it."""

from typing import Any, NamedTuple

import numpy as np

from arena.errors import InputError
from arena.forecasting.reading import times
from arena.forecasting.reading.leak_checks import require_sure_order
from arena.forecasting.reading.table import Forecasts, earlier_alike, first_rows, groups_of, least_in_group, ranks_of
from arena.forecasting.reading.times import DAY, HOUR, MONTH, Times
from arena.kernels.layout import Array
from arena.tables.grid import Question


class Schedule(NamedTuple):
    """How a table is played."""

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


def schedule(table: Forecasts, delay: int | None) -> Schedule:
    """Put each series' rows in the order of time, and work out how long each outcome is waited for."""
    roles, count = table.roles, len(table)
    due = times.due_of(table) if roles.dated and (roles.made or table.date_order != "unchecked") else None
    issue = times.times_of(table, roles.made) if roles.made else None
    if issue and due:
        times.require_one_clock(table, issue, due)
    shown: dict[str, Any] = {name: table.carried[name] for name in roles.by}
    horizons = _horizons(table, issue, due) if roles.per_horizon and roles.horizon not in roles.by else {}
    without_level, levels = table.groups(roles.by, *horizons.values()), times.levels_of(table)
    series = groups_of([without_level, levels], count) if roles.quantile else without_level
    shown |= horizons | ({roles.quantile: levels} if roles.quantile else {})

    repeats = earlier_alike(groups_of([series, *(each.ticks for each in (due, issue) if each)], count))
    when = repeats if due is None else _places_in_time(repeats, due)
    if due and table.date_order != "unchecked":
        require_sure_order(table, series)
    if issue and due:
        made = issue.ticks if roles.issued else issue.last_days
        known = times.period_ends(table, due) if roles.issued else due.last_days
        known = known + HOUR * (due.has_clock & np.isin(due.ticks, due.ticks[repeats > 0]))  # It may be the second.
        unknown = _first_unknown(table, made, known)
    else:
        made, known, unknown = _by_horizon(table, series, when, due, uses_horizon=delay is None)
    rows, firsts = np.lexsort((when, made, series)), first_rows(series)
    waits = _waits(series[rows], made[rows], known[rows], unknown[rows]) + (delay or 0)
    return Schedule(
        rows=rows,
        starts=np.append(0, np.cumsum(np.bincount(series))),
        waits=np.where(np.isnan(table.outcomes[rows]), 0, waits),
        levels=levels[firsts] if roles.quantile else None,
        names={name: [_plain(cells[row]) for row in firsts] for name, cells in shown.items()},
        when=when,
        sets=groups_of([without_level, when, *([made] if issue else [])], count) if roles.quantile else when[:0],
    )


def _horizons(table: Forecasts, issue: Times | None, due: Times | None) -> dict[str, Array]:
    """Return each row's horizon under the name that the results give it."""
    if table.roles.horizon:
        return {table.roles.horizon: times.horizons_of(table)[0]}
    if issue is None or due is None:
        raise InputError("--per-horizon takes a column of horizons or of dates of issue: give --horizon or --issued.")
    ahead, unit = times.distances_ahead(issue, due)
    return {f"{unit}s ahead": ahead}


def _places_in_time(repeats: Array, due: Times) -> Array:
    """Return the place of each row's date among all. The second pass of a clock that was put back follows the first."""
    if not repeats.any() or not times.is_clock_change(repeats, due):
        return ranks_of(due.ticks)
    if due.ticks[0] > due.ticks[-1]:  # The newest rows come first.
        repeats = np.isin(due.ticks, due.ticks[repeats > 0]) - repeats
    last_of_the_hour = -least_in_group(-np.where(repeats > 0, due.ticks, due.ticks.min()), ranks_of(due.ticks // MONTH))
    return groups_of([np.where(repeats > 0, last_of_the_hour, due.ticks), repeats, due.ticks], len(repeats))


def _by_horizon(
    table: Forecasts, series: Array, when: Array, due: Times | None, uses_horizon: bool
) -> tuple[Array, Array, Array]:
    """Return `made`, `known` and `unknown` for `_waits`, in a table without issues. A row looks 1 ahead by default."""
    ahead, unit = times.horizons_of(table) if table.roles.horizon and uses_horizon else (np.ones(len(table)), None)
    if due is None and ((ahead != ahead[first_rows(series)][series]) & ~np.isnan(table.outcomes)).any():
        raise Question(
            f"{table.places.source}: '{table.roles.horizon}' changes, and no dates tell which outcomes were known by "
            "then. Give --per-horizon, or name the dates with --dated and --issued.",
            per_horizon=True,
        )
    if due and due.are_dates and unit:
        steps = np.diff(np.unique(due.ticks))
        spacing = steps.min(initial=2**62)
        if unit < MONTH or spacing < 0.9 * unit:  # Months differ in length, so a monthly table counts them in rows.
            lead = (ahead * unit).astype(np.int64)
            made = (due.ticks // DAY * DAY if unit >= DAY else due.ticks) - lead  # A day ahead is at any hour.
            is_whole_periods = not (np.append(lead, steps) % spacing).any()
            known = due.ticks if is_whole_periods or unit >= MONTH else times.period_ends(table, due)
            return made, known, _first_unknown(table, made, known)
    known = np.empty(len(table), np.int64)
    known[np.lexsort((when, series))] = np.arange(len(table))
    if ahead.min() <= 0:  # Then the last known outcome lies just before the least horizon.
        ahead = ahead + np.maximum(0, 1 - least_in_group(ahead, table.groups(table.roles.sources)))
    return known - np.ceil(ahead).astype(np.int64), known, known


def _first_unknown(table: Forecasts, made: Array, known: Array) -> Array:
    """Return when the earliest outcome that each row's issue still forecasts, at any horizon, becomes known."""
    return known if (known > made).all() else least_in_group(known, table.groups(table.roles.sources, made))


def _waits(series: Array, made: Array, known: Array, unknown: Array) -> Array:
    """Return the rounds that each outcome is waited for, for rows in the order of play.

    A row learns the outcomes that are `known` by the time at which it is `made`, but none from a row of the same time
    and none from `unknown` on.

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
    """Return text or a number as JSON should show it."""
    return value if isinstance(value, str) else int(value) if value % 1 == 0 else float(value)


def what_was_known(table: Forecasts, played: Schedule, delay: int | None) -> str:
    """Say in words which outcomes each forecast learned from."""
    roles, own = table.roles, " of its own series" if len(played.starts) > 2 else ""
    late = f", each of them {delay:,} row{'s' * (delay > 1)} late" if delay else ""
    dated = " and ".join(f"'{name}'" for name in (roles.dated, *roles.parts.values()))
    only = f"Each forecast knew only the outcomes{own}"
    if roles.known_through:
        return f"{only} whose {dated} was no later than its '{roles.known_through}'{late}."
    if roles.issued:
        marks = (
            "end of its period." if roles.dates_mark == "end" else "start of its period; if not, give --dates-mark end."
        )
        return f"{only} whose period was over by its '{roles.issued}'{late}. A date marks the {marks}"
    if roles.horizon and delay is None and played.waits.any():
        return (
            f"{only} that were at least its '{roles.horizon}' before it, counted in rows unless the column has a "
            "unit of time. If that is wrong, give --issued or --delay."
        )
    is_reordered = (np.delete(np.diff(played.rows), played.starts[1:-1] - 1) < 0).any()
    order = f" The rows were played in the order of {dated}, oldest first." if is_reordered else ""
    doubt = "" if delay else " If the forecasts were made before those were known, give --issued or --delay."
    return f"Each forecast knew the outcomes of all earlier rows{own}{late}.{doubt}{order}"
