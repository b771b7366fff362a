"""Finding time in a table, however it is laid out, so that no forecast learns a later outcome."""

import numpy as np
import pandas as pd
import pytest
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


@pytest.mark.parametrize(
    ("name", "times"),
    [
        ("epiweek", range(201801, 201825)),
        ("KW", [f"KW {week:02}/2018" for week in range(1, 25)]),
        ("Mois", [f"{month}-{year}" for year in range(18, 24) for month in ("janv.", "avr.", "juil.", "oct.")]),
        ("valid_time", DAYS.strftime("%F 12:00 CET")),
        ("updated_at", DAYS),
        ("ts", range(10**9, 10**9 + 24 * 60, 60)),
    ],
)
def test_series_with_dates_that_cannot_be_read_are_not_taken_for_one(name, times):
    frame = two_shops(name, times)
    for rows in (frame, frame.sort_values(name), frame.drop(index=range(24, 40))):
        with pytest.raises(arena.InputError, match=f"'{name}' come once for each 'shop'.*--by"):
            combined(rows, use=["A", "B"])
    assert_array_equal(combined(frame, by="shop", use=["A", "B"]), combined(two_shops("ds", DAYS), by="shop"))
    assert_array_equal(combined(frame[:24], use=["A", "B"]), combined(two_shops("ds", DAYS)[:24]))


@pytest.mark.parametrize(("name", "times"), TIMES)
def test_shuffled_series_are_put_in_order(name, times):
    frame = two_shops(name, times)
    shuffled = frame.sample(frac=1, random_state=0)
    assert_array_equal(combined(shuffled, by="shop"), combined(two_shops("ds", DAYS), by="shop")[shuffled.index])


@pytest.mark.parametrize("spelling", ["%y-%m-%d", "%b-%y"])
def test_years_of_two_digits_never_reorder_the_rows(spelling):
    dates = pd.date_range("1968-01-01" if "%b" in spelling else "2021-01-01", periods=36, freq="MS")
    with pytest.raises(arena.InputError, match="four digits"):
        combined(two_shops("date", dates.strftime(spelling)), by="shop", dates="day-first")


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
        {"date": DAYS, "week_ending": DAYS + pd.to_timedelta(6 - DAYS.day_of_week, "D")},
        {"date": DAYS, "week_start": DAYS - pd.to_timedelta(DAYS.day_of_week, "D")},
        {"forecast_date": DAYS, "year": 2024, "month": 1, "week": DAYS.isocalendar().week.to_numpy()},
        {"forecast_date": MONTHS, "year": MONTHS.year, "month": MONTHS.month},
        {"date": MONTHS, "year": MONTHS.year, "month": MONTHS.month},
        {"date": MONTHS, "year": MONTHS.year, "quarter": MONTHS.quarter},
        {"date": DAYS, "year": 2024, "month": 1, "day": DAYS.day_of_week},
        {"date": MONTHS, "year": (MONTHS + pd.DateOffset(months=3)).year},
        {"date": MONTHS + pd.offsets.MonthEnd(), "months_ahead": 1},
        {"date": DAYS, "period": DAYS.to_period("M")},
        {"date": DAYS, "wk": DAYS.strftime("%G-W%V")},
        {"run_time": [f"{number / 7:.1f}s" for number in range(24)]},
        {"timestamp": HOURS, "local_time": HOURS + pd.Timedelta(hours=9)},
        {"date": DAYS, "updated": DAYS + pd.Timedelta(days=90)},
        {"utc": DAYS[0] + pd.to_timedelta(range(24), "h"), "local": DAYS[0] + pd.to_timedelta(range(2, 26), "h")},
        {"start": MONTHS.strftime("%d/%m/%Y"), "end": (MONTHS + pd.offsets.MonthEnd()).strftime("%d/%m/%Y")},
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


