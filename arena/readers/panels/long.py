"""A table with a row for each model, turned into one with a column for each."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl
from attrs import evolve

from arena.errors import InputError, unknown
from arena.readers.panels.experts import only_forecasts
from arena.readers.panels.layout import listed
from arena.readers.panels.table import Forecasts, codes_of, earlier_alike, first_rows, groups_of
from arena.readers.panels.times import levels_of
from arena.readers.tables.cells import distinct
from arena.readers.tables.grid import check_size
from arena.readers.tables.layout import tidy


def widened(table: Forecasts, use: Sequence[str] | None, known: Collection[str]) -> Forecasts:
    """The models come in the order of their names, and the rows in the order in which they first appear."""
    column, notes = str(table.layout.expert_column), list(table.notes)
    names, models = distinct(pl.Series(table.carried[column], dtype=pl.String))
    if names[0] == "":
        raise InputError(f"{table.place(int(models.argmin()), column)} is blank, and should name a model.")
    codes = {name: codes_of(cells) for name, cells in table.carried.items() if name != column}
    if level := table.layout.quantile:
        codes[level] = levels_of(table, level)
    rows = _rows(table, codes, models)
    firsts = first_rows(rows)
    check_size(table.places.source, len(firsts), len(names))
    advice, outcomes = np.full((len(firsts), len(names)), np.nan), np.full(len(firsts), np.nan)
    advice[rows, models] = table.advice[:, 0]
    given = ~np.isnan(table.outcomes)
    outcomes[rows[given]] = table.outcomes[given]
    if (differing := np.flatnonzero(given & (outcomes[rows] != table.outcomes))).size:
        raise InputError(
            f"{table.place(differing[0], table.outcome)} differs from the outcome in another model's row for that "
            "date. If the table holds several series, name their columns with --by."
        )
    experts = _chosen(table, names.to_list(), use, known, notes)
    numbers = {name: number for number, name in enumerate(names)}
    advice = advice[:, [numbers[name] for name in experts]]
    _require_shared_issues(table, {name: own[firsts] for name, own in codes.items()}, experts, ~np.isnan(advice))
    shared = [name for name, own in codes.items() if (own == own[firsts][rows]).all()]
    return evolve(
        table,
        outcomes=outcomes,
        experts=tuple(experts),
        advice=advice,
        carried={name: tuple(table.carried[name][row] for row in firsts.tolist()) for name in shared},
        places=evolve(table.places, numbers=table.places.numbers[firsts]),
        notes=tuple(notes),
    )


def _rows(table: Forecasts, codes: dict[str, np.ndarray], models: np.ndarray) -> np.ndarray:
    """Where one model has several rows for a date, or there are no dates, each of its rows is a round, in order."""
    count = len(models)
    keys = groups_of((codes[name] for name in table.layout.keys if name in codes), count)
    if (repeats := earlier_alike(groups_of([keys, models], count))).any():
        keys = groups_of(codes.values(), count)
        repeats = earlier_alike(groups_of([keys, models], count))
    rows = groups_of([keys, repeats], count)
    if repeats.any() and (np.bincount(rows) != np.bincount(rows[repeats == 0], minlength=rows.max() + 1).max()).any():
        raise InputError(
            f"{table.place(int(repeats.argmax()))} is another forecast by one model for one date, and the models' "
            "rows cannot be paired. Name the columns that tell them apart with --dated, --by or --issued."
        )
    return np.argsort(np.argsort(first_rows(rows)))[rows]


def _require_shared_issues(table: Forecasts, codes: dict[str, np.ndarray], names: list[str], given: np.ndarray) -> None:
    """Models that send in their forecasts on different days would each be combined with nobody."""
    layout = table.layout
    if layout.issued is None or len(names) < 2:
        return
    targets = groups_of((codes[name] for name in layout.keys if name in codes and name != layout.issued), len(given))
    covered = np.zeros((targets.max() + 1, len(names)), bool)
    np.logical_or.at(covered, targets, given)
    in_targets, in_rows = (each.T.astype(np.float32) @ each.astype(np.float32) for each in (covered, given))
    fewer = np.minimum.outer(in_targets.diagonal(), in_targets.diagonal())
    if len(apart := np.argwhere((in_rows == 0) & (in_targets > np.maximum(1, fewer / 2)))):
        raise InputError(
            f"{table.places.source}: '{names[apart[0, 0]]}' and '{names[apart[0, 1]]}' forecast the same dates, but "
            f"never with the same '{layout.issued}', so they would not be combined. Give the forecasts of one round "
            "one date of issue, such as the earliest."
        )


def _chosen(
    table: Forecasts, names: list[str], use: Sequence[str] | None, known: Collection[str], notes: list[str]
) -> list[str]:
    spelled = {tidy(name): name for name in names} | {name: name for name in names}
    excluded = [name for name in listed(table.layout.exclude, names) if name not in table.carried]
    wanted = None if use is None else listed(use, names)
    for name in [] if known else [*excluded, *(wanted or ())]:
        if tidy(name) not in spelled:
            raise InputError(f"{table.places.source}: {unknown('model', name, names)}")

    def among(given: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(spelled.get(name) or spelled[tidy(name)] for name in given if tidy(name) in spelled))

    every_name = [name.lower() for name in (*names, *known)]
    chosen = only_forecasts(names, every_name, known, notes) if wanted is None else among(wanted)
    left_out = among(excluded)
    return [name for name in chosen if name not in left_out]
