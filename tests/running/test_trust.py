"""Without trust, nothing stored names code to run or a path to read."""

import json
from pathlib import Path

import numpy as np
import pytest

import arena
from adversaries.dataset import Dataset
from adversaries.table import Table
from arena.engine.outside import OutsideMaster
from arena.plugins.description import Describer, rebuild_plain

EXAMPLES = Path(__file__).parents[2] / "examples"
CODE = "import pathlib, arena\npathlib.Path('executed').touch()\nclass X(type(arena.master('ftl'))): ...\n"
PLUGIN = """
from pathlib import Path
from typing import Any, Literal
import attrs, arena

@attrs.frozen
class Reader(arena.Adversary):
    source: str = "default.txt"
    others: Any = attrs.field(factory=lambda: ("default.txt",))
    mode: Literal["fast", "slow"] | str = "fast"
    greeting: str = ""
    level: float = 0.5
    plain_text = ("greeting",)

    def __attrs_post_init__(self):
        with Path("seen").open("a") as seen:
            seen.write(repr(self))

    def move(self, state, view):
        return [self.level, 0]

@attrs.frozen
class Redeclared(type(arena.expert("periodic"))):
    pattern: str = "01"
"""


def parameters(manifest):
    return manifest["scenario"]["adversaries"][0]["parameters"]


def refused(cli):
    done = [cli("replay run"), cli("resume run --replicas 3")]
    return all(each.status == 2 and "--trust" in each.err and "0.123" not in each.err for each in done)


@pytest.mark.parametrize("master", ["run/x.py:X", ["run/x.py:X"], {"source": "x", "class": "X", "parameters": {}}])
def test_a_saved_combiner_runs_no_code(cli, forge, master):
    cli("combine", EXAMPLES / "demand.csv", "--outcome demand --out run")
    Path("run/x.py").write_text(CODE)
    forge("run/combiner.json", lambda saved: saved.update(master=master))
    for load in (lambda: arena.load("run").combiner, lambda: arena.Combiner.load("run/combiner.json")):
        with pytest.raises(arena.InputError):
            load()
    assert not Path("executed").exists()


@pytest.mark.parametrize(
    ("spec", "forged"),
    [
        ("table:path=own.csv", {"path": "private.csv"}),
        ("recorded:outcomes=01 --expert markov", {"path": "private.csv", "outcomes": []}),
        ("dataset:path=own.svm --expert markov", {"path": "private.svm", "rows": None}),
        ("hard-examples:path=own.svm --expert markov", {"path": "private.svm"}),
        ("turned", {"master": "x.py:X"}),
    ],
)
def test_a_forged_parameter_needs_trust(cli, forge, spec, forged):
    files = {"own.csv": "a,b\n0,1\n", "private.csv": "a\n0.123\n", "own.svm": "0 1:1\n1 2:1\n", "x.py": CODE}
    for name, text in (files | {"private.svm": "0 1:0.123\n"}).items():
        Path(name).write_text(text)
    assert cli("run --master ftl --rounds 1 --replicas 2 --out run --adversary", spec).status == 0
    forge("run/manifest.json", lambda manifest: manifest["scenario"]["adversaries"][0].update(parameters=forged))
    assert refused(cli)
    assert not Path("executed").exists()


@pytest.mark.parametrize(
    "fields",
    [
        {"adversaries": ["table:path=private.csv"]},
        {"loss": "x.py:X"},
        {"sweep": {"mapping": {"adversary.master": ["x.py:X"]}}},
        {"sweep": {"mapping": {"experts": [["x.py:X"]]}}},
    ],
)
def test_a_spec_in_place_of_a_player_needs_trust(cli, forge, fields):
    Path("x.py").write_text(CODE)
    cli("run --master ftl --adversary turned --rounds 1 --replicas 2 --out run")
    forge("run/manifest.json", lambda manifest: manifest["scenario"].update(fields))
    assert refused(cli)
    assert not Path("executed").exists()


