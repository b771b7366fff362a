import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, strategies as st
from playing import run_on, transcript, verdicts, weights_on
from scipy.stats import binom

import arena
from adversaries.table import Table
from arena.results.comparisons import fit
from arena.scenario.claims import bounds_of
from arena.scenario.plan import plan
from arena.scoring import curves
from arena.scoring.facts import Observations, facts_of
from arena.scoring.inequalities import tail_probabilities
from arena.scoring.statistics import mean_limits, quantile_ranks, spent_at
from arena.scoring.verdicts import tail_verdict

ALTERNATING = {"masters": "fpl:rate=time,tuning=uniform", "adversaries": "alternating"}


def claiming(*bounds):
    """Tosses a fair coin, and claims the given bounds."""

    class Claimant(arena.TotalsMaster):
        def weights(self, totals, turn):
            return [0.5, 0.5]

        def bounds(self, game):
            return list(bounds)

    return Claimant()


def test_a_planted_fault_is_violated_with_status_1(cli, tmp_path):
    (tmp_path / "faulty.py").write_text(
        "from arena.masters.fpl import FPL\n"
        "class Laggard(FPL):\n"
        "    def update(self, state, feedback):\n"
        "        return state._replace(totals=state.totals - feedback.losses)\n"
    )
    done = cli("run --master faulty.py:Laggard --adversary bernoulli:p=[0.1,0.9] --rounds 200 --replicas 5 --json")
    bound = done.json["matches"][0]["bounds"][0]
    assert (done.status, bound["verdict"], bound["expert"]) == (1, "violated", 0)
    assert bound["tightness"] > 1
    assert f"replica {bound['replica']}, round {bound['round']}" in bound["reason"]


def test_a_sure_bound_is_checked_for_every_replica_round_and_expert():
    game = {"adversaries": lambda rng: rng.uniform(2), "rounds": 6}
    match = plan(arena.Scenario(masters="ftl", **game)).matches[0]
    marked = sum(played.move[0, 1] for played in transcript(match, range(16_389, 16_390))[:3])

    def allowed(s):
        return np.where((s.totals == marked) & (s.round == 3), -9, 99.0)

    bounds = arena.Bound("dip", allowed), arena.Bound("at the end", allowed, anytime=False)
    found = verdicts(arena.run(masters=claiming(*bounds), replicas=16_384 + 8, **game))
    assert [found["dip"][key] for key in ("verdict", "replica", "round", "expert")] == ["violated", 16_389, 3, 1]
    assert found["at the end"]["verdict"] == "holds"


@pytest.mark.parametrize(("allowed", "verdict"), [(50.0, "holds"), (50 - 4e-8, "holds"), (50 - 6e-8, "violated")])
def test_the_rounding_allowance(allowed, verdict):
    claim = arena.Bound("claim", lambda s: allowed, anytime=False)
    assert verdicts(run_on(claiming(claim), [(0, 1)] * 100))["claim"]["verdict"] == verdict


def test_tightness_is_the_largest_ratio_and_null_where_nothing_is_allowed():
    bounds = arena.Bound("flat", lambda s: 4), arena.Bound("zero", lambda s: 0, observed=lambda s: 0 * s.best)
    found = verdicts(run_on(claiming(*bounds), [(0, 1)] * 4 + [(1, 0)] * 4))
    assert (found["flat"]["tightness"], found["zero"]["tightness"]) == (0.5, None)


def test_a_formula_of_the_wrong_shape_is_named():
    with pytest.raises(arena.PlayerFault, match="stated the bound 'flat' with sides of shape"):
        run_on(claiming(arena.Bound("flat", lambda s: s.best[:, 0])), [(0, 1)], replicas=3)


@pytest.mark.parametrize(
    ("allowed", "replicas", "verdict"), [(11, 4000, "holds"), (9, 4000, "violated"), (11, 20, "undecided")]
)
def test_mean_verdicts(allowed, replicas, verdict):
    master = claiming(arena.Bound("claim", lambda s: allowed, kind="mean"))
    found = verdicts(run_on(master, [(0, 1)] * 20, replicas))["claim"]
    assert found["verdict"] == verdict
    assert verdict != "undecided" or replicas < found["replicas_needed"] < 4000


