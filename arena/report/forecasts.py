"""The tables and figures of a combination of forecasts, from its combination.json. Format 1 has fewer entries."""

import math
from typing import Any, NamedTuple

import numpy as np

from arena.kernels.layout import Array
from arena.report.charts import INK, PALETTE, Bars, Chart, Figure, Series, colour, numbers
from arena.report.wording import Table, amount

MOST_EXPERTS = 25
"""In a table."""
MOST_DRAWN_EXPERTS = 8
MOST_POINTS = 600
GREY = "#888888"
Entry = dict[str, Any]


class Standing(NamedTuple):
    """One line of the table of losses."""

    name: str
    kind: str
    mean_loss: float
    rows: int
    ratio: float | None
    """To the plain average's loss on the same rows."""


def has_several(combination: Entry) -> bool:
    """Return whether the table has several series."""
    return len(combination.get("series", ())) > 1


def series_name(series: Entry) -> str:
    """Name a series by its columns and their values."""
    return ", ".join(f"{column} {value}" for column, value in series["key"].items())


def ratio(loss: float | None, average: float | None) -> float | None:
    """Return a loss over the average's, or None where that has no meaning."""
    if loss is None or average is None:
        return None
    return 1.0 if loss == average else loss / average if average else None


def cut(combination: Entry) -> str:
    """Return the end of a title, which says so if not all experts are shown."""
    count = len(combination["experts"])
    return f"; the best {MOST_EXPERTS} of {count} experts" if count > MOST_EXPERTS else ""


def standings(combination: Entry) -> list[Standing]:
    """Return everything that has a loss, best first."""
    oracles, scored = combination["oracles"], combination["scored_rows"]
    switches, averages = len(oracles["switching"]["switches"]), combination.get("average_on_rows_of", {"experts": {}})
    without = " of those without gaps" if oracles["expert"]["left_out"] else ""
    names = {
        "expert": f"best expert{without} ({oracles['expert']['name']})",
        "convex": f"best fixed mix{without}",
        "switching": f"best sequence, {switches} switch{'' if switches == 1 else 'es'}",
    }
    rivals = [
        *((result["master"], "combination", result, None) for result in combination["results"]),
        ("plain average", "baseline", combination["average"], None),
        ("median", "baseline", combination.get("median", {"mean_loss": None}), None),
        *((name, "hindsight", oracles[key], averages.get("all")) for key, name in names.items()),
        *((name, "expert", own, averages["experts"].get(name)) for name, own in combination["expert_losses"].items()),
    ]
    entries = []
    for name, kind, own, average in rivals:
        if own["mean_loss"] is not None:
            average = combination["average"]["mean_loss"] if own["rows"] == scored else average
            entries.append(Standing(name, kind, own["mean_loss"], own["rows"], ratio(own["mean_loss"], average)))
    by_ratio = all(entry.ratio is not None for entry in entries)
    entries.sort(key=lambda entry: (entry.ratio or 0) if by_ratio else entry.mean_loss)
    experts = [entry for entry in entries if entry.kind == "expert"]
    return [entry for entry in entries if entry not in experts[MOST_EXPERTS:]]


def columns_by_role(combination: Entry) -> dict[str, list[str]]:
    """Return the names of the table's columns under each role."""
    found: dict[str, list[str]] = {}
    for name, role in combination.get("roles", {}).items():
        found.setdefault(role, []).append(name)
    return found


def tables(combination: Entry, most_series: int) -> list[Table]:
    """Return the tables of the report: the roles of the columns, and then the results."""
    rows = [[role, ", ".join(names)] for role, names in columns_by_role(combination).items()]
    roles = [Table("How the columns were read", ["role", "columns"], rows)] if rows else []
    return roles + result_tables(combination, most_series)


