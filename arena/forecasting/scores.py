"""The losses of every row, and their means over all rows or over groups of them."""

from typing import Any, NamedTuple

import numpy as np

from arena.core.losses import RealLoss
from arena.forecasting.forecast_game import at_levels
from arena.forecasting.sheet import Sheet
from arena.kernels.layout import Array


class Track(NamedTuple):
    """What one master did in each row of the table."""

    master: str
    forecasts: Array
    weights: Array
    rounds_aside: Array
    """For each expert, in how many scored rows the master had set it aside."""


class Scores(NamedTuple):
    """The losses in each row, NaN where it is not scored. All but the experts are scored on the same rows."""

    masters: list[Array]
    average: Array
    median: Array
    experts: Array


def scores_of(table: Sheet, loss: RealLoss, tracks: list[Track]) -> Scores:
    """Score the masters, the plain average, the median and the experts."""
    awake, rows = (~np.isnan(table.advice)).sum(axis=1), np.arange(len(table.outcomes))
    average = np.nansum(table.advice, axis=1) / np.where(awake, awake, np.nan)
    ordered = np.sort(table.advice, axis=1)
    median = (ordered[rows, (awake - 1) // 2] + ordered[rows, awake // 2]) / 2
    del ordered
    if table.levels is not None:
        loss = at_levels(loss, table.levels)
        average, median = (uncrossed(each, table.schedule.sets, table.levels) for each in (average, median))
    return Scores(
        [loss(track.forecasts, table.outcomes) for track in tracks],
        loss(average, table.outcomes),
        loss(median, table.outcomes),
        loss(table.advice, table.outcomes[:, None]),
    )


def mean_of(losses: Array) -> dict[str, Any]:
    """Return the mean of the losses that are scored, and their number."""
    scored = losses[~np.isnan(losses)]
    return {"mean_loss": float(scored.mean()) if scored.size else None, "rows": len(scored)}


def means_by(groups: Array, values: Array, count: int) -> Array:
    """Return the mean of each group's values, or NaN where it has none.

    >>> means_by(np.array([0, 0, 0, 2]), np.array([1, 3, np.nan, 5]), 3).tolist()
    [2.0, nan, 5.0]
    """
    known = ~np.isnan(values)
    if not known.all():
        groups, values = groups[known], values[known]
    sizes = np.bincount(groups, minlength=count)
    return np.bincount(groups, values, count) / np.where(sizes, sizes, np.nan)


def plain(values: Array) -> list[Any]:
    """Return the values as a list, with None for NaN."""
    return list(np.where(np.isnan(values), None, values).tolist())  # type: ignore[call-overload]


def uncrossed(forecasts: Array, sets: Array, levels: Array) -> Array:
    """Sort the forecasts of each set by level, which never raises the set's total pinball loss.

    >>> uncrossed(np.array([5, np.nan, 3, 9.0]), np.array([0, 0, 0, 1]), np.array([0.1, 0.5, 0.9, 0.1])).tolist()
    [3.0, nan, 5.0, 9.0]
    """
    rows, result = np.flatnonzero(~np.isnan(forecasts)), forecasts.copy()
    result[rows[np.lexsort((levels[rows], sets[rows]))]] = forecasts[rows[np.lexsort((forecasts[rows], sets[rows]))]]
    return result
