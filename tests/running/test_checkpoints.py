import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import arena
from arena.plugins import registry
from arena.plugins.sources import load_file
from arena.running import checkpoints

ROOT = Path(__file__).parents[2]
ADVICE = {"adversaries": "habit-learner", "experts": ["markov", "constant:value=[0,1]"], "delay": (0, 2)}
NEED_MORE = ("outside", "kalai-vempala", "semi-bandit-fpl", "bayes", "aggregating", "guarded-ml-poly", "batched")
GAMES = [
    *({"masters": name, **ADVICE} for name in registry.entries("master") if name not in NEED_MORE),
    {"masters": "guarded-ml-poly", "loss": "square", **ADVICE},
    {"masters": "exp3", "adversaries": "multi-scale-walk", "feedback": "labels:p=0.5", "delay": 2},
    {"masters": "hedge", "adversaries": "chaser", "delay": (0, 5)},
    {"players": ["regret-matching-plus", "lazy-leader"], "game": "biased-pennies"},
    {"players": ["regret-matching-plus", "gumbel-fpl"], "game": "shapley", "alternate": True},
    {"masters": "exp4", "adversaries": "chaser", "experts": "mixtures", "feedback": "bandit"},
    {"masters": "kalai-vempala", "adversaries": "chaser", "decisions": "grid"},
    {"masters": "fpl", "adversaries": "turned", "deltas": 0.1, "metrics": ["swap", "tracking", "pseudo-regret"]},
    {"masters": "squint", "adversaries": "threshold-tracker", "deadline": 1, "latency": 1},
    {
        "masters": "winnow",
        "adversaries": "sparse-concept",
        "experts": ["winnow", "perceptron", "moving-average", "committee:master=fpl,experts=[markov,periodic]"],
    },
    {"masters": "fpl", "adversaries": "markov-source", "experts": [lambda history: len(history) % 2]},
]


@pytest.fixture(autouse=True)
def _a_checkpoint_at_every_chance(monkeypatch):
    monkeypatch.setattr(checkpoints, "SECONDS", 0)


def interrupted(scenario, round=11):
    def stop(line):
        if line["round"] == round:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        arena.run(scenario, out="run", observers=stop)
    return next(Path("run/blocks").glob("*.checkpoint"))


def resumed(**options):
    """The result, and the first round that was played for it."""
    lines = []
    return arena.resume("run", observers=lines.append, **options), lines[0]["round"]


def findings(result):
    return result.digest, result.summary["matches"]


@pytest.mark.slow
@pytest.mark.parametrize("game", GAMES, ids=lambda game: game.get("masters", "self-play"))
def test_a_block_goes_on_from_its_checkpoint(game, capsys):
    scenario = arena.Scenario(**game, rounds=14, replicas=5)
    checkpoint = interrupted(scenario)
    result, first = resumed(scenario=scenario)
    assert (first, capsys.readouterr().err, checkpoint.exists()) == (10, "", False)
    assert findings(result) == findings(arena.run(scenario))
    assert arena.load("run")


SCRIPT = """
import collections, dataclasses, json, pathlib, attrs, numpy as np, arena
calls = []

@dataclasses.dataclass
class Memory:
    recent: collections.deque
    generator: object

class Mine(arena.Master):
    batch = False
    def init(self, game, rng):
        return Memory(collections.deque([np.zeros(2)], 3), np.random.default_rng(int(rng.integers(99))))
    def decide(self, memory, turn):
        return arena.Decision(np.argmin(sum(memory.recent) + memory.generator.random(2)))
    def update(self, memory, feedback):
        memory.recent.append(feedback.losses)
        return memory

def losses(t):
    return json.loads(pathlib.Path("losses.json").read_text())[t - 1]

claim = arena.Bound("claim", lambda s: s.memo, kind="tail", delta=0.5, fold=lambda memo, s: memo + s.actual / 30)
scenario = arena.Scenario(masters=Mine(), adversaries=losses, bounds=claim, rounds=14, replicas=3)
"""


@pytest.fixture
def script():
    Path("losses.json").write_text(json.dumps(np.random.default_rng(0).random((14, 2)).tolist()))
    Path("study.py").write_text(SCRIPT)
    return "study.py"


def test_a_users_own_state_is_saved(script):
    interrupted(script)
    result, first = resumed(trust=True)
    assert (first, findings(result)) == (10, findings(arena.run(script)))
    assert arena.replay("run", trust=True)


