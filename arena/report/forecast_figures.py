"""The figures and tables of a combination of forecasts, from the run's combination.json."""

from typing import Any

import numpy as np

from arena.kernels.layout import Array
from arena.report.charts import INK, PALETTE, Bars, Chart, Figure, Series, colour, numbers
from arena.report.wording import Table, amount

MOST_POINTS, MOST_EXPERTS, MOST_BARS = 600, 8, 25
Entry = dict[str, Any]


def thinned(values: Array) -> Array:
    """Means over stretches of rows, few enough to draw. Rows are the first axis."""
    starts = np.arange(0, len(values), -(-len(values) // MOST_POINTS))
    counts = np.add.reduceat(~np.isnan(values), starts, dtype=float)
    return np.add.reduceat(np.nan_to_num(values), starts) / np.where(counts > 0, counts, np.nan)


def figures(combination: Entry) -> list[Figure]:
    drawn, results = combination["drawn"], combination["results"]
    x, ticks = drawn["rows"], [(float(row), label) for row, label in drawn["ticks"]]
    x_label = drawn["x_label"] + ("" if len(x) == combination["rows"] else " (means of neighbouring rows)")
    lines = [Series(combination["outcome"], x, drawn["outcomes"], INK)]
    lines += [Series(r["master"], x, drawn["forecasts"][i], colour(i + 1)) for i, r in enumerate(results)]
    charts: list[Figure] = [
        Chart("forecasts", "Forecast against outcome", x_label, combination["outcome"], lines, x_ticks=ticks)
    ]
    for index, result in enumerate(results):
        weights = numbers(drawn["weights"][index])
        shown = np.argsort(-np.nansum(weights, axis=0), kind="stable")[:MOST_EXPERTS]
        lines = [Series(combination["experts"][i], x, weights[:, i], colour(j)) for j, i in enumerate(sorted(shown))]
        part = f" (the heaviest {len(shown)} of {weights.shape[1]})" if len(shown) < weights.shape[1] else ""
        title = f"Weights of {result['master']}{part}"
        charts.append(Chart(f"weights-{index}", title, x_label, "weight", lines, x_ticks=ticks))
    return [*charts, _loss_bars(combination)]


def standings(combination: Entry) -> list[tuple[str, str, float, int]]:
    """Name, kind, mean loss and rows of everything that has a loss, best first."""
    oracles, scored = combination["oracles"], combination["scored_rows"]
    switches = len(oracles["switching"]["switches"])
    without = " of those without gaps" if oracles["expert"]["left_out"] else ""
    names = {
        "expert": f"best expert{without} ({oracles['expert']['name']})",
        "convex": f"best fixed mix{without}",
        "switching": f"best sequence, {switches} switch{'' if switches == 1 else 'es'}",
    }
    entries = [
        *((result["master"], "combination", result["mean_loss"], scored) for result in combination["results"]),
        ("plain average", "baseline", combination["average"]["mean_loss"], scored),
        *((name, "hindsight", oracles[key]["mean_loss"], oracles[key]["rows"]) for key, name in names.items()),
        *((name, "expert", each["mean_loss"], each["rows"]) for name, each in combination["expert_losses"].items()),
    ]
    entries = sorted((entry for entry in entries if entry[2] is not None), key=lambda entry: entry[2])
    experts = [entry for entry in entries if entry[1] == "expert"]
    return [entry for entry in entries if entry not in experts[MOST_BARS:]]


def _loss_bars(combination: Entry) -> Bars:
    colours = {"combination": PALETTE[1], "baseline": INK, "hindsight": PALETTE[2], "expert": PALETTE[5]}
    entries, scored = standings(combination), combination["scored_rows"]
    labels = [name if rows == scored else f"{name}, on {rows} rows" for name, _, _, rows in entries]
    title = f"Mean {combination['loss']} loss on {scored:,} rows{_cut(combination)}"
    return Bars("losses", title, labels, [entry[2] for entry in entries], [colours[entry[1]] for entry in entries])


def _cut(combination: Entry) -> str:
    count = len(combination["experts"])
    return f"; the best {MOST_BARS} of {count} experts" if count > MOST_BARS else ""


def tables(combination: Entry) -> list[Table]:
    rows = [[name, kind, amount(loss), f"{count:,}"] for name, kind, loss, count in standings(combination)]
    title = f"Mean {combination['loss']} loss{_cut(combination)}"
    found = [Table(title, ["forecast", "kind", "mean loss", "rows"], rows, {2, 3})]
    if switching := combination["oracles"]["switching"]["stretches"]:
        rows = [[stretch["from"], stretch["expert"]] for stretch in switching]
        found.append(Table("The best sequence in hindsight", ["from", "expert"], rows))
    if ahead := combination["ahead"][-20:]:
        rows = [[row["label"], *map(amount, row["forecasts"])] for row in ahead]
        header = ["row", *(result["master"] for result in combination["results"])]
        found.append(Table("Forecasts for the last rows without an outcome", header, rows, range(1, len(header))))
    return [table for table in found if table.rows]
