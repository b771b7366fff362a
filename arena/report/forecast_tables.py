"""The tables of a combination of forecasts, from the run's combination.json. One of format 1 has fewer entries."""

import math
from typing import Any, NamedTuple

from arena.report.wording import Table, amount

MOST_EXPERTS = 25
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
        Table(title, ["forecast", "kind", "mean loss", "rows", "over the average's on those rows"], rows, {2, 3, 4})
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
