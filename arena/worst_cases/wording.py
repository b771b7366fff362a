"""The answer in sentences, for the terminal, the report and print()."""

import math
from collections.abc import Iterator, Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import TYPE_CHECKING, Any

from arena.core.bounds import Bound

if TYPE_CHECKING:
    from arena.worst_cases.finding import ClaimFinding
    from arena.worst_cases.target import Target

Entry = Mapping[str, Any]
FORMS = {None: "", "expected": " on the weights", "actual": " on the draws"}


def losses_on(levels: int | None) -> str:
    """Name the losses that the solvers cover. Without levels they are 0 and 1."""
    return "0/1 losses" if levels in (1, None) else f"losses in steps of 1/{levels}"


def _scope(levels: int | None) -> str:
    """Say what a solved figure is the worst of."""
    return f"exact over all {losses_on(levels)}" + ("" if levels else ", and only a lower bound for losses in [0, 1]")


def note(target: "Target", why_searched: str | None, beaten: float | None, value: Entry, match: Entry) -> str:
    """Say how the worst sequence was found. `beaten` is the solvers' figure, if the search has found a worse one."""
    sentences = [f"This is {_scope(target.asked_levels)}."]
    if why_searched:
        sentences = [f"This is a lower bound on the worst case, from a search, because {why_searched}."]
    elif beaten is not None:
        sentences = [
            f"This is a lower bound, from a search. With {losses_on(target.asked_levels)}, the worst is {beaten:.9g}."
        ]
    if value["low"] is not None:
        sentences.append(f"It is the mean over {match['replicas']:,} fresh games.")
    return " ".join([*sentences, *match["notes"]])


def reason(target: "Target", bound: Bound, finding: "ClaimFinding") -> str | None:
    """Say how far the verdict reaches, and by how much."""
    if finding.verdict == "not-applicable":
        return finding.reason
    losses, rounds = losses_on(target.solver_levels), target.match.game.rounds
    known = _known_to_hold(bound, finding, losses, finding.verified_rounds or rounds)
    if finding.verdict == "verified":
        parts = [known]
    elif finding.verdict == "survived":
        parts = [_what_was_tried(target, bound, finding)]
    else:
        parts = [_failure(bound, finding, losses)]
    if finding.verdict != "verified" and finding.verified_rounds:
        parts.append(f"it holds {known}")
    if bound.delta and finding.verdict != "refuted":
        if finding.replicas:
            parts.append(f"it fails in {finding.value:.2%} of {finding.replicas:,} fresh games")
        else:
            parts.append(f"its largest probability of failure with those losses is {finding.value:.3g}")
    return "; ".join([*parts, *_tightness(finding)])


def _known_to_hold(bound: Bound, finding: "ClaimFinding", losses: str, round: int) -> str:
    adapting = "" if bound.kind == "sure" else ", however they adapt,"
    scope = " that are fixed in advance," if finding.sight == "oblivious" else adapting
    return f"for all {losses}{scope} {'up to' if bound.is_anytime else 'at'} round {round:,}"


def _what_was_tried(target: "Target", bound: Bound, finding: "ClaimFinding") -> str:
    losses = "losses in [0, 1]" if target.asked_levels is None else losses_on(target.asked_levels)
    adversaries = "" if bound.kind == "sure" else f" and {finding.sight} adversaries"
    return f"a search of {target.match.game.rounds:,} rounds with {losses}{adversaries}"


def _failure(bound: Bound, finding: "ClaimFinding", losses: str) -> str:
    if bound.kind == "sure":
        earliest = f", the earliest possible with {losses}" if finding.shortest else ""
        game = f" of a game of {finding.horizon:,}" if finding.horizon else ""
        return f"in round {finding.round:,}{game}{earliest}: {str(finding.reason).partition(' at replica')[0]}"
    how = f"in {finding.replicas:,} fresh games" if finding.replicas else "by computation"
    return f"{how}: {finding.reason}"


def _tightness(finding: "ClaimFinding") -> list[str]:
    tightness = finding.tightness
    if tightness == math.inf:
        return ["no constant factor saves it, since it fails where it allows nothing"]
    if tightness is None or not math.isfinite(tightness):
        return []
    if finding.exact:  # Rounded up, so that the printed factor is enough.
        return [f"tightness {_rounded(tightness, 6, ROUND_CEILING)}"]
    digits = next((count for count in range(6, 13) if _rounded(tightness, count, ROUND_FLOOR) != "1"), 6)
    return [f"tightness at least {_rounded(tightness, digits, ROUND_FLOOR)}"]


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


def tail_lines(found: Entry) -> Iterator[str]:
    tail, on_draws = found["tail"], " on the draws" if found["form"] else ""
    event = f"P[{found['metric']}{on_draws} >= {found['exceed']:g}]"
    if not tail["why_searched"]:
        scope = _scope(found["levels"])
        yield f"Worst tail against adaptive adversaries: {event} = {tail['probability']:.9g}, {scope}."
    else:
        limits = f"with the 95% limits [{tail['low']:.3g}, {tail['high']:.3g}]"
        yield f"Worst tail found: {event} = {tail['probability']:.3g} in {tail['replicas']:,} fresh games, {limits}."
        yield f"  A better adversary may exist. This one comes from a search, because {tail['why_searched']}."
    for each in tail["allowed"]:
        if each["probability"] is not None:
            yield f"  {each['name']} allows {each['probability']:.3g}."
    yield f"  Adversary: {tail['pattern']}. To play it: --adversary {tail['adversary']}"


def worst_lines(found: Entry) -> Iterator[str]:
    worst, adaptive, least = found["witness"], found["adaptive"], found["minimax"]
    measured = found["metric"] + FORMS[found["form"]]
    yield f"Worst mean {measured}, for a fixed sequence: {_amount(worst)}. {found['note']}"
    yield f"  Losses: {worst['pattern']}"
    if least and measured == "regret" and least["exact"]:
        yield f"  No master can guarantee less than {least['regret']:.6g}."
    elif least and measured == "regret":
        yield f"  The minimax regret is {least['regret']:.6g}, by a formula that is not checked for so many rounds."
    if adaptive:
        how = "the most that a search found" if adaptive["why_searched"] else _scope(found["levels"])
        measured = found["metric"] + FORMS[adaptive["form"]]
        yield f"Worst mean {measured}, against an adaptive adversary: {_amount(adaptive)}, {how}."
        yield f"  Adversary: {adaptive['pattern']}"


def lines(found: Entry) -> Iterator[str]:
    """Yield the whole answer, line by line."""
    yield from (title(found), "")
    if found["tail"]:
        yield from (*tail_lines(found), "")
    for bound in found["bounds"]:
        word = {"refuted": "REFUTED", "not-applicable": "not-applicable:"}.get(bound["verdict"], bound["verdict"])
        yield f"{name_of(bound)}: {word} {bound['reason']}."
        if example := bound["example"]:
            yield from (f"  Counter-example: {example['pattern']}", f"  Saved as the run {example['run']}")
    yield from ([""] if found["bounds"] else ["It states no bound.", ""])
    yield from (*worst_lines(found), "", f"Report: {found['report']}")


def _amount(estimate: Entry) -> str:
    if estimate["low"] is None:
        return f"{estimate['mean']:.9g}"
    return f"{estimate['mean']:.4g} ± {estimate['standard_error']:.2g}"
