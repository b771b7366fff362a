"""Finding time in a table, however it is laid out, so that no forecast learns a later outcome."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings, strategies as st
from numpy.testing import assert_array_equal
from panels import combined

import arena

DAYS = pd.date_range("2024-01-01", periods=24)
WEEKS = pd.date_range("2023-01-06", periods=70, freq="7D")
HOURS = pd.date_range("2024-01-01", periods=24, freq="h")
MONTHS = pd.date_range("2021-01-01", periods=24, freq="MS")


def table(**columns):
    frame, rng = pd.DataFrame(columns), np.random.default_rng(0)
    outcomes = 100 + rng.normal(size=len(frame))
    return frame.assign(y=outcomes, A=outcomes + rng.normal(size=len(frame)), B=outcomes + rng.normal(2, 1, len(frame)))


def two_shops(name, times):
    return table(shop=np.repeat(["a", "b"], len(times)), **{name: [*times, *times]})


TIMES = [
    ("t", range(24)),
    ("week", range(1, 25)),
    ("time_idx", range(24)),
    ("d", [f"d_{number}" for number in range(1, 25)]),
    ("date", MONTHS.strftime("%m.%Y")),
    ("date", pd.date_range("2024-01-13", periods=24).strftime("%d%m%Y")),
    ("date", pd.period_range("2024-01-01", periods=24, freq="W").astype(str)),
]


@pytest.mark.parametrize(("name", "times"), [*TIMES, ("month", MONTHS.strftime("%b %y")), ("month", range(1, 13))])
def test_stacked_series_are_not_taken_for_one(name, times):
    with pytest.raises(arena.InputError, match="--by"):
        combined(two_shops(name, times))


@pytest.mark.parametrize(("name", "times"), [each for each in TIMES if each[0] != "week"])
def test_shuffled_series_are_put_in_order(name, times):
    frame = two_shops(name, times)
    shuffled = frame.sample(frac=1, random_state=0)
    assert_array_equal(combined(shuffled, by="shop"), combined(two_shops("ds", DAYS), by="shop")[shuffled.index])


@pytest.mark.parametrize("spelling", ["%y-%m-%d", "%b-%y"])
def test_years_of_two_digits_never_reorder_the_rows(spelling):
    dates = pd.date_range("1968-01-01" if "%b" in spelling else "2021-01-01", periods=36, freq="MS")
    with pytest.raises(arena.InputError, match="four digits"):
        combined(two_shops("date", dates.strftime(spelling)), by="shop", dates="day-first")


@pytest.mark.slow
@pytest.mark.parametrize(
    "columns",
    [
        {"year": MONTHS.year, "month": MONTHS.month},
        {"hour": [*range(12, 24), *range(12)]},
        {"date": DAYS[:4].repeat(6), "hour": [*range(6)] * 4},
        {"date": DAYS[:12].repeat(2), "time": ["06:00", "18:30"] * 12},
        {"year": MONTHS.year, "month": MONTHS.strftime("%b")},
        {"year": MONTHS.year, "month": MONTHS.month, "day": 1, "hour": 6},
        {"year": [2023] * 12 + [2024] * 12, "epi_week": [*range(41, 53), *range(1, 13)]},
        {"Datum": DAYS[:12].repeat(2), "Uhrzeit": ["06:00 AM", "01:30 PM"] * 12},
        {"date": DAYS[:6].repeat(4), "HE": [1, 1, 24, 24] * 6, "minute": [0, 30] * 12},
        {"date": ["2024-10-27"] * 24, "hour": [0, 1, 2, *range(2, 23)]},
        {"forecast_date": DAYS, "year": 2024, "month": 1, "week": DAYS.isocalendar().week.to_numpy()},
        {"forecast_date": MONTHS, "year": MONTHS.year, "month": MONTHS.month},
        {"date": MONTHS, "year": MONTHS.year, "month": MONTHS.month},
        {"date": MONTHS, "year": MONTHS.year, "quarter": MONTHS.quarter},
        {"date": DAYS, "year": 2024, "month": 1, "day": DAYS.day_of_week},
        {"date": MONTHS, "year": (MONTHS + pd.DateOffset(months=3)).year},
        {"date": MONTHS + pd.offsets.MonthEnd(), "months_ahead": 1},
        {"run_time": [f"{number / 7:.1f}s" for number in range(24)]},
        {"date": DAYS, "updated": DAYS + pd.Timedelta(days=90)},
    ],
)
def test_one_series_with_several_columns_of_time(columns):
    assert_array_equal(combined(table(**columns)), combined(table(ds=DAYS)))


def test_a_year_and_a_month_that_restart_are_refused():
    frame = two_shops("month", MONTHS.month).assign(year=[*MONTHS.year] * 2)
    assert_array_equal(combined(frame, by="shop"), combined(two_shops("ds", DAYS), by="shop"))
    with pytest.raises(arena.InputError, match=r"row 25.*--by"):
        combined(frame)


EARLIER = DAYS - pd.Timedelta(days=6)


@pytest.mark.slow
@pytest.mark.parametrize(
    "columns",
    [
        {"time_idx": range(10, 34), "cutoff": range(4, 28)},
        {"date": DAYS, "horizon": DAYS - EARLIER},
        {"date": DAYS, "lead_days": 6},
        {"date": DAYS, "horizon": "6d"},
        {"date": DAYS, "ForecastHorizon": "D+6"},
        *({"date": DAYS, name: 144} for name in ("hours_ahead", "HoursAhead", "lead_time_h", "Horizon (hrs)")),
        {"date": DAYS[0] + pd.to_timedelta(range(24), "h") * 4, "horizon_h": 24},
        {"date": DAYS[0] + pd.to_timedelta(range(24), "h") * 2, "h_ahead": 6},
        {"date": DAYS[0] + pd.to_timedelta(range(24), "D") * 6, "months_ahead": 1},
        *({"date": DAYS, name: 6} for name in ("prediction_horizon", "days_out", "step_ahead")),
    ],
)
def test_what_was_known_is_found(columns):
    assert_array_equal(combined(table(**columns)), combined(table(ds=DAYS, cutoff=EARLIER)))


def test_an_hour_beside_the_date_counts_against_the_issue():
    times = DAYS[0] + pd.to_timedelta(np.arange(48) * 6, "h")
    issued = times.normalize() - pd.Timedelta(hours=12)
    apart = table(date=times.normalize(), hour=times.hour, issued=issued)
    assert_array_equal(combined(apart), combined(table(date=times, issued=issued)))
    assert_array_equal(combined(apart, use=["A", "B"]), combined(apart))


def test_a_forecast_that_is_issued_on_its_own_day():
    times = DAYS[:8].repeat(3) + pd.to_timedelta([6, 12, 18] * 8, "h")
    issued = times.normalize() + pd.Timedelta(hours=5)
    apart = table(issued=issued, date=times.normalize(), hour=times.hour)
    assert_array_equal(combined(apart), combined(table(ds=times, issued=issued)))


@pytest.mark.parametrize("name", ["quarter", "Quartal"])
def test_a_nowcast_does_not_learn_its_own_outcome(name):
    quarters = MONTHS.to_period("Q").astype(str)
    frame = table(date=MONTHS, **{name: quarters})
    frame["y"] = frame.groupby(name)["y"].transform("first")
    with pytest.raises(arena.InputError, match="--issued"):
        combined(frame)
    forecasts = combined(frame, dated=name, issued="date")
    assert_array_equal(forecasts[:12], combined(frame.assign(y=frame["y"][:9]), dated=name, issued="date")[:12])


def test_a_nowcast_in_its_first_period_learns_nothing():
    frame = table(forecast_date=DAYS, month="2024-01").assign(y=103.0)
    frame.loc[23, ["forecast_date", "month"]] = pd.Timestamp("2024-02-01"), "2024-02"
    assert combined(frame)[:23] == pytest.approx((frame["A"] + frame["B"])[:23] / 2)


def test_an_outcome_that_seldom_changes_is_no_nowcast():
    frame = table(date=DAYS).assign(y=np.repeat([0, 1, 0, 1, 0, 1], 4))
    labelled = frame.assign(result=frame["y"].map({0: "lost", 1: "won"}))
    assert_array_equal(combined(labelled), combined(frame))
    assert_array_equal(combined(frame.assign(phase=np.repeat([*"abcdef"], 4)), exclude="phase"), combined(frame))
    sparse = table(date=DAYS + pd.Timedelta(days=8)).assign(y=[0] * 23 + [5])
    assert_array_equal(combined(sparse.assign(month=sparse["date"].dt.month)), combined(sparse))


@pytest.mark.parametrize("name", ["day_ahead", "DayAhead"])
def test_a_model_with_the_name_of_a_horizon_is_an_expert(name):
    frame = table(date=DAYS)
    frame[name] = frame["B"].round()
    assert arena.combine(frame, "y").table.experts == ("A", "B", name)


def test_a_quarter_is_known_only_at_its_end():
    quarters = pd.period_range("2015Q1", periods=24, freq="Q")
    issued = (quarters - 1).to_timestamp() + pd.Timedelta(days=45)
    assert_array_equal(combined(table(quarter=quarters, issued=issued)), combined(table(ds=DAYS), delay=1))


def test_series_that_only_their_dates_of_issue_keep_apart():
    frame = table(item=[*"a" * 12, *"b" * 12], ds=[*DAYS[:12]] * 2, cutoff=[*EARLIER[:12], *EARLIER[1:13]])
    with pytest.raises(arena.InputError, match=r"'item' varies.*by=\['item'\]"):
        combined(frame)


def continued(first, second):
    return arena.combine(second, continue_=arena.combine(first, "y").path).tracks[0].forecasts


def test_steps_tell_a_late_outcome_from_a_new_row():
    frame = table(t=range(24))
    assert_array_equal(continued(frame.assign(y=frame["y"].where(frame["t"] != 9)), frame[9:10]), combined(frame))


def test_a_year_and_a_month_tell_which_rows_are_new():
    frame = table(year=MONTHS.year, month=MONTHS.month)
    assert_array_equal(continued(frame[:14], frame[10:]), combined(frame))
    assert_array_equal(continued(frame.assign(y=frame["y"][:9]), frame[["year", "month", "y"]]), combined(frame))


@pytest.mark.parametrize("columns", [["time", "hour"], ["time", "hour", "issued"]])
@pytest.mark.parametrize("split", [1, 24])
def test_a_file_of_one_row_at_midnight_dates_the_others_as_they_were(columns, split):
    times = DAYS[0] + pd.to_timedelta(range(25), "h")
    frame = table(time=times.strftime("%F %T"), hour=times.hour, issued=times - pd.Timedelta(hours=5))
    frame = frame[[*columns, "y", "A", "B"]]
    assert_array_equal(continued(frame[:split], frame[split:]), combined(frame))


def test_a_week_that_comes_round_replaces_no_row():
    frame = table(week=[*range(1, 53), 1])
    with pytest.raises(arena.InputError, match="later ones with the same 'week'"):
        continued(frame[:52], frame[52:])


def test_another_series_or_the_second_of_two_hours_replaces_no_row():
    shops = two_shops("date", DAYS)
    with pytest.raises(arena.InputError, match="column 'shop'"):
        continued(shops[:24], shops[24:])
    hours = table(time=pd.date_range("2024-10-26 20:00", periods=12, freq="h", tz="Europe/Berlin").tz_localize(None))
    with pytest.raises(arena.InputError, match="twice"):
        continued(hours[:7], hours[7:])
    assert_array_equal(continued(hours[:7], hours[5:]), combined(hours))


def test_a_period_is_a_key():
    frame = table(ds=pd.period_range("2020-01", periods=10, freq="M"))
    combiner = arena.combine(frame.assign(y=frame["y"].where(frame.index != 3)), "y").combiner
    combiner.update(100.0, key=frame["ds"][3])
    assert not combiner.waiting


def test_a_master_that_mixes_the_series_only_later_plays_each_alone():
    class Late(arena.TotalsMaster):
        def weights(self, totals, turn):
            return arena.softmax(-5 * totals / (abs(totals).max() + 1e-9) * (turn.round > 30))

    frame = two_shops("t", range(40))
    assert combined(frame, Late(), by="shop", range=(0, 200))[:40] == pytest.approx(
        combined(frame[:40], Late(), range=(0, 200))
    )


@pytest.mark.parametrize("options", [{}, {"dates": "unchecked"}])
def test_folds_without_dates_may_overlap_so_each_horizon_must_stand_alone(options):
    folds = table(fold=np.repeat(range(8), 3), h=[1, 2, 3] * 8)
    with pytest.raises(arena.InputError, match="per_horizon=True"):
        combined(folds, **options)
    third = folds[folds.h == 3][["y", "A", "B"]]
    assert_array_equal(combined(folds, per_horizon=True, **options)[2::3], combined(third, delay=2))


def test_a_step_that_counts_the_dates_is_no_horizon():
    assert_array_equal(combined(table(date=WEEKS, step=range(70))), combined(table(date=WEEKS)))


@pytest.mark.parametrize("least", [0, -1])
@pytest.mark.parametrize("options", [{}, {"per_horizon": True}])
def test_horizons_may_be_counted_from_0_or_below(least, options):
    def frame(first):
        return table(date=DAYS, horizon=first + np.arange(24) % 3)

    assert_array_equal(combined(frame(least), **options), combined(frame(1), **options))


def test_series_may_be_named_window_and_each_may_count_its_steps():
    dates = pd.date_range("2024-01-01", periods=36)
    frame = table(window=np.repeat(["morning", "noon", "night"], 12), step=[*range(12)] * 3, date=dates)
    assert_array_equal(combined(frame, by="window")[:12], combined(frame[:12][["y", "A", "B"]]))


def test_one_note_is_no_horizon_and_nor_is_a_step_of_1_but_folds_may_have_any_names():
    frame = table(date=DAYS, note=["2 days ahead of the holiday"] + [""] * 23, step=[1.0] * 23 + [None])
    assert_array_equal(combined(frame), combined(table(date=DAYS)))
    with pytest.raises(arena.InputError, match=r"each 'fold'.*--delay 7"):
        combined(table(date=DAYS, fold=np.repeat(["", "A", "B"], 8)))


FIVE_EARLIER = MONTHS - pd.DateOffset(months=4, days=10)


@pytest.mark.slow
@pytest.mark.parametrize(
    "columns",
    [
        {"date": MONTHS, "issued": FIVE_EARLIER},
        {"date": MONTHS.to_period(), "Issued (UTC)": FIVE_EARLIER},
        {"date": MONTHS.strftime("%Y%m").astype(int), "as_of": FIVE_EARLIER.strftime("%Y%m%d").astype(int)},
        {"date": (MONTHS - pd.Timestamp("1899-12-30")).days, "made": FIVE_EARLIER},
        {"year": MONTHS.year, "month": MONTHS.strftime("%B"), "issued": FIVE_EARLIER},
        {"year": MONTHS.year, "month": MONTHS.month, "forecast_date": FIVE_EARLIER},
        {"target_year": MONTHS.year, "target_month": MONTHS.month, "issued": FIVE_EARLIER},
        {"target_month": MONTHS.to_period(), "forecast_month": FIVE_EARLIER.to_period("M")},
        {"target_year": range(2000, 2024), "forecast_date": [f"{year}-04-15" for year in range(1995, 2019)]},
        {"target_week": range(10, 34), "origin_week": range(5, 29)},
        {"week": WEEKS[:24].strftime("%G W%V"), "issued": WEEKS[:24] - pd.Timedelta(days=36)},
        {"week": WEEKS[:24].to_period("W"), "issued": WEEKS[:24] - pd.Timedelta(days=36)},
        {"date": MONTHS, "horizon": "140 days"},
    ],
)
def test_a_forecast_issued_within_a_period_knows_only_those_before_it(columns):
    assert_array_equal(combined(table(**columns)), combined(table(ds=DAYS), delay=5))


def test_may_is_unknown_on_the_fifteenth_of_may(shared):
    frame = pd.read_csv(shared / "faults/files/month-first.csv")
    before, after = combined(frame), combined(frame.assign(y=frame.y.mask(frame.month == "2024-05-01", 109)))
    assert (before != after).argmax() == frame.issued.tolist().index("2024-06-15")


def test_the_end_of_a_period_or_a_last_known_date_lets_it_be_learned_sooner():
    frame = table(date=MONTHS + pd.offsets.MonthEnd(), sent=MONTHS + pd.Timedelta(days=14))
    plain = table(ds=DAYS)
    assert_array_equal(combined(frame, issued="sent"), combined(plain, delay=1))
    assert_array_equal(combined(frame, issued="sent", dates_mark="end"), combined(plain))
    assert_array_equal(combined(frame, known_through="sent"), combined(plain))


SPACINGS = {"h": "7min", "D": "5h", "B": "5h", "W-MON": "31h", "SMS": "50h", "MS": "100h", "QS": "400h", "YS": "999h"}


@pytest.mark.slow
@settings(max_examples=60)
@given(st.integers(0, 10**6), st.sampled_from(list(SPACINGS)), st.sampled_from(["start", "end"]), st.booleans())
def test_no_earlier_forecast_and_no_role_changes_with_outcomes_that_are_not_over(seed, spacing, mark, is_long):
    rng = np.random.default_rng(seed)
    edges = pd.date_range("2001-01-01", periods=21, freq=spacing)
    starts, ends = edges[:-1], edges[:-1] + pd.Timedelta(days=1) if spacing == "B" else edges[1:]
    dates = starts if mark == "start" else ends if spacing == "h" else ends - pd.Timedelta(days=1)
    period, ahead = np.array([(t, h) for t in range(3, 20) for h in (0, 1, 3) if t == 3 or rng.random() > 0.1]).T
    issued = starts[period - ahead] + pd.Timedelta(SPACINGS[spacing]) * rng.integers(5, size=20)[period - ahead]
    frame = table(date=dates[period], issued=issued).assign(y=rng.normal(100, 2, 20)[period], alpha=99.5)
    moment = issued[rng.integers(len(frame))]
    changed = frame.assign(y=frame.y.where(ends[period] <= moment, rng.choice([-40, 0.5, 1e4]) * frame.y[0] + period))

    def played(rows):
        rows = rows.melt(["date", "issued", "y"], var_name="model") if is_long else rows
        result = arena.combine(rows.sample(frac=1, random_state=0), "y", dates_mark=mark, progress=False)
        forecasts = result.forecasts.to_pandas().astype({"issued": "datetime64[us]"})
        return result.findings["roles"], forecasts.forecast[forecasts.issued <= moment].tolist()

    assert played(frame) == played(changed)


@pytest.mark.slow
@pytest.mark.parametrize("spacing", ["h", "D", "W-MON", "MS", "QS"])
@pytest.mark.parametrize("missing", [[], [1, 9, 10]])
def test_an_outcome_is_learned_as_soon_as_its_period_is_over(spacing, missing):
    edges = pd.date_range("2001-01-01", periods=26, freq=spacing)
    frame = table(date=edges[2:], issued=edges[1:-1], cutoff=edges[:-2]).drop(index=missing)
    assert_array_equal(combined(frame.drop(columns="cutoff")), combined(frame.drop(columns="issued")))


def test_each_series_has_its_own_spacing():
    monthly = table(shop="a", date=MONTHS, issued=MONTHS - pd.Timedelta(days=9))
    daily = table(shop="b", date=DAYS, issued=DAYS - pd.Timedelta(hours=14))
    assert_array_equal(combined(pd.concat([monthly, daily]), by="shop"), [*combined(table(ds=DAYS), delay=1)] * 2)


def test_the_newest_row_may_come_first(shared):
    frame = pd.read_csv(shared / "faults/files/newest-first.csv")
    result = arena.combine(frame, "y", dated="date")
    assert result.forecasts["date"].to_list() == frame.date.tolist()
    assert_array_equal(result.tracks[0].forecasts, combined(frame[::-1])[::-1])
    assert "oldest first" in result.findings["knew"]


@pytest.mark.parametrize("order", [1, -1])
def test_the_hour_that_a_clock_repeats_is_played_as_it_happened(shared, order):
    frame = pd.read_csv(shared / "faults/files/clock-change.csv").assign(y=lambda rows: 9 + rows.index % 4)
    assert_array_equal(combined(frame[::order])[::order], combined(frame.drop(columns="time")))


def test_a_row_without_a_date_follows_the_row_above_only_in_a_file_that_runs_forwards():
    frame = table(date=DAYS.strftime("%F"))
    frame.loc[[0, 7], "date"] = "", "2024-02-30"
    assert_array_equal(combined(frame), combined(table(ds=DAYS)))
    with pytest.raises(arena.InputError, match="row 17, column 'date': '2024-02-30' is not a date"):
        combined(frame[::-1])


@pytest.mark.parametrize(
    "times",
    [
        {"period": [*range(7, 13), *range(1, 7)]},
        {"year": [2024] * 6 + [2025] * 6, "week": [48, 49, 50, 51, 52, 1, 2, 3, 4, 5, 6, 7]},
        {"year": [2024] * 12, "month": [*range(4, 13), 1, 2, 3]},
        {"shop": [*"aaaaaabbbbbb"], "week": [50, 51, 52, 1, 2, 3, 49, 50, 51, 52, 2, 3]},
    ],
)
def test_rows_are_not_reordered_by_a_number_that_comes_round_again(times):
    frame = pl.DataFrame(times | {"y": np.arange(12.0), "a": 1.5, "b": 2.5})
    by = [name for name in times if name == "shop"]
    with pytest.raises(arena.InputError, match="which may be misread"):
        arena.combine(frame, "y", by=by)
    in_order = arena.combine(frame.select(*by, "y", "a", "b"), "y", by=by).forecasts["forecast"]
    assert arena.combine(frame, "y", by=by, dates="unchecked").forecasts["forecast"].equals(in_order)


@pytest.mark.parametrize("spelling", ["%Y%m%d06", "%Y%m%d0630", "%Y-%m-%dT06Z", "%Y%m%d_0600"])
def test_a_time_of_issue_without_a_colon_is_asked_about(spelling):
    days = pl.date_range(pl.date(2024, 3, 1), pl.date(2024, 3, 12), eager=True)
    frame = pl.DataFrame({"init_time": days.dt.offset_by("-3d").dt.strftime(spelling), "date": days})
    with pytest.raises(arena.InputError, match="both hold dates"):
        arena.combine(frame.with_columns(y=np.arange(12.0), a=1.5, b=2.5), "y")


def test_a_horizon_with_a_unit_need_not_be_whole_and_an_eighth_letter_is_none():
    times = [f"2024-01-01 {hour:02}:{minute}" for hour in range(6) for minute in ("00", "30")]
    frame = pl.DataFrame({"time": times, "y": np.arange(12.0), "g": [1, 2, 3] * 4, "h": [3, 2, 1] * 4})
    roles = arena.combine(frame.with_columns(lead_hours=1.5), "y").findings["roles"]
    assert (roles["lead_hours"], roles["h"]) == ("horizon", "expert")
