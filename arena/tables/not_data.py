"""What is in a table and is no data: columns that number or date the rows, and rows that sum up the others."""

import re

import numpy as np

from arena.errors import InputError, unknown
from arena.tables.cells import Column
from arena.tables.dates import SERIAL_DAYS, as_time, holds_dates
from arena.tables.grid import Grid, Question, option

_INDEX = r"unnamed: \d+|__index_level_\d+__|index|level_\d"
_ID = r"(?:.*[ _.])?id|idx|#|nr\.?|no\.?|row(?:[ _]?(?:n[or]|num|number))?"
_DATE = r"(?:.*[ _.])?(?:date|datetime|timestamp)|datum|ds|epoch|yyyymm(?:dd)?"
_COUNTER = r"[int]|num|number|round|step|period|obs|day|week|month|quarter|hour"
_CALENDAR = {"month": 12, "day": 31, "week": 53, "quarter": 4, "hour": 24, "minute": 59, "weekday": 7}
_STEPS_IN_DAYS = ((1, 3), (7,), (28, 29, 30, 31))  # Between days or working days, weeks, and months.
_TOTAL = r"(?:(?:grand|sub)[ -]?)?(?:totals?|totale|totaal|totaux|sum|summe|somme|suma|gesamt)"
_OTHER = r"all|overall|mean|average|avg|median|min|max|count|std|mittelwert|moyenne"


def _is_named_as_date(column: Column) -> bool:
    """Return whether a column's name says that it holds dates."""
    return bool(re.fullmatch(_DATE, column.name.lower()))


def is_numeric_date(column: Column) -> bool:
    """Return whether numbers are dates: by their name, or as yyyymm(ddhhmm) or serial days too often to be chance."""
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
    for digits, enough in ((12, 3), (10, 3), (8, 3), (6, 6)):
        if text.str.contains(rf"^(?:19|20)\d{{{digits - 2}}}$").all():
            return (is_named or text.n_unique() >= enough) and not as_time(column).is_numeric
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


def without_totals(table: Grid, last_row: str | None, notes: list[str]) -> Grid:
    """Set aside the rows of totals. `last_row`, "data" or "total", overrides the guess for the last."""
    if last_row not in (None, "data", "total"):
        raise unknown("kind of last row", last_row, ["data", "total"])
    is_total = _labelled(table)
    if last_row is not None:
        is_total[-1] = last_row == "total"
    if is_total.all():
        raise InputError(f"{table.places.source} has totals, but no rows of data.")
    table = table.without(np.flatnonzero(is_total), notes, "Set aside as totals, not data")
    if last_row is None and _last_is_total(table):
        reason = f"Set aside as the total of the rows above it, unless you give {option('last_row', 'data')}"
        return table.without(np.array([len(table) - 1]), notes, reason)
    if _summarises(table, 0) == "sum":
        notes.append(f"The first row, {table.places.row(0)}, is the sum of the others, but was read as data.")
    return table


def _labelled(table: Grid) -> np.ndarray:
    """Return which rows open with a word such as Total. Among free text, Average may well be data."""
    found, opened = np.zeros((2, len(table)), dtype=bool)
    for column in table.columns:
        if (opening := column.is_word & ~opened).any():
            is_free_text = not (column.is_numeric or holds_dates(column))
            pattern = rf"^{_TOTAL}\W*$" if is_free_text else rf"\b{_TOTAL}\b|^(?:{_OTHER})\W*$"
            labelled = opening & column.text.str.contains(f"(?i){pattern}").to_numpy()
            if labelled.sum() <= len(table) / 2:
                found |= labelled
        opened |= ~column.blank
    return found


def _last_is_total(table: Grid) -> bool:
    """Return whether the last row certainly sums up the others, and ask if it only may."""
    summary = _summarises(table, -1)
    if summary is None:
        return False
    is_dated = any(holds_dates(column) and not column.blank[-1] for column in table.columns)
    lacks_label = any(c.blank[-1] and not c.is_numeric and not c.blank[:-1].any() for c in table.columns)
    if not is_dated and (lacks_label or (summary == "sum" and len(table) > 8)):
        return True
    raise Question(
        f"{table.places.name(-1)} is the {summary} of the rows above it. If it is a row of totals, give "
        f"--last-row total; if it is data, give {option('last_row', 'data')}.",
        last_row="data" if is_dated else "total",
    )


def _summarises(table: Grid, row: int) -> str | None:
    """Return 'sum' or 'mean' if the row is that of the others in most columns, too well to be chance."""
    columns = [column for column in table.columns if column.is_numeric and column.is_number[row]]
    verdicts = [verdict for column in columns if (verdict := _column_verdict(column, row)) != "constant 0"]
    for summary, fewest in (("sum", 1), ("mean", 2)):
        if verdicts.count(summary) >= max(fewest, len(verdicts) // 2 + 1):
            return summary
    return None


def _column_verdict(column: Column, row: int) -> str | None:
    """Return 'sum', 'mean' or 'constant 0' if one cell is that of the others in its column."""
    for values in (column.point, column.comma):
        if np.isnan(values[column.is_number]).any() or np.any(np.abs(values) > 1e100):
            continue
        value, others = values[row], np.delete(values, row)
        others = others[~np.isnan(others)]
        if not value and not others.any():
            return "constant 0"
        if np.count_nonzero(others) < 3:
            continue
        is_whole = value == round(value)
        # The cells may be rounded for display, but only a total that stands out is allowed that slack.
        slack = 5e-3 if abs(value) > 2 * np.abs(others).max() else 1e-9
        if abs(value - others.sum()) <= slack * abs(value) and (slack > 1e-9 or not is_whole):
            return "sum"
        if len(others) >= 5 and value not in others and abs(value - others.mean()) < 1e-4 * others.std():
            return "mean"
    return None
