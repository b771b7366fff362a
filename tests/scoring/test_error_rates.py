"""Statistical verdicts err no more often than they say, and intervals cover as often as they say."""

import math

import numpy as np
import pytest
from playing import run_on, verdicts
from scipy.stats import binom

import arena
from adversaries.table import Table
from arena.audit.law_check import LawCheck, contradiction
from arena.rules.kinds import with_protocol
from arena.scoring import means
from arena.scoring.statistics import estimate, mean_limits


def uniform(*bounds):
    methods = {"weights": lambda _, totals, turn: arena.softmax(0 * totals), "bounds": lambda *_: list(bounds)}
    return type("Uniform", (arena.TotalsMaster,), methods)()


def test_a_run_shares_its_error_rate_among_all_bounds_and_matches():
    never = arena.Bound("never", lambda s: 9, kind="tail", delta=0.5)
    masters = [uniform(never, never, arena.Bound("sure", lambda s: 9)), uniform(never, never, never)]
    result = run_on(masters, [(0, 1)], replicas=100, error_rate=0.2)
    spent = 0.2 / 2 / 5
    assert verdicts(result, 1)["never"]["high"] == pytest.approx(1 - spent ** (1 / 100))


@pytest.mark.slow
def test_many_tight_bounds_at_once_keep_the_error_rate():
    """Each round's draw has its own claim, which is true by a hair."""

    def claim(round):
        def keep(memo, s):
            return s.last.actual[:, None] if s.round == round else memo

        return arena.Bound("b", lambda s: 0.5, kind="tail", delta=0.5001, fold=keep, observed=lambda s: s.memo)

    master = uniform(*map(claim, range(1, 13)))
    erred = [run_on(master, [(0, 1)] * 12, 100, seed=seed, error_rate=0.4).violated for seed in range(40)]
    assert 0 < sum(erred) <= 0.4 * 40


@pytest.mark.parametrize("experts", [2, 40])
def test_a_verdict_on_the_pseudo_regret_shares_its_error_rate_among_the_experts(experts):
    def verdict(allowed):
        bound = arena.Bound("b", lambda s: allowed, kind="mean", metric=arena.metric("pseudo-regret"))
        return means.judge_mean(bound, with_protocol(arena.Game(experts, 1)), 1000, sample, sample).test(1000, 0.03)

    sample = means.Sample.of(np.tile([[0.0], [1.0]], (500, experts)))
    low, high = mean_limits(1000, 0.5, 0.25, -1, 1, 0.01 / experts)
    said = [verdict(limit + step) for limit in (low, high) for step in (-1e-6, 1e-6)]
    assert said == ["violated", "undecided", "undecided", "holds"]


def test_a_verdict_on_the_regret_uses_the_whole_range_of_the_excess():
    def verdict(shift):
        bound = arena.Bound("b", lambda s: 2 * s.best + shift, kind="mean")
        excess = means.Sample.of(regrets - 2 * 0.25 - shift)
        return means.judge_mean(bound, with_protocol(arena.Game(2, 1)), 1000, means.Sample.of(regrets), excess).test(
            1000, 0.03
        )

    regrets = np.tile([[0.0], [1.0]], (500, 1))
    low, high = mean_limits(1000, 0, 0.25, -3, 1, 0.03)
    said = [verdict(limit + step) for limit in (low, high) for step in (-1e-6, 1e-6)]
    assert said == ["violated", "undecided", "undecided", "holds"]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_formula_at_uncertain_totals_decides_nothing_until_they_are_known(sign):
    """The regret is known closely, but the formula is steep, and the claim is exactly tight."""
    bound = arena.Bound("b", lambda s: sign * 100 * (s.best - 0.5), kind="mean", metric=arena.metric("pseudo-regret"))
    regret = means.Sample.of(np.zeros((1000, 2)))
    for mean in (0.49, 0.51):
        totals = means.Sample.of(np.tile((np.arange(1000) < 1000 * mean)[:, None], 2).astype(float))
        test = means.judge_mean(bound, with_protocol(arena.Game(2, 1)), 1000, regret, totals).test
        assert (test(1000, 0.05), test(10**6, 0.05)) == (
            "undecided",
            "holds" if sign * (mean - 0.5) > 0 else "violated",
        )


def test_the_interval_of_a_mean_covers():
    samples = np.random.default_rng(0).normal(3, 2, (4000, 5))
    assert np.mean([found["low"] < 3 < found["high"] for found in map(estimate, samples)]) == pytest.approx(
        0.95, abs=0.01
    )


@pytest.mark.slow
def test_the_limits_of_a_far_tail_cover():
    truth, table = binom.sf(26, 30, 0.5), Table(losses=[(0, 1)] * 30)
    scenarios = (
        arena.Scenario(masters=uniform(), adversaries=table, replicas=2000, seed=8 * seed) for seed in range(40)
    )
    found = [arena.estimate_tail(scenario, 12) for scenario in scenarios]
    assert all(each["reliable"] and each["high"] < 1.25 * each["low"] for each in found)
    assert sum(each["low"] < truth < each["high"] for each in found) >= 35
    spread = np.std([each["probability"] for each in found])
    assert np.mean([each["standard_error"] for each in found]) == pytest.approx(spread, rel=0.35)


def evidence(gaps, variance):
    check = LawCheck(arena.Game(2, 100), len(gaps))
    check.sums[0] = gaps, np.full(len(gaps), variance)
    return check.evidence()


def test_a_true_law_raises_no_alarm_and_each_kind_of_gap_does():
    rng = np.random.default_rng(0)
    fair = rng.binomial(100, 0.5, (300, 400)) - 50.0
    assert not any(contradiction([evidence(gaps[:200], 25), evidence(gaps[200:], 25)]) for gaps in fair)
    assert not contradiction([evidence(np.array([30.0]), 25)])  # 6 standard deviations, or 1e-9.
    drifting, wide, wild = fair[0] + 2.2, 1.5 * fair[0], np.r_[fair[0], 56]
    assert all(contradiction([evidence(gaps, 25)]) for gaps in (drifting, -drifting, wide, wild))
    assert math.isclose(evidence(drifting, 25)["sums"][0][0], drifting.sum())
