"""Only forecasts are experts, in wide tables and in long ones."""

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


def test_interval_bounds_are_no_experts(shared, cli):
    done = cli("combine", shared / "faults/files/intervals.csv", "--outcome y")
    assert ("Experts: ETS, Theta\n" in done.out, "not experts: ETS-lo-95" in done.out) == (True, True)


@pytest.mark.parametrize(
    "more",
    [
        {"yhat_lower": -5, "yhat_upper": 5},
        {"Lo 80": -5, "Hi 80": 5, "ets.low": -9, "ets_sd": [2.5] * 24},
        {"Lead time": [1] * 24},
        {"store_nbr": [101, 102, 103] * 8},
        {"quantile": [0.5] * 24},
        {"step": list(range(5, 29))},
    ],
)
def test_what_is_named_as_no_forecast_is_set_aside_unless_used(more):
    result = arena.combine(wide(**more), "y")
    assert result.table.experts == ("ets", "theta")
    assert all(name in " ".join(result.findings["notes"]) for name in more)
    assert arena.combine(wide(**more), "y", use=list(more)).table.experts == tuple(more)


@pytest.mark.parametrize("more", [{"kind": [1, 2, 7] * 8}, {"plant": [7001, 7005] * 12}, {"q10": -4, "q90": 4}])
def test_what_may_be_no_forecast_is_asked_about(more):
    with pytest.raises(arena.InputError, match=rf"'{next(iter(more))}'.*--use"):
        combined(wide(**more))
    assert_array_equal(combined(wide(**more), exclude=list(more)), combined(wide()))


@pytest.mark.parametrize(
    "more", [{"low": -2, "high": 2}, {"p1": 1, "p2": 2}, {"store": 1.5}, {"g": [99] * 24, "h": [101] * 24}]
)
def test_a_forecast_may_have_any_name(more):
    assert arena.combine(wide(**more), "y").table.experts == ("ets", "theta", *more)


def test_the_long_file_is_read_with_the_flags_that_its_refusal_names(shared, cli):
    source = shared / "faults/files/long.csv"
    assert "--expert-column and --value-column" in cli("combine", source, "--outcome y").err
    found = cli("combine", source, "--outcome y --expert-column model --value-column value --json").json
    y = np.arange(11, 17)
    assert found["experts"] == ["arima", "ets"]
    assert found["results"][0]["forecasts"] == list(combined(pl.DataFrame({"y": y, "arima": y + 2, "ets": y - 1})))


def test_a_long_table_equals_the_wide_one_in_any_order():
    frame = ragged(0)
    shuffled = long(frame).with_row_index("id").sample(fraction=1, shuffle=True, seed=0)
    found = arena.combine(shuffled, "y", **LONG).forecasts.sort("unique_id", "cutoff", "ds")
    assert found.equals(arena.combine(frame, "y").forecasts)
    assert_array_equal(combined(long(frame), exclude="B", **LONG), combined(frame, use=["A", "C"]))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t, {"value_column": None}, "both --expert-column and --value-column"),
        (lambda t: t, {"use": "D"}, "Unknown model 'D'"),
        (lambda t: t.with_columns(y=pl.int_range(pl.len())), {}, "differs from the outcome"),
        (lambda t: pl.concat([t, t[:1]]), {}, "cannot be paired"),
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


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"actual": 0}, "'actual' equals the outcome"),
        ({"actual": wide()["y"].round(1)}, "'actual' equals the outcome"),
        ({"actual": wide()["y"].cast(pl.Float32)}, "'actual' equals the outcome"),
        ({"LCL": -5, "UCL": 5}, "'LCL' and 'UCL' look like the ends"),
        ({"L95": -5, "U95": 5}, "'L95' and 'U95' look like the ends"),
        ({"X2.5.": -5, "X97.5.": 5}, "'X2.5.' and 'X97.5.' look like quantiles"),
        ({"ets_q0.975": 9}, "'ets' and 'ets_q0.975' look like quantiles"),
        ({"population": [64e6] * 24}, "'population' has few values, far from the outcome"),
    ],
)
def test_a_column_that_may_be_no_forecast_is_asked_about(more, message):
    with pytest.raises(arena.InputError, match=message):
        combined(wide(**more))
    assert_array_equal(combined(wide(**more), exclude=list(more)), combined(wide()))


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


@pytest.mark.parametrize("spelling", ["0.750", "0.7500000000000001", "0.75000001"])
def test_a_level_is_one_however_a_model_spells_it(spelling):
    frame = long(ragged(0, gaps=0)).with_columns(level=pl.lit("0.75"))
    spelled = frame.with_columns(level=pl.when(pl.col("model") == "B").then(pl.lit(spelling)).otherwise("level"))
    assert_array_equal(combined(spelled, quantile="level", **LONG), combined(frame, quantile="level", **LONG))
    assert any("give it to --quantile" in note for note in arena.combine(frame, "y", by="level", **LONG).table.notes)


def test_a_round_is_not_split_where_one_model_once_sends_a_day_early():
    frame = long(ragged(0, gaps=0)).with_columns(pl.col("ds", "cutoff").str.to_date().dt.ordinal_day() * 7).drop_nulls()
    early = (pl.col("model") == "B") & (pl.col("cutoff") == pl.col("cutoff").max())
    assert len(combined(frame, **LONG)) == len(ragged(0, gaps=0))
    with pytest.raises(arena.InputError, match="where other models forecast the same date"):
        combined(frame.with_columns(pl.col("cutoff") - early.cast(pl.Int8)), **LONG)


def test_a_good_forecast_of_a_smooth_series_is_no_copy_and_a_parameter_no_level():
    y = 100 + np.arange(60) + np.random.default_rng(0).normal(0, 0.01, 60)
    assert len(combined(pl.DataFrame({"y": y[1:], "drift": y[:-1] + 1, "ses": y[:-1], "ses_0.2": y[:-1] - 4}))) == 59


def test_a_copy_is_told_by_all_of_the_table_and_not_by_its_start():
    y, noise = np.random.default_rng(0).normal(size=(2, 1000))
    frame = pl.DataFrame({"y": y, "a": y + noise, "fitted": y - noise * (np.arange(1000) > 250)})
    assert len(combined(frame)) == 1000
    with pytest.raises(arena.InputError, match="'revised' equals the outcome"):
        combined(frame.with_columns(revised=y + (np.arange(1000) < 40)))
