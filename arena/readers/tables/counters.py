"""Numeric columns that number or date the rows, and so are no forecasts."""

import re

import numpy as np

from arena.readers.tables.cells import Column
from arena.readers.tables.dates import SERIAL_DAYS, is_date

_INDEX = r"unnamed: \d+|__index_level_\d+__|index|level_\d"
_ID = r"(?:.*[ _.])?id|idx|#|nr\.?|no\.?|row(?:[ _]?(?:n[or]|num|number))?"
_DATE = r"(?:.*[ _.])?(?:date|datetime|timestamp)|datum|ds|epoch|yyyymm(?:dd)?"
_COUNTER = r"[int]|num|number|round|step|period|obs|day|week|month|quarter|hour"
_CALENDAR = {"month": 12, "day": 31, "week": 53, "quarter": 4, "hour": 24, "minute": 59, "weekday": 7}
_STEPS_IN_DAYS = ((1, 3), (7,), (28, 29, 30, 31))  # Between days or working days, weeks, and months.


def _is_named_as_date(column: Column) -> bool:
    """Return whether a column's name says that it holds dates."""
    return bool(re.fullmatch(_DATE, column.name.lower()))


def is_numeric_date(column: Column) -> bool:
    """Return whether numbers are dates: by their name, or as yyyymm(dd) or serial days too often to be chance."""
    if _is_named_as_date(column) and column.is_numeric and column.is_number.any():
        return True
    values = column.point[~column.blank]
    if not values.size or not ((values >= 1000) & (values == np.round(values))).all():
        return False
    text = column.text.filter(~column.blank)
    name = column.name.lower()
    if re.fullmatch(r"year|yr|jahr|année", name):
        return bool(text.str.contains(r"^[12]\d{3}$").all())
    is_named = bool(re.fullmatch(f"{_DATE}|time|{_COUNTER}", name))
    if values.min() > SERIAL_DAYS[0] and values.max() < SERIAL_DAYS[1]:
        steps = np.diff(np.unique(values))
        is_a_calendar = any(np.isin(steps, usual).mean() > 0.9 for usual in _STEPS_IN_DAYS) if steps.size else False
        return is_a_calendar and (is_named or steps.size >= 5)
    for digits, enough in ((8, 3), (6, 6)):
        if text.str.contains(rf"^(?:19|20)\d{{{digits - 2}}}$").all():
            return (is_named or text.n_unique() >= enough) and bool(is_date(text).all())
    return False


def is_counter(column: Column) -> bool:
    """Return whether a column numbers the rows, as its name says."""
    name, values = column.name.lower(), _finite_values(column)
    if not values.size:
        return False
    if re.fullmatch(f"{_INDEX}|time", name):
        return True
    if column.is_word.any() or (values != np.round(values)).any():
        return False
    rises = bool((np.diff(values) > 0).all())
    in_calendar = name in _CALENDAR and values.min() >= 0 and values.max() <= _CALENDAR[name]
    return bool(re.fullmatch(_ID, name) or in_calendar or (re.fullmatch(_COUNTER, name) and rises))


def _finite_values(column: Column) -> np.ndarray:
    """Return the finite values, in the reading that makes 1.000 a thousand."""
    values = np.fmax(column.point, column.comma)
    return values[np.isfinite(values)]
