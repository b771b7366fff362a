"""The default master, beside its scalar version and on real forecasts."""

import numpy as np
import polars as pl
import pytest
import scalar
from hypothesis import given, settings, strategies as st
from panels import combined

import arena

LOSSES = {
    "square": (lambda p, y: (p - y) ** 2, lambda p, y: 2 * (p - y)),
    "absolute": (lambda p, y: abs(p - y), lambda p, y: 1 if p > y else -1),
    "pinball:q=0.8": (lambda p, y: max(0.8 * (y - p), 0.2 * (p - y)), lambda p, y: (y < p) - 0.8),
}


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.integers(2, 5), st.sampled_from(list(LOSSES)), st.booleans(), st.integers(0, 2))
def test_it_equals_the_scalar_version(seed, experts, loss, gradient, delay):
    rng = np.random.default_rng(seed)
    outcomes = rng.normal(size=30)
    advice = outcomes[:, None] + rng.standard_cauchy((30, experts))
    rows = [
        (y, [x if i < 2 or rng.random() > 0.2 else None for i, x in enumerate(row)])
        for y, row in zip(outcomes, advice, strict=True)
    ]
    combiner, found = arena.Combiner(loss=loss, gradient=gradient), []
    for t, (_, row) in enumerate(rows):
        found.append(combiner.predict(dict(zip("abcde", row, strict=False)), key=t))
        if t >= delay:
            combiner.update(outcomes[t - delay], key=t - delay)
    function, slope = LOSSES[loss]
    assert found == pytest.approx(list(scalar.guarded_ml_poly(rows, function, gradient and slope, delay)), abs=1e-8)


@pytest.mark.parametrize("name", ["electric_load", "electric_load_gaps", "regional_load"])
def test_it_is_within_five_percent_of_operas_form_on_the_load(shared, name):
    result = arena.combine(shared / f"forecasts/{name}.csv", "outcome", ["guarded-ml-poly", "ml-poly:form=opera"])
    ours, operas = result.mean_loss.values()
    assert ours < 1.05 * operas


@pytest.mark.parametrize("wild_row", [0, 1])
def test_it_recovers_from_a_wild_forecast(shared, wild_row):
    frame = pl.read_csv(shared / "faults/files/glitch.csv")
    frame[1, "flaky"] = 101
    frame[wild_row, "flaky"] = 10_000
    average = frame.drop("y").mean_horizontal().to_numpy()
    ours, plain = (((each - 100)[2:] ** 2).mean() for each in (combined(frame), average))
    assert ours < plain / 10


@pytest.mark.parametrize("wild_row", [0, 1, 2])
def test_it_recovers_where_one_of_only_two_experts_is_wild(wild_row):
    good, biased = 100 + np.random.default_rng(0).normal([0, 10], 1, (600, 2)).T
    good[wild_row] = 10_000
    forecasts = combined(pl.DataFrame({"y": 100.0, "good": good, "biased": biased}))
    assert ((forecasts - 100)[300:] ** 2).mean() < 2


def test_no_series_or_horizon_of_m3_or_influenza_is_far_behind_the_average(shared):
    medians = pl.read_csv(shared / "forecasts/flu_quantiles.csv", infer_schema=False).filter(quantile="0.5")
    m3 = arena.combine(shared / "forecasts/m3_cv.csv", "y", per_horizon=True).series
    flu = arena.combine(medians, "y", by=["location", "horizon"], known_through="last_observed").series
    assert (len(m3), len(flu)) == (120, 12)
    for series, mean, worst in ((m3, 0.7612, 1.207), (flu, 0.9335, 1.211)):  # Those of a rule that sets nobody aside.
        ratios = series["guarded-ml-poly"] / series["average"]
        assert np.exp(ratios.log().mean()) < 1.02 * mean
        assert ratios.max() < 1.02 * worst


@pytest.mark.parametrize("name", ["electric_load", "electric_load_gaps", "regional_load"])
def test_setting_aside_costs_nothing_on_the_load(shared, name):
    masters = ["guarded-ml-poly", "guarded-ml-poly:set_aside=none"]
    ours, without = arena.combine(shared / f"forecasts/{name}.csv", "outcome", masters).mean_loss.values()
    assert ours < 1.02 * without


def test_a_column_in_another_unit_is_harmless_from_row_2(shared, cli):
    source = shared / "faults/files/wrong-unit.csv"
    assert "set aside while their losses were far above the others': 'wrong_unit' in 39 rows" in (
        cli("combine", source, "--outcome y --out run").out
    )
    assert arena.load("run").tracks[0].forecasts[1:].tolist() == pl.read_csv(source)["good"][1:].to_list()
    assert combined(source, "guarded-ml-poly:set_aside=none")[20] == pytest.approx(1362, abs=1)


def test_columns_of_errors_are_harmless_from_row_2(shared):
    frame = pl.read_csv(shared / "faults/files/error-columns.csv")
    result = arena.combine(frame, "y")
    forecasts = (result.tracks[0].forecasts, combined(frame, use=["a", "b"]))
    ours, without = (((each - frame["y"].to_numpy())[1:] ** 2).mean() for each in forecasts)
    assert ours < 1.1 * without
    assert result.findings["set_aside"].items() >= {"err_a": 29, "err_b": 29}.items()


@pytest.mark.parametrize("delay", [0, 30])
def test_the_others_are_still_told_apart_after_a_hopeless_expert(delay):
    rng = np.random.default_rng(0)
    good, biased, worse = 100 + rng.normal([0, 5, 8], 1, (600, 3)).T
    frame = pl.DataFrame({"y": 100.0, "good": good, "biased": biased, "worse": worse, "code": 70_000.0})
    assert ((combined(frame.rename({"code": "plant"}), delay=delay) - 100)[300:] ** 2).mean() < 1.5


def test_an_expert_returns_after_a_good_row_and_forecasts_when_alone():
    combiner = arena.Combiner()
    for wild in (1e6, 1e6):
        combiner.predict({"a": 101, "b": 103, "wild": wild})
        combiner.update(100)
    assert (combiner.weights["wild"], combiner.predict({"wild": 5e5})) == (0, 5e5)
    combiner.predict({"a": 101, "b": 103, "wild": 100})
    combiner.update(100)
    assert combiner.weights["wild"] > 0


def test_the_median_and_the_gain_are_shown(cli):
    pl.DataFrame({"y": [1, 2], "a": [0, 0], "b": [2, 3], "c": [10, 9]}).write_csv("t.csv")
    assert "median" in cli("combine t.csv --outcome y --out run").out
    result = arena.load("run")
    assert (result.findings["median"]["mean_loss"], result.findings["average"]["mean_loss"]) == (1, 6.5)
    own, median, _ = result.figures["gain"].series
    assert list(median.y) == [8, 11]
    assert own.y[-1] == pytest.approx(13 - 2 * result.mean_loss["guarded-ml-poly"])


@pytest.mark.parametrize(("loss", "factor"), [("pinball:q=0.9", 100), ("pinball:q=0.975", 100), ("absolute", 10)])
def test_a_column_in_another_unit_is_harmless_under_any_loss(loss, factor):
    rng = np.random.default_rng(0)
    y = 100 + rng.normal(0, 10, 200)
    sound = {name: y + rng.normal(0, 8, 200) for name in "abc"}
    assert combined(pl.DataFrame({"y": y, **sound, "wrong": factor * y}), loss=loss)[1:].max() < 160
