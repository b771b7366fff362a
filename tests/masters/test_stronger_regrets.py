"""The learners for swap, interval and quantile regret and for few switches, and the false claims near them."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from playing import on_table, random_losses, run_on, verdicts, weights_on
from scipy.integrate import quad
from scipy.stats import norm

import arena
from arena.kernels.games import stationary
from arena.scenario.claims import stated_bounds
from arena.scenario.plan import plan

LOSSES = np.array([(1, 3, 0), (4, 0, 3), (1, 0, 4), (4, 2, 0), (2, 3, 1), (1, 3, 2)]) / 4
HEDGE = (0.209831826, 0.345954195, 0.444213979)
IN_ROUND_7 = {
    "gumbel-fpl:eta=1": HEDGE,
    "shrinking-dartboard:eta=1": HEDGE,
    "optimistic-hedge:eta=1": (0.274068619, 0.274068619, 0.451862762),
    "blum-mansour": (0.273082415, 0.343456766, 0.383460819),
    "regret-matching": (0.093869361, 0.381226128, 0.524904511),
    "regret-matching-plus": (0.198253147, 0.373575860, 0.428170993),
    "coin-betting:anytime=true": (0.235726297, 0.444356084, 0.319917620),
    f"fixed-share:eta=1,alpha={1 / 6}": (0.317300203, 0.287073783, 0.395626014),
    "tsallis-ftrl": (0.241658235, 0.341649943, 0.416691822),
    "gaussian-fpl": (0.244509256, 0.346712706, 0.408778037),
    f"lazy-leader:e={18**-0.5}": (0.205932042, 0.349827939, 0.444240019),
}


@pytest.mark.parametrize("spec", IN_ROUND_7)
def test_the_reference_weights(spec):
    assert weights_on(spec, [*LOSSES, (0, 0, 0)])[6] == pytest.approx(IN_ROUND_7[spec], abs=6e-10)


def test_the_reference_weights_of_coin_betting_for_six_rounds():
    master, game, rng = arena.master("coin-betting"), arena.Game(3, 6), arena.Rng(np.zeros(1, np.uint64), 0)
    state = master.init(game, rng)
    for played in on_table(master, LOSSES):
        state = master.update(state, played.feedback)
    assert master.weights(state, arena.Turn(game, 7, rng))[0] == pytest.approx((0.234592504, 0.431511610, 0.333895887))


def scalar_weights(spec, past, weights, T):
    """From the definitions, given the earlier losses and weights."""
    n, t, totals = len(past[0]), len(past) + 1, np.sum(past, axis=0)
    regrets = [w @ s - s for w, s in zip(weights, past, strict=True)]
    if spec == "blum-mansour":
        chain = np.exp(-2 * math.sqrt(n * math.log(n) / t) * sum(map(np.outer, weights, past)))
        return np.linalg.matrix_power(chain / chain.sum(axis=1, keepdims=True), 2**14)[0]
    if spec == "gaussian-fpl":
        lags = totals / math.sqrt(t / 2)
        return [
            quad(lambda z, i=i: norm.pdf(z) * norm.cdf(np.delete(lags, i) - lags[i] - z).prod(), -9, 9)[0]
            for i in range(n)
        ]
    if spec == "lazy-leader":
        lags, u = totals / math.sqrt(2 * n * T), (np.arange(20_000) + 0.5)[:, None] / 20_000
        return [(1 + np.delete(lags, i) - lags[i] - u).clip(0, 1).prod(axis=1).mean() for i in range(n)]
    mass = {
        "optimistic-hedge": np.exp(-math.sqrt(2 * math.log(n) / T) * (totals + past[-1])),
        "regret-matching": np.maximum(0, sum(regrets)),
        "regret-matching-plus": np.max([sum(regrets[start:], np.zeros(n)) for start in range(t)], axis=0),
    }[spec]
    return mass / mass.sum() if mass.any() else np.full(n, 1 / n)


@pytest.mark.parametrize(
    "spec",
    ["blum-mansour", "gaussian-fpl", "lazy-leader", "optimistic-hedge", "regret-matching", "regret-matching-plus"],
)
@settings(max_examples=4)
@given(seed=st.integers(0, 10**6))
def test_the_last_weights_equal_the_definition(spec, seed):
    weights = weights_on(spec, losses := random_losses(seed, 25, 5))
    assert weights[-1] == pytest.approx(scalar_weights(spec, losses[:-1], weights[:-1], 25), abs=1e-8)


def test_a_chain_that_nearly_falls_apart_has_its_stationary_law():
    chain = np.array([[1, 1e-60, 0], [0, 1, 3e-60], [1, 0, 0]])
    assert stationary(chain.T[:, :, None].copy())[:, 0] == pytest.approx([0.75, 0.25, 0.75e-60], rel=1e-12, abs=0)


@pytest.mark.parametrize("spec", ["gumbel-fpl:eta=1", "gaussian-fpl", "shrinking-dartboard:eta=1", "lazy-leader:e=0.7"])
def test_the_draws_have_the_stated_law(spec):
    """With three experts, so that Gumbel noise of the wrong sign would show: 0.702 in place of 0.665."""
    played = on_table(spec, [(0, 1, 1), (0, 0, 1), (0, 0, 0)], 40_000)[-1].decision
    assert np.bincount(played.choice, minlength=3) / 40_000 == pytest.approx(played.weights[0], abs=0.008)
    assert spec != "gumbel-fpl:eta=1" or played.weights[0, 0] == pytest.approx(0.665, abs=1e-3)


def test_the_dartboard_switches_as_seldom_as_it_should():
    result = run_on("shrinking-dartboard:eta=1", LOSSES, 40_000)
    assert result.matches["actual_switches"][0] == pytest.approx(1.222569529, abs=0.015)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spec", "regret", "bound"), [("shrinking-dartboard", 515, 55.85), ("lazy-leader", 494, 126.5)]
)
def test_an_adaptive_adversary_defeats_a_lazy_learner(spec, regret, bound):
    result = arena.run(masters=spec, adversaries=["chaser:noise=0", "alternating"], replicas=400)
    assert result.matches["actual_switching-cost:c=1"][0] == pytest.approx(regret, rel=0.05)
    assert "oblivious" in verdicts(result)["With switching costs"]["reason"]
    assert verdicts(result, 1)["With switching costs"]["allowed"] == pytest.approx(bound, abs=0.01)
    assert not result.violated


N, T = 5, 400


@pytest.mark.parametrize(
    ("spec", "name", "value"),
    [
        ("regret-matching", "Regret matching", 40),
        ("regret-matching-plus", "On every interval", 40),
        ("blum-mansour", "Swap regret", (2000 * math.log(5)) ** 0.5),
        ("blum-mansour:rate=static", "Swap regret", (1000 * math.log(5)) ** 0.5),
        ("coin-betting", "Best expert", (1200 * (3 + math.log(5))) ** 0.5),
        ("coin-betting:anytime=true", "Median expert", (800 * math.log(80)) ** 0.5),
        ("tsallis-ftrl", "Tsallis entropy", 40 * (5**0.5 - 1) ** 0.5),
        ("gaussian-fpl", "Gaussian noise", 40 * math.log(5) ** 0.5),
        ("fixed-share:tuning=interval", "On every interval", (200 * (1 + math.log(1600))) ** 0.5),
        ("lazy-leader:c=3", "Switches", 2000 / 8000**0.5),
    ],
)
def test_the_value_of_each_bound(spec, name, value):
    bounds = stated_bounds(plan(arena.Scenario(masters=spec, adversaries="drift", experts=N, rounds=T)).matches[0])
    final = type("Final", (), {"round": T, "experts": N})
    assert next(bound for bound in bounds if bound.name == name).allowed(final) == pytest.approx(value, rel=1e-4)


def test_the_bounds_by_paths():
    found, H, weights = (
        verdicts(run_on("optimistic-hedge:eta=1", LOSSES)),
        0,
        weights_on("optimistic-hedge:eta=1", LOSSES),
    )
    ratios = []
    for t in range(1, 7):
        H += np.ptp(LOSSES[t - 1] - (LOSSES[t - 2] if t > 1 else 0)) ** 2
        regret = (weights * LOSSES)[:t].sum() - LOSSES[:t].sum(axis=0).min()
        W = sum(abs(b - a).sum() ** 2 for a, b in itertools.pairwise(weights[:t]))
        ratios.append((regret / (math.log(3) + H / 8), (regret + W / 4) / (math.log(3) + H / 4)))
    assert [each["tightness"] for each in found.values()] == pytest.approx(np.max(ratios, axis=0))


def test_no_regret_does_not_mean_no_swap_regret():
    class Cycling(arena.Master):
        randomised = False

        def decide(self, state, turn):
            return arena.Decision(choice=turn.round - 1)

    row = run_on(Cycling(), [(0.5, 0, 1), (1, 0.5, 0), (0, 1, 0.5)], metrics="swap").matches.row(0, named=True)
    assert (row["actual_regret"], row["actual_swap"]) == (0, 1.5)


def test_measures_on_draws_do_not_average_to_those_on_weights():
    row = run_on("hedge:eta=1e-12", [(1, 0), (0, 1)], 20_000, metrics=["swap", "switches"]).matches.row(0, named=True)
    measured = [row[f"{form}_{name}"] for name in ("swap", "switches") for form in ("expected", "actual")]
    assert measured == pytest.approx([0, 0.5, 0, 0.5], abs=0.015)


def test_small_regret_does_not_mean_small_interval_regret():
    masters = ["hedge:rate=static", "regret-matching", "regret-matching-plus"]
    table = run_on(masters, [(0, 1)] * 500 + [(1, 0)] * 500, metrics="interval").matches
    assert [table["expected_regret"][0], *table["expected_interval"]] == pytest.approx(
        [0.5, 490.94, 500, 1.33], abs=0.01
    )


def test_optimism_is_not_free():
    result = run_on(f"optimistic-hedge:eta={(8 * math.log(2) / 1000) ** 0.5}", [(0, 1), (1, 0)] * 500)
    assert result.matches["expected_regret"][0] == pytest.approx(27.87, abs=0.01)
