"""Ways of writing a player that the engine must allow, or name."""

import itertools
import threading

import numpy as np
import pytest
import trio
from playing import rounds_of, verdicts

import arena
from arena.core.rng import Rng, stream_keys


def test_many_plain_functions_all_meet_a_real_deadline():
    everyone = threading.Barrier(70)

    def slow(history):
        everyone.wait(timeout=20)
        return 0

    result = arena.run(
        masters="ftl", adversaries="markov-source", experts=[slow] * 70, rounds=1, replicas=1, deadline=30
    )
    assert result.summary["matches"][0]["events"] == []


@pytest.mark.parametrize("play", ["own draw", "weights"])
def test_two_masters_for_one_replica_on_one_turn_draw_independently(play):
    class Own(arena.Master):
        batch = False

        def decide(self, state, turn):
            return arena.Decision(turn.rng.integers(2))

    weighted = type(
        "W", (arena.TotalsMaster,), {"batch": False, "weights": lambda _, s, t: np.eye(2)[t.rng.integers(2)]}
    )
    master, game = Own() if play == "own draw" else weighted(play="weights"), arena.Game(2, 1)
    turn = arena.Turn(game, 1, Rng(stream_keys(0, "master", range(400)), 1))
    state = arena.solo.init(master, game, turn.rng)
    decisions = [arena.solo.decide(master, state, turn) for _ in range(3)]
    picks = [decision.weights.argmax(axis=1) if decision.choice is None else decision.choice for decision in decisions]
    assert all(0.4 < (a == b).mean() < 0.6 for a, b in itertools.combinations(picks, 2))


def test_an_async_master_plays_in_a_run_and_is_refused_clearly_elsewhere():
    class Patient(arena.TotalsMaster):
        def weights(self, totals, turn):
            return arena.softmax(-totals)

        async def update(self, totals, feedback):
            await trio.sleep(0)
            return totals + feedback.losses

    scenario = arena.Scenario(masters=Patient(), adversaries="chaser", rounds=5, replicas=2)
    assert arena.run(scenario).summary["matches"][0]["expected_regret"]
    for use in (
        lambda: arena.worst_case(Patient()),
        lambda: arena.estimate_tail(scenario, 1),
        lambda: arena.Combiner(["a", "b"], Patient(), range=(0, 1)),
    ):
        with pytest.raises(arena.InputError, match="has async methods"):
            use()


async def test_a_run_can_be_started_from_inside_trio():
    assert len(rounds_of(masters="fpl", adversaries="chaser", rounds=3)) == 3


ONE_SIDED = [(0, 1)] * 20


SURE = arena.Bound("sure", lambda tally: 1.2, anytime=False)


def verdict(master, bound, adversary=ONE_SIDED, **game):
    return verdicts(arena.run(masters=master, adversaries=adversary, bounds=[bound], **game))[bound.name]


class Even(arena.TotalsMaster):
    def weights(self, totals, turn):
        return np.full(totals.shape, 0.5)


def test_weights_in_single_precision_are_told_how_far_off_they_are():
    single = type("Single", (Even,), {"weights": lambda *_: np.float32([0.1, 0.9])})
    with pytest.raises(arena.PlayerFault, match="The sum is off by 2e-08"):
        verdict(single(), SURE)


@pytest.mark.parametrize("feedback", ["full", "bandit"])
def test_the_weights_in_feedback_are_those_of_the_draw_though_the_state_has_changed(feedback):
    class Sharing(arena.WeightedMaster):
        def init(self, game, rng):
            return arena.zeros(rng.replicas, 2) + 0.5

        def weights(self, weights, turn):
            return weights

        def update(self, weights, feedback):
            weights = weights if self.label == "in place" else weights.copy()
            weights += 0.05
            weights *= np.exp(-0.3 * feedback.seen_losses * feedback.weights)
            return arena.normalise(weights)

    masters = [Sharing(label="in place"), Sharing(label="copying")]
    first, second = arena.run(
        masters=masters, adversaries="small-gap", feedback=feedback, rounds=200, replicas=3
    ).matches["expected_regret"]
    assert first == pytest.approx(second, rel=1e-12)


def test_a_fault_in_an_added_replica_says_how_to_return_to_the_finished_run():
    slipping = type(
        "Slipping", (arena.Adversary,), {"move": lambda self, _, view: 1 + 1e-9 * view.rng.bernoulli(1e-3, 2)}
    )
    scenario = arena.Scenario(masters="hedge", adversaries=slipping(), rounds=5, replicas=3)
    finished = arena.run(scenario, out="run").replicas
    with pytest.raises(arena.PlayerFault, match=r"(?s)the loss 1\.000000001 .*arena resume run --replicas 3"):
        arena.resume("run", replicas=2000, scenario=scenario)
    assert arena.resume("run", replicas=3, scenario=scenario).replicas.equals(finished)
