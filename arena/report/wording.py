"""A summary in words and tables, for the terminal and the page alike."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from arena.results.comparisons import setting_of
from arena.scenario.matrix_matches import GAPS

Entry = Mapping[str, Any]
MOST_VERDICTS = 40


class Table(NamedTuple):
    """A table of text. `numeric` holds the positions of the columns that are aligned to the right."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Collection[int] = ()
    name: str = "other"
    """Of its exported file."""


def amount(value: float | None) -> str:
    """Return a number to about four digits, or "-" for None."""
    if value is None:
        return "-"
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"


def with_error(estimate: Entry | None) -> str:
    """Return an estimate as "mean ± standard error", without an error that is only rounding."""
    if not estimate or estimate["mean"] is None:
        return "-"
    error = estimate["standard_error"]
    noticeable = error and error > 1e-9 * max(1, abs(estimate["mean"]))
    return amount(estimate["mean"]) + (f" ± {float(f'{error:.2g}'):g}" if noticeable else "")


def limits(estimate: Entry | None) -> str:
    """Return an estimate's limits as "[low, high]", with enough decimals to tell them apart."""
    if not estimate or estimate["low"] is None:
        return "-"
    decimals = max(0, 1 - math.floor(math.log10(max(estimate["high"] - estimate["low"], 0.01))))
    return f"[{estimate['low']:z,.{decimals}f}, {estimate['high']:z,.{decimals}f}]"


def interval(estimate: Entry, centre: str = "mean") -> str:
    return amount(estimate[centre]) + ("" if estimate["low"] is None else f" {limits(estimate)}")


def title_of(match: Entry) -> str:
    return f"{match['master']} against {setting_of(match)}"


def count(number: int, noun: str) -> str:
    """Return the number with its noun, as in "1 round" or "1,000 rounds"."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def final_bound(match: Entry) -> float | None:
    """Return what the headline bound allows after the last round, if the match has one."""
    bound = match["curves"]["bound"]
    return bound["allowed"][-1] if bound else None


def tournaments(summary: Entry) -> dict[str, Entry]:
    """Return the tournaments that the run has, by metric, with the regret's first."""
    by_metric = {"regret": summary["tournament"], **summary["metric_tournaments"]}
    return {metric: tournament for metric, tournament in by_metric.items() if tournament}


def has_verdicts(summary: Entry) -> bool:
    return any(bound["verdict"] != "not-applicable" for match in summary["matches"] for bound in match["bounds"])


def conclusion(summary: Entry) -> str:
    """Return the closing sentence, which counts the verdicts of each kind."""
    tally = Counter(bound["verdict"] for match in summary["matches"] for bound in match["bounds"])
    if not tally:
        return "No master in this run states a bound."
    phrases = {"violated": "violated", "holds": "held", "undecided": "undecided", "not-applicable": "not applicable"}
    parts = [f"{tally[verdict]:,} {phrase}" for verdict, phrase in phrases.items() if tally[verdict]]
    caveat = " A bound that held here is not thereby proved." if tally["holds"] else ""
    return f"Bounds in this run: {', '.join(parts)}.{caveat}"


def bound_name(bound: Entry) -> str:
    return str(bound["name"]) if bound["delta"] is None else f"{bound['name']}, delta {bound['delta']:g}"


def in_words(bound: Entry, match: Entry) -> str:
    """Return the explanation of a bound's verdict."""
    if bound.get("allowed") is not None and bound["verdict"] != "violated":
        subject = f"mean {bound['metric']}" + ("" if bound["expert"] is None else f" against expert {bound['expert']}")
        numbers = f"the {subject} is {amount(bound['observed'])}, and {amount(bound['allowed'])} is allowed"
        return f"{numbers}; {bound['reason']}" if bound["reason"] else numbers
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
    """Return a row for each bound: its name, verdict and explanation."""
    rows, previous = [], None
    for bound in bounds:
        words = in_words(bound, match)
        is_repeated = bound["reason"] and words == previous
        rows.append([bound_name(bound), bound["verdict"], "as above" if is_repeated else words])
        previous = words
    return rows


def replicas_to_decide(summary: Entry) -> int | None:
    """Return about how many replicas would decide every verdict that more of them can decide."""
    needed = (bound.get("replicas_needed") for match in summary["matches"] for bound in match["bounds"])
    return max((replicas for replicas in needed if replicas), default=None)


def verdicts(summary: Entry) -> Table:
    rows = []
    for index, match in enumerate(summary["matches"]):
        for position, row in enumerate(judged(match, match["bounds"])):
            rows.append(([str(index), match["master"], setting_of(match)] if position == 0 else [""] * 3) + row)
    return Table("Verdicts", ["#", "master", "adversary", "bound", "verdict", "why"], rows, name="verdicts")


