"""A replay vouches for the conclusions too."""

import io
from pathlib import Path

import numba
import numpy as np
import polars as pl
import pytest

from arena.store import environment
from arena.store.folder import Folder

RUN = "run --master fpl --master hedge --adversary chaser --rounds 5 --replicas 9 --delta 0.1 --out run"
DEMAND = Path(__file__).parents[2] / "examples/demand.csv"
EITHER_FORMAT = [
    lambda summary: summary["matches"][0]["bounds"][0].update(verdict="violated"),
    lambda summary: summary["matches"][0]["bounds"][0].update(verdict="violated", kind="mean"),
    lambda summary: summary["matches"][0]["bounds"].pop(),
    lambda summary: summary["matches"][1]["actual_regret"].update(mean=-3.0),
    lambda summary: summary["matches"][1].update(master="mine"),
    lambda summary: summary["matches"].pop(),
    lambda summary: summary.update(digest="0" * 32),
]
TODAYS_FORMAT = [
    lambda summary: summary["matches"][1].update(expected_regret=None),
    lambda summary: summary["matches"][0]["bounds"][-1].update(verdict="violated"),
    lambda summary: summary["tournament"]["overall"].reverse(),
    lambda summary: summary["matches"][0]["curves"]["means"]["series"]["actual_regret"]["mean"].reverse(),
    lambda summary: summary.update(added=None),
]


def mismatch(cli, run):
    done = cli("replay --json", run)
    assert done.status == 1
    return done.json["mismatch"]["difference"]


@pytest.mark.slow
def test_a_summary_sealed_anew_is_a_mismatch(cli, forge, old_run):
    cli(RUN)
    assert "results and verdicts follow" in cli("replay run").out
    assert "verdicts were made by older rules" in cli("replay", old_run).out
    for run, changes in ((Path("run"), EITHER_FORMAT + TODAYS_FORMAT), (old_run, EITHER_FORMAT)):
        honest = (run / "summary.json").read_bytes()
        for change in changes:
            forge(run / "summary.json", change)
            assert "in summary.json" in mismatch(cli, run)
            (run / "summary.json").write_bytes(honest)


def test_a_results_table_with_its_new_checksum_is_a_mismatch(cli, old_run):
    cli(RUN)
    for folder in (Folder("run"), Folder(old_run)):
        honest = pl.read_parquet(folder.results.path)
        for table in (honest.with_columns(pl.col("actual_regret") - 1), honest.head(-1), pl.concat([honest] * 2)):
            table.write_parquet(file := io.BytesIO())
            folder.results.write(file.getvalue())
            folder.write_summary(folder.summary())
            assert "in results.parquet" in mismatch(cli, folder.path)


@pytest.mark.slow
def test_every_part_of_a_record_is_compared(cli):
    cli(RUN)
    folder = Folder("run")
    block = next(folder.blocks())
    honest = folder.record(block)
    forged = [honest._replace(facts=honest.facts | {key: 7}) for key in honest.facts.keys() - {"processor"}]
    forged += [honest._replace(arrays=honest.arrays | {key: np.full(9, 7.0)}) for key in [*honest.arrays, "added"]]
    for record in forged:
        folder.record_file(block).write(record.to_bytes())
        assert "record" in mismatch(cli, "run")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("combiner.json", lambda saved: saved["state"][0][0].reverse()),
        ("combiner.json", lambda saved: saved.update(gradient=False)),
        ("combiner.json", lambda saved: saved.clear()),
        ("combination.json", lambda found: found["results"][0].update(mean_loss=0.0)),
        ("combination.json", lambda found: found.update(conclusion="It is perfect.")),
    ],
)
def test_an_edited_combination_is_a_mismatch(cli, forge, name, change):
    cli("combine", DEMAND, "--outcome demand --out run")
    assert cli("replay run").status == 0
    forge(Path("run", name), change)
    assert f"in {name}" in mismatch(cli, "run")
    assert cli("resume run").status == cli("replay run").status == 0


def test_an_empty_or_missing_combiner_and_an_edited_forecast_are_mismatches(cli):
    cli("combine", DEMAND, "--outcome demand --out run")
    Path("run/combiner.json").write_text("")
    assert "in combiner.json" in mismatch(cli, "run")
    Path("run/combiner.json").unlink()
    assert "in combiner.json" in mismatch(cli, "run")
    folder = Folder("run")
    folder.forecasts.write(folder.forecasts.read().replace(b"5", b"6", 9))
    folder.write_combination(folder.combination())
    assert "in forecasts.csv" in mismatch(cli, "run")


def test_a_combination_by_a_users_master_replays(cli):
    Path("mine.py").write_text("import arena\nclass Mine(type(arena.master('ftl'))): ...\n")
    cli("combine", DEMAND, "--outcome demand --master mine.py:Mine --out run")
    assert cli("replay run --trust").status == 0


@pytest.mark.parametrize(("setting", "value"), [("CPU_NAME", "generic"), ("CPU_FEATURES", "-fma")])
def test_another_target_of_numba_is_another_processor(cli, monkeypatch, setting, value):
    cli(RUN)
    with monkeypatch.context() as patch:
        patch.setattr(numba.config, setting, value)
        patch.setattr("arena.running.replay.processor", environment.processor.__wrapped__)
        assert "Compared within 1e-09, not bit for bit, since these differ: the processor" in cli("replay run").out
