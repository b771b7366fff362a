"""A player's steps give the same game by tasks and fused, wherever they are defined."""

import inspect
import shutil
import time
from collections import Counter
from typing import NamedTuple

import attrs
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings, strategies as st

import arena
from arena.engine.fused import FusedPlay


@pytest.fixture
def fused_rounds(monkeypatch):
    """It collects the length of each stretch that the compiled loop has played."""
    lengths, play = [], FusedPlay.play

    def counted(self, rounds, *arguments):
        played = play(self, rounds, *arguments)
        lengths.append(len(rounds) if played else 0)
        return played

    monkeypatch.setattr(FusedPlay, "play", counted)
    return lengths


class Notes(NamedTuple):
    rate: float


@arena.step
def falling_rate(scale, totals, turn):
    rate = scale / np.sqrt(turn.round)
    return arena.softmax(-rate * totals, turn.awake), Notes(rate)


@arena.step
def add_noisy_losses(scale, totals, feedback):
    return totals + feedback.losses + feedback.notes["rate"] * feedback.rng.uniform(feedback.game.experts)


@attrs.frozen
class Noisy(arena.WeightedMaster):
    scale: float = 1.0

    def init(self, game, rng):
        return arena.zeros(rng.replicas, game.experts)

    def steps(self, game):
        return arena.Steps(float(self.scale), falling_rate, add_noisy_losses)


@arena.step
def punish_habits(fouls_in, counts, view):
    return counts / view.round * view.rng.uniform(view.game.experts) + 9 * (view.round == fouls_in)


@arena.step
def count_choices(fouls_in, counts, reveal):
    return counts + arena.chosen(reveal.choice, reveal.game.experts)


@attrs.frozen
class Habits(arena.Adversary):
    fouls_in: int = 0
    sight = "adaptive"

    def init(self, game, rng):
        return arena.zeros(rng.replicas, game.experts)

    def steps(self, game):
        return arena.Steps(self.fouls_in, punish_habits, count_choices)


def outcome(engine, **fields):
    summary = arena.run(**fields, engine=engine, workers=1, progress=False).summary
    return summary["digest"], [(bound["name"], bound["verdict"]) for bound in summary["matches"][0]["bounds"]]


@pytest.mark.slow
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    players=st.sampled_from([("hedge", "small-gap"), ("fpl", "chaser")])
    | st.tuples(st.builds(Noisy, st.floats(0.01, 30)), st.just(Habits())),
    experts=st.integers(2, 12),
    replicas=st.integers(1, 40),
    rounds=st.integers(2, 3000),
    seed=st.integers(0, 1000),
)
def test_tasks_and_the_fused_loop_play_the_same_game(fused_rounds, players, **game):
    game |= {"masters": players[0], "adversaries": players[1]}
    fused_rounds.clear()
    by_tasks = outcome("tasks", **game)
    assert fused_rounds == []
    assert outcome("fused", **game) == by_tasks
    assert sum(fused_rounds) >= game["rounds"] - 1


@pytest.mark.slow
@pytest.mark.parametrize(("name", "feedback"), [("hedge", "full"), ("fpl", "full"), ("exp3-ix", "bandit")])
def test_a_copy_of_a_built_in_is_played_and_judged_like_it(name, feedback, fused_rounds):
    kind = type(arena.master(name))
    shutil.copy(inspect.getfile(kind), "copied.py")
    game = {"adversaries": "chaser", "feedback": feedback, "experts": 5, "rounds": 300, "replicas": 40, "deltas": 0.1}
    outcomes = []
    for master in (name, f"copied.py:{kind.__name__}"):
        fused_rounds.clear()
        outcomes.append(outcome("fused", masters=master, **game))
        assert sum(fused_rounds) >= 299
    assert outcomes[0] == outcomes[1]


@pytest.mark.slow
def test_a_fault_in_the_loop_is_named_as_it_is_by_tasks():
    for engine in ("tasks", "fused"):
        with pytest.raises(arena.PlayerFault, match=r"adversary 'Habits:fouls_in=153' gave the loss 9\..* round 153"):
            outcome(engine, masters=Noisy(), adversaries=Habits(153), rounds=200, replicas=3)


@arena.step
def by_estimates(rate, totals, turn):
    return arena.softmax(-rate * totals, turn.awake)


@arena.step
def add_estimates(rate, totals, feedback):
    return totals + feedback.estimates() + feedback.estimates(rate) * feedback.seen - feedback.seen_losses


