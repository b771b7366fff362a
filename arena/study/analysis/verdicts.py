"""From what the blocks found to a verdict on each bound."""

from collections.abc import Callable
from typing import Any, NamedTuple

from arena.engine.match import Match
from arena.game.bounds import Bound
from arena.game.facts import Facts
from arena.game.hypotheses import why_no_expected_loss, why_not_applicable
from arena.game.rules import Game
from arena.kernels.layout import Array
from arena.study.analysis.inequalities import Markov
from arena.study.analysis.means import Sample, judge_mean, most_loss
from arena.study.analysis.statistics import binomial_limits, mean_limits, replicas_needed
from arena.study.analysis.verdict_words import HOLDS, NOT_APPLICABLE, UNDECIDED, VIOLATED, Test

Hits = Callable[[int, float], tuple[int, int]]
"""How many replicas surely exceed a bound and how many may, given a sample size and an error rate."""


class Evidence(NamedTuple):
    match: Match
    facts: Facts
    actual_loss: Array
    alpha: float
    """The chance of error that each verdict may spend at this look."""
    next_alpha: float

    @property
    def game(self) -> Game:
        return self.match.game


def judge(bound: Bound, findings: list[dict[str, Any]], evidence: Evidence) -> dict[str, Any]:
    """`findings` has an entry for each block."""
    verdict: dict[str, Any] = {"name": bound.name, "kind": bound.kind, "verdict": NOT_APPLICABLE}
    verdict |= {"tightness": None, "reason": None, "formula": bound.formula, "source": bound.source}
    verdict |= {"delta": bound.delta, "metric": bound.metric, "against": bound.against}
    if reason := why_not_judged(bound, findings, evidence.match, evidence.facts):
        return verdict | {"reason": reason}
    if bound.kind == "sure":
        return verdict | _sure(findings, [found["violation"] for found in findings if found["violation"]], evidence)
    if bound.delta is None or bound.kind == "mean":
        return verdict | _mean(bound, findings, evidence)
    if isinstance(bound, Markov):
        return verdict | _markov(bound.delta, evidence)
    hits, replicas = sum(finding["exceedances"] for finding in findings), len(evidence.actual_loss)
    return verdict | tail_verdict(lambda *_: (hits, hits), replicas, bound.delta, evidence.alpha, evidence.next_alpha)


def why_not_judged(bound: Bound, findings: list[dict[str, Any]], match: Match, facts: Facts) -> str | None:
    sight = match.adversary.sight
    if reason := why_not_applicable(bound, facts, sight, match.game):
        return reason
    if any(finding["read_law"] for finding in findings):
        withdrawn = facts.why_no_law if match.master.gives_law else None
        if reason := withdrawn if "seen-draws" in bound.survives else why_no_expected_loss(facts, sight):
            return reason
    if any(finding["violation"] for finding in findings):
        return None  # What failed later, or in other replicas, does not undo it.
    return next(filter(None, (finding["reason"] for finding in findings)), None)


def _sure(findings: list[dict[str, Any]], violations: list[dict[str, Any]], evidence: Evidence) -> dict[str, Any]:
    ratios = [finding["tightness"] for finding in findings if finding["tightness"] is not None]
    verdict = {"verdict": HOLDS, "tightness": max(ratios, default=None)}
    if not violations:
        observed = [finding["observed"] for finding in findings]
        mean = None if None in observed else sum(observed) / len(evidence.actual_loss) * evidence.game.scale
        return verdict | {"observed": mean}
    first = min(violations, key=lambda violation: (violation["round"], violation["replica"]))
    seen, allowed = (_number(first[side], evidence.game.scale) for side in ("observed", "allowed"))
    place = f"replica {first['replica']}, round {first['round']}, expert {first['expert']}"
    where = {key: first[key] for key in ("replica", "round", "expert")}
    where["observed"] = first["observed"] and first["observed"] * evidence.game.scale
    return verdict | where | {"verdict": VIOLATED, "reason": f"{seen} exceeds {allowed} at {place}"}


