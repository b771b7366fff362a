"""The role of each column, in wide tables and in long ones."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from panels import EXPERTS, combined, ragged

import arena

LONG = {"expert_column": "model", "value_column": "value"}


def wide(**more):
    rng = np.random.default_rng(0)
    y = 100 + 10 * rng.normal(size=24)
    columns = {name: y + cells if np.ndim(cells) == 0 else cells for name, cells in more.items()}
    return pl.DataFrame({"y": y, "ets": y + rng.normal(size=24), "theta": y + 3 * rng.normal(size=24), **columns})


def long(frame):
    return frame.unpivot(EXPERTS, index=["unique_id", "ds", "cutoff", "y"], variable_name="model")


@pytest.mark.parametrize(
    "more", [{"low": -2, "high": 2}, {"p1": 1, "p2": 2}, {"store": 1.5}, {"g": [99] * 24, "h": [101] * 24}]
)
def test_a_forecast_may_have_any_name(more):
    assert arena.combine(wide(**more), "y").table.experts == ("ets", "theta", *more)


def test_a_long_table_equals_the_wide_one_in_any_order():
    frame = ragged(0)
    shuffled = long(frame).with_row_index("id").sample(fraction=1, shuffle=True, seed=0)
    found = arena.combine(shuffled, "y", **LONG).forecasts.sort("unique_id", "cutoff", "ds")
    assert found.equals(arena.combine(frame, "y").forecasts)
    assert_array_equal(combined(long(frame), exclude="B", **LONG), combined(frame, use=["A", "C"]))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t.rename({"value": "x"}), {"value_column": None}, "both --expert-column and --value-column"),
        (lambda t: t, {"use": "D"}, "Unknown model 'D'"),
        (lambda t: t.with_columns(y=pl.int_range(pl.len())), {}, "differs from the outcome"),
        (lambda t: pl.concat([t, t[:1]]), {}, "has come before.*cannot be paired"),
        (lambda t: t.with_columns(model=pl.col("model").replace("B", "")), {}, "should name a model"),
        (
            lambda t: t.with_columns(cutoff=pl.col("cutoff").replace(t["cutoff"][0], "soon")),
            {},
            "column 'cutoff'.*is not a date",
        ),
        (lambda t: t, {"by": "shop"}, "Unknown column 'shop'"),
        (lambda t: t, {"by": "y"}, "is the outcome"),
    ],
)
def test_a_table_that_does_not_fit_its_flags_says_why(change, options, message):
    with pytest.raises(arena.InputError, match=message):
        combined(change(long(ragged(0))), **LONG | options)


def test_outcomes_may_be_true_or_false():
    frame = pl.DataFrame({"y": [True, False, None, True], "a": [0.9, 0.2, 0.5, 0.7], "b": [0.4, 0.6, 0.1, 0.3]})
    frame.write_csv("t.csv")
    words = frame.with_columns(y=pl.Series(["Yes", "no", None, "YES"]))
    for source in (frame, "t.csv", words):
        assert_array_equal(combined(source), combined(frame.with_columns(pl.col("y").cast(pl.Int8))))


def test_among_votes_an_expert_may_be_always_right_but_not_among_probabilities():
    chances = np.random.default_rng(0).random((3, 30))
    frame = pl.DataFrame({"y": chances[0].round(), "label": chances[0].round(), "a": chances[1], "b": chances[2]})
    assert len(combined(frame.select(pl.all().round()))) == 30
    with pytest.raises(arena.InputError, match="'label' equals the outcome"):
        combined(frame)


def test_a_copy_is_told_by_all_of_the_table_and_not_by_its_start():
    y, noise = np.random.default_rng(0).normal(size=(2, 1000))
    frame = pl.DataFrame({"y": y, "a": y + noise, "fitted": y - noise * (np.arange(1000) > 250)})
    assert len(combined(frame)) == 1000
    with pytest.raises(arena.InputError, match="'revised' equals the outcome"):
        combined(frame.with_columns(revised=y + (np.arange(1000) < 40)))


def test_interval_bounds_are_no_experts(shared, cli):
    done = cli("combine", shared / "faults/files/intervals.csv", "--outcome y")
    assert done.out.startswith("Outcome: y\nExperts: ETS, Theta\nDate: ds\nNot used: ETS-lo-95, ETS-hi-95, Theta-lo")


@pytest.mark.parametrize(
    ("more", "role"),
    [
        ({"yhat_lower": -5, "yhat_upper": 5, "Lo 80": -5, "Hi 80": 5, "conf.low": -9, "UCL": 9}, "not used"),
        ({"Lead time": [1] * 24}, "horizon"),
        ({"h": [2] * 24}, "horizon"),
        ({"step": list(range(5, 29))}, "date"),
        ({"store_nbr": [101, 102, 103] * 8, "ID": list(range(24, 0, -1)), "quantile": [0.5] * 24}, "carried along"),
    ],
)
def test_a_listed_name_gives_a_role_unless_the_column_is_used(more, role):
    roles = arena.combine(wide(**more), "y").findings["roles"]
    assert roles == {"y": "outcome", "ets": "expert", "theta": "expert"} | dict.fromkeys(more, role)
    assert arena.combine(wide(**more), "y", use=list(more)).table.experts == tuple(more)


@pytest.mark.parametrize("more", [{"kind": [1, 2, 7] * 8}, {"plant": [7001, 7005] * 12}, {"ets_sd": [2.5] * 24}])
def test_any_other_numbers_are_an_expert_that_is_set_aside(more):
    assert arena.combine(wide(**more), "y").findings["set_aside"].items() >= dict.fromkeys(more, 23).items()


@pytest.mark.parametrize("top", [2, 30, 3000])
def test_a_table_of_whole_numbers_needs_only_its_outcome(top):
    names = [*"abcdefghijklmnopqrst", "naive", "last_week", "last_year", "day_ahead"]
    values = np.random.default_rng(0).integers(top, size=(40, 25))
    frame = pl.DataFrame(values, ["y", *names], orient="row").drop("t")
    assert arena.combine(frame, "y").table.experts == tuple(frame.columns[1:])


def test_probabilities_are_experts_whatever_their_names_and_the_outcomes():
    chances = np.random.default_rng(0).random((4, 200))
    frame = pl.DataFrame(dict(zip(["alpha", "beta", "gamma"], chances, strict=False)))
    runs = [arena.combine(frame.with_columns(y=chances[3] < each), "y") for each in (chances[0], 0.5)]
    assert [run.table.experts for run in runs] == [("alpha", "beta", "gamma")] * 2
    assert runs[0].tracks[0].forecasts[0] == runs[1].tracks[0].forecasts[0]


def test_nothing_is_added_to_a_role_that_is_named(shared, cli):
    flags = "--outcome outturn --expert-column source --value-column value --by variable --json"
    found = cli("combine", shared / "faults/files/id-is-model.csv", flags).json
    assert (len(found["series"]), found["results"][0]["mean_loss"]) == (2, pytest.approx(0))


def test_a_model_and_a_value_make_a_long_table(shared, cli):
    found = cli("combine", shared / "faults/files/long.csv", "--outcome y --json").json
    y = np.arange(11, 17)
    assert found["experts"] == ["arima", "ets"]
    assert found["results"][0]["forecasts"] == list(combined(pl.DataFrame({"y": y, "arima": y + 2, "ets": y - 1})))


@pytest.mark.parametrize("spelling", ["0.750", "0.7500000000000001", "0.75000001"])
def test_a_level_is_one_however_a_model_spells_it(spelling):
    frame = long(ragged(0, gaps=0)).with_columns(level=pl.lit("0.75"))
    spelled = frame.with_columns(level=pl.when(pl.col("model") == "B").then(pl.lit(spelling)).otherwise("level"))
    assert_array_equal(combined(spelled, quantile="level", **LONG), combined(frame, quantile="level", **LONG))


def test_rows_without_a_level_are_reported():
    frame = pl.concat([ragged(0).with_columns(quantile=pl.lit(level)) for level in ("0.1", "point", "0.9")])
    result = arena.combine(frame, "y")
    assert_array_equal(result.tracks[0].forecasts, combined(frame.filter(pl.col("quantile") != "point")))
    assert "for lack of a quantile level" in result.findings["notes"][0]
