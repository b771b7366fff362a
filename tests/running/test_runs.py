"""The run folder: replay, trust, and damage."""

import gc
import json
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import arena
from adversaries.chaser import Chaser
from arena.running import manifest
from arena.store.folder import Folder

RUN = "run --master fpl --adversary chaser --experts 10 --rounds 30 --replicas 17000 --out run"
LOG = Path("run/logs/match-000-block-000000.jsonl")
SCRIPT = """
import pathlib, arena
from helper import LEVEL
pathlib.Path("executed").touch()

class Flat(arena.Adversary):
    def move(self, state, view):
        return LEVEL * view.rng.uniform(view.game.experts)

scenario = arena.Scenario(masters="fpl", adversaries=ADVERSARY, rounds=10, replicas=4)
"""


def edit_line(path, number, change):
    lines = path.read_text().splitlines()
    entry = json.loads(lines[number - 1])
    change(entry)
    path.write_text("\n".join([*lines[: number - 1], json.dumps(entry), *lines[number:]]) + "\n")


@pytest.mark.slow
def test_replay_is_bit_for_bit_and_shows_an_untraced_replica(cli):
    cli(RUN)
    assert "Replayed 2 blocks of run: every round matches bit for bit" in cli("replay run").out
    rounds = cli("replay run --replica 16500 --json").json["replicas"][0]["rounds"]
    row = arena.load("run").replicas.row(16500, named=True)
    assert [entry["round"] for entry in rounds] == list(range(1, 31))
    assert sum(entry["losses"][entry["choice"]] for entry in rounds) == row["actual_loss"]
    assert sum(np.dot(entry["weights"], entry["losses"]) for entry in rounds) == pytest.approx(row["expected_loss"])
    worst = arena.load("run").replicas["actual_regret"].arg_max()
    assert f"replica {worst}\nround" in cli("replay run --replica worst").out


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [
        lambda entry: entry["traced"][0]["losses"].__setitem__(3, 0.5),
        lambda entry: entry.update(expected_loss=np.nextafter(entry["expected_loss"], 0)),
        lambda entry: entry.update(digest="0" * 16),
    ],
)
def test_one_altered_value_is_reported_with_its_round(cli, change):
    cli(RUN)
    edit_line(LOG, 17, change)
    done = cli("replay run")
    assert (done.status, "match 0, block 0, round 17" in done.out) == (1, True)
    assert "damaged" in cli("report run").err


@pytest.mark.slow
def test_replay_elsewhere_compares_within_a_tolerance_and_says_so(cli, monkeypatch):
    cli(RUN)
    monkeypatch.setattr(manifest, "versions", lambda real=manifest.versions: real() | {"numpy": "9.9"})
    edit_line(LOG, 5, lambda entry: entry.update(expected_loss=entry["expected_loss"] * (1 + 1e-12), digest=""))
    done = cli("replay run --replica 0")
    assert (done.status, "within 1e-09" in done.out, "is 9.9" in done.out) == (0, True, True)
    edit_line(LOG, 6, lambda entry: entry.update(expected_loss=entry["expected_loss"] * (1 + 1e-6)))
    assert cli("replay run --json").json["mismatch"]["round"] == 6
    assert "cannot be resumed with other code: numpy was" in cli("resume run").err


@pytest.mark.slow
def test_a_replica_does_not_depend_on_the_size_of_the_study_nor_a_digest_on_the_trace():
    game = {"masters": "fpl", "adversaries": "chaser", "experts": 10, "rounds": 20}
    small, large = arena.run(replicas=20, **game), arena.run(replicas=17000, **game)
    assert small.replicas.equals(large.replicas.head(20))
    traced = arena.run(replicas=20, trace="all", **game)
    assert traced.digest == small.digest != arena.run(replicas=20, seed=1, **game).digest
    assert pl.read_ndjson(next(traced.path.glob("logs/*")))["traced"].list.len().to_list() == [20] * 20


