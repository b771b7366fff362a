"""The answer in sentences, for the terminal, the report and print()."""

import math
from collections.abc import Iterator, Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any

Entry = Mapping[str, Any]
FORMS = {None: "", "expected": " on the weights", "actual": " on the draws"}


def losses_on(levels: int | None) -> str:
    """Name the losses of a grid, or without levels all of them."""
    return {None: "losses in [0, 1]", 1: "0/1 losses"}.get(levels, f"losses in steps of 1/{levels}")


def note(extreme: Entry, games: int | None = None) -> str:
    """Say how the two ends of a mean or a tail were found."""
    if extreme["exact"]:
        return ""
    if extreme["why_searched"]:
        sentences = [f"The lower end comes from a search, because {extreme['why_searched']}."]
    else:
        sentences = [f"No {losses_on(extreme['grid'])} do worse than the lower end."]
    if extreme["low"] is not None:
        sentences.append(f"It is measured in {games:,} fresh games." if games else "It is measured in fresh games.")
    if extreme["upper"] is not None:
        sentences.append("The upper end is proved.")
    elif extreme["why_no_upper"] not in (None, extreme["why_searched"]):
        sentences.append(f"No upper end is proved, because {extreme['why_no_upper']}.")
    else:
        sentences.append("No upper end is proved.")
    return " ".join(sentences)


def reason(claim: Entry, levels: int | None, rounds: int) -> str | None:
    """Say how far the verdict on a claim reaches, and by how much. Its `reason` so far is that of its failure."""
    if claim["verdict"] == "not-applicable":
        return str(claim["reason"])
    holds = [_proved_for(claim, **each) for each in claim["holds"]]
    if claim["verdict"] == "verified":
        parts = holds[:1]
    else:
        adversaries = "" if claim["kind"] == "sure" else f" and {claim['sight']} adversaries"
        tried = f"a search of {rounds:,} rounds with {losses_on(levels)}{adversaries}"
        if claim["grid"] and not claim["replicas"] and claim["searched_tightness"] is None:
            tried = "without a proof for real losses"
        parts = [tried if claim["verdict"] == "survived" else _failure(claim)]
        if claim["shortest"]:  # That has named the last of them.
            holds = [
                text for text, each in zip(holds, claim["holds"], strict=True) if each["rounds"] < claim["round"] - 1
            ]
        parts += [f"it holds {', and '.join(holds)}"] if holds else []
        if claim["verdict"] == "survived" and claim["why_no_upper"] not in (None, claim["why_searched"]):
            parts.append(f"there is no upper end, because {claim['why_no_upper']}")
    if claim["delta"] and claim["verdict"] != "refuted":
        if claim["replicas"]:
            parts.append(f"it fails in {claim['value']:.2%} of {claim['replicas']:,} fresh games")
        else:
            parts.append(f"its largest probability of failure with those losses is {claim['value']:.3g}")
    return "; ".join([*parts, *_tightness(claim)])


def _proved_for(claim: Entry, levels: int | None, rounds: int) -> str:
    adapting = "" if claim["kind"] == "sure" else ", however they adapt,"
    scope = " that are fixed in advance," if claim["sight"] == "oblivious" else adapting
    return f"for all {losses_on(levels)}{scope} {'up to' if claim['anytime'] else 'at'} round {rounds:,}"


def _failure(claim: Entry) -> str:
    if claim["kind"] != "sure":
        how = f"in {claim['replicas']:,} fresh games" if claim["replicas"] else "by computation"
        return f"{how}: {claim['reason']}"
    before = [each["levels"] for each in claim["holds"] if claim["shortest"] and each["rounds"] == claim["round"] - 1]
    earliest = f", the earliest possible with {losses_on(before[0])}" if before else ""
    game = f" of a game of {claim['horizon']:,}" if claim["horizon"] else ""
    return f"in round {claim['round']:,}{game}{earliest}: {claim['reason'].partition(' at replica')[0]}"


def _tightness(claim: Entry) -> list[str]:
    lower, upper = claim["tightness"], claim["upper"]
    if lower == math.inf:
        return ["no constant factor saves it, since it fails where it allows nothing"]
    if lower is None or not math.isfinite(lower):
        return []
    if claim["exact"]:  # Rounded up, so that the printed factor is enough.
        return [f"tightness {_rounded(lower, 6, ROUND_CEILING)}"]
    if claim["replicas"] and upper is None:
        return [f"tightness about {lower:.3g} or more"]
    digits = next((count for count in range(6, 13) if _rounded(lower, count, ROUND_FLOOR) != "1"), 6)
    return [f"tightness {_span(lower, upper, digits)}"]


def _span(lower: float, upper: float | None, digits: int = 6) -> str:
    """Say where a number lies, with each end rounded outwards."""
    if upper is None or not math.isfinite(upper):
        return f"at least {_rounded(lower, digits, ROUND_FLOOR)}"
    return f"between {_rounded(lower, digits, ROUND_FLOOR)} and {_rounded(upper, digits, ROUND_CEILING)}"


def _rounded(value: float, digits: int, rounding: str) -> str:
    """Round to so many digits, in one direction. Digits past the twelfth are only the arithmetic's noise."""
    return f"{float(Context(digits, rounding).create_decimal(f'{value:.12g}')):z.{digits}g}"


def title(found: Entry) -> str:
    experts = "1 expert" if found["experts"] == 1 else f"{found['experts']:,} experts"
    rounds = "1 round" if found["rounds"] == 1 else f"{found['rounds']:,} rounds"
    feedback = "" if found["feedback"] == "full" else f" with {found['feedback']} feedback"
    return f"{found['master']}{feedback}, {experts}, {rounds}"