@pytest.mark.parametrize(
    ("allowed", "replicas", "verdict"), [(18, 2000, "holds"), (11, 2000, "violated"), (18, 20, "undecided")]
)
def test_tail_verdicts(allowed, replicas, verdict):
    result = run_on(claiming(arena.Bound("claim", lambda s: allowed, kind="tail", delta=0.01)), [(0, 1)] * 20, replicas)
    found = verdicts(result)["claim"]
    assert (found["verdict"], found["exceedances"]) == (verdict, (result.replicas["actual_regret"] > allowed).sum())
    assert verdict != "undecided" or 400 < found["replicas_needed"] < 700


@pytest.mark.parametrize(("ratio", "wrong"), [(0.999, "violated"), (1.001, "holds")])
@pytest.mark.parametrize("delta", [0.2, 0.01])
def test_tail_verdicts_are_calibrated_at_the_boundary_over_many_looks(ratio, wrong, delta):
    rng, sizes, studies, error_rate = (
        np.random.default_rng(0),
        np.array([500, 1000, 2000, 4000, 8000, 16_000]),
        1500,
        0.1,
    )
    counts = rng.binomial(np.diff(sizes, prepend=0), ratio * delta, (studies, len(sizes))).cumsum(axis=1)
    erred = np.zeros(studies, bool)
    for look, size in enumerate(sizes.tolist()):
        alpha = spent_at(look + 1, error_rate, 1)
        said = {
            hits: tail_verdict(lambda *_, k=hits: (k, k), size, delta, alpha, 0.5)["verdict"]
            for hits in set(counts[:, look].tolist())
        }
        erred |= [said[hits] == wrong for hits in counts[:, look]]
    assert 0.02 < erred.mean() <= error_rate


@pytest.mark.slow
@pytest.mark.parametrize(("ratio", "wrong"), [(1.001, "violated"), (0.999, "holds")])
def test_whole_runs_are_calibrated_at_the_boundary(ratio, wrong):
    claim = arena.Bound("claim", lambda s: 0.5, kind="tail", delta=ratio * 0.5)
    said = [
        verdicts(run_on(claiming(claim), [(0, 1)], 200, seed=seed, error_rate=0.3))["claim"]["verdict"]
        for seed in range(30)
    ]
    assert said.count(wrong) <= 0.3 * 30
    assert "undecided" in said


def test_a_second_look_spends_less():
    game = {"rounds": 5, "deltas": 0.1, **ALTERNATING}
    fresh, extended = arena.run(replicas=300, **game), arena.resume(arena.run(replicas=100, **game), replicas=300)
    assert fresh.digest == extended.digest
    assert verdicts(extended)["Azuma"]["high"] > verdicts(fresh)["Azuma"]["high"]


@pytest.mark.parametrize("p", [0.002, 0.05, 0.5])
@pytest.mark.parametrize("count", [20, 500, 20_000])
def test_limits_on_a_mean_cover_skewed_data(p, count):
    hits = np.arange(count + 1)
    low, high = mean_limits(count, hits / count, hits / count * (1 - hits / count), 0, 1, 0.05)
    chance = binom.pmf(hits, count, p)
    assert chance[low > p].sum() <= 0.05
    assert chance[high < p].sum() <= 0.05
    assert chance @ (high - low) < 10 * math.sqrt(p * (1 - p) / count) + 14 / count


@given(st.integers(1, 3000), st.sampled_from(curves.LEVELS))
def test_quantile_limits_are_exact(count, level):
    low, _, high = quantile_ranks(count, level, 0.025)
    assert binom.cdf(low - 1, count, level) <= 0.025 + 1e-12 < binom.cdf(low, count, level) + 2e-12
    assert binom.sf(high - 1, count, level) <= 0.025 + 1e-12


def test_quantiles_from_histograms_agree_with_the_sample():
    result = arena.run(masters="fpl", adversaries="alternating", rounds=50, replicas=20_000)
    regrets = result.replicas["actual_regret"].to_numpy()
    for row in result.quantiles.filter(round=50).iter_rows(named=True):
        exact = np.quantile(regrets, row["level"], method="inverted_cdf")
        assert row["value"] == pytest.approx(exact, rel=1 / 128)
        assert row["low"] <= exact <= row["high"]


