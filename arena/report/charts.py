"""Figures as data. The page draws them as plain SVG, and matplotlib draws them for papers.

Importing matplotlib alone takes longer than a short run, which is why the page does without it.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from arena.errors import printable
from arena.kernels.layout import Array

PALETTE = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#6a3d9a",
    "#8c564b",
    "#999933",
    "#882255",
)
INK = "#222222"
ALARM = "#e00000"  # For a violation, or the line beyond which a claim fails.
DASHES = ((), (5, 2.5), (1.2, 1.8), (7, 2, 1.2, 2), (2.5, 4.5), (11, 3), (5, 1.8, 1.2, 1.8, 1.2, 1.8))
"""Patterns of dashes, as lengths of ink and of gap in turn. The first is a solid line."""


class Series(NamedTuple):
    """One line of a chart, or a band, or both."""

    label: str | None
    x: Any
    y: Any = None
    """The line. None and NaN leave gaps."""
    colour: str = PALETTE[0]
    low: Any = None
    high: Any = None
    """With `low`, a shaded band."""
    dashes: int = 0
    """The position of its pattern in DASHES."""
    marked: bool = False
    width: float = 1.4
    symbol: str = ""
    """A matplotlib marker, to be drawn at a few places."""
    boxes: Any = None
    """Filled rectangles, each as (left, right, bottom, top). `x` is then their extent."""


class Chart(NamedTuple):
    name: str
    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    log_x: bool = False
    log_y: bool = False
    y_floor: float | None = None
    x_ticks: Sequence[tuple[float, str]] | None = None
    y_max: float | None = None
    y_ticks: Sequence[tuple[float, str]] | None = None

    @property
    def has_crowded_ticks(self) -> bool:
        ticks = self.x_ticks or ()
        return len(ticks) * max((len(label) for _, label in ticks), default=0) > 70


class HeatMap(NamedTuple):
    """A table of numbers, whose cells are shaded within each column from its best to its worst."""

    name: str
    title: str
    rows: Sequence[str]
    columns: Sequence[str]
    values: Array

    def shades(self) -> Array:
        """Return 0 for the best of a column up to 1 for the worst, or less where all lie within half their size."""
        low, high = np.fmin.reduce(self.values), np.fmax.reduce(self.values)
        return (self.values - low) / np.maximum(high - low, abs(high) / 2).clip(min=1e-300)


class Bars(NamedTuple):
    name: str
    title: str
    labels: Sequence[str]
    values: Sequence[float]
    colours: Sequence[str]


Figure = Chart | HeatMap | Bars


def with_printable_text(part: Any) -> Any:
    """Return a figure, or a part of one, with every control character in it escaped."""
    if isinstance(part, Figure | Series):
        return type(part)(*map(with_printable_text, part))
    if isinstance(part, list | tuple):
        return [with_printable_text(item) for item in part]
    return printable(part) if isinstance(part, str) else part


def numbers(values: Any) -> Array:
    """Return the values as an array of floats, with NaN for None and for infinities."""
    array = np.array(values, dtype=float)
    return np.where(np.isfinite(array), array, np.nan)


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def told_apart(index: int, count: int) -> dict[str, Any]:
    """Return the style of one line among `count`. Earlier lines are wider, so that a covered one still shows."""
    width, symbol = 2.4 - 1.2 * (index + 1) / count, "osD^vPXh"[index % 8]
    return {"colour": colour(index), "dashes": index % len(DASHES), "width": width, "symbol": symbol}
