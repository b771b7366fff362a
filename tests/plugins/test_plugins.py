import io
import random
import sys
from pathlib import Path

import numpy as np
import pytest

import arena
from adversaries.dataset import Dataset
from adversaries.table import Table
from arena.engine.outside import OutsideExpert
from arena.experts.constant import AdviceTable
from arena.experts.function import Function
from arena.plugins import registry
from arena.plugins.description import Describer, rebuild_plain
from arena.plugins.specs import build, spec_of

ROOT = Path(__file__).parents[2]
WITH_PARAMETERS = {
    ("adversary", "table"): Table(losses=np.eye(3)),
    ("adversary", "function"): arena.adversary("function", function=lambda rng, experts: rng.uniform(experts)),
    ("adversary", "playbook"): arena.adversary("playbook", rows=[(0, 0.5, aim) for aim in range(5)]),
    ("adversary", "policy-map"): arena.adversary(
        "policy-map", rows=[(1, 0, 0, 3, 0, 1), (1, 0.5, 0, 3, 1, 0), (9, 0, 0, 3, 1, 1)]
    ),
    ("adversary", "policy"): arena.adversary("policy", rows=[(1, 0, 1, 0, 1), (9, 1, 0, 0, 1)]),
    ("adversary", "recorded"): "recorded:outcomes=0110101",
    ("adversary", "dataset"): Dataset(rows=np.eye(3), labels=list("aba"), shuffle=True),
    ("adversary", "hard-examples"): f"hard-examples:path={ROOT / 'examples/weather.svmlight'}",
    ("expert", "advice-table"): AdviceTable(np.ones((40, 2))),
    ("expert", "function"): Function(lambda history: len(history) % 2),
    ("expert", "committee"): "committee:master=fpl,experts=[markov,periodic]",
    ("expert", "outside"): OutsideExpert(("sh", str(ROOT / "examples/repeat_last.sh"))),
}
PLAYED_IN_TEST_OUTSIDE = {("master", "outside"), ("adversary", "outside")}
BUILT_IN = [
    (kind, name)
    for kind in ("master", "adversary", "expert")
    for name, claims in registry.entries(kind).items()
    if registry.is_built_in(claims[0]) and (kind, name) not in {*PLAYED_IN_TEST_OUTSIDE, ("expert", "countable")}
]


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "name"), BUILT_IN)
def test_every_built_in_conforms(kind, name, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO(("01" * 15 + "\n") * 3))
    findings = arena.check(WITH_PARAMETERS.get((kind, name), name), kind=kind)
    assert [finding for finding in findings if finding.passed is False] == []
    assert findings[0].passed


class OutOfRange(arena.Adversary):
    def move(self, state, view):
        return 2 * view.rng.uniform(view.game.experts)


class Transposed(arena.TotalsMaster):
    def weights(self, totals, turn):
        return arena.softmax(-totals).T


class Unseeded(arena.Expert):
    def advise(self, state, turn):
        return np.random.default_rng().integers(2, size=turn.rng.replicas)


class GlobalNumpy(arena.Adversary):
    def move(self, state, view):
        return np.random.rand(view.rng.replicas, view.game.experts)  # noqa: NPY002


class GlobalPython(arena.Expert):
    batch = False

    def advise(self, state, turn):
        return random.randrange(2)


class Leaky(arena.TotalsMaster):
    def weights(self, totals, turn):
        return arena.softmax(-totals - totals.mean(axis=0))


class Scribbler(arena.TotalsMaster):
    def weights(self, totals, turn):
        return arena.softmax(-totals)

    def update(self, totals, feedback):
        feedback.losses[:] += totals
        return feedback.losses


class Smudger(arena.Adversary):
    sight = "informed"

    def move(self, state, view):
        return np.sqrt(view.weights, out=view.weights)


class Biased(arena.TotalsMaster):
    def decide(self, totals, turn):
        return arena.Decision(totals.argmin(axis=1), arena.softmax(-totals / 5))


class Boastful(arena.TotalsMaster):
    def weights(self, totals, turn):
        return arena.softmax(-totals)

    def bounds(self, game):
        return [arena.Bound("boast", lambda s: np.log(s.experts) + s.round / 10)]


