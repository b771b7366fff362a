"""What macOS, Windows, other file systems and the newest Python would meet, simulated by removing what they lack."""

import errno
import fcntl
import os
import shutil
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import psutil
import pytest
from packaging.requirements import Requirement
from processes import is_gone, wait_until

import arena
from arena.store.environment import source_hash

ROOT = Path(__file__).parents[1]
GAME = {"masters": "hedge", "adversaries": "chaser", "rounds": 5, "replicas": 3}
STUCK = """
import os, pathlib, time, arena

class Stuck(arena.Adversary):
    def move(self, state, view):
        if view.rng.replicas > 1000:
            pathlib.Path(f"playing-{os.getpid()}").touch()
            time.sleep(120)
        return [0, 1]
"""
ANNOTATED = """
from typing import TYPE_CHECKING
import attrs, arena

if TYPE_CHECKING:
    from numpy.typing import NDArray

@attrs.frozen
class Mine(arena.TotalsMaster):
    prior: NDArray | None = None

    def weights(self, totals: NDArray, turn: arena.Turn) -> NDArray:
        return arena.softmax(-totals)

def last(history: NDArray) -> int:
    return history[-1] if len(history) else 0

scenario = arena.Scenario(masters=[Mine(), "ftl"], adversaries="markov-source", experts=[last, "markov"], rounds=5)
"""


def with_two_stuck_workers():
    Path("stuck.py").write_text(STUCK)
    flags = "run --master ftl --adversary stuck.py:Stuck --rounds 3 --replicas 40000 --out run --workers 2"
    process = subprocess.Popen([sys.executable, "-m", "arena", *flags.split()], stderr=subprocess.PIPE, text=True)
    wait_until(lambda: len(list(Path().glob("playing-*"))) == 2)
    return process, [psutil.Process(int(path.name.partition("-")[2])) for path in Path().glob("playing-*")]


@pytest.mark.slow
def test_workers_stop_with_their_parent_where_getppid_never_changes(monkeypatch):
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text("import os\nparent = os.getppid()\nos.getppid = lambda: parent\n")
    monkeypatch.setenv("PYTHONPATH", str(Path("site").resolve()), prepend=os.pathsep)
    process, workers = with_two_stuck_workers()
    with process:
        process.kill()
        wait_until(lambda: all(map(is_gone, workers)), seconds=30)


@pytest.mark.slow
def test_sigterm_counts_as_ctrl_c():
    process, _ = with_two_stuck_workers()
    with process:
        process.send_signal(signal.SIGTERM)
        _, said = process.communicate(timeout=30)
    assert process.returncode == 130
    assert "arena resume run" in said and "leaked" not in said


def with_windows_line_ends(folder):
    """Change the files that Git takes for text, as core.autocrlf=true does."""
    for path in filter(Path.is_file, Path(folder).rglob("*")):
        if b"\0" not in (content := path.read_bytes()):
            path.write_bytes(content.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"))


def test_a_run_that_went_through_git_on_windows_opens_replays_and_grows():
    Path("mine.py").write_text("import arena\nclass Mine(arena.masters.Hedge):\n    pass\n")
    digest = arena.run(out="run", **GAME | {"masters": "mine.py:Mine"}).digest
    with_windows_line_ends("run")
    assert arena.load("run").digest == digest
    assert arena.replay("run", trust=True)
    assert arena.resume("run", replicas=5, trust=True).replicas.height == 5


@pytest.mark.slow
def test_so_does_a_combination():
    forecasts = arena.combine(ROOT / "examples/demand.csv", "demand", out="run").forecasts
    with_windows_line_ends("run")
    assert arena.load("run").forecasts.equals(forecasts)
    assert arena.replay("run")


def test_the_hash_of_the_code_does_not_depend_on_line_ends():
    for package in ("arena", "adversaries"):
        shutil.copytree(ROOT / package, package, ignore=shutil.ignore_patterns("__pycache__"))
    with_windows_line_ends(".")
    assert source_hash(Path()) == source_hash(ROOT)
    Path("arena/errors.py").write_text("")
    assert source_hash(Path()) != source_hash(ROOT)


@pytest.mark.parametrize(("name", "last", "next"), [("numba", "0.62.1", "0.63"), ("llvmlite", "0.45.1", "0.46")])
@pytest.mark.parametrize("machine", ["x86_64", "arm64"])
def test_an_intel_mac_is_held_to_its_last_wheels(name, last, next, machine):
    listed = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    mac = {"sys_platform": "darwin", "platform_machine": machine}
    limits = [each.specifier for each in listed if each.name == name and (not each.marker or each.marker.evaluate(mac))]
    assert all(last in limit for limit in limits)
    assert all(next in limit for limit in limits) == (machine == "arm64")


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are evaluated late from Python 3.14 on")
def test_an_annotation_may_name_what_only_a_type_checker_imports():
    Path("study.py").write_text(ANNOTATED)
    assert arena.run("study.py", workers=2).digest == arena.run("study.py", workers=1).digest


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_plays(code, monkeypatch):
    def refuse(*arguments):
        raise OSError(code, os.strerror(code))

    digest = arena.run(**GAME).digest
    monkeypatch.setattr(fcntl, "flock", refuse)
    assert arena.run(**GAME).digest == digest


def test_a_tilde_is_the_home_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert arena.run(out="~/run", **GAME).path == tmp_path / "home/run"
    assert arena.replay("~/run") and not Path("~").exists()


def test_a_folder_with_only_the_finders_file_is_empty():
    Path("run").mkdir()
    Path("run/.DS_Store").touch()
    assert arena.run(out="run", **GAME).path == Path("run")


@pytest.mark.parametrize("out", ["x" * 300, f"new/{'x' * 300}"])
def test_a_name_that_is_too_long_gets_a_message(out):
    with pytest.raises(arena.InputError, match="File name too long"):
        arena.run(out=out, **GAME)
