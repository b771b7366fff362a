import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, strategies as st
from playing import transcript, verdicts

import arena
from arena.scenario.plan import plan
from arena.scoring.scorecard import Scorecard

LOSSES = np.array([(1, 3, 0), (4, 0, 3), (1, 0, 4), (4, 2, 0), (2, 3, 1), (1, 3, 2)]) / 4
REFERENCE = {
    "pseudo-regret": (0.601365172, 2),
    "internal": (0.350382967, 1.75),
    "swap": (0.702443257, 3.75),
    "interval": (1.149329986, 2),
    "tracking:switches=1": (1.601365172, 3),
    "tracking:switches=2": (2.351365172, 3.75),
    "dynamic": (2.601365172, 4),
    "quantile:eps=0.5": (0.351365172, 1.75),
    "switches": (0.707492073, 4),
    "switching-cost:c=0.5": (0.955111208, 4),
    "weight-path": (0.419873399, 16),
    "loss-path": (3, 3),
    "loss-path:norm=span": (7.6875, 7.6875),
}


class Scripted(arena.Master):
    randomised = False

    def decide(self, state, turn):
        return arena.Decision(choice=[1, 0, 2, 1, 1, 2][turn.round - 1])


def test_the_reference_values():
    result = arena.run(masters=["hedge:eta=1", Scripted()], adversaries=LOSSES, metrics=list(REFERENCE), replicas=4000)
    hedge, scripted = (match["metrics"] for match in result.summary["matches"])
    for metric, values in REFERENCE.items():
        assert (hedge[metric]["expected"]["mean"], scripted[metric]["actual"]["mean"]) == pytest.approx(values), metric
    assert hedge["switches"]["actual"]["low"] - 0.02 < 3.218464630 < hedge["switches"]["actual"]["high"] + 0.02


def by_definition(w, s):
    """Every measure of one game, by trying every rival."""
    rounds, experts = range(len(s)), range(s.shape[1])
    own, moves = (w * s).sum(axis=1), [abs(w[t] - w[t - 1]).sum() for t in rounds[1:]]
    regret, steps = own.sum() - s.sum(axis=0).min(), np.diff(s, axis=0, prepend=0)

    def saving(mapping):
        return own.sum() - sum(w[t, i] * s[t, mapping[i]] for t in rounds for i in experts)

    def tracking(most):
        paths = itertools.product(experts, repeat=len(s))
        return own.sum() - min(s[rounds, path].sum() for path in paths if np.count_nonzero(np.diff(path)) <= most)

    spans = itertools.combinations_with_replacement(range(len(s) + 1), 2)
    return {
        "internal": max(saving([j if k == i else k for k in experts]) for i in experts for j in experts),
        "swap": max(map(saving, itertools.product(experts, repeat=len(experts)))),
        "interval": max(own[a:b].sum() - s[a:b, i].sum() for a, b in spans for i in experts),
        **{f"tracking:switches={most}": tracking(most) for most in (0, 1, 2, 9)},
        "dynamic": tracking(len(s)),
        "quantile:eps=0.6": own.sum() - sorted(s.sum(axis=0))[math.ceil(Fraction(3, 5) * len(experts)) - 1],
        "switches": sum(moves) / 2,
        "switching-cost:c=0.3": regret + 0.3 * sum(moves) / 2,
        "weight-path": sum(move**2 for move in moves),
        "loss-path": (steps**2).max(axis=1).sum(),
        "loss-path:norm=span": (np.ptp(steps, axis=1) ** 2).sum(),
    }


@given(
    st.sampled_from(["hedge:eta=2", "fpl", "squint", "ml-poly"]),
    st.sampled_from(["greedy", "chaser", lambda rng, experts: rng.uniform(experts)]),
    st.integers(1, 3),
    st.integers(1, 5),
    st.integers(0, 1000),
)
def test_each_metric_equals_its_definition_on_weights_and_on_draws(master, adversary, experts, rounds, seed):
    names = list(by_definition(np.ones((1, 1)), np.ones((1, 1))))
    game = {"masters": master, "adversaries": adversary, "experts": experts, "rounds": rounds, "seed": seed}
    match = plan(arena.Scenario(**game, metrics=names)).matches[0]
    card, played = Scorecard(match, [], range(2)), transcript(match, range(2))
    for each in played:
        card.add(each)
    losses = np.array([each.score.losses[1] for each in played])
    forms = {
        "expected": np.array([each.decision.weights[1] for each in played]),
        "actual": np.eye(experts)[[each.decision.choice[1] for each in played]],
    }
    for form, weights in forms.items():
        for name, value in by_definition(weights, losses).items():
            low, high = card.measurements[name].metric.range(match.game)
            assert card.measurements[name].value(form)[1, 0] == pytest.approx(value, abs=1e-12), (form, name)
            assert low - 1e-12 <= value <= high + 1e-12


