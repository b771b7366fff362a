"""Figures through matplotlib: on a user's axis, in several panels, or exported as files for a paper."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import matplotlib
import matplotlib.figure
import numpy as np
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator

from arena.report.charts import DASHES, Bars, Chart, Figure, HeatMap, numbers, with_printable_text
from arena.report.wording import amount
from arena.store.files import StoredFile

AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
"""A name such as $x_ is shown as it is written."""
REAL_FONTS: Any = {"pdf.fonttype": 42}
"""Journals refuse matplotlib's default, Type 3."""


class PaperFigure(matplotlib.figure.Figure):
    """A matplotlib figure that is saved with fonts that journals accept."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with matplotlib.rc_context(REAL_FONTS):
            super().savefig(*arguments, **options)

    def _repr_html_(self) -> Any:
        """Called as a notebook shows the figure. pyplot must then let go of it, or would show it once more."""
        if "inline" in matplotlib.get_backend():
            from matplotlib import pyplot

            pyplot.close(self)
        return super()._repr_html_()


def new_figure(size: tuple[float, float], shown: bool) -> Any:
    """Return an empty figure. One that is to be shown belongs to pyplot, which keeps it until it is closed."""
    if not shown:
        return PaperFigure(figsize=size, layout="constrained")
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout="constrained", FigureClass=PaperFigure)


def save(figure: Any, file: BinaryIO, format: str) -> None:
    with matplotlib.rc_context(REAL_FONTS):
        figure.savefig(file, format=format, dpi=200)


def draw(figure: Figure, axis: Any = None, legend_below: bool = False) -> Any:
    """Draw a figure with its legend on the axis, or on a new one, and return the axis."""
    figure = with_printable_text(figure)
    if axis is None:
        axis, legend_below = new_figure(size_of(figure), shown=True).subplots(), True
    if entries := draw_without_legend(figure, axis):
        drop = 0.4 if isinstance(figure, Chart) and figure.has_crowded_ticks else 0.15
        below = {"loc": "upper center", "bbox_to_anchor": (0.5, -drop), "ncols": legend_columns(dict(entries))}
        add_legend(axis, entries, **below if legend_below else {})
    return axis


def draw_without_legend(figure: Figure, axis: Any) -> list[tuple[str | None, Any]]:
    """Draw a figure on the axis, and return the label and the handle of each entry that a legend would have."""
    entries = []
    if isinstance(figure, Chart):
        entries = _chart(figure, axis)
    elif isinstance(figure, HeatMap):
        _heat_map(figure, axis)
    else:
        _bars(figure, axis)
    axis.set_title(textwrap.fill(figure.title, 68), fontsize="medium", **AS_TEXT)
    axis.spines[["top", "right"]].set_visible(False)
    return entries


def add_legend(owner: Any, entries: list[tuple[str | None, Any]], **placing: Any) -> None:
    labels, handles = zip(*entries, strict=True)
    legend = owner.legend(handles, ["-"] * len(handles), fontsize="small", frameon=False, handlelength=3, **placing)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **AS_TEXT)


def size_of(figure: Figure) -> tuple[float, float]:
    """Return the width and the height that suit a figure, in inches."""
    if isinstance(figure, HeatMap):
        return 3.5 + 0.7 * len(figure.columns), 2.2 + 0.32 * len(figure.rows)
    if isinstance(figure, Bars):
        return 6.4, 1 + 0.24 * len(figure.labels)
    return 6.4, 3.9 + 0.19 * len(figure.series) / legend_columns(series.label for series in figure.series)


def legend_columns(labels: Iterable[str | None]) -> int:
    return max(1, min(4, 85 // (10 + max(len(label or "") for label in labels))))


def _chart(chart: Chart, axis: Any) -> list[tuple[str | None, Any]]:
    handles, bare_bands = [], 0
    for series in chart.series:
        x = numbers(series.x)
        if series.low is not None:
            axis.fill_between(x, numbers(series.low), numbers(series.high), color=series.colour, alpha=0.16, lw=0)
        if series.boxes is not None:
            left, right, bottom, top = numbers(series.boxes).T
            axis.bar(left, top - bottom, right - left, bottom, align="edge", color=series.colour, antialiased=False)
            handles.append(Patch(color=series.colour, lw=0))
        elif series.y is None:
            bare_bands += 1
            handles.append(Patch(color=series.colour, alpha=0.16 * bare_bands, lw=0))
        else:
            # matplotlib scales the dashes by the width of the line.
            dashes = [length * 1.4 / series.width for length in DASHES[series.dashes]]
            style: dict[str, Any] = {
                "linestyle": (0, dashes) if dashes else "-",
                "marker": "o" if series.marked or len(x) == 1 else "",
            }
            if series.symbol and not series.marked:
                style |= {"marker": series.symbol, "markevery": _spaced(x, chart.log_x, len(handles)), "mfc": "white"}
            y = np.where(chart.log_y & (numbers(series.y) <= 0), np.nan, numbers(series.y))
            handles += axis.plot(x, y, color=series.colour, lw=series.width, markersize=5, **style)
    if chart.log_x:
        axis.set_xscale("log")
    if chart.log_y:
        axis.set_yscale("log", nonpositive="clip")  # A band that reaches 0 goes on to the bottom.
    if chart.y_max is not None and chart.y_max < axis.get_ylim()[1]:
        lowest = axis.dataLim.ymin
        axis.set_ylim(None if chart.log_y else lowest - 0.04 * abs(chart.y_max - lowest), chart.y_max)
    if chart.log_y and not chart.y_floor and axis.get_ylim()[1] < 300 * axis.get_ylim()[0]:
        axis.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.yaxis.set_major_formatter("{x:,g}")
    axis.minorticks_off()
    if chart.y_floor:
        axis.set_ylim(chart.y_floor, 1.3 * max(1, axis.dataLim.ymax))
    if chart.x_ticks:
        slanted = {"rotation": 20, "ha": "right"} if chart.has_crowded_ticks else {}
        axis.set_xticks(*zip(*chart.x_ticks, strict=True), **AS_TEXT, **slanted)
    if chart.y_ticks:
        axis.set_yticks(*zip(*chart.y_ticks, strict=True), **AS_TEXT)
    axis.set_xlabel(chart.x_label, **AS_TEXT)
    axis.set_ylabel(chart.y_label, **AS_TEXT)
    axis.grid(alpha=0.25)
    return [(series.label, handle) for series, handle in zip(chart.series, handles, strict=True)]


def _spaced(x: Any, log: bool, line: int) -> list[int]:
    """Return six places for markers, shifted from line to line, to tell lines apart where dashes cannot."""
    along = np.log(x) if log else x
    shares = (np.arange(6) + (0.3 + 0.382 * line) % 1) / 6
    return np.searchsorted(along, along[0] + shares * (along[-1] - along[0])).clip(max=len(x) - 1).tolist()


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


def draw_panels(charts: Sequence[Chart], axis: Any, shown: bool) -> Any:
    """Draw a panel for each chart and return the matplotlib figure. With an axis, there must be one chart."""
    charts = with_printable_text(list(charts))
    if axis is not None:
        add_legend(axis, draw_without_legend(charts[0], axis))
        return axis.figure
    columns = math.ceil(math.sqrt(len(charts)))
    rows, labels = math.ceil(len(charts) / columns), {series.label for chart in charts for series in chart.series}
    legend_width = min(len(labels), columns * legend_columns(labels), 6)
    size = max(6.4, 4.2 * columns), 0.5 + 3.0 * rows + 0.22 * math.ceil(len(labels) / legend_width)
    figure, handles = new_figure(size, shown), dict[str | None, Any]()
    for place, chart in enumerate(charts, 1):
        handles |= dict(draw_without_legend(chart, figure.add_subplot(rows, columns, place)))
    add_legend(figure, list(handles.items()), loc="outside lower center", ncols=legend_width)
    return figure


def export(figures: Iterable[Figure], root: Path, formats: Iterable[str], prefix: str = "") -> list[Path]:
    """Write each figure in each format under `root`, and return the paths."""
    written = []
    for figure in figures:
        canvas = new_figure(size_of(figure), shown=False)
        draw(figure, canvas.subplots(), legend_below=True)
        for suffix in formats:
            target = StoredFile(root, f"{prefix}{figure.name}.{suffix}")
            with target.replacing() as file:
                save(canvas, file, suffix)
            written.append(target.path)
    return written