@pytest.mark.parametrize(
    ("name", "allowed"),
    [
        ("Chernoff-Hoeffding", math.sqrt(3 * 200 * math.log(200))),
        ("Azuma", math.sqrt(400 * math.log(100) / 2)),
        ("Freedman", math.sqrt(2 * 100 * math.log(100)) + 2 * math.log(100) / 3),
        ("Freedman, linear", 0.25320687 * (math.e - 2) * 60 + math.log(100) / 0.25320687),
        ("Theorem 6(ii) with Azuma", 2 * math.sqrt(800 * math.log(2)) + math.sqrt(200 * math.log(100))),
    ],
)
def test_what_each_inequality_allows(name, allowed):
    match = plan(arena.Scenario(rounds=400, deltas=0.01, **ALTERNATING)).matches[0]
    tally = SimpleNamespace(round=400, expected=200, variance=60, rivals=lambda _: 190)
    bound = next(bound for bound in bounds_of(match) if bound.name == name)
    assert bound.allowed(tally) == pytest.approx(allowed, rel=1e-7)
    probabilities = tail_probabilities(match, facts_of(match.master, Observations()), allowed, 200)
    assert probabilities.get(name, 0.01) == pytest.approx(0.01)


def test_freedman_claims_nothing_past_its_variance_budget():
    game = {"masters": claiming(), "adversaries": Table(losses=[(0, 1)] * 100), "replicas": 2000, "deltas": 0.1}
    inside, past = (verdicts(arena.run(variance_budget=b, **game))["Freedman"] for b in (25, 1))
    assert past["exceedances"] == 0 < inside["exceedances"]


def test_markov_counts_exceedances_at_both_limits_of_the_mean():
    result = run_on(claiming(), [(0, 1)] * 2, replicas=4000, deltas=0.6)
    found = verdicts(result)["Markov"]
    assert (found["verdict"], found["exceedances"]) == ("holds", (result.replicas["actual_loss"] == 2).sum())
    few = run_on(claiming(), [(0, 1)] * 2, replicas=12, deltas=0.6)
    assert verdicts(few)["Markov"]["exceedances"] == (few.replicas["actual_loss"] > 0).sum()


@pytest.mark.slow
@pytest.mark.parametrize(("exceed", "exact"), [(60, 6.76976e-5), (110, 1.17810e-12)])
def test_far_tails_on_the_alternating_sequence(cli, exceed, exact):
    found = cli(
        f"tail --master fpl --adversary alternating --experts 2 --rounds 1000 --replicas 10000 --exceed {exceed} --json"
    ).json
    assert found["probability"] == pytest.approx(exact, rel=0.1)
    assert found["low"] < found["probability"] < found["high"]
    assert found["reliable"]
    assert all(bound["probability"] > exact for bound in found["bounds"])


@pytest.mark.slow
@pytest.mark.parametrize("of", ["deviation", "regret"])
def test_far_tails_agree_with_plain_simulation_against_the_chaser(of):
    scenario = arena.Scenario(masters="fpl", adversaries="chaser", experts=3, rounds=100, replicas=8000)
    plain = arena.run(scenario, replicas=100_000, seed=9, workers=1).replicas
    values = plain["actual_regret"] if of == "regret" else plain["actual_loss"] - plain["expected_loss"]
    exceed = values.quantile(0.99)
    assert arena.estimate_tail(scenario, exceed, of)["probability"] == pytest.approx(
        (values >= exceed).mean(), rel=0.12
    )


def test_a_far_tail_of_the_regret_equals_its_exact_convolution():
    losses = [(t % 2, 1 - t % 2) for t in range(120)]
    law = np.ones(1)
    for p in (weights_on("hedge", losses) * losses).sum(axis=1):
        law = np.convolve(law, [1 - p, p])
    found = arena.estimate_tail(
        arena.Scenario(masters="hedge", adversaries=Table(losses=losses), replicas=8000), 40, "regret"
    )
    assert found["probability"] == pytest.approx(law[100:].sum(), rel=0.1)


@pytest.mark.parametrize(("replicas", "exceed", "warning"), [(50, 15, "Too few paths"), (500, 80, "No path")])
def test_a_far_tail_says_when_it_cannot_be_trusted(replicas, exceed, warning):
    found = arena.estimate_tail(arena.Scenario(rounds=50, replicas=replicas, **ALTERNATING), exceed)
    assert not found["reliable"]
    assert warning in found["warning"]


