"""The numbers behind a combination's figures. Rows of one date are taken together."""

from typing import Any

import numpy as np

from arena.forecasting.by_series import ratios
from arena.forecasting.scores import Scores, Track, means_by
from arena.forecasting.sheet import Sheet
from arena.kernels.layout import Array
from arena.readers.panels.table import first_rows
from arena.report.forecast_figures import thinned


def drawn(table: Sheet, tracks: list[Track], scores: Scores) -> dict[str, Any]:
    """Of several series, it has the forecasts of the one in which the first master did worst, and the mean weights."""
    when, firsts = table.schedule.when, first_rows(table.schedule.when)
    worst = int(np.nan_to_num(ratios(table, scores.masters[0], scores), nan=-1).argmax())
    shown, dates = table.series == worst, len(firsts)

    def in_time(values: Array, rows: Any = slice(None)) -> Array:
        return thinned(means_by(when[rows], values[rows], dates))

    ticks = np.unique(np.linspace(0, dates - 1, 4).round().astype(int)).tolist() if table.date else []
    return {
        "x_label": table.date or "row",
        "ticks": [(place + 1, table.label(firsts[place])[:19]) for place in ticks],
        "rows": thinned(np.arange(1.0, dates + 1)).tolist(),
        "outcomes": in_time(table.outcomes, shown).tolist(),
        "forecasts": [in_time(track.forecasts, shown).tolist() for track in tracks],
        "weights": [np.column_stack([*map(in_time, track.weights.T)]).round(5).tolist() for track in tracks],
        **({"series": worst} if table.series_count > 1 else {}),
        **({"has_horizons": True} if np.bincount(when[shown]).max() > 1 else {}),
    }


def gains(table: Sheet, scores: Scores) -> dict[str, Any]:
    """For each master and then the median, the plain average's loss less its own, summed up to each date.

    `shares` counts each series' gain as a share of its own average's total loss, and takes the mean over the series.
    """
    totals = np.bincount(table.series, np.nan_to_num(scores.average), table.series_count)
    scales = np.where(totals > 0, totals, np.inf)[table.series] * max(1, (totals > 0).sum())
    steps = [np.nan_to_num(scores.average - losses) for losses in (*scores.masters, scores.median)]

    def summed(values: Array) -> list[float]:
        return list(thinned(np.bincount(table.schedule.when, values).cumsum()).tolist())

    with np.errstate(over="ignore", invalid="ignore"):
        return {"totals": [*map(summed, steps)], "shares": [summed(each / scales) for each in steps]}
