"""Signs that a table's rows are dated otherwise than Arena has read. They stop the run, and never change a forecast."""

from itertools import chain, combinations

import numpy as np

from arena.errors import InputError
from arena.kernels.layout import Array
from arena.readers.panels.layout import AS_THEY_COME, SEVERAL, Layout
from arena.readers.panels.table import Forecasts, codes_of, groups_of
from arena.readers.panels.times import Times

FEWEST_REPEATS, MOST_PAIRED = 4, 12


def require_one_clock(layout: Layout, issued: Times, due: Times) -> None:
    both = f"'{layout.issued}' and '{layout.dated}'"
    if issued.are_dates != due.are_dates:
        raise InputError(f"Of {both}, one holds dates and the other numbers.")
    if issued.has_zone != due.has_zone:
        raise InputError(f"Of {both}, only one has a time zone. Give it to both.")
    if not due.has_zone and "utc" in both.lower() and "local" in both.lower():
        raise InputError(f"Of {both}, one is in UTC and the other is local. Write each with its time zone.")


def require_in_order(table: Forecasts, series: Array, times: list[Array]) -> None:
    """For dates that are not sure enough to sort rows by."""
    rows = np.argsort(series, kind="stable")
    for keys in (times, times[::-1]):
        steps = np.diff(groups_of(keys, len(rows))[rows])[np.diff(series[rows]) == 0]
        if (steps >= 0).all() or (steps <= 0).all():
            return
    named = ", ".join(f"'{name}'" for name in (table.date, *table.layout.parts.values()))
    repair = "Sort them, or join these into one column of dates" if table.layout.parts else "Give its years four digits"
    raise InputError(
        f"{table.places.source}: the rows of a series are not in the order of {named}, which may be misread. {repair}. "
        f"{SEVERAL} {AS_THEY_COME}"
    )


def require_one_outcome(table: Forecasts, targets: Array) -> None:
    """Two outcomes for one date, which another column explains, show series that only the dates of issue keep apart."""
    known = np.flatnonzero(~np.isnan(table.outcomes))
    outcomes = table.outcomes[known]

    def differing(groups: Array) -> Array:
        earliest = np.zeros(groups.max(initial=0) + 1)
        earliest[groups[::-1]] = outcomes[::-1]
        return known[~np.isclose(outcomes, earliest[groups], 1e-6, 0)]

    if not (rows := differing(targets[known])).size:
        return
    for name in _other_columns(table):
        codes = codes_of(table.carried[name])[known]
        if codes.max() < len(known) / 2 and not differing(groups_of([targets[known], codes], len(known))).size:
            raise InputError(
                f"{table.place(rows[0], table.outcome)} differs from an earlier row's outcome for the same "
                f"'{table.date}'. If '{name}' names series, give --by {name}. If not, --exclude it."
            )


def require_own_outcomes(table: Forecasts, series: Array, when: Array) -> None:
    """An outcome that stays the same through each period of another column is that period's, as in a nowcast."""
    rows = np.flatnonzero(~np.isnan(table.outcomes))
    rows = rows[np.lexsort((when[rows], series[rows]))]
    is_later = (np.diff(series[rows]) == 0) & (np.diff(when[rows]) > 0)
    changes = np.diff(table.outcomes[rows]) != 0
    repeated = table.outcomes[rows[1:]][is_later & ~changes]
    if len(repeated) < max(FEWEST_REPEATS, is_later.sum() / 2) or not np.ptp(repeated) or not changes[is_later].any():
        return
    layout = table.layout
    names = [*_other_columns(table), *([str(table.date)] if layout.parts else [])]
    codes = {name: codes_of(table.carried[name])[rows] for name in names}
    for first, *rest in chain(combinations(names, 1), combinations(names[:MOST_PAIRED], 2)):
        periods = groups_of([series[rows], *(codes[name] for name in (first, *rest))], len(rows))
        starts = np.diff(periods) != 0
        never_returns = starts.sum() == periods.max()
        if never_returns and not (changes & ~starts).any() and (is_later & ~starts).sum() >= is_later.sum() / 2:
            if first == table.date:
                repair = f"If it alone dates the outcome, --exclude {' '.join(layout.parts.values())}."
            else:
                issue = f" --issued {table.date}" if table.date and not layout.issued else ""
                repair = (
                    f"If that dates the outcome, give --dated {first}{issue}. If it names series, give --by {first}. "
                    "If neither, --exclude it."
                )
            named = " and ".join(f"'{name}'" for name in (first, *rest))
            raise InputError(
                f"{table.places.source}: '{table.outcome}' is the same in all rows of each {named}, so a row would "
                f"learn its own outcome from the one before. {repair}"
            )


def _other_columns(table: Forecasts) -> list[str]:
    return [name for name in table.carried if name not in (*table.layout.keys, *table.layout.exclude)]