@pytest.mark.parametrize(
    ("master", "adversary", "reason"),
    [
        ("fpl:draws=once", "alternating", "draws other than"),
        ("hierarchy", "chaser", "draws other than"),
        ("fpl", "clairvoyant", "sees this round's draw"),
        ("infeasible-fpl", "chaser", "after it has seen"),
        ("per-expert-fpl", "chaser", "gives no law"),
        ("fpl:play=weights", "chaser", "does not draw"),
    ],
)
def test_tilting_is_refused_where_it_is_not_valid(cli, master, adversary, reason):
    done = cli(f"tail --master {master} --adversary {adversary} --exceed 5")
    assert (done.status, reason in done.err) == (2, True)


def test_a_sweep_gives_a_tidy_table_and_exponents(cli):
    run = cli(
        "run --master ftl --master hedge:rate=static --adversary alternating --replicas 2 --json",
        "--sweep rounds=50,200,800 --sweep master.play=draw,weights",
    ).json
    result = arena.load(run["run"])
    assert result.matches.select("master", "rounds", "master.play").n_unique() == len(result.matches) == 12
    assert len(result.replicas.filter(rounds=200)) == 8
    assert result.growth.filter(master="ftl")["exponent"].to_list() == pytest.approx([1, 1], abs=0.01)
    assert result.growth.filter(master="hedge:rate=static")["exponent"].to_list() == pytest.approx([0.5, 0.5], abs=0.03)


def test_the_interval_of_an_exponent_covers():
    rng = np.random.default_rng(0)
    fits = [fit({t: t**0.5 * rng.exponential(size=200) for t in (10, 1000)}) for _ in range(400)]
    assert 0.92 < np.mean([each["low"] < 0.5 < each["high"] for each in fits]) < 0.98


def test_a_tournament_is_paired_and_lists_who_cannot_play():
    masters = ["hedge:eta=0.3", "hedge:eta=0.31", "bayes"]
    result = arena.run(masters=masters, adversaries=["small-gap", "alternating"], experts=3, rounds=100, replicas=200)
    first, second = result.summary["tournament"]["overall"]
    by_master = [result.replicas.filter(master=row["master"])["expected_regret"] for row in (first, second)]
    difference = by_master[1] - by_master[0]
    behind = second["behind_first"]
    assert (behind["mean"], behind["standard_error"]) == pytest.approx((difference.mean(), difference.std() / 200**0.5))
    assert behind["high"] - behind["low"] == pytest.approx(2 * 1.971957 * behind["standard_error"])
    assert 0 < second["behind_first"]["standard_error"] < first["regret"]["standard_error"] / 10
    reasons = " ".join(pair["reason"] for pair in result.summary["skipped"])
    assert (len(result.summary["skipped"]), "log loss" in reasons, "2 experts" in reasons) == (4, True, True)


@pytest.mark.slow
@pytest.mark.parametrize(("exceed", "exact"), [(5, 5.539e-3), (7, 9.3e-5)])
def test_a_far_tail_that_the_tilt_alone_cannot_reach(exceed, exact):
    scenario = arena.Scenario(masters="fpl", adversaries="bernoulli:p=0.05", rounds=60, replicas=30_000)
    found = arena.estimate_tail(scenario, exceed, "regret")
    assert found["probability"] == pytest.approx(exact, rel=0.25)


def test_one_draw_with_a_rate_on_the_actual_loss_has_no_expected_loss():
    result = run_on("fpl:rate=actual-loss,draws=once", [(0, 1)] * 5)
    assert result.summary["matches"][0]["expected_regret"] is None
    assert set(result.verdicts["verdict"]) == {"not-applicable"}


def test_bounds_that_could_not_be_checked_as_stated_are_refused():
    with pytest.raises(arena.InputError, match=r"mean bound may read .* not expected"):
        run_on(claiming(arena.Bound("claim", lambda s: s.expected, kind="mean")), [(0, 1)])
    with pytest.raises(arena.InputError, match="anytime=False"):
        arena.Bound("claim", lambda s: 1, premise=arena.Premise("always", lambda s: True))


def test_a_ranking_is_not_certain_of_what_it_has_not_seen():
    result = arena.run(masters=["ftl", "hedge"], adversaries="bernoulli:p=[0,0.00001]", rounds=10, replicas=100)
    behind = result.summary["tournament"]["overall"][1]["behind_first"]
    assert (behind["low"], behind["mean"], behind["high"]) == (None, 0, None)
    assert fit({10: np.ones(1), 100: np.ones(1) * 3})["low"] is None
