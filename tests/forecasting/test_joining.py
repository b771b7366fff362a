"""Outcomes from a second file reach the rows that forecast them, or the command stops."""

from datetime import date, timedelta

import polars as pl
import pytest

import arena

DAYS = [str(date(2024, 1, 1) + timedelta(day)) for day in range(90)]
HOURS = [f"2024-03-01 {hour:02}:00" for hour in range(12)]
MONTHS = ["2024-01", "2024-02", "2024-03"]


def joined(forecasts, dates, name="date"):
    outcomes = pl.DataFrame({name: dates, "y": range(len(dates))})
    return arena.combine(pl.DataFrame(forecasts | {"a": 1.5, "b": 2.5}), "y", outcomes=outcomes)


@pytest.mark.parametrize(
    ("forecasts", "dates", "complaint"),
    [
        ({"issued": DAYS, "horizon": 3}, DAYS, "says when a forecast was made"),
        ({"origin_date": DAYS}, DAYS, "says when a forecast was made"),
        ({"date": HOURS}, [f"{hour}+01:00" for hour in HOURS], "only one has a time zone"),
        ({"month": MONTHS}, DAYS, "'2024-01-02' lies inside a period"),
        ({"month": MONTHS}, ["2024-01-31", "2024-02-29"], "'2024-01-31' lies inside a period"),
    ],
)
def test_dates_of_another_kind_are_refused(forecasts, dates, complaint):
    with pytest.raises(arena.InputError, match=complaint):
        joined(forecasts, dates)


def test_a_month_takes_the_outcome_that_is_dated_by_its_first_day():
    found = joined({"month": MONTHS}, [f"{month}-01" for month in MONTHS])
    assert found.forecasts["y"].to_list() == [0, 1, 2]
