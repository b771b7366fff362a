import csv
import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings, strategies as st

import arena

TOY = f"hedge:eta={math.log(2)}"
MASTERS = [
    "ml-poly:form=opera",
    "hedge:eta=0.1",
    "fixed-share:eta=0.1,alpha=0.1",
    "ml-prod:form=opera",
    "boa:form=opera",
    "adahedge",
    "flipflop",
    "ftl",
    "guarded-ml-poly",
]
BOUNDED = [
    "fpl",
    "fpl:rate=self-confident",
    "hierarchy:complexities=log",
    "squint",
    "adanormalhedge",
    "ml-poly",
    "ml-prod",
    "boa",
]
OPERA = {
    "EWA": "hedge:eta={eta}",
    "FS": "fixed-share:eta={eta},alpha={alpha},share=all",
    "MLpol": "ml-poly:form=opera",
    "MLprod": "ml-prod:form=opera",
    "BOA": "boa:form=opera",
}


def table(*rows, header="y,a,b"):
    Path("table.csv").write_text("\n".join([header, *rows]) + "\n")
    return "table.csv"


def frame(values):
    return pl.DataFrame(np.asarray(values, dtype=float), ["y", *"abcdef"[: len(values[0]) - 1]], orient="row")


def forecasts(source, *masters, **options):
    return arena.combine(source, "y", *masters, **options).tracks[0].forecasts.tolist()


def noisy(seed, rows=25, gaps=0.15):
    rng = np.random.default_rng(seed)
    values = 5 + rng.normal(size=(rows, 1)) + rng.normal(size=(rows, 4)) * [0, 0.2, 0.5, 1]
    return np.where(rng.random(values.shape) < gaps, np.nan, values)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["electric_load", "electric_load_gaps", "regional_load"])
@pytest.mark.parametrize("loss", ["square", "absolute"])
@pytest.mark.parametrize("gradient", [True, False])
def test_every_matching_run_of_opera(shared, name, loss, gradient):
    reference = json.loads((shared / f"forecasts/{name}.reference.json").read_text())["opera_r"]["runs"]
    runs = [run for run in reference if (run["loss"], run["gradient"]) == (loss, gradient)]
    masters = [OPERA[run["algorithm"]].format(**run["parameters"] or {}) for run in runs]
    results = arena.combine(
        shared / f"forecasts/{name}.csv", "outcome", masters, loss=loss, gradient=gradient
    ).to_json()["results"]
    tolerance = 1e-7 if "gaps" in name else 1e-9
    assert len(runs) == 5
    for run, result in zip(runs, results, strict=True):
        wanted = run if run["check"]["matches"] else run["check"]["recomputed"]
        assert result["mean_loss"] == pytest.approx(wanted["mean_loss"], rel=tolerance)
        ends = result["forecasts"][:5] + result["forecasts"][-5:]
        assert ends == pytest.approx(wanted["first_predictions"] + wanted["last_predictions"], rel=tolerance)
        assert list(result["weights"].values()) == pytest.approx(wanted["final_weights"], abs=tolerance)


def test_operas_form_on_the_regional_load(shared, cli):
    found = cli("combine", shared / "forecasts/regional_load.csv", "--outcome outcome --json --master", MASTERS[0]).json
    losses = [found["results"][0], found["oracles"]["expert"], found["oracles"]["convex"], found["average"]]
    assert [round(each["mean_loss"]) for each in losses] == [1_117_135, 2_179_893, 1_586_612, 3_145_593]
    assert cli("replay", found["run"]).status == cli("report", found["run"], "--export none").status == 0
    assert "Forecast against outcome" in Path(found["run"], "report.html").read_text()


def test_forecasts_stay_among_the_experts_for_every_master():
    source = table(*["0,100,200"] * 3)
    for masters, options in ((MASTERS, {}), (BOUNDED[:2] + BOUNDED[3:], {"range": (0, 200)})):
        for track in arena.combine(source, "y", masters, **options).tracks:
            assert track.forecasts[0] == pytest.approx(150)
            assert ((track.forecasts >= 100) & (track.forecasts <= 200)).all()


@pytest.mark.slow
def test_a_gap_is_a_sleeping_expert_and_is_reported(cli):
    source = table("1,1,2", "2,,3", "3,3,4")
    assert forecasts(source, TOY, gradient=False) == pytest.approx([1.5, 3, 10 / 3])
    assert "Column 'a' is blank on line 3" in cli("combine table.csv --outcome y").out


def test_rows_without_a_forecast_or_an_outcome(cli):
    table("2,,3", "2,,", ",3,4")
    for result in cli("combine table.csv --outcome y --json", *(f"--master {spec}" for spec in MASTERS)).json[
        "results"
    ]:
        assert (result["forecasts"], result["mean_loss"]) == ([3, None, 3.5], 1)
        assert result["weights"] == pytest.approx({"a": 0.5, "b": 0.5})


