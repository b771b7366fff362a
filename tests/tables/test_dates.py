"""Dates as moments."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from arena.errors import InputError
from arena.tables.dates import moments
from arena.tables.frames import read_frame
from arena.tables.losses import read_numbers


def moments_of(cells, order=None):
    table = read_frame(pl.DataFrame({"ds": cells}))
    return moments(table, table.columns[0], order)


def test_moments_are_in_utc_and_in_any_order():
    found = moments_of(["2024-10-27T02:30:00.25+02:00", None, "13/01/2024", "2023Q4", "13/01/2024"])
    assert found.dtype == "datetime64[us]"
    expected = ["2024-10-27T00:30:00.25", "NaT", "2024-01-13", "2023-10-01", "2024-01-13"]
    assert_array_equal(found, np.array(expected, "datetime64[us]"))


def test_numbers_keep_their_order():
    assert_array_equal(moments_of([3, None, 1]), np.array([3, "NaT", 1], "datetime64[s]"))


def test_two_readings_need_the_option():
    with pytest.raises(InputError, match=r"row 2, column 'ds'.*--dates"):
        moments_of(["01/01/2024", "01/02/2024"])
    assert moments_of(["01/02/2024"], "month-first")[0] == np.datetime64("2024-01-02")


@pytest.mark.parametrize(
    ("spelling", "moment"),
    {
        "2024/2/1 24:00": "2024-02-02",
        "Thursday, 1st February 2024, 1:05:09 pm": "2024-02-01T13:05:09",
        "Aug. 21st 24": "2024-08-21",
        "01FEB2024": "2024-02-01",
        "2024-Sept-03 12:30 AM": "2024-09-03T00:30",
        "2024-02-01T03:00:00.123456789-0530": "2024-02-01T08:30:00.123456",
        "2024-02-01 03:00 UTC": "2024-02-01T03",
        "13.02.24 03:00 +01": "2024-02-13T02",
        "2024-W02": "2024-01-08",
        "2024M2": "2024-02",
        "2/2024": "2024-02",
        "Feb-24": "2024-02",
        "Q3 2024": "2024-07",
        "1.2.3": "NaT",
        "Feb 24": "NaT",
        "2024-02-30": "NaT",
        "0024-02-03": "NaT",
    }.items(),
)
def test_spellings_of_a_date(spelling, moment):
    assert_array_equal(moments_of([spelling], "day-first"), np.datetime64(moment, "us"))


def timed(day, clocks):
    return "time,y,a\n" + "".join(f"{day} {clock},{row % 2},5\n" for row, clock in enumerate(clocks.split()))


@pytest.mark.parametrize(
    ("day", "clocks"),
    [
        ("27.10.2024", "02:00 02:30 02:00 02:30 03:00"),
        ("Nov-3-2024", "1:50AM 1:55AM 1:00AM 1:05AM"),
        ("2023-04-02", "02:45 03:00 02:15 02:30"),
    ],
)
def test_a_table_of_losses_may_have_a_clock_that_is_put_back(write, day, clocks):
    assert len(read_numbers(write(timed(day, clocks)))[1]) == len(clocks.split())


@pytest.mark.parametrize(
    ("day", "clocks"),
    [
        ("2024-07-17", "02:00 02:30 02:00"),
        ("2024-10-27", "14:00 14:30 14:00"),
        ("2024-10-27", "01:00 03:00 02:00"),
        ("2024-10-27", "02:00Z 02:30Z 02:00Z"),
    ],
)
def test_another_step_back_is_refused(write, day, clocks):
    with pytest.raises(InputError, match=r"line 4.*is earlier"):
        read_numbers(write(timed(day, clocks)))
