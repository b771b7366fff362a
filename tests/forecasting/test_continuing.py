"""Going on from a run: with more rows of a table, or live with its combiner."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings, strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from panels import EXPERTS, combined, day, ragged

import arena

KEYS = ["unique_id", "cutoff", "ds"]


def as_of(frame, date):
    known = pl.when(pl.col("ds") <= day(date)).then("y")
    return frame.filter(pl.col("cutoff") <= day(date)).with_columns(y=known)


def files_of(run):
    return {path: path.read_bytes() for path in Path(run).rglob("*") if path.is_file()}


@pytest.mark.slow
@settings(max_examples=4)
@given(st.integers(0, 10**6), st.booleans())
def test_a_daily_job_equals_one_run_and_learns_nothing_twice(seed, per_horizon):
    frame = ragged(seed).with_columns(C=pl.when(pl.col("cutoff") > day(5)).then("C"))
    options = {"per_horizon": per_horizon, "loss": "absolute", "masters": "adahedge" if seed % 2 else None}
    run = arena.combine(as_of(frame, 5).drop("C"), "y", **options)
    for earlier, today in ((5, 7), (7, 30)):
        news, before = as_of(frame, today).filter(pl.col("ds") > day(earlier)), files_of(run)
        if len(news):
            first, run = run, arena.combine(news, continue_=run)
            assert files_of(first) == before
            assert arena.combine(news, continue_=run).forecasts.equals(run.forecasts)
    whole = arena.combine(frame, "y", **options)
    assert_allclose(run.forecasts.sort(KEYS)["forecast"], whole.forecasts["forecast"], rtol=1e-12)


def test_the_command_takes_outcomes_alone_and_never_writes_over_the_run(cli):
    frame = ragged(1, gaps=0)
    frame.with_columns(y=None).write_csv("forecasts.csv")
    frame.select("unique_id", "ds", "y").unique().write_csv("outcomes.csv")
    cli("combine forecasts.csv --outcome y --out monday")
    before = files_of("monday")
    assert "never overwritten" in cli("combine outcomes.csv --continue monday --out monday").err
    found = cli("combine outcomes.csv --continue monday --out tuesday --json").json
    assert found["results"][0]["forecasts"] == list(combined(frame))
    assert files_of("monday") == before
    shutil.rmtree("monday")
    assert cli("replay tuesday").status == 0


def test_the_whole_table_again_keeps_its_order_and_a_revision_is_noted():
    frame = ragged(2, gaps=0)
    run = arena.combine(as_of(frame, 6).with_columns(pl.col("y") + 1), "y")
    again = arena.combine(frame, continue_=run)
    assert again.forecasts.equals(arena.combine(frame, "y").forecasts)
    assert "were revised" in " ".join(again.findings["notes"])


def test_a_long_table_of_quantiles_takes_a_new_model():
    frame = pl.concat(ragged(3, gaps=0).with_columns(pl.col(EXPERTS) + q, q=q) for q in (0.2, 0.8))
    rows = frame.unpivot(EXPERTS, index=[*KEYS, "q", "y"], variable_name="model")
    options = {"expert_column": "model", "value_column": "value", "quantile": "q"}
    run = arena.combine(rows.filter(pl.col("model") != "A"), "y", **options)
    assert_array_equal(combined(rows.filter(model="A"), continue_=run), combined(frame, quantile="q"))


def test_what_cannot_be_continued_says_why(cli):
    frame = ragged(5)
    run = arena.combine(frame, "y")
    with pytest.raises(arena.InputError, match="lacks the column 'unique_id'"):
        arena.combine(frame.drop("unique_id"), continue_=run)
    with pytest.raises(arena.InputError, match="Name that run with --continue"):
        arena.combine(frame, "y", append=True)
    with pytest.raises(arena.InputError, match="not made by arena combine"):
        arena.combine(frame, continue_=Path(__file__).parents[1] / "fixtures/run-v1")
    with pytest.raises(arena.InputError, match="continue_="):
        _ = run.combiner
    Path("mine.py").write_text("import arena\nclass Mine(arena.masters.AdaHedge): pass\n")
    frame.write_csv("t.csv")
    cli("combine t.csv --outcome y --master mine.py:Mine --out mine")
    assert "give its masters again" in cli("combine t.csv --continue mine").err
    assert cli("combine t.csv --continue mine --master mine.py:Mine").status == 0


@pytest.mark.slow
def test_a_combination_of_format_1_opens_reports_replays_and_goes_on(cli):
    shutil.copytree(Path(__file__).parents[1] / "fixtures/combination-v1", "old")
    assert [cli(command, "old").status for command in ("report", "replay")] == [0, 0]
    old = arena.load("old")
    assert (old.combiner.waiting, old.forecasts["forecast"][-1]) == (
        ["2024-03-05"],
        old.combiner.predict({"a": 2, "b": 5}),
    )
    news = pl.DataFrame({"date": ["2024-03-05", "2024-03-06"], "y": [4.0, None], "a": [2.0, 1], "b": [5.0, 6]})
    whole = pl.DataFrame({"y": [1, None, 2, 3, 4, None], "a": [0, 1, 1, None, 2, 1], "b": [3, 2, 4, 4, 5, 6]})
    assert_array_equal(combined(news, continue_="old"), combined(whole, "ml-poly:form=opera"))


@pytest.mark.parametrize(
    "dates",
    [
        pd.date_range("2024-01-01", periods=6, freq="D"),
        pd.date_range("2024-01-01 21:00", periods=6, freq="h"),
        pd.date_range("2024-01-01", periods=6, freq="D", tz="Europe/Paris"),
        range(10, 16),
    ],
)
@pytest.mark.parametrize(
    "library", [lambda frame: frame, lambda frame: pl.DataFrame(frame.to_dict("list"), nan_to_null=True)]
)
def test_the_combiner_of_a_run_takes_a_late_outcome_once_and_a_new_model(dates, library):
    frame = library(pd.DataFrame({"ds": dates, "y": [1, 2, 1, np.nan, 2, 1], "a": [0.5] * 6, "b": [3.0] * 6}))
    combiner, live = arena.Combiner.load(arena.combine(frame, "y").path / "combiner.json"), arena.Combiner()
    for row, y in enumerate([1, 2, 1, None, 2, 1]):
        live.predict({"a": 0.5, "b": 3}, key=row)
        if y:
            live.update(y, key=row)
    before = combiner.weights
    combiner.update(3, key=frame["ds"][3])
    live.update(3, key=3)
    assert before != combiner.weights == live.weights
    combiner = arena.Combiner.from_json(saved := combiner.to_json())
    for row in (3, 0):
        combiner.predict({"a": 0.5, "b": 3}, key=frame["ds"][row])
        with pytest.raises(arena.InputError, match="learned already"):
            combiner.update(3, key=frame["ds"][row])
    assert combiner.to_json() == saved
    assert combiner.predict({"a": 1, "b": 2, "c": 4}) == live.predict({"a": 1, "b": 2, "c": 4})


def undated(rows=30):
    return pd.DataFrame(np.random.default_rng(0).normal(100, 1, (rows, 3)), columns=["y", "a", "b"])


def test_outcomes_alone_do_not_reach_another_stores_rows():
    rows = undated().assign(
        date=pd.date_range("2024-01-01", periods=30), store="north", updated="2024-02-01", id=range(30)
    )
    first = arena.combine(rows.assign(y=rows.y[:25]), "y")
    late = rows[25:][["date", "store", "y"]].assign(updated="2024-02-02", id=range(5))
    assert_array_equal(arena.combine(late, continue_=first).tracks[0].forecasts, combined(rows))
    with pytest.raises(arena.InputError, match="agrees with the forecasts in 'store'"):
        arena.combine(late.assign(store="south"), continue_=first)


def test_new_forecasts_need_no_column_of_outcomes_unless_it_may_be_misnamed():
    rows = undated().assign(date=pd.date_range("2024-01-01", periods=30))
    first = arena.combine(rows[:25], "y")
    rows[25:].drop(columns="y").to_csv("next.csv", index=False, sep=";")
    result = arena.combine("next.csv", continue_=first)
    assert_array_equal(result.tracks[0].forecasts, combined(rows.assign(y=rows.y[:25])))
    with pytest.raises(arena.InputError, match="Unknown column 'y'"):
        arena.combine(rows[25:].rename(columns={"y": "actual"}), continue_=first)


@pytest.mark.parametrize("again", [slice(2, 3), slice(1, 3)])
def test_without_dates_append_is_asked_for_and_adds_every_row(cli, follow, again):
    undated(3).to_csv("first.csv", index=False)
    undated(3)[again].to_csv("second.csv", index=False)
    cli("combine first.csv --outcome y --out first")
    asked = cli("combine second.csv --continue first --out second")
    assert asked.err.endswith("run: arena combine second.csv --continue first --out second --append\n")
    follow(asked)
    assert_array_equal(arena.load("second").tracks[0].forecasts, combined(pd.concat([undated(3), undated(3)[again]])))


def test_the_shared_future_forecast_knows_all_of_the_backtest(shared):
    first = arena.combine(shared / "faults/files/backtest.csv")
    future = pl.read_csv(shared / "faults/files/future.csv")
    with_cutoff = arena.combine(future.with_columns(cutoff=pl.lit("2024-01-04")), continue_=first)
    assert arena.combine(future, continue_=first).forecasts.equals(with_cutoff.forecasts)
    assert with_cutoff.forecasts["forecast"][-1] != 13


def test_future_forecasts_of_each_series_know_it_up_to_their_first_date():
    whole = ragged(6, gaps=0)
    is_future = pl.col("cutoff") == pl.col("cutoff").max().over("unique_id")
    whole = whole.filter(pl.len().over("unique_id") > 3).with_columns(y=pl.when(~is_future).then("y"))
    past, future = whole.filter(~is_future), whole.filter(is_future)
    run = arena.combine(future.drop("cutoff", "y"), continue_=arena.combine(past))
    wanted = arena.combine(pl.concat([past, future])).forecasts
    assert run.forecasts.equals(wanted)
    assert arena.combine(future.drop("cutoff", "y"), continue_=run).forecasts.equals(wanted)
    assert arena.combine(pl.concat([past, future.drop("cutoff")], how="diagonal")).forecasts.equals(wanted)


def test_new_rows_may_spell_the_columns_in_another_letter_case():
    frame = pl.DataFrame({"date": [f"2024-01-0{day}" for day in range(1, 7)], "y": range(6), "a": 1.5, "b": 4.5})
    arena.combine(frame[:3], "y", out="first")
    continued = arena.combine(frame[3:].rename(str.upper), continue_="first")
    assert continued.forecasts.equals(arena.combine(frame, "y").forecasts)
