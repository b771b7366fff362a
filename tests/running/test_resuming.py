"""A resume loses nothing that was recorded, and adds only to the same game."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import arena
from arena.running import block, checkpoints, manifest
from arena.store import environment
from arena.store.log import read_log

EXPERT = Path(__file__).parents[2] / "examples/repeat_last.sh"
LOG = Path("run/logs/match-000-block-000000.jsonl")
OUTSIDE = {"masters": "fpl", "experts": ["outside:command=./expert.sh", "markov"], "rounds": 60, "replicas": 1}


def stopped_after_40_replies(adversary="markov-source"):
    Path(shutil.copy(EXPERT, "expert.sh")).chmod(0o755)
    scenario = arena.Scenario(adversaries=adversary, **OUTSIDE)
    digest = arena.run(scenario, out="run").digest
    LOG.write_bytes(b"".join(LOG.read_bytes().splitlines(True)[:40]))
    for path in (Path("run/summary.json"), *Path("run/blocks").iterdir()):
        path.unlink()
    return scenario, digest


def interrupt_in(round, patch):
    def write(self, lines, real=checkpoints._LogWriter.__call__):
        earlier = [line for line in lines if json.loads(line)["round"] < round]
        real(self, earlier)
        if len(earlier) < len(lines):
            raise KeyboardInterrupt

    patch.setattr(checkpoints._LogWriter, "__call__", write)


def test_replies_survive_resumes_that_fail(cli, monkeypatch):
    _, digest = stopped_after_40_replies()
    kept = LOG.read_bytes()
    Path("expert.sh").rename("away")
    assert ("Cannot start" in cli("resume run --trust").err, LOG.read_bytes()) == (True, kept)
    Path("away").rename("expert.sh")
    for round, lines in ((1, 40), (20, 40), (41, 40), (51, 50), (45, 50)):
        with monkeypatch.context() as patch:
            interrupt_in(round, patch)
            assert cli("resume run --trust").status == 130
        assert (LOG.read_bytes().startswith(kept), len(list(read_log(LOG)))) == (True, lines)
    assert cli("resume run --trust --json").json["digest"] == digest
    assert list(LOG.parent.iterdir()) == [LOG]


@pytest.mark.slow
def test_replies_survive_a_resume_that_is_killed(cli):
    _, digest = stopped_after_40_replies()
    kept = LOG.read_bytes()
    program = (
        "import os, arena, arena.results.recorder as r\n"
        "r.Recorder.observe = lambda *_: os.kill(os.getpid(), 9)\n"
        "arena.resume('run', trust=True)"
    )
    assert (subprocess.run([sys.executable, "-c", program]).returncode, LOG.read_bytes()) == (-signal.SIGKILL, kept)
    assert cli("resume run --trust --json").json["digest"] == digest
    assert list(LOG.parent.iterdir()) == [LOG]


@pytest.mark.slow
def test_a_dead_workers_replies_are_not_asked_for_again(tmp_path):
    class Diarist(arena.Adversary):
        recorded = True

        def move(self, state, view):
            if view.round == 4 and not (tmp_path / "died").exists():
                (tmp_path / "died").write_text(str(view.rng.uniform()[0]))
                os.kill(os.getpid(), signal.SIGKILL)
            return [float((tmp_path / "died").exists()), 0]

    result = arena.run(masters="ftl", adversaries=Diarist(), rounds=5, replicas=2, workers=2, trace="all")
    losses = [[line["traced"][0]["losses"][0] for line in read_log(log)] for log in result.path.glob("logs/*.jsonl")]
    assert [0, 0, 0, 1, 1] in losses


@pytest.mark.parametrize("damage", [b"garbage\n", b"", b"\0\0\0\0"])
def test_replies_after_a_damaged_line_are_set_aside(cli, damage):
    _, digest = stopped_after_40_replies()
    lines = LOG.read_bytes().splitlines(True)
    LOG.write_bytes(damaged := b"".join([*lines[:9], damage, *lines[10:]]))
    assert cli("resume run --trust --json").json["digest"] == digest
    assert [path.read_bytes() for path in LOG.parent.glob("*.damaged-*")] == [damaged]


def test_logged_replies_are_not_joined_to_another_game():
    bits = [0] * 60

    class Bits(arena.Adversary):
        sets = "outcome"

        def move(self, state, view):
            return bits[view.round - 1]

    scenario, digest = stopped_after_40_replies(Bits())
    bits[39] = 1
    with pytest.raises(arena.InputError, match="in round 40"):
        arena.resume("run", scenario=scenario)
    bits[39] = 0
    assert arena.resume("run", scenario=scenario).digest == digest


def test_a_scripts_list_that_changes_from_round_211(cli):
    Path("study.py").write_text(
        "import pathlib, arena\n"
        "class Listed(arena.Adversary):\n"
        "    def init(self, game, rng): return list(map(int, pathlib.Path('list.txt').read_text()))\n"
        "    def move(self, state, view): return [state[view.round - 1], 0.5]\n"
        "scenario = arena.Scenario(masters='fpl', adversaries=Listed(), rounds=300, replicas=4, trace=0)\n"
    )
    Path("list.txt").write_text("0" * 300)
    digest = cli("run study.py --out run --json").json["digest"]
    Path("list.txt").write_text("0" * 210 + "1" * 90)
    assert "no longer plays as it did (in round 211" in cli("resume run --replicas 9 --trust").err
    assert arena.load("run").digest == digest
    Path("list.txt").write_text("0" * 300)
    assert cli("resume run --replicas 9 --trust").status == 0


def listed(levels, played=None, masters="fpl", **fields):
    class Listed(arena.Adversary):
        def move(self, state, view):
            if played is not None:
                played.append(view.rng.replicas)
            return np.take(levels, view.rng.integers(len(levels), 2))

    return arena.Scenario(masters=masters, adversaries=Listed(), rounds=3, trace=0, **fields)


def test_a_change_that_few_replicas_meet_is_noticed_after_an_interrupted_extension_too(monkeypatch):
    levels = [0.5] * 500
    scenario = listed(levels)
    arena.run(scenario, out="run")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        interrupt_in(2, patch)
        arena.resume("run", replicas=2000, scenario=scenario)
    levels[7] = 1
    with pytest.raises(arena.InputError, match="no longer plays"):
        arena.resume("run", scenario=scenario)


def test_a_match_yet_to_begin_is_checked_by_one_with_its_players():
    levels, played = [0.0, 0.5], []
    scenario = listed(levels, played, ["fpl", "hedge", "ftl", "squint"], replicas=40_000)
    digest = arena.run(scenario, out="run", workers=1).digest
    for path in Path("run/blocks").glob("match-003-*"):
        path.unlink()
    levels[1] = 1
    with pytest.raises(arena.InputError, match="no longer plays"):
        arena.resume("run", scenario=scenario)
    levels[1], played[:] = 0.5, []
    assert arena.resume("run", scenario=scenario, workers=1).digest == digest
    assert sum(replicas for replicas in played if replicas > 100) == 3 * (40_000 + 16_384)


@pytest.mark.parametrize("change", [{"late": 2000}, {"tail": 2000}, {"name": "another"}])
def test_a_changed_bound_is_refused_even_if_its_findings_are_the_same(change):
    claim = {"late": 1000, "tail": 1000, "name": "second"}

    class Claimant(type(arena.master("hedge"))):
        def bounds(self, game):
            return [
                arena.Bound("first", lambda s: s.round),
                arena.Bound(claim["name"], lambda s: 1 if s.round < 3 else claim["late"]),
                arena.Bound("tail", lambda s: claim["tail"], kind="tail", delta=0.1),
            ]

    scenario = arena.Scenario(masters=Claimant(), adversaries="chaser", rounds=3, replicas=5)
    arena.resume(arena.run(scenario, out="run"), replicas=6, scenario=scenario)
    claim |= change
    with pytest.raises(arena.InputError, match="cannot be resumed with other code"):
        arena.resume("run", replicas=7, scenario=scenario)


def test_an_edited_installed_plugin_is_refused(cli, install):
    source = "import arena\nclass Flat(arena.Adversary):\n    def move(self, state, view): return [0, 1]\n"
    file = install(source, adversaries="flat = Flat")
    cli("run --master ftl --adversary flat --rounds 2 --replicas 2 --out run")
    file.write_text(source + "LATER = 1\n")
    assert "the code of Flat has changed" in cli("resume run --replicas 3").err


@pytest.mark.slow
def test_a_changed_payoff_in_arenas_own_source_is_refused():
    for package in environment.PACKAGES:
        shutil.copytree(EXPERT.parents[1] / package, package)  # With their compiled kernels.

    def arena_here(words):
        command = [sys.executable, "-m", "arena", *words.split()]
        return subprocess.run(command, capture_output=True, text=True)

    assert arena_here("run --game chicken --player ftl --rounds 3 --replicas 2 --out run").returncode == 0
    games = Path("arena/rules/matrix/named.py")
    games.write_text(games.read_text().replace("5 / 7", "4 / 7"))
    assert "cannot be resumed with other code: arena's code was" in arena_here("resume run --replicas 3").stderr


def test_the_hash_of_the_source_covers_every_file_and_no_line_end(tmp_path):
    hashes = set()
    for name in ("arena/new/folder/game.py", "adversaries/new.py"):
        (file := tmp_path / name).parent.mkdir(parents=True)
        file.write_bytes(b"payoff = 1\n")
        hashes.add(environment.source_hash(tmp_path))
        file.write_bytes(b"payoff = 1\r\n")
        hashes.add(environment.source_hash(tmp_path))
    assert len(hashes) == 2


def test_a_missing_table_is_rebuilt_after_an_upgrade(cli, monkeypatch, old_run):
    cli("run --master fpl --adversary chaser --rounds 5 --replicas 9 --out run")
    monkeypatch.setattr(manifest, "versions", lambda real=manifest.versions: real() | {"numpy": "9.9"})
    for run in (Path("run"), old_run):
        before = arena.load(run)
        (run / "results.parquet").unlink()
        assert "arena resume" in cli("report", run).err
        assert cli("resume", run).status == cli("replay", run).status == 0
        assert arena.load(run).replicas.equals(before.replicas)
        assert arena.load(run).to_json() == before.to_json()
    assert "numpy was" in cli("resume run --replicas 10").err


def test_a_resume_on_another_processor_says_so(cli, monkeypatch):
    assert "processor" not in cli("run --master fpl --adversary chaser --rounds 2 --replicas 16384 --out run").out
    monkeypatch.setattr(block, "processor", lambda: "another")
    assert "more than one type of processor" in " ".join(cli("resume run --replicas 16400").out.split())
