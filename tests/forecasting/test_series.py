"""Many series, horizons and levels in one table: no forecast learns from its future, or from another series."""

import math
from pathlib import Path

import attrs
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings, strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from panels import EXPERTS, by_hand, combined, day, ragged

import arena
from arena.forecasting.inputs import combining, require_combinable
from arena.plugins import registry
from arena.scenario import limits

TOY = f"--master hedge:eta={math.log(2)} --loss absolute --no-gradient"
SEEDS = st.integers(0, 10**6)


@pytest.mark.slow
@settings(max_examples=12)
@given(SEEDS, st.integers(1, 15), st.booleans())
def test_no_forecast_issued_by_a_date_changes_with_a_later_outcome(seed, date, per_horizon):
    frame = ragged(seed)
    changed = frame.with_columns(y=pl.when(pl.col("ds") > day(date)).then(-3 * pl.col("y").reverse()).otherwise("y"))
    before, after = (combined(each, use=EXPERTS, per_horizon=per_horizon) for each in (frame, changed))
    issued = (frame["cutoff"] <= day(date)).to_numpy()
    assert_array_equal(before[issued], after[issued])


@pytest.mark.slow
@settings(max_examples=6)
@given(SEEDS)
def test_each_series_equals_a_run_of_its_own_in_any_order_of_rows(seed):
    frame = ragged(seed, series=3)
    order = np.random.default_rng(seed).permutation(len(frame))
    together = arena.combine(frame, "y")
    forecasts = together.tracks[0].forecasts
    assert_array_equal(combined(frame[order]), forecasts[order])
    assert_allclose(forecasts, by_hand(frame), rtol=1e-12)
    for series in together.findings["series"]:
        own = (frame["unique_id"] == series["key"]["unique_id"]).to_numpy()
        alone = arena.combine(frame.filter(own), "y")
        assert_allclose(alone.tracks[0].forecasts, forecasts[own], rtol=1e-12)
        assert series["results"][0]["mean_loss"] == pytest.approx(alone.mean_loss["guarded-ml-poly"])
        weights = {
            name: weight for name, weight in series["results"][0]["weights"].items() if name in alone.table.experts
        }
        assert weights == pytest.approx(alone.findings["results"][0]["weights"])


def can_combine(name):
    try:
        require_combinable(combining(name), horizon_known=False)
        arena.Combiner(EXPERTS, name, range=(0, 1500)).predict(dict.fromkeys(EXPERTS, 1))
    except (arena.InputError, arena.PlayerFault):
        return False
    return True


def test_every_master_that_combines_one_series_combines_many():
    frame, masters = ragged(1, series=3, cutoffs=6), list(filter(can_combine, registry.entries("master")))
    assert len(masters) > 12
    result = arena.combine(frame, "y", masters, range=(0, 1500))
    for track in result.tracks:
        assert_allclose(track.forecasts, by_hand(frame, track.master, range=(0, 1500)), rtol=1e-9, err_msg=track.master)


@attrs.frozen
class Tidy(arena.TotalsMaster):
    def needs_range(self):
        return False

    def weights(self, state, turn):
        return arena.softmax(-state / (1 + abs(state).max(axis=-1, keepdims=True)), turn.awake)


class OneAtATime(Tidy):
    batch = False


class SharedScale(Tidy):
    def weights(self, state, turn):
        return arena.softmax(-state / (1 + abs(state).max()), turn.awake)


class SharedCount(Tidy):
    def init(self, game, rng):
        return np.zeros((rng.replicas, game.experts)), 1

    def weights(self, state, turn):
        return super().weights(state[0] / state[1], turn)

    def update(self, state, feedback):
        return state[0] + feedback.losses, state[1] + 1


@pytest.mark.parametrize(("master", "blocks"), [(Tidy, 1), (OneAtATime, 1), (SharedScale, 3), (SharedCount, 3)])
def test_a_users_master_combines_many_series_however_it_keeps_its_state(master, blocks):
    frame = ragged(2, series=3)
    assert_allclose(combined(frame, master(), out="run"), by_hand(frame, master()), rtol=1e-9)
    assert len(list(Path("run/logs").iterdir())) == blocks


@pytest.mark.slow
def test_series_in_several_blocks_report_replay_and_resume(cli, monkeypatch):
    monkeypatch.setattr(limits, "LARGEST_BLOCK", 2)
    frame = ragged(3, series=5)
    frame.write_csv("t.csv")
    cli("combine t.csv --outcome y --out run")
    assert_allclose(arena.load("run").tracks[0].forecasts, by_hand(frame), rtol=1e-12)
    whole = Path("run/forecasts.csv").read_bytes()
    Path("run/blocks/match-000-block-000001.npz").unlink()
    assert [cli(command, "run").status for command in ("resume", "replay", "report")] == [0, 0, 0]
    assert Path("run/forecasts.csv").read_bytes() == whole
    assert "--continue" in cli("resume run --replicas 9").err