@pytest.mark.parametrize(
    "columns",
    [
        {"time_idx": range(10, 34), "cutoff": range(4, 28)},
        {"target_week": range(10, 34), "origin_week": range(4, 28)},
        {"date": DAYS.strftime("%Y%m%d").astype(int), "issued": EARLIER.strftime("%Y%m%d").astype(int)},
        {"date": DAYS, "horizon": DAYS - EARLIER},
        {"date": DAYS, "lead_days": 6},
        {"date": DAYS, "horizon": "6d"},
        {"date": DAYS, "ForecastHorizon": "D+6"},
        {"year": 2024, "month": 1, "day": DAYS.day, "issued": EARLIER},
        {"year": MONTHS.year, "month": MONTHS.month, "issued": MONTHS - pd.DateOffset(months=5)},
        *({"date": DAYS, name: 144} for name in ("hours_ahead", "HoursAhead", "lead_time_h", "Horizon (hrs)")),
        {"date": DAYS[0] + pd.to_timedelta(range(24), "h") * 4, "horizon_h": 24},
        {"date": DAYS[0] + pd.to_timedelta(range(24), "h") * 2, "h_ahead": 6},
        {"date": DAYS[0] + pd.to_timedelta(range(24), "D") * 6, "months_ahead": 1},
        {"Time (UTC)": DAYS, "Issued (UTC)": EARLIER},
        {"date": DAYS, "issue_week": EARLIER},
        {"date": DAYS, "issued": EARLIER, "period": DAYS.to_period("M")},
        *({"date": DAYS, name: 6} for name in ("prediction_horizon", "days_out", "step_ahead")),
        {"year": MONTHS.year, "month": MONTHS.month, "forecast_date": MONTHS - pd.DateOffset(months=5)},
        {"target_year": MONTHS.year, "target_month": MONTHS.month, "issued": MONTHS - pd.DateOffset(months=5)},
        {"target_year": range(2000, 2024), "forecast_date": [f"{year}-04-15" for year in range(1995, 2019)]},
        {"week": pd.date_range("2024-01-07", periods=24, freq="W").strftime("%G W%V")}
        | {"issued": pd.date_range("2023-11-29", periods=24, freq="7D")},
    ],
)
def test_the_time_of_issue_is_found(columns):
    assert_array_equal(combined(table(**columns)), combined(table(ds=DAYS, cutoff=EARLIER)))


@pytest.mark.parametrize(
    ("columns", "advice"),
    [
        ({"snapshot_date": EARLIER, "forecast_date": DAYS}, "--issued snapshot_date"),
        (
            {"date": DAYS.strftime("%Y%m%d").astype(int), "fcst_date": EARLIER.strftime("%Y%m%d").astype(int)},
            "--issued",
        ),
        ({"date": DAYS, "horizon": [None, *[6] * 23]}, "row 1, column 'horizon'"),
        ({"target_month": MONTHS.to_period(), "forecast_month": MONTHS.to_period() - 3}, "--issued forecast_month"),
        ({"year": 2024, "month": [*range(1, 13)] * 2, "horizon": np.repeat([1, 2], 12)}, "--issued"),
        ({"date": DAYS[:8].repeat(3), "time": ["22:00", "23:00", "00:00"] * 8}, "not in the order"),
        ({"year": 2024, "month": [*range(4, 13), 1, 2, 3]}, "not in the order"),
        ({"published": EARLIER, "forecast_time_utc": DAYS}, "--issued published"),
        ({"prediction_time_utc": HOURS - pd.Timedelta(hours=6), "valid_time": HOURS}, "--issued prediction_time_utc"),
        ({"issue_time_utc": EARLIER, "time_local": DAYS}, "one is in UTC"),
        ({"timestamp": HOURS - pd.Timedelta(hours=6), "valid_time_utc": HOURS}, "--issued timestamp"),
        (
            {"forecast_date": DAYS + pd.Timedelta(days=20), "month": np.repeat(["2024-01", "2024-02"], [11, 13])},
            "varies",
        ),
        ({"survey_year": range(1995, 2019), "year": range(2000, 2024)}, "--issued survey_year"),
        ({"date": DAYS, "vintage": EARLIER.strftime("v%Y%m%d")}, "'vintage'.*not a date"),
        ({"start_date": EARLIER, "end_date": DAYS}, "--issued start_date"),
        ({"valid_utc": DAYS, "publish_time_utc": EARLIER}, "--issued publish_time_utc"),
        ({"local_time": DAYS, "publish_time_utc": EARLIER}, "--issued publish_time_utc"),
        ({"time": DAYS.strftime("%F 12:00 CET"), "issued": EARLIER.strftime("%F 12:00 CET")}, "'issued'.*not a date"),
        ({"snapshot": MONTHS - pd.DateOffset(months=5), "year": MONTHS.year, "month": MONTHS.month}, "--issued snap"),
        ({"origin_year": MONTHS.year - 1, "year": MONTHS.year, "month": MONTHS.month}, "'origin_year'.*not a date"),
        ({"nowcast_date": MONTHS, "target_quarter": MONTHS.to_period("Q")}, "--issued"),
        ({"date": DAYS, "horizon": "6 fortnights"}, "no horizon"),
        ({"date": DAYS, "horizon": 1e19}, "the limit"),
        ({"ds": DAYS.tz_localize("Europe/Berlin"), "cutoff": EARLIER}, "time zone"),
    ],
)
def test_an_unclear_time_of_issue_is_asked_about(columns, advice):
    with pytest.raises(arena.InputError, match=advice):
        combined(table(**columns))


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
    assert_array_equal(combined(apart), combined(table(ds=times, cutoff=issued)))


