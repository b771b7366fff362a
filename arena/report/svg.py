"""A chart's geometry in pixels, for the page's template."""

import math
from typing import Any

import numpy as np

from arena.kernels.layout import Array
from arena.report.charts import DASHES, Chart, Series, numbers

WIDTH = 560  # Of a chart, in pixels.
HEIGHT = 320
LEFT = 72  # The edges of the plot within it. Labels go to the left and below.
RIGHT = 540
TOP = 12
BOTTOM = 274


class Axis:
    """A linear or logarithmic scale that maps the values' range to the pixels from `start` to `end`."""

    def __init__(
        self, values: Array, start: int, end: int, log: bool, floor: float | None = None, pad: float = 0
    ) -> None:
        self.start, self.end, self.log = start, end, log
        known = self._warp(values if floor is None else np.maximum(values, floor))
        known = known[np.isfinite(known)] if np.isfinite(known).any() else np.zeros(1)
        low, high = float(known.min()), float(known.max())
        margin = pad * (high - low) if high - low > 1e-9 * abs(high) else abs(high) / 10 or 1
        self.low, self.high = low - margin, high + margin

    def _warp(self, values: Array) -> Array:
        return np.log10(np.where(values > 0, values, np.nan)) if self.log else values

    def pixels(self, values: Any) -> Array:
        share = (self._warp(numbers(values)) - self.low) / (self.high - self.low)
        return self.start + share.clip(-10, 10) * (self.end - self.start)

    def ticks(self) -> list[tuple[float, str]]:
        """Return round values within the range, each with its label."""
        span = self.high - self.low
        if self.log and span > 0.7:
            decades = range(math.floor(self.low), math.ceil(self.high) + 1, math.ceil(span / 7))
            values = [m * 10.0**power for power in decades for m in ((1, 2, 5) if span < 2.5 else (1,))]
        else:
            low, high = (10**self.low, 10**self.high) if self.log else (self.low, self.high)
            unit = 10.0 ** math.floor(math.log10((high - low) / 6))
            step = next(m * unit for m in (1, 2, 5, 10) if (high - low) / (m * unit) <= 6.001)
            values = [step * i for i in range(math.floor(low / step), math.ceil(high / step) + 1)]
        shown = [v for v in values if self.low - 1e-9 * span <= self._warp(np.array(v)) <= self.high + 1e-9 * span]
        return [(value, f"{value:,.8g}") for value in shown]


def geometry(chart: Chart) -> dict[str, Any]:
    """Return the box, the ticks and the shapes that the template draws for a chart."""
    heights = [numbers(part) for s in chart.series for part in (s.y, s.low, s.high) if part is not None]
    heights += [numbers(s.boxes)[:, 2:].ravel() for s in chart.series if s.boxes is not None]
    x = Axis(np.concatenate([numbers(s.x) for s in chart.series]), LEFT, RIGHT, chart.log_x, pad=0.01)
    y = Axis(np.concatenate(heights), BOTTOM, TOP, chart.log_y, chart.y_floor, pad=0.04)
    return {
        "box": {"width": WIDTH, "height": HEIGHT, "left": LEFT, "right": RIGHT, "top": TOP, "bottom": BOTTOM},
        "x_ticks": [(round(float(x.pixels(at)), 1), label) for at, label in chart.x_ticks or x.ticks()],
        "y_ticks": [(round(float(y.pixels(at)), 1), label) for at, label in chart.y_ticks or y.ticks()],
        "shapes": [_shape(series, x, y) for series in chart.series],
    }


def _shape(series: Series, x: Axis, y: Axis) -> dict[str, Any]:
    across, shape = x.pixels(series.x), {"series": series, "line": "", "band": "", "dots": []}
    shape["dashes"] = " ".join(f"{1.4 * length:g}" for length in DASHES[series.dashes]) or "none"
    if series.y is not None:
        up = y.pixels(series.y)
        shape["line"] = _path(*_thinned(across, up))
        if series.marked or len(across) == 1:
            shape["dots"] = [(f"{a:.1f}", f"{b:.1f}") for a, b in zip(across, up, strict=True) if not np.isnan(b)]
    if series.low is not None:
        low, high = np.nan_to_num(y.pixels(series.low), nan=BOTTOM), y.pixels(series.high)
        known = np.flatnonzero(np.isfinite(high))
        if known.size:
            lower, upper = _thinned(across[known], low[known]), _thinned(across[known], high[known])
            shape["band"] = _path(*np.hstack([lower, upper[:, ::-1]])) + "Z"
    if series.boxes is not None:
        corners = np.hstack([x.pixels(numbers(series.boxes)[:, :2]), y.pixels(numbers(series.boxes)[:, 2:])])
        shape["boxes"] = "".join("M{0:.1f} {2:.1f}H{1:.1f}V{3:.1f}H{0:.1f}Z".format(*box) for box in corners.tolist())
    return shape


def _thinned(across: Array, up: Array) -> Array:
    """Return only the lowest and the highest point in every two pixels, so that a saw keeps its teeth."""
    is_a_path = (np.diff(across) < 0).any()
    if len(across) <= WIDTH or is_a_path:
        return np.array([across, up])
    stretches = np.nan_to_num(across) // 2
    order = np.lexsort((up, stretches))
    firsts = np.flatnonzero(np.diff(stretches[order], prepend=-np.inf))
    lowest, highest = order[firsts], order[np.r_[firsts[1:], len(order)] - 1]
    apart = ~(up[highest] - up[lowest] < 0.5)
    kept = np.unique(np.r_[0, lowest, highest[apart], len(across) - 1])
    return np.array([across[kept], up[kept]])


def _path(across: Array, up: Array) -> str:
    steps, pen = [], "M"
    for a, b in zip(across.tolist(), up.tolist(), strict=True):
        if math.isnan(a + b):
            pen = "M"
        else:
            steps.append(f"{pen}{a:.1f} {b:.1f}")
            pen = "L"
    return "".join(steps)