def test_a_block_whose_data_file_has_changed_starts_again(script, capsys):
    interrupted(script)
    Path("losses.json").write_text(json.dumps(np.random.default_rng(1).random((14, 2)).tolist()))
    result, first = resumed(trust=True)
    assert (first, findings(result)) == (1, findings(arena.run(script)))
    assert "the rounds after it differ from their log" in capsys.readouterr().err


def test_a_block_is_not_resumed_with_an_edited_script(script):
    interrupted(script)
    Path(script).write_text(SCRIPT.replace("/ 30", "/ 3"))
    with pytest.raises(arena.InputError, match="differs from its stored copy"):
        resumed(trust=True)


NESTED = """
import dataclasses, functools, os, arena, neighbour

@functools.cache
def rate(t):
    return t ** -0.5

class Mine(arena.WeightedMaster):
    @dataclasses.dataclass
    class State:
        totals: object
        phase: object
        rate: object
    def init(self, game, rng):
        return self.State(arena.zeros(rng.replicas, game.experts), neighbour.Phase.LATE, rate)
    def weights(self, state, turn):
        assert isinstance(state, self.State) and state.phase is neighbour.Phase.LATE
        assert not os.path.exists(f"stop-in-{turn.round}")
        return arena.softmax(-state.rate(turn.round) * state.totals)
    def update(self, state, feedback):
        return dataclasses.replace(state, totals=state.totals + feedback.losses)

scenario = arena.Scenario(masters=Mine(), adversaries=["chaser", "drift"], rounds=14, replicas=3)
"""


def test_an_audit_that_a_passing_failure_stopped_is_made_on_resuming():
    Path("neighbour.py").write_text("import enum\nPhase = enum.Enum('Phase', 'EARLY LATE')\n")
    Path("study.py").write_text(NESTED.replace('["chaser", "drift"]', '"drift", deltas=0.5'))
    Path("stop-in-11").touch()
    with pytest.raises(AssertionError):
        arena.run("study.py", out="run")
    Path("stop-in-11").unlink()
    assert list(Path("run/blocks").glob("*.checkpoint"))
    assert findings(arena.resume("run", trust=True)) == findings(arena.run("study.py"))


@pytest.mark.slow
@pytest.mark.parametrize(("before", "after"), [(1, 2), (2, 1)])
def test_a_scripts_checkpoint_passes_between_this_process_and_a_worker(before, after, capfd):
    Path("neighbour.py").write_text("import enum\nPhase = enum.Enum('Phase', 'EARLY LATE')\n")
    Path("study.py").write_text(NESTED)
    Path("stop-in-11").touch()
    with pytest.raises(AssertionError):
        arena.run("study.py", out="run", workers=before)
    Path("stop-in-11").unlink()
    assert list(Path("run/blocks").glob("*.checkpoint"))
    result = arena.resume("run", trust=True, workers=after)
    assert (capfd.readouterr().err, findings(result)) == ("", findings(arena.run("study.py")))


NOTEBOOK = """
import typing, arena
from scipy.stats import norm

EARLY = object()

class State(typing.NamedTuple):
    phase: object

class Phased(arena.Adversary):
    def init(self, game, rng):
        return State(EARLY)
    def move(self, state, view):
        return [view.round > 12 and isinstance(state, State) and state.phase is EARLY, 0.5]

claim = arena.Bound("claim", lambda tally: 9 * norm.cdf(9))
scenario = arena.Scenario(masters="hedge", adversaries=Phased(), bounds=claim, rounds=14, replicas=3)
"""


def test_a_notebook_that_is_run_again_goes_on_with_its_new_classes_and_sentinels():
    def scenario():
        exec(NOTEBOOK, names := {"__name__": "__main__"})
        return names["scenario"]

    interrupted(scenario())
    again = scenario()
    result, first = resumed(scenario=again)
    assert (first, findings(result)) == (10, findings(arena.run(again)))


def test_two_views_of_one_array_share_it_after_a_resume():
    class Viewing(arena.WeightedMaster):
        def init(self, game, rng):
            table = np.zeros((rng.replicas, 2 * game.experts))
            return table[:, ::2], table[:, ::-1]

        def weights(self, views, turn):
            return arena.softmax(-views[1][:, 1::2] * (turn.round > 12))

        def update(self, views, feedback):
            views[0][:] += feedback.losses
            return views

    interrupted(scenario := arena.Scenario(masters=Viewing(), adversaries="drift", rounds=14, replicas=3))
    result, first = resumed(scenario=scenario)
    assert (first, findings(result)) == (10, findings(arena.run(scenario)))