@pytest.mark.parametrize("value", ["1e200", "inf"])
def test_a_huge_forecast_is_named_and_the_combiner_is_intact(cli, value):
    done = cli("combine", table("1,1,2", f"2,3,{value}"), "--outcome y")
    assert (done.status, "line 3, column 'b'" in done.err) == (2, True)
    combiner = arena.Combiner(["a", "b"])
    combiner.predict({"a": 1, "b": 2})
    before = combiner.to_json()
    with pytest.raises(arena.InputError, match="Round 1, expert 'b'"):
        combiner.predict({"a": 3, "b": float(value)})
    with pytest.raises(arena.InputError, match="the outcome"):
        combiner.update(float(value))
    assert combiner.to_json() == before


def test_dates_are_carried_and_the_switch_is_dated():
    days = [f"2024-03-0{day}" for day in range(1, 5)]
    result = arena.combine(
        table(*(f"{day},{y},0,1" for day, y in zip(days, "0011", strict=True)), header="date,y,a,b"), "y", switches=1
    )
    assert (result.table.experts, result.forecasts["date"].to_list()) == (("a", "b"), days)
    assert (4 * result.oracles["expert"]["mean_loss"], result.oracles["switching"]["mean_loss"]) == (2, 0)
    assert result.oracles["switching"]["switches"] == ["2024-03-03"]


@pytest.mark.parametrize(
    ("master", "delay", "expected"),
    [
        (TOY, 0, [1 / 2, 1 / 3, 1 / 5]),
        (TOY, 1, [1 / 2, 1 / 2, 1 / 3]),
        (f"fixed-share:eta={math.log(2)},alpha=0.1,share=all", 0, [0.5, 0.35]),
    ],
)
def test_the_toy(master, delay, expected):
    source = table(*["0,0,1"] * len(expected))
    assert forecasts(source, master, loss="absolute", gradient=False, delay=delay) == pytest.approx(expected)


def test_negative_regret_is_not_clamped():
    assert arena.combine(table(*["1,0,2"] * 3), "y", MASTERS).replicas["actual_regret"].to_list() == [-3] * len(MASTERS)


def test_a_latecomer_does_not_take_all_the_weight(shared):
    poly, default, opera = arena.combine(
        shared / "forecasts/electric_load_gaps.csv", "outcome", ["ml-poly", "guarded-ml-poly", "ml-prod:form=opera"]
    ).tracks
    assert default.weights[20:23, 2].max() < 2 / 3  # It is the median in one of these rows.
    assert poly.weights[20:23, 2].max() < 0.6 < 0.9 < opera.weights[20, 2]


@settings(max_examples=200)
@given(
    st.lists(st.lists(st.integers(0, 4), min_size=4, max_size=4), min_size=2, max_size=12),
    st.sampled_from(["square", "absolute", "pinball:q=0.8"]),
    st.booleans(),
)
def test_order_and_unit_do_not_matter_even_with_ties(rows, loss, gradient):
    def live(names, unit):
        combiner = arena.Combiner(names, loss=loss, gradient=gradient)
        for y, *advice in rows:
            yield combiner.predict({name: unit * x for name, x in zip("abc", advice, strict=True)}) / unit
            combiner.update(unit * y)

    for names, unit in (("cab", 1), ("abc", 0.1), ("bca", 1e-9), ("cba", 7e8)):
        assert list(live(names, unit)) == pytest.approx(list(live("abc", 1)), abs=1e-9)


def test_no_forecast_depends_on_a_later_row():
    values, changed = noisy(0), noisy(0)
    changed[15:, 0] += 3
    changed[16:, 1:] *= 1.2
    for masters, options in ((MASTERS, {}), (BOUNDED, {"range": (-9, 19)})):
        before, after = (arena.combine(frame(each), "y", masters, **options).tracks for each in (values, changed))
        for a, b in zip(before, after, strict=True):
            assert np.array_equal(a.forecasts[:16], b.forecasts[:16], equal_nan=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("gradient", "delay", "loss"), [(True, 0, "square"), (False, 2, "absolute"), (True, 1, "percentage")]
)
def test_the_combiner_equals_the_engine_and_resumes_exactly(gradient, delay, loss):
    values, options = noisy(1), {"gradient": gradient, "loss": loss, "range": (1, 12)}
    result = arena.combine(frame(values), "y", MASTERS + BOUNDED, delay=delay, **options)
    assert not result.violated
    for track in result.tracks:
        combiner, live = arena.Combiner("abc", track.master, **options), []
        for row, (_, *advice) in enumerate(values):
            live.append(combiner.predict(dict(zip("abc", advice, strict=True)), key=row))
            combiner = arena.Combiner.from_json(combiner.to_json())
            if row >= delay:
                combiner.update(values[row - delay, 0], key=row - delay)
        assert np.array_equal(np.array(live, dtype=float), track.forecasts, equal_nan=True), track.master


