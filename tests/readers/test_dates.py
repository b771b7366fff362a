"""Dates as moments."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from arena.errors import InputError
from arena.readers.tables.dates import moments
from arena.readers.tables.frames import read_frame


def moments_of(cells, order=None):
    table = read_frame(pl.DataFrame({"ds": cells}))
    return moments(table, table.columns[0], order, [])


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
