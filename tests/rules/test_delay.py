"""Under a random delay, each replica learns of each round when it is due, at a cost that the range does not set."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

import arena
from arena.core.rng import Rng, stream_keys


class Forgetful(arena.WeightedMaster):
    """Its state depends on the order of the feedback."""

    def init(self, game, rng):
        return arena.zeros(rng.replicas, game.experts)

    def weights(self, totals, turn):
        return arena.softmax(-totals, turn.awake)

    def update(self, totals, feedback):
        totals *= 0.9
        totals += feedback.seen_losses * feedback.weights + feedback.actual[:, None]
        return totals


def reading(field):
    class Reading(Forgetful):
        def update(self, totals, feedback):
            totals = super().update(totals, feedback)
            getattr(feedback, field)
            return totals

    return Reading(label="Forgetful")


def naive_expected_losses(losses, delays):
    totals, due, paid = np.zeros(losses.shape[1]), {}, 0.0
    for round, (loss, delay) in enumerate(zip(losses, delays, strict=True)):
        weights = np.exp(-totals) / np.exp(-totals).sum()
        paid += weights @ loss
        due.setdefault(round + delay, []).append(loss * weights)
        for term in due.pop(round, []):
            totals = 0.9 * totals + term
    return paid


@given(shortest=st.integers(0, 3), width=st.integers(1, 50), replicas=st.integers(1, 5), seed=st.integers(0, 99))
def test_each_replica_learns_as_it_would_alone(shortest, width, replicas, seed):
    losses = np.random.default_rng(seed).random((30, 3))
    game = {"adversaries": losses, "delay": (shortest, shortest + width), "replicas": replicas, "seed": seed}
    found = arena.run(masters=Forgetful(), **game).replicas["expected_loss"]
    keys = stream_keys(seed, "delay", range(replicas))
    delays = np.array([shortest + Rng(keys, round).integers(width + 1) for round in range(1, 31)])
    assert list(found) == pytest.approx([naive_expected_losses(losses, each) for each in delays.T])


@pytest.mark.parametrize("field", ["round", "rng", "notes"])
@pytest.mark.parametrize("more", [{}, {"feedback": "bandit"}, {"deadline": 2, "latency": 1}])
def test_a_master_that_needs_each_round_by_itself_plays_the_same(field, more):
    game = {"adversaries": "chaser", "experts": 4, "rounds": 60, "replicas": 4, "delay": (0, 9)} | more
    assert arena.run(masters=reading(field), **game).digest == arena.run(masters=Forgetful(), **game).digest


def test_the_number_of_updates_does_not_grow_with_the_range():
    calls = []

    class Counting(Forgetful):
        def update(self, totals, feedback):
            calls.append(len(totals) == 200)
            return super().update(totals, feedback)

    arena.run(masters=Counting(), adversaries="chaser", rounds=300, replicas=200, delay=(0, 100), workers=1)
    assert 300 < sum(calls) < 6 * 300
