"""Workbooks, Parquet files and frames."""

from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal
from panels import read_forecasts

from arena.errors import InputError

DAYS = [date(2024, 1, 30), date(2024, 1, 31), date(2024, 2, 1)]
NUMBERS = {"y": [1.234, 7.0, None], "a": [1.23456789012e-12, None, 1 / 3], "b": [5, 2, 9]}
ROWS = [["date", *NUMBERS], *zip(DAYS, *NUMBERS.values(), strict=True)]


def workbook(name="book.xlsx", **sheets):
    with xlsxwriter.Workbook(name, {"default_date_format": "dd/mm/yy"}) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
                if "=1/0" in row:
                    sheet.write_formula(number, 1 + row.index("=1/0"), "=1/0", None, "#DIV/0!")
    return name


def parquet():
    pl.DataFrame({"date": DAYS, **NUMBERS}).write_parquet("table[1].PARQUET")
    return "table[1].PARQUET"


@pytest.mark.parametrize(
    "make",
    [
        lambda: workbook("BOOK.XLSX", data=ROWS),
        lambda: workbook(about=[["y", "the load"]], empty=[], data=[[], ["Load", 2024], [], *ROWS]),
        lambda: workbook(data=[*ROWS[:2], [DAYS[1], " 7 ", "=1/0", 2], [], ROWS[3], ["Total", 8.234]]),
        parquet,
        lambda: pl.DataFrame({"date": DAYS, **NUMBERS}),
        lambda: pl.LazyFrame({"date": DAYS, **NUMBERS}).cast({"date": pl.Datetime}),
        lambda: pd.DataFrame({"date": DAYS, **NUMBERS}, index=[7, 8, 9]),
        lambda: pd.DataFrame({"date": DAYS, **NUMBERS}).convert_dtypes(),
        lambda: pd.DataFrame({"date": DAYS, **NUMBERS}).astype(object).set_index("date"),
        lambda: pd.DataFrame(NUMBERS, index=pd.to_datetime(DAYS)),
    ],
)
def test_every_source_gives_the_same_table(make):
    table = read_forecasts(make(), "y")
    assert table.experts == ("a", "b")
    assert_array_equal(np.vstack([table.outcomes, table.advice.T]), np.array([*NUMBERS.values()], dtype=float))
    assert table.carried == {"date": ("2024-01-30", "2024-01-31", "2024-02-01")}


def test_a_named_index_is_never_an_expert():
    table = read_forecasts(pd.DataFrame(NUMBERS, index=pd.Index([4, 9, 2], name="shop")), "y")
    assert (table.experts, table.carried) == (("a", "b"), {"shop": ("4", "9", "2")})


def test_a_frame_keeps_its_empty_rows():
    assert read_forecasts(pl.DataFrame({"y": [1, None], "a": [2, None]}), "y").labels == ("1", "2")


def test_several_sheets_need_a_choice():
    path = workbook(north=ROWS, south=[["y", "c"], [1, 2]])
    with pytest.raises(InputError, match=r"north, south.*--sheet"):
        read_forecasts(path, "y")
    with pytest.raises(InputError, match="Did you mean 'south'"):
        read_forecasts(path, "y", sheet="suoth")
    assert read_forecasts(path, "y", sheet="South").experts == ("c",)


def test_text_cells_are_not_taken_for_stored_numbers():
    path = workbook(data=[["y", "a"], [1.234, "1.234"], [2, "1.234,5"]])
    table = read_forecasts(path, "y")
    assert (table.outcomes.tolist(), table.advice.tolist()) == ([1.234, 2], [[1234], [1234.5]])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: workbook(data=[[], [], ["y", "a"], [1, 2], [3, "x"]]), "sheet 'data', row 5, column 'a'"),
        (lambda: workbook(data=[["y", "a"], [1, 2], [3, DAYS[0]]]), "row 3, column 'a'"),
        (lambda: workbook(data=[["y", "a"], *[[]] * 90_000, [None] * 900 + [1]]), "limits"),
        (lambda: pl.DataFrame({"y": [1, 2], "a": [1.0, np.inf]}), "the frame, row 2, column 'a'"),
        (lambda: pd.DataFrame([[1, 2, 3]], columns=["y", "a", "a"]), "2 columns named 'a'"),
        (lambda: pd.DataFrame({"y": []}), "no data"),
        (lambda: [[1, 2]], "not list"),
    ],
)
def test_faults_are_named(make, message):
    with pytest.raises(InputError, match=message):
        read_forecasts(make(), "y")


@pytest.mark.parametrize("name", ["*", "^a$"])
def test_a_parquet_column_whose_name_looks_like_a_pattern(name):
    pl.DataFrame({"y": [1.0, 2.0], name: [1.5, 2.5], "b": [2.0, 3.0]}).write_parquet("t.parquet")
    assert read_forecasts("t.parquet", "y").experts == (name, "b")
