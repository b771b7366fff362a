"""What follows from the finished run of a combination: forecasts, findings and a combiner."""

from typing import Any, NamedTuple

import numpy as np

from arena.engine.referee import play
from arena.forecasting.export import as_csv
from arena.forecasting.findings import Track, findings
from arena.forecasting.forecast_game import ForecastKeeper
from arena.forecasting.sheet import Sheet, read_sheet, waiting_keys
from arena.game.match import Match
from arena.runs.folder import Folder
from arena.runs.log import read_log
from arena.study.plan import Plan

COMBINER = "combiner.json"


class Products(NamedTuple):
    tracks: list[Track]
    csv: bytes
    findings: dict[str, Any]
    combiner: str | None
    """That of the first master, unless its state is more than JSON can hold."""


def products(folder: Folder, planned: Plan) -> Products:
    table, tracks = read_sheet(folder), tracks_of(folder)
    if folder.format == 1:
        endings = [played_again(match, table).record().facts for match in planned.matches]
    else:
        endings = [next(folder.records(index)).facts for index in range(len(tracks))]
    found = findings(table, planned.scenario.loss, tracks, [ending["last_weights"] for ending in endings])
    return Products(tracks, as_csv(columns_of(table, tracks)), found, endings[0]["combiner"])


def tracks_of(folder: Folder) -> list[Track]:
    tracks = []
    for index, match in enumerate(folder.manifest["matches"]):
        arrays = _from_the_log(folder, index) if folder.format == 1 else next(folder.records(index)).arrays
        tracks.append(Track(match["master"], arrays["forecasts"], arrays["weights"]))
    return tracks


def _from_the_log(folder: Folder, match: int) -> dict[str, Any]:
    """The records of format 1 hold no forecasts."""
    shape = read_sheet(folder).advice.shape
    forecasts, weights = np.full(shape[0], np.nan), np.full(shape, np.nan)
    for row, line in enumerate(read_log(folder.log(next(folder.blocks(match))))):
        forecasts[row], weights[row] = (line["traced"][0].get(key, np.nan) for key in ("prediction", "weights"))
    return {"forecasts": forecasts, "weights": weights}


def played_again(match: Match, table: Sheet) -> ForecastKeeper:
    """For a master whose last state was not stored."""
    keeper = ForecastKeeper(match, waiting_keys(table.labels, table.outcomes))
    play(match, range(1), keeper.observe)
    return keeper


def columns_of(table: Sheet, tracks: list[Track]) -> list[tuple[str, Any]]:
    columns: list[tuple[str, Any]] = [*table.carried.items(), (table.outcome, table.outcomes)]
    suffixes = [f" by {track.master}" if len(tracks) > 1 else "" for track in tracks]
    columns += [(f"forecast{suffix}", track.forecasts) for track, suffix in zip(tracks, suffixes, strict=True)]
    for track, suffix in zip(tracks, suffixes, strict=True):
        columns += [(f"weight of {name}{suffix}", track.weights[:, i]) for i, name in enumerate(table.experts)]
    return columns
