"""The figures of a run, from its summary and the log of its first replica."""

from collections.abc import Iterator
from itertools import islice, takewhile
from typing import Any

import numpy as np

from arena.kernels.layout import Array
from arena.report.charts import INK, PALETTE, Chart, Figure, HeatMap, Series, colour, numbers
from arena.report.wording import point_of, title_of
from arena.runs.folder import Folder
from arena.runs.log import read_log
from arena.study.tournament import setting_of

MOST_LINES, MOST_POINTS = 6, 200
Entry = dict[str, Any]


def regret(match: Entry, index: int = 0) -> Chart:
    curves = match["curves"]
    rounds, levels = curves["rounds"], {quantile["level"]: quantile for quantile in curves["quantiles"]}
    series = []
    if match["replicas"] > 1:
        for low, high in ((0.05, 0.95), (0.25, 0.75)):
            label = f"actual regret, {low:.0%} to {high:.0%}"
            series.append(Series(label, rounds, None, PALETTE[0], levels[low]["value"], levels[high]["value"]))
        top = levels[max(levels)]
        if None not in top["high"]:
            label = f"{top['level'] * 100:g}% quantile, with its limits"
            series.append(Series(label, rounds, top["value"], PALETTE[3], top["low"], top["high"]))
    series.append(Series("mean actual regret", rounds, curves["actual_regret"], PALETTE[0]))
    if curves["expected_regret"]:
        series.append(Series("mean expected regret", rounds, curves["expected_regret"], INK, dashed=True))
    if (bound := curves["bound"]) and bound["allowed"][-1] is not None:
        allowed = [bound["allowed"][-1]] * len(rounds) if None in bound["allowed"] else bound["allowed"]
        series.append(Series(f"bound: {bound['name']}", rounds, allowed, PALETTE[1]))
    return Chart(f"match-{index}-regret", f"Regret of {title_of(match)}", "round", "regret", series)


def tail(match: Entry, index: int = 0) -> Chart | None:
    if not (curve := match["curves"]["tail"]):
        return None
    d, seen = curve["deviation"], numbers(curve["observed"]) > 0
    low, high = (np.where(seen, curve[side], np.nan) for side in ("low", "high"))
    series = [Series("observed, with 95% limits", d, curve["observed"], INK, low, high)]
    series += [Series(name, d, y, colour(i), dashed=True) for i, (name, y) in enumerate(curve["bounds"].items())]
    title = "Tail of actual less expected loss"
    floor = 0.3 / match["replicas"]
    return Chart(f"match-{index}-tail", title, "d", "P[u - l ≥ d]", series, log_y=True, y_floor=floor)


def traced(folder: Folder, match: Entry, index: int = 0) -> list[Chart]:
    """The weights and the losses of replica 0, for the experts that matter most."""
    rounds, weights, totals, own = _first_replica(folder, match, index)
    if not len(rounds):
        return []
    has_weights = weights.any()
    prominence = weights.sum(axis=0) if has_weights else -totals[-1]
    shown = list(dict.fromkeys([int(totals[-1].argmin()), *np.argsort(-prominence, kind="stable")[:MOST_LINES]]))
    shown = sorted(shown[:MOST_LINES])
    names = match["curves"]["expert_names"] or [f"expert {i}" for i in range(match["experts"])]
    part = f" ({len(shown)} of {match['experts']:,} experts)" if len(shown) < match["experts"] else ""
    with np.errstate(invalid="ignore"):
        behind = np.column_stack([totals[:, shown], own]) - totals.min(axis=1, keepdims=True)
    losses = [Series(names[i], rounds, behind[:, j], colour(j)) for j, i in enumerate(shown)]
    losses.append(Series("master", rounds, behind[:, -1], INK, dashed=True))
    charts = [
        Chart(
            f"match-{index}-losses",
            f"Losses in replica 0{part}",
            "round",
            "total loss above the leader's",
            losses,
        )
    ]
    if has_weights:
        lines = [Series(names[i], rounds, weights[:, i], colour(j)) for j, i in enumerate(shown)]
        label = "weight" if len(rounds) == match["rounds"] else f"weight, mean of {rounds[0]} rounds"
        charts.insert(0, Chart(f"match-{index}-weights", f"Weights in replica 0{part}", "round", label, lines))
    return charts


