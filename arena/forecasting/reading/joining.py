"""Completing a table from other rows: with outcomes from a second file, and with the cutoffs that it lacks."""

import numpy as np
from attrs import evolve

from arena.errors import InputError
from arena.forecasting.reading.roles import BOOKKEEPING, ISSUED, KNOWN_THROUGH, holds_days, is_named
from arena.forecasting.reading.table import Forecasts, Roles, as_cells, first_rows, groups_of, least_in_group, ranks_of
from arena.forecasting.reading.times import column_of, due_of
from arena.tables.dates import has_zone
from arena.tables.grid import Grid, Places, plain_label


def stacked(first: Forecasts, second: Forecasts) -> Forecasts:
    """Return the second table with the first one's outcomes and carried cells above its own, and no advice."""
    count = len(first) + len(second)
    carried = {
        name: first.carried.get(name, ("",) * len(first)) + second.carried.get(name, ("",) * len(second))
        for name in first.carried | second.carried
    }
    places = Places(f"{first.places.source} followed by {second.places.source}", "row", np.arange(1, count + 1))
    outcomes = np.append(first.outcomes, second.outcomes)
    return evolve(second, outcomes=outcomes, advice=np.empty((count, 0)), carried=carried, places=places)


def with_cutoffs(table: Forecasts, earlier: Forecasts | None) -> Forecasts:
    """Fill blank cutoffs, as Nixtla's future forecasts have: each knew its series up to the first such row."""
    name, dated = str(table.roles.known_through), str(table.roles.dated)
    if name not in table.carried:
        table = evolve(table, carried=table.carried | {name: ("",) * len(table)})
    if table.roles.parts or not column_of(table, name)[1].blank.any():
        return table
    both = stacked(earlier, table) if earlier else table
    _, column, rows = column_of(both, name)
    is_blank, series, dates = column.blank[rows], both.groups(both.roles.sources), ranks_of(due_of(both).ticks)
    first = least_in_group(np.where(is_blank, dates, dates.max()), series)
    before = -least_in_group(np.where(dates < first, -dates, 1), series)
    cutoffs = np.array(both.carried[dated], object)[first_rows(dates)[np.where(before < 0, first, before)]]
    cells = np.where(is_blank, cutoffs, np.array(both.carried[name], object))[-len(table) :]
    note = f"{is_blank.sum():,} row(s) have no '{name}', and know their series up to the first of them."
    return evolve(table, carried=table.carried | {name: (*cells,)}, notes=(*table.notes, note))


def with_outcomes(table: Forecasts, grid: Grid, outcomes: np.ndarray) -> Forecasts:
    """Give each row the outcome of its series and date from another table, whose column of `outcomes` is read."""
    roles, source = table.roles, grid.places.source
    if roles.dated is None:
        raise InputError(f"The outcomes in {source} are placed by their dates. Name the table's dates with --dated.")
    dates, notes = grid.find(_date_column(roles, grid)), list(table.notes)
    if is_named(roles.dated, f"{ISSUED}|{KNOWN_THROUGH}") and (roles.horizon or not grid.has(roles.dated)):
        raise InputError(
            f"The outcomes in {source} are placed by their dates, and '{roles.dated}' says when a forecast was made. "
            f"Give {table.places.source} a column with the date of each outcome."
        )
    is_total = dates.is_word & dates.text.str.contains(r"^\D*$").to_numpy() & ~np.isnan(outcomes)
    if is_total.any():
        notes.append(f"Left out of {source}, for lack of a date: {grid.places.rows(np.flatnonzero(is_total))}.")
    known = np.flatnonzero(~np.isnan(outcomes) & ~is_total)
    if not known.size:
        return evolve(table, notes=(*notes, f"{source} has no outcome yet."))
    grid, outcomes, names = grid.take(known), outcomes[known], _naming_series(table, grid)
    cells = {name: as_cells(grid.find(name).text) for name in (*names, *roles.parts.values())}
    cells[roles.dated] = as_cells(dates.take(known).text)
    observed = evolve(table, outcomes=outcomes, carried=cells, places=grid.places)
    both = stacked(table, observed)
    _require_like_dates(table, observed, both)
    series = groups_of((_label_codes(both, name) for name in names), len(both))
    if not np.isin(series[len(table) :], series[: len(table)]).any():
        raise InputError(
            f"No row of {source} agrees with the forecasts in {' and '.join(map(repr, names))}. Spell the series "
            "alike, or --exclude a column that does not name them."
        )
    wanted, given = np.split(groups_of([series, due_of(both).ticks], len(both)), [len(table)])
    by_key, is_used = np.full(len(both), np.nan), np.isin(given, wanted)
    by_key[given] = outcomes
    if (differing := np.flatnonzero(is_used & (by_key[given] != outcomes))).size:
        raise InputError(
            f"{grid.places.name(differing[0], table.outcome)}: a later row gives another outcome for that date. "
            "Choose among the rows with --where, or name the series with --by."
        )
    merged, revisions = overlaid(table.outcomes, by_key[wanted])
    note = f"{is_used.sum():,} of the {len(known):,} outcomes in {source} were forecast."
    note += f" {np.isnan(merged).sum():,} row(s) have no outcome yet." if np.isnan(merged).any() else ""
    return evolve(table, outcomes=merged, notes=(*notes, note, *revisions))


