"""The figures of a run, from its summary."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from arena.kernels.layout import Array
from arena.report import matrix_games
from arena.report.charts import ALARM, INK, PALETTE, Chart, Figure, HeatMap, Series, colour, numbers, told_apart
from arena.report.curves import axis_label, comparisons, curve_names, line, metrics_of, of_metrics
from arena.report.wording import Entry, final_bound, ranked_by, title_of
from arena.results.comparisons import point_of, setting_of

MOST_GAMES = 12  # Matrix games whose figures are in the overview.
BARS = 50  # About so many make a distribution.
DISTRIBUTION_AXES = ("actual regret after the last round", "share of the games")


def regret(match: Entry, index: int) -> Chart:
    """Return the chart of a match's regret over time, with its quantiles and its headline bound."""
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
    mean = "mean " if match["replicas"] > 1 else ""
    has_expected = "expected_regret" in curves["means"]["series"]
    # One game's luck may cross a bound on the expected regret, which would look like a violation.
    if match["replicas"] > 1 or not has_expected or final_bound(match) is None:
        series.append(line(match, "actual_regret", f"{mean}actual regret", colour=PALETTE[0]))
    if has_expected:
        if match["replicas"] > 1:
            series.append(Series("largest expected regret", rounds, curves["largest_expected_regret"], PALETTE[2]))
        series.append(line(match, "expected_regret", f"{mean}expected regret", colour=INK, dashes=1))
    if likely := curves["likely_bound"]:
        label = f"bound on actual regret, delta {likely['delta']:g}"
        series.append(Series(label, rounds, likely["allowed"], PALETTE[1], dashes=1))
    if final_bound(match) is not None:
        bound = curves["bound"]
        allowed = [bound["allowed"][-1]] * len(rounds) if None in bound["allowed"] else bound["allowed"]
        series.append(Series(f"bound on expected regret: {bound['name']}", rounds, allowed, PALETTE[1]))
        verdict = match["bounds"][bound["position"]]
        if verdict["verdict"] == "violated":
            label = f"first violation, in replica {verdict['replica']}"
            series.append(Series(label, [verdict["round"]], [verdict["observed"]], ALARM, marked=True))
    return Chart(f"match-{index}-regret", f"Regret of {title_of(match)}", "round", "regret", series)


def tail(match: Entry, index: int) -> Chart | None:
    """Return the chart of how often u - l reached each value, beside the inequalities, if the match has that."""
    curve = match["curves"]["tail"]
    if not curve:
        return None
    d, seen = curve["deviation"], numbers(curve["observed"]) > 0
    low, high = (np.where(seen, curve[side], np.nan) for side in ("low", "high"))
    series = [Series("observed, with 95% limits", d, curve["observed"], INK, low, high)]
    series += [Series(name, d, y, colour(i), dashes=1) for i, (name, y) in enumerate(curve["bounds"].items())]
    title = f"Tail of actual less expected loss of {title_of(match)}"
    floor = 0.3 / match["replicas"]
    return Chart(f"match-{index}-tail", title, "d", "P[u - l ≥ d]", series, log_y=True, y_floor=floor)


def first_replica(match: Entry, index: int) -> Iterator[Chart]:
    """Yield the charts of the weights and the losses in replica 0."""
    course = match["curves"]["first_replica"]
    rounds, names = course["rounds"], course["names"]
    part = f" ({len(names)} of {match['experts']:,} experts)" if 0 < len(names) < match["experts"] else ""
    place = f"in replica 0 of {title_of(match)}{part}"

    def lines(heights: list[Any]) -> list[Series]:
        return [Series(name, rounds, y, colour(i)) for i, (name, y) in enumerate(zip(names, heights, strict=True))]

    if course["weights"]:
        label = "weight" if rounds[0] == 1 else f"weight, mean of {rounds[0]} rounds"
        yield Chart(f"match-{index}-weights", f"Weights {place}", "round", label, lines(course["weights"]))
    losses = [*lines(course["behind"]), Series("master", rounds, course["master_behind"], INK, dashes=1)]
    yield Chart(f"match-{index}-losses", f"Losses {place}", "round", "total loss above the leader's", losses)


def of_match(match: Entry, index: int) -> list[Chart]:
    """Return all the charts of one match."""
    charts = (
        regret(match, index),
        distribution(match, index),
        *of_metrics(match, index),
        tail(match, index),
        *first_replica(match, index),
    )
    return [chart for chart in charts if chart]


def final_mean(match: Entry, metric: str, curve: str) -> Entry:
    """Return the estimate at which this curve of the metric ends."""
    form = "expected" if curve == f"expected_{metric}" else "actual"
    return dict(match[f"{form}_regret"] if metric == "regret" else match["metrics"][metric][form])


