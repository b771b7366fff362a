"""From what the blocks found to a verdict on each bound."""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from arena.game.bounds import Bound
from arena.game.rules import Game
from arena.game.tally import MeanTally, Tally
from arena.kernels.layout import Array
from arena.study.analysis.inequalities import MARKOV
from arena.study.analysis.statistics import binomial_limits, mean_limits, replicas_needed

HOLDS, VIOLATED, UNDECIDED, NOT_APPLICABLE = "holds", "violated", "undecided", "not-applicable"
Hits = Callable[[int, float], tuple[int, int]]
"""How many replicas surely exceed a bound and how many may, given a sample size and an error rate."""


class Evidence(NamedTuple):
    game: Game
    actual_loss: Array
    moments: Array | None
    """For each expert: the sums over replicas of regret, its square, total loss and its square."""
    alpha: float
    """The chance of error that each verdict may spend at this look."""
    next_alpha: float


def judge(bound: Bound, findings: list[dict[str, Any]], evidence: Evidence) -> dict[str, Any]:
    """`findings` has an entry for each block."""
    verdict: dict[str, Any] = {
        "name": bound.name,
        "kind": bound.kind,
        "verdict": NOT_APPLICABLE,
        "tightness": None,
        "reason": None,
    }
    verdict |= {"formula": bound.formula, "source": bound.source, "delta": bound.delta}
    violations = [finding["violation"] for finding in findings if finding["violation"]]
    reason = next(filter(None, (finding["reason"] for finding in findings)), None)
    if reason and not violations:
        return verdict | {"reason": reason}
    if bound.kind == "sure":
        return verdict | _sure(findings, violations, evidence)
    if bound.kind == "mean":
        return verdict | _mean(bound, evidence)
    assert bound.delta is not None
    if bound.name == MARKOV:
        return verdict | _markov(bound.delta, evidence)
    hits = sum(finding["exceedances"] for finding in findings)
    return verdict | tail_verdict(lambda *_: (hits, hits), len(evidence.actual_loss), bound.delta, *evidence[3:])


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


def _decide(test: Callable[[int, float], str], replicas: int, alpha: float, next_alpha: float) -> dict[str, Any]:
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

    def hits(count: int, alpha: float) -> tuple[int, int]:
        low, high = mean_limits(count, mean, variance, 0, most, alpha)
        return int((u > high / delta).sum()), int((u > low / delta).sum())

    return tail_verdict(hits, len(u), delta, evidence.alpha / 2, evidence.next_alpha / 2)


def most_loss(game: Game) -> float:
    """The most that a master can lose in the game, in units of one expert's largest loss in a round."""
    return game.rounds * (1.0 if game.decisions is None else game.decisions.max_loss)


def _mean(bound: Bound, evidence: Evidence) -> dict[str, Any]:
    """E[u - s_i] against the formula at E s_i, for each expert i. The formula must be monotone in s."""
    assert evidence.moments is not None
    game, replicas = evidence.game, len(evidence.actual_loss)
    regret, regret_squares, total, total_squares = evidence.moments / replicas
    most = most_loss(game)
    least = 0 if game.decisions is None or game.decisions.nonnegative else -most

    def allowed_at(totals: Array) -> Array:
        return np.broadcast_to(bound.allowed(cast(Tally, MeanTally(game, totals))), (1, len(totals)))[0]

    def test(count: int, alpha: float) -> str:
        alpha /= 3 * len(total)
        low, high = mean_limits(count, regret, regret_squares - regret**2, -most, most, alpha)
        ends = [allowed_at(end) for end in mean_limits(count, total, total_squares - total**2, least, most, alpha)]
        return (
            VIOLATED if (low > np.maximum(*ends)).any() else HOLDS if (high <= np.minimum(*ends)).all() else UNDECIDED
        )

    allowed = allowed_at(total)
    ratios = regret[allowed > 0] / allowed[allowed > 0]
    verdict = {"tightness": float(ratios.max()) if ratios.size else None} | _decide(test, replicas, *evidence[3:])
    if verdict["verdict"] == VIOLATED:
        i = int((regret - allowed).argmax())
        means = f"{regret[i] * game.scale:.6g} against expert {i} exceeds {allowed[i] * game.scale:.6g}"
        verdict |= {"expert": i, "reason": f"the mean regret {means}"}
    return verdict
