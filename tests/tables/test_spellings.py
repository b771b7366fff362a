"""However a table is saved or typed, it gives the same numbers or one clear message."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings, strategies as st
from numpy.testing import assert_array_equal
from panels import read_forecasts

from arena.errors import InputError
from arena.tables import sources

CLEAN = "date,y,a,b\n2024-01-13,1200.5,1100.25,-3\n2024-01-14,1300,,4.5\n2024-01-15,,1250,6\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
SPELLINGS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": CLEAN.replace(",,", ",NA,").replace(",", "   "),
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title": "Load, by day; 2024\nOutcome:,y\n\n" + CLEAN,
    "title is the outcome": "y;;;\n" + SEMICOLONS,
    "footnote": CLEAN + "\nSource: the grid\n",
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "spaces": CLEAN.replace(",", " ,\u00a0 "),
    "letter case": CLEAN.replace(",y,", ",Y,"),
    "sep line": "sep=;\n" + SEMICOLONS,
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "thousands": CLEAN.replace("1200.5", '"1,200.5"').replace("1300", '"1,300"').replace("1250", '"1,250"'),
    "points for thousands": SEMICOLONS.replace("1200", "1.200").replace("1300", "1.300"),
    "spaces for thousands": SEMICOLONS.replace("1200", "1\u202f200").replace("1300", "1 300"),
    "money": CLEAN.replace("1300", "$1300").replace("-3", "(3)").replace("4.5", "4.5 €"),
    "signs": CLEAN.replace("-3", "\u22123").replace("4.5", "450%").replace("1300", "+1.3E3"),
    "units": CLEAN.replace(",b\n", ",b\n,MW,(MW),MW\n"),
    "row of dashes": CLEAN.replace(",b\n", ",b\n,-,-,-\n"),
    "fenced": f"```csv\n{CLEAN}```\n",
    "header again": CLEAN.replace("\n2024-01-15", "\ndate,y,a,b\n2024-01-15"),
    "total": CLEAN + "Total,2500.5,2350.25,7.5\n",
    **{word: CLEAN.replace(",,", f",{word},") for word in ("NA", "n/a", "#N/A", "NaN", "null", "-", "#DIV/0!")},
}


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_spellings_give_the_clean_result(read, text):
    table = read(text)
    assert table.experts == ("a", "b")
    assert_array_equal(table.outcomes, [1200.5, 1300, np.nan])
    assert_array_equal(table.advice, [[1100.25, -3], [np.nan, 4.5], [1250, 6]])
    assert table.labels == table.carried["date"] == ("2024-01-13", "2024-01-14", "2024-01-15")


@pytest.mark.parametrize("name", ["electric_load", "electric_load_gaps", "regional_load"])
def test_real_files_are_read_exactly(shared, name):
    path = shared / "forecasts" / f"{name}.csv"
    table = read_forecasts(path, "outcome")
    expected = np.genfromtxt(path, delimiter=",", skip_header=1)
    assert_array_equal(np.column_stack([table.outcomes, table.advice]), expected)
    assert len(table.notes) == np.isnan(expected).any(axis=0).sum()


def test_the_example():
    table = read_forecasts(Path(__file__).parents[2] / "examples" / "demand.csv", "demand")
    assert table.experts == ("seasonal", "weather", "yesterday", "vendor")
    assert np.flatnonzero(np.isnan(table.outcomes)).tolist() == [58, 59]
    errors = (table.advice - table.outcomes[:, None]) ** 2
    assert np.nanmean(errors[:28], axis=0).argmin() != np.nanmean(errors[30:], axis=0).argmin()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\ny,a\n1,2\n\n2,oops\n3,4\n", "line 6, column 'a': 'oops' is not a number"),
        ('y,a,note\n1,2,"two\nlines"\n2,5 MW,\n', "line 4, column 'a': '5 MW'"),
        ("y,a\n1,2\n3,4\noops,\n", "line 4, column 'y'"),
        *((f"y,a\n1,2\n2,{big}\n", "line 3, column 'a'.*finite") for big in ("inf", "-Infinity", "1e999", "∞")),
        ("y;a\n1;1,5\n2;2.5\n3;3,5\n", "line 3, column 'a'.*decimal comma"),
        ("y,a\n1,2\n2,1,234\n", "line 3 has 3 cells"),
        ('y,a,note\n1,2,"open\n2,3,x\n', "line 2: a quotation mark"),
        ('y,a,note\n1,2,"open\n2,3,"shut"\n', "line 2: a quotation mark"),
        ('y,a,note\n1,2,x\n2,3,"open', "line 3: a quotation mark"),
        ("y,a,a\n1,2,3\n", "2 columns named 'a'"),
        ("y,a,y\n1,2,3\n", "2 columns named 'y'"),
        ("y,a,\n1,2,3\n", "line 2, column 'column 3'.*without a name"),
        ("yy,a\n1,2\n", "Did you mean 'yy'"),
        ("y,note\n1,x\n", "no column of forecasts"),
        ("y,a\n", "no rows"),
        ("", "empty"),
        (",,\n", "empty"),
    ],
)
def test_faults_are_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "point", "comma"),
    [("y;a\n5;1.234\n", 1.234, 1234), ("y\ta\n5\t1,234\n", 1234, 1.234), ('y,a\n5,"1,234"\n', 1234, 1.234)],
)
def test_an_ambiguous_number_needs_the_option(read, text, point, comma):
    with pytest.raises(InputError, match=r"line 2, column 'a'.*--decimal"):
        read(text)
    assert [read(text, decimal=mark).advice.item() for mark in ("point", "comma")] == [point, comma]


@pytest.mark.parametrize(
    ("text", "value"), [("y,a\n5,1.234\n", 1.234), ("y;a\n0,5;1.234\n", 1234), ("y;a\n0.5;1.234\n", 1.234)]
)
def test_the_table_can_settle_the_decimal_mark(read, text, value):
    assert read(text).advice.item() == value


def test_rows_are_named_by_their_lines(read):
    table = read("Title\ny,a\n\n1,2\n\n3,4\n")
    assert (table.places.name(1, "a"), table.labels) == ("table.csv, line 6, column 'a'", ("1", "2"))


def test_unreadable_files():
    broken = {"a.xlsx": b"PK\3\4y", "b.parquet": b"y,a", "c.xls": b"\xd0\xcf\x11\xe0\0", "d.csv.gz": b"\x1f\x8b\x08"}
    broken |= {"e.csv": b"\xff\xfey", "f.csv": b"\x89PNG\0"}
    for name, content in broken.items():
        Path(name).write_bytes(content)
    Path("folder.csv").mkdir()
    for name in (*broken, "absent.csv", "folder.csv"):
        with pytest.raises(InputError, match=name):
            read_forecasts(name, "y")


@pytest.mark.slow
def test_size_limits(read, monkeypatch):
    with pytest.raises(InputError, match="10,000 columns"):
        read("y" + ",a" * 10_000 + "\n1,2\n")
    monkeypatch.setattr(sources, "MAX_BYTES", 10)
    with pytest.raises(InputError, match="The limit is 10"):
        read(CLEAN)


REUSING_FILES = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
CELL = st.floats(allow_infinity=False, allow_nan=False) | st.just(np.nan)


@REUSING_FILES
@given(st.lists(st.tuples(st.floats(-1e9, 1e9), CELL, CELL), max_size=8), st.sampled_from(",;\t"))
def test_every_float_survives(read, rows, separator):
    rows = [(0.5, 0.5, 0.5), *rows]
    text = "y,a,b\n" + "".join(",".join(map(repr, row)) + "\n" for row in rows)
    text = text.replace(",", separator).replace(".", "," if separator == ";" else ".")
    table = read(text, use=["a", "b"], last_row="data")
    assert_array_equal(np.column_stack([table.outcomes, table.advice]), rows)


@settings(REUSING_FILES, max_examples=30)
@given(st.lists(st.sampled_from([*',,,;\n\n"- .y12', "Total", "NA", "inf", "2024-01-02", "1e308"]), max_size=20))
def test_any_text_is_read_or_refused(read, pieces):
    try:
        table = read("y,a,b\n" + "".join(pieces))
    except InputError as error:
        assert "table.csv" in str(error)
    else:
        assert table.advice.shape == (len(table.labels), len(table.experts))
