"""Every built-in bound, and every default tuning, against the formula written out once more in plain Python.

A bound's tightness is its largest observed / allowed, so it changes with every constant in the formula.
"""

import itertools
import re
from math import ceil, e, exp, log, sqrt
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
import scalar
from playing import random_losses, run_on, verdicts, weights_on

import arena
from adversaries.recorded import Recorded
from arena.experts.constant import AdviceTable
from arena.plugins import registry

N, T, LN = 3, 40, log(3)
K = [0.7, 1.2, 2.3]
PRIOR = f"complexities={K}"
LOSSES = np.vstack([[[1, 1, 0.5]] * 3, random_losses(4, T - 3, N) * [1, 0.9, 0.6]])


class Past(NamedTuple):
    """The first t rounds, seen from expert i."""

    t: int
    i: int
    weights: np.ndarray

    @property
    def own(self):
        return (self.weights[: self.t] * LOSSES[: self.t]).sum(axis=1)

    @property
    def s(self):
        return LOSSES[: self.t, self.i].sum()

    @property
    def best(self):
        return LOSSES[: self.t].sum(axis=0).min()

    @property
    def k(self):
        return K[self.i]

    @property
    def V(self):
        return sum(g * g for g in self.g())

    @property
    def Q(self):
        return self.best * (self.t - self.best) / self.t

    def g(self, expert=None):
        return list(self.own - LOSSES[: self.t, self.i if expert is None else expert])


def gaps(x):
    total = 0.0
    for t in range(x.t):
        before, after = LOSSES[:t].sum(axis=0), LOSSES[: t + 1].sum(axis=0)
        eta = LN / total if total else None
        mix = [min(s) if eta is None else -log(np.exp(-eta * s).sum()) / eta for s in (before, after)]
        total += x.own[t] - mix[1] + mix[0]
    return total


def weighted_variance(x):
    return sum(w @ (own - row) ** 2 for w, own, row in zip(x.weights, x.own, LOSSES, strict=False))


def leaders(t):
    totals = LOSSES[:t].sum(axis=0)
    return {i for i in range(N) if totals[i] < totals.min() + 1e-12}


def regret_of_ftl(x):
    return sum(np.mean([LOSSES[t, i] for i in leaders(t)]) for t in range(x.t)) - x.best


def adanormalhedge(x):
    B = 1 + 1.5 * sum(exp(-K[j]) * (1 + log(1 + sum(map(abs, x.g(j))))) for j in range(N))
    return sqrt(3 * sum(map(abs, x.g())) * (x.k + log(B) + log(1 + LN)))


def ml_prod(x):
    C = 3 * LN + log(1 + N / (2 * e) * (1 + log(x.t + 1)))
    return C * sqrt((1 + x.V) / LN) + 2 * C


def boa(x):
    eta = [scalar.rates(x.g(j), N, None) for j in range(N)]
    Y = sum(a / b - 1 for rates in eta for a, b in itertools.pairwise(rates)) / N
    return scalar.dot(eta[x.i][:-1], [g * g for g in x.g()]) + (LN + log(1 + Y / e)) / eta[x.i][-1]


def hierarchy(rate, s, k, t):
    K, m = ceil(k), 0.5 + 2 * log(ceil(k))
    if rate == "time":
        return sqrt(t) * (2 * sqrt(2 * K) + m + 2)
    if rate == "self-confident":
        A = s + 2 * sqrt(2 * (s + 1) * K) + 8 * K
        return A - s + (m + 1) * sqrt(2 * (A + 1)) + 2 * (m + 1) ** 2
    A = s + 2 * sqrt(2 * K * s) + 5 * K * log(max(1, s)) + 3 * K + 6
    return A - s + (m + 2) * sqrt(2 * A) + 2 * (m + 2) ** 2


def at_the_end(formula):
    return lambda x: formula(x) if x.t == T else 0


