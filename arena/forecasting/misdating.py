"""Signs that a table's rows are dated otherwise than Arena has read. They stop the run, and never change a forecast."""

import re
from itertools import chain, combinations

import numpy as np

from arena.errors import InputError
from arena.kernels.layout import Array
from arena.readers.panels.layout import AS_THEY_COME, SEVERAL, Layout, is_named
from arena.readers.panels.parts import is_year, parts_among
from arena.readers.panels.table import Forecasts, codes_of, first_rows, groups_of
from arena.readers.panels.times import Times, as_time, column_of
from arena.readers.tables.dates import holds_dates

FEWEST_REPEATS, MOST_PAIRED = 4, 12
FOLD = r"(?:cv_|backtest_)?(?:fold|window)(?:_?(?:id|no|nr|number))?"


def require_one_clock(layout: Layout, issued: Times, due: Times) -> None:
    both = f"'{layout.issued}' and '{layout.dated}'"
    if issued.are_dates != due.are_dates:
        raise InputError(f"Of {both}, one holds dates and the other numbers.")
    if issued.has_zone != due.has_zone:
        raise InputError(f"Of {both}, only one has a time zone. Give it to both.")
    if not due.has_zone and "utc" in both.lower() and "local" in both.lower():
        raise InputError(f"Of {both}, one is in UTC and the other is local. Write their zones, or --exclude one.")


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


def require_no_horizon(table: Forecasts, series: Array) -> None:
    """For a table without one: its name may be `step`, which comes again in a series, or its words may say it."""
    longest = np.bincount(series).max()
    for name, cells in table.carried.items():
        steps = set(cells) - {""} if is_named(name, "steps?") else set()
        is_step = steps - {"1", "1.0"} and 2 * len(steps) <= longest and all(re.search(r"\d", each) for each in steps)
        says_so = all(re.match(r"(?i)\d+ ?[a-z]+ ahead\b", cell) for cell in cells)
        if (is_step or says_so) and name not in table.layout.exclude:
            raise InputError(
                f"{table.places.source}: '{name}' may say how far ahead each forecast looks. If so, give --horizon "
                f"{name}. If each forecast was made when all earlier outcomes were known, give --delay 0. "
                + "If the table holds several series, name their columns with --by."
                * (not table.layout.by)
            )


def require_no_folds(table: Forecasts, series: Array) -> None:
    """The rows of a backtest's fold were all forecast at once."""
    for name in (name for name in table.carried if is_named(name, FOLD) and name not in table.layout.exclude):
        folds = codes_of(table.carried[name])
        longest = np.bincount(groups_of([series, folds], len(series))).max()
        names_series = name in table.layout.by and not is_named(name, ".*fold.*")
        if folds.any() and longest > 1 and not names_series:
            raise InputError(
                f"{table.places.source}: each '{name}' has up to {longest:,} rows of a series. If they were "
                f"forecast at once, give --delay {longest - 1}, or add their date of issue and give --issued. "
                "If each was made when all earlier outcomes were known, give --delay 0."
            )


def require_one_horizon(table: Forecasts, series: Array, ahead: Array) -> None:
    """For rows without dates. The folds of a backtest may overlap, and then counting rows back is no help."""
    differs = ahead != ahead[first_rows(series)][series]
    if (rows := np.flatnonzero(differs & ~np.isnan(table.outcomes))).size:
        raise InputError(
            f"{table.place(rows[0], table.layout.horizon)}: the horizon changes, and no dates tell which outcomes were "
            "known by then. Give --per-horizon, or name the dates with --dated and --issued."
        )


def require_whole_rounds(table: Forecasts, targets: Array, made: Array) -> None:
    """For a long table. Two issues that share no model, sooner than models issue again, are parts of one round."""
    rows = np.lexsort((made, targets))
    rows = rows[~np.isnan(table.advice[rows]).all(axis=1)]
    given, gaps, is_again = ~np.isnan(table.advice[rows]), np.diff(made[rows]), np.diff(targets[rows]) == 0
    shares = (given[1:] & given[:-1]).any(axis=1)
    usual = np.median(gaps[is_again & shares]) if (is_again & shares).any() else np.inf
    if (parted := np.flatnonzero(is_again & ~shares & (gaps < usual / 2))).size:
        first, second = rows[parted[0] : parted[0] + 2]
        raise InputError(
            f"{table.place(second, table.layout.issued)} differs from {table.places.row(first)}, where other models "
            "forecast the same date, so they would not be combined. Give the forecasts of one round one date of "
            "issue, such as the earliest."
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
    for name in table.unexplained:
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
    names = table.unexplained + ([str(table.date), *table.layout.parts.values()] if table.layout.parts else [])
    codes = {name: codes_of(table.carried[name])[rows] for name in names}
    calendar = {name for name in names if parts_among([column_of(table, name)])}
    for named in chain(combinations(names, 1), combinations(names[:MOST_PAIRED], 2)):
        periods = groups_of([series[rows], *map(codes.__getitem__, named)], len(rows))
        starts = np.diff(periods) != 0
        are_periods = starts.sum() == periods.max() or named[0] in calendar  # A label such as "won" comes back.
        if are_periods and not (changes & ~starts).any() and (is_later & ~starts).sum() >= is_later.sum() / 2:
            each = " and ".join(f"'{name}'" for name in named)
            raise InputError(
                f"{table.places.source}: '{table.outcome}' is the same in all rows of each {each}, so a row would "
                f"learn its own outcome from the one before. {_how_to_date(table, named, calendar)}"
            )


def _how_to_date(table: Forecasts, named: tuple[str, ...], calendar: set[str]) -> str:
    """`calendar` has the columns that are a part of a date, such as its month."""
    layout, first = table.layout, named[0]
    is_of_the_date = all(name in calendar or name == table.date for name in named)
    if is_of_the_date and (finer := [name for name in layout.parts.values() if name not in named]):
        return f"If that alone dates the outcome, --exclude {' '.join(finer)}."
    issue = f" --issued {table.date}" if table.date and not layout.issued else ""
    dated: str | None = first
    if not (holds_dates(as_time(column_of(table, first))) or is_year(column_of(table, first))):
        dated = next((name for name in table.carried if is_year(column_of(table, name))), None)
    repair = f"give --dated {dated}" if dated else "write it as a date, such as 2024-03, and give --dated COLUMN"
    otherwise = f"If it names series, give --by {first}. If neither, --exclude it."
    return f"If that dates the outcome, {repair}{issue}. {otherwise}"
