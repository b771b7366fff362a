"""Combining a table of forecasts, as an ordinary run with more files in its folder."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from arena.engine.match import Match
from arena.errors import InputError, unknown
from arena.experts.constant import AdviceTable
from arena.forecasting.combiner import Combiner
from arena.forecasting.export import as_csv, distinct_headers
from arena.forecasting.findings import Track, findings
from arena.forecasting.oracles import check_switches
from arena.forecasting.sheet import Sheet, read_sheet, sheet_file
from arena.forecasting.terms import (
    DEFAULT_MASTER,
    combining,
    first_unusable,
    forecast_loss,
    require_combinable,
    true_or_false,
)
from arena.game.component import as_tuple
from arena.plugins import registry
from arena.readers.forecasts import read_forecasts
from arena.report.page import write_page
from arena.report.result import Result, from_stored
from arena.runs.folder import Folder
from arena.runs.log import read_log
from arena.study import conduct
from arena.study.plan import Plan
from arena.study.scenario import Scenario

COMBINER = "combiner.json"
READING = ("decimal", "dates", "sheet", "last_row")


class Combination(Result):
    """A run's result, with the forecasts, the weights and the oracles."""

    def __init__(self, folder: Folder) -> None:
        super().__init__(folder)
        self.table = read_sheet(folder)
        self.findings: dict[str, Any] = folder.combination() or {}
        self.oracles: dict[str, Any] = self.findings["oracles"]

    @cached_property
    @from_stored
    def tracks(self) -> list[Track]:
        return _tracks(self._folder, self.table)

    @property
    @from_stored
    def mean_loss(self) -> dict[str, float | None]:
        return {result["master"]: result["mean_loss"] for result in self.findings["results"]}

    @cached_property
    def combiner(self) -> Combiner:
        """The first master at the end of the table. The rows after the last outcome are waiting in it."""
        return Combiner.from_json(self._folder.file(COMBINER).read())

    @cached_property
    @from_stored
    def forecasts(self) -> pl.DataFrame:
        """A row for each row of the table: the carried columns, the outcome, the forecasts and the weights."""
        names, columns = zip(*_columns(self.table, self.tracks), strict=True)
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

    `reading` takes the options of read_forecasts: decimal, dates, sheet and last_row.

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
        if not isinstance(value, str | None):
            raise InputError(f"{name} must be text, not {value!r:.80}.")


class Products(NamedTuple):
    """What follows from a finished run."""

    tracks: list[Track]
    combiner: Combiner
    csv: bytes
    findings: dict[str, Any]
    saved: str | None
    """The combiner, unless a plug-in's state is more than JSON can hold."""


def products(folder: Folder, planned: Plan) -> Products:
    table, saved = read_sheet(folder), None
    tracks, combiners = _tracks(folder, table), [_caught_up(match, table) for match in planned.matches]
    found = findings(table, planned.scenario.loss, tracks, [each.weights for each in combiners])
    with suppress(InputError):
        saved = combiners[0].to_json()
    return Products(tracks, combiners[0], as_csv(_columns(table, tracks)), found, saved)


def finish(folder: Folder, planned: Plan) -> Combination:
    """Turn the finished run into forecasts, findings and a report."""
    made = products(folder, planned)
    folder.forecasts.write(made.csv)
    if made.saved is not None:
        folder.file(COMBINER).write(made.saved.encode())
    folder.write_combination(made.findings)
    write_page(folder)
    combination = Combination(folder)
    combination.tracks, combination.combiner = made.tracks, made.combiner
    return combination


def _tracks(folder: Folder, table: Sheet) -> list[Track]:
    tracks = []
    for index, match in enumerate(folder.manifest["matches"]):
        forecasts, weights = np.full(len(table.outcomes), np.nan), np.full(table.advice.shape, np.nan)
        for row, line in enumerate(read_log(folder.log(next(folder.blocks(index))))):
            forecasts[row], weights[row] = (line["traced"][0].get(key, np.nan) for key in ("prediction", "weights"))
        tracks.append(Track(match["master"], forecasts, weights))
    return tracks


def _caught_up(match: Match, table: Sheet) -> Combiner:
    """The log has the weights of the rounds played. Those after the last outcome take the master's state."""
    game, delay, outcomes = match.game, match.delay[0], table.outcomes.tolist()
    assert game.loss is not None
    combiner = Combiner(table.experts, match.master, loss=game.loss, range=game.loss.domain, gradient=game.gradient)
    keys: Sequence[Any] = table.labels if len(set(table.labels)) == len(outcomes) else range(1, len(outcomes) + 1)
    known = int(np.flatnonzero(~np.isnan(table.outcomes)).max(initial=-1)) + 1
    for row, advice in enumerate(table.advice):
        combiner.predict(dict(zip(table.experts, advice.tolist(), strict=True)), keys[row])
        if 0 <= row - delay < known:
            combiner.update(outcomes[row - delay], keys[row - delay])
    for row in range(max(0, len(outcomes) - delay), known):
        combiner.update(outcomes[row], keys[row])
    return combiner


def _columns(table: Sheet, tracks: list[Track]) -> list[tuple[str, Any]]:
    columns: list[tuple[str, Any]] = [*table.carried.items(), (table.outcome, table.outcomes)]
    suffixes = [f" by {track.master}" if len(tracks) > 1 else "" for track in tracks]
    columns += [(f"forecast{suffix}", track.forecasts) for track, suffix in zip(tracks, suffixes, strict=True)]
    for track, suffix in zip(tracks, suffixes, strict=True):
        columns += [(f"weight of {name}{suffix}", track.weights[:, i]) for i, name in enumerate(table.experts)]
    return columns