def test_hour_24_belongs_to_its_day():
    ending, beginning = (table(date=DAYS[:8].repeat(3), hour=[1, 12, last] * 8, days_ahead=2) for last in (24, 23))
    changed = ending.assign(y=ending["y"] + 9 * (ending.index >= 9))
    assert_array_equal(combined(ending)[:18], combined(changed)[:18])
    assert_array_equal(combined(ending), combined(beginning))


@pytest.mark.parametrize("name", ["quarter", "Quartal"])
def test_a_nowcast_does_not_learn_its_own_outcome(name):
    quarters = MONTHS.to_period("Q").astype(str)
    frame = table(date=MONTHS, **{name: quarters})
    frame["y"] = frame.groupby(name)["y"].transform("first")
    with pytest.raises(arena.InputError, match="--issued"):
        combined(frame)
    forecasts = combined(frame, dated=name, issued="date")
    assert_array_equal(forecasts[:12], combined(frame.assign(y=frame["y"][:9]), dated=name, issued="date")[:12])


def test_the_advice_on_a_nowcast_in_several_columns_leads_to_a_safe_run():
    frame = table(forecast_date=MONTHS, year=MONTHS.year, quarter=MONTHS.quarter)
    with pytest.raises(arena.InputError, match=r"'quarter'.*--dated year --issued forecast_date"):
        combined(frame.assign(y=frame["y"][::3].to_numpy().repeat(3)))
    yearly, flags = frame.assign(y=np.repeat([99, 103], 12)), {"dated": "year", "issued": "forecast_date"}
    with pytest.raises(arena.InputError, match="--exclude quarter"):
        combined(yearly, **flags)
    first_year = combined(yearly, exclude="quarter", **flags)[:12]
    assert first_year == pytest.approx((frame["A"] + frame["B"])[:12] / 2)


def test_a_nowcast_in_its_first_period_learns_nothing():
    frame = table(forecast_date=DAYS, month="2024-01").assign(y=103.0)
    frame.loc[23, ["forecast_date", "month"]] = pd.Timestamp("2024-02-01"), "2024-02"
    assert combined(frame)[:23] == pytest.approx((frame["A"] + frame["B"])[:23] / 2)


@pytest.mark.parametrize(
    ("columns", "flags", "advice"),
    [
        ({"month": WEEKS.month, "year": WEEKS.year}, {}, "--dated year --issued date"),
        (
            {"year": WEEKS.year, "month": WEEKS.month, "day": WEEKS.day},
            {"dated": "year", "issued": "date"},
            "--exclude day",
        ),
        ({"month": WEEKS.strftime("%B")}, {}, "write it as a date"),
    ],
)
def test_the_advice_on_a_monthly_nowcast_names_what_can_date_it(columns, flags, advice):
    with pytest.raises(arena.InputError, match=advice):
        combined(table(date=WEEKS, **columns).assign(y=100 + WEEKS.month), **flags)


def test_unread_dates_that_repeat_within_the_named_series():
    frame = two_shops("KW", [f"KW {week:02}/2018" for week in range(1, 13)])
    with pytest.raises(arena.InputError, match="once for each 'shop'"):
        combined(pd.concat([frame.assign(land="x"), frame.assign(land="z")]), by="land")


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


@pytest.mark.parametrize(
    "columns",
    [
        {"store": np.repeat([*"ab"], 24), "dept": np.repeat([*"xyxy"], 12), "month": [*range(1, 13)] * 4},
        {"store": np.repeat([*"ab"], 24), "month": [*range(1, 13)] * 4},
        {"store": [*"ab"] * 12, "month": np.repeat(range(1, 13), 2)},
        {"store": [*"aaabbb"], "week": [1, 2, 4] * 2},
        {"store": [*"aaabbb"], "time_id": [1, 2, 4] * 2},
    ],
)
@pytest.mark.parametrize("use", [None, ["A", "B"]])
def test_series_whose_steps_come_round_are_not_taken_for_one(columns, use):
    with pytest.raises(arena.InputError, match="--by"):
        combined(table(**columns), use=use)