def test_a_run_is_never_overwritten(cli):
    cli(RUN)
    before = LOG.read_bytes()
    assert "never overwritten" in cli(RUN, "--seed 2").err
    assert LOG.read_bytes() == before
    assert (
        arena.run(masters="ftl", adversaries="chaser", rounds=1).path
        != arena.run(masters="ftl", adversaries="chaser", rounds=1).path
    )


def write_script(adversary, helper):
    Path(f"{helper}.py").write_text("LEVEL = 0.5\n")
    Path("study.py").write_text(SCRIPT.replace("ADVERSARY", adversary).replace("helper", helper))


def test_stored_code_runs_only_with_trust(cli):
    write_script("Flat()", "level_a")
    cli("run study.py --rounds 7 --out run")
    for name in ("executed", "study.py", "level_a.py"):
        Path(name).unlink()
    assert cli("report run --export none").status == 0
    assert all("--trust" in cli(command, "run").err for command in ("replay", "resume"))
    assert not Path("executed").exists()
    assert cli("replay run --trust").status == 0
    assert Path("executed").exists()
    next(Path("run/sources").rglob("level_a.py")).write_text("LEVEL = 0.4\n")
    assert "changed after the run" in cli("replay run --trust").err


def test_a_script_of_built_in_players_needs_no_trust(cli):
    write_script("'chaser'", "level_b")
    cli("run study.py --out run")
    Path("executed").unlink()
    assert (cli("replay run").status, Path("executed").exists()) == (0, False)


def test_resuming_with_an_edited_script_is_refused(cli):
    write_script("Flat()", "level_c")
    cli("run study.py --out run")
    Path("study.py").write_text(Path("study.py").read_text().replace("LEVEL *", "0.1 *"))
    done = cli("resume run --replicas 9 --trust")
    assert (done.status, "study.py differs" in done.err, len(arena.load("run").replicas)) == (2, True, 4)


def test_players_from_a_notebook_replay_only_with_their_scenario(cli):
    def scenario(level, master="fpl"):
        class Local(arena.Adversary):
            def move(self, state, view):
                return [level, 0]

        return arena.Scenario(masters=master, adversaries=Local(), rounds=5, replicas=2)

    arena.run(scenario(1), out="run")
    assert "Local', which was defined in a notebook" in cli("replay run --trust").err
    assert arena.replay("run", scenario=scenario(1))
    assert arena.replay("run", scenario=scenario(0.5)).mismatch["round"] == 1
    with pytest.raises(arena.InputError, match=r"in masters: \[hedge\], not \[fpl\]"):
        arena.resume("run", replicas=4, scenario=scenario(1, "hedge"))
    with pytest.raises(arena.InputError, match="no longer plays as it did"):
        arena.resume("run", replicas=4, scenario=scenario(0.5))


@pytest.mark.slow
@pytest.mark.parametrize("victim", ["logs/*1.jsonl", "blocks/*0.npz", "results.parquet", "summary.json"])
def test_a_file_cut_at_any_byte_never_passes_and_is_repaired(cli, victim):
    digest = cli(RUN, "--json").json["digest"]
    path = next(Path("run").glob(victim))
    whole = path.read_bytes()
    for cut in [0, len(whole) - 2, *np.random.default_rng(0).integers(len(whole), size=2), None]:
        path.unlink() if cut is None else path.write_bytes(whole[:cut])
        assert cli("report run --export none").status == 2
        assert cli("replay run").status != 0
        assert cli("resume run --json").json["digest"] == digest
        assert path.read_bytes() == whole or victim.endswith("npz")


def test_an_edited_or_newer_manifest_is_refused(cli):
    cli(RUN)
    path = Path("run/manifest.json")
    text = path.read_text()
    path.write_text(text.replace('"fpl"', '"ftl"'))
    assert "was changed after it was written" in cli("resume run").err
    path.write_text(text.replace('"format": 4', '"format": 5'))
    assert "has format 5" in cli("report run").err


