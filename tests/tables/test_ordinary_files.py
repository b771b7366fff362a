"""Files as Excel, pandas and other programs save them."""

import csv
import datetime
import gzip
import io
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings, strategies as st
from numpy.testing import assert_array_equal
from panels import read_forecasts

import arena
from arena.errors import InputError

TEXT = "y,modèle €,b\r\n1,2,3\r\n5,4,7\r\n"
TABS = TEXT.replace(",", "\t")
SAVED = {
    "windows.csv": TEXT.encode("cp1252"),
    "unicode.txt": TABS.encode("utf-16"),
    "big-endian.csv": ("\ufeff" + TEXT).encode("utf-16-be"),
    "text.xls": TABS.encode("cp1252"),
    "text.xlsx": TEXT.encode(),
    "packed.csv.gz": gzip.compress(TEXT.encode()),
    "packed.tsv.GZ": gzip.compress(TABS.encode("utf-16")),
}


@pytest.mark.parametrize("name", SAVED)
def test_text_however_it_is_saved(name):
    Path(name).write_bytes(SAVED[name])
    table = read_forecasts(name, "y")
    assert (table.experts, table.advice.tolist()) == (("modèle €", "b"), [[2, 3], [4, 7]])
    assert any("--encoding" in note for note in table.notes) == (name in ("windows.csv", "text.xls"))
    assert arena.read_numbers(name)[0] == ("y", "modèle €", "b")


def test_a_short_file_in_utf8_keeps_its_names(read):
    assert read("y,Δload,é,한\n1,2,3,4\n").experts == ("Δload", "é", "한")


@pytest.mark.parametrize(("encoding", "name"), [("cp1251", "прогноз"), ("shift-jis", "予測"), ("utf-16-le", "a")])
def test_another_encoding_is_given(encoding, name):
    Path("t.csv").write_bytes(f"y,{name}\n1,2\n".encode(encoding))
    assert read_forecasts("t.csv", "y", encoding=encoding).experts == (name,)
    assert arena.read_numbers("t.csv", encoding=encoding)[0] == ("y", name)


@pytest.mark.parametrize(
    ("encoding", "message"),
    [
        (None, "zero bytes.*--encoding"),
        ("ascii", "not text in ascii"),
        ("utf-9", "Unknown encoding"),
        ("hex", "Unknown"),
    ],
)
def test_a_wrong_encoding_is_named(encoding, message):
    Path("t.csv").write_bytes(TEXT.encode("utf-16-le"))
    with pytest.raises(InputError, match=message):
        read_forecasts("t.csv", "y", encoding=encoding)


def test_the_command_takes_the_flag_that_the_message_names(cli):
    Path("t.csv").write_bytes("y,łódź,b\n1,ND,3\n5,4,7\n2,3,-999.0\n".encode("cp1250"))
    assert "give --missing ND (missing='ND' in Python)" in cli("combine t.csv --outcome y").err
    done = cli("combine t.csv --outcome y --missing ND -999 --encoding cp1250")
    assert done.status == 0
    assert "'łódź' is blank on line 2" in done.out
    assert "'b' is blank on line 4" in done.out


@pytest.mark.parametrize(("cell", "missing"), [("nd", "ND"), ("no data", ["x", "no data"]), ("-999.0", -999)])
def test_missing_values_in_a_file_or_a_frame(read, cell, missing):
    from_file = read(f"y,a\n1,{cell}\n2,{cell}\n5,4\n", missing=missing)
    from_frame = read_forecasts(pd.read_csv("table.csv"), "y", missing=missing)
    for table in (from_file, from_frame):
        assert_array_equal(table.advice, [[np.nan], [np.nan], [4]])


@pytest.mark.slow
@pytest.mark.parametrize(
    "note",
    ["rain,\n1,2,3, then sun", "x" * 200_000, "x," * 100_000, "a;1;2;3;4", "1|2|3|4|5", "1\t2\t3\t4", 'a "b", c'],
    ids=lambda note: note[:12],
)
@pytest.mark.parametrize("separator", ",;")
def test_any_note_is_one_cell(read, note, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["y", "a", "note"], [1, 2, note], [5, 4, note]])
    table = read(text.getvalue())
    assert (table.outcomes.tolist(), table.advice.tolist()) == ([1, 5], [[2], [4]])
    assert table.carried == {"note": (note, note)}


