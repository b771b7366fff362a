import numpy as np
import pytest
from playing import exchanged, transcript

import arena
from arena.rules.plain_loop import rounds_of
from arena.rules.seating import Seating
from arena.scenario.plan import plan

ADVICE = {"adversaries": "habit-learner", "experts": ["markov", "constant:value=[0,1]"]}
GAMES = [
    {"masters": "fpl", "adversaries": "greedy", "experts": 3},
    {"masters": "infeasible-fpl", "adversaries": "turned"},
    {"masters": "kalai-vempala", "adversaries": "chaser", "decisions": "grid"},
    {"masters": "squint", **ADVICE, "delay": (0, 3), "deadline": 1, "latency": 1},
    {"masters": "ml-poly:play=weights", **ADVICE, "loss": "square", "gradient": True},
    {"masters": "fpl:tuning=general", "adversaries": "chaser", "experts": arena.Countable()},
]


@pytest.mark.parametrize("game", GAMES, ids=lambda game: game["masters"])
def test_the_plain_loop_plays_what_the_engine_plays(game):
    match = plan(arena.Scenario(**game, rounds=25)).matches[0]
    for plain, refereed in zip(rounds_of(Seating(match, range(3, 8))), transcript(match, range(3, 8)), strict=True):
        assert np.array_equal(exchanged(plain), exchanged(refereed))
        assert np.array_equal(plain.score.actual, refereed.score.actual)


def test_a_function_has_the_sight_that_its_parameters_need():
    def hits_the_last_choice(last_choice, experts):
        return [0] * experts if last_choice is None else arena.chosen(last_choice, experts)

    functions = [lambda t: [t % 2, 0], hits_the_last_choice, lambda weights: weights]
    own = arena.run(masters="fpl", adversaries=functions, rounds=20, replicas=9)
    built_in = arena.run(masters="fpl", adversaries="chaser:noise=0", rounds=20, replicas=9)
    assert [match["sight"] for match in own.summary["matches"]] == ["oblivious", "adaptive", "informed"]
    assert own.replicas.filter(match=1)["actual_regret"].equals(built_in.replicas["actual_regret"])


def test_masters_that_are_free_of_scale_play_any_losses():
    losses = np.random.default_rng(0).random((50, 3))
    tables = [losses, arena.adversary("table", losses=100 * losses - 30)]
    result = arena.run(masters=["adahedge", "hedge"], adversaries=tables, replicas=2)
    unit, _, scaled = result.summary["matches"]
    assert scaled["expected_regret"]["mean"] == pytest.approx(100 * unit["expected_regret"]["mean"])
    assert "no stated range" in result.summary["skipped"][0]["reason"]
    assert any("no stated range" in (bound["reason"] or "") for bound in scaled["bounds"])
    ranged = arena.adversary("table", losses=100 * losses - 30, low=-30, high=70)
    regrets = arena.run(masters="hedge", adversaries=[losses, ranged], replicas=1).matches["expected_regret"]
    assert regrets[1] == pytest.approx(100 * regrets[0])


def test_a_master_has_fresh_random_numbers_when_it_learns():
    taken = []

    class Drawing(arena.TotalsMaster):
        def weights(self, totals, turn):
            taken.append(turn.rng.uniform()[0])
            return [0.5, 0.5]

        def update(self, totals, feedback):
            taken.append(feedback.rng.uniform()[0])
            return totals

    transcript(plan(arena.Scenario(masters=Drawing(), adversaries="chaser", rounds=10)).matches[0], range(1))
    assert len(set(taken)) == len(taken) == 20
