"""Several masters on one axis, and several such axes in one figure."""

import math
from collections.abc import Sequence
from typing import Any

from arena.report.charts import Chart, with_printable_text
from arena.report.plots import add_legend, draw_without_legend, legend_columns, new_figure


def draw_panels(charts: Sequence[Chart], axis: Any, shown: bool) -> Any:
    """The figure. With an axis of the user's, there is one chart."""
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
