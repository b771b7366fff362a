import subprocess
import sys
from pathlib import Path

import pytest

import arena
from arena.cli.main import COMMANDS

GAME = "run --master fpl --adversary chaser"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("rnu", "Did you mean 'run'?"),
        ("run", "Give a scenario script, --master and --adversary"),
        ("run --master hedg --adversary chaser", "Did you mean 'hedge'? Choices: "),
        ("run --master fpl:rte=time --adversary chaser", "Did you mean 'rate'?"),
        ("run --master fpl:rate=tiem --adversary chaser", "Did you mean 'time'? Choices: static, time"),
        ("run --master fpl:rate --adversary chaser", "as rate=VALUE"),
        ("run --master fpl:complexities=[1,2,3] --adversary chaser", "2 experts but 3 complexities"),
        ("run --master fpl:complexities=[1,2 --adversary chaser", "brackets"),
        ("run --master hedge:eta=nan --adversary chaser", "eta must lie in (0, inf)"),
        ("run --master fpl --adversary chaser:noise=2", "noise must lie in [0, 1]"),
        ("run --master fpl --adversary chaser:noise=much", "noise must be a number"),
        ("run --master fpl --adversary threshold-tracker --experts 3", "for 2 experts, not 3"),
        ("run --master fpl --adversary opposer", "takes experts that give advice"),
        ("run --master fpl --adversary table:path=missing.csv", "missing.csv"),
        ("run --master missing.py:X --adversary chaser", "Cannot read"),
        ("run --master outside --adversary chaser", "needs the parameter command"),
        (f"{GAME} --replcas 5", "Did you mean '--replicas'?"),
        (f"{GAME} --rounds 0", "rounds must be a whole number from 1"),
        (f"{GAME} --rounds 2.5", "not a whole number"),
        (f"{GAME} --rounds 1e999", "not a whole number"),
        (f"{GAME} --seed -1", "seed must be"),
        (f"{GAME} --delta 1", "must lie in (0, 1)"),
        (f"{GAME} --delay 3..1", "(fewest, most)"),
        (f"{GAME} --workers 0", "at least 1"),
        (f"{GAME} --loss square", "take experts that give advice"),
        (f"{GAME} --sweep master.rat=time", "Did you mean 'master.rate'?"),
        (f"{GAME} --sweep rounds=10,many", "must be a whole number"),
        ("run --master ftl --adversary recorded:outcomes=01 --expert markov --sweep adversary.path=a", "each file"),
        ("replay nowhere", "is not a run"),
        ("resume nowhere", "is not a run"),
        ("list fpll", "Did you mean 'fpl'?"),
        ("worst-case --master bayes", "needs the log loss"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(cli, command, message):
    done = cli(command)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert message in done.err
    assert not list(Path().iterdir())
    assert message in cli(command, "--json").json["error"]


def test_json_is_all_that_reaches_standard_output(cli):
    Path("study.py").write_text(
        "import arena\nprint('hello')\nscenario = arena.Scenario(masters='ftl', adversaries='chaser', rounds=9)\n"
    )
    done = cli("run study.py --rounds 4 --master hedge --json")
    assert [(match["master"], match["rounds"]) for match in done.json["matches"]] == [("hedge", 4)]
    assert done.err == "hello\n"


def test_a_scripts_own_error_keeps_its_traceback(cli):
    Path("study.py").write_text("open('no such file')\n")
    assert 'study.py", line 1' in cli("run study.py").err
    Path("study.py").write_text("scenario = 3\n")
    assert "must define scenario" in cli("run study.py").err


def test_help_loads_no_heavy_library():
    commands = ", ".join(f"arena.cli.{name.replace('-', '_')}" for name in COMMANDS)
    code = f"import sys, arena.cli.main, {commands}; print({{'numpy', 'rich'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_list_explains_a_player(cli):
    assert "threshold-tracker" in cli("list").out
    assert all(part in cli("list fpl").out for part in ("argmin_i", "loss_bound", "L of the static rate"))


def test_every_public_name_exists():
    assert all(getattr(arena, name) is not None for name in arena.__all__)


@pytest.mark.parametrize("statement", ["raise BrokenPipeError", "__import__('sys').exit()", "raise Odd(1, 2)"])
def test_no_failure_of_a_plugin_passes_for_success(cli, statement):
    Path("odd.py").write_text(
        "import arena\nclass Odd(Exception):\n    def __init__(self, a, b): super().__init__('odd')\n"
        f"class A(arena.Adversary):\n    def move(self, state, view): {statement}"
    )
    done = cli("run --master ftl --adversary odd.py:A --replicas 17000 --json --workers", str(1 + ("Odd" in statement)))
    assert (done.status, "error" in done.json, "'odd.py:A'" in done.err) == (2, True, True)
    assert cli("check odd.py:A").status == 1


def test_natural_slips_are_named():
    class Deaf(arena.Adversary):
        def move(self, state, view):
            return [0, 0]

        def observe(self, state, reveal):
            return state

    class Blind(arena.Adversary):
        def move(self, state, view):
            return arena.chosen(view.last_choice, 2)

    with pytest.raises(arena.InputError, match=r"has observe\(\), which Arena never calls. Name it update"):
        arena.run(masters="ftl", adversaries=Deaf())
    with pytest.raises(AttributeError, match="beyond its sight, 'oblivious'"):
        arena.run(masters="ftl", adversaries=Blind())
    with pytest.raises(arena.InputError, match="Did you mean 'deltas'"):
        arena.Scenario(masters="ftl", adversaries="chaser", delta=0.1)