@arena.step
def add_estimates_and_regrets(rate, totals, feedback):
    return add_estimates(rate, totals, feedback) - feedback.regrets


@pytest.mark.slow
@pytest.mark.parametrize(("feedback", "update"), [("bandit", add_estimates), ("full", add_estimates_and_regrets)])
def test_a_step_may_read_what_feedback_works_out(feedback, update):
    class Estimating(Noisy):
        def steps(self, game):
            return arena.Steps(0.05, by_estimates, update)

    game = {"masters": Estimating(), "adversaries": "small-gap", "experts": 4, "feedback": feedback, "replicas": 7}
    assert outcome("fused", **game) == outcome("tasks", **game)


def with_step(reply):
    return type("Mine", (arena.TotalsMaster,), {"steps": lambda self, game: arena.Steps(1.0, reply)})()


@arena.step
def with_arctan(rate, totals, turn):
    return arena.softmax(np.arctan(-rate * totals))


@arena.kernel
def compiled_arctan(values):
    return np.arctan(values)


@arena.step
def in_plain_numpy(rate, totals, turn):
    logits = compiled_arctan(-rate * totals / np.log(1 + turn.round))
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1)[:, None]


@arena.step
def with_a_square(rate, totals, turn):
    return arena.softmax(-((rate / turn.round) ** 2) * totals)


@arena.step
def with_indices(rate, totals, turn):
    rates = np.array([rate, 2 * rate])
    return arena.softmax(-rates[turn.round % 2] * totals[np.arange(len(totals)), :] ** 2)


@pytest.mark.slow
def test_a_step_may_index_by_a_variable():
    game = {"masters": with_step(with_indices), "adversaries": "small-gap", "rounds": 200, "replicas": 2}
    assert arena.run(engine="fused", **game).digest == arena.run(engine="tasks", **game).digest


@arena.step
def with_alphabet(rate, totals, turn):
    return arena.softmax(-len(turn.game.alphabet) * totals)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"masters": "squint"}, "the master 'squint' has no steps"),
        ({"adversaries": "simulator"}, "the adversary 'simulator' has no steps"),
        ({"deadline": 1, "latency": 1}, "In neither may an expert sleep"),
        ({"masters": with_step(lambda rate, totals, turn: totals * 0 + 0.5)}, "is not marked with @arena.step"),
        ({"delay": 2}, "feedback is late"),
        ({"masters": with_step(with_a_square)}, r"write x \* x"),
        ({"masters": with_step(with_arctan)}, r"arctan \(.*test_steps.py, line \d+\) may round otherwise"),
    ],
)
def test_a_match_that_cannot_be_fused_says_why_and_plays_by_tasks(fields, reason, fused_rounds):
    game = {"masters": "hedge", "adversaries": "chaser", "rounds": 20, "replicas": 2} | fields
    with pytest.raises(arena.InputError, match=reason):
        outcome("fused", **game)
    assert outcome("auto", **game) == outcome("tasks", **game)
    assert not any(fused_rounds)


@pytest.mark.slow
@pytest.mark.parametrize("replicas", [1, 6])
def test_a_step_may_be_plain_numpy_and_call_kernels(replicas):
    game = {"masters": with_step(in_plain_numpy), "adversaries": "drift", "experts": 20, "replicas": replicas}
    assert outcome("fused", **game) == outcome("tasks", **game)


@pytest.mark.slow
def test_auto_compiles_only_once_the_runs_add_up_to_its_cost(monkeypatch, fused_rounds):
    monkeypatch.setattr("arena.engine.fused.ROUNDS_TO_COMPILE", 5000)
    exec(EDITED.format(rate=time.time()), notebook := {"__name__": "notebook"})  # No cache has this loop.
    game = {"masters": notebook["Mine"](), "adversaries": "small-gap", "rounds": 2000, "replicas": 1}
    for is_fused in (False, False, True, True):
        fused_rounds.clear()
        monkeypatch.setattr("arena.engine.fused._rounds_wanted", Counter())  # As in a new process.
        outcome("auto", **game)
        assert any(fused_rounds) == is_fused