FPL = f"fpl:{PRIOR},rate="
ON_THE_REGRET = {
    (FPL + "static,tuning=general", "Theorem 5(i)"): at_the_end(lambda x: sqrt(T) * (x.k + 1)),
    (FPL + "static", "Theorem 5(ii)"): at_the_end(lambda x: 2 * sqrt(T * 2.3)),
    (FPL + "static,tuning=expert,target=2", "Theorem 5(iii)"): at_the_end(
        lambda x: (x.i == 2) * (2 * sqrt(T * 2.3) + 6.9)
    ),
    (FPL + "time,tuning=general", "Theorem 6(i)"): lambda x: sqrt(x.t) * (x.k + 2),
    (FPL + "time", "Theorem 6(ii)"): lambda x: 2 * sqrt(2 * x.t * 2.3),
    (FPL + "self-confident,tuning=general", "Theorem 7(i)"): lambda x: (
        (x.k + 1) * sqrt(2 * x.s + 2) + 2 * (x.k + 1) ** 2
    ),
    (FPL + "self-confident", "Theorem 7(ii)"): lambda x: 2 * sqrt(2 * (x.best + 1) * 2.3) + 8 * 2.3,
    (FPL + "best-loss,tuning=general", "Theorem 8(i)"): lambda x: (x.k + 2) * sqrt(2 * x.s) + 2 * (x.k + 2) ** 2,
    (FPL + "best-loss", "Theorem 8(ii)"): lambda x: 2 * sqrt(4.6 * x.best) + 11.5 * log(max(1, x.best)) + 6.9 + 6,
    (FPL + "time,tuning=general", "Master inequality"): lambda x: (
        x.k * sqrt(x.t) + sum(own / sqrt(t) for t, own in enumerate(x.own, 1))
    ),
    (f"infeasible-fpl:{PRIOR},tuning=general", "Corollary 3"): lambda x: x.k * sqrt(x.t),
    **{
        (f"hierarchy:{PRIOR},feed=expected,rate={rate}", f"Theorem 9({part})"): lambda x, rate=rate: hierarchy(
            rate, x.s, x.k, x.t
        )
        for rate, part in (("time", "a"), ("self-confident", "b"), ("best-loss", "b"))
    },
    ("ftl", "Leader changes"): lambda x: sum(not leaders(t) <= leaders(t + 1) for t in range(x.t)),
    ("hedge:rate=static", "Known horizon"): at_the_end(lambda x: sqrt(T * LN / 2)),
    ("hedge", "Decreasing rate"): lambda x: sqrt(x.t * LN),
    ("hedge:rate=time-cbl", "Decreasing rate"): lambda x: sqrt(2 * x.t * LN) + sqrt(LN / 8),
    ("hedge:rate=doubling", "Doubling trick"): lambda x: (2 + sqrt(2)) * sqrt(x.t * LN / 2),
    ("hedge:rate=small-loss,loss_bound=30", "Known small loss"): at_the_end(lambda x: sqrt(60 * LN) + LN),
    ("hedge:rate=self-confident", "Self-confident rate"): lambda x: 2 * sqrt((x.best + 1) * LN) + 4 * LN,
    ("hedge:rate=best-loss", "Incrementally adaptive rate"): lambda x: (
        2 * sqrt(2 * x.best * LN) + 4 * LN * log(1 + x.best) + 10 * LN + 0.3
    ),
    (f"hedge:{PRIOR},eta=0.4", "Any falling rate"): lambda x: x.k / 0.4 + 0.4 * x.t / 8,
    (f"hedge:{PRIOR},eta=0.4", "Fixed rate"): lambda x: (x.k + 0.4 * x.s) / (1 - exp(-0.4)) - x.s,
    ("randomised-weighted-majority", "Fixed rate"): lambda x: (LN + x.best * log(2)) / 0.5 - x.best,
    ("adahedge", "Worst case"): lambda x: sqrt(x.t * LN) + 4 * LN / 3 + 2,
    ("adahedge", "Twice the gap"): lambda x: 2 * gaps(x),
    ("adahedge", "Variance"): lambda x: 2 * sqrt(weighted_variance(x) * LN) + 4 * LN / 3 + 2,
    ("adahedge", "Small loss"): lambda x: 2 * sqrt(x.Q * LN) + 16 * LN / 3 + 2,
    ("flipflop", "Worst case"): lambda x: 5.64 * sqrt(x.Q * LN) + 35.53 * LN + 7.78 * sqrt(LN) + 7.54,
    ("flipflop", "Against the leader"): lambda x: 5.64 * regret_of_ftl(x) + 4.64,
    (f"squint:{PRIOR}", "Theorem 4"): lambda x: (
        sqrt(2 * x.V) * (1 + sqrt(2 * (x.k + log(0.5 + log(x.t + 1))))) + 5 * log(1 + exp(x.k) * (1 + 2 * log(x.t + 1)))
    ),
    (f"adanormalhedge:{PRIOR}", "Theorem 1"): adanormalhedge,
    ("ml-poly", "Theorem 5"): lambda x: sqrt(N * (1 + log(1 + x.t)) * (1 + x.V)),
    ("ml-prod", "Corollary 4"): ml_prod,
    ("ml-prod:eta=0.3", "Fixed rate"): lambda x: LN / 0.3 + 0.3 * x.V,
    ("boa", "Falling rates"): boa,
    ("boa:eta=0.3", "Fixed rate"): lambda x: LN / 0.3 + 0.3 * x.V,
}
TESTED_BELOW = {
    "kalai-vempala",
    "infeasible-per-expert-fpl",
    "fixed-share",
    "weighted-majority",
    "aggregating",
    "bayes",
}


