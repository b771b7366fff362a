"""Combining a table of forecasts, as an ordinary run with more files in its folder."""

import os
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from arena.errors import InputError, unknown
from arena.forecasting.casting import keep_series_apart, scenario_of
from arena.forecasting.continuing import continued, settings_of
from arena.forecasting.options import KEPT, READING, checked, layout_of, loss_of, masters_of
from arena.forecasting.oracles import check_switches
from arena.forecasting.products import COMBINER, game_of, products
from arena.forecasting.result import Combination
from arena.forecasting.schedule import schedule, what_was_known
from arena.forecasting.sheet import Sheet, read_sheet, sheet_files
from arena.forecasting.terms import first_unusable
from arena.game.losses import RealLoss
from arena.game.totals import read_only
from arena.readers.forecasts import read_forecasts
from arena.readers.panels.doubts import nearly_alike
from arena.readers.panels.table import Forecasts
from arena.report.page import write_page
from arena.runs.folder import Folder
from arena.study.plan import Plan
from arena.study.run import RunOptions, start

Columns = str | Sequence[str] | None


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
    by: Columns = None,
    issued: str | None = None,
    dated: str | None = None,
    horizon: str | None = None,
    per_horizon: bool | None = None,
    quantile: str | None = None,
    expert_column: str | None = None,
    value_column: str | None = None,
    switches: int | None = None,
    continue_: str | os.PathLike[str] | None = None,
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
    earlier = None
    if continue_ is not None:
        with (folder := Folder(continue_)).distrusted():
            if not folder.combines_forecasts:
                raise InputError(f"{folder.path} was not made by arena combine, so it cannot be continued.")
            earlier = read_sheet(folder)
            options = checked(settings_of(folder, earlier, options))
    scoring, players = loss_of(options), masters_of(options)
    sheet = _read(source, options, scoring, earlier)
    del earlier
    names, rules = (sheet.outcome, *sheet.experts), {"loss": scoring, "gradient": options.get("gradient", True)}
    longest = int(np.diff(sheet.schedule.starts).max())
    alone = sheet.series_count > 1 and not keep_series_apart(names, players, longest, **rules)
    game = attrs.evolve(game_of(sheet), alone=alone)
    scenario = scenario_of(names, sheet.outcomes, sheet.advice, game, players, **rules)
    return finish(*start(scenario, out, RunOptions(progress=progress), None, sheet_files(sheet)), sheet)


def _read(source: Any, options: dict[str, Any], loss: RealLoss, earlier: Sheet | None) -> Sheet:
    if "outcome" not in options:
        raise InputError("Name the column of what was forecast, with --outcome.")
    layout, order, delay = layout_of(options), options.get("dates"), options.get("delay")
    reading = {name: options[name] for name in READING if name in options}
    table = _usable(read_forecasts(source, options["outcome"], options.get("use"), layout, earlier, **reading), loss)
    if earlier is not None:
        table = _usable(continued(earlier, table, layout, order), loss)
    check_switches(options.setdefault("switches", 3), len(table.outcomes))
    played = schedule(table, delay, order, in_file_order=earlier is None and not layout.expert_column)
    kept = {name: options[name] for name in KEPT if name in options} | {"switches": int(options["switches"])}
    read = {field.name: getattr(table, field.name) for field in attrs.fields(Forecasts)}
    read |= {"outcomes": table.outcomes.copy(), "advice": read_only(np.ascontiguousarray(table.advice))}
    doubts = [note for name in table.layout.by for note in nearly_alike("series", map(str, played.names[name]))]
    read["notes"] = (*table.notes, *doubts, *nearly_alike("experts", table.experts))
    return Sheet(**read, schedule=played, options=kept, knew=what_was_known(table, played, delay))


def _usable(table: Forecasts, loss: RealLoss) -> Forecasts:
    if unusable := first_unusable(table.outcomes, table.advice, loss):
        row, column, reason = unusable
        raise InputError(f"{table.place(row, (table.outcome, *table.experts)[column])}: {reason}.")
    return table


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