def _require_like_dates(table: Forecasts, observed: Forecasts, both: Forecasts) -> None:
    """Refuse outcomes on another clock than the forecasts', or for a part of one of their periods."""
    dated, sources = str(table.roles.dated), f"{table.places.source} and {observed.places.source}"
    if has_zone(table.values(dated)[0]) != has_zone(observed.values(dated)[0]):
        raise InputError(f"Of {sources}, only one has a time zone in its dates. Give it to both.")
    due, given = due_of(table), due_of(both).ticks[len(table) :]
    starts, firsts = np.unique(due.ticks, return_index=True)
    period = (np.searchsorted(starts, given, "right") - 1).clip(min=0)
    if (inside := np.flatnonzero((given > starts[period]) & (given <= due.last_days[firsts][period]))).size:
        raise InputError(
            f"{observed.places.name(inside[0])}: {observed.carried[dated][inside[0]]!r} lies inside a period "
            f"that was forecast as a whole. Give one outcome for each period, dated as in {table.places.source}."
        )


def _naming_series(table: Forecasts, grid: Grid) -> list[str]:
    """Return the columns in which an outcome must agree with a forecast: the series, and labels with one value."""
    labels = [name for name in table.unexplained if not is_named(name, BOOKKEEPING)]
    names = [*table.roles.sources, *(name for name in labels if len(table.values(name)[0]) == 1)]
    shared = [name for name in names if grid.has(name)]
    for name in table.roles.sources:
        if table.varies(name, table.groups(shared)):
            raise InputError(f"{grid.places.source} lacks the column '{name}', which tells the series apart.")
    return shared


def _label_codes(table: Forecasts, name: str) -> np.ndarray:
    """Number a column's labels, with one number for 06 and 6."""
    values, rows = table.values(name)
    return ranks_of(np.array([plain_label(cell) for cell in values]))[rows]


def _date_column(roles: Roles, grid: Grid) -> str:
    """Return the column that dates a table of outcomes: that of the same name, or `date`, or its only one of dates."""
    for name in (str(roles.dated), "date"):
        if grid.has(name):
            return name
    dates = [column.name for column in grid.columns if holds_days(column)]
    if len(dates) != 1:
        raise InputError(f"{grid.places.source}: give the column with the outcomes' dates the name '{roles.dated}'.")
    return dates[0]


def overlaid(earlier: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """Return the new values, with the earlier ones where those are blank, and a note if a known value has changed."""
    merged = np.where(np.isnan(new), earlier, new)
    count = (~np.isnan(earlier) & (merged != earlier)).sum()
    return merged, [f"{count:,} earlier value(s) were revised, and count as if always so."] if count else []
