"""Numeric columns that number or date the rows, and so are no forecasts."""

import re

import numpy as np

from arena.errors import InputError
from arena.readers.tables.cells import Column
from arena.readers.tables.dates import is_date
from arena.readers.tables.grid import Grid

_INDEX = r"unnamed: \d+|__index_level_\d+__|index|level_\d"
_ID = r"(?:.*[ _.])?id|idx|#|nr\.?|no\.?|row(?:[ _]?(?:n[or]|num|number))?"
_DATE = r"(?:.*[ _.])?(?:date|datetime|timestamp)|datum|ds|epoch|yyyymm(?:dd)?"
_COUNTER = r"[int]|num|number|round|step|period|obs|day|week|month|quarter|hour"
_CALENDAR = {"month": 12, "day": 31, "week": 53, "quarter": 4, "hour": 24, "minute": 59, "weekday": 7}
_RUN_TO_NOTE, _RUN_TO_REFUSE, _RUN_TO_SET_ASIDE = 4, 5, 10


def is_named_as_date(column: Column) -> bool:
    return bool(re.fullmatch(_DATE, column.name.lower()))


def is_numeric_date(column: Column) -> bool:
    """Numbers under a name such as date or year, or yyyymmdd or yyyymm too often to be chance."""
    if is_named_as_date(column) and column.is_numeric and column.is_number.any():
        return True
    values = column.point[~column.blank]
    if not values.size or not ((values >= 1000) & (values == np.round(values))).all():
        return False
    text = column.text.filter(~column.blank)
    name = column.name.lower()
    if re.fullmatch(r"year|yr|jahr|année", name):
        return bool(text.str.contains(r"^[12]\d{3}$").all())
    is_named = bool(re.fullmatch(f"{_DATE}|time|{_COUNTER}", name))
    for digits, enough in ((8, 3), (6, 6)):
        if text.str.contains(rf"^(?:19|20)\d{{{digits - 2}}}$").all():
            return (is_named or text.n_unique() >= enough) and bool(is_date(text).all())
    return False


def is_counter(table: Grid, column: Column, outcome: Column | None, notes: list[str]) -> bool:
    """Whether a column certainly numbers the rows. A doubtful one is refused or, if short, noted.

    Without an outcome to compare it with, only its name can tell.
    """
    name = column.name.lower()
    values = _values(column)
    if not values.size:
        return False
    if re.fullmatch(f"{_INDEX}|time", name):
        return True
    if column.is_word.any() or (values != np.round(values)).any():
        return False
    rises = bool((np.diff(values) > 0).all())
    in_calendar = name in _CALENDAR and values.min() >= 0 and values.max() <= _CALENDAR[name]
    if re.fullmatch(_ID, name) or in_calendar or (re.fullmatch(_COUNTER, name) and rises):
        return True
    if outcome is None:
        return False
    run = len(values) if _counts(values) else 0
    if not _counts(_values(outcome)):
        if run >= _RUN_TO_SET_ASIDE:
            return True
        if run >= _RUN_TO_REFUSE:
            raise InputError(
                f"{table.places.source}: column '{column.name}' counts {values[0]:.0f}, {values[1]:.0f}, "
                f"{values[2]:.0f}, ..., as row numbers do. Name the experts with --use (use= in Python), "
                "with this column if it is one."
            )
    only_it_rises = rises and len(values) >= _RUN_TO_SET_ASIDE and (np.diff(_values(outcome)) < 0).any()
    if run >= _RUN_TO_NOTE or only_it_rises:
        notes.append(f"Column '{column.name}' looks like row numbers, but was read as an expert.")
    return False


def _values(column: Column) -> np.ndarray:
    """Finite values, in the reading that makes 1.000 a thousand."""
    values = np.fmax(column.point, column.comma)
    return values[np.isfinite(values)]


def _counts(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return bool((steps == 1).all() or (steps == -1).all())