@pytest.mark.slow
def test_a_step_that_cannot_be_compiled_is_named_with_its_line(monkeypatch, capsys):
    game = {"masters": with_step(with_alphabet), "adversaries": "fair-coins", "rounds": 3000, "replicas": 2}
    monkeypatch.setattr("arena.engine.fused.ROUNDS_TO_COMPILE", 10)
    assert outcome("auto", **game) == outcome("tasks", **game)
    assert "plays by tasks, since a step cannot be compiled" in capsys.readouterr().err
    with pytest.raises(arena.InputError, match=r"cannot be compiled \(.*test_steps.py, line \d+\)"):
        outcome("fused", **game)


EDITED = """
import arena, numba, numpy as np
SCALE = 1.0

@numba.njit(fastmath=True)
def odds(logits):
    return np.exp(logits)

@arena.step
def weights(c, totals, turn):
    return arena.normalise(odds(-SCALE * ({rate}) * totals / turn.round))

class Mine(arena.TotalsMaster):
    def steps(self, game):
        return arena.Steps(0.5, weights)
"""


@pytest.mark.slow
def test_a_step_is_compiled_again_after_an_edit_of_its_code_or_of_a_global():
    found = []
    for rate in ("c / 4", "4 / c"):
        exec(EDITED.format(rate=rate), notebook := {"__name__": "notebook"})
        game = {"masters": notebook["Mine"](), "adversaries": "small-gap", "rounds": 300, "replicas": 2}
        found += [outcome("fused", **game), outcome("tasks", **game)]
    notebook["SCALE"] = 3.0
    found += [outcome("fused", **game), outcome("tasks", **game)]
    assert found[::2] == found[1::2] and len({digest for digest, _ in found}) == 3


class Kept(NamedTuple):
    totals: np.ndarray
    leader: np.ndarray


@arena.step
def noting_its_state(rate, totals, turn):
    return arena.softmax(-rate * totals), Kept(totals, np.argmin(totals, axis=1))


@arena.step
def in_place(rate, totals, feedback):
    totals += feedback.losses
    totals -= feedback.notes["totals"] / (feedback.rng.replicas + 9)
    return totals


@pytest.mark.slow
def test_notes_are_copies_of_their_own_type_in_the_loop_too():
    class Noting(Noisy):
        def steps(self, game):
            return arena.Steps(0.3, noting_its_state, in_place)

    claim = arena.Bound("b", lambda s: 999 + np.arange(2)[s.last.notes["leader"], None])
    game = {"masters": Noting(), "adversaries": "small-gap", "bounds": claim, "replicas": 3}
    assert outcome("fused", **game) == outcome("tasks", **game)


@arena.step
def in_single_precision(rate, totals, feedback):
    return (totals * 0.9 + feedback.losses / 3).astype(np.float32)


@pytest.mark.slow
def test_a_loop_that_gives_other_numbers_is_given_up(capsys):
    class Single(Noisy):
        def init(self, game, rng):
            return super().init(game, rng).astype(np.float32)

        def steps(self, game):
            return arena.Steps(0.3, by_estimates, in_single_precision)

    game = {"masters": Single(), "adversaries": "small-gap", "rounds": 3000, "replicas": 3}
    with pytest.raises(arena.InputError, match="other numbers when compiled"):
        outcome("fused", **game)
    assert outcome("auto", **game) == outcome("tasks", **game)
    assert "plays by tasks" in capsys.readouterr().err


@pytest.mark.slow
def test_steps_from_a_notebook_are_fused_in_workers():
    exec(EDITED.format(rate="c"), notebook := {"__name__": "notebook"})
    game = {"masters": notebook["Mine"](), "adversaries": ["small-gap", "drift"], "rounds": 300, "replicas": 2}
    assert arena.run(**game, engine="fused", workers=2).digest == outcome("tasks", **game)[0]


def test_notes_in_a_dict_are_named():
    master = with_step(lambda rate, totals, turn: (totals * 0 + 0.5, {"rate": rate}))
    with pytest.raises(arena.PlayerFault, match="notes as a NamedTuple"):
        outcome("auto", masters=master, adversaries="chaser")


def test_a_parameter_may_be_named_steps():
    @attrs.frozen
    class Staircase(arena.Adversary):
        steps: int = 5

        def move(self, state, view):
            return [view.round % self.steps / self.steps, 0]

    assert not arena.run(masters="hedge", adversaries=Staircase(), rounds=20, replicas=2).violated


def test_steps_must_be_steps():
    master = type("Mine", (arena.TotalsMaster,), {"steps": lambda self, game: with_arctan})()
    with pytest.raises(arena.InputError, match=r"must return an arena\.Steps"):
        outcome("auto", masters=master, adversaries="chaser")
