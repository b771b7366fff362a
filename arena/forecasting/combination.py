"""Combining a table of forecasts, as an ordinary run with two more files in its folder."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from arena.engine.match import Match
from arena.errors import InputError
from arena.experts.constant import AdviceTable
from arena.forecasting.combiner import Combiner
from arena.forecasting.export import distinct_headers, write_table
from arena.forecasting.findings import Track, findings
from arena.forecasting.oracles import check_switches
from arena.forecasting.terms import DEFAULT_MASTER, combining, first_unusable, forecast_loss
from arena.game.component import as_tuple
from arena.plugins import registry
from arena.readers.forecasts import Forecasts, read_forecasts
from arena.report.page import write_page
from arena.report.result import Result
from arena.runs.folder import Folder
from arena.runs.log import read_log
from arena.study import conduct
from arena.study.plan import plan
from arena.study.scenario import Scenario


class Combination(Result):
    """A run's result, with the forecasts, the weights and the oracles."""

    def __init__(self, folder: Folder, table: Forecasts, tracks: list[Track]) -> None:
        super().__init__(folder)
        self.table, self.tracks = table, tracks
        self.findings: dict[str, Any] = folder.combination() or {}
        self.oracles: dict[str, Any] = self.findings["oracles"]

    @property
    def mean_loss(self) -> dict[str, float | None]:
        return {result["master"]: result["mean_loss"] for result in self.findings["results"]}

    @property
    def combiner(self) -> Combiner:
        """The first master after the last outcome, ready to go on live."""
        return self.tracks[0].combiner

    @cached_property
    def forecasts(self) -> pl.DataFrame:
        """A row for each row of the table: the carried columns, the outcome, the forecasts and the weights."""
        names, columns = zip(*_columns(self.table, self.tracks), strict=True)
        return pl.DataFrame(dict(zip(distinct_headers(list(names)), columns, strict=True)), nan_to_null=True)

    def to_json(self) -> dict[str, Any]:
        shown = {key: part for key, part in self.findings.items() if key not in ("format", "drawn", "ahead")}
        results = [
            result | {"forecasts": track.forecasts.tolist()}
            for result, track in zip(shown["results"], self.tracks, strict=True)
        ]
        return super().to_json() | shown | {"results": results, "table": str(self.path / "forecasts.csv")}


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
    scoring = forecast_loss(loss, range)
    specs = as_tuple(masters) if isinstance(as_tuple(masters), tuple) else (masters,)
    players = [combining(spec) for spec in specs]
    if drawing := [player.label for player in players if player.randomised or player.recorded]:
        raise InputError(f"The master '{drawing[0]}' cannot combine: it has no weights to play without drawing.")
    if not isinstance(delay, int):
        raise InputError(f"delay must be a whole number of rows, not {delay!r}.")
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
        gradient=gradient,
        delay=delay,
        replicas=1,
    )
    folder = conduct.start(scenario, out, conduct.Means(progress=progress))
    tracks = [_track(folder, index, match, table) for index, match in enumerate(plan(scenario).matches)]
    folder.write_combination(findings(table, scoring, tracks, switches))
    write_table(folder.path / "forecasts.csv", _columns(table, tracks))
    write_page(folder)
    return Combination(folder, table, tracks)


def _track(folder: Folder, index: int, match: Match, table: Forecasts) -> Track:
    forecasts, weights = np.full(len(table.outcomes), np.nan), np.full(table.advice.shape, np.nan)
    for row, line in enumerate(read_log(folder.log(next(folder.blocks(index))))):
        forecasts[row], weights[row] = (line["traced"][0].get(key, np.nan) for key in ("prediction", "weights"))
    return Track(str(match.master.label), forecasts, weights, _caught_up(match, table))


def _caught_up(match: Match, table: Forecasts) -> Combiner:
    """The log has the weights of the rounds played. Those after the last outcome take the master's state."""
    game, delay, outcomes = match.game, match.delay[0], table.outcomes.tolist()
    assert game.loss is not None
    combiner = Combiner(
        table.experts,
        match.master,
        loss=game.loss,
        range=game.loss.domain,
        gradient=game.gradient,
        rounds=game.rounds,
    )
    for row, advice in enumerate(table.advice):
        combiner.predict(dict(zip(table.experts, advice.tolist(), strict=True)), key=row)
        if row >= delay:
            combiner.update(outcomes[row - delay], key=row - delay)
    for row in range(max(0, len(outcomes) - delay), len(outcomes)):
        combiner.update(outcomes[row], key=row)
    return combiner


def _columns(table: Forecasts, tracks: list[Track]) -> list[tuple[str, Any]]:
    columns: list[tuple[str, Any]] = [*table.carried.items(), (table.outcome, table.outcomes)]
    suffixes = [f" by {track.master}" if len(tracks) > 1 else "" for track in tracks]
    columns += [(f"forecast{suffix}", track.forecasts) for track, suffix in zip(tracks, suffixes, strict=True)]
    for track, suffix in zip(tracks, suffixes, strict=True):
        columns += [(f"weight of {name}{suffix}", track.weights[:, i]) for i, name in enumerate(table.experts)]
    return columns
