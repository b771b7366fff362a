"""Signs that a forecast could learn what it should not know. They stop the command, and never change a role."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from arena.errors import InputError
from arena.forecasting.reading.roles import BOOKKEEPING, CYCLE, DATE, MODEL, STEP, VALUE, is_named
from arena.forecasting.reading.table import Forecasts, earlier_alike, groups_of, ranks_of
from arena.forecasting.reading.times import due_of, is_clock_change, levels_of, times_of
from arena.tables.cells import Column
from arena.tables.grid import Question, option

QUANTILE = r"(?:.*_)?(?:(?:q|p|quantile)_?(?:0_\d+|0?[25]_5|0?5|10|25|75|9[05]|97_5)|\d[\d_]*%)|0_\d+"
NAME_THEM = (
    "Name series with --by, horizons with --issued or --per-horizon, levels with --quantile, and models with "
    "--expert-column and --value-column."
)
FEWEST_ROWS = 10  # In a shorter table, a column may equal the outcome by chance.
MOST_VOTES = 5  # Where experts choose among so few values, one of them may well be always right.
MOSTLY = 0.9  # The share of the rows that makes a pattern.
SAMPLE_ROWS = 2000  # A copy is looked for in so many rows, spread over the table.


def ask_about_experts(table: Forecasts, sure: Collection[str]) -> None:
    """Ask about columns that are named as quantiles, and about a copy of the outcome. Those in `sure` are experts."""
    unsure = {name: number for number, name in enumerate(table.experts) if name not in sure}
    advice = "Name the experts with --use, or leave out the others with --exclude."
    quantiles = [name for name in unsure if is_named(name, QUANTILE)]
    if quantiles and not any(is_named(name, "(?:.*_)?[pq]_?1") for name in table.experts):
        answer = {"use" if len(quantiles) == len(table.experts) else "exclude": quantiles}
        raise Question(f"{table.places.source}: {', '.join(map(repr, quantiles))} may be quantiles. {advice}", **answer)
    sample = slice(None, None, 1 + len(table) // SAMPLE_ROWS)
    outcomes, forecasts = table.outcomes[sample], table.advice[sample]
    if len(np.unique(forecasts[~np.isnan(forecasts)])) > MOST_VOTES:
        for name, number in unsure.items():
            if _is_rounded_copy(forecasts[:, number], outcomes):
                message = f"{table.places.source}: column '{name}' equals the outcome, but for rounding. {advice}"
                raise Question(message, **{"use" if len(table.experts) == 1 else "exclude": [name]})


def _is_rounded_copy(values: np.ndarray, outcomes: np.ndarray) -> bool:
    """Return whether values are the outcomes, rounded to the grid on which they lie, in most rows where those move.

    >>> outcomes = np.arange(12) * 17.3
    >>> _is_rounded_copy(outcomes // 25 * 25, outcomes), _is_rounded_copy(outcomes.round() + 2, outcomes)
    (True, False)
    """
    is_known = ~np.isnan(values + outcomes)
    values, outcomes = values[is_known], outcomes[is_known]
    if len(values) < FEWEST_ROWS or not values.any():
        return False
    unit = 10 ** (np.ceil(np.log10(abs(values).max())) - 12)
    grid = unit * max(np.gcd.reduce((values / unit).round().astype(np.int64)), 1)
    grid = max(grid, 3e-7 * np.median(abs(values)))  # Single precision.
    moves = np.diff((outcomes / grid).round(), prepend=np.nan) != 0
    errors = ((values - outcomes) / grid)[moves].round(6)
    roundings = (abs(errors) <= 0.5, (errors > -1) & (errors <= 0), (errors >= 0) & (errors < 1))
    return bool(2 * moves.sum() > FEWEST_ROWS and np.ptp(values) and max(map(np.mean, roundings)) >= MOSTLY)


def ask_about_repeats(table: Forecasts, numbers: Sequence[Column] = ()) -> None:
    """Ask what tells rows of one date apart. It may be a carried column, or one of the numeric ones in `numbers`."""
    roles, time = table.roles, table.roles.dated or _unread_times(table)
    if time is None or time == roles.made:
        return
    due = due_of(table) if roles.dated else None
    named = [*roles.by, roles.expert_column, roles.horizon if roles.per_horizon else None]
    targets = table.groups(named, levels_of(table), table.values(time)[1] if due is None else due.ticks)
    if targets.max() == len(table) - 1:
        return

    def is_unique(keys: np.ndarray) -> bool:
        """Return whether no two rows have one key, except where a clock is put back."""
        return keys.max() == len(keys) - 1 or (due is not None and is_clock_change(earlier_alike(keys), due))

    most = max(2, len(table) / 2)  # Of series, since each has two rows or more.
    skipped = BOOKKEEPING if due else f"{BOOKKEEPING}|{DATE}|{STEP}|minute"
    labels = [name for name in table.unexplained if name != time and not is_named(name, skipped)]
    codes = {name: table.values(name)[1] for name in (roles.horizon, *labels) if name and name not in named}
    codes = {name: own for name, own in sorted(codes.items(), key=lambda item: item[1].max()) if own.max() < most}
    keys = table.groups([roles.made], targets)
    if is_unique(keys):  # Then the issues keep the rows of a date apart, and may hide that they are of two series.
        for name in labels:
            if (
                roles.made
                and name in codes
                and table.varies(name, targets)
                and table.varies(name, table.groups([roles.made]))
            ):
                raise Question(
                    f"{table.places.source}: '{name}' varies within one '{time}'. {NAME_THEM} Or --exclude it.",
                    **_roles_for(table, {name: codes[name]}, targets, numbers),
                )
        return
    numeric = sorted(((each.name, ranks_of(np.nan_to_num(each.numbers))) for each in numbers), key=lambda x: x[1].max())
    codes |= {name: own for name, own in numeric if own.max() < len(table) / 2}
    telling = {name: codes[name] for name in _fewest_that_tell_apart(keys, codes, is_unique)}
    row = int(np.argmax(earlier_alike(keys) > 0))
    again = f"{table.places.name(row, time)}: {table.carried[time][row][:40]!r} has come before"
    if telling and groups_of(telling.values(), len(table)).max() < most:
        message = f"{again}, and {' and '.join(map(repr, telling))} can tell the rows apart. {NAME_THEM}"
        raise Question(message, **_roles_for(table, telling, keys, numbers))
    message = f"{again}, and no column tells the rows apart. Delete the repeats, or name series with --by."
    if due and not (roles.made or roles.parts):
        raise Question(
            f"{message} If the rows of a date were forecast together, give it as --issued too.", dated=time, issued=time
        )
    if due:
        raise Question(f"{message} To take them as they come, give {option('dates', 'unchecked')}.", dates="unchecked")


def _unread_times(table: Forecasts) -> str | None:
    """Return the column that may date an undated table in an unknown form, which still shows several series."""
    sizes = {name: len(table.values(name)[0]) for name in table.unexplained if _may_be_times(table, name)}
    return max((name for name in sizes if sizes[name] > 2), key=sizes.__getitem__, default=None)


def _may_be_times(table: Forecasts, name: str) -> bool:
    """Return whether a carried column is named as a time, or has a digit in every cell."""
    return is_named(name, f"{DATE}|{STEP}") or bool(table.values(name)[0].str.contains(r"\d").all())


def _fewest_that_tell_apart(
    keys: np.ndarray, codes: dict[str, np.ndarray], is_unique: Callable[[np.ndarray], bool]
) -> list[str]:
    """Return columns that make the keys unique and of which none can be spared, or nothing. Early ones come first."""
    chosen, refined = [], keys
    for name, own in codes.items():
        if not is_unique(refined):
            chosen.append(name)
            refined = groups_of([refined, own], len(keys))
    if not is_unique(refined):
        return []
    for name in list(chosen):
        if is_unique(groups_of([keys, *(codes[other] for other in chosen if other != name)], len(keys))):
            chosen.remove(name)
    return chosen


def _roles_for(
    table: Forecasts, telling: dict[str, np.ndarray], keys: np.ndarray, numbers: Sequence[Column]
) -> dict[str, Any]:
    """Propose a role for each column that tells rows apart. It is only shown to the user, who may take it or not."""
    roles, answer = table.roles, dict[str, Any]()
    experts = [name for name in table.experts if name not in telling]
    values = experts if len(experts) == 1 else [name for name in experts if is_named(name, VALUE)]
    levels = [column.name for column in numbers if ((column.numbers > 0) & (column.numbers < 1)).all()]
    for name in sorted(telling, key=lambda name: not is_named(name, MODEL)):
        others = groups_of([keys, *(own for other, own in telling.items() if other != name)], len(table))
        has_one_outcome = groups_of([others, np.nan_to_num(table.outcomes)], len(table)).max() == others.max()
        if not roles.made and (name == roles.horizon or (not roles.horizon and is_named(name, "h|steps?"))):
            answer |= {"horizon": name, "per_horizon": True}
        elif name in levels and not (roles.quantile or "quantile" in answer):
            answer |= {"quantile": name, "loss": None}
        elif values and has_one_outcome and not (roles.expert_column or "expert_column" in answer):
            answer |= {"expert_column": name, "value_column": values[0], "use": None}
        else:
            answer["by"] = [*answer.get("by", roles.by), name]
    return answer


def ask_about_waits(table: Forecasts) -> None:
    """In a table that does not say what each forecast knew, ask about steps, folds and nowcasts."""
    roles, source = table.roles, table.places.source
    series = table.groups([*roles.by, roles.quantile])
    for name in table.unexplained:
        steps = table.values(name)[0]
        comes_again = 2 * len(steps) <= np.bincount(series).max() and not steps.is_in(["", "1", "1.0"]).all()
        if is_named(name, "steps?") and comes_again and _may_be_times(table, name):
            advice = f"If so, give --horizon {name}; if all earlier outcomes were known, give --delay 0."
            raise Question(f"{source}: '{name}' may say how far ahead a forecast looks. {advice}", horizon=name)
    if not (labels := [*table.unexplained, *roles.parts.values(), *([roles.dated] if roles.parts else [])]):
        return
    rows = np.lexsort((due_of(table).ticks if roles.dated else np.arange(len(table)), series))
    moves = np.diff(table.outcomes[rows])
    is_next = (np.diff(series[rows]) == 0) & ~np.isnan(moves)
    for name in map(str, labels):
        changes = np.diff(table.values(name)[1][rows]) != 0
        within, between = moves[is_next & ~changes], moves[is_next & changes]
        is_fold = is_named(name, "(?:cv_)?(?:fold|window)(?:_id)?") and within.size and between.size
        is_period = len(within) >= max(len(between), FEWEST_ROWS / 2) and not within.any() and len(between) > 1
        if is_fold or (is_period and np.mean(between != 0) >= MOSTLY and len(np.unique(table.outcomes)) > 2):
            longest = int(np.diff(np.flatnonzero([True, *(changes | (np.diff(series[rows]) != 0)), True])).max())
            doubt = "may have been forecast at once" if is_fold else "share one outcome"
            raise Question(
                f"{source}: the rows of each '{name}' {doubt}, so they should not learn from each other. Name the "
                f"dates with --dated and --issued, or give --delay {longest - 1}; if they may, give --delay 0.",
                delay=longest - 1,
            )


def require_sure_order(table: Forecasts, series: np.ndarray) -> None:
    """Refuse to reorder rows by times that may be misread.

    A week may come round again, a year may be fiscal or start in another week, and two digits may be no year.
    """
    roles, name = table.roles, str(table.roles.dated)
    due = due_of(table)
    if due.are_dates:
        is_sure = table.values(name)[0].str.contains(r"\d{4}").any()
        is_sure &= "day" in roles.parts or not roles.parts.keys() & {"quarter", "month", "week"}
    else:
        is_sure = not is_named(name, f"(?:target_|forecast_)?(?:{CYCLE}|period)")
    if is_sure:
        return
    rows = np.argsort(series, kind="stable")
    times = [due.ticks, *([times_of(table, roles.made).ticks] if roles.made else [])]
    for keys in (times, times[::-1]):
        steps = np.diff(groups_of(keys, len(rows))[rows])[np.diff(series[rows]) == 0]
        if (steps >= 0).all() or (steps <= 0).all():
            return
    raise InputError(
        f"{table.places.source}: the rows of a series are not in the order of '{name}', which may be misread. Sort "
        f"them, date them in full with years of four digits, or take the rows as they come with "
        f"{option('dates', 'unchecked')}."
    )