@pytest.mark.parametrize(("spec", "name"), ON_THE_REGRET)
def test_a_bound_on_the_regret(spec, name):
    weights, formula = weights_on(spec, LOSSES), ON_THE_REGRET[spec, name]
    pasts = [Past(t, i, weights) for t in range(1, T + 1) for i in range(N)]
    tightness = max(sum(x.g()) / allowed for x in pasts if (allowed := formula(x)) > 1e-9)
    assert verdicts(run_on(spec, LOSSES))[name]["tightness"] == pytest.approx(tightness, rel=1e-9)
    assert tightness > 0


def test_every_master_with_a_bound_is_in_this_file():
    """Or in test_bandits.py, test_stronger_regrets.py, test_optimal_players.py or test_policy_regret.py."""
    with_bounds = {name for name in registry.entries("master") if "bounds" in dir_of_own(registry.find("master", name))}
    with_bounds -= {name for name in with_bounds if ".bandits." in registry.find("master", name).__module__}
    others = re.findall(r'"([\w-]+)[":]', Path(__file__).with_name("test_stronger_regrets.py").read_text())
    with_bounds -= (
        {*others, "minimax", "batched"} - TESTED_BELOW - {spec.partition(":")[0] for spec, _ in ON_THE_REGRET}
    )
    assert with_bounds == TESTED_BELOW | {spec.partition(":")[0] for spec, _ in ON_THE_REGRET}


def dir_of_own(cls):
    return [name for base in cls.__mro__ if base.__module__.startswith("arena.masters") for name in vars(base)]


def test_the_lower_bound_of_fpl():
    losses = np.array([(0, 1)] * 30 + [(1, 0)] * 23 + [(0, 1)] * 40)
    behind = losses.cumsum(axis=0).min(axis=1) - (weights_on("fpl", losses) * losses).sum(axis=1).cumsum()
    tightness = max(gap * sqrt(log(2) / (2 * t)) / log(2) for t, gap in enumerate(behind, 1))
    assert verdicts(run_on("fpl", losses))["Corollary 11"]["tightness"] == pytest.approx(tightness)


