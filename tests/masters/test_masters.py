import itertools
from functools import partial
from math import exp, inf, log

import attrs
import numpy as np
import pytest
import scalar
from hypothesis import given, settings, strategies as st
from playing import SIX_ROUNDS, expected_loss, on_table, random_losses, rounds_of, run_on, target, verdicts, weights_on

import arena
from adversaries.recorded import Recorded
from arena.experts.constant import AdviceTable
from arena.masters.hedge_rates import RATES
from arena.masters.squint import log_evidence
from arena.plugins import registry
from arena.worst_cases.play import Sequences, score

N, T = 4, 60
UNEQUAL = [0.7, 1.6, 1.9, 4.0]
FPL_RATES = list(itertools.product(("static", "time", "self-confident", "best-loss"), ("general", "uniform")))
SCALAR = {
    **{f"fpl:rate={r},tuning={t}": partial(scalar.fpl, [log(N)] * N, r, t, T) for r, t in FPL_RATES},
    **{
        f"fpl:rate={r},tuning={t},complexities={UNEQUAL}": partial(scalar.fpl, UNEQUAL, r, t, T)
        for r, t in [*FPL_RATES, ("static", "expert")]
    },
    **{
        f"hierarchy:rate={r},feed=expected,complexities={UNEQUAL}": partial(scalar.hierarchy, UNEQUAL, r, T)
        for r in ("time", "self-confident", "best-loss")
    },
    **{f"hedge:rate={rate}": partial(scalar.hedge, N, rate, T) for rate in RATES},
    "hedge:eta=0.7": partial(scalar.hedge, N, 0.7, T),
    "ftl": partial(scalar.hedge, N, inf, T),
    "randomised-weighted-majority:beta=0.6": partial(scalar.hedge, N, -log(0.6), T),
    "adahedge": partial(scalar.flipflop, N, flips=False),
    "flipflop": partial(scalar.flipflop, N, flips=True),
    "squint": partial(scalar.by_regrets, N, scalar.squint),
    "adanormalhedge": partial(scalar.by_regrets, N, scalar.adanormalhedge),
    "ml-poly": partial(scalar.by_regrets, N, scalar.ml_poly),
    "ml-prod": partial(scalar.by_regrets, N, scalar.ml_prod),
    "ml-prod:eta=0.3": partial(scalar.by_regrets, N, partial(scalar.ml_prod, fixed=0.3)),
    "boa": partial(scalar.by_regrets, N, scalar.boa),
    "boa:eta=0.3": partial(scalar.by_regrets, N, partial(scalar.boa, fixed=0.3)),
    "fixed-share:eta=0.8,alpha=0.1": partial(scalar.fixed_share, N, 0.8, 0.1),
    "fixed-share:eta=0.8,alpha=0.1,share=all": partial(scalar.fixed_share, N, 0.8, 0.075),
}
LOSS_GAME_MASTERS = [
    n
    for n in registry.entries("master")
    if n not in ("outside", "kalai-vempala") and not arena.master(n).refusal(arena.Game(2, 9))
]
ANY_SIZE = sorted({*LOSS_GAME_MASTERS, *(spec for spec in SCALAR if "complexities" not in spec)})


@pytest.mark.parametrize("spec", SCALAR)
@settings(max_examples=3)
@given(seed=st.integers(0, 10**6))
def test_weights_equal_the_scalar_version(spec, seed):
    losses = random_losses(seed, T, N)
    assert weights_on(spec, losses) == pytest.approx(np.array(scalar.play(SCALAR[spec](), losses)), abs=1e-9)


