"""The mean of the regret, or of a metric, over time: as a table, and as charts that compare masters."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from arena.report.charts import INK, PALETTE, Chart, Series, numbers, told_apart
from arena.report.wording import Entry, title_of
from arena.results.comparisons import setting_of
from arena.scenario.matrix_matches import GAPS


def metrics_of(summary: Entry) -> list[str]:
    """Return the labels of the metrics that were measured in some match."""
    found = (label for match in summary["matches"] for label, forms in match["metrics"].items() if forms["actual"])
    return list(dict.fromkeys(found))


def curve_names(matches: list[Entry], metric: str) -> list[str | None]:
    """Return each match's curve by which masters are ranked. For any metric but the regret, all use one form."""

    def offered(match: Entry) -> list[str]:
        slept = any(event["event"] == "asleep" for event in match["events"])
        names = [metric, f"actual_{metric}"] if slept else [metric, f"expected_{metric}", f"actual_{metric}"]
        return [name for name in names if name in match["curves"]["means"]["series"]]

    offers = list(map(offered, matches))
    distinct = {tuple(names) for names in offers if names}
    shared = [[name for name in own if all(name in other for other in distinct)] for own in offers]
    return [next(iter(names), None) for names in (offers if metric == "regret" else shared)]


def axis_label(metric: str, names: list[str | None]) -> str:
    name = metric if metric == "regret" else next((name for name in names if name), metric)
    return "mean " + re.sub("^(expected|actual)_", r"\1 ", name)


def line(match: Entry, name: str, label: str, banded: bool = False, **style: Any) -> Series:
    """Return a match's mean curve of this name, if `banded` with two standard errors on either side."""
    means = match["curves"]["means"]
    mean, error = numbers(means["series"][name]["mean"]), means["series"][name]["standard_error"]
    if not (banded and error and np.nanmax(numbers(error), initial=0) > 1e-9):
        return Series(label, means["rounds"], mean, **style)
    return Series(label, means["rounds"], mean, low=mean - 2 * numbers(error), high=mean + 2 * numbers(error), **style)


def comparisons(matches: list[Entry], metric: str, banded: bool = False) -> Iterator[Chart]:
    """Yield a chart for each adversary and point of the sweep, with a line for each master."""
    masters = list(dict.fromkeys(match["master"] for match in matches))
    settings: dict[str, list[Series]] = {setting_of(match): [] for match in matches}
    names = curve_names(matches, metric)
    for match, name in zip(matches, names, strict=True):
        if name:
            style = told_apart(masters.index(match["master"]), len(masters))
            settings[setting_of(match)].append(line(match, name, match["master"], banded, **style))
    for number, (setting, series) in enumerate(settings.items()):
        if series:
            yield Chart(f"comparison-{number}", f"Against {setting}", "round", axis_label(metric, names), series)


def of_metrics(match: Entry, index: int) -> Iterator[Chart]:
    """Yield a chart for each metric of a match, except the gaps to equilibrium, which have their own."""
    series = match["curves"]["means"]["series"]
    for number, label in enumerate(match["metrics"]):
        forms = {
            label: (label, PALETTE[0], 0),
            f"actual_{label}": ("on draws", PALETTE[0], 0),
            f"expected_{label}": ("on weights", INK, 1),
        }
        lines = [
            line(match, name, text, banded=True, colour=colour, dashes=dashes)
            for name, (text, colour, dashes) in forms.items()
            if name in series
        ]
        if lines and not (match["gaps"] and label in GAPS.values()):
            title = f"{label} of {title_of(match)}"
            yield Chart(f"match-{index}-metric-{number}", title, "round", "mean ± 2 standard errors", lines)