def _first_replica(folder: Folder, match: Entry, index: int) -> tuple[Array, Array, Array, Array]:
    """At the end of each stretch of rounds: the round, the mean weights, the experts' totals, the master's."""
    stride = -(-match["rounds"] // min(MOST_POINTS, max(10, 10**6 // match["experts"])))
    lines = takewhile(lambda line: line["traced"], read_log(folder.log(next(folder.blocks(index)))))
    entries = (entry for line in lines if "vector" not in (entry := line["traced"][0]))
    blank, weights, losses = [0.0] * match["experts"], [], []
    for _ in range(0, match["rounds"], stride):
        mass, lost, left = np.zeros(match["experts"]), np.zeros(match["experts"] + 1), stride
        while chunk := list(islice(entries, min(left, 1 + 10**4 // match["experts"]))):
            mass += np.sum([entry.get("weights", blank) for entry in chunk], axis=0)
            rows = [[*entry.get("losses", blank), entry.get("actual_loss", 0)] for entry in chunk]
            lost += np.nan_to_num(np.array(rows, dtype=float), nan=np.inf).sum(axis=0)
            left -= len(chunk)
        if left == stride:
            return np.empty(0), np.empty(0), np.empty(0), np.empty(0)
        weights.append(mass / (stride - left))
        losses.append(lost)
    totals = np.cumsum(losses, axis=0)
    rounds = np.minimum(stride * np.arange(1, len(weights) + 1), match["rounds"])
    return rounds, np.array(weights), totals[:, :-1], totals[:, -1]


def of_match(folder: Folder, match: Entry, index: int) -> list[Chart]:
    return [chart for chart in (regret(match, index), tail(match, index), *traced(folder, match, index)) if chart]


def mean_regret(match: Entry) -> Entry:
    return dict(match["expected_regret"] or match["actual_regret"])


def comparisons(matches: list[Entry]) -> Iterator[Chart]:
    """For each adversary that several masters met, their mean regret over time."""
    masters = list(dict.fromkeys(match["master"] for match in matches))
    settings: dict[str, list[Series]] = {}
    for match in matches:
        curves, number = match["curves"], masters.index(match["master"])
        y = curves["expected_regret"] or curves["actual_regret"]
        line = Series(match["master"], curves["rounds"], y, colour(number), dashed=number >= len(PALETTE))
        settings.setdefault(setting_of(match), []).append(line)
    for number, (setting, series) in enumerate(settings.items()):
        if len(series) > 1:
            yield Chart(f"comparison-{number}", f"Against {setting}", "round", "mean regret", series)


def sweeps(summary: Entry) -> Iterator[Chart]:
    matches = summary["matches"]
    fitted = {(g["master"], g["adversary"], g["axis"], point_of(g)): g["exponent"] for g in summary["growth"]}
    varied = [role for role in ("master", "adversary") if len({match[role] for match in matches}) > 1]
    for number, axis in enumerate(matches[0]["point"]):
        values = list(dict.fromkeys(match["point"][axis] for match in matches))
        named = any(isinstance(value, str | bool) for value in values)
        lines: dict[tuple[str, str, str], list[tuple[Any, ...]]] = {}
        for match in matches:
            rest = point_of({"point": {key: value for key, value in match["point"].items() if key != axis}})
            x, y = match["point"][axis], mean_regret(match)
            point = (values.index(x) if named else x, y["mean"], y["standard_error"] or 0)
            lines.setdefault((match["master"], match["adversary"], rest), []).append(point)
        series = []
        for index, ((master, adversary, rest), points) in enumerate(lines.items()):
            x, y, error = numbers(sorted(points, key=lambda point: point[0])).T
            names = {"master": master, "adversary": adversary}
            slope = fitted.get((master, adversary, axis, rest))
            parts = [
                *(names[role] for role in varied or ["master"]),
                rest,
                "" if slope is None else f"slope {slope:.2f}",
            ]
            label = ", ".join(filter(None, parts))
            series.append(Series(label, x, y, colour(index), y - 2 * error, y + 2 * error, marked=True))
        log_x = not named and min(values) > 0 and max(values) >= 8 * min(values)
        log_y = log_x and all((line.y > 0).all() for line in series)
        ticks = [(float(i), str(value)) for i, value in enumerate(values)] if named else None
        y_label = "mean regret, with 2 standard errors"
        yield Chart(f"sweep-{number}", f"Regret against {axis}", axis, y_label, series, log_x, log_y, x_ticks=ticks)


def heat_map(tournament: Entry) -> HeatMap:
    rankings = tournament["by_adversary"]
    rows = [row["master"] for ranking in (tournament["overall"], *rankings.values()) for row in ranking]
    rows = list(dict.fromkeys(rows))
    means = [{row["master"]: row["regret"]["mean"] for row in ranking} for ranking in rankings.values()]
    values = numbers([[column.get(master) for column in means] for master in rows])
    return HeatMap("tournament", "Mean regret; lighter is better within a column", rows, list(rankings), values)


def overview(summary: Entry) -> list[Figure]:
    """The figures that compare matches."""
    if summary["matches"][0]["point"]:
        return [*sweeps(summary), *([heat_map(summary["tournament"])] if summary["tournament"] else [])]
    several = summary["tournament"] and len(summary["tournament"]["by_adversary"]) > 1
    return [*([heat_map(summary["tournament"])] if several else []), *comparisons(summary["matches"])]
