import csv
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_array_equal

from arena.forecasting.export import csv_pieces


def written(*columns):
    Path("out.csv").write_bytes(b"".join(csv_pieces(columns)))
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize("text", ["=1+1", "+a", "-2+3", "@sum", " =a", "\tx", "\r=1", "\uff1da"])
def test_formulas_stay_text(text):
    assert written((text, [text])) == [[f"'{text}"], [f"'{text}"]]


@pytest.mark.parametrize("text", ["a,b", 'say "x"', "two\nlines", "été", "a=b", "-3"])
def test_other_text_is_unchanged(text):
    assert written((text, [text])) == [[text], [text]]


@given(st.lists(st.floats(), min_size=1))
def test_numbers_keep_every_digit(values):
    rows = written(("array", np.array(values)), ("again", np.array(values)))[1:]
    assert_array_equal([[float(cell or "nan") for cell in row] for row in rows], np.transpose([values] * 2))
    assert [row == ["", ""] for row in rows] == np.isnan(values).tolist()


def test_clashing_headers_are_kept_apart():
    rows = written(*((name, [str(-n)]) for n, name in enumerate(["a", "A", "a (2)", "=b", "'=b"])))
    assert rows == [["a", "A (3)", "a (2)", "'=b", "'=b (2)"], ["0", "-1", "-2", "-3", "-4"]]
