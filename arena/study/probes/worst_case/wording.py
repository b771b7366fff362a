"""The answer in sentences, for the terminal, the report and print()."""

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from arena.game.bounds import Bound

if TYPE_CHECKING:
    from arena.study.probes.worst_case.finding import Finding
    from arena.study.probes.worst_case.target import Target

Entry = Mapping[str, Any]


def grid(levels: int) -> str:
    return "0/1 losses" if levels == 1 else f"losses in steps of 1/{levels}"


def note(target: "Target", why_searched: str | None, searched: float, value: Entry, match: Entry) -> str:
    if why_searched:
        first = f"This is a lower bound on the worst case, from a search, because {why_searched}."
    else:
        first = f"This is exact over all {grid(target.levels)}, and only a lower bound for losses in [0, 1]."
        first += f" With such losses, a search reached {searched:.6g}." * (searched > value["mean"] + 1e-6)
    estimated = f"It is the mean over {match['replicas']:,} fresh games." if value["low"] is not None else ""
    return " ".join(filter(None, [first, estimated, *match["notes"]]))


def reason(target: "Target", bound: Bound, finding: "Finding") -> str | None:
    """How far the verdict reaches, and by how much."""
    if finding.verdict == "not-applicable":
        return finding.reason
    losses, tightness, real = grid(target.levels), finding.tightness, finding.searched_tightness
    parts = [_reach(bound, finding, losses, target.match.game.rounds)]
    if finding.verified_rounds and finding.verdict != "verified":
        parts.append(f"it holds for all {losses} {_when(bound, finding.verified_rounds)}")
    if bound.delta and finding.verdict != "refuted":
        seen = f"it fails in {finding.value:.2%} of {finding.replicas:,} fresh games" if finding.replicas else None
        parts.append(seen or f"its largest probability of failure is {finding.value:.3g}")
    if tightness is not None and math.isfinite(tightness):
        parts.append(f"tightness {tightness:z.6g}" if finding.exact else f"largest tightness found {tightness:z.3g}")
        if finding.exact and real is not None and real > tightness + 1e-6:
            parts.append(f"real losses reach {real:.6g}")
    return "; ".join(parts)


def _reach(bound: Bound, finding: "Finding", losses: str, rounds: int) -> str:
    if finding.verdict == "survived":
        return f"a search of {rounds:,} rounds" + f" with {finding.sight} adversaries" * (bound.kind != "sure")
    if finding.verdict == "verified":
        adapting = "" if bound.kind == "sure" else ", however they adapt,"
        scope = " that are fixed in advance," if finding.sight == "oblivious" else adapting
        return f"for all {losses}{scope} {_when(bound, rounds)}"
    if bound.kind == "sure":
        earliest = f", the earliest possible with {losses}" * finding.shortest
        game = f" of a game of {finding.horizon:,}" if finding.horizon else ""
        return f"in round {finding.round:,}{game}{earliest}: {str(finding.reason).partition(' at replica')[0]}"
    how = f"in {finding.replicas:,} fresh games" if finding.replicas else "by computation"
    return f"{how}: {finding.reason}"


def _when(bound: Bound, round: int) -> str:
    return f"{'up to' if bound.kind == 'sure' and bound.anytime else 'at'} round {round:,}"


def title(found: Entry) -> str:
    experts, rounds = found["experts"], found["rounds"]
    feedback = "" if found["feedback"] == "full" else f" with {found['feedback']} feedback"
    return f"{found['master']}{feedback}, {experts:,} expert{'s' * (experts > 1)}, {rounds:,} round{'s' * (rounds > 1)}"


def name_of(bound: Entry) -> str:
    return str(bound["name"]) + (f" (delta {bound['delta']:g})" if bound["delta"] else "")


def tail_lines(found: Entry) -> Iterator[str]:
    tail, event = found["tail"], f"P[{found['metric']} >= {found['exceed']:g}]"
    if tail["exact"]:
        scope = f"exact over all adaptive adversaries with {grid(found['levels'])}"
        yield f"Worst tail: {event} = {tail['probability']:.9g}, {scope}."
    else:
        limits = f"with the 95% limits [{tail['low']:.3g}, {tail['high']:.3g}]"
        yield f"Worst tail found: {event} = {tail['probability']:.3g} in {tail['replicas']:,} fresh games, {limits}."
        yield f"  A better adversary may exist. This one comes from a search, because {tail['why_searched']}."
    for each in tail["allowed"]:
        if each["probability"] is not None:
            yield f"  {each['name']} allows {each['probability']:.3g}."
    yield f"  Adversary: {tail['pattern']}. To play it: --adversary {tail['adversary']}"


def worst_lines(found: Entry) -> Iterator[str]:
    worst, adaptive, metric = found["witness"], found["adaptive"], found["metric"]
    yield f"Worst mean {metric} on a fixed sequence: {_amount(worst)}. {found['note']}"
    yield f"  Losses: {worst['pattern']}"
    if found["minimax"] and metric == "regret":
        about = "" if found["minimax"]["exact"] else "about "
        yield f"  No master can guarantee less than {about}{found['minimax']['regret']:.6g}."
    if adaptive:
        how = f"exact over all {grid(found['levels'])}" if adaptive["exact"] else "the most that a search found"
        yield f"Worst mean actual {metric} against an adaptive adversary: {_amount(adaptive)}, {how}."
        yield f"  Adversary: {adaptive['pattern']}"


def lines(found: Entry) -> Iterator[str]:
    yield from (title(found), "")
    if found["tail"]:
        yield from (*tail_lines(found), "")
    for bound in found["bounds"]:
        word = bound["verdict"].upper() if bound["verdict"] == "refuted" else bound["verdict"]
        yield f"{name_of(bound)}: {word}{':' * (word == 'not-applicable')} {bound['reason']}."
        if example := bound["example"]:
            yield from (f"  Counter-example: {example['pattern']}", f"  Saved as the run {example['run']}")
    yield from ([""] if found["bounds"] else ["It states no bound.", ""])
    yield from (*worst_lines(found), "", f"Report: {found['report']}")


def _amount(estimate: Entry) -> str:
    if estimate["low"] is None:
        return f"{estimate['mean']:.9g}"
    return f"{estimate['mean']:.4g} ± {estimate['standard_error']:.2g}"
