"""Concentration of the actual loss u around the expected loss l. Each fails with probability delta.

    Chernoff-Hoeffding   |u - l| >= sqrt(3 c l)                      delta = 2 exp(-c)
    Azuma                u - l > sqrt(T c / 2)                       delta = exp(-c)
    Freedman             u - l >= sqrt(2 b c) + 2c/3 and v <= b      b fixed in advance
    Freedman, linear     u - l > (e - 2) x v + c / x                 x in (0, 1] fixed in advance
    Normal mixture       |u - l| >= sqrt(m ln(m / delta^2))          in some round t, with m = t / 4 + 1

v sums the conditional variances. The mixture is that of Robbins (1970), with rho = 1.
Markov's inequality needs E u, so it is judged in verdicts.py.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np

from arena.core.bounds import Bound, Departure, Premise, Tally
from arena.core.match import Match
from arena.kernels.scoring import ROUNDING
from arena.scoring.facts import Facts, Observations, facts_of, why_no_expected_loss, why_not_applicable


class Markov(Bound):
    """Markov's inequality for u."""


def why_no_martingale(match: Match, facts: Facts) -> str | None:
    """Return why u - l is not a sum of centred steps in [-1, 1], or None if it is."""
    if not facts.randomised:
        return "the master does not draw, so u = l"
    if reason := why_no_expected_loss(facts, match.adversary.sight):
        return reason
    if facts.marginal:
        return "it needs a fresh draw in every round"
    return None if match.game.bounded else "the losses have no stated range"


def why_not_independent(match: Match, facts: Facts) -> str | None:
    """Return why the rounds' actual losses are not independent given the loss sequence, or None if they are."""
    if reason := why_no_martingale(match, facts):
        return reason
    if match.adversary.sight != "oblivious":
        return f"it needs an oblivious adversary, and is false against some {match.adversary.sight} ones"
    if match.game.protocol.why_unusual:
        return match.game.protocol.why_unusual
    if match.game.hides_losses:
        return "it needs independent rounds, and with partial feedback the weights depend on earlier draws"
    return f"it needs independent rounds, and {facts.why_own_draws}" if facts.why_own_draws else None


def variance_budget(match: Match) -> float:
    """Return Freedman's b: the scenario's, or else the largest that v can be."""
    return match.game.variance_budget or match.game.rounds / 4


def azuma_margin(rounds: int, delta: float) -> float:
    """Return the amount by which u exceeds l with probability at most delta."""
    return math.sqrt(rounds * math.log(1 / delta) / 2)


def mixture_margin(round: Any, delta: float) -> Any:
    """Return a distance between u and l that, except with probability delta, is reached in no round at all.

    >>> round(float(mixture_margin(2000, 0.05)), 2)
    78.21
    """
    spread = round / 4 + 1
    return np.sqrt(spread * (np.log(spread) - 2 * math.log(delta)))


def tail_bounds(match: Match, stated: Sequence[Bound], facts: Facts) -> list[Bound]:
    """Return the inequalities as bounds, for each delta. The facts decide which apply, never which are listed."""
    position = headline(match, stated)
    regret = None if position is None else stated[position]
    return [bound for delta in match.game.deltas for bound in _bounds_at(delta, match, regret, facts)]


def headline(match: Match, bounds: Sequence[Bound]) -> int | None:
    """Return the position of the first sure bound on the regret that may apply, as far as is known before play."""
    hoped = facts_of(match.master, Observations())
    for position, bound in enumerate(bounds):
        on_regret = bound.kind == "sure" and bound.observed is None and bound.metric == "regret"
        if on_regret and not why_not_applicable(bound, hoped, match.adversary.sight, match.game):
            return position
    return None


