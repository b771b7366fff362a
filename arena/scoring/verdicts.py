"""From what the blocks found to a verdict on each bound."""

from collections.abc import Callable
from typing import Any, NamedTuple

from arena.core.bounds import Bound
from arena.core.game import Game
from arena.core.match import Match
from arena.kernels.layout import Array
from arena.kernels.scoring import ROUNDING
from arena.scoring.assumptions import why_means_are_false
from arena.scoring.facts import Facts, why_no_expected_loss, why_not_applicable
from arena.scoring.inequalities import Markov
from arena.scoring.means import Sample, judge_mean
from arena.scoring.scorecard import metric_of, unit_of
from arena.scoring.statistics import (
    HOLDS,
    NOT_APPLICABLE,
    UNDECIDED,
    VIOLATED,
    Test,
    binomial_limits,
    mean_limits,
    replicas_needed,
    verdict_from,
)

Hits = Callable[[int, float], tuple[int, int]]
"""How many replicas surely exceed a bound and how many may, given a sample size and an error rate."""


class Evidence(NamedTuple):
    """What the verdicts of one match rest on, beside each bound's own findings."""

    match: Match
    facts: Facts
    actual_loss: Array
    mean_totals: Any
    """Each expert's mean total, in the units of the bounds, if a bound rests on the adversary's means."""
    alpha: float
    """The chance of error that each verdict may spend at this look."""
    next_alpha: float

    @property
    def game(self) -> Game:
        return self.match.game


def judge(bound: Bound, findings: list[dict[str, Any]], evidence: Evidence) -> dict[str, Any]:
    """Return the verdict on a bound, as the summary stores it. `findings` has an entry for each block."""
    verdict: dict[str, Any] = {"name": bound.name, "kind": bound.kind, "verdict": NOT_APPLICABLE}
    verdict |= {"tightness": None, "reason": None, "formula": bound.formula, "source": bound.source}
    verdict |= {"delta": bound.delta, "metric": subject_of(bound), "against": bound.against}
    verdict |= {"anytime": bound.is_anytime}
    replicas = len(evidence.actual_loss)
    reason = why_not_judged(bound, findings, evidence.match, evidence.facts)
    if bound.assumes in ("fixed-gaps", "fixed-means") and not reason:
        reason = why_means_are_false(evidence.match, evidence.mean_totals, replicas)
    if reason:
        return verdict | {"reason": reason}
    if bound.kind == "sure":
        return verdict | _sure(findings, replicas, unit_of(bound, evidence.game))
    if bound.delta is None or bound.kind == "mean":
        return verdict | _mean(bound, findings, evidence)
    if isinstance(bound, Markov):
        return verdict | _markov(bound.delta, evidence)
    hits = sum(finding["exceedances"] for finding in findings)
    verdict |= tail_verdict(lambda *_: (hits, hits), replicas, bound.delta, evidence.alpha, evidence.next_alpha)
    if verdict["verdict"] == VIOLATED:
        when = " in some round" if bound.is_anytime else ""
        verdict["reason"] = f"{hits:,} of {replicas:,} replicas exceed it{when}, too many for delta {bound.delta:g}"
    return verdict


def subject_of(bound: Bound) -> str:
    """Return the name of what a bound is about: "regret", or its metric's label."""
    metric = metric_of(bound)
    return "regret" if metric is None else str(metric.label)


def why_not_judged(bound: Bound, findings: list[dict[str, Any]], match: Match, facts: Facts) -> str | None:
    """Return why a bound gets no verdict, from its hypotheses, what its formulas read, and the blocks' reasons."""
    sight = match.adversary.sight
    if reason := why_not_applicable(bound, facts, sight, match.game):
        return reason
    read = {part for finding in findings for part in finding["read"]}
    if read & {"law", "last"} and match.master.gives_law and facts.why_no_law:
        return facts.why_no_law
    if "law" in read and "seen-draws" not in bound.survives and (reason := why_no_expected_loss(facts, sight)):
        return reason
    if any(finding["violation"] for finding in findings):
        return None  # What failed later, or in other replicas, does not undo it.
    return next((finding["reason"] for finding in findings if finding["reason"]), None)