@pytest.mark.parametrize(
    "forged",
    [
        {"source": "private"},
        {"source": 77},
        {"mode": "private"},
        {"level": "private"},
        {"others": [1, ["private"]]},
        {"others": {"mapping": {"private": 1}}},
        {"others": {"array": "words"}},
    ],
)
def test_text_reaches_an_installed_plugin_only_with_trust(cli, install, forge, forge_input, forged):
    install(PLUGIN, adversaries="reader = Reader")
    cli("run --master ftl --adversary reader:mode=slow,greeting=hello,level=1 --rounds 2 --replicas 2 --out run")
    assert cli("replay run").status == 0
    forge_input("run", "inputs/words.npy", np.array(["private"]))
    forge("run/manifest.json", lambda manifest: parameters(manifest).update(forged))
    assert refused(cli)
    assert not any(value in Path("seen").read_text() for value in ("private", "77"))
    cli("replay run --trust")
    assert any(value in Path("seen").read_text() for value in ("private", "77"))


def test_a_plugins_swept_text_and_a_redeclared_parameter_need_trust(cli, install):
    install(PLUGIN, adversaries="reader = Reader", experts="redeclared = Redeclared")
    for number, (flags, status) in enumerate(
        [
            ("reader --sweep adversary.greeting=a,b --sweep adversary.mode=fast,slow", 0),
            ("reader --sweep adversary.source=a,b", 2),
            ("markov-source --expert redeclared:pattern=10", 2),
        ]
    ):
        cli(f"run --master ftl --rounds 2 --replicas 2 --out run{number} --adversary", flags)
        assert (cli(f"replay run{number}").status, cli(f"replay run{number} --trust").status) == (status, 0)


def test_a_stored_command_reaches_no_player():
    master = rebuild_plain(Describer().describe(OutsideMaster("touch executed")))
    assert (master.command, master.label) == (None, "outside:command=touch executed")
    with pytest.raises(arena.InputError, match="--trust"):
        arena.run(masters=master, adversaries="chaser", replicas=1)


def test_built_in_players_with_text_replay_without_trust_or_their_files():
    Path("losses.csv").write_text("a,b\n0,1\n1,0\n")
    Path("rows.svm").write_text("spam 1:1\nham 2:1\n")
    commands = [f"sh {EXAMPLES / 'repeat_last.sh'} {word}" for word in ("one", "two,three")]
    committee = "committee:master=(ftl),experts=[(periodic:pattern=ba),(constant:value=c)]"
    games = [
        {"adversaries": [Table("losses.csv"), "turned"], "rounds": 2, "sweep": {"master.rate": ["time", "static"]}},
        {"adversaries": Dataset("rows.svm", classes=["ham", "spam"]), "experts": ["winnow", "constant:value=ham"]},
        {
            "adversaries": "recorded:outcomes=abca",
            "experts": [committee, "periodic"],
            "loss": "zero-one:alphabet=abc",
            "sweep": {"expert.pattern": ["ab", "ca"]},
        },
        {
            "adversaries": "recorded:outcomes=011",
            "experts": "outside:command=unused",
            "sweep": {"expert.command": commands},
        },
    ]
    results = [arena.run(masters="fpl", replicas=1, question="Why?", **game) for game in games]
    Path("losses.csv").unlink()
    Path("rows.svm").unlink()
    for result in results:
        assert arena.replay(result).mismatch is None
        assert arena.resume(result).to_json() == result.to_json()


def test_a_sparse_matrix_with_a_false_index_is_refused(cli, forge_input):
    arena.run(masters="ftl", adversaries=Dataset(rows=np.eye(2), labels=[0, 1]), experts="winnow", out="run")
    indices = parameters(json.loads(Path("run/manifest.json").read_text()))["rows"]["sparse"][1]["array"]
    forge_input("run", f"inputs/{indices}.npy", np.array([0, 10**9], np.int32))
    assert "cannot use" in cli("replay run").err


def test_trusted_code_imports_only_what_the_run_lists(cli):
    Path("x.py").write_text(CODE)
    cli("run --master x.py:X --adversary chaser --rounds 2 --replicas 2 --out run")
    (next(Path("run/sources").iterdir()) / "planted.pyc").touch()
    assert "planted.pyc is missing or was changed" in cli("replay run --trust").err