@pytest.mark.slow
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=20)
@given(st.lists(st.text(',;|\t\n" 1x', max_size=8), min_size=1, max_size=4))
def test_what_the_csv_module_writes_is_read(read, notes):
    notes = [f"<{note}x>" for note in notes]
    text = io.StringIO()
    csv.writer(text).writerows([["note", "y", "a"], *([note, 1, 2] for note in notes)])
    assert read(text.getvalue(), last_row="data").carried == {"note": tuple(notes)}


def test_a_cell_that_spans_lines_is_reported(read):
    table = read('y,a,note\n1,2,"\n2,3,"\n5,4,x\n')
    assert (table.outcomes.tolist(), table.places.name(1)) == ([1, 5], "table.csv, line 4")
    assert "spans several lines from line 2" in table.notes[0]


def read_sheet(change, name="book.xlsx"):
    with xlsxwriter.Workbook(name) as book:
        book.add_worksheet("about").set_column("A:Z", None, None, {"hidden": True})
        sheet = book.add_worksheet("data")
        for row, cells in enumerate([["y", "a", "b", "c"], [1, 2, 3, 0], [5, 4, 7, 0]]):
            sheet.write_row(row + 1, 2, cells)
        change(sheet, book)
    return read_forecasts(name, "y")


@pytest.mark.parametrize("error", ["#SPILL!", "#CALC!", "#GETTING_DATA"])
def test_any_error_cell_is_blank(error):
    read_sheet(lambda sheet, _: sheet.write_formula("D3", "=A1", None, "#NUM!"))
    with zipfile.ZipFile("book.xlsx") as old, zipfile.ZipFile("new.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"#NUM!", error.encode()))
    assert_array_equal(read_forecasts("new.xlsx", "y").advice[:, 0], [np.nan, 4])


def test_hidden_columns_are_reported():
    table = read_sheet(lambda sheet, _: sheet.set_column("E:F", None, None, {"hidden": True}))
    assert table.notes == tuple(f"Column '{name}' is hidden in the sheet, but was read." for name in "bc")


def test_formulas_that_were_never_calculated_are_reported():
    def change(sheet, _):
        sheet.write_column("D3", ["=C3+1", "=C4-1"])
        sheet.write_formula("E3", "=C3-1", None, 0)
        sheet.write_formula("E4", "=C4-1", None, 4)

    (note,) = read_sheet(change).notes
    assert note.startswith("Column 'a' has formulas whose saved values are all 0")


def test_a_workbook_under_another_name_with_a_style_far_away():
    table = read_sheet(lambda sheet, book: sheet.write_blank("XFD1048576", None, book.add_format({"bold": 1})), "b.xls")
    assert (table.advice.tolist(), table.notes) == ([[2, 3, 0], [4, 7, 0]], ())


FRAME = pd.DataFrame({"y": [1.0, 5, 2], "a": [2, None, 4]})
PERIODS = ("M", "Q", "Q-MAR", "Y", "W", "W-SAT", "D", "h", "15min", "s")


@pytest.mark.parametrize(
    "frame",
    [
        *(FRAME.assign(date=pd.period_range("2024-01-01", periods=3, freq=freq)) for freq in PERIODS),
        FRAME.assign(when=pd.PeriodIndex(["2024-01", None, "2024-03"], freq="M")),
        FRAME.assign(lead=pd.to_timedelta([3, 3, 3], "D")),
        FRAME.set_axis(pd.period_range("2024-01", periods=3, freq="M")),
        FRAME.set_axis(pd.date_range("2024-01-01", periods=3, tz="Europe/Paris")),
        FRAME.set_axis(pd.Index([4, 9, 2], name="shop")),
        FRAME.set_axis(pd.MultiIndex.from_arrays([[4, 9, 2], [*"xyz"]], names=["shop", "kind"])),
        FRAME.set_axis([4, 9, 2]),
        FRAME.rename_axis("step"),
        FRAME.assign(kind=pd.Categorical([*"xyx"])),
    ],
)
def test_parquet_from_pandas_is_read_as_the_frame(frame):
    frame.to_parquet("t.parquet")
    stored, direct = read_forecasts("t.parquet", "y"), read_forecasts(frame, "y")
    assert (stored.experts, stored.carried, stored.labels) == (("a",), direct.carried, direct.labels)
    assert_array_equal(stored.advice, [[2], [np.nan], [4]])


def test_ditto_marks_swallow_no_rows():
    rows = [f"{day},{day + 1},{day + 2},{chr(34) * (day in (2, 6))}" for day in range(9)]
    Path("t.csv").write_text("\n".join(["y,a,b,note", *rows]))
    with pytest.raises(arena.InputError, match="line 4: a quotation mark"):
        arena.combine("t.csv", "y")


def test_a_frame_with_unusual_types():
    values = np.array([1.5, 2.5, 3.5])
    columns = {"a": pd.arrays.SparseArray(values), "b": values.astype(">f8"), "c": values.astype(np.longdouble)}
    table = arena.combine(pd.DataFrame({"y": values, **columns, "hash": [b"\xff\xfe"] * 3}), "y").table
    assert table.experts == ("a", "b", "c") and (table.advice == values[:, None]).all()


def test_a_table_of_losses_refuses_a_hidden_column_and_reads_escapes():
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([["mod\r\nel", "b"], [0.5, 0.25], [0.1, 0.2]]):
            sheet.write_row(row, 0, cells)
        sheet.set_column(1, 1, None, None, {"hidden": True})
    with pytest.raises(arena.InputError, match="column 'b' is hidden"):
        arena.read_numbers("t.xlsx")
    assert arena.combine("t.xlsx", "b").table.experts == ("mod el",)


def test_parquet_under_any_name_with_a_named_index():
    pd.DataFrame({"a": [0.5, 0.1], "b": [0.2, 0.3]}).rename_axis("round").to_parquet("t.parquet.gzip")
    assert arena.read_numbers("t.parquet.gzip")[0] == ("a", "b")


@pytest.mark.slow
def test_parquet_is_read_without_pandas_and_pyarrow():
    FRAME.set_axis(pd.period_range("2024-01", periods=3, freq="M")).to_parquet("t.parquet")
    script = "import sys; sys.modules.update(pandas=None, pyarrow=None); import arena\n"
    script += "print(*arena.combine('t.parquet', 'y').table.labels)"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "2024-01 2024-02 2024-03\n", done.stderr


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=50)
@given(st.integers(9, 400), st.integers(0, 255))
def test_a_parquet_file_with_a_damaged_footer_is_read_or_refused(place, byte):
    content = bytearray(FRAME.to_parquet(index=False))
    content[len(content) - 8 - int.from_bytes(content[-8:-4], "little") + place - 9] = byte
    Path("t.parquet").write_bytes(content)
    try:
        assert read_forecasts("t.parquet", "y").outcome == "y"
    except InputError as error:
        assert "t.parquet" in str(error)


