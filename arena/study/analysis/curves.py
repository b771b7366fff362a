"""The mean of a quantity over time, with its standard error, in memory that does not grow with the game."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np

from arena.kernels.layout import Array, by_expert
from arena.kernels.scoring import mean_and_squares

DEFAULT_POINTS, FEWEST_POINTS, POINTS_IN_A_RUN = 2000, 40, 200_000
BURST = 4
GOLDEN = (5**0.5 - 1) / 2


@lru_cache(8)
def curve_rounds(rounds: int, points: int | None) -> Array:
    """Every round if the points allow it. Otherwise short bursts of consecutive rounds, at uneven steps.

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
    """For one block: at each point and for each column, the mean and the sum of the squared deviations from it."""

    def __init__(self, points: int, columns: int) -> None:
        self.moments = np.full((points, 2, columns), np.nan)

    def add(self, point: int, values: Array) -> None:
        mean_and_squares(by_expert(values), self.moments[point])


class MergedCurve:
    """Blocks are added by Chan's formula, which loses no digits where the replicas nearly agree."""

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
        """The one with the largest mean at the end."""
        return int(self.mean[-1].argmax())

    def to_data(self) -> dict[str, Iterable[float] | None]:
        """Of several columns, the one with the largest mean at each point."""
        at = np.arange(len(self.mean)), self.mean.argmax(axis=1)
        errors = np.sqrt(self.squares[at] / (self.count * (self.count - 1))).tolist() if self.count > 1 else None
        return {"mean": self.mean[at].tolist(), "standard_error": errors}
