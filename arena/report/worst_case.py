"""The figures and the tables of a worst case."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from arena.report import optimal
from arena.report.charts import ALARM, INK, Chart, Figure, Series, colour, numbers
from arena.report.wording import Entry, Table
from arena.worst_cases import wording

DECADES = 12
"""How far the tail's figure goes below 1, or below the probability that was asked for."""
LANE = 0.8  # The height of a loss of 1 in the figure of a sequence, where the experts are 1 apart.
WEIGHT_TICKS = (1e-6, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 1 - 1e-6)
STATES = {
    "weight": "weight on expert 0",
    "gap": "total of expert 0 less the best other's",
    "regret": "actual regret so far",
}
MOVE_COLOURS = (colour(0), colour(1), "#e9c46a", "#d4d4d4")  # For hitting, sparing, equal losses and no losses.
MOST_SCALED_LANES = 4  # More have no room for their ticks, and are named on the axis.


def figures(found: Entry) -> Iterator[Figure]:
    if found["tuning"]:
        yield from optimal.tuning_figures(found)
    if found["tail"]:
        yield _tail(found)
    for picture in found["pictures"]:
        yield {"sequence": _sequence, "map": _map, "given-away": optimal.given_away}[picture["kind"]](picture)
    if len(found["curve"]["rounds"]) > 1:
        yield _regret(found)
    if drawn := [bound for bound in found["bounds"] if bound["curve"]["rounds"]]:
        yield _tightness(drawn, found["rounds"])


def section(found: Entry) -> dict[str, object]:
    """Return what the page shows of a worst case, above the run itself."""
    saved = "the adversary of the worst tail" if found["tail"] else "the worst fixed sequence"
    tuning = [optimal.tuning_sentences(found)] if found["tuning"] else []
    return {
        "saved": saved,
        "brackets": [*tuning, *wording.brackets(found)],
        "claims": _claims(found),
        "figures": list(figures(found)),
    }


def tables(found: Entry) -> list[Table]:
    """Return any tuning, the brackets and the verdicts, as a paper would list them."""
    measured, tail = found["metric"], found["tail"]
    ends = [(f"mean {measured}", "fixed sequence", found["witness"], "mean")]
    if found["adaptive"]:
        ends.insert(0, (f"mean {measured}", "adaptive", found["adaptive"], "mean"))
    if tail:
        ends.insert(0, (f"P[{measured} >= {found['exceed']:g}]", "adaptive", tail, "probability"))
    brackets = of_brackets(found, [(what, sight, extreme, extreme[key]) for what, sight, extreme, key in ends])
    claims = _claims(found)
    verdicts = Table(f"Claims for {claims.title}", claims.header[:3], [row[:3] for row in claims.rows], name="claims")
    tuning = [optimal.tuning_table(found)] if found["tuning"] else []
    return [*tuning, brackets, verdicts] if verdicts.rows else [*tuning, brackets]


def of_brackets(found: Entry, brackets: list[tuple[str, str, Entry, float]]) -> Table:
    """Return a table with a row for each quantity, kind of adversary, extreme and lower end."""
    rows = [[what, sight, *wording.ends(extreme, lower)] for what, sight, extreme, lower in brackets]
    return Table(heading(found), ["quantity", "adversary", "at least", "at most"], rows, (2, 3), "worst-case")


def heading(found: Entry) -> str:
    return f"The worst case of {wording.title(found)}, over all {wording.losses_on(found['levels'])}"


def _claims(found: Entry) -> Table:
    rows = []
    for bound in found["bounds"]:
        shown = bound["example"] or bound["witness"] or {"pattern": ""}
        rows.append([wording.name_of(bound), bound["verdict"], bound["reason"], shown["pattern"]])
    return Table(wording.title(found), ["claim", "verdict", "how far, and by how much", "adversary"], rows)


