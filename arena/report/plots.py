"""Figures through matplotlib: on a user's axis, or exported for a paper."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.figure
import numpy as np
from matplotlib.patches import Patch

from arena.report.charts import Bars, Chart, Figure, HeatMap, numbers
from arena.report.wording import amount

AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
"""A name such as $x_ is shown as it is written."""


def draw(figure: Figure, axis: Any = None) -> Any:
    if axis is None:
        from matplotlib import pyplot

        axis = pyplot.subplots(figsize=_size(figure), layout="constrained")[1]
    if isinstance(figure, Chart):
        _chart(figure, axis)
    elif isinstance(figure, HeatMap):
        _heat_map(figure, axis)
    else:
        _bars(figure, axis)
    axis.set_title(figure.title, fontsize="medium", wrap=True, **AS_TEXT)
    axis.spines[["top", "right"]].set_visible(False)
    return axis


def export(figures: Iterable[Figure], folder: Path, formats: Iterable[str]) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    written = []
    with matplotlib.rc_context({"pdf.fonttype": 42}):  # Journals refuse the default Type 3 fonts.
        for figure in figures:
            canvas = matplotlib.figure.Figure(figsize=_size(figure), layout="constrained")
            draw(figure, canvas.subplots())
            for suffix in formats:
                written.append(folder / f"{figure.name}.{suffix}")
                canvas.savefig(written[-1], dpi=200)
    return written


def _size(figure: Figure) -> tuple[float, float]:
    if isinstance(figure, HeatMap):
        return 3.5 + 0.7 * len(figure.columns), 2.2 + 0.32 * len(figure.rows)
    return 6.4, 1 + 0.24 * len(figure.labels) if isinstance(figure, Bars) else 4.2


def _chart(chart: Chart, axis: Any) -> None:
    handles, bare_bands = [], 0
    for series in chart.series:
        x = numbers(series.x)
        if series.low is not None:
            axis.fill_between(x, numbers(series.low), numbers(series.high), color=series.colour, alpha=0.16, lw=0)
        if series.y is None:
            bare_bands += 1
            handles.append(Patch(color=series.colour, alpha=0.16 * bare_bands, lw=0))
        else:
            style = {
                "linestyle": "--" if series.dashed else "-",
                "marker": "o" if series.marked or len(x) == 1 else "",
            }
            handles += axis.plot(x, numbers(series.y), color=series.colour, lw=1.4, markersize=4, **style)
    if chart.log_x:
        axis.set_xscale("log")
    if chart.log_y:
        axis.set_yscale("log", nonpositive="mask")
    if chart.y_floor:
        axis.set_ylim(chart.y_floor, 1.3)
    if chart.x_ticks:
        axis.set_xticks(*zip(*chart.x_ticks, strict=True), **AS_TEXT)
    axis.set_xlabel(chart.x_label, **AS_TEXT)
    axis.set_ylabel(chart.y_label, **AS_TEXT)
    axis.grid(alpha=0.25)
    legend = axis.legend(handles, ["-"] * len(handles), fontsize="small", framealpha=0.85, edgecolor="none")
    for text, series in zip(legend.get_texts(), chart.series, strict=True):
        text.set(text=series.label, **AS_TEXT)


def _heat_map(heat: HeatMap, axis: Any) -> None:
    shades = heat.shades()
    axis.imshow(shades, cmap="Oranges", vmin=0, vmax=1.5, aspect="auto")
    for (row, column), value in np.ndenumerate(heat.values):
        axis.text(column, row, "-" if np.isnan(value) else amount(value), ha="center", va="center", fontsize="small")
    axis.set_xticks(range(len(heat.columns)), heat.columns, rotation=35, ha="right", **AS_TEXT)
    axis.set_yticks(range(len(heat.rows)), heat.rows, **AS_TEXT)


def _bars(bars: Bars, axis: Any) -> None:
    drawn = axis.barh(range(len(bars.labels)), bars.values, color=bars.colours)
    axis.bar_label(drawn, [amount(value) for value in bars.values], padding=3, fontsize="small")
    axis.set_yticks(range(len(bars.labels)), bars.labels, fontsize="small", **AS_TEXT)
    axis.margins(x=0.18, y=0.01)
    axis.invert_yaxis()