def test_a_player_that_keeps_something_outside_its_state_starts_again(capsys):
    class Counting(arena.Adversary):
        def move(self, state, view):
            calls.append(view.round)
            return [0, 1 / len(calls)]

    calls = []
    interrupted(scenario := arena.Scenario(masters="hedge", adversaries=Counting(), rounds=14, replicas=1))
    assert resumed(scenario=scenario)[1] == 1
    assert "does a player keep anything outside its state?" in capsys.readouterr().err


class Touching:
    def __reduce__(self):
        return Path.touch, (Path("executed"),)


@pytest.mark.slow
@pytest.mark.parametrize("trust", [False, True])
def test_a_strangers_pickle_is_loaded_only_by_a_resume_with_trust(cli, trust):
    scenario = arena.Scenario(masters="fpl", adversaries="chaser", rounds=14, replicas=5)
    checkpoint = interrupted(scenario)
    checkpoint.write_bytes(planted := checkpoints._signed(pickle.dumps(Touching()), b"another key"))
    result, first = resumed(trust=trust)
    assert (Path("executed").exists(), first, findings(result)) == (trust, 1, findings(arena.run(scenario)))
    Path("executed").unlink(missing_ok=True)
    checkpoint.write_bytes(planted)
    assert arena.load("run")
    assert cli("report run --export none").status == cli("replay run --trust").status == 0
    assert not Path("executed").exists()


def test_a_checkpoint_from_elsewhere_is_used_only_with_trust(monkeypatch, tmp_path, capsys):
    scenario = arena.Scenario(masters="fpl", adversaries="chaser", rounds=14, replicas=5)
    for trust, first in ((False, 1), (True, 10)):
        monkeypatch.chdir((folder := tmp_path / str(trust)).mkdir() or folder)
        interrupted(scenario)
        monkeypatch.setenv("XDG_STATE_HOME", str(folder))
        assert resumed(trust=trust)[1] == first
    assert capsys.readouterr().err.count("only with --trust") == 1


@pytest.mark.slow
@pytest.mark.parametrize("damaged", ["blocks/*.checkpoint", "logs/*"])
def test_damage_costs_time_and_nothing_else(damaged):
    scenario = arena.Scenario(masters="fpl", adversaries="chaser", rounds=14, replicas=5)
    interrupted(scenario)
    content = bytearray((file := next(Path("run").glob(damaged))).read_bytes())
    content[300] ^= 1
    file.write_bytes(content)
    result, first = resumed(trust=True)
    assert (first, findings(result)) == (1, findings(arena.run(scenario)))


def test_a_checkpoint_of_another_size_is_not_used():
    scenario = arena.Scenario(masters="fpl", adversaries="chaser", rounds=14, replicas=5)
    interrupted(scenario)
    assert findings(resumed(replicas=9)[0]) == findings(arena.run(scenario, replicas=9))


def test_a_state_that_cannot_be_saved_is_named_once(capsys):
    class Streaming(arena.Adversary):
        def init(self, game, rng):
            return ([t % 2, 0] for t in range(99))

        def move(self, state, view):
            return next(state)

    arena.run(masters="fpl", adversaries=Streaming(), rounds=9, replicas=2)
    (said,) = capsys.readouterr().err.splitlines()
    assert ("'Streaming' has no checkpoints" in said, "generator" in said) == (True, True)


@pytest.mark.slow
def test_killed_runs_resume_to_the_unbroken_digest():
    kills = load_file(ROOT / "benchmarks/kills.py")
    fell, _, wrong = kills.trial(4, ".", ["--master fpl --master ftl --adversary chaser --rounds 5000 --replicas 9"])
    assert (fell.total(), wrong) == (4, 0)


class Eager(arena.TotalsMaster):
    def weights(self, totals, turn):
        odds = np.exp(8 * (totals.min(axis=1, keepdims=True) - totals))
        return odds / odds.sum(axis=1, keepdims=True)


@pytest.mark.slow
def test_chaotic_self_play_goes_on_from_its_checkpoint():
    scenario = arena.Scenario(game="random:actions=[40,40],seed=0", players=Eager(), rounds=620, replicas=3)
    interrupted(scenario, 600)
    assert resumed(scenario=scenario)[1] > 500