@pytest.mark.parametrize(
    ("spec", "reference"),
    {
        "ftl": 5.25,
        "hedge:rate=static": 3.339537,
        "hedge:rate=time": 3.289753,
        "hedge:rate=doubling": 3.355404,
        "hedge:rate=self-confident": 3.099634,
        "hedge:rate=best-loss": 2.929492,
        "adahedge": 3.519491,
        "flipflop": 4.543782,
        "squint": 2.900845,
        "adanormalhedge": 3.680644,
        "ml-poly": 3.891460,
        "ml-prod": 3.058842,
        "boa": 3.047563,
    }.items(),
)
def test_six_round_reference_losses(spec, reference):
    assert expected_loss(spec, SIX_ROUNDS) == pytest.approx(reference, abs=5e-7)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("design", "best", "regrets"),
    [
        (1, 499.5, [499.75, 9.5479, 12.8867, 13.1703, 31.6728]),
        (2, 499, [0.5, 10.2410, 13.0424, 13.3841, 0.5]),
        (3, 492, [0.5, 13.5047, 14.4093, 14.6600, 0.5]),
        (4, 468, [0.5, 11.7643, 7.1198, 1.4723, 0.5]),
    ],
)
def test_the_four_experiments_of_the_adahedge_paper(design, best, regrets):
    masters = ["ftl", "hedge:rate=static", "hedge:rate=time", "adahedge", "flipflop"]
    result = arena.run(masters=masters, adversaries=f"adahedge-design:design={design}", replicas=1)
    assert result.replicas["expected_regret"].to_list() == pytest.approx(regrets, abs=5e-5)
    assert set(result.replicas["best_loss"]) == {best}
    assert not result.violated


@pytest.mark.slow
@pytest.mark.parametrize("spec", [spec for spec in ANY_SIZE if spec != "minimax"])  # The games are past its limit.
def test_sure_bounds_hold_on_every_short_binary_sequence_and_on_random_ones(spec):
    is_noisy, rng = target(spec, arena.Game(2, 20)).repeats > 1, np.random.default_rng(0)
    every = np.array(list(itertools.product((0.0, 1.0), repeat=6 if is_noisy else 12)))
    for candidates in (
        every.reshape(len(every), -1, 2),
        every.reshape(len(every), -1, 3),
        rng.random((20, 150, 6)) ** 4,
    ):
        attacked = target(spec, arena.Game(candidates.shape[2], 20)).in_game(rounds=candidates.shape[1])
        sure = [each for each in attacked.claims.values() if each.kind == "sure" and attacked.strongest_sight(each)]
        bounds, keys = [arena.Bound("regret", lambda s: 1, kind="mean"), *sure], np.arange(attacked.repeats, dtype="u8")
        regret, *others = score(attacked, bounds, "oblivious", Sequences(candidates, len(keys)), keys, len(candidates))
        assert (abs(regret.value) <= candidates.shape[1]).all()
        assert all(scores.fitness.max() <= 0 for scores in others if scores)


@pytest.mark.parametrize("spec", ANY_SIZE)
@pytest.mark.parametrize("experts", [1, 3])
def test_one_expert_or_equal_experts_give_no_regret(spec, experts):
    result = run_on(spec, np.repeat(random_losses(1, 20, 1), experts, axis=1), replicas=2)
    assert result.replicas["actual_regret"].to_list() == pytest.approx([0, 0], abs=1e-12)
    assert not result.violated


@pytest.mark.parametrize(
    "spec", ["squint", "adanormalhedge", "ml-poly", "ml-prod", "ml-prod:eta=0.4", "boa", "boa:eta=0.4"]
)
def test_second_order_bounds_survive_sleep(spec):
    result = arena.run(masters=spec, adversaries="greedy", experts=4, rounds=150, replicas=100, deadline=1, latency=1)
    assert set(result.verdicts["verdict"]) == {"holds"}


def test_hedge_does_not_underflow():
    losses = [(1, 1)] * 1000 + [(0, 1), (0, 0)]
    assert weights_on("hedge:eta=1", losses)[-1] == pytest.approx([0.731059, 0.268941], abs=5e-7)


def test_squints_integral_is_stable_far_from_zero():
    R, V = np.array([[-5000.0, 3000.0, 40.0, 0.0, 0.01]]), np.array([[5000.0, 3000.0, 1e5, 0.0, 1.1e-4]])
    eta = (np.arange(10**6) + 0.5) / 2e6
    reference = [np.logaddexp.reduce(eta * r - eta**2 * v) - log(2e6) for r, v in zip(R[0], V[0], strict=True)]
    assert log_evidence(R, V)[0] == pytest.approx(reference, abs=1e-6)