def _number(value: float | None, scale: float) -> str:
    return "a value that is not finite" if value is None else f"{value * scale:.9g}"


def _decide(test: Test, replicas: int, alpha: float, next_alpha: float) -> dict[str, Any]:
    verdict = test(replicas, alpha)
    if verdict != UNDECIDED:
        return {"verdict": verdict}
    needed = replicas_needed(lambda count: test(count, next_alpha) != UNDECIDED, replicas)
    advice = f"about {needed:,} replicas would decide it" if needed else "it is too close to call"
    return {"verdict": verdict, "replicas_needed": needed, "reason": advice}


def tail_verdict(hits: Hits, replicas: int, delta: float, alpha: float, next_alpha: float) -> dict[str, Any]:
    """Exact binomial limits on the probability of an exceedance, against delta."""

    def limits(count: int, alpha: float) -> tuple[float, float]:
        surely, maybe = (binomial_limits(found * count / replicas, count, alpha) for found in hits(count, alpha))
        return surely[0], maybe[1]

    def test(count: int, alpha: float) -> str:
        low, high = limits(count, alpha)
        return VIOLATED if low > delta else HOLDS if high <= delta else UNDECIDED

    (surely, maybe), (low, high) = hits(replicas, alpha), limits(replicas, alpha)
    verdict = {"exceedances": maybe, "tightness": maybe / replicas / delta, "low": low, "high": high}
    verdict |= _decide(test, replicas, alpha, next_alpha)
    if low > delta:
        return verdict | {"reason": f"{surely:,} of {replicas:,} replicas exceed it, too many for delta {delta:g}"}
    return verdict


def _markov(delta: float, evidence: Evidence) -> dict[str, Any]:
    """E u is known only within limits, so exceedances are counted at both, on half the error rate each."""
    game, u = evidence.game, evidence.actual_loss
    if game.loss_range is None or game.loss_range[0] < 0 or (game.decisions and not game.decisions.nonnegative):
        return {"reason": "it needs losses that are bounded and not negative"}
    mean, variance, most = u.mean(), u.var(), game.loss_range[1] * most_loss(game)
    if u.min() < -1e-9 * most or u.max() > (1 + 1e-9) * most:
        return {"reason": "a total loss lies outside the range that was declared for the losses"}

    def hits(count: int, alpha: float) -> tuple[int, int]:
        low, high = mean_limits(count, mean, variance, 0, most, alpha)
        return int((u > high / delta).sum()), int((u > low / delta).sum())

    return tail_verdict(hits, len(u), delta, evidence.alpha / 2, evidence.next_alpha / 2)


def _mean(bound: Bound, findings: list[dict[str, Any]], evidence: Evidence) -> dict[str, Any]:
    game, replicas = evidence.game, len(evidence.actual_loss)
    judged = judge_mean(bound, game, replicas, *merged_samples(findings))
    observed, allowed = float(judged.observed * game.scale), float(judged.allowed * game.scale)
    verdict: dict[str, Any] = {"observed": observed, "allowed": allowed, "expert": judged.expert}
    if isinstance(judged.test, str):
        return verdict | {"reason": judged.test}
    verdict |= {"tightness": observed / allowed if allowed > 0 else None}
    verdict |= _decide(judged.test, replicas, evidence.alpha, evidence.next_alpha)
    if verdict["verdict"] == VIOLATED:
        subject = "mean regret" if judged.expert is None else f"mean regret against expert {judged.expert}"
        verdict["reason"] = f"the {subject}, {observed:.6g}, exceeds {allowed:.6g}"
    return verdict


def merged_samples(findings: list[dict[str, Any]]) -> list[Sample]:
    return [Sample.merged(blocks) for blocks in zip(*(finding["samples"] for finding in findings), strict=True)]
