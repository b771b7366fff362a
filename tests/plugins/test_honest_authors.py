"""What an honest author of a plug-in meets: rounding, other threads, a slip of the keys, and subclasses."""

import random
import threading

import numpy as np
import pytest
from playing import rounds_of

import arena
from arena.masters.hedge import Hedge
from arena.metrics.quantile import Quantile


class Mine(arena.TotalsMaster):
    def weights(self, totals, turn):
        return arena.softmax(-totals / np.sqrt(turn.round))

    def bounds(self, game):
        return [arena.Bound("true", lambda s: 3 * np.sqrt(s.round))]


def with_weights(weights):
    return type("Fixed", (arena.TotalsMaster,), {"weights": lambda self, totals, turn: weights})()


@pytest.mark.slow
def test_a_declaration_of_a_metric_lapses_with_its_code():
    class Peak(Quantile):
        def update(self, peak, played):
            return np.maximum(peak, played.regrets)

    game = {"masters": "hedge", "adversaries": "bernoulli", "rounds": 20_000, "replicas": 2, "curve_points": 10}
    alone, beside = (arena.run(**game, metrics=[Peak(label="peak"), *more]) for more in ([], ["interval"]))
    assert alone.replicas["actual_peak"].to_list() == beside.replicas["actual_peak"].to_list()


def test_a_subclass_gets_the_verdicts_of_its_parent():
    class Blind(arena.LossGame):
        def observation(self, played, seat):
            told = super().observation(played, seat)
            return told._replace(losses=0 * told.losses) if seat == "master" else told

    class Sub(Hedge):
        pass

    result = arena.run(game=Blind(), masters=["hedge", Sub(), Mine()], adversaries=[(0, 1)] * 200, replicas=5)
    assert result.verdicts["verdict"].to_list() == ["not-applicable"] * 4 + ["violated"]


@pytest.fixture
def another_thread_that_draws():
    done = threading.Event()

    def draw():
        while not done.wait(0.0005):
            random.random(), np.random.random()  # noqa: NPY002

    (thread := threading.Thread(target=draw)).start()
    yield
    done.set()
    thread.join()


@pytest.mark.slow
@pytest.mark.usefixtures("another_thread_that_draws")
def test_another_thread_changes_nothing():
    scenario = arena.Scenario(masters=Mine(), adversaries="chaser", rounds=100, replicas=50)
    result = arena.run(scenario)
    assert result.verdicts["verdict"].to_list() == ["holds"]
    assert arena.replay(result.path, scenario=scenario).mismatch is None
    assert arena.worst_case(Mine(), 2, 12, levels=1, exceed=3).bounds[0]["verdict"] == "verified"
    assert arena.estimate_tail(scenario, 5).probability > 0
    arena.assert_conforms(Mine(), "no global randomness")


@pytest.mark.parametrize("replicas", [1, 20])
def test_a_master_that_uses_a_global_generator_is_still_found_out(replicas):
    class Shaky(Mine):
        def weights(self, totals, turn):
            return arena.softmax(-random.random() * totals)

    result = arena.run(masters=Shaky(), adversaries="alternating", rounds=50, replicas=replicas)
    assert result.verdicts["verdict"].to_list() == ["not-applicable"]


def test_weights_that_are_off_by_rounding_are_played():
    played = rounds_of(5, masters=with_weights([1 + 4e-16, -4e-16]), adversaries="chaser", rounds=3)
    assert all((each.decision.weights >= 0).all() and not each.decision.choice.any() for each in played)
    result = arena.run(masters=with_weights([-4e-16, 1 + 4e-16]), adversaries="bernoulli", rounds=500, replicas=3)
    assert result.replicas["actual_loss"].to_list() == pytest.approx(result.replicas["expected_loss"].to_list())


@pytest.mark.parametrize(("weights", "named"), [([1.2, -0.2], "-0.2 for expert 1"), ([np.nan, 1], "nan for expert 0")])
def test_a_weight_that_is_no_probability_is_named(weights, named):
    with pytest.raises(arena.PlayerFault, match=f"the weight {named}"):
        arena.run(masters=with_weights(weights), adversaries="chaser", rounds=3)


def test_a_prediction_that_is_off_by_rounding_is_played():
    class Sure(arena.Master):
        randomised = False

        def decide(self, state, turn):
            return arena.Decision(prediction=1 + 2e-16)

    (played,) = rounds_of(masters=Sure(), adversaries="markov-source", experts=["constant"], loss="log", rounds=1)
    assert played.decision.prediction == 1


@pytest.mark.parametrize(
    ("role", "base", "method"),
    [
        ("masters", arena.TotalsMaster, "weights"),
        ("metrics", arena.Metric, "of_round"),
        ("game", arena.LossGame.__base__, "expert_losses"),
    ],
)
def test_a_missing_method_is_named(role, base, method):
    slip = type("Slip", (base,), {"weigths": lambda *_: [0.5, 0.5], "sets": "outcome"})()
    game = {"masters": "hedge", "adversaries": "markov-source" if role == "game" else "chaser", "rounds": 3}
    with pytest.raises(arena.InputError, match=f"Slip has no method {method}.self, "):
        arena.run(**game | {role: slip})