def test_overlapping_horizons_do_not_learn_the_coin_flips(shared, cli):
    source = shared / "faults/files/overlap.csv"
    found = cli("combine", source, "--outcome y --json").json
    frame = pl.read_csv(source).rename({"low": "A", "high": "B"}).with_columns(C=None, unique_id=0)
    assert found["results"][0]["forecasts"] == pytest.approx(by_hand(frame))
    assert found["results"][0]["mean_loss"] > 0.95 * found["average"]["mean_loss"]


def test_two_series_have_their_own_weights(shared, cli):
    found = cli("combine", shared / "faults/files/two-series.csv", "--outcome y --json", TOY).json
    assert found["results"][0]["forecasts"] == pytest.approx([1 / 2, 1 / 2, 1 / 3, 1 / 3])


def test_m3_needs_no_flag(shared, cli):
    done = cli("combine", shared / "forecasts/m3_cv.csv", "--outcome y --out run")
    assert (done.status, "Series: 20, by unique_id" in done.out) == (0, True)
    assert "Experts: Naive, SeasonalNaive, RWD, WindowAverage, SES, SeasWA\n" in done.out


def hourly(start="2024-05-02"):
    times = np.datetime64(f"{start}T00:00") + np.arange(72) * np.timedelta64(1, "h")
    made = times.astype("datetime64[D]") - np.timedelta64(12, "h")
    return pl.DataFrame({"time": times.astype(str), "sent": made.astype("datetime64[m]").astype(str)}).with_columns(
        y=0, a=0, b=1
    )


def test_rows_issued_the_day_before_say_what_they_knew(cli):
    hourly().write_csv("t.csv")
    assert "--issued sent" in cli("combine t.csv --outcome y").err
    done = cli("combine t.csv --outcome y --issued sent --out run", TOY)
    knew = "Each forecast knew only the outcomes whose period was over by its 'sent'."
    assert knew in done.out
    assert knew in Path("run/report.html").read_text().replace("&#39;", "'")
    assert_allclose(arena.load("run").tracks[0].forecasts, np.repeat([1 / 2, 1 / (1 + 2**12), 1 / (1 + 2**36)], 24))
    assert (
        "all earlier rows, each of them 24 rows late" in cli("combine t.csv --outcome y --exclude sent --delay 24").out
    )
    assert arena.combine(hourly().rename({"sent": "issued"}), "y").table.roles.issued == "issued"
    with pytest.raises(arena.InputError, match=r"column 'issued'.*is not a date"):
        combined(hourly().select(pl.exclude("sent"), issued=pl.col("sent").str.head(12)))


def test_a_repeated_hour_is_no_second_series():
    frame = hourly("2024-10-26")
    frame = pl.concat([frame[:27], frame[26:]])
    shops = pl.concat([frame.with_columns(shop=pl.lit(name)) for name in "xy"])
    assert_array_equal(combined(shops.drop("sent"), by="shop")[:73], combined(frame.drop("sent", "time")))
    assert len(set(combined(shops, "hedge:eta=0.1", by="shop", issued="sent"))) == 3


def toy(**columns):
    frame = pl.DataFrame(columns).with_columns(y=0, a=0, b=1)
    return lambda **options: combined(frame, f"hedge:eta={math.log(2)}", loss="absolute", gradient=False, **options)


def test_a_forecast_learns_from_none_of_its_own_moment_or_date():
    assert_allclose(toy(ds=[1, 2, 3, 6], cutoff=[5, 5, 5, 5])(), [1 / 2] * 4)
    assert_allclose(toy(ds=[1, 1, 2], cutoff=[0, 1, 1])(), [1 / 2, 1 / 2, 1 / 2])


@pytest.mark.parametrize("options", [{}, {"per_horizon": True}, {"by": "horizon"}])
def test_an_outcome_that_an_issue_still_forecasts_is_unknown_to_all_its_horizons(options):
    columns = {"cutoff": [0, 0, 1, 1, 2, 2], "ds": [0, 1, 1, 2, 2, 3], "horizon": [0, 1] * 3}
    learned = [0, 0, 1, 0, 2, 1] if options else [0, 0, 1, 1, 3, 3]
    assert_allclose(toy(**columns)(**options), 1 / (1 + 2.0 ** np.array(learned)))


def test_steps_serve_as_dates():
    assert_allclose(toy(cutoff=[0, 1, 2, 3], t=[2, 3, 4, 5])(), [1 / 2, 1 / 2, 1 / 3, 1 / 5])
    assert_allclose(toy(u=[3, 2, 1, 0], v=[5, 4, 3, 2])(known_through="u", dated="v"), [1 / 5, 1 / 3, 1 / 2, 1 / 2])
    assert_allclose(toy(origin=[0, 1, 2, 3], t=[2, 3, 4, 5])(), [1 / 2, 1 / 2, 1 / 2, 1 / 3])


