"""How the final regret is spread over the games."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from arena.kernels.layout import Array
from arena.report.charts import Chart, Series, colour, numbers
from arena.report.wording import Entry, title_of
from arena.study.analysis.tournament import setting_of

BARS = 50
X_LABEL, Y_LABEL = "actual regret after the last round", "share of the games"


def of_match(match: Entry, index: int) -> Chart | None:
    if not match["curves"]["distribution"]:
        return None
    bars = _bars(match, _edges([match]), f"{match['replicas']:,} games", colour(0))
    title = f"Distribution of the regret of {title_of(match)}"
    return Chart(f"match-{index}-distribution", title, X_LABEL, Y_LABEL, [bars])


def comparisons(matches: list[Entry]) -> Iterator[Chart]:
    """For each adversary that several masters met."""
    masters = list(dict.fromkeys(match["master"] for match in matches))
    settings: dict[str, list[Entry]] = {setting_of(match): [] for match in matches}
    for match in filter(lambda match: match["curves"]["distribution"], matches):
        settings[setting_of(match)].append(match)
    for number, (setting, met) in enumerate(settings.items()):
        if len(met) > 1:
            edges = _edges(met)
            series = [_bars(match, edges, match["master"], colour(masters.index(match["master"]))) for match in met]
            yield Chart(
                f"distributions-{number}", f"Distribution of the regret against {setting}", X_LABEL, Y_LABEL, series
            )


def _edges(matches: list[Entry]) -> Array:
    """Where regrets are whole numbers, every bar covers equally many of them."""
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