def result_tables(combination: Entry, most_series: int) -> list[Table]:
    """Return the tables of losses, of series and levels, of the best sequence, and of forecasts that wait."""
    masters = [result["master"] for result in combination["results"]]
    rows = [
        [each.name, each.kind, amount(each.mean_loss), f"{each.rows:,}", _times(each.ratio)]
        for each in standings(combination)
    ]
    title = f"Mean {combination['loss']} loss{', pooled' * has_several(combination)}{cut(combination)}"
    found = [
        Table(
            title,
            ["forecast", "kind", "mean loss", "rows", "over the average's on those rows"],
            rows,
            {2, 3, 4},
            "losses",
        )
    ]
    if has_several(combination):
        found += [
            _across_series(combination),
            _levels(combination, masters),
            _series(combination, masters, most_series),
        ]
    if switching := combination["oracles"]["switching"]["stretches"]:
        rows = [[stretch["from"], stretch["expert"]] for stretch in switching]
        found.append(Table("The best sequence in hindsight", ["from", "expert"], rows))
    if ahead := combination["ahead"][-20:]:
        rows = [[row["label"], *map(amount, row["forecasts"])] for row in ahead]
        title = "Forecasts for the last rows without an outcome"
        found.append(Table(title, ["row", *masters], rows, range(1, 1 + len(masters))))
    return [table for table in found if table.rows]


def _times(value: float | None) -> str:
    """Format a ratio."""
    return "-" if value is None else f"{value:.3f}" if value < 100 else amount(value)


def _across_series(combination: Entry) -> Table:
    """Return the table in which each series counts once."""
    rows = [
        [
            each["forecast"],
            f"{each['ahead']:,} of {each['series']:,}",
            _times(each["geometric_mean"]),
            _times(each["worst"]),
        ]
        for each in combination["across_series"]
    ]
    title = "Loss over the plain average's, with each series counting once"
    return Table(title, ["forecast", "series ahead", "geometric mean", "worst"], rows, {1, 2, 3})


def _levels(combination: Entry, masters: list[str]) -> Table:
    """Return the table with a row for each quantile level."""
    rows = [
        [f"{each['level']:g}", amount(each["average"]), amount(each["median"])]
        + [cell for own in each["results"] for cell in (amount(own["mean_loss"]), _times(own["below"]))]
        for each in combination["levels"]
    ]
    header = [
        "level",
        "plain average",
        "median",
        *(name for master in masters for name in (master, "outcomes up to it")),
    ]
    return Table("Mean pinball loss at each level", header, rows, range(len(header)))


def _series(combination: Entry, masters: list[str], most: int) -> Table:
    """Return the table of the series in which the first master did worst."""

    def behind(series: Entry) -> float:
        """Return how far the first master is behind the average, for sorting."""
        loss = series["results"][0]["mean_loss"]
        return -math.inf if loss is None else math.inf if (found := ratio(loss, series["average"])) is None else found

    shown, rows = sorted(combination["series"], key=behind, reverse=True)[:most], []
    for each in shown:
        losses, best = [own["mean_loss"] for own in each["results"]], each["best_expert"]
        own = [cell for loss in losses for cell in (amount(loss), _times(ratio(loss, each["average"])))]
        rivals = [amount(each["average"]), amount(each["median"]), *own]
        expert = f"{best['name']}, {amount(best['mean_loss'])}" if best else "-"
        rows.append([*map(str, each["key"].values()), f"{each['rows']:,}", *rivals, expert])
    columns, count = list(shown[0]["key"]), len(combination["series"])
    header = [*columns, "rows", "plain average", "median", *(name for master in masters for name in (master, "ratio"))]
    part = f"the worst {most:,} of {count:,} series" if count > most else f"each of the {count:,} series, worst first"
    title = f"Mean {combination['loss']} loss in {part}"
    return Table(title, [*header, "best expert without gaps"], rows, range(len(columns), len(header)))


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
    shown = np.argsort(-np.nansum(weights, axis=0), kind="stable")[:MOST_DRAWN_EXPERTS]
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
