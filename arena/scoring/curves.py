"""Means and quantiles of a quantity over time, in memory that does not grow with the game.

Quantiles come from a histogram at each of a few dozen rounds. A value falls into the bin of its leading 8 bits, so a
quantile is off by less than 1/128 of its size, at any scale, and whole numbers up to 256 are exact. Counts add up
across blocks in any order.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from arena.kernels.layout import Array, by_expert
from arena.kernels.scoring import means_and_squares
from arena.scoring.statistics import quantile_ranks

BURST = 4  # Consecutive rounds in a burst, which show a short period.
GOLDEN = (5**0.5 - 1) / 2  # Its multiples, modulo 1, spread evenly and never repeat.
LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95, 0.99)  # Of the quantiles that every run reports.
FINE_BINS = 400  # Of the final distribution: several for each bar of a figure.


@lru_cache(8)
def curve_rounds(rounds: int, points: int | None) -> Array:
    """Return the rounds that a curve keeps: all if the points allow it, or else short bursts at uneven steps.

    Even steps would meet a saw-tooth always at one phase, or slide along it, and draw a line that is not there.
    """
    if points is None or points >= rounds:
        return np.arange(1, rounds + 1)
    if points < 4 * BURST:
        return np.linspace(0, rounds, points + 1)[1:].round().astype(int)
    places = np.arange(points * 7 // 8 // BURST)
    starts = ((places + places * GOLDEN % 1) * (rounds - BURST) / len(places)).astype(int)
    bursts = (starts[:, None] + np.arange(1, BURST + 1)).ravel()
    early = np.geomspace(1, rounds, points - len(bursts)).round().astype(int)  # For a logarithmic axis.
    return np.union1d(bursts, early)


class Curve:
    """One block's curve: at each point and for each column, the mean and the sum of squared deviations."""

    def __init__(self, points: int, columns: int) -> None:
        self.moments = np.full((points, 2, columns), np.nan)

    def add(self, points: slice, values: Array, firsts: Array, replicas: int) -> None:
        """Fill in these points. The values of each are so many rows, from its entry of `firsts` on."""
        means_and_squares(by_expert(values), firsts, replicas, self.moments[points])


class MergedCurve:
    """The curve of all blocks, added by Chan's formula, which loses no digits where replicas nearly agree."""

    def __init__(self) -> None:
        self.count = 0
        self.mean: Any = 0.0
        self.squares: Any = 0.0

    def add(self, count: int, moments: Array) -> None:
        with np.errstate(invalid="ignore"):
            shift, share = moments[:, 0] - self.mean, count / (self.count + count)
            self.squares = self.squares + moments[:, 1] + shift**2 * self.count * share
            self.mean, self.count = self.mean + shift * share, self.count + count

    def largest_column(self) -> int:
        """Return the column with the largest mean at the end."""
        return int(self.mean[-1].argmax())

    def to_data(self) -> dict[str, Iterable[float] | None]:
        """Return the mean and its standard error at each point, from the column whose mean is largest there."""
        at = np.arange(len(self.mean)), self.mean.argmax(axis=1)
        errors = np.sqrt(self.squares[at] / (self.count * (self.count - 1))).tolist() if self.count > 1 else None
        return {"mean": self.mean[at].tolist(), "standard_error": errors}


def quantile_rounds(rounds: int) -> list[int]:
    """Return the few dozen rounds at which quantiles are kept, spread for a linear and a logarithmic axis."""
    spread = np.concatenate([np.linspace(0, rounds, 33)[1:], np.geomspace(1, rounds, 9)])
    step = 2 if rounds > 64 else 1  # Many games have period 2, and a mix of parities would draw a saw.
    return sorted({1, *np.minimum(rounds, np.ceil(spread / step - 1e-9) * step).astype(int).tolist()})


def histogram(place: int, values: Array) -> Array:
    """Count the values at the `place`-th quantile round. A row is a key, of place and bin, and its count."""
    with np.errstate(over="ignore"):
        leading = (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
    bins, counts = np.unique(leading, return_counts=True)
    return np.column_stack([bins.astype(np.int64) + (place << 16), counts])


def merge(histograms: Sequence[Array]) -> Array:
    """Return the sum of the histograms."""
    rows = np.concatenate(histograms)
    keys, positions = np.unique(rows[:, 0], return_inverse=True)
    return np.column_stack([keys, np.bincount(positions, rows[:, 1]).astype(np.int64)])


def quantiles(merged: Array, replicas: int, levels: Sequence[float]) -> list[dict[str, Any]]:
    """Return each level's quantile and its 95% limits at each round. Limits are rounded outwards."""
    ranks = np.array([quantile_ranks(replicas, level, 0.025) for level in levels])
    found = []
    for rows in np.split(merged, np.flatnonzero(np.diff(merged[:, 0] >> 16)) + 1):
        inner, outer = (((rows[:, 0] + step) << 16).astype(np.uint32).view(np.float32) for step in (0, 1))
        outer = np.where(np.isfinite(inner), outer, inner)
        order = np.argsort(inner)
        at = order[np.searchsorted(rows[order, 1].cumsum(), ranks.clip(1, replicas))]
        low, high = np.minimum(inner, outer)[at[:, 0]], np.maximum(inner, outer)[at[:, 2]]
        low = np.where(ranks[:, 0] < 1, np.nan, low)
        high = np.where(ranks[:, 2] > replicas, np.nan, high)
        found.append([low, inner[at[:, 1]], high])
    by_level = np.array(found, dtype=float).T.tolist()
    return [
        {"level": level, "low": lows, "value": values, "high": highs}
        for level, (lows, values, highs) in zip(levels, by_level, strict=True)
    ]


def distribution(values: Array) -> dict[str, list[float]] | None:
    """Return the mean and the share of each bin that has any values, or None if the values do not vary."""
    finite = values[np.isfinite(values)]
    if len(finite) < 2 or np.ptp(finite) <= 1e-9 * max(1, abs(finite).max()):
        return None
    bins = ((finite - finite.min()) / np.ptp(finite) * FINE_BINS).astype(int)
    counts, sums = np.bincount(bins), np.bincount(bins, finite)
    return {
        "values": (sums[counts > 0] / counts[counts > 0]).tolist(),
        "shares": (counts[counts > 0] / len(values)).tolist(),
    }
