"""Telling new rows from repeated ones by their values, where a table that continues another has no dates."""

import numpy as np

from arena.errors import InputError
from arena.kernels.layout import Array
from arena.readers.panels.table import Forecasts, groups_of

FEWEST_ROWS = 10
"""In a shorter table, rows may agree by chance."""


def start_without_dates(both: Forecasts, count: int) -> int:
    """Where the new rows start: at earlier ones that they repeat to the end or that wait, or else after the last.

    The first `count` rows of `both` are the earlier ones.
    """
    values = np.column_stack([both.outcomes, both.advice])
    earlier, new = values[:count], values[count:]
    is_waiting = np.logical_and.accumulate(np.isnan(earlier[::-1, 0]))[::-1]
    is_telling = np.array([_tells_rows_apart(column) for column in earlier.T])

    def is_recognised(rows: slice, again: Array) -> Array:
        """By two telling values or, in the last rows that wait for their outcomes, by any forecast."""
        is_equal = earlier[rows] == again
        return (is_equal[:, is_telling].sum(axis=1) >= 2) | (is_waiting[rows] & is_equal.any(axis=1))

    def agree(rows: slice, again: Array) -> Array:
        """An outcome may fill a blank. In a row that is recognised, so may a forecast."""
        may_be_filled = is_recognised(rows, again)[:, None] | (np.arange(values.shape[1]) == 0)
        is_open = np.isnan(earlier[rows]) & (np.isnan(again) | may_be_filled)
        return ((earlier[rows] == again) | is_open).all(axis=1)

    may_start = is_recognised(slice(None), new[:1]) | (np.arange(count) >= count - len(new))
    candidates = np.flatnonzero(may_start & agree(slice(None), new[:1])).tolist()
    starts = (row for row in candidates if agree(slice(row, row + len(new)), new[: count - row]).all())
    start = next(starts, count)
    if not both.advice.size or next(starts, None) is not None:
        raise InputError(
            "Without dates it is unclear which rows are new. Name a column of dates or steps with --dated."
        )
    if _seem_repeated(earlier, new[count - start :], is_telling):
        raise InputError(
            f"{both.places.source}: the new file repeats earlier rows, but not exactly and to the end. Without dates, "
            "a correction cannot be placed: give only new rows, or combine the whole table without --continue."
        )
    return start


def _tells_rows_apart(column: Array) -> bool:
    values = column[~np.isnan(column)]
    return len(np.unique(values)) >= max(FEWEST_ROWS, 0.9 * len(values))


def _seem_repeated(earlier: Array, added: Array, is_telling: Array) -> bool:
    """Each has the outcomes in its first column. Among few values, single rows agree by chance."""
    if not len(added):
        return False
    twins = _twins(earlier, added)
    if is_telling.sum() >= 2 and (twins[:2] >= 0).any():
        return True
    for places in (twins, _twins(earlier[:, :1], added[:, :1])):
        follows = (np.diff(places) == 1) & (places[:-1] >= 0)
        if (follows[1:] & follows[:-1]).any():
            return True
    shared = min(len(earlier), len(added))
    first, again = earlier[:shared, 0], added[:shared, 0]
    known = ~np.isnan(first + again)  # The whole table may come again with fewer digits.
    return known.sum() >= FEWEST_ROWS and abs(first - again)[known].max() < np.std(first[known]) / 25


def _twins(earlier: Array, added: Array) -> Array:
    """For each added row, the only earlier one that equals it in single precision, or -1."""
    with np.errstate(over="ignore"):
        values = np.nan_to_num(np.vstack([earlier, added])).astype(np.float32)
    before, after = np.split(groups_of(values.T, len(values)), [len(earlier)])
    places = np.full(len(values), -1)
    places[before] = np.arange(len(earlier))
    return np.where(np.bincount(before, minlength=len(values)) == 1, places, -1)[after]