def test_a_horizon_holds_outcomes_back_unless_a_delay_is_given():
    play = toy(date=[*map(day, range(4))], horizon=[2] * 4)
    assert_allclose(play(), [1 / 2, 1 / 2, 1 / 3, 1 / 5])
    assert_allclose(play(delay=0), [1 / 2, 1 / 3, 1 / 5, 1 / 9])


@pytest.mark.parametrize(
    "dates",
    [
        ["2024-01-01", "2024-02-01", "2024-03-01", "2024-04-01", "2024-05-01"],
        ["2024-01-31", "2024-02-29", "2024-03-31", "2024-04-30", "2024-05-31"],
        [202311, 202312, 202401, 202402, 202403],
        ["2024-05-01", "2024-05-02", "2024-05-03", "2024-05-06", "2024-05-07"],
        [f"2024-03-{n}T00:00+01:00" for n in (29, 30, 31)] + [f"2024-04-0{n}T00:00+02:00" for n in (1, 2)],
        [f"2024-05-01 0{n}:00" for n in range(5)],
    ],
)
def test_horizons_are_counted_in_the_steps_of_the_calendar(dates):
    pairs = [(made, made + ahead) for made in range(3) for ahead in (1, 2)]
    play = toy(cutoff=[dates[made] for made, _ in pairs], ds=[dates[due] for _, due in pairs])
    assert_allclose(play(per_horizon=True), [1 / 2, 1 / 2, 1 / 3, 1 / 2, 1 / 5, 1 / 3])


def test_unique_id_names_series_unless_it_numbers_the_rows():
    assert_allclose(toy(unique_id=[*"xyxy"])(), [1 / 2, 1 / 2, 1 / 3, 1 / 3])
    assert_allclose(toy(unique_id=[*"wxyz"])(), [1 / 2, 1 / 3, 1 / 5, 1 / 9])


def test_a_series_that_is_spelt_in_two_ways_is_pointed_out():
    frame = pl.DataFrame({"shop": ["Oslo", "oslo", "Bergen"], "y": 0, "a": 1})
    assert "'Oslo' and 'oslo' are kept apart" in arena.combine(frame, "y", by="shop").findings["notes"][0]


def test_a_series_named_total_is_data():
    assert len(toy(shop=["Total", "x", "y"] * 2, date=[day(n // 3) for n in range(6)])(by="shop")) == 6


def test_a_large_series_does_not_hide_a_small_one():
    frame = ragged(4, gaps=0.3)
    result = arena.combine(frame, "y")
    scored = frame.with_columns(forecast=result.forecasts["forecast"]).drop_nulls(["y", "forecast"])
    lost = {
        "average": pl.mean_horizontal(EXPERTS),
        "median": pl.concat_list(EXPERTS).list.median(),
        "own": pl.col("forecast"),
    }
    wanted = scored.group_by("unique_id").agg(pl.len(), **{k: ((v - pl.col("y")) ** 2).mean() for k, v in lost.items()})
    assert_allclose(result.series.drop("unique_id").to_numpy(), wanted.sort("unique_id").drop("unique_id").to_numpy())
    assert result.findings["across_series"][0]["worst"] == pytest.approx((wanted["own"] / wanted["average"]).max())
    covered = scored.drop_nulls("A").select(((lost["average"] - pl.col("y")) ** 2).mean()).item()
    assert result.findings["average_on_rows_of"]["experts"]["A"] == pytest.approx(covered)


def test_each_level_has_its_own_pinball_loss_and_none_cross(cli):
    frame = ragged(5, series=2)
    levels = pl.concat(
        frame.with_columns(pl.col(EXPERTS) * (1 + (q - 0.5) / 100), level=q) for q in (0.9, 0.1, 0.5)
    ).with_row_index("id")
    own = np.array([by_hand(part, loss=f"pinball:q={part['level'][0]}") for part in levels.partition_by("level")])
    assert (own[1] > own[2]).any()
    result = arena.combine(levels, "y", quantile="level", out="run")
    assert_allclose(result.tracks[0].forecasts.reshape(3, -1), np.sort(own, axis=0)[[2, 0, 1]], rtol=1e-12)
    errors = frame["y"].to_numpy() - np.sort(own, axis=0)[0]
    lowest = result.findings["levels"][0]["results"][0]
    assert lowest["mean_loss"] == pytest.approx(np.nanmean(np.maximum(0.1 * errors, -0.9 * errors)))
    assert cli("replay run").status == 0
    for options, message in (({"loss": "square"}, "leave out --loss"), ({"quantile": "id"}, "row 1, column 'id'")):
        with pytest.raises(arena.InputError, match=message):
            combined(levels, **{"quantile": "level"} | options)


def test_the_influenza_quantiles_never_cross(shared):
    keys = ["location", "horizon"]
    result = arena.combine(
        shared / "forecasts/flu_quantiles.csv", "y", by=keys, known_through="last_observed", quantile="quantile"
    )
    steps = result.forecasts.sort("quantile").select(pl.col("forecast").diff().over(*keys, "target_end_date"))
    assert (len(result.series), len(result.table.experts), steps.min().item() >= 0) == (60, 15, True)