def test_a_new_name_joins_as_if_it_had_slept():
    open_ended, listed = arena.Combiner(), arena.Combiner("abc")
    for row, (y, *advice) in enumerate(noisy(2, gaps=0)):
        offered = dict(zip("abc"[: 2 + (row > 9)], advice, strict=False))
        assert open_ended.predict(offered) == listed.predict(offered)
        open_ended.update(y)
        listed.update(y)
    with pytest.raises(arena.InputError, match="Unknown expert 'd'"):
        listed.predict({"d": 1})
    with pytest.raises(arena.InputError, match="Call predict first"):
        listed.update(1)


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--master fpl", "state the range"),
        ("--master boa", "state the range"),
        ("--master fpl --range 0 2", "line 3, column 'b': 3 lies outside the stated range"),
        ("--master per-expert-fpl", "cannot combine"),
        ("--master infeasible-fpl --no-gradient --range 0 9", "reads the outcome"),
        ("--master fpl:rate=static --range 0 9", "lies in the future"),
        ("--loss percentage", "line 2, column 'y'"),
        ("--loss log", "Unknown loss for forecasts"),
    ],
)
def test_what_cannot_be_combined_says_why(cli, flags, reason):
    done = cli("combine", table("0,1,2", "2,1,3"), "--outcome y", flags)
    assert (done.status, reason in done.err, Path("runs").exists()) == (2, True, False)


def test_frames_and_files_agree_and_a_formula_stays_text(cli):
    values = noisy(3)
    by_polars = forecasts(frame(values))
    assert np.array_equal(forecasts(pd.DataFrame(values, columns=list("yabc"))), by_polars, equal_nan=True)
    frame(values).rename({"y": "=y"}).write_csv("table.csv")
    cli("combine table.csv --outcome =y --use a,b c --out run")
    rows = list(csv.DictReader(Path("run/forecasts.csv").read_text().splitlines()))
    assert list(rows[0])[:3] == ["'=y", "forecast", "weight of a"]
    assert np.array_equal([float(row["forecast"] or "nan") for row in rows], by_polars, equal_nan=True)


def test_a_saved_combiner_of_format_1_opens():
    path = Path(__file__).parents[1] / "fixtures/combiner-v1.json"
    combiner, fresh = arena.Combiner.load(path), arena.Combiner(master="ml-poly:form=opera")
    for outcome in (120, 170, 140):
        fresh.predict({"low": 100, "high": 200})
        fresh.update(outcome)
    combiner.update(140, key="waiting")
    assert combiner.weights == pytest.approx(fresh.weights)
    for text, message in (
        (path.read_text().replace('"format": 1', '"format": 4'), "format 4"),
        (path.read_text()[:-9], "damaged"),
    ):
        with pytest.raises(arena.InputError, match=message):
            arena.Combiner.from_json(text)


def test_a_run_goes_on_live_with_the_rows_that_were_waiting(cli):
    rows = ["2024-03-01,1,0,3", "2024-03-02,2,1,4", "2024-03-03,,2,5"]
    cli("combine", table(*rows, header="date,y,a,b"), "--outcome y --out run")
    combiner = arena.load("run").combiner
    assert combiner.waiting == ["2024-03-03"]
    combiner.update(4.5, key=pd.Timestamp("2024-03-03"))
    complete = arena.combine(table(*rows[:2], "2024-03-03,4.5,2,5", header="date,y,a,b"), "y")
    assert combiner.weights == complete.combiner.weights
    with pytest.raises(arena.InputError, match="saved with 'guarded-ml-poly', not 'adahedge'"):
        arena.Combiner.load("run/combiner.json", master="adahedge")


@pytest.mark.parametrize("name", ["forecasts.csv", "combination.json"])
def test_an_interrupted_combination_is_noticed_and_completed(cli, name):
    cli("combine", table("1,0,3", "2,1,4"), "--outcome y --out run")
    whole = Path("run", name).read_bytes()
    Path("run", name).unlink()
    assert (cli("report run").status, cli("replay run").status, cli("resume run").status) == (2, 1, 0)
    assert Path("run", name).read_bytes() == whole


def test_an_expert_with_gaps_is_compared_on_its_own_rows():
    values = noisy(4, gaps=0)
    values[0, 1] = np.nan
    result = arena.combine(frame(values), "y")
    combined = ((result.tracks[0].forecasts - values[:, 0])[1:] ** 2).mean()
    assert result.findings["expert_losses"]["a"]["combination_on_its_rows"] == pytest.approx(combined)
    assert "On the 24 rows that a covers" in result.findings["conclusion"]


def test_zeros_for_the_future_and_a_helper_column_draw_a_note():
    values = noisy(5, gaps=0) + 100
    assert arena.combine(frame(values), "y").findings["notes"] == []
    values[-2:, 0], values[:, 3] = 0, abs(values[:, 1] - values[:, 0])
    notes = " ".join(arena.combine(frame(values), "y").findings["notes"])
    assert ("last 2 outcome(s) are 0" in notes, "others': 'c' in" in notes) == (True, True)
    assert "'c' is far" in " ".join(arena.combine(frame(values), "y", "adahedge").findings["notes"])