def test_the_csv_module_keeps_its_limit(read):
    limit = csv.field_size_limit()
    assert read(f'y,a,note\n1,2,"{"x" * 2 * limit}"\n').experts == ("a",)
    with pytest.raises(InputError):
        read('y,a,note\n1,2,"open\n2,3,x\n')
    assert csv.field_size_limit() == limit


def test_a_column_of_durations_in_a_workbook_is_read_as_through_pandas():
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet, span = book.add_worksheet(), book.add_format({"num_format": "[h]:mm:ss"})
        sheet.write_row(0, 0, ["date", "y", "a", "b", "lead"])
        for day in range(1, 9):
            sheet.write_row(day, 0, [f"2024-01-0{day}", day % 3, 1, 3])
            sheet.write_datetime(day, 4, datetime.timedelta(days=3), span)
    direct = arena.combine("t.xlsx", "y")
    assert direct.forecasts.equals(arena.combine(pd.read_excel("t.xlsx"), "y").forecasts)
    assert direct.table.schedule.waits[0] == 2


def test_what_r_writes_by_default(read):
    table = read('"date" "y" "a"\n"1" 2024-01-01 1.5 NA\n"2" 2024-01-02 2 3\n')
    assert (table.labels, table.outcomes.tolist(), table.experts) == (("2024-01-01", "2024-01-02"), [1.5, 2], ("a",))
