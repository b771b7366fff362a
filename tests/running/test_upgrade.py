"""Runs of earlier releases: what a replay checks in them, and what it says where play was changed on purpose."""

import ast
import io
import json
import shutil
import tomllib
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import arena
from arena.masters.bandits.ucb1 import UCB1
from arena.masters.hedge import Hedge
from arena.metrics.tracking import Dynamic
from arena.running import earlier_runs
from arena.store import environment, upgrade
from arena.store.folder import Folder

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests/fixtures"
EARLIER = sorted(manifest.parent.name for manifest in FIXTURES.glob("*-v[12]/manifest.json"))


def copied(name):
    return shutil.copytree(FIXTURES / name, Path("old"))


def test_the_release_has_one_number_everywhere():
    assert tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"] == environment.VERSION
    assert f"\nversion: {environment.VERSION}\n" in (ROOT / "CITATION.cff").read_text()
    assert (FIXTURES / f"run-v{upgrade.FORMAT}").is_dir()


def reads_the_format(source):
    """Whether code that works with run folders looks up a format number."""
    tree = ast.parse(source)
    called = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
    for node in ast.walk(tree):
        match node:
            case ast.Subscript(slice=ast.Constant("format")) | ast.Call(
                ast.Attribute(attr="get"), [ast.Constant("format"), *_]
            ):
                return True
            case ast.Attribute(attr="format" | "_format" | "FORMAT") if node not in called:
                return True
            case ast.ImportFrom("arena.store.upgrade", names) if "FORMAT" in [each.name for each in names]:
                return True
    return False


def test_only_the_upgrade_reads_the_format_number():
    sources = {path: path.read_text() for path in ROOT.glob("arena/**/*.py")}
    of_runs = [
        path for path, text in sources.items() if any(word in text for word in ("Folder", "manifest", "_sealed"))
    ]
    assert [path.name for path in of_runs if reads_the_format(sources[path])] == ["upgrade.py"]
    planted = ["folder.format == 1", "folder.manifest['format']", "summary.get('format')", "upgrade.FORMAT"]
    assert all(map(reads_the_format, planted))


@pytest.mark.slow
@pytest.mark.parametrize("name", EARLIER)
def test_an_earlier_run_does_not_depend_on_todays_bounds(cli, monkeypatch, name):
    stated = arena.Bound("added", lambda tally: -1, metric=Dynamic(label="added"))
    monkeypatch.setattr("arena.scenario.plan.stated_bounds", lambda match: [stated])
    monkeypatch.setattr("arena.results.recorder.bounds_of", lambda *_: 1 / 0)
    monkeypatch.setattr("arena.results.summary.bounds_of", lambda *_: 1 / 0)
    before = arena.load(copied(name))
    done = cli("replay old")
    assert (done.status, "every round matches" in done.out, "made by older rules" in done.out) == (0, True, True)
    summary = Path("old/summary.json").read_text()
    Path("old/results.parquet").unlink()
    assert cli("resume old").status == int(before.violated)
    assert arena.load("old").replicas.equals(before.replicas)
    assert json.loads(Path("old/summary.json").read_text())["matches"] == json.loads(summary)["matches"]


def test_a_run_of_another_version_with_todays_format_is_not_judged_again(cli, forge):
    cli("run --master hedge --adversary chaser --rounds 5 --metric pseudo-regret --metric switches --out run")
    forge("run/manifest.json", lambda manifest: manifest["versions"].update({"regret-arena": "0.1.9"}))
    assert "from Arena 0.1.9 with run format 4, so its verdicts" in cli("replay run").out
    assert arena.replay("run")


@pytest.mark.parametrize("name", ["run-v1", "run-v2"])
@pytest.mark.parametrize("lost", ["summary.json", "blocks/match-000-block-000000.npz", None])
def test_an_earlier_run_is_neither_finished_nor_extended(cli, name, lost):
    run = copied(name)
    if lost:
        (run / lost).unlink()
    manifest = (run / "manifest.json").read_bytes()
    done = cli("resume old", "" if lost else "--replicas 99")
    assert (done.status, done.err.count("\n"), (run / "manifest.json").read_bytes()) == (2, 1, manifest)
    assert "is from Arena 0.1.0 with run format" in done.err
    assert "only that release can finish or extend it" in done.err


