"""Forecast hubs' tables, outcomes in a second file, and filters of rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from panels import combined

import arena

WEEKS = pd.date_range("2024-01-06", periods=14, freq="7D").strftime("%F")
KEYS = ["location", "reference_date", "target_end_date", "output_type_id"]


def truth():
    rows = [(week, place) for week in WEEKS for place in ("06", "US")]
    frame = pd.DataFrame(rows, columns=["date", "location"])
    return frame.assign(name="State " + frame.location, value=np.random.default_rng(0).normal(100, 9, 28).round())


def hub(horizons=(1, 2, 3)):
    rows = [
        (model, WEEKS[week], "inc hosp", h, WEEKS[week + h], place, "quantile", level, 100 + bias + 20 * (level - 0.5))
        for model, bias in (("a-one", -6), ("b-two", 1), ("c-three", 8))
        for week in range(1, 11)
        for h in horizons
        for place in ("06", "US")
        for level in (0.25, 0.5, 0.75)
    ]
    names = "model_id reference_date target horizon target_end_date location output_type output_type_id value"
    return pd.DataFrame(rows, columns=names.split())


def by_hand(forecasts, outcomes):
    """The wide table, with a week before the reference date as the last that is known."""
    wide = forecasts.pivot(index=KEYS, columns="model_id", values="value").reset_index()
    wide = wide.merge(outcomes[["date", "location", "value"]].set_axis([KEYS[2], "location", "y"], axis=1), how="left")
    wide["cutoff"] = pd.to_datetime(wide.pop("reference_date")) - pd.Timedelta(days=7)
    return combined(wide, by="location", quantile="output_type_id")


def forecasts_of(result):
    return result.forecasts.sort(KEYS)["forecast"].to_numpy()


def test_a_hub_and_its_outcomes_combine_in_one_command(cli):
    hub().drop(columns=["target", "horizon"]).to_csv("hub.csv", index=False)
    truth().to_csv("truth.csv", index=False)
    done = cli("combine hub.csv --outcomes truth.csv --out run")
    assert done.out.startswith(
        "Outcome: value\nExperts: a-one, b-two, c-three\nDate: target_end_date\nIssued: reference_date\n"
        "Quantile level: output_type_id\nNames of the experts: model_id\n"
    )
    assert_array_equal(forecasts_of(arena.load("run")), by_hand(hub(), truth()))
    assert cli("replay run").status == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("outcomes", "options"),
    [
        (truth(), {"outcome": "value"}),
        (pd.concat([truth(), pd.DataFrame({"date": ["Total"], "value": [2800]})]), {}),
        (truth().rename(columns={"date": "target_end_date", "value": "observation"}), {}),
        (truth().rename(columns={"date": "week ending", "value": "cases"})[::-1], {"outcome": "cases"}),
        (truth().assign(location=["6", "us"] * 14, date=pd.to_datetime(truth().date).dt.strftime("%d %b %Y")), {}),
        (pd.concat([truth().assign(target="inc hosp"), truth().assign(target="deaths", value=1)]), {}),
        (pd.concat([truth().assign(as_of="final"), truth().assign(as_of="first", value=1)]), {"where": "as_of=final"}),
    ],
)
def test_outcomes_as_hubs_keep_them(outcomes, options):
    assert_array_equal(forecasts_of(arena.combine(hub(), outcomes=outcomes, **options)), by_hand(hub(), truth()))


@pytest.mark.parametrize(
    ("outcomes", "message"),
    [
        (truth().drop(columns="location")[::2], "lacks the column 'location'"),
        (truth().assign(location=truth().name), "No row of the frame agrees with the forecasts in 'location'"),
        (pd.concat([truth(), truth().assign(value=1)]), "row 5, column 'value': a later row gives another outcome"),
        (truth().drop(columns="date"), "the name 'target_end_date'"),
        (truth().rename(columns={"value": "cases"}), "with --outcome, among: location, cases"),
    ],
)
def test_outcomes_that_cannot_be_placed_say_why(outcomes, message):
    with pytest.raises(arena.InputError, match=message):
        arena.combine(hub(), outcomes=outcomes)


@pytest.mark.parametrize("horizons", [(1, 2, 3), (-1, 0, 1)])
def test_the_outcome_of_a_reference_date_is_unknown_to_its_round(horizons):
    changed = truth().assign(value=truth().value.mask(truth().date == WEEKS[5], 20))
    before, after = (arena.combine(hub(horizons), outcomes=each).forecasts for each in (truth(), changed))
    moved = before.filter(before["forecast"] != after["forecast"])
    assert moved["reference_date"].min() == WEEKS[6 - min(0, *horizons)]


def test_a_weekly_job_equals_one_run():
    is_early = hub().reference_date < WEEKS[7]
    first = arena.combine(hub()[is_early], outcomes=truth()[:12])
    at_once = arena.combine(hub()[~is_early], outcomes=truth(), continue_=first)
    in_turn = arena.combine(truth(), continue_=arena.combine(hub()[~is_early], continue_=first))
    for run in (at_once, in_turn):
        assert_array_equal(forecasts_of(run), by_hand(hub(), truth()))


def test_where_keeps_rows_by_any_spelling_of_a_number(cli):
    rows = hub().query("location == '06' and horizon < 3")
    hub().to_parquet("hub.parquet")
    truth().to_csv("truth.csv", index=False)
    done = cli("combine hub.parquet --outcomes truth.csv --where location=6 horizon=1 --where horizon=2.0 --out run")
    assert "Left out of hub.parquet, where 'location' is 'US': row 4 and 269 more." in done.out
    assert_array_equal(forecasts_of(arena.load("run")), by_hand(rows, truth()))
    medians = arena.combine(hub(), outcomes=truth(), where={"output_type_id": 0.5, "horizon": [1, 2]}, loss="square")
    assert (len(medians.forecasts), medians.findings["loss"]) == (40, "square")
    for where, message in (("location=XX", "only '06', 'US'"), ("place=6", "Unknown column"), ("US", "location=US")):
        assert message in cli("combine hub.parquet --outcomes truth.csv --where", where).err


@pytest.mark.parametrize("flags", ["", "--quantile output_type_id --expert-column model_id --value-column value"])
def test_other_output_types_are_reported(shared, cli, flags):
    found = cli("combine", shared / "faults/files/hub-mixed.csv", "--outcome observed --json", flags).json
    assert (found["rows"], found["experts"], found["loss"]) == (6, ["alpha", "beta"], "pinball")
    assert "where 'output_type' is 'pmf': line 14" in found["notes"][0]


def test_models_that_send_on_two_days_make_one_round(shared):
    frame = pd.read_csv(shared / "faults/files/two-issue-days.csv")
    result = arena.combine(frame, "observed")
    mondays = frame.assign(forecast_date=frame.groupby("target_end_date").forecast_date.transform("max"))
    assert result.forecasts.equals(arena.combine(mondays, "observed").forecasts)
    assert len(result.forecasts) == 18


def test_rounds_of_several_horizons_are_kept_apart_however_the_models_send():
    rows = hub().drop(columns="horizon").rename(columns={"reference_date": "forecast_date"})
    rows = rows[(rows.model_id != "b-two") | (rows.forecast_date != WEEKS[1])]
    days = pd.to_timedelta(rows.model_id.map({"a-one": 0, "b-two": 1, "c-three": 2}), "D")
    sent = rows.assign(forecast_date=(pd.to_datetime(rows.forecast_date) - days).dt.strftime("%F"))
    early = arena.combine(sent[sent.model_id != "a-one"], outcomes=truth())
    wanted = arena.combine(rows, outcomes=truth()).forecasts
    for run in (arena.combine(sent, outcomes=truth()), arena.combine(sent, continue_=early)):
        assert run.forecasts.sort(wanted.columns[:5]).equals(wanted.sort(wanted.columns[:5]))
