import json
from pathlib import Path

import numpy as np
import pytest

import arena
from arena.plugins import registry
from arena.plugins.sources import load_file
from arena.study import checkpoints

ROOT = Path(__file__).parents[2]
ADVICE = {"adversaries": "habit-learner", "experts": ["markov", "constant:value=[0,1]"], "delay": (0, 2)}
NEED_MORE = ("outside", "kalai-vempala", "semi-bandit-fpl", "bayes", "aggregating", "guarded-ml-poly")
GAMES = [
    *({"masters": name, **ADVICE} for name in registry.entries("master") if name not in NEED_MORE),
    {"masters": "guarded-ml-poly", "loss": "square", **ADVICE},
    {"masters": "exp3", "adversaries": "multi-scale-walk", "feedback": "labels:p=0.5", "delay": 2},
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
    monkeypatch.setattr(checkpoints, "CHECKING_SHARE", 100)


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
    losses = json.loads(Path("losses.json").read_text())
    losses[2][0] /= 2
    Path("losses.json").write_text(json.dumps(losses))
    result, first = resumed(trust=True)
    assert (first, findings(result)) == (1, findings(arena.run(script)))
    assert "losses.json, which has changed. The block starts again" in capsys.readouterr().err


NOTEBOOK = """
import dataclasses, arena
from scipy.stats import norm

@dataclasses.dataclass(slots=True)
class Settings:
    limits: list

SETTINGS, EARLY, LATE = Settings({limits}), object(), object()

class Phased(arena.Adversary):
    def init(self, game, rng):
        return EARLY
    def move(self, phase, view):
        return [phase is EARLY and view.round > 12, 0.5]

claim = arena.Bound("claim", lambda tally: {factor} * norm.cdf(9) * SETTINGS.limits[tally.round])
scenario = arena.Scenario(masters="hedge", adversaries=Phased(), bounds=claim, rounds=14, replicas=3)
"""


@pytest.mark.parametrize(
    ("factor", "limits", "first"), [(1, [9] * 15, 10), (0.001, [9] * 15, 1), (1, [9] * 5 + [-9] + [9] * 9, 1)]
)
def test_a_checkpoint_is_used_only_with_the_code_and_data_that_made_it(factor, limits, first):
    def scenario(**values):
        np.random.seed()  # noqa: NPY002
        exec(NOTEBOOK.format(**values), names := {"__name__": "__main__"})
        return names["scenario"]

    interrupted(scenario(factor=1, limits=[9] * 15))
    again = scenario(factor=factor, limits=limits)
    result, played_from = resumed(scenario=again)
    assert (played_from, findings(result)) == (first, findings(arena.run(again)))


@pytest.mark.parametrize("changed", [3, 9, 10])
def test_a_change_that_no_file_or_code_shows_is_found_by_playing(changed, monkeypatch):
    def losses(t):
        return [0, float(__import__("os").environ.get(f"LOSS_{t}", 1))]

    interrupted(scenario := arena.Scenario(masters="hedge", adversaries=losses, rounds=14, replicas=3))
    monkeypatch.setenv(f"LOSS_{changed}", "0.5")
    assert resumed(scenario=scenario)[1] == 1


def test_a_checkpoint_from_elsewhere_is_used_only_with_trust(monkeypatch, tmp_path, capsys):
    scenario = arena.Scenario(masters="fpl", adversaries="chaser", rounds=14, replicas=5)
    for trust, first in ((False, 1), (True, 10)):
        monkeypatch.chdir((folder := tmp_path / str(trust)).mkdir() or folder)
        interrupted(scenario)
        monkeypatch.setenv("XDG_STATE_HOME", str(folder))
        assert resumed(trust=trust)[1] == first
    assert capsys.readouterr().err.count("only with --trust") == 1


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


def test_a_state_that_cannot_be_saved_is_named_at_the_start(monkeypatch, capsys):
    class Streaming(arena.Adversary):
        def init(self, game, rng):
            return ([t % 2, 0] for t in range(99))

        def move(self, state, view):
            said.append(capsys.readouterr().err)
            return next(state)

    said = []
    monkeypatch.setattr(checkpoints, "SECONDS", 5)
    arena.run(masters="fpl", adversaries=Streaming(), rounds=3, replicas=2)
    assert "'Streaming' has no checkpoints, as its state holds an object of type generator" in said[1]


def test_killed_runs_resume_to_the_unbroken_digest():
    kills = load_file(ROOT / "benchmarks/kills.py")
    fell, _, wrong = kills.trial(4, ".", ["--master fpl --master ftl --adversary chaser --rounds 5000 --replicas 9"])
    assert (fell.total(), wrong) == (4, 0)


class Eager(arena.TotalsMaster):
    def weights(self, totals, turn):
        odds = np.exp(8 * (totals.min(axis=1, keepdims=True) - totals))
        return odds / odds.sum(axis=1, keepdims=True)


def test_chaotic_self_play_goes_on_from_its_checkpoint():
    scenario = arena.Scenario(game="random:actions=[40,40],seed=0", players=Eager(), rounds=620, replicas=3)
    interrupted(scenario, 600)
    assert resumed(scenario=scenario)[1] > 500
