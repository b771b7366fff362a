"""What is not data never passes silently as data, and what is data is left alone."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import arena
from arena.errors import InputError

Y = [12, 15, 11, 18, 14, 13, 19, 12, 16, 17, 11, 15]
A = [13, 14, 12, 16, 15, 15, 17, 11, 18, 16, 13, 14]


def text_of(**columns):
    rows = zip(*columns.values(), strict=False)
    return "".join(",".join(map(str, row)) + "\n" for row in [columns, *rows])


def beside(name, values):
    return text_of(**{name: values}, y=Y, a=A)


@pytest.mark.parametrize(
    "rows",
    [
        "1,1,2 2,,3 3,3,4",
        "0,100,200 0,100,200 0,100,200",
        "2,,3 2,, ,3,4",
        "1,0,2 1,0,2 1,0,2",
        "0,0,1 0,0,1 1,0,1 1,0,1",
        "5,1,0 3,2,0 4,3,0",
        "0,0,0 0,0,0 0,0,0 0,0,0 0,0,0",
        "1,1,1 -1,-1,-1 1,1,1 1,1,1",
        "20240101,2019,7",
    ],
)
def test_tiny_tables_are_data(read, rows):
    table = read("y,a,b\n" + rows.replace(" ", "\n"))
    expected = np.genfromtxt(rows.split(), delimiter=",", ndmin=2)
    assert_array_equal(np.column_stack([table.outcomes, table.advice]), expected)
    assert all("is blank" in note for note in table.notes)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("", range(3)),
        ("Unnamed: 0", range(3)),
        ("ID", [17, 4, 99]),
        ("t", [1, 2, 4]),
        ("Year", [2019, 2020, 2021]),
        ("month", [11, 12, 1]),
        ("when", [20240130, 20240131, 20240201]),
        ("date", [45292, 45293]),
        ("when", range(45292, 45376, 7)),
    ],
)
def test_row_numbers_are_set_aside_unless_used(read, name, values):
    table, name = read(beside(name, values)), name or "index"
    assert table.experts == ("a",)
    assert table.carried == {name: tuple(map(str, values))}
    assert read(beside(name, values), use=["A", name]).advice[:, 1].tolist() == list(values)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("y,a,b\n1,2,x\n5,4,z\n3,3,7\n", "'b' has numbers among its text"),
        ("y,a,b\n1,2,3 MW\n5,4,6 MW\n", "'b' has numbers among its text"),
        ("y,a,b\n1,2,x\n5,4\n", "Too few cells on line 3"),
        ("y,a,date\n1,2,spring\n", "order is unchecked"),
        ("y,a\n1,2\n5,-999\n", "-999 on line 3"),
        ("y,a,d\n1,2,2024-01-01\n5,4,2024-02-30\n", "no date in 'd'"),
    ],
)
def test_oddities_are_noted(read, text, note):
    table = read(text)
    assert table.experts == ("a",)
    assert note in " ".join(table.notes)


def test_use_chooses_the_experts(read):
    text = "y,a,b,c\n1,2,3,4\n5,6,oops,8\n"
    table = read(text, use=["c", "a"])
    assert (table.advice.tolist(), table.unused) == ([[4, 2], [8, 6]], ("b",))
    assert read("y,a,b\n1,2,\n5,4,NA\n").unused == ("b",)
    for use, message in ((["b"], "'oops'"), (["d"], "Unknown column 'd'"), (["Y"], "is the outcome")):
        with pytest.raises(InputError, match=message):
            read(text, use=use)


DAYS = [f"2024-03-{day:02}" for day in range(1, 13)]


@pytest.mark.parametrize(
    "text",
    [
        text_of(y=[*Y, sum(Y)], a=[*A, sum(A)]),
        text_of(date=[*DAYS, ""], y=[*Y, sum(Y)], a=[*A, sum(A)]),
        text_of(date=[*DAYS, ""], y=[*Y, np.mean(Y)], a=[*A, np.mean(A)]),
        text_of(date=[*DAYS, "Average"], y=[*Y, 14], a=[*A, 15]),
        text_of(t=[*range(12), "Grand Total"], y=[*Y, 1], a=[*A, ""]),
        text_of(shop=[*"abcdefghijkl", "TOTAL:"], y=[*Y, 1], a=[*A, 1]),
    ],
)
def test_totals_are_set_aside(read, text):
    table = read(text)
    assert (table.outcomes.tolist(), table.experts) == (Y, ("a",))
    assert "line 14" in table.notes[0]


def test_a_doubtful_total_needs_the_option(read):
    text = text_of(y=[3, 5, 4, 12], a=[2, 6, 5, 13])
    with pytest.raises(InputError, match=r"line 5 is the sum.*--last-row"):
        read(text)
    assert [len(read(text, last_row=kind).outcomes) for kind in ("data", "total")] == [4, 3]


def test_average_weather_is_data(read):
    assert len(read(beside("weather", ["good", "bad", "average"])).outcomes) == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    "dates",
    [
        "2023-12-31|2024-1-2|2024/02/01",
        "31/12/2023|02/01/2024|01/02/2024",
        "12/31/23|1/2/24|2/1/24",
        "31.12.2023|02.01.2024|2024-02-01",
        "01/02/2024|02/02/2024|03/02/2024",
        '31-Dec-23|2nd January 2024|"Thu, Feb 1, 2024"',
        "20231231|20240102|20240201",
        "2023-12|Jan 2024|Feb-24",
        "2023Q4|2024-Q1|Q2 2024",
        "2023-W52|2024-W01|2024-W02",
        "1/13/2024 12:30 AM|1/13/2024 9:00 AM|1/13/2024 1:00 PM",
        "2024-10-27T02:30:00+02:00|2024-10-27T02:00:00+01:00|2024-10-27T01:30:00Z",
    ],
)
def test_dates_put_the_rows_in_order(write, dates):
    dates = dates.split("|")[::-1]
    table = arena.combine(write(beside("when", dates)), "y").table
    assert table.labels == tuple(date.strip('"') for date in dates)
    assert table.schedule.rows.tolist() == [2, 1, 0]
    assert arena.combine("table.csv", "y", dates="unchecked").table.schedule.rows.tolist() == [0, 1, 2]


def test_dates_whose_order_depends_on_the_reading_need_the_option(write):
    path = write(beside("date", ["12/01/2024", "01/02/2024"]))
    with pytest.raises(InputError, match=r"the day or the month first. Say which is meant: --dates"):
        arena.combine(path, "y")
    orders = [arena.combine(path, "y", dates=way).table.schedule.rows.tolist() for way in ("day-first", "month-first")]
    assert orders == [[0, 1], [1, 0]]