def _sequence(picture: Entry) -> Chart:
    """Return a lane of bars for each expert, as high as its losses."""
    edges, series, ticks = numbers(picture["rounds"]) + 0.5, [], []
    for place, (expert, losses) in enumerate(zip(picture["experts"], picture["losses"], strict=True)):
        floor = np.full(len(losses), -float(place))
        boxes = np.column_stack([edges[:-1], edges[1:], floor, floor + (LANE * numbers(losses)).clip(min=0.008)])
        series.append(Series(f"expert {expert}", edges, colour=colour(place), boxes=boxes))
        has_room = len(picture["experts"]) <= MOST_SCALED_LANES
        ticks += [(-place, "0"), (LANE - place, "1")] if has_room else [(LANE / 2 - place, f"#{expert}")]
    length = picture["rounds"][1]
    label = "each expert's loss" + (f", mean of {length} rounds" if length > 1 else "")
    return Chart(picture["name"], picture["title"], "round", label, series, y_ticks=ticks)


def _map(picture: Entry) -> Chart:
    """Return the cells of rounds and states that play reaches, coloured by the commonest move in each."""
    edges, states, cells, series = numbers(picture["rounds"]) + 0.5, numbers(picture["states"]), picture["cells"], []
    for kind, move in enumerate(picture["moves"]):
        columns, rows = np.nonzero(np.array(cells) == kind)
        if columns.size:
            boxes = np.column_stack([edges[columns], edges[columns + 1], states[rows], states[rows + 1]])
            series.append(Series(move, edges, colour=MOVE_COLOURS[kind], boxes=boxes))
    ticks = None
    if picture["state"] == "weight":
        marks = ((float(np.arcsinh(np.log(weight / (1 - weight)))), f"{weight:.6g}") for weight in WEIGHT_TICKS)
        ticks = [(mark, label) for mark, label in marks if states[0] <= mark <= states[-1]]
    title = f"{picture['title']}: its usual move in typical games, by round and {picture['state']} (white: not reached)"
    return Chart(picture["name"], title, "round", STATES[picture["state"]], series, y_ticks=ticks)


def _regret(found: Entry) -> Chart:
    curve = found["curve"]
    label = f"reached with {wording.losses_on(found['witness']['grid'])}"
    series = [Series(label, curve["rounds"], curve["lower"], INK, width=2)]
    if found["levels"] is None and None not in curve["upper"]:
        band = {"low": curve["lower"], "high": curve["upper"]}
        series.append(Series("proved for all losses in [0, 1]", curve["rounds"], curve["upper"], dashes=1, **band))
    return Chart("worst-regret", "The worst expected regret after each round", "round", "regret", series)


def _tightness(bounds: list[Entry], rounds: int) -> Chart:
    series = []
    for number, bound in enumerate(bounds):
        curve, is_proved = bound["curve"], bound["upper"] is not None
        band = {"low": curve["tightness"], "high": curve["upper"]} if is_proved and not bound["exact"] else {}
        how = "exact" if bound["exact"] else "shaded up to what is proved" if band else "the most that was found"
        style: dict[str, Any] = {"dashes": 0 if is_proved else 1, "marked": len(curve["rounds"]) <= 12, **band}
        label = f"{wording.name_of(bound)}, {how}"
        series.append(Series(label, curve["rounds"], curve["tightness"], colour(number), **style))
    limit = Series("above this line a claim fails", [1, rounds], [1, 1], ALARM, dashes=2)
    title = "How near each claim can be pushed, by the length of the game"
    is_wide = max(max(bound["curve"]["tightness"]) for bound in bounds) > 10
    scale: dict[str, Any] = {"log_y": True, "y_floor": 0.01} if is_wide else {}
    return Chart("worst-tightness", title, "rounds", "largest tightness", [*series, limit], **scale)


def _tail(found: Entry) -> Chart:
    tail, probability = found["tail"], found["probability"]
    thresholds, chances = numbers(tail["thresholds"]), numbers(tail["probabilities"])
    shown = chances >= (probability or 1e-30) * 10.0**-DECADES
    solved = f"the worst adversary with {wording.losses_on(tail['grid'])}, for each threshold"
    label = "the adversary that was found" if tail["low"] is not None or not tail["grid"] else solved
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
