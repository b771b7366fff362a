"""The figures and the table of a worst case."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from arena.report.charts import ALARM, INK, Chart, Figure, Series, colour, numbers
from arena.report.wording import Entry, Table
from arena.worst_cases import wording

DECADES = 12
"""How far the tail's figure goes below 1, or below the probability that was asked for."""


def figures(found: Entry) -> Iterator[Figure]:
    if found["tail"]:
        yield _tail(found)
    if drawn := [bound for bound in found["bounds"] if bound["curve"]["rounds"]]:
        yield _tightness(drawn, found["rounds"])


def section(found: Entry) -> dict[str, object]:
    """Return what the page shows of a worst case, above the run itself."""
    rows = []
    for bound in found["bounds"]:
        shown = bound["example"] or bound["witness"] or {"pattern": ""}
        rows.append([wording.name_of(bound), bound["verdict"], bound["reason"], shown["pattern"]])
    lines = list(wording.tail_lines(found)) if found["tail"] else []
    lines += wording.worst_lines(found)
    claims = Table(wording.title(found), ["claim", "verdict", "how far, and by how much", "adversary"], rows)
    return {"claims": claims, "text": "\n".join(lines), "figures": list(figures(found))}


def _tightness(bounds: list[Entry], rounds: int) -> Chart:
    series = [
        Series(
            f"{wording.name_of(bound)}, {'exact' if bound['exact'] else 'the most that was found'}",
            bound["curve"]["rounds"],
            bound["curve"]["tightness"],
            colour(number),
            dashes=0 if bound["exact"] else 1,
            marked=len(bound["curve"]["rounds"]) <= 12,
        )
        for number, bound in enumerate(bounds)
    ]
    limit = Series("above this line a claim fails", [1, rounds], [1, 1], ALARM, dashes=2)
    title = "How near each claim can be pushed, by the length of the game"
    is_wide = max(max(bound["curve"]["tightness"]) for bound in bounds) > 10
    scale: dict[str, Any] = {"log_y": True, "y_floor": 0.01} if is_wide else {}
    return Chart("worst-tightness", title, "rounds", "largest tightness", [*series, limit], **scale)


def _tail(found: Entry) -> Chart:
    tail, probability = found["tail"], found["probability"]
    thresholds, chances = numbers(tail["thresholds"]), numbers(tail["probabilities"])
    shown = chances >= (probability or 1e-30) * 10.0**-DECADES
    solved = f"the worst adversary with {wording.losses_on(found['levels'])}, for each threshold"
    label = "the adversary that was found" if tail["why_searched"] else solved
    series = [Series(label, thresholds[shown], chances[shown], INK, marked=bool(shown.sum() <= 20), width=2)]
    for number, allowed in enumerate(tail["allowed"]):
        limits = numbers(allowed["probabilities"])[shown]
        if np.isfinite(limits).any():
            series.append(Series(allowed["name"], thresholds[shown], limits, colour(number), dashes=1 + number % 3))
    event = f"P[{found['metric']} >= x]"
    title = f"The largest {event}" if tail["exact"] else f"The largest {event} that was found"
    if len(series) > 1:
        title += ", and its bounds"
    if probability:
        series.append(Series(f"x = {found['exceed']:g}", [found["exceed"]], [probability], ALARM, marked=True))
    return Chart("worst-tail", title, "x", event, series, log_y=True)
