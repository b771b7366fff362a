"""FPL's learning rates, each with the regret bound that it earns (Hutter and Poland 2005).

t is the round, s an expert's total loss, k its complexity, K a bound on all k, and L a bound on the loss.
"""

import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy import sqrt

from arena.core.bounds import Bound, Premise, Tally, Theorem, noted
from arena.core.game import Game
from arena.core.weighted import collapse
from arena.kernels.compiler import kernel, step
from arena.kernels.layout import Array, least

PAPER = "Hutter and Poland 2005"
Rate = Literal["static", "time", "self-confident", "best-loss", "actual-loss"]
Tuning = Literal["general", "uniform", "expert"]


class Tuned(NamedTuple):
    k: Array
    K: float
    """With tuning=expert, the target's complexity."""
    L: float
    target: int


class Schedule(NamedTuple):
    """The constants of a learning rate."""

    K: float
    """1 for the general tuning."""
    L: float
    k: Array
    c: float
    """Of the rate by time: 1 for the general tuning, and otherwise 2."""
    half: float = 0.5
    """The exponent of a root. A compiler would turn a constant 0.5 into sqrt, whose last digit may differ."""

    @classmethod
    def of(cls, tuning: Tuning, tuned: Tuned) -> "Schedule":
        K, c = (1.0, 1.0) if tuning == "general" else (tuned.K, 2.0)
        return cls(K, float(tuned.L), tuned.k, c)


@kernel
def power(base: float, exponent: float) -> float:
    return math.pow(base, exponent)


# Each rate eta_t is one number, or a column with one for each replica. `own` is the master's own total loss.


@step
def static_rate(x: Schedule, t: int, totals: Array, own: Array) -> Any:
    return power(x.K / x.L, x.half)


@step
def rate_by_time(x: Schedule, t: int, totals: Array, own: Array) -> Any:
    return power(x.K / (x.c * t), x.half)


@step
def self_confident_rate(x: Schedule, t: int, totals: Array, own: Array) -> Any:
    return sqrt(x.K / (2 * (own + 1)))


@step
def rate_by_best_loss(x: Schedule, t: int, totals: Array, own: Array) -> Any:
    return sqrt(x.K / (2 * np.maximum(x.K, least(totals))))


@step
def general_rate_by_best_loss(x: Schedule, t: int, totals: Array, own: Array) -> Any:
    return 1 / least(x.k + sqrt(x.k**2 + 2 * totals + 2))


def rate_of(kind: Rate, tuning: Tuning) -> Callable[[Schedule, int, Array, Array], Any]:
    """Return the function that gives eta_t."""
    if kind == "best-loss":
        return general_rate_by_best_loss if tuning == "general" else rate_by_best_loss
    return {"static": static_rate, "time": rate_by_time}.get(kind, self_confident_rate)


def ln_plus(x: Any) -> Any:
    """With a plain logarithm Theorem 8(ii) is false for a small s."""
    return np.log(np.maximum(1, x))


THEOREMS: dict[tuple[str, str], tuple[str, str, Any]] = {
    ("static", "general"): ("5(i)", "sqrt(L) (k + 1)", lambda s, k, K, L, T: sqrt(L) * (k + 1)),
    ("static", "uniform"): ("5(ii)", "2 sqrt(L K)", lambda s, k, K, L, T: 2 * sqrt(L * K)),
    ("static", "expert"): ("5(iii)", "2 sqrt(L k) + 3 k", lambda s, k, K, L, T: 2 * sqrt(L * K) + 3 * K),
    ("time", "general"): ("6(i)", "sqrt(T) (k + 2)", lambda s, k, K, L, T: sqrt(T) * (k + 2)),
    ("time", "uniform"): ("6(ii)", "2 sqrt(2 T K)", lambda s, k, K, L, T: 2 * sqrt(2 * T * K)),
    ("self-confident", "general"): (
        "7(i)",
        "(k + 1) sqrt(2 (s + 1)) + 2 (k + 1)^2",
        lambda s, k, K, L, T: (k + 1) * sqrt(2 * (s + 1)) + 2 * (k + 1) ** 2,
    ),
    ("self-confident", "uniform"): (
        "7(ii)",
        "2 sqrt(2 (s + 1) K) + 8 K",
        lambda s, k, K, L, T: 2 * sqrt(2 * (s + 1) * K) + 8 * K,
    ),
    ("best-loss", "general"): (
        "8(i)",
        "(k + 2) sqrt(2 s) + 2 (k + 2)^2",
        lambda s, k, K, L, T: (k + 2) * sqrt(2 * s) + 2 * (k + 2) ** 2,
    ),
    ("best-loss", "uniform"): (
        "8(ii)",
        "2 sqrt(2 K s) + 5 K ln+(s) + 3 K + 6",
        lambda s, k, K, L, T: 2 * sqrt(2 * K * s) + 5 * K * ln_plus(s) + 3 * K + 6,
    ),
}


def regret_bound(kind: Rate, tuning: Tuning, tuned: Tuned) -> Bound:
    on_actual = kind == "actual-loss"
    number, formula, regret = THEOREMS["self-confident" if on_actual else kind, tuning]
    k = collapse(tuned.k) if tuning == "general" else tuned.K

    def allowed(s: Tally) -> Any:
        return regret(s.rivals(k), k, tuned.K, tuned.L, s.round)

    def target_total(s: Tally) -> Array:
        return s.totals[:, tuned.target, None]

    premise = Premise(f"l <= L = {tuned.L:g}", lambda s: s.memo <= tuned.L * (1 + 1e-12))
    if tuning == "expert":
        text = f"max(s, k) <= L = {tuned.L:g} for expert {tuned.target}"
        premise = Premise(text, lambda s: np.maximum(target_total(s), tuned.K) <= tuned.L)
    return Theorem(
        f"Theorem {number}" + (" on the actual loss" if on_actual else ""),
        allowed,
        f"E[u - s] <= {formula}, at the mean of s" if on_actual else f"l - s <= {formula}",
        PAPER,
        kind="mean" if on_actual else "sure",
        metric="pseudo-regret" if on_actual else "regret",
        anytime=kind != "static" and not on_actual,
        observed=(lambda s: s.expected - target_total(s)) if tuning == "expert" else None,
        fold=(lambda loss, s: s.running_sum(loss, s.last.weighted_loss[:, None])) if kind == "static" else None,
        premise=premise if kind == "static" else None,
        survives={"entry"},
        takes_stretches=True,
    )


def master_inequality(tuned: Tuned) -> Bound:
    """Corollary 3 and Theorem 4 combined. Every theorem above follows from it, so it is the sharpest test."""
    k = collapse(tuned.k)
    return Theorem(
        "Master inequality",
        lambda s: k / noted(s, "rate") + s.memo,
        "l - s <= k / eta_T + sum eta_t l_t",
        f"{PAPER}, Corollary 3 with Theorem 4",
        fold=lambda paid, s: s.running_sum(paid, noted(s, "rate") * s.last.weighted_loss[:, None]),
        survives={"entry"},
        takes_stretches=True,
    )


def lower_bound(tuned: Tuned, game: Game, mixes: bool) -> Bound:
    unmet = None if np.ndim(collapse(tuned.k)) == 0 else "it is false for unequal complexities"
    if mixes and not game.gradient:
        unmet = "a weighted forecast can lose less than the weights do"
    return Theorem(
        "Corollary 11",
        lambda s: game.log_experts / noted(s, "rate"),
        "min s - l <= ln(n) / eta_T",
        PAPER,
        observed=lambda s: -s.regret,
        unmet=unmet,
        takes_stretches=True,
    )