def name_of(bound: Entry) -> str:
    return str(bound["name"]) + (f" (delta {bound['delta']:g})" if bound["delta"] else "")


def _bracket(extreme: Entry, lower: float, levels: int | None) -> str:
    """Say where a worst mean or tail lies, and over which losses."""
    if extreme["exact"]:
        return f"{lower:.9g}, exact over all {losses_on(levels)}"
    span = _span(lower, extreme["upper"])
    if extreme["low"] is not None:
        error = extreme.get("standard_error")
        limits = (
            f"± {error:.2g}" if error is not None else f"(95% limits {extreme['low']:.3g} to {extreme['high']:.3g})"
        )
        most = "" if extreme["upper"] is None else f" and at most {_rounded(extreme['upper'], 6, ROUND_CEILING)}"
        span = f"at least {lower:.4g} {limits}{most}"
    return f"{span}, over all {losses_on(levels)}"


def ends(extreme: Entry, lower: float) -> list[str]:
    """Return both ends for a table, rounded outwards. A lower end from games has its standard error or its limits."""
    upper = lower if extreme["exact"] else extreme["upper"]
    most = "-" if upper is None else _rounded(upper, 6, ROUND_CEILING)
    if extreme["low"] is None or extreme["exact"]:
        return [_rounded(lower, 6, ROUND_FLOOR), most]
    error = extreme.get("standard_error")
    limits = f"± {error:.2g}" if error is not None else f"({extreme['low']:.3g} to {extreme['high']:.3g})"
    return [f"{lower:.4g} {limits}", most]


def of_solution(found: Entry) -> Iterator[str]:
    """Yield the lines of a bracket alone."""
    asked = "mean regret" if found["exceed"] is None else f"P[regret >= {found['exceed']:g}]"
    is_estimate = found["standard_error"] is not None
    amount = _bracket({**found, "low": found["lower"] if is_estimate else None}, found["lower"], found["levels"])
    yield from (title(found), f"Worst {asked}: {amount}.")
    if found["why_no_upper"]:
        yield f"No upper end is proved: {found['why_no_upper']}."


def brackets(found: Entry) -> Iterator[tuple[str, list[str]]]:
    """Yield a sentence on each bracket, the strongest adversary's first, with the lines that explain it."""
    tail, adaptive, worst, levels = found["tail"], found["adaptive"], found["witness"], found["levels"]
    if tail:
        event = f"P[{found['metric']}{' on the draws' if found['form'] else ''} >= {found['exceed']:g}]"
        amount = f"{'=' if tail['exact'] else 'is'} {_bracket(tail, tail['probability'], levels)}"
        allowed = [each for each in tail["allowed"] if each["probability"] is not None]
        details = [
            note(tail, tail["replicas"]),
            *(f"{each['name']} allows {each['probability']:.3g}." for each in allowed),
        ]
        if found["minimax"] and found["minimax"]["probability"] is not None:
            who = "No master" if levels else "Against 0/1 losses alone, no master"
            details.append(_optimum(found, found["minimax"]["probability"], found["minimax"]["tail_ratio"], who))
        yield f"Worst tail against adaptive adversaries: {event} {amount}.", [*details, _how_to_play(tail)]
    if adaptive:
        measured, amount = found["metric"] + FORMS[adaptive["form"]], _bracket(adaptive, adaptive["mean"], levels)
        yield (
            f"Worst mean {measured}, against an adaptive adversary: {amount}.",
            [note(adaptive), _how_to_play(adaptive), _minimax_regret(found)],
        )
    measured = found["metric"] + FORMS[found["form"]]
    details = [found["note"], f"Losses: {worst['pattern']}", "" if adaptive else _minimax_regret(found)]
    yield f"Worst mean {measured}, for a fixed sequence: {_bracket(worst, worst['mean'], levels)}.", details


def _minimax_regret(found: Entry) -> str:
    """Say how the worst mean regret compares with the least that any master has, where that is known."""
    least = found["minimax"]
    if least is None or found["metric"] != "regret":
        return ""
    if least["exact"]:
        return _optimum(found, least["regret"], least["ratio"])
    distance = "" if least["ratio"] is None else f", and this master reaches {least['ratio']:.4g} times that"
    return f"An unproved formula puts the minimax regret at {least['regret']:.6g}{distance}."


def _optimum(found: Entry, least: float, ratio: float | None, who: str = "No master") -> str:
    """Say what no master can beat, and this master's ratio to it."""
    feedback = "" if found["feedback"] == "full" else ", even with full feedback"
    distance = "" if ratio is None else f", and this one reaches {ratio:.4g} times that"
    return f"{who} can guarantee less than {least:.6g}{feedback}{distance}."


def _how_to_play(extreme: Entry) -> str:
    return f"Adversary: {extreme['pattern']}. To play it: --adversary {extreme['adversary']}"


def lines(found: Entry) -> Iterator[str]:
    """Yield the whole answer, line by line."""
    yield from (title(found), "")
    for sentence, details in brackets(found):
        yield from (sentence, *(f"  {line}" for line in details if line))
    yield ""
    for bound in found["bounds"]:
        word = {"refuted": "REFUTED", "not-applicable": "not-applicable:"}.get(bound["verdict"], bound["verdict"])
        yield f"{name_of(bound)}: {word} {bound['reason']}."
        if example := bound["example"]:
            yield from (f"  Counter-example: {example['pattern']}", f"  Saved as the run {example['run']}")
    if not found["bounds"]:
        yield "It states no bound."
    yield from ("", f"Report: {found['report']}")
