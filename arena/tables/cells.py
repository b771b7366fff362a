"""Numbers as people and spreadsheets write them.

Each cell is read twice, with a decimal point and with a decimal comma. The cells that have only one
reading tell which is meant; where none does, 1,234 is refused and not guessed.
"""

from functools import cached_property

import numpy as np
import polars as pl
from attrs import Factory, evolve, frozen

BLANKS = (
    *("", "-", "--", "\u2013", "\u2014", ".", "..", "?", "\\n", "missing", "nan", "nat", "nil", "none"),
    *("null", "na", "n/a", "n.a.", "<na>", "#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?"),
    *("#num!", "#null!", "#spill!", "#calc!", "#field!", "#blocked!", "#connect!", "#busy!", "#unknown!"),
)
_SAMPLE = 20_000
_READS_BOTH_WAYS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_MAY_BE_A_NUMBER = r"^[^0-9A-Za-z]*(?:∞|[0-9][^-/:A-Za-z]*(?:-|[eE][+-]?[0-9]+%?)?)$"


@frozen(eq=False)
class Column:
    """The cells of one column. `point` and `comma` are their two readings, NaN where there is none."""

    name: str
    cells: pl.Series
    blank: np.ndarray
    point: np.ndarray
    comma: np.ndarray
    is_index: bool = False
    remarks: list[str] = Factory(list)

    @cached_property
    def text(self) -> pl.Series:
        """Return the cells as text, which is empty where a cell is."""
        return self.cells.cast(pl.String).fill_null("")

    @cached_property
    def is_number(self) -> np.ndarray:
        """Return which cells are numbers under either decimal mark."""
        return ~(np.isnan(self.point) & np.isnan(self.comma))

    @cached_property
    def is_word(self) -> np.ndarray:
        """Return which cells are neither blank nor numbers."""
        return ~(self.blank | self.is_number)

    @cached_property
    def is_numeric(self) -> bool:
        """Return whether numbers are at least as common as words, so that a word would be a stray."""
        return bool(self.is_number.sum() >= self.is_word.sum())

    @property
    def numbers(self) -> np.ndarray:
        """Return the values for a quick look: under the decimal point where it reads a cell, else under the comma."""
        return np.where(np.isnan(self.point), self.comma, self.point)

    def take(self, rows: np.ndarray | slice) -> "Column":
        """Return the column with only these rows."""
        point, comma = _lean(self.point[rows]), _lean(self.comma[rows])
        return evolve(self, cells=self.cells[rows], blank=self.blank[rows], point=point, comma=comma)

    def without(self, missing: "Column") -> "Column":
        """Return the column with a blank for each cell that holds one of these words or numbers."""
        gone = self.text.str.to_lowercase().is_in(missing.text.str.to_lowercase().to_list()).to_numpy()
        gone = gone | np.isin(self.point, missing.point) | np.isin(self.comma, missing.comma)
        point, comma = (np.where(gone, np.nan, values) for values in (self.point, self.comma))
        return evolve(self, blank=self.blank | gone, point=point, comma=comma)


def read_column(text: pl.Series, stored: pl.Series | None = None, name: str = "") -> Column:
    """Read a column of text. `stored` holds the cells that the source itself keeps as numbers.

    >>> column = read_column(pl.Series([" 1.5", "1,234", "1.234,5", "n/a", "high"]))
    >>> column.point.tolist(), column.comma.tolist()
    ([1.5, 1234.0, nan, nan, nan], [nan, 1.234, 1234.5, nan, nan])
    >>> column.is_word.tolist()
    [False, False, False, False, True]
    """
    if stored is None and len(text) > _SAMPLE and text.head(_SAMPLE).n_unique() < _SAMPLE / 10:
        values, places = distinct(text.fill_null(""))  # Names and dates repeat, and each is read once.
        if len(values) < len(text) / 2:
            return read_column(values, name=name).take(places)
    is_padded = text.str.contains(r"^\s").any() or text.str.contains(r"\s$").any()  # Apart, each is anchored and quick.
    text = (text.str.strip_chars() if is_padded else text).fill_null("")
    point = _floats(text if stored is None else stored)
    comma = point.copy()
    if stored is None:
        comma[text.str.contains(".", literal=True).to_numpy()] = np.nan
        unread = np.flatnonzero(np.isnan(point))
        if unread.size:
            comma[unread] = _floats(text.gather(unread).str.replace(",", ".", literal=True))
    is_hard = np.isnan(point) & np.isnan(comma)
    if stored is None:
        is_hard |= text.str.contains(_READS_BOTH_WAYS).to_numpy()
    hard = np.flatnonzero(is_hard)
    blank = np.zeros(len(text), dtype=bool)
    blank[hard] = text.gather(hard).str.to_lowercase().is_in(BLANKS).to_numpy()
    hard = hard[text.gather(hard).str.contains(_MAY_BE_A_NUMBER).to_numpy()]
    if hard.size:
        point[hard], comma[hard] = _both_readings(text.gather(hard))
    return Column(name, text, blank, _lean(point), _lean(comma))


def _lean(values: np.ndarray) -> np.ndarray:
    """Return the values, in no memory if they are all NaN."""
    return np.broadcast_to(np.nan, len(values)) if np.isnan(values).all() else values


def distinct(text: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """Return the distinct cells in order, and each cell's place among them."""
    values = text.unique().sort()
    return values, text.cast(pl.Enum(values)).to_physical().to_numpy().astype(np.int64)


def _floats(cells: pl.Series) -> np.ndarray:
    """Read cells that are plain numbers, and give NaN for the others."""
    return cells.cast(pl.Float64, strict=False).to_numpy().copy()


def _both_readings(text: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """Read cells with thousands separators, a currency or percent sign, or an accountant's minus."""
    bare = (
        text.str.replace(r"\s*[\p{Sc}%]\s*", "")
        .str.replace("^[\u2212\u2013]", "-")
        .str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")
        .str.replace("∞", "inf")
    )
    divisor = np.where(text.str.ends_with("%").to_numpy(), 100.0, 1.0)

    def reading(decimal: str, thousands: str) -> np.ndarray:
        """Return the cells' values under one decimal mark, or NaN."""
        group = f"[{thousands}\\s'\u2019]"
        whole = f"[0-9]*|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}"
        valid = bare.str.contains(f"^[+-]?(?:inf|(?:{whole})(?:[{decimal}][0-9]*)?(?:[eE][+-]?[0-9]+)?)$")
        rows = np.flatnonzero(valid.to_numpy())
        values = np.full(len(bare), np.nan)
        values[rows] = _floats(bare.gather(rows).str.replace_all(group, "").str.replace(",", "."))
        return values / divisor

    return reading(".", ","), reading(",", ".")