def test_two_writers_are_refused(cli):
    cli(RUN)
    with Folder("run").lock():
        assert "Another process is writing" in cli("resume run --replicas 19999").err


def test_a_run_of_format_1_opens_replays_and_reports(cli):
    shutil.copytree(Path(__file__).parents[1] / "fixtures/run-v1", "old")
    result = arena.load("old")
    assert result.replicas["expected_loss"][0] == pytest.approx(3.108811776)
    assert result.verdicts["verdict"][0] == "holds"
    assert arena.replay("old")
    assert cli("report old --export none").status == 0


def test_a_file_named_in_a_sweep_or_a_forged_manifest_needs_trust(cli):
    code = "import pathlib, arena\npathlib.Path('executed').touch()\nclass M(type(arena.master('ftl'))): ...\n"
    Path("m.py").write_text(code)
    cli("run --master ftl --adversary turned --sweep adversary.master=hedge,m.py:M --rounds 3 --replicas 2 --out run")
    Path("executed").unlink()
    Path("other.py").write_text(code)
    cli("run --master ftl --adversary chaser --rounds 3 --replicas 2 --out forged")
    folder = Folder("forged")
    folder.write_manifest(folder.manifest | {"scenario": folder.manifest["scenario"] | {"masters": ["other.py:M"]}})
    assert all("--trust" in cli(command, run).err for command in ("replay", "resume") for run in ("run", "forged"))
    assert not Path("executed").exists()
    assert cli("replay run --trust").status == 0


@pytest.mark.slow
def test_neighbours_of_one_name_are_kept_apart_and_reloaded(cli):
    for folder, level in (("one", 0.25), ("two", 0.5)):
        Path(folder).mkdir()
        Path(folder, "helper.py").write_text(f"LEVEL = {level}")
        Path(folder, "flat.py").write_text(
            "import arena, helper\nclass A(arena.Adversary):\n    def move(s, _, view): return [helper.LEVEL] * 2"
        )
    command = "run --master ftl --adversary one/flat.py:A --adversary two/flat.py:A --rounds 4 --replicas 1 --json"
    assert [match["mean_loss"] for match in cli(command).json["matches"]] == [1, 2]
    Path("one/helper.py").write_text("LEVEL = 1")
    assert [match["mean_loss"] for match in cli(command, "--workers 2").json["matches"]] == [4, 2]


def test_an_abandoned_extension_can_be_taken_back(cli, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    before = cli("run --master fpl --adversary chaser --rounds 5 --replicas 100 --out run --json").json
    with monkeypatch.context() as patch:
        patch.setattr("arena.results.recorder.Recorder.observe", interrupt)
        assert cli("resume run --replicas 50000").status == 130
    assert "unfinished" in cli("report run").err
    assert cli("resume run --replicas 100 --json").json == before


@pytest.mark.slow
def test_nothing_is_kept_from_round_to_round(monkeypatch):
    monkeypatch.setattr("arena.results.first_replica.MOST_POINTS", 2)
    held = {}

    class Gauge(Chaser):
        sight = "informed"  # So it moves after the master, whose task has then let go of the last stretch.

        def move(self, state, view):
            if view.round in (512, 1024, 2048):  # These come alone, so no stretch is waiting.
                gc.collect()
                held[view.round] = tracemalloc.get_traced_memory()[0]
            return super().move(state, view)

    arena.run(masters="fpl", adversaries="chaser", rounds=2, replicas=1)
    tracemalloc.start()
    try:
        arena.run(masters="fpl", adversaries=Gauge(), rounds=2048, replicas=1)
    finally:
        tracemalloc.stop()
    bytes_a_round = [(held[2 * round] - held[round]) / round for round in (512, 1024)]
    assert min(bytes_a_round) < 20  # A leak shows in both spans, and the growth of one of Python's own tables does not.
