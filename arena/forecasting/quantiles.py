"""Quantile sets: a pinball loss for each level, and forecasts that never cross."""

import attrs
import numpy as np

from arena.game.losses import Interval, Pinball, RealLoss
from arena.kernels.layout import Array


@attrs.frozen(eq=False)
class Pinballs(Pinball):
    """A level for each row. `q` is the first, and the range is that of `widest`, whichever levels are in the block."""

    levels: Array = attrs.field(kw_only=True)
    widest: RealLoss = attrs.field(kw_only=True)

    def gradient(self, prediction: Array, outcome: Array) -> Array:
        above = np.asarray(outcome < prediction)
        return (above.T - (self.q if len(self.levels) == 1 else np.resize(self.levels, len(above)))).T

    @property
    def range(self) -> Interval | None:
        return self.widest.range

    @property
    def linearised_width(self) -> float | None:
        return self.widest.linearised_width


def at_levels(loss: RealLoss, levels: Array) -> Pinballs:
    return Pinballs(float(levels[0]), levels=levels, widest=loss, low=loss.low, high=loss.high)


def uncrossed(forecasts: Array, sets: Array, levels: Array) -> Array:
    """Sort the forecasts of each set by level, which never raises the set's total pinball loss.

    >>> uncrossed(np.array([5, np.nan, 3, 9.0]), np.array([0, 0, 0, 1]), np.array([0.1, 0.5, 0.9, 0.1])).tolist()
    [3.0, nan, 5.0, 9.0]
    """
    rows, result = np.flatnonzero(~np.isnan(forecasts)), forecasts.copy()
    result[rows[np.lexsort((levels[rows], sets[rows]))]] = forecasts[rows[np.lexsort((forecasts[rows], sets[rows]))]]
    return result