def _bounds_at(delta: float, match: Match, regret: Bound | None, facts: Facts) -> list[Bound]:
    b, c = variance_budget(match), math.log(1 / delta)
    x = min(1, math.sqrt(c / ((math.e - 2) * b)))
    both_sides = math.log(2 / delta)
    azuma = azuma_margin(match.game.rounds, delta)

    def deviation(s: Tally) -> Any:
        return s.actual - s.expected

    def tail(name: str, allowed: Any, formula: str, **options: Any) -> Bound:
        defaults: dict[str, Any] = {
            "observed": deviation,
            "unmet": why_no_martingale(match, facts),
            "survives": {"sleep", "delay", "entry", "hidden-draws"},
        }
        return Bound(name, allowed, formula, kind="tail", delta=delta, **(defaults | options))

    bounds = [
        Markov("Markov", lambda s: np.inf, "u < E[u] / delta", kind="tail", delta=delta, survives=get_args(Departure)),
        tail(
            "Chernoff-Hoeffding",
            lambda s: np.sqrt(3 * both_sides * s.expected),
            "|u - l| < sqrt(3 l ln(2/delta))",
            observed=lambda s: abs(deviation(s)),
            unmet=why_not_independent(match, facts),
            premise=Premise(f"l >= 3 ln(2/delta) = {3 * both_sides:.3g}", lambda s: s.expected >= 3 * both_sides),
        ),
        tail("Azuma", lambda s: azuma, "u - l <= sqrt(T ln(1/delta) / 2)"),
        tail(
            "Freedman",
            lambda s: np.where(s.variance <= b + ROUNDING, math.sqrt(2 * b * c) + 2 * c / 3, np.inf),
            f"u - l < sqrt(2 b ln(1/delta)) + (2/3) ln(1/delta), or v > b = {b:g}",
        ),
        tail(
            "Freedman, linear",
            lambda s: (math.e - 2) * x * s.variance + c / x,
            f"u - l <= (e - 2) x v + ln(1/delta) / x, x = {x:.3g}",
        ),
        tail(
            "Normal mixture",
            lambda s: mixture_margin(s.round, delta),
            "|u - l| < sqrt(m ln(m / delta^2)) in all rounds t at once, m = t / 4 + 1",
            observed=lambda s: abs(deviation(s)),
            anytime=True,
            takes_stretches=True,
        ),
    ]
    if regret is not None:
        name, formula = f"{regret.name} with Azuma", f"u - s <= ({regret.name}) + sqrt(T ln(1/delta) / 2)"
        inherited = {
            "fold": regret.fold,
            "takes_stretches": regret.takes_stretches,
            "premise": regret.premise,
            "survives": set(regret.survives) - {"sleep"},
            "against": regret.against,
            "unmet": why_no_martingale(match, facts)
            or why_not_applicable(regret, facts, match.adversary.sight, match.game),
        }
        allowed = functools.wraps(regret.allowed)(lambda s: np.add(regret.allowed(s), azuma))
        bounds.append(tail(name, allowed, formula, observed=None, **inherited))
    return bounds


def tail_probabilities(match: Match, facts: Facts, deviation: float, expected: float) -> dict[str, float | str]:
    """Return each inequality's limit on P[u - l >= deviation], or why it has none. `expected` is the largest l."""
    d, b = min(max(deviation, 0.0), 1e100), variance_budget(match)
    c = (1.5 * (math.sqrt(2 * b + 8 * d / 3) - math.sqrt(2 * b)) / 2) ** 2
    dependent, irregular = why_not_independent(match, facts), why_no_martingale(match, facts)
    too_far = "it needs a deviation of at most l" if d > expected or not expected else None
    over_budget = "it bounds only the paths with v <= b" if b < match.game.rounds / 4 else None
    return {
        "Markov": dependent or (expected / (expected + d) if d else 1.0),
        "Chernoff-Hoeffding": dependent or too_far or min(1.0, 2 * math.exp(-(d**2) / (3 * expected))),
        "Azuma": irregular or math.exp(-2 * d**2 / match.game.rounds),
        "Freedman": irregular or over_budget or math.exp(-c),
    }