def test_a_quantiles_rank_is_not_rounded_in_floats():
    result = arena.run(masters="ftl", adversaries=[np.arange(100) / 100], metrics="quantile:eps=0.07", replicas=1)
    assert result.matches["expected_quantile:eps=0.07"][0] == pytest.approx(0.495 - 0.06)


def test_the_pseudo_regret_takes_the_mean_before_the_best_expert():
    result = arena.run(masters="hedge", adversaries="fair-coins", metrics="pseudo-regret", rounds=100, replicas=20_000)
    row = result.matches.row(0, named=True)
    assert abs(row["actual_pseudo-regret"]) < 0.15 < 2.7 < row["actual_regret"]


def entropy(played):
    return -(played.weights * np.log(played.weights)).sum(axis=1)


def test_a_function_gets_a_column_a_curve_a_ranking_and_a_growth_fit():
    masters = ["hedge:eta=0.000000001", "hedge:eta=1"]
    result = arena.run(masters=masters, adversaries="chaser", metrics=entropy, sweep={"rounds": [10, 40]}, replicas=20)
    assert result.matches["entropy"][0] == result.replicas["entropy"][0] == pytest.approx(10 * math.log(2))
    curve = result.curves.filter(match=0, metric="entropy")
    assert curve["mean"].to_list() == pytest.approx(np.arange(1, 11) * math.log(2))
    assert result.rankings.filter(metric="entropy", rank=1)["master"].to_list() == ["hedge:eta=1"] * 3
    assert result.growth.filter(metric="entropy")["exponent"][0] == pytest.approx(1)
    assert {"sweep-0-metric-0", "match-0-metric-0"} <= result.figures.keys()


def test_a_metric_that_a_master_cannot_give_is_left_out_with_the_reason():
    class Lawless(arena.Master):
        def decide(self, state, turn):
            return arena.Decision(turn.rng.integers(2))

    claim = arena.Bound("claim", lambda s: 99, kind="tail", delta=0.5, metric=entropy)
    result = arena.run(masters=Lawless(), adversaries="chaser", metrics="swap", bounds=claim, rounds=5, replicas=50)
    metrics = result.summary["matches"][0]["metrics"]
    assert (metrics["swap"]["expected"], metrics["entropy"]["actual"]) == (None, None)
    assert metrics["swap"]["actual"]["mean"] > 0
    assert verdicts(result)["claim"]["reason"] == metrics["entropy"]["reason"]


@pytest.mark.parametrize(
    ("kind", "false", "true"),
    [({"kind": "mean"}, 4.2, 4.8), ({"kind": "tail", "delta": 0.05}, 6, 7)],
)
def test_a_statistical_bound_on_a_metric_is_judged_on_the_draws(kind, false, true):
    """Fresh draws from equal weights switch a binomial(9, 1/2) number of times."""
    claims = [arena.Bound(f"{most}", lambda s, most=most: most, metric="switches", **kind) for most in (false, true)]
    claims.append(arena.Bound("steady", lambda s: 0, metric="switches"))
    result = arena.run(masters="ftl", adversaries=np.zeros((10, 2)), bounds=claims, replicas=4000)
    assert [verdicts(result)[claim.name]["verdict"] for claim in claims] == ["violated", "holds", "holds"]


@pytest.mark.slow
def test_a_sure_bound_on_a_metric_is_checked_in_every_round_and_hunted():
    claim = arena.Bound("no drift", lambda s: 5, metric="interval")
    found = verdicts(arena.run(masters="ftl", adversaries=[(0, 1)] * 20 + [(1, 0)] * 20, bounds=claim, replicas=1))
    assert (found["no drift"]["verdict"], found["no drift"]["round"]) == ("violated", 26)
    (violation,) = arena.worst_case("hedge:eta=0.5", rounds=24, bounds=[claim]).violations
    assert violation["bound"] == "no drift"


def test_the_far_tail_of_a_metric(cli):
    np.savetxt("losses.csv", [(0, 1)] * 60, delimiter=",")
    game = "tail --master hedge:eta=1e-12 --adversary table:path=losses.csv --replicas 8000 --json"
    far, near = cli(game, "--metric dynamic --exceed 55").json, cli(game, "--metric switches --exceed 36").json
    assert far["probability"] == pytest.approx(sum(math.comb(60, k) for k in range(55, 61)) / 2**60, rel=0.15)
    assert near["low"] <= sum(math.comb(59, k) for k in range(36, 60)) / 2**59 <= near["high"] < 0.08


@pytest.mark.parametrize(
    ("metric", "complaint"),
    [(lambda played: played.weights, "shape"), ("swop", "Did you mean 'swap'"), ("swap:label=match", None)],
)
def test_a_bad_metric_is_named(metric, complaint):
    game = {"masters": "fpl", "adversaries": "chaser", "rounds": 3, "replicas": 2}
    with pytest.raises(arena.ArenaError, match=complaint):
        arena.run(metrics=[metric, "internal:label=match"], **game)