def _sure(findings: list[dict[str, Any]], replicas: int, unit: float) -> dict[str, Any]:
    violations = [finding["violation"] for finding in findings if finding["violation"]]
    ratios = [finding["tightness"] for finding in findings if finding["tightness"] is not None]
    has_no_constant = any(finding["has_no_constant"] for finding in findings)
    verdict = {"verdict": HOLDS, "tightness": None if has_no_constant else max(ratios, default=None)}
    if not violations:
        observed = [finding["observed"] for finding in findings]
        mean = None if None in observed else sum(observed) / replicas * unit
        return verdict | {"observed": mean}
    first = min(violations, key=lambda violation: (violation["round"], violation["replica"]))
    seen, allowed = (_number(first[side], unit) for side in ("observed", "allowed"))
    place = f"replica {first['replica']}, round {first['round']}, expert {first['expert']}"
    where = {key: first[key] for key in ("replica", "round", "expert")}
    where["observed"] = None if first["observed"] is None else first["observed"] * unit
    return verdict | where | {"verdict": VIOLATED, "reason": f"{seen} exceeds {allowed} at {place}"}


def _number(value: float | None, scale: float) -> str:
    return "a value that is not finite" if value is None else f"{value * scale:.9g}"


def _decide(test: Test, replicas: int, alpha: float, next_alpha: float) -> dict[str, Any]:
    """Return the test's verdict and, if that is undecided, how many replicas would decide it at the next look."""
    verdict = test(replicas, alpha)
    if verdict != UNDECIDED:
        return {"verdict": verdict}
    needed = replicas_needed(lambda count: test(count, next_alpha) != UNDECIDED, replicas)
    advice = f"about {needed:,} replicas would decide it" if needed else "it is too close to call"
    return {"verdict": verdict, "replicas_needed": needed, "reason": advice}


def tail_verdict(hits: Hits, replicas: int, delta: float, alpha: float, next_alpha: float) -> dict[str, Any]:
    """Return the verdict on a tail bound, from exact binomial limits on the probability of exceeding it."""

    def limits(count: int, alpha: float) -> tuple[float, float]:
        surely, maybe = (binomial_limits(found * count / replicas, count, alpha) for found in hits(count, alpha))
        return surely[0], maybe[1]

    def test(count: int, alpha: float) -> str:
        low, high = limits(count, alpha)
        return verdict_from(refuted=low > delta, confirmed=high <= delta)

    (_, maybe), (low, high) = hits(replicas, alpha), limits(replicas, alpha)
    verdict = {"exceedances": maybe, "tightness": maybe / replicas / delta, "low": low, "high": high}
    return verdict | _decide(test, replicas, alpha, next_alpha)


def _markov(delta: float, evidence: Evidence) -> dict[str, Any]:
    """Judge Markov's inequality. Exceedances are counted at both limits on E u, on half the error rate each."""
    game, u = evidence.game, evidence.actual_loss
    if game.loss_range is None or game.loss_range[0] < 0 or game.protocol.total_range(game)[0] < 0:
        return {"reason": "it needs losses that are bounded and not negative"}
    mean, variance, most = u.mean(), u.var(), game.loss_range[1] * game.protocol.total_range(game)[1]
    if u.min() < -ROUNDING * most or u.max() > (1 + ROUNDING) * most:
        return {"reason": "a total loss lies outside the range that was declared for the losses"}

    def hits(count: int, alpha: float) -> tuple[int, int]:
        low, high = mean_limits(count, mean, variance, 0, most, alpha)
        return int((u > high / delta).sum()), int((u > low / delta).sum())

    verdict = tail_verdict(hits, len(u), delta, evidence.alpha / 2, evidence.next_alpha / 2)
    if verdict["verdict"] == VIOLATED:
        verdict["reason"] = f"too many replicas exceed it for delta {delta:g}"
    return verdict


def _mean(bound: Bound, findings: list[dict[str, Any]], evidence: Evidence) -> dict[str, Any]:
    game, replicas = evidence.game, len(evidence.actual_loss)
    by_sample = zip(*(finding["samples"] for finding in findings), strict=True)
    judged = judge_mean(bound, game, replicas, *map(Sample.merged, by_sample))
    observed, allowed = (float(side * unit_of(bound, game)) for side in (judged.observed, judged.allowed))
    verdict: dict[str, Any] = {"observed": observed, "allowed": allowed, "expert": judged.expert}
    if isinstance(judged.test, str):
        return verdict | {"reason": judged.test}
    verdict |= {"tightness": observed / allowed if allowed > 0 else None}
    verdict |= _decide(judged.test, replicas, evidence.alpha, evidence.next_alpha)
    if verdict["verdict"] == VIOLATED:
        subject = f"mean {subject_of(bound)}" + ("" if judged.expert is None else f" against expert {judged.expert}")
        verdict["reason"] = f"the {subject}, {observed:.6g}, exceeds {allowed:.6g}"
    return verdict
