"""How optimal play and a tuning are shown: their sentences, tables and figures."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from arena.report.charts import ALARM, INK, Chart, Series, colour, numbers, told_apart
from arena.report.wording import Entry, Table, count
from arena.worst_cases import wording

HORIZONS = 5  # In the table of a minimax value, evenly spaced.


def quantity(found: Entry) -> str:
    """Name what a question is about."""
    measured = found.get("metric", "regret")
    return f"mean {measured}" if found["exceed"] is None else f"P[{measured} >= {found['exceed']:g}]"


def minimax_lines(found: Entry) -> Iterator[str | Table]:
    """Yield the answer of `arena minimax`."""
    yield f"Optimal play, {count(found['experts'], 'expert')}, {count(found['rounds'], 'round')}"
    if found["exceed"] is None:
        yield f"Minimax regret: {found['value']:.10g}, exact over all losses in [0, 1]."
    else:
        losses = wording.losses_on(found["levels"])
        # Losses drawn at random give any tail that is not 0 at least one over the number of sequences.
        may_underflow = found["experts"] * found["rounds"] * np.log10(found["levels"] + 1) > 300
        value = "0, or less than 1e-300," if may_underflow and not found["value"] else f"{found['value']:.10g}, exact"
        yield f"Least {quantity(found)} against adaptive adversaries: {value} over all {losses}."
        yield "That is for a master that picks one expert. Over all losses in [0, 1] it is at least that."
    points = list(zip(found["curve"]["rounds"], found["curve"]["value"], strict=True))
    shown = points[::-1][:: -(-len(points) // HORIZONS)][::-1]
    rows = [[f"{rounds:,}", f"{value:.10g}"] for rounds, value in shown]
    yield from ("", Table("By the horizon", ["rounds", quantity(found)], rows, (0, 1), "minimax"))


def minimax_curve(found: Entry) -> Chart:
    curve, is_tail = found["curve"], found["exceed"] is not None
    series = Series("the best master for each horizon", curve["rounds"], curve["value"], INK, width=2)
    title = f"The least {quantity(found)} that a master can guarantee, {count(found['experts'], 'expert')}"
    title += f", {wording.losses_on(found['levels'])}"
    return Chart("minimax", title, "rounds", quantity(found), [series], log_y=is_tail and found["value"] > 0)


def given_away(picture: Entry) -> Chart:
    """Return a bar for each round, or stretch of rounds, by which the final regret in prospect has moved."""
    edges, amounts, series = numbers(picture["rounds"]) + 0.5, numbers(picture["amounts"]).round(12), []
    boxes = np.column_stack([edges[:-1], edges[1:], amounts.clip(max=0), amounts.clip(min=0)])
    for label, is_drawn, ink in (("given away", amounts > 0, colour(1)), ("won back", amounts < 0, colour(0))):
        if is_drawn.any():
            series.append(
                Series(f"{label}: {abs(amounts[is_drawn].sum()):.4g}", edges, None, ink, boxes=boxes[is_drawn])
            )
    series.append(Series("optimal play", edges[[0, -1]], [0, 0], INK))
    label = "regret beyond optimal play" + (f", in {picture['rounds'][1]} rounds" if picture["rounds"][1] > 1 else "")
    return Chart(picture["name"], picture["title"], "round", label, series)


def tuning_summary(found: Entry) -> dict[str, Any]:
    """Return the answer of `arena tune`, from the worst case of the best parameters."""
    tuning, least, tail = found["tuning"], found["minimax"] or {}, found["tail"]
    if tail:
        extreme, value, optimum = tail, tail["probability"], least.get("probability")
    else:
        extreme = max(filter(None, (found["witness"], found["adaptive"])), key=lambda each: each["mean"])
        value, optimum = extreme["mean"], least["regret"] if least.get("exact") and least["ratio"] else None
    return {
        **{key: found[key] for key in ("experts", "rounds", "feedback", "metric", "exceed", "levels", "run", "report")},
        **{key: tuning[key] for key in ("master", "vary", "grid", "given", "tried")},
        "best": tuning["best"]["parameters"],
        "value": value,
        "upper": extreme["upper"],
        "exact": extreme["exact"],
        "minimax": optimum,
        "ratio": value / optimum if optimum else None,
    }


def tuning_sentences(found: Entry) -> tuple[str, list[str]]:
    """Return the best parameters as a sentence, with the lines that explain it."""
    tuning = found["tuning"]
    best, given, grid = tuning["best"], tuning["given"], tuning["grid"]
    ranges = " and ".join(f"{name} from {low:g} to {high:g}" for name, (low, high) in tuning["vary"].items())
    how = f"solved for {wording.losses_on(grid)}" if grid else "by a short search"
    details = [f"{len(tuning['tried'])} trials of {ranges}, each {how}. The least has {best['value']:.6g}."]
    if given:
        ratio = f", which is {given['value'] / best['value']:.4g} times that" if best["value"] > 0 else ""
        details.append(f"As it was given, with {_spelled(given)}, it has {given['value']:.6g}{ratio}.")
    for name, value in best["parameters"].items():
        is_tied = any(each["parameters"][name] != value and each["value"] == best["value"] for each in tuning["tried"])
        if value in tuning["vary"][name] and not is_tied:
            details.append(f"{name} is at an end of its range, so a wider range may do better.")
    return f"The best found for the worst {quantity(found)} of {tuning['master']}: {_spelled(best)}.", details


def _spelled(trial: Entry) -> str:
    return ", ".join(f"{name}={value:.8g}" for name, value in trial["parameters"].items())


def tuning_table(found: Entry) -> Table:
    """Return the best trial beside the master as it was given, and optimal play."""
    tuning, optimum = found["tuning"], tuning_summary(found)["minimax"]
    trials = {"the best found": tuning["best"], "as given": tuning["given"]}
    values = [(name, _spelled(trial), trial["value"]) for name, trial in trials.items() if trial]
    values += [(_optimal_play(found), "", optimum)] if optimum is not None else []
    rows = [[*named, f"{value:.6g}", f"{value / optimum:.4g}" if optimum else "-"] for *named, value in values]
    title = f"Tuning, {_how_tried(tuning)}, of {wording.title({**found, 'master': tuning['master']})}"
    return Table(
        title, ["master", "parameters", f"worst {quantity(found)}", "ratio to optimal"], rows, (2, 3), "tuning"
    )


def _optimal_play(found: Entry) -> str:
    return "optimal play" + (f" for {wording.losses_on(found['levels'] or 1)}" if found["tail"] else "")


def _how_tried(tuning: Entry) -> str:
    return f"over all {wording.losses_on(tuning['grid'])}" if tuning["grid"] else "by short searches"


def tuning_figures(found: Entry) -> Iterator[Chart]:
    """Yield the worst case over each parameter. Beside a second one, there is a line for each value in its scan."""
    tuning, optimum = found["tuning"], tuning_summary(found)["minimax"]
    for name, (low, high) in tuning["vary"].items():
        lines = {"each trial": tuning["tried"]}
        if other := next((each for each in tuning["vary"] if each != name), None):
            scanned = [each for each in tuning["tried"] if each["parameters"][name] in tuning["scan"][name]]
            lines = {
                f"{other}={value:.3g}": [each for each in scanned if each["parameters"][other] == value]
                for value in tuning["scan"][other]
            }
        series = [
            _trials(label, name, trials, **told_apart(index, len(lines)))
            for index, (label, trials) in enumerate(lines.items())
        ]
        if optimum is not None:
            series.append(Series(f"{_optimal_play(found)}: {optimum:.4g}", [low, high], [optimum] * 2, INK, dashes=1))
        if tuning["given"] in tuning["tried"]:
            series.append(_trials(f"as given: {tuning['given']['value']:.4g}", name, [tuning["given"]], colour=INK))
        series.append(_trials(f"the best found: {tuning['best']['value']:.4g}", name, [tuning["best"]], colour=ALARM))
        title = f"Tuning {tuning['master']}, {_how_tried(tuning)}"
        heights = numbers([each["value"] for each in tuning["tried"]])
        log_y = bool(0 < 4 * heights.min() < heights.max())
        ticks = [(value, f"{value:.3g}") for value in tuning["scan"][name][::2]] if low > 0 else None
        yield Chart(f"tuning-{name}", title, name, f"worst {quantity(found)}", series, low > 0, log_y, x_ticks=ticks)


def _trials(label: str, name: str, trials: list[Entry], **style: Any) -> Series:
    x, y = [each["parameters"][name] for each in trials], [each["value"] for each in trials]
    return Series(label, x, y, **style)._replace(symbol="")