def test_fixed_share_is_tuned_for_its_switches_and_its_horizon():
    def code_length(t):
        m = min(2, t - 1)
        return LN + m * log((N - 1) / a) - (t - 1 - m) * log(1 - a)

    def best_sequence(t):
        cuts = itertools.combinations_with_replacement(range(t + 1), 2)
        return min(sum(part.sum(axis=0).min() for part in np.split(LOSSES[:t], cut)) for cut in cuts)

    a = 2 / (T - 1)
    eta = sqrt(8 * code_length(T) / T)
    weights = np.array(scalar.play(scalar.fixed_share(N, eta, a), LOSSES))
    assert weights_on("fixed-share:switches=2", LOSSES) == pytest.approx(weights)
    own = (weights * LOSSES).sum(axis=1).cumsum()
    tightness = max((own[t - 1] - best_sequence(t)) / (code_length(t) / eta + eta * t / 8) for t in range(1, T + 1))
    assert run_on("fixed-share:switches=2", LOSSES).verdicts["tightness"][0] == pytest.approx(tightness)


@pytest.mark.parametrize(
    ("spec", "metric", "allowed"),
    [
        ("fpl:rate=actual-loss", "pseudo-regret", lambda s: 2 * sqrt(2 * (s + 1) * LN) + 8 * LN),
        (
            "fpl:rate=actual-loss,tuning=general",
            "pseudo-regret",
            lambda s: (LN + 1) * sqrt(2 * s + 2) + 2 * (LN + 1) ** 2,
        ),
        ("hierarchy:rate=best-loss", "pseudo-regret", lambda s: hierarchy("best-loss", s, LN, T)),
        ("infeasible-per-expert-fpl", "regret", lambda s: sqrt(T * LN) + sqrt(T / LN)),
    ],
)
def test_a_bound_on_a_mean(spec, metric, allowed):
    bound = run_on(spec, LOSSES, replicas=3).summary["matches"][0]["bounds"][0]
    assert (bound["metric"], bound["against"]) == (metric, "informed")
    assert bound["allowed"] == pytest.approx(allowed(LOSSES.sum(axis=0).min()))


@pytest.mark.parametrize("variant", ["additive", "anytime", "multiplicative"])
def test_kalai_vempala_is_tuned_to_minimise_its_bound(variant):
    A, B, D, rounds = 4, 2, 4, 400
    result = run_on(f"kalai-vempala:variant={variant}", random_losses(0, rounds, 4), decisions=arena.GridPaths(1, 1))
    price = 4 * A * D * (1 + log(A))
    allowed = {
        "additive": 2 * sqrt(D * B * A * rounds),
        "anytime": 2 * sqrt(2 * B * A * D * rounds),
        "multiplicative": sqrt(price / (B * rounds)) * result.replicas["best_loss"][0] + sqrt(price * B * rounds),
    }
    assert result.summary["matches"][0]["bounds"][0]["allowed"] == pytest.approx(allowed[variant])


@pytest.mark.parametrize(
    ("spec", "loss", "ratio"),
    [
        ("weighted-majority", "zero-one", lambda own, s, k: own / ((k + s * log(2)) / log(4 / 3))),
        ("aggregating", "square", lambda own, s, k: (own - s) / (k / 2)),
        ("aggregating:rule=average", "square", lambda own, s, k: (own - s) / (2 * k)),
        ("bayes", "log", lambda own, s, k: (own - s) / k),
    ],
)
def test_a_bound_of_the_advice_game(spec, loss, ratio):
    rng = np.random.default_rng(1)
    advice, outcomes = rng.random((T, N)).round(0 if loss == "zero-one" else 9), rng.integers(2, size=T)
    spec += ("," if ":" in spec else ":") + PRIOR
    result = arena.run(masters=spec, adversaries=Recorded(outcomes), experts=AdviceTable(advice), loss=loss, replicas=1)
    rounds = arena.replay(result, replica=0).replicas[0]["rounds"]
    own, totals = (np.cumsum([entry[key] for entry in rounds], axis=0) for key in ("actual_loss", "losses"))
    tightness = max(ratio(own[t], totals[t, i], K[i]) for t in range(T) for i in range(N))
    assert result.verdicts["tightness"][0] == pytest.approx(tightness)