@pytest.mark.parametrize(
    ("plugin", "check"),
    [
        (OutOfRange, "shapes and ranges"),
        (Transposed, "shapes and ranges"),
        (Unseeded, "same seed, same result"),
        (GlobalNumpy, "no global randomness"),
        (GlobalPython, "no global randomness"),
        (Leaky, "no leak between replicas"),
        (Scribbler, "no writing to inputs"),
        (Smudger, "no writing to inputs"),
        (Biased, "draws follow the weights"),
        (Boastful, "stated bounds"),
    ],
)
def test_each_check_catches_a_plugin_made_to_fail_it(plugin, check):
    with pytest.raises(AssertionError, match=check):
        arena.assert_conforms(plugin, check)
    if check != "shapes and ranges":
        arena.assert_conforms(plugin, "shapes and ranges")


def test_the_check_command(cli):
    Path("mine.py").write_text(
        "import arena\nclass Oops(arena.Expert):\n    def advise(self, state, turn):\n        return 1 / 0\n"
    )
    done = cli("check mine.py:Oops")
    assert (done.status, "FAILED" in done.out, 'mine.py", line 4' in done.out) == (1, True, True)
    assert "Did you mean 'Oops'" in cli("check mine.py:Ops").err
    assert cli("check chaser --json").json["ok"]


@pytest.fixture
def installed(tmp_path, monkeypatch):
    def forget():
        registry._installed.cache_clear()
        registry.entries.cache_clear()

    for package, lines in {
        "one": "fpl = nowhere:X\nbroken = crashes:X\ntwice = a:X\nodd = json:dumps",
        "two": "twice = b:X",
    }.items():
        folder = tmp_path / f"{package}-1.dist-info"
        folder.mkdir()
        (folder / "METADATA").write_text(f"Name: {package}\nVersion: 1\n")
        (folder / "entry_points.txt").write_text(f"[arena.masters]\n{lines}\n")
    (tmp_path / "crashes.py").write_text("raise RuntimeError('no licence')")
    monkeypatch.syspath_prepend(tmp_path)
    forget()
    yield
    forget()


def test_broken_and_duplicate_plugins_are_named_and_the_others_work(installed, cli):
    listing = cli("list --json").json
    problems = "\n".join(listing["problems"])
    assert all(
        part in problems
        for part in ("'broken' of one", "no licence", "'twice' is registered twice", "'odd'", "'fpl' of one")
    )
    assert {"fpl", "hedge"} <= {entry["name"] for entry in listing["masters"]}
    assert cli("run --master fpl --adversary chaser --rounds 2").status == 0
    assert "one (a:X)" in cli("run --master twice --adversary chaser").err


@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        ("master", "fpl:rate=static,complexities=[1,2.5],loss_bound=30,play=weights"),
        ("adversary", "turned:master=(hedge:rate=static,eta=0.5)"),
        ("expert", "committee:master=(ftl),experts=[(markov:order=2),(periodic:pattern=011)]"),
        ("loss", "pinball:low=none,high=none,q=0.9"),
    ],
)
def test_a_spec_survives_being_written_down(kind, spec):
    built = build(kind, spec)
    assert build(kind, spec_of(built, anew=True)) == built == rebuild_plain(Describer().describe(built))


def test_parameters_of_a_users_class_come_from_the_spec(cli):
    Path("mine.py").write_text(
        "from __future__ import annotations\nimport attrs, arena\n@attrs.frozen\nclass Level(arena.Adversary):\n"
        "    height: float = 0.0\n    def move(self, state, view):\n        return [self.height] * 2\n"
    )
    run = cli("run --master ftl --adversary mine.py:Level:height=0.25 --rounds 8 --json").json
    assert run["matches"][0]["mean_loss"] == 2
    assert cli("replay --trust", run["run"]).status == 0


def test_a_player_that_would_keep_state_on_itself_is_told_how():
    with pytest.raises(arena.InputError, match="annotated fields"):

        class Plain(arena.Adversary):
            def __init__(self, height):
                self.height = height

    class Counting(arena.Adversary):
        def move(self, state, view):
            self.last = view.round

    with pytest.raises(AttributeError, match="keep what changes in the state"):
        arena.run(masters="ftl", adversaries=Counting())


def test_weights_may_be_async():
    class Prompt(arena.TotalsMaster):
        def weights(self, totals, turn):
            return arena.softmax(-totals)

    class Patient(arena.TotalsMaster):
        async def weights(self, totals, turn):
            return arena.softmax(-totals)

    prompt, patient = arena.run(masters=[Prompt(), Patient()], adversaries="chaser", rounds=20).summary["matches"]
    assert patient["actual_regret"] == prompt["actual_regret"]
