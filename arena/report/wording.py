"""A summary in words and tables, for the terminal and the page alike."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from arena.results.comparisons import setting_of
from arena.scenario.matrix_matches import GAPS

Entry = Mapping[str, Any]


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Collection[int] = ()


def amount(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"


def with_error(estimate: Entry | None) -> str:
    if not estimate or estimate["mean"] is None:
        return "-"
    error = estimate["standard_error"]
    noticeable = error and error > 1e-9 * max(1, abs(estimate["mean"]))
    return amount(estimate["mean"]) + (f" ± {float(f'{error:.2g}'):g}" if noticeable else "")


def limits(estimate: Entry | None) -> str:
    if not estimate or estimate["low"] is None:
        return "-"
    decimals = max(0, 1 - math.floor(math.log10(max(estimate["high"] - estimate["low"], 0.01))))
    return f"[{estimate['low']:z,.{decimals}f}, {estimate['high']:z,.{decimals}f}]"


def interval(estimate: Entry, centre: str = "mean") -> str:
    return amount(estimate[centre]) + ("" if estimate["low"] is None else f" {limits(estimate)}")


def point_of(match: Entry) -> str:
    return ", ".join(f"{axis}={value}" for axis, value in match["point"].items())


def title_of(match: Entry) -> str:
    return f"{match['master']} against {setting_of(match)}"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def has_verdicts(summary: Entry) -> bool:
    return any(bound["verdict"] != "not-applicable" for match in summary["matches"] for bound in match["bounds"])


def conclusion(summary: Entry) -> str:
    tally = Counter(bound["verdict"] for match in summary["matches"] for bound in match["bounds"])
    if not tally:
        return "No master in this run states a bound."
    phrases = {
        "violated": "violated",
        "holds": "held",
        "undecided": "undecided",
        "not-applicable": "not applicable",
    }
    parts = [f"{tally[verdict]:,} {phrase}" for verdict, phrase in phrases.items() if tally[verdict]]
    caveat = " A bound that held here is not thereby proved." if tally["holds"] else ""
    return f"Bounds in this run: {', '.join(parts)}.{caveat}"


def bound_name(bound: Entry) -> str:
    return str(bound["name"]) if bound["delta"] is None else f"{bound['name']}, delta {bound['delta']:g}"


def in_words(bound: Entry, match: Entry) -> str:
    if bound.get("allowed") is not None and bound["verdict"] != "violated":
        subject = f"mean {bound['metric']}" + ("" if bound["expert"] is None else f" against expert {bound['expert']}")
        numbers = f"the {subject} is {amount(bound['observed'])}, and {amount(bound['allowed'])} is allowed"
        return "; ".join(filter(None, [numbers, bound["reason"]]))
    if bound["reason"]:
        return str(bound["reason"])
    if bound["kind"] == "tail":
        when = " in some round" if bound["anytime"] else ""
        return f"exceeded{when} by {bound['exceedances']:,} of {count(match['replicas'], 'replica')}"
    ratio, subject = bound["tightness"], "the mean" if bound["kind"] == "mean" else "the closest replica"
    if ratio is None:
        return "met, up to rounding"
    return f"{subject} used {ratio:.0%} of the allowance" if ratio > 1e-9 else "none of the allowance was used"


def judged(match: Entry, bounds: Sequence[Entry]) -> list[list[str]]:
    """Name, verdict and explanation of each bound."""
    words = [in_words(bound, match) for bound in bounds]
    return [
        [
            bound_name(bound),
            bound["verdict"],
            "as above" if bound["reason"] and words[i - 1 : i] == [words[i]] else words[i],
        ]
        for i, bound in enumerate(bounds)
    ]


def replicas_to_decide(summary: Entry) -> int | None:
    needed = (bound.get("replicas_needed") for match in summary["matches"] for bound in match["bounds"])
    return max(filter(None, needed), default=None)


def verdicts(summary: Entry) -> Table:
    rows = []
    for index, match in enumerate(summary["matches"]):
        for position, row in enumerate(judged(match, match["bounds"])):
            rows.append(([str(index), match["master"], setting_of(match)] if position == 0 else [""] * 3) + row)
    return Table("Verdicts", ["#", "master", "adversary", "bound", "verdict", "why"], rows)


def regrets(summary: Entry) -> Table:
    matches = summary["matches"]
    kinds = ["expected", "actual"]
    rows = [
        [
            *(str(index), match["master"], setting_of(match), f"{match['experts']:,}", f"{match['rounds']:,}"),
            *(with_error(match[f"{kind}_regret"]) for kind in kinds),
            amount((match["curves"]["bound"] or {"allowed": [None]})["allowed"][-1]),
        ]
        for index, match in enumerate(matches)
    ]
    title = f"Mean regret over {count(matches[0]['replicas'], 'replica')}, ± its standard error"
    header = ["#", "master", "adversary", "experts", "rounds", *kinds, "bound"]
    return Table(title, header, rows, range(3, len(header)))


def metrics(summary: Entry) -> list[Table]:
    """A table, if any metric was measured."""
    rows = [
        [
            *(str(index), match["master"], setting_of(match), label),
            *(with_error(forms["expected"]), with_error(forms["actual"])),
        ]
        for index, match in enumerate(summary["matches"])
        for label, forms in match["metrics"].items()
        if forms["actual"] and not (match["gaps"] and label in GAPS.values())
    ]
    header = ["#", "master", "adversary", "metric", "expected", "actual"]
    return [Table("Mean of each metric, ± its standard error", header, rows, {4, 5})] if rows else []


def ranking(title: str, entries: list[Entry], metric: str = "regret") -> Table:
    rows = [
        [
            *(str(entry["rank"]), entry["master"], amount(entry["regret"]["mean"])),
            *(with_error(entry["behind_previous"]), with_error(entry["behind_first"]), limits(entry["behind_first"])),
        ]
        for entry in entries
    ]
    header = ["rank", "master", f"mean {metric}", "behind the one above", "behind the first", "95% limits on that"]
    return Table(f"{title}; differences are paired, ± their standard error", header, rows, {0, 2, 3, 4, 5})


def ranked_by(metric: str, tournament: Entry) -> str:
    return " ".join(filter(None, [tournament.get("form"), metric]))


def further_tables(summary: Entry) -> list[Table]:
    """Ranking, growth, events and pairs that could not play: those that the run has."""
    tables = []
    tournaments = {"regret": summary["tournament"], **summary["metric_tournaments"]}
    for metric, tournament in filter(lambda item: item[1], tournaments.items()):
        covers = tournament["overall_covers"]
        over = f"against {covers[0]}" if len(covers) == 1 else f"over the {len(covers)} settings that all could play"
        tables.append(
            ranking(
                f"Ranking {'' if metric == 'regret' else f'by {metric} '}{over}",
                tournament["overall"],
                ranked_by(metric, tournament),
            )
        )
    growth = [
        [fit["master"], setting_of(fit), fit["metric"], fit["axis"], fit["reason"] or interval(fit, "exponent")]
        for fit in summary["growth"]
    ]
    tables.append(
        Table("Growth exponents, with 95% intervals", ["master", "adversary", "of", "in", "exponent"], growth)
    )
    events = [
        [
            str(index),
            event["event"],
            event["player"],
            f"{event['count']:,}",
            f"{event['first_round']:,}",
            event["detail"],
        ]
        for index, match in enumerate(summary["matches"])
        for event in match["events"]
    ]
    tables.append(Table("Events", ["#", "event", "who", "times", "first in round", "detail"], events, {3, 4}))
    skipped = [[pair["master"], setting_of(pair), pair["reason"]] for pair in summary["skipped"]]
    tables.append(Table("Pairs that cannot play", ["master", "adversary", "reason"], skipped))
    return [table for table in tables if table.rows]


def notes(summary: Entry) -> list[str]:
    """Each remark once, with the matches that it is about unless it is about all."""
    about: dict[str, list[str]] = {}
    for index, match in enumerate(summary["matches"]):
        for note in match["notes"]:
            about.setdefault(note, []).append(f"#{index}")
    everyone = len(summary["matches"])
    return [note if len(where) == everyone else f"{', '.join(where)}: {note}" for note, where in about.items()]
