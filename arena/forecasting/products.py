"""What follows from the finished run of a combination: forecasts, findings and a combiner."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from arena.engine.match import Match
from arena.errors import InputError
from arena.forecasting.combiner import Combiner
from arena.forecasting.export import as_csv
from arena.forecasting.findings import Track, findings
from arena.forecasting.sheet import Sheet, read_sheet
from arena.runs.folder import Folder
from arena.runs.log import read_log
from arena.study.plan import Plan

COMBINER = "combiner.json"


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
    tracks, combiners = tracks_of(folder, table), [_caught_up(match, table) for match in planned.matches]
    found = findings(table, planned.scenario.loss, tracks, [each.weights for each in combiners])
    with suppress(InputError):
        saved = combiners[0].to_json()
    return Products(tracks, combiners[0], as_csv(columns_of(table, tracks)), found, saved)


def tracks_of(folder: Folder, table: Sheet) -> list[Track]:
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


def columns_of(table: Sheet, tracks: list[Track]) -> list[tuple[str, Any]]:
    columns: list[tuple[str, Any]] = [*table.carried.items(), (table.outcome, table.outcomes)]
    suffixes = [f" by {track.master}" if len(tracks) > 1 else "" for track in tracks]
    columns += [(f"forecast{suffix}", track.forecasts) for track, suffix in zip(tracks, suffixes, strict=True)]
    for track, suffix in zip(tracks, suffixes, strict=True):
        columns += [(f"weight of {name}{suffix}", track.weights[:, i]) for i, name in enumerate(table.experts)]
    return columns
