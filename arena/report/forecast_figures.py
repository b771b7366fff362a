"""The figures of a combination of forecasts, from the run's combination.json. One of format 1 has fewer entries."""

from typing import Any

import numpy as np

from arena.kernels.layout import Array
from arena.report.charts import INK, PALETTE, Bars, Chart, Figure, Series, colour, numbers
from arena.report.forecast_tables import cut, has_several, ratio, series_name, standings

MOST_POINTS, MOST_EXPERTS = 600, 8
GREY = "#888888"
Entry = dict[str, Any]


def thinned(values: Array) -> Array:
    """Return means over stretches of rows, few enough to draw. Rows are the first axis."""
    starts = np.arange(0, len(values), -(-len(values) // MOST_POINTS))
    counts = np.add.reduceat(~np.isnan(values), starts, dtype=float)
    return np.add.reduceat(np.nan_to_num(values), starts) / np.where(counts > 0, counts, np.nan)


def figures(combination: Entry) -> list[Figure]:
    """Return the figures of a combination, in the order of the report."""
    weights = [_weights(combination, index) for index in range(len(combination["results"]))]
    if has_several(combination):
        return [
            _by_series(combination),
            _loss_bars(combination),
            *_gains(combination),
            _forecasts(combination),
            *weights,
        ]
    return [_forecasts(combination), *weights, _loss_bars(combination), *_gains(combination)]


def _in_time(combination: Entry, name: str, title: str, y_label: str, lines: list[Series]) -> Chart:
    """Return a chart whose x axis has the table's dates."""
    drawn = combination["drawn"]
    is_thinned = drawn["rows"][-1] > len(drawn["rows"])
    x_label = drawn["x_label"] + (" (means of neighbouring rows)" if is_thinned else "")
    return Chart(name, title, x_label, y_label, lines, x_ticks=[(float(row), label) for row, label in drawn["ticks"]])


def _forecasts(combination: Entry) -> Chart:
    """Draw the forecasts against the outcome."""
    drawn, title = combination["drawn"], "Forecast against outcome"
    x, outcomes, forecasts = numbers(drawn["rows"]), numbers(drawn["outcomes"]), numbers(drawn["forecasts"])
    if "series" in drawn:
        title += f", in the series that did worst: {series_name(combination['series'][drawn['series']])}"
        own = np.asarray(~np.isnan([outcomes, *forecasts]).all(axis=0))
        own[[0, -1]] = True
        x, outcomes, forecasts = x[own], outcomes[own], forecasts[:, own]
    title += " (means over the horizons)" if drawn.get("has_horizons") else ""
    lines = [Series(combination["outcome"], x, outcomes, INK)]
    lines += [Series(r["master"], x, forecasts[i], colour(i + 1)) for i, r in enumerate(combination["results"])]
    return _in_time(combination, "forecasts", title, combination["outcome"], lines)


def _weights(combination: Entry, index: int) -> Chart:
    """Draw one master's weights of the heaviest experts."""
    x, weights = combination["drawn"]["rows"], numbers(combination["drawn"]["weights"][index])
    shown = np.argsort(-np.nansum(weights, axis=0), kind="stable")[:MOST_EXPERTS]
    lines = [Series(combination["experts"][i], x, weights[:, i], colour(j)) for j, i in enumerate(sorted(shown))]
    title = f"Weights of {combination['results'][index]['master']}"
    title += ", as means over the series" if has_several(combination) else ""
    title += f" (the heaviest {len(shown)} of {weights.shape[1]})" if len(shown) < weights.shape[1] else ""
    return _in_time(combination, f"weights-{index}", title, "weight", lines)


def _rivals(combination: Entry, x: Any, heights: Any, level: float) -> list[Series]:
    """Return a line for each master, one for the median, and the plain average at its level."""
    *own, median = heights
    lines = [Series(r["master"], x, own[i], colour(i + 1), width=2) for i, r in enumerate(combination["results"])]
    average = Series("plain average", [x[0], x[-1]], [level, level], INK, width=1)
    return [*lines, Series("median", x, median, GREY, dashes=1), average]


def _gains(combination: Entry) -> list[Chart]:
    """Draw the gain over the plain average through time."""
    if "gains" not in combination:
        return []
    x, gains, several = combination["drawn"]["rows"], combination["gains"], has_several(combination)
    title, y_label = "Gain over the plain average", f"{combination['loss']} loss saved so far"
    pooled = _in_time(
        combination, "gain", title + ", pooled" * several, y_label, _rivals(combination, x, gains["totals"], 0)
    )
    lines, y_label = _rivals(combination, x, 100 * numbers(gains["shares"]), 0), "% of the average's total loss"
    each = _in_time(combination, "gain-by-series", f"{title}, with each series counting once", y_label, lines)
    return [pooled, each] if several else [pooled]


def _by_series(combination: Entry) -> Chart:
    """Draw each series' loss over its plain average's, from best to worst."""
    losses = [[*(r["mean_loss"] for r in each["results"]), each["median"]] for each in combination["series"]]
    ratios = [
        [ratio(loss, each["average"]) for loss in own] for own, each in zip(losses, combination["series"], strict=True)
    ]
    ordered = np.sort(numbers(ratios), axis=0).T
    lines = _rivals(combination, np.arange(1, ordered.shape[1] + 1), ordered, 1)
    ticks = [
        (float(place), f"{place:,}") for place in np.unique(np.linspace(1, ordered.shape[1], 5).round().astype(int))
    ]
    title, y_label = "Each series' loss beside its plain average's", "times the average's loss"
    return Chart("series", title, "series, from best to worst for each line", y_label, lines, log_y=True, x_ticks=ticks)


def _loss_bars(combination: Entry) -> Bars:
    """Draw the mean losses or, where they cover different rows, their ratios to the average's on the same rows."""
    colours = {"combination": PALETTE[1], "baseline": INK, "hindsight": PALETTE[2], "expert": PALETTE[5]}
    entries, scored = standings(combination), combination["scored_rows"]
    labels = [each.name if each.rows == scored else f"{each.name}, on {each.rows:,} rows" for each in entries]
    values = [each.mean_loss for each in entries]
    title = f"Mean {combination['loss']} loss on {scored:,} rows"
    if any(each.rows < scored for each in entries) and all(each.ratio is not None for each in entries):
        values = [each.ratio or 0.0 for each in entries]
        title = "Loss over the average's, on the same rows"
    return Bars("losses", title + cut(combination), labels, values, [colours[each.kind] for each in entries])