@pytest.mark.parametrize("array", ["actual_loss", "expected_regret", "metric-1-actual"])
def test_an_edited_record_of_an_earlier_run_is_a_mismatch(array):
    folder = Folder(copied("run-v2"))
    block = next(folder.blocks())
    record = folder.record(block)
    record.arrays[array] += 0.5
    folder.record_file(block).write(record.to_bytes())
    assert "in its record" in arena.replay("old").mismatch["difference"]


def test_an_edited_metric_of_an_earlier_run_is_a_mismatch(forge):
    folder = Folder(copied("run-v2"))
    honest = folder.results.read()
    pl.read_parquet(honest).with_columns(pl.col("actual_swap") + 1).write_parquet(file := io.BytesIO())
    folder.results.write(file.getvalue())
    folder.renew_summary()
    assert "in results.parquet, actual_swap" in arena.replay("old").mismatch["difference"]
    forge("old/summary.json", lambda summary: summary["matches"][0]["metrics"]["swap"]["actual"].update(mean=9.0))
    assert "in summary.json" in arena.replay("old").mismatch["difference"]


def test_an_expected_loss_that_only_one_side_withholds_is_not_compared(old_run):
    line = json.loads(next(old_run.glob("logs/*")).read_text().splitlines()[0])
    stored, again = earlier_runs.comparable_lines(line | {"expected_loss": None}, line | {"actual_loss": 9.0})
    assert [key for key in again if stored[key] != again[key]] == ["actual_loss"]


def test_a_change_to_ucb1_is_named_only_under_a_delay(cli, monkeypatch):
    def in_turn(self, pulls, turn):
        return arena.Decision(np.full(turn.rng.replicas, (turn.round + 1) % turn.game.experts))

    monkeypatch.setattr(UCB1, "decide", in_turn)
    copied("played-otherwise/late-ucb1-v2")
    late, prompt = cli("replay old --match 1"), cli("replay old --match 0")
    assert (late.status, "ucb1 tries the arms in turn" in late.out, "Mismatch" in late.out) == (0, True, False)
    assert "every round matches" not in late.out
    assert (prompt.status, "in turn" in prompt.out) == (1, False)


def test_a_run_of_thompson_before_its_draws_changed_says_so(cli):
    copied("played-otherwise/thompson-v3")
    replayed = cli("replay old")
    assert (replayed.status, "thompson makes its draws by a faster method" in replayed.out) == (0, True)


class Scaling(arena.TotalsMaster):
    def weights(self, totals, turn):
        return arena.softmax(-totals)

    def update(self, totals, feedback):
        losses = feedback.losses
        losses *= 0.3
        return totals + losses


def test_a_master_that_changed_its_late_feedback_departs_and_an_edit_is_still_found():
    folder = Folder(copied("with-own-master/late-feedback-v1"))
    scenario = arena.Scenario(masters=Scaling(), adversaries="small-gap", experts=3, rounds=8, replicas=6, delay=(0, 3))
    found = arena.replay("old", scenario=scenario)
    assert (found.mismatch, found.conclusions, "in place" in found.departures[0]["reason"]) == (None, True, True)
    block = next(folder.blocks())
    record = folder.record(block)
    record.arrays["actual_regret"][3] -= 1
    folder.record_file(block).write(record.to_bytes())
    assert "the actual regret is not" in arena.replay("old", scenario=scenario).mismatch["difference"]


@pytest.mark.parametrize("name", ["in-place-combination-v1", "habits-v1", "uncalled-combination-v1"])
def test_a_master_that_relied_on_an_old_fault_departs_and_its_run_still_reports(cli, name):
    copied(f"with-own-master/{name}")
    done = cli("replay old --trust")
    assert (done.status, "Since run format 2" in done.out, "Mismatch" in done.out) == (0, True, False)
    assert cli("report old --export none").status == 0
    assert "made by older rules" in Path("old/report.html").read_text()


def test_a_pair_that_an_earlier_release_skipped_is_not_played(cli, forge, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Hedge, "refusal", lambda *_: "not yet")
        cli("run --master hedge --master ftl --adversary chaser --rounds 5 --replicas 3 --out run")
    forge("run/manifest.json", lambda manifest: manifest["versions"].update({"regret-arena": "0.1.9"}))
    found = arena.replay("run")
    assert (found.mismatch, found.blocks) == (None, 1)
