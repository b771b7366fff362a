"""Numeric columns that number or date the rows, and so are no forecasts."""

import re

import numpy as np

from arena.readers.tables.cells import Column
from arena.readers.tables.dates import is_date

_INDEX = r"unnamed: \d+|__index_level_\d+__|index|level_\d"
_ID = r"(?:.*[ _.])?id|idx|#|nr\.?|no\.?|row(?:[ _]?(?:n[or]|num|number))?"
_DATE = r"(?:.*[ _.])?(?:date|datetime|timestamp)|datum|ds|epoch|yyyymm(?:dd)?"
_COUNTER = r"[int]|num|number|round|step|period|obs|day|week|month|quarter|hour"
_CALENDAR = {"month": 12, "day": 31, "week": 53, "quarter": 4, "hour": 24, "minute": 59, "weekday": 7}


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


def is_counter(column: Column) -> bool:
    """Whether a column numbers the rows, as its name says."""
    name, values = column.name.lower(), finite_values(column)
    if not values.size:
        return False
    if re.fullmatch(f"{_INDEX}|time", name):
        return True
    if column.is_word.any() or (values != np.round(values)).any():
        return False
    rises = bool((np.diff(values) > 0).all())
    in_calendar = name in _CALENDAR and values.min() >= 0 and values.max() <= _CALENDAR[name]
    return bool(re.fullmatch(_ID, name) or in_calendar or (re.fullmatch(_COUNTER, name) and rises))


def finite_values(column: Column) -> np.ndarray:
    """Finite values, in the reading that makes 1.000 a thousand."""
    values = np.fmax(column.point, column.comma)
    return values[np.isfinite(values)]
