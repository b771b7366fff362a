"""What a far tail can see, what it promises, and the bounds beside it."""

import pytest
from playing import claiming

import arena


def test_a_far_tail_reaches_an_event_that_needs_the_adversarys_luck():
    scenario = arena.Scenario(masters="hedge:eta=2", adversaries="bernoulli:p=[0.01,0.99]", rounds=60, replicas=10_000)
    found = arena.estimate_tail(scenario, 8, "regret")
    assert found["probability"] == pytest.approx(2.03e-21, rel=0.4)
    assert (found["low"] < 2.03e-21 < found["high"], found["reliable"]) == (True, False)


def test_a_far_tail_does_not_promise_what_no_sampler_sees(learners):
    scenario = arena.Scenario(masters=learners.Uniform, adversaries=learners.Grudge, rounds=214, replicas=10_000)
    found = arena.estimate_tail(scenario, 19)
    assert (found["low"] < 8.8e-9 < found["high"] < 0.01, found["reliable"]) == (True, False)
    assert "lower estimate" in found["warning"]


def test_a_far_tail_sets_the_masters_own_tail_bounds_beside_it():
    claims = [
        arena.Bound(f"{x}", lambda s, x=x: x, kind="tail", delta=d) for x, d in ((30, 1e-3), (30, 1e-9), (38, 0.1))
    ]
    master = claiming(*claims, weights=lambda *_: [0.5, 0.5])
    found = arena.estimate_tail(
        arena.Scenario(masters=master, adversaries="bernoulli:p=[0,1]", rounds=40), 35, "regret"
    )
    assert [(bound["probability"], bound["violated"]) for bound in found["bounds"][:3]] == [
        (1e-3, False),
        (1e-9, True),
        (None, False),
    ]


def test_with_sleep_no_sure_bound_limits_the_far_tail_of_the_regret():
    scenario = arena.Scenario(
        masters="squint", adversaries="fair-coins", rounds=20, deadline=1, latency=1, replicas=300
    )
    assert all(bound["probability"] is None for bound in arena.estimate_tail(scenario, 3, "regret").bounds)
