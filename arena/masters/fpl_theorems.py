"""FPL's learning rates, each with the regret bound that it earns (Hutter and Poland 2005).

t is the round, s an expert's total loss, k its complexity, K a bound on all k, and L a bound on the loss.
"""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy import sqrt

from arena.game.bounds import Bound, Premise, Theorem
from arena.game.rules import Game
from arena.game.tally import Tally, noted
from arena.game.weighted import collapse
from arena.kernels.layout import Array

PAPER = "Hutter and Poland 2005"
Rate = Literal["static", "time", "self-confident", "best-loss", "actual-loss"]
Tuning = Literal["general", "uniform", "expert"]


class Tuned(NamedTuple):
    k: Array
    K: float
    """With tuning=expert, the target's complexity."""
    L: float
    target: int


def rate(kind: Rate, tuning: Tuning, tuned: Tuned, t: int, totals: Array, own: Array) -> Any:
    """eta_t: one number, or a column with one for each replica."""
    k, K = tuned.k, 1.0 if tuning == "general" else tuned.K
    if kind == "static":
        return (K / tuned.L) ** 0.5
    if kind == "time":
        return (1 / t) ** 0.5 if tuning == "general" else (K / (2 * t)) ** 0.5
    if kind != "best-loss":
        return sqrt(K / (2 * (own + 1)))
    if tuning == "general":
        return 1 / (k + sqrt(k**2 + 2 * totals + 2)).min(axis=1, keepdims=True)
    return sqrt(K / (2 * np.maximum(K, totals.min(axis=1, keepdims=True))))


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
        fold=(lambda loss, s: loss + s.last.weighted_loss[:, None]) if kind == "static" else None,
        premise=premise if kind == "static" else None,
        survives={"entry"},
        by_rows=True,
    )


def master_inequality(tuned: Tuned) -> Bound:
    """Corollary 3 and Theorem 4 combined. Every theorem above follows from it, so it is the sharpest test."""
    k = collapse(tuned.k)
    return Theorem(
        "Master inequality",
        lambda s: k / noted(s, "rate") + s.memo,
        "l - s <= k / eta_T + sum eta_t l_t",
        f"{PAPER}, Corollary 3 with Theorem 4",
        fold=lambda paid, s: paid + noted(s, "rate") * s.last.weighted_loss[:, None],
        survives={"entry"},
        by_rows=True,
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
        by_rows=True,
    )