def sweeps(summary: Entry, metric: str) -> Iterator[Chart]:
    """Yield a chart of the metric's final mean against each axis of the sweep."""
    curves = curve_names(summary["matches"], metric)
    drawn = [(match, curve) for match, curve in zip(summary["matches"], curves, strict=True) if curve]
    matches = [match for match, _ in drawn]
    fits = (fit for fit in summary["growth"] if fit["metric"] == metric)
    fitted = {(fit["master"], fit["adversary"], fit["axis"], point_of(fit)): fit["exponent"] for fit in fits}
    varied = [role for role in ("master", "adversary") if len({match[role] for match in matches}) > 1]
    for number, axis in enumerate(matches[0]["point"]):
        if axis == "players":  # Each of its values has other players, so no line joins them.
            continue
        values = list(dict.fromkeys(match["point"][axis] for match in matches))
        is_named = any(isinstance(value, str | bool) for value in values)
        lines: dict[tuple[str, str, str], list[tuple[Any, ...]]] = {}
        for match, curve in drawn:
            rest = point_of({"point": {key: value for key, value in match["point"].items() if key != axis}})
            x, y = match["point"][axis], final_mean(match, metric, curve)
            point = (values.index(x) if is_named else x, y["mean"], y["standard_error"] or 0)
            lines.setdefault((match["master"], match["adversary"], rest), []).append(point)
        series = []
        for index, ((master, adversary, rest), points) in enumerate(lines.items()):
            x, y, error = numbers(sorted(points, key=lambda point: point[0])).T
            names = {"master": master, "adversary": adversary}
            slope = fitted.get((master, adversary, axis, rest))
            parts = [names[role] for role in varied or ["master"]]
            if rest:
                parts.append(rest)
            if slope is not None:
                parts.append(f"slope {slope:.2f}")
            style = told_apart(index, len(lines))
            series.append(Series(", ".join(parts), x, y, low=y - 2 * error, high=y + 2 * error, marked=True, **style))
        log_x = not is_named and min(values) > 0 and max(values) >= 8 * min(values)
        log_y = log_x and all((each.y > 0).all() for each in series)
        ticks = [(float(i if is_named else value), str(value)) for i, value in enumerate(values)]
        if not is_named and (len(values) > 8 or not log_x):
            ticks = []
        y_label = f"{axis_label(metric, curves)} ± 2 standard errors"
        title = f"{'Regret' if metric == 'regret' else metric} against {axis}"
        yield Chart(f"sweep-{number}", title, axis, y_label, series, log_x, log_y, x_ticks=ticks)


def heat_map(tournament: Entry, metric: str) -> HeatMap:
    rankings = tournament["by_adversary"]
    rows = [row["master"] for ranking in (tournament["overall"], *rankings.values()) for row in ranking]
    rows = list(dict.fromkeys(rows))
    means = [{row["master"]: row["regret"]["mean"] for row in ranking} for ranking in rankings.values()]
    values = numbers([[column.get(master) for column in means] for master in rows])
    title = f"Mean {ranked_by(metric, tournament)}; lighter is better within a column"
    return HeatMap("tournament", title, rows, list(rankings), values)


def overview(summary: Entry) -> list[Figure]:
    """Return the figures that compare matches: by the regret, and then by each metric."""
    figures = _comparing(summary, "regret", summary["tournament"])
    if not summary["matches"][0]["point"]:
        figures += distributions_by_master(summary["matches"])
    games = [(index, match) for index, match in enumerate(summary["matches"]) if match["play"]]
    figures[:0] = [chart for index, match in games[:MOST_GAMES] for chart in matrix_games.figures(match, index)]
    for number, metric in enumerate(metrics_of(summary)):
        drawn = _comparing(summary, metric, summary["metric_tournaments"].get(metric))
        figures += [figure._replace(name=f"{figure.name}-metric-{number}") for figure in drawn]
    return figures


def _comparing(summary: Entry, metric: str, tournament: Entry | None) -> list[Figure]:
    is_sweep = bool(summary["matches"][0]["point"])
    heat = [heat_map(tournament, metric)] if tournament and (is_sweep or len(tournament["by_adversary"]) > 1) else []
    if is_sweep:
        return [*sweeps(summary, metric), *heat]
    return [*heat, *(chart for chart in comparisons(summary["matches"], metric) if len(chart.series) > 1)]


def distribution(match: Entry, index: int) -> Chart | None:
    if not match["curves"]["distribution"]:
        return None
    bars = _bars(match, _edges([match]), f"{match['replicas']:,} games", colour(0))
    title = f"Distribution of the regret of {title_of(match)}"
    return Chart(f"match-{index}-distribution", title, *DISTRIBUTION_AXES, [bars])


def distributions_by_master(matches: list[Entry]) -> Iterator[Chart]:
    """Yield a chart of the masters' final regrets for each adversary that several of them met."""
    masters = list(dict.fromkeys(match["master"] for match in matches))
    settings: dict[str, list[Entry]] = {setting_of(match): [] for match in matches}
    for match in matches:
        if match["curves"]["distribution"]:
            settings[setting_of(match)].append(match)
    for number, (setting, met) in enumerate(settings.items()):
        if len(met) > 1:
            edges = _edges(met)
            series = [_bars(match, edges, match["master"], colour(masters.index(match["master"]))) for match in met]
            title = f"Distribution of the regret against {setting}"
            yield Chart(f"distributions-{number}", title, *DISTRIBUTION_AXES, series)


def _edges(matches: list[Entry]) -> Array:
    """Return the edges of the bars. Where regrets are whole numbers, every bar covers equally many of them."""
    values = np.concatenate([numbers(match["curves"]["distribution"]["values"]) for match in matches])
    span, start = float(np.ptp(values)), float(values.min())
    is_whole = np.allclose(values, values.round(), rtol=0, atol=1e-6)
    width = float(math.ceil(span / BARS)) if is_whole or span > 4 * BARS else span / BARS
    start -= 0.5 if is_whole else width / 2
    return start + width * np.arange(math.floor((values.max() - start) / width) + 2)


def _bars(match: Entry, edges: Array, label: str, colour: str) -> Series:
    spread: Any = match["curves"]["distribution"]
    shares, _ = np.histogram(spread["values"], edges, weights=spread["shares"])
    outline = np.r_[0, shares.repeat(2), 0]
    return Series(label, edges.repeat(2), outline, colour, low=0 * outline, high=outline)