def verdicts_by_match(summary: Entry) -> Iterator[Table]:
    """Yield a table of verdicts for each match. Of very many, only those that need attention are kept."""
    is_long = sum(len(match["bounds"]) for match in summary["matches"]) > MOST_VERDICTS
    for index, match in enumerate(summary["matches"]):
        bounds = [bound for bound in match["bounds"] if not is_long or bound["verdict"] in ("violated", "undecided")]
        if rows := judged(match, bounds):
            yield Table(f"#{index} {title_of(match)}", ["bound", "verdict", "why"], rows)


def regrets(summary: Entry) -> Table:
    matches = summary["matches"]
    kinds = ["expected", "actual"]
    rows = [
        [
            *(str(index), match["master"], setting_of(match), f"{match['experts']:,}", f"{match['rounds']:,}"),
            *(with_error(match[f"{kind}_regret"]) for kind in kinds),
            amount(final_bound(match)),
        ]
        for index, match in enumerate(matches)
    ]
    title = f"Mean regret over {count(matches[0]['replicas'], 'replica')}, ± its standard error"
    header = ["#", "master", "adversary", "experts", "rounds", *kinds, "bound"]
    return Table(title, header, rows, range(3, len(header)), "regret")


def metrics(summary: Entry) -> list[Table]:
    """Return the table of metrics in a list, which is empty if none was measured."""
    rows = [
        [
            str(index),
            match["master"],
            setting_of(match),
            label,
            with_error(forms["expected"]),
            with_error(forms["actual"]),
        ]
        for index, match in enumerate(summary["matches"])
        for label, forms in match["metrics"].items()
        if forms["actual"] and not (match["gaps"] and label in GAPS.values())
    ]
    header = ["#", "master", "adversary", "metric", "expected", "actual"]
    return [Table("Mean of each metric, ± its standard error", header, rows, {4, 5}, "metrics")] if rows else []


def ranking(title: str, entries: list[Entry], metric: str = "regret") -> Table:
    rows = [
        [
            *(str(entry["rank"]), entry["master"], amount(entry["regret"]["mean"])),
            *(with_error(entry["behind_previous"]), with_error(entry["behind_first"]), limits(entry["behind_first"])),
        ]
        for entry in entries
    ]
    header = ["rank", "master", f"mean {metric}", "behind the one above", "behind the first", "95% limits on that"]
    return Table(f"{title}; differences are paired, ± their standard error", header, rows, {0, 2, 3, 4, 5}, "ranking")


def ranked_by(metric: str, tournament: Entry) -> str:
    """Return the metric's name, after the form by which the tournament ranks if it has one."""
    return f"{tournament['form']} {metric}" if tournament.get("form") else metric


def further_tables(summary: Entry) -> list[Table]:
    """Return the tables of rankings, growth, events and pairs that could not play, where the run has any."""
    tables = []
    for metric, tournament in tournaments(summary).items():
        covers = tournament["overall_covers"]
        over = f"against {covers[0]}" if len(covers) == 1 else f"over the {len(covers)} settings that all could play"
        title = f"Ranking {over}" if metric == "regret" else f"Ranking by {metric} {over}"
        tables.append(ranking(title, tournament["overall"], ranked_by(metric, tournament)))
    growth = [
        [fit["master"], setting_of(fit), fit["metric"], fit["axis"], fit["reason"] or interval(fit, "exponent")]
        for fit in summary["growth"]
    ]
    events = [
        [str(index), each["event"], each["player"], f"{each['count']:,}", f"{each['first_round']:,}", each["detail"]]
        for index, match in enumerate(summary["matches"])
        for each in match["events"]
    ]
    skipped = [[pair["master"], setting_of(pair), pair["reason"]] for pair in summary["skipped"]]
    tables += [
        Table(
            "Growth exponents, with 95% intervals",
            ["master", "adversary", "of", "in", "exponent"],
            growth,
            name="growth",
        ),
        Table("Events", ["#", "event", "who", "times", "first in round", "detail"], events, {3, 4}, "events"),
        Table("Pairs that cannot play", ["master", "adversary", "reason"], skipped, name="skipped"),
    ]
    return [table for table in tables if table.rows]


def notes(summary: Entry) -> list[str]:
    """Return each note once, with the numbers of the matches that it is about unless it is about all."""
    about: dict[str, list[str]] = {}
    for index, match in enumerate(summary["matches"]):
        for note in match["notes"]:
            about.setdefault(note, []).append(f"#{index}")
    everyone = len(summary["matches"])
    return [note if len(where) == everyone else f"{', '.join(where)}: {note}" for note, where in about.items()]
