"""Figures through matplotlib: on a user's axis, or exported for a paper."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator

from arena.report.charts import Bars, Chart, Figure, HeatMap, numbers, with_printable_text
from arena.report.wording import amount

AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
"""A name such as $x_ is shown as it is written."""


def draw(figure: Figure, axis: Any = None, legend_below: bool = False) -> Any:
    figure = with_printable_text(figure)
    if axis is None:
        from matplotlib import pyplot

        axis, legend_below = pyplot.subplots(figsize=size_of(figure), layout="constrained")[1], True
    if isinstance(figure, Chart):
        _chart(figure, axis, legend_below)
    elif isinstance(figure, HeatMap):
        _heat_map(figure, axis)
    else:
        _bars(figure, axis)
    axis.set_title(textwrap.fill(figure.title, 68), fontsize="medium", **AS_TEXT)
    axis.spines[["top", "right"]].set_visible(False)
    return axis


def size_of(figure: Figure) -> tuple[float, float]:
    if isinstance(figure, HeatMap):
        return 3.5 + 0.7 * len(figure.columns), 2.2 + 0.32 * len(figure.rows)
    if isinstance(figure, Bars):
        return 6.4, 1 + 0.24 * len(figure.labels)
    return 6.4, 3.9 + 0.19 * len(figure.series) / _legend_columns(figure)


def _legend_columns(chart: Chart) -> int:
    return max(1, min(4, 85 // (8 + max(len(series.label or "") for series in chart.series))))


def _chart(chart: Chart, axis: Any, legend_below: bool) -> None:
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
    if chart.log_y and not chart.y_floor:
        axis.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.yaxis.set_major_formatter("{x:,g}")
    axis.minorticks_off()
    if chart.y_floor:
        axis.set_ylim(chart.y_floor, 1.3)
    if chart.x_ticks:
        axis.set_xticks(*zip(*chart.x_ticks, strict=True), **AS_TEXT)
    axis.set_xlabel(chart.x_label, **AS_TEXT)
    axis.set_ylabel(chart.y_label, **AS_TEXT)
    axis.grid(alpha=0.25)
    below = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.15), "ncols": _legend_columns(chart)}
    legend = axis.legend(
        handles, ["-"] * len(handles), fontsize="small", frameon=False, **below if legend_below else {}
    )
    for text, series in zip(legend.get_texts(), chart.series, strict=True):
        text.set(text=series.label, **AS_TEXT)


def _heat_map(heat: HeatMap, axis: Any) -> None:
    shades = heat.shades()
    axis.imshow(shades, cmap="Oranges", vmin=0, vmax=1.8, aspect="auto")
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
