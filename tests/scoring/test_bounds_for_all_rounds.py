"""Tail bounds for all rounds at once: in runs, the solver, the search and far tails."""

import math

import numpy as np
import pytest
from playing import verdicts

import arena
from arena.scoring.inequalities import mixture_margin


class Uniform(arena.TotalsMaster):
    def weights(self, totals, turn):
        return [0.5, 0.5]


class Mine(arena.TotalsMaster):
    def weights(self, totals, turn):
        return arena.softmax(-totals / np.sqrt(turn.round))


def azuma_margin(round):
    return np.sqrt(round * math.log(20) / 2)


def azuma(**options):
    def deviation(s):
        return s.actual - s.expected

    return arena.Bound("claim", lambda s: azuma_margin(s.round), kind="tail", delta=0.05, observed=deviation, **options)


def chance_of_crossing(margin, rounds):
    """For a fair walk with steps of 1/2, by following the number of losses."""
    alive = np.ones(1)
    for t in range(1, rounds + 1):
        alive = np.convolve(alive, [0.5, 0.5]) * (np.arange(t + 1) - t / 2 <= margin(t))
    return 1 - alive.sum()


def test_reference_values():
    assert [chance_of_crossing(azuma_margin, t) for t in (200, 2000)] == pytest.approx([0.076064648, 0.119097857])
    mixture = [chance_of_crossing(lambda t: mixture_margin(t, 0.05), t) for t in (200, 2000)]
    assert mixture == pytest.approx([0.011367379, 0.015863114])


@pytest.mark.slow
def test_azuma_fails_for_all_rounds_at_once_and_the_mixture_holds():
    game = {"masters": Uniform(), "adversaries": [(0, 1)] * 2000, "replicas": 20_000, "deltas": 0.05}
    result = arena.run(**game, bounds=[azuma(anytime=True), azuma()], workers=1)
    every, last = result.summary["matches"][0]["bounds"][:2]
    mixture = verdicts(result)["Normal mixture"]
    assert [each["verdict"] for each in (every, last, mixture)] == ["violated", "holds", "holds"]
    assert "in some round" in every["reason"]
    for found, exact in ((every, 0.119097857), (last, 0.007388140), (mixture, 2 * 0.015863114)):
        assert found["exceedances"] / 20_000 == pytest.approx(exact, abs=4 * math.sqrt(exact / 20_000))


@pytest.mark.slow
@pytest.mark.parametrize("replicas", [8, 40, 600])
def test_a_run_counts_the_games_that_ever_exceed_it(replicas):
    lines, claim = [], arena.Bound("claim", lambda s: 0.3 * np.sqrt(s.round + 9), kind="tail", delta=0.5, anytime=True)
    game = {"masters": "hedge", "adversaries": "bernoulli", "rounds": 300, "replicas": replicas}
    result = arena.run(**game, bounds=claim, trace="all", observers=lines.append)
    actual, losses = (
        np.array([[each[key] for each in line["traced"]] for line in lines]) for key in ("actual_loss", "losses")
    )
    regrets = actual.cumsum(axis=0) - losses.cumsum(axis=0).min(axis=2)
    exceeds = regrets > 0.3 * np.sqrt(np.arange(10, 310))[:, None] + 1e-9
    assert verdicts(result)["claim"]["exceedances"] == exceeds.any(axis=0).sum() > exceeds[-1].sum()


def root(**options):
    return arena.Bound("claim", lambda s: 1.3 * np.sqrt(s.round), kind="tail", delta=0.2, **options)


@pytest.mark.slow
@pytest.mark.parametrize(("levels", "probability"), [(1, 0.258961748), (4, 0.261225592)])
def test_the_solver(levels, probability):
    every, last = arena.worst_case(Mine(), 2, 12, bounds=[root(anytime=True), root()], levels=levels).bounds
    assert (every["verdict"], every["value"]) == ("refuted", pytest.approx(probability, abs=1e-9))
    assert (arena.load(every["example"]["run"]).violated, last["verdict"] != "refuted") == (True, True)


@pytest.mark.slow
def test_the_search():
    every, last = arena.worst_case(Mine(), 2, 40, bounds=[root(anytime=True), root()], search=True).bounds
    assert (every["verdict"], last["verdict"]) == ("refuted", "survived")


@pytest.mark.slow
def test_a_master_that_does_not_draw():
    def early(**options):
        return arena.Bound("claim", lambda s: s.round**2 / 10, kind="tail", delta=0.5, **options)

    found = arena.worst_case("hedge:play=weights", 2, 12, bounds=[early(anytime=True), early()], levels=1).bounds
    assert [(each["verdict"], each["value"]) for each in found[-2:]] == [("refuted", 1), ("verified", 0)]


def test_far_tails():
    claims = [azuma(anytime=True), azuma()]
    scenario = arena.Scenario(masters=Uniform(), adversaries=[(0, 1)] * 200, bounds=claims, replicas=40_000)
    every, last = arena.estimate_tail(scenario, 15).bounds[:2]
    assert (every["violated"], last["violated"]) == (True, False)
    assert every["failure"]["probability"] == pytest.approx(0.076064648, rel=0.15)
    assert last["failure"]["probability"] == pytest.approx(0.006565178, rel=0.1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kind": "mean", "anytime": True}, "about the last round"),
        ({"anytime": "no"}, "True or False"),
        ({"kind": "tail", "delta": 0.1, "anytime": True, "premise": arena.Premise("p", bool)}, "anytime=False"),
        ({"survives": {"seen-draws"}, "against": "adaptive"}, "no adaptive adversary"),
    ],
)
def test_an_argument_that_would_be_ignored_is_refused(arguments, message):
    with pytest.raises(arena.InputError, match=message):
        arena.Bound("claim", lambda s: 1, **arguments)
