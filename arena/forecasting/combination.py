"""Combining a table of forecasts, as an ordinary run with more files in its folder."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from arena.core.losses import RealLoss
from arena.core.tree import read_only
from arena.errors import InputError, entry_point, unknown
from arena.forecasting.continuing import continued, settings_of
from arena.forecasting.inputs import KEPT, READING, checked, first_unusable, loss_of, masters_of
from arena.forecasting.oracles import check_switches
from arena.forecasting.products import COMBINER, game_of, products
from arena.forecasting.reading.joining import with_outcomes
from arena.forecasting.reading.leak_checks import ask_about_waits
from arena.forecasting.reading.long import gathered
from arena.forecasting.reading.source import (
    holds_only_outcomes,
    nearly_alike,
    opened,
    outcomes_in,
    read_forecasts,
    spelled_as_before,
)
from arena.forecasting.reading.table import Forecasts
from arena.forecasting.result import Combination
from arena.forecasting.scenario import keep_series_apart, scenario_of
from arena.forecasting.schedule import schedule, what_was_known
from arena.forecasting.sheet import Sheet, read_sheet, sheet_files
from arena.report.page import write_page
from arena.running.run import RunOptions, start
from arena.scenario.plan import Plan
from arena.store.folder import Folder
from arena.tables.grid import Question

Columns = str | Sequence[str] | None
Options = dict[str, Any]
MOST_QUESTIONS = 12


@entry_point
def combine(
    source: Any,
    outcome: str | None = None,
    masters: Any = None,
    *,
    loss: Any = None,
    gradient: bool | None = None,
    delay: int | None = None,
    range: tuple[float, float] | None = None,
    use: Columns = None,
    exclude: Columns = None,
    where: Mapping[str, Any] | Columns = None,
    outcomes: Any = None,
    by: Columns = None,
    dated: str | None = None,
    dates_mark: str | None = None,
    issued: str | None = None,
    known_through: str | None = None,
    horizon: str | None = None,
    per_horizon: bool | None = None,
    quantile: str | None = None,
    expert_column: str | None = None,
    value_column: str | None = None,
    switches: int | None = None,
    continue_: str | os.PathLike[str] | None = None,
    append: bool | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: bool = True,
    **reading: Any,
) -> Combination:
    """Combine the forecasts in a CSV, xlsx or Parquet file, or in a pandas or polars frame.

    The keywords are the flags of `arena combine`. One that is None has the flag's default, or with `continue_` its
    value in that run. `reading` takes decimal, dates, sheet, last_row, encoding and missing.

    >>> import polars as pl
    >>> frame = pl.DataFrame({"shop": [*"abab"], "y": [0, 9, None, None], "low": [1] * 4, "high": [7] * 4})
    >>> combine(frame, "y", by="shop").forecasts["forecast"].round(9).to_list()
    [4.0, 4.0, 3.0, 5.0]
    """
    named = {name: value for name, value in locals().items() if name not in ("source", "reading")}
    if strange := [name for name in reading if name not in READING]:
        raise unknown("option of combine", strange[0], [*named, *READING])
    options = checked(named | reading)
    Folder.require_free(out)
    if append and continue_ is None:
        raise InputError("--append adds the rows to the table of an earlier run. Name that run with --continue.")
    earlier = None
    if continue_ is not None:
        with (folder := Folder(continue_)).distrusted():
            if not folder.combines_forecasts:
                raise InputError(f"{folder.path} was not made by arena combine, so it cannot be continued.")
            earlier = read_sheet(folder)
            options = checked(settings_of(folder, earlier, options))
    players = masters_of(options)
    try:
        sheet, scoring = _read_or_ask(source, options, earlier)
    except Question as question:
        keywords = ", ".join(f"{name}={value!r}" for name, value in question.answer.items())
        question.args = (f"{question.reason} To read it so, call combine with: {keywords}",)
        raise
    del earlier
    names, rules = (sheet.outcome, *sheet.experts), {"loss": scoring, "gradient": options.get("gradient", True)}
    longest = int(np.diff(sheet.schedule.starts).max())
    alone = sheet.series_count > 1 and not keep_series_apart(names, players, longest, **rules)
    game = attrs.evolve(game_of(sheet), alone=alone)
    scenario = scenario_of(names, sheet.outcomes, sheet.advice, game, players, **rules)
    return finish(*start(scenario, out, RunOptions(progress=progress), None, sheet_files(sheet)), sheet)


def _read_or_ask(source: Any, options: Options, earlier: Sheet | None) -> tuple[Sheet, RealLoss]:
    """Read the table, or ask all its questions at once, with options that were tried and answer them."""
    asked: list[str] = []
    answer: Options = {}
    while len(asked) < MOST_QUESTIONS:
        try:
            read = _read(source, checked(options | answer), earlier)
        except Question as question:
            asked.append(str(question))
            for name, value in question.answer.items():
                is_added = name in ("exclude", "missing")
                answer[name] = [*(options | answer).get(name, ()), *value] if is_added else value
        except InputError as error:
            raise InputError(" ".join([*asked, str(error)])) from None
        else:
            if not asked:
                return read
            raise Question(" ".join(asked), **answer) from None
    raise InputError(asked[0])


def _read(source: Any, options: Options, earlier: Sheet | None) -> tuple[Sheet, RealLoss]:
    """Read the table, complete it from the earlier run and the file of outcomes, and schedule its rows."""
    notes: list[str] = []
    grid, second = opened(source, options, notes, is_first=earlier is None)
    if earlier:
        grid = spelled_as_before(grid, earlier)
    outcome, decimal, delay = options["outcome"], options.get("decimal"), options.get("delay")
    table: Forecasts
    if earlier and holds_only_outcomes(grid, options, earlier):
        table = attrs.evolve(earlier, notes=(*notes, f"It continues {earlier.places.source} with outcomes alone."))
        table = with_outcomes(table, grid, outcomes_in(grid, outcome, decimal))
    else:
        table = read_forecasts(grid, options, notes, earlier)
        _require_usable(table, loss_of(options, table.roles.quantile))
        table = continued(earlier, table, options.get("append", False)) if earlier else table
    del grid
    if second:
        table = with_outcomes(table, second, outcomes_in(second, outcome, decimal))
    if table.roles.expert_column and table.roles.made:
        table = gathered(table)
    loss = loss_of(options, table.roles.quantile)
    _require_usable(table, loss)
    check_switches(options.setdefault("switches", 3), len(table))
    if delay is None and not (table.roles.made or table.roles.horizon or earlier):
        ask_about_waits(table)
    played = schedule(table, delay)
    kept = {name: options[name] for name in KEPT if name in options} | {"switches": int(options["switches"])}
    fields = {field.name: getattr(table, field.name) for field in attrs.fields(Forecasts) if field.init}
    fields |= {"outcomes": table.outcomes.copy(), "advice": read_only(np.ascontiguousarray(table.advice))}
    doubts = [note for name in table.roles.by for note in nearly_alike("series", map(str, played.names[name]))]
    fields["notes"] = (*table.notes, *doubts, *nearly_alike("experts", table.experts))
    return Sheet(**fields, schedule=played, options=kept, knew=what_was_known(table, played, delay)), loss


def _require_usable(table: Forecasts, loss: RealLoss) -> None:
    """Refuse the first number that the loss cannot take."""
    if unusable := first_unusable(table.outcomes, table.advice, loss):
        row, column, reason = unusable
        raise InputError(f"{table.places.name(row, (table.outcome, *table.experts)[column])}: {reason}.")


def finish(folder: Folder, planned: Plan, table: Sheet | None = None) -> Combination:
    """Turn the finished run into forecasts, findings and a report."""
    table = table or read_sheet(folder)
    made = products(folder, planned, table)
    with folder.forecasts.replacing() as file:
        file.writelines(made.csv)
    if made.combiner is not None:
        folder.file(COMBINER).write(made.combiner.encode())
    folder.write_combination(made.findings)
    del made
    write_page(folder)
    return Combination(folder, planned.matches[0], table)
