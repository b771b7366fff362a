"""Settling the decimal mark of a table, and refusing the cells that are not finite numbers."""

from collections.abc import Sequence

import numpy as np

from arena.errors import unknown
from arena.tables.cells import Column
from arena.tables.grid import Grid, option

_MARKS = {"point": "point", ".": "point", "comma": "comma", ",": "comma"}


def to_numbers(table: Grid, columns: Sequence[Column], decimal: str | None) -> np.ndarray:
    """Return the columns as (rows, columns), NaN where blank.

    The decimal mark is the one given, or else the one that the column shows, or else the only one that the table's
    other numeric columns show.
    """
    if decimal is not None and decimal not in _MARKS:
        raise unknown("decimal mark", decimal, ["point", "comma"])
    shown = {_mark_shown(column) for column in table.columns if column.is_numeric} - {None}
    common = shown.pop() if len(shown) == 1 else None
    given = _MARKS.get(decimal or "")
    return np.column_stack([_read(table, c, given or _mark_shown(c) or common) for c in columns])


def _mark_shown(column: Column) -> str | None:
    """Return the decimal mark that more of the cells need, if any needs one."""
    points, commas = (np.sum(column.is_number & np.isnan(other)) for other in (column.comma, column.point))
    return "comma" if commas > points else "point" if points else None


def _read(table: Grid, column: Column, mark: str | None) -> np.ndarray:
    """Return a column's numbers under a decimal mark, and refuse the first cell that has none or two."""
    if column.is_word.any():
        row = int(column.is_word.argmax())
        repair = f"Correct it or, if it stands for a blank, give {option('missing', column.text[row][:40])}."
        raise table.error(row, column, f"is not a number. {repair}", missing=[column.text[row]])
    if mark is None:
        doubtful = column.is_number & (column.point != column.comma)
        if table.favours_point and doubtful.any():
            doubtful &= column.text.str.contains(",", literal=True).to_numpy()
        if doubtful.any():
            row = int(doubtful.argmax())
            point = f"{column.point[row]:g} with {option('decimal', 'point')}"
            comma = f"{column.comma[row]:g} with --decimal comma"
            raise table.error(row, column, f"is {point} and {comma}. Say which is meant.", decimal="point")
    values = column.comma if mark == "comma" else column.point
    if (misfits := column.is_number & np.isnan(values)).any():
        complaint = f"is not a number with a decimal {mark}, which this column is read with."
        raise table.error(int(misfits.argmax()), column, complaint)
    if np.isinf(values).any():
        raise table.error(int(np.isinf(values).argmax()), column, "is not a finite number.")
    return values
