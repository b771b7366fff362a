"""Time in a table without dates: steps that count on, or parts of a calendar, such as a year and a month."""

from collections.abc import Sequence

import numpy as np

from arena.errors import InputError
from arena.readers.panels.layout import ISSUE, SEVERAL, Layout, find, is_named
from arena.readers.panels.table import codes_of, earlier_alike, groups_of
from arena.readers.panels.times import as_time
from arena.readers.tables.cells import Column
from arena.readers.tables.counters import is_named_as_date, is_numeric_date
from arena.readers.tables.grid import Grid, option

STEP = r"t|d|time|round|target|(?:.*_)?(?:step|period|day|week|month)|time_?(?:idx|index|step)"
_CYCLES = {"year": 0, "quarter": 4, "month": 12, "week": 53, "day": 31, "hour": 24, "minute": 59}
"""From the longest part to the shortest, each with its largest value."""


def step_columns(table: Grid, layout: Layout, free: Sequence[Column], unchecked: bool) -> list[Column]:
    """Those that could date the rows. A calendar's parts do not, so the rows are checked to be in their order."""
    numbers = [column for column in map(as_time, free) if column.is_numeric and column.is_number.any()]
    parts = [column for name in _CYCLES for column in numbers if _is_part(column, name)]
    steps = [each for each in numbers if is_numeric_date(each) or is_named(each, f"{STEP}|{ISSUE}")]
    steps = [column for column in steps if column not in parts]
    labels = [column for column in free if is_named(column, f"{STEP}|quarter") or is_named_as_date(column)]
    if labels and not (steps or parts or unchecked or layout.dated or layout.expert_column):
        _require_one_series(table, layout, labels[0], free)
    if steps or not parts or layout.dated:
        return steps + parts if all(is_named(column, ISSUE) for column in steps) else steps
    if len(parts) == 1 and not (layout.is_one_run_of_dates and _comes_round(parts[0])):
        return parts
    if not (unchecked or layout.expert_column):
        names = {column.name for column in parts}
        _require_one_run(table, layout, parts, [column for column in free if column.name not in names])
    return []


def _is_part(column: Column, name: str) -> bool:
    if name == "year":
        return is_named(column, "year|yr|jahr|année")
    return is_named(column, name) and bool(np.nanmax(column.point, initial=0) <= _CYCLES[name])


def _comes_round(column: Column) -> bool:
    """Whether it goes back to its start, and only at the end of a week, a month or the like."""
    values = column.point[column.is_number]
    back = np.flatnonzero(np.diff(values) < 0)
    ends = {"day": (4, 5, 6, 7, 28, 29, 30, 31), "week": (51, 52, 53), "hour": (23, 24)}
    name = column.name.lower()
    is_cycle = name in _CYCLES and name != "year" and bool((np.diff(values) != 0).all())
    return is_cycle and back.size > 0 and bool(np.isin(values[back], ends.get(name, _CYCLES[name])).all())


def _require_one_run(table: Grid, layout: Layout, parts: list[Column], others: list[Column]) -> None:
    """With a year, time only goes forward. Without one it may come round, unless another column tells series apart."""
    series, times = _series(table, layout), groups_of([np.nan_to_num(column.point) for column in parts], len(table))
    order = np.argsort(series, kind="stable")
    backwards = order[1:][(np.diff(series[order]) == 0) & (np.diff(times[order]) <= 0)]
    may_come_round = layout.is_one_run_of_dates and not _is_part(parts[0], "year")
    if backwards.size and not (may_come_round and not any(_tells_apart(each, series, times) for each in others)):
        raise _refusal(table, int(backwards.min()), parts)


def _require_one_series(table: Grid, layout: Layout, label: Column, others: Sequence[Column]) -> None:
    """For dates in no known form. Their order cannot be checked, but it shows when they come again."""
    series, times = _series(table, layout), codes_of(label.text.to_list())
    repeats = np.flatnonzero(earlier_alike(groups_of([series, times], len(table))))
    if repeats.size and any(_tells_apart(column, series, times) for column in others):
        raise _refusal(table, int(repeats[0]), [label])


def _series(table: Grid, layout: Layout) -> np.ndarray:
    names = filter(None, (*layout.by, layout.quantile, layout.horizon))
    return groups_of([codes_of(find(table, name).text.to_list()) for name in names], len(table))


def _tells_apart(column: Column, series: np.ndarray, times: np.ndarray) -> bool:
    codes = codes_of(column.text.to_list())
    return codes.max() < len(codes) / 2 and not earlier_alike(groups_of([series, codes, times], len(codes))).any()


def _refusal(table: Grid, row: int, columns: Sequence[Column]) -> InputError:
    named = ", ".join(f"'{column.name}'" for column in columns)
    return InputError(
        f"{table.places.name(row)}: the time in {named} repeats or goes back. {SEVERAL} "
        f"Otherwise sort the rows, or take them as they come with {option('dates', 'unchecked')}."
    )
