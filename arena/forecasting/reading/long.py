"""A table with a row for each model, turned into one with a column for each."""

from collections.abc import Collection, Sequence

import numpy as np
from attrs import evolve

from arena.errors import InputError, unknown
from arena.forecasting.reading.roles import BOUND, is_named, listed
from arena.forecasting.reading.table import Forecasts, earlier_alike, first_rows, groups_of
from arena.forecasting.reading.times import due_of, levels_of, times_of
from arena.tables.grid import check_size, tidy


def widened(table: Forecasts, use: Sequence[str] | None, known: Collection[str]) -> Forecasts:
    """Give each model a column, in the order of their names. The rows keep the order in which they first appear."""
    column = str(table.roles.expert_column)
    names, models = table.values(column)
    if names[0] == "":
        raise InputError(f"{table.places.name(int(models.argmin()), column)} is blank, and should name a model.")
    rows = _wide_rows(table, models)
    firsts = first_rows(rows)
    check_size(table.places.source, len(firsts), len(names))
    advice, outcomes = np.full((len(firsts), len(names)), np.nan), np.full(len(firsts), np.nan)
    advice[rows, models] = table.advice[:, 0]
    given = ~np.isnan(table.outcomes)
    outcomes[rows[given]] = table.outcomes[given]
    if (differing := np.flatnonzero(given & (outcomes[rows] != table.outcomes))).size:
        raise InputError(
            f"{table.places.name(differing[0], table.outcome)} differs from the outcome in another model's row for "
            "that date. If the table holds several series, name their columns with --by."
        )
    numbers = {name: number for number, name in enumerate(names)}
    experts = _chosen(table, list(numbers), use, known)
    shared = [name for name in table.carried if name in table.roles.keys or not table.varies(name, rows)]
    wide = _with_rows(table, firsts, [name for name in shared if name != column])
    left_out = [name for name in (*table.carried, *numbers) if name not in (*shared, *experts, column)]
    advice = advice[:, [numbers[name] for name in experts]]
    return evolve(wide, outcomes=outcomes, experts=(*experts,), advice=advice, unused=(*table.unused, *left_out))


def _with_rows(table: Forecasts, rows: np.ndarray, names: Collection[str]) -> Forecasts:
    """Return the table with only these rows and these carried columns."""
    carried = {name: tuple(map(table.carried[name].__getitem__, rows.tolist())) for name in names}
    places = evolve(table.places, numbers=table.places.numbers[rows])
    return evolve(table, outcomes=table.outcomes[rows], advice=table.advice[rows], carried=carried, places=places)


def _wide_rows(table: Forecasts, models: np.ndarray) -> np.ndarray:
    """Return the wide row of each long one. Where no dates tell a model's rows apart, each is a round, in order."""
    roles, count = table.roles, len(table)
    keys = table.groups([name for name in roles.keys if name != roles.quantile], levels_of(table))
    if (repeats := earlier_alike(groups_of([keys, models], count))).any():
        keys = table.groups(table.unexplained, keys)
        repeats = earlier_alike(groups_of([keys, models], count))
    rows = groups_of([keys, repeats], count)
    if repeats.any() and np.ptp(np.bincount(rows)):
        raise InputError(
            f"{table.places.name(int(repeats.argmax()))} is another forecast by one model for one date, and the "
            "models' rows cannot be paired. Name the columns that tell them apart with --dated, --by or --issued."
        )
    return np.argsort(np.argsort(first_rows(rows)))[rows]


def _chosen(table: Forecasts, names: list[str], use: Sequence[str] | None, known: Collection[str]) -> list[str]:
    """Return the models that are experts: those in `use`, or else all but bounds, less the excluded ones."""
    spelled = {tidy(name): name for name in names} | {name: name for name in names}

    def among(given: Sequence[str]) -> list[str]:
        """Spell names as the table does. In new rows for an earlier table, a model may be absent."""
        for name in given:
            if tidy(name) not in spelled and not known:
                raise InputError(f"{table.places.source}: {unknown('model', name, names)}")
        return list(dict.fromkeys(spelled.get(name) or spelled[tidy(name)] for name in given if tidy(name) in spelled))

    left_out = among([name for name in table.roles.exclude if name not in (*table.carried, *table.unused)])
    usual = [name for name in names if name in known or not is_named(name, BOUND)]
    return [name for name in (usual if use is None else among(listed(use, names))) if name not in left_out]


def gathered(table: Forecasts) -> Forecasts:
    """Join the forecasts of one date that models sent on nearby days into one round, issued on the latest of them.

    Two issues are near if they lie closer than half the time after which a model forecasts the same date again.
    """
    made = times_of(table, str(table.roles.made)).ticks
    targets = table.groups(table.roles.by, levels_of(table), due_of(table).ticks)
    order = np.lexsort((made, targets))
    made, targets, advice = made[order], targets[order], table.advice[order]
    models, rows = np.nonzero(~np.isnan(advice.T))
    intervals = np.diff(made[rows])[(np.diff(models) == 0) & (np.diff(targets[rows]) == 0)]
    usual = np.median(intervals) if intervals.size else np.inf
    joins_next = np.append((np.diff(targets) == 0) & (np.diff(made) < usual / 2), False)
    if not joins_next.any():
        return table
    last = np.flatnonzero(~joins_next)[np.cumsum(~joins_next) - ~joins_next]
    sent = advice[rows, models]
    advice[last[rows], models] = sent
    has_moved = joins_next[rows] & (advice[last[rows], models] == sent)  # A forecast that its model revised stays.
    advice[rows[has_moved], models[has_moved]] = np.nan
    outcomes = table.outcomes[order]
    np.fmax.at(outcomes, last, np.where(np.isnan(outcomes[last]), outcomes, np.nan))
    back, is_kept = np.argsort(order), ~(joins_next & np.isnan(advice).all(axis=1))
    note = f"Forecasts that were sent on nearby days are one round, with the latest of their '{table.roles.made}'."
    table = evolve(table, outcomes=outcomes[back], advice=advice[back], notes=(*table.notes, note))
    return _with_rows(table, np.flatnonzero(is_kept[back]), table.carried)
