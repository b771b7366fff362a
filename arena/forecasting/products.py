"""What follows from the finished run of a combination: forecasts, findings and a combiner."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import attrs
import numpy as np

from arena.core.match import Match
from arena.engine.referee import play
from arena.forecasting.export import csv_pieces
from arena.forecasting.findings import findings
from arena.forecasting.forecast_game import ForecastGame
from arena.forecasting.recorder import ForecastRecorder
from arena.forecasting.scores import Track, uncrossed
from arena.forecasting.sheet import Sheet
from arena.kernels.layout import Array
from arena.scenario.plan import Plan
from arena.store.folder import Folder

COMBINER = "combiner.json"


class Products(NamedTuple):
    """The contents of forecasts.csv, combination.json and combiner.json."""

    csv: Iterator[bytes]
    findings: dict[str, Any]
    combiner: str | None
    """That of the first master, if there is one series and its state is no more than JSON can hold."""


def products(folder: Folder, planned: Plan, table: Sheet) -> Products:
    """Work out a combination's own files from the records of its run."""
    tracks, weights, combiners = [], [], []
    for index, match in enumerate(planned.matches):
        records = list(folder.records(index))
        stored = [each.arrays for each in records]
        tracks.append(_track(folder.manifest["matches"][index]["master"], stored, table))
        if "last_weights" not in records[0].arrays:
            records = [played_again(match, table).record()]
        weights.append(np.concatenate([record.arrays["last_weights"] for record in records]))
        combiners.append(records[0].facts["combiner"])
        del records, stored  # They are as large as the table.
    found = findings(table, planned.scenario.loss, tracks, weights)
    return Products(csv_pieces(columns_of(table, tracks)), found, combiners[0])


def tracks_of(folder: Folder, table: Sheet) -> list[Track]:
    """Return each master's forecasts and weights, from the records."""
    matches = enumerate(folder.manifest["matches"])
    return [_track(match["master"], [each.arrays for each in folder.records(i)], table) for i, match in matches]


def _track(master: str, blocks: list[dict[str, Array]], table: Sheet) -> Track:
    """Put the blocks' rows back in the table's order, with the quantiles of each forecast sorted."""
    forecasts, weights, start = np.zeros(len(table.outcomes)), np.zeros(table.advice.shape), 0
    for block in blocks:
        rows = table.schedule.rows[start : start + len(block["forecasts"])]
        forecasts[rows], weights[rows] = block["forecasts"], block["weights"]
        start += len(rows)
    if table.levels is not None:
        forecasts = uncrossed(forecasts, table.schedule.sets, table.levels)
    counts = [block["rounds_aside"] for block in blocks if "rounds_aside" in block]
    return Track(master, forecasts, weights, sum(counts, np.zeros(len(table.experts))))


def game_of(table: Sheet) -> ForecastGame:
    """Return the game that plays the table."""
    played = table.schedule
    return ForecastGame(played.rows, played.starts, played.waits, played.levels, table.keys())


def played_again(match: Match, table: Sheet) -> ForecastRecorder:
    """Play a table of one series again, for a master whose last state was not stored."""
    match = attrs.evolve(match, game=attrs.evolve(match.game, protocol=game_of(table)))
    recorder = ForecastRecorder(match, table.schedule.starts)
    play(match, range(1), recorder.observe)
    return recorder


def columns_of(table: Sheet, tracks: list[Track]) -> list[tuple[str, Any]]:
    """Return the headers and the values of forecasts.csv."""
    columns: list[tuple[str, Any]] = [*table.carried.items(), (table.outcome, table.outcomes)]
    suffixes = [f" by {track.master}" if len(tracks) > 1 else "" for track in tracks]
    columns += [(f"forecast{suffix}", track.forecasts) for track, suffix in zip(tracks, suffixes, strict=True)]
    for track, suffix in zip(tracks, suffixes, strict=True):
        columns += [(f"weight of {name}{suffix}", track.weights[:, i]) for i, name in enumerate(table.experts)]
    return columns