def test_a_quarter_is_known_only_at_its_end():
    quarters = pd.period_range("2015Q1", periods=24, freq="Q")
    issued = (quarters - 1).to_timestamp() + pd.Timedelta(days=45)
    assert_array_equal(combined(table(quarter=quarters, issued=issued)), combined(table(ds=DAYS), delay=1))


def test_series_that_only_their_dates_of_issue_keep_apart():
    frame = table(item=[*"a" * 12, *"b" * 12], ds=[*DAYS[:12]] * 2, cutoff=[*EARLIER[:12], *EARLIER[1:13]])
    with pytest.raises(arena.InputError, match="--by item"):
        combined(frame)


def test_models_that_never_share_a_date_of_issue():
    frame = table(date=DAYS).melt(["date", "y"], var_name="model")
    frame["issued"] = frame["date"] - pd.to_timedelta(np.where(frame["model"] == "A", 5, 6), "D")
    with pytest.raises(arena.InputError, match="'A' and 'B'"):
        combined(frame, expert_column="model", value_column="value")


@pytest.mark.parametrize("names", [("0.1", "0.9"), ("A 5.0%", "A 95.0%"), ("conf.low", "conf.high"), ("lb", "ub")])
def test_quantiles_and_bounds_are_asked_about(names):
    frame = table(ds=DAYS)
    with pytest.raises(arena.InputError, match="--use"):
        combined(frame.assign(**{names[0]: frame["A"] - 2, names[1]: frame["A"] + 2}))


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


def test_the_spread_of_a_model_that_is_absent_is_no_new_expert():
    frame = table(date=DAYS).assign(A_sd=np.linspace(1, 2, 24))
    earlier = arena.combine(frame[:23], "y")
    assert arena.combine(frame[23:].drop(columns="A"), continue_=earlier.path).table.experts == ("A", "B")


def test_a_week_that_comes_round_replaces_no_row():
    frame = table(week=[*range(1, 53), 1])
    with pytest.raises(arena.InputError, match="later one with the same week"):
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
    with pytest.raises(arena.InputError, match=r"row 2, column 'h': the horizon changes.*--per-horizon"):
        combined(folds, **options)
    third = folds[folds.h == 3][["y", "A", "B"]]
    assert_array_equal(combined(folds, per_horizon=True, **options)[2::3], combined(third, delay=2))


@pytest.mark.parametrize(("name", "value"), [("step", 3), ("step", "21 days"), ("target", "3 wk ahead inc flu hosp")])
def test_a_horizon_under_another_name_is_asked_about(name, value):
    frame = table(date=WEEKS, **{name: value})
    with pytest.raises(arena.InputError, match=f"--horizon {name}.*--delay 0"):
        combined(frame)
    assert_array_equal(combined(frame, horizon=name), combined(frame.drop(columns=name), delay=2))
    assert_array_equal(combined(frame, delay=0), combined(frame.drop(columns=name)))
    first = arena.combine(frame[:40], "y", horizon=name)
    assert_array_equal(arena.combine(frame[40:], continue_=first).tracks[0].forecasts, combined(frame, horizon=name))


def test_a_step_that_counts_the_dates_is_no_horizon():
    assert_array_equal(combined(table(date=WEEKS, step=range(70))), combined(table(date=WEEKS)))


def test_years_with_fractions_date_the_rows():
    years = 2019 + np.arange(24) / 4
    assert_array_equal(combined(table(origin=years, time=years + 0.75)), combined(table(date=DAYS), delay=2))
    with pytest.raises(arena.InputError, match="'survey' has values like years"):
        combined(table(survey=years, target=years + 1))


def test_the_folds_of_a_backtest_are_asked_about():
    frame = table(date=DAYS, fold=np.repeat(range(4), 6))
    with pytest.raises(arena.InputError, match=r"each 'fold' has up to 6 rows.*--delay 5"):
        combined(frame)
    assert_array_equal(combined(frame.assign(fold=np.arange(24) * 2)), combined(table(date=DAYS)))


@pytest.mark.parametrize("options", [{"by": "shop"}, {"by": ["shop", "step"]}, {"dates": "unchecked"}])
def test_a_step_that_starts_again_in_each_fold_is_asked_about(options):
    with pytest.raises(arena.InputError, match="--horizon step"):
        combined(table(shop="a", fold=np.repeat(range(8), 3), step=[1, 2, 3] * 8), **options)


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
    with pytest.raises(arena.InputError, match="each 'fold'"):
        combined(table(date=DAYS, fold=np.repeat(["", "A", "B"], 8)))