@pytest.mark.parametrize("spec", ["adahedge", "flipflop"])
def test_scale_free_masters_ignore_scale_and_shift(spec):
    losses = random_losses(3, 40, 3)
    assert weights_on(spec, 0.2 + losses / 8) == pytest.approx(weights_on(spec, losses), abs=1e-9)


def test_fixed_share_is_measured_against_the_best_sequence():
    losses = random_losses(5, 7, 3)
    paths = (path for path in itertools.product(range(3), repeat=7) if np.count_nonzero(np.diff(path)) <= 2)
    best = min(losses[range(7), path].sum() for path in paths)
    bound = verdicts(run_on("fixed-share:switches=2", losses))["Best sequence with 2 switches"]
    assert bound["observed"] == pytest.approx(expected_loss("fixed-share:switches=2", losses) - best)


@pytest.mark.parametrize("spec", ["fpl", "hedge", "hierarchy:complexities=log", "squint"])
def test_draws_follow_the_exact_weights(spec):
    last = on_table(spec.replace("hierarchy:", "hierarchy:feed=expected,"), random_losses(2, 8, 5), replicas=40_000)[-1]
    weights, counts = last.decision.weights[0], np.bincount(last.decision.choice, minlength=5)
    assert ((counts - 40_000 * weights) ** 2 / (40_000 * weights)).sum() < 20  # Chi-square, 4 degrees of freedom.


def test_deterministic_majority_errs_always_while_fpl_stays_sublinear():
    game = {"adversaries": "opposer", "experts": "constant:value=[0,1]", "replicas": 50}
    result = arena.run(masters=["weighted-majority", "fpl"], sweep={"rounds": [10, 100, 1000]}, **game)
    majority = result.replicas.filter(master="weighted-majority")
    assert (majority["actual_loss"] == majority["rounds"]).all()
    assert (majority["best_loss"] <= majority["rounds"] / 2).all()
    assert set(result.verdicts["verdict"]) == {"holds"}
    assert result.growth["exponent"].to_list() == pytest.approx([1, 0.5], abs=0.1)


def advised(master, loss, advice, outcomes):
    return rounds_of(masters=master, adversaries=Recorded(outcomes), experts=AdviceTable(advice), loss=loss)


def test_weighted_majority_follows_the_weighted_plurality():
    rng = np.random.default_rng(0)
    advice, outcomes, weights = rng.integers(3, size=(50, 5)), rng.integers(3, size=50), np.ones(5)
    for played, votes, outcome in zip(
        advised("weighted-majority:beta=0.7", None, advice, outcomes), advice, outcomes, strict=True
    ):
        support = np.bincount(votes, weights, 3)
        assert support[int(played.decision.prediction[0])] == pytest.approx(support.max())
        weights[votes != outcome] *= 0.7


def test_the_aggregating_algorithm_substitutes_on_any_range():
    rng = np.random.default_rng(0)
    advice, outcomes, totals = rng.random((30, 3)), rng.random(30), [0.0] * 3
    rounds = advised("aggregating", "square:low=-2,high=6", 8 * advice - 2, 8 * outcomes - 2)
    for played, x, y in zip(rounds, advice, outcomes, strict=True):
        w = scalar.exponential(2, totals)
        G = [-log(sum(wi * exp(-2 * (xi - end) ** 2) for wi, xi in zip(w, x, strict=True))) / 2 for end in (0, 1)]
        assert played.decision.prediction[0] == pytest.approx(8 * (0.5 + (G[0] - G[1]) / 2) - 2)
        totals = scalar.add(totals, (x - y) ** 2)


def test_the_plain_average_at_the_substitution_rate_is_caught():
    @attrs.frozen
    class TooFast(type(arena.master("aggregating"))):
        eta = 2.0

    game = {"adversaries": "opposer", "experts": "constant:value=[0,1]", "loss": "square", "rounds": 200, "replicas": 1}
    result = arena.run(masters=["aggregating", "aggregating:rule=average", TooFast(rule="average")], **game)
    assert result.verdicts["verdict"].to_list() == ["holds", "holds", "violated"]
