"""Combining a table of forecasts, as an ordinary run with more files in its folder."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from arena.errors import InputError, unknown
from arena.experts.constant import AdviceTable
from arena.forecasting.combiner import Combiner
from arena.forecasting.export import distinct_headers
from arena.forecasting.findings import Track
from arena.forecasting.forecast_game import ForecastGame
from arena.forecasting.oracles import check_switches
from arena.forecasting.products import COMBINER, columns_of, played_again, products, tracks_of
from arena.forecasting.sheet import read_sheet, sheet_file, waiting_keys
from arena.forecasting.terms import (
    DEFAULT_MASTER,
    combining,
    first_unusable,
    forecast_loss,
    require_combinable,
    true_or_false,
)
from arena.game.component import as_tuple
from arena.game.match import Match
from arena.plugins import registry
from arena.readers.forecasts import read_forecasts
from arena.report.page import write_page
from arena.report.result import Result, from_stored
from arena.runs.folder import Folder
from arena.study import conduct
from arena.study.plan import Plan
from arena.study.scenario import Scenario

READING = ("decimal", "dates", "sheet", "last_row", "encoding", "missing")


class Combination(Result):
    """A run's result, with the forecasts, the weights and the oracles."""

    def __init__(self, folder: Folder, first: Match | None = None) -> None:
        super().__init__(folder)
        self._first = first
        self.table = read_sheet(folder)
        self.findings: dict[str, Any] = folder.combination() or {}
        self.oracles: dict[str, Any] = self.findings["oracles"]

    @cached_property
    @from_stored
    def tracks(self) -> list[Track]:
        return tracks_of(self._folder)

    @property
    @from_stored
    def mean_loss(self) -> dict[str, float | None]:
        return {result["master"]: result["mean_loss"] for result in self.findings["results"]}

    @cached_property
    def combiner(self) -> Combiner:
        """The first master at the end of the table. The rows after the last outcome are waiting in it."""
        saved, first = self._folder.file(COMBINER), self._first
        if first is not None and not saved.exists():
            return played_again(first, self.table).combiner()
        return Combiner.from_json(saved.read(), first and first.master)

    @cached_property
    @from_stored
    def forecasts(self) -> pl.DataFrame:
        """A row for each row of the table: the carried columns, the outcome, the forecasts and the weights."""
        names, columns = zip(*columns_of(self.table, self.tracks), strict=True)
        return pl.DataFrame(dict(zip(distinct_headers(list(names)), columns, strict=True)), nan_to_null=True)

    @from_stored
    def to_json(self) -> dict[str, Any]:
        shown = {key: part for key, part in self.findings.items() if key not in ("format", "drawn", "ahead")}
        results = [
            result | {"forecasts": track.forecasts.tolist()}
            for result, track in zip(shown["results"], self.tracks, strict=True)
        ]
        return super().to_json() | shown | {"results": results, "table": str(self._folder.forecasts.path)}


def combine(
    source: Any,
    outcome: str,
    masters: Any = DEFAULT_MASTER,
    *,
    loss: Any = "square",
    gradient: bool = True,
    delay: int = 0,
    range: tuple[float, float] | None = None,
    use: Sequence[str] | None = None,
    switches: int = 3,
    out: str | Path | None = None,
    progress: bool = True,
    **reading: Any,
) -> Combination:
    """Combine the forecasts in a CSV, xlsx or Parquet file, or in a pandas or polars frame.

    `reading` takes the options of read_forecasts: decimal, dates, sheet, last_row, encoding and missing.

    >>> frame = pl.DataFrame({"y": [0, 0, None], "a": [100, 100, 100], "b": [200, 200, 200]})
    >>> combine(frame, "y").forecasts["forecast"].to_list()
    [150.0, 100.0, 100.0]
    """
    _check_options(use, delay, reading)
    scoring = forecast_loss(loss, range)
    specs = as_tuple(masters) if isinstance(as_tuple(masters), tuple) else (masters,)
    players = [combining(spec) for spec in specs]
    for player in players:
        require_combinable(player, horizon_known=False)
    table = read_forecasts(source, outcome, use, **reading)
    if unusable := first_unusable(np.column_stack([table.outcomes, table.advice]), scoring):
        row, column, reason = unusable
        raise InputError(f"{table.place(row, (table.outcome, *table.experts)[column])}: {reason}.")
    check_switches(switches, len(table.outcomes))
    scenario = Scenario(
        question=f"Combined forecasts of {table.outcome}",
        masters=players,
        adversaries=registry.find("adversary", "recorded")(table.outcomes, may_withhold=True, label=table.outcome),
        experts=AdviceTable(table.advice, table.experts, label="forecasts"),
        loss=scoring,
        gradient=true_or_false(gradient, "gradient"),
        delay=delay,
        replicas=1,
        game=ForecastGame(waiting_keys(table.labels, table.outcomes)),
    )
    return finish(
        *conduct.start(scenario, out, conduct.Means(progress=progress), None, sheet_file(table, int(switches)))
    )


def _check_options(use: Any, delay: Any, reading: dict[str, Any]) -> None:
    if not isinstance(delay, int):
        raise InputError(f"delay must be a whole number of rows, not {delay!r:.80}.")
    if not isinstance(use, Iterable | None):
        raise InputError(f"use must be a list of columns, not {use!r:.80}.")
    for name, value in reading.items():
        if name not in READING:
            raise unknown("option of combine", name, [*(combine.__kwdefaults__ or ()), *READING])
        if name != "missing" and not isinstance(value, str | None):
            raise InputError(f"{name} must be text, not {value!r:.80}.")


def finish(folder: Folder, planned: Plan) -> Combination:
    """Turn the finished run into forecasts, findings and a report."""
    made = products(folder, planned)
    folder.forecasts.write(made.csv)
    if made.combiner is not None:
        folder.file(COMBINER).write(made.combiner.encode())
    folder.write_combination(made.findings)
    write_page(folder)
    return Combination(folder, planned.matches[0])
