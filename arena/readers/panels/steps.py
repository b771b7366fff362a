"""Time in a table without dates: steps that count on, years, and hours or months that come round."""

from collections.abc import Sequence

import numpy as np

from arena.errors import InputError
from arena.readers.panels.layout import AS_THEY_COME, ISSUE, SEVERAL, Layout, is_named
from arena.readers.panels.parts import parts_among
from arena.readers.panels.table import codes_of, earlier_alike, groups_of
from arena.readers.panels.times import as_time
from arena.readers.tables.cells import Column
from arena.readers.tables.counters import is_named_as_date, is_numeric_date
from arena.readers.tables.grid import Grid, option

STEP = (
    r"t|d|time|round|target|(?:target_|fiscal_)?(?:step|period|day|week|month|quarter|year)"
    r"|(?:time|date|period)_?(?:id|idx|index|step)"
)
CYCLES = ("quarter", "month", "week", "day", "hour", "minute")
"""The names of steps that may start again in one series."""
_FEWEST_CELLS = 6


def step_columns(table: Grid, layout: Layout, free: Sequence[Column], unchecked: bool) -> list[Column]:
    """Those that could date the rows. Where none can, the table is checked not to hold several series."""
    numbers = [column for column in map(as_time, free) if column.is_numeric and column.is_number.any()]
    steps = [column for column in numbers if is_numeric_date(column) or is_named(column, f"{STEP}|{ISSUE}")]
    parts = parts_among(free)
    cycles = [column for column in parts.values() if is_named(column, "|".join(CYCLES))]
    counting = [each for each in steps if each.name not in (column.name for column in parts.values())]
    if any(not is_named(column, ISSUE) for column in counting):
        return counting
    if "year" in parts:
        return [parts["year"], *counting]
    labels = [each for each in free if (is_named(each, STEP) or is_named_as_date(each)) and not each.is_numeric]
    times = list(dict.fromkeys([*cycles, *labels]))
    goes_on = len(times) == 1 and times[0].is_numeric and (np.diff(times[0].point) > 0).all()
    if not times or goes_on or (len(times) == 1 and times[0].is_numeric and not layout.is_one_run_of_dates):
        return list({column.name: column for column in (*steps, *times)}.values())
    if not (unchecked or layout.dated):
        _require_one_series(table, layout, times, [column for column in free if column not in times])
    return steps if counting else []


def _require_one_series(table: Grid, layout: Layout, times: list[Column], others: list[Column]) -> None:
    """Time may come round, but not stand still, and not just where another column changes its value."""
    known = {*layout.by, layout.quantile, layout.expert_column}
    series = groups_of([codes_of(column.text) for column in table.columns if column.name in known], len(table))
    order = np.argsort(series, kind="stable")
    moments = groups_of((codes_of(time.text) for time in times), len(table))[order]
    is_next = np.diff(series[order]) == 0
    comes_again = is_next & (earlier_alike(groups_of([series[order], moments], len(table)))[1:] > 0)
    wrong = is_next & (np.diff(moments) == 0)
    for column in others:
        changes = is_next & (np.diff(codes_of(column.text)[order]) != 0)
        is_label = changes.any() and changes.sum() < len(table) / 2
        if (
            is_label
            and (changes & comes_again).any()
            and len(np.unique(moments[1:][changes])) <= 1 + changes.sum() // 4
        ):
            wrong |= changes & comes_again
    if wrong.any():
        named = ", ".join(f"'{column.name}'" for column in times)
        raise InputError(
            f"{table.places.name(int(order[1:][wrong].min()))}: the time in {named} has come before. {SEVERAL} "
            + AS_THEY_COME
        )


def require_no_grid(table: Grid, layout: Layout, columns: Sequence[Column]) -> None:
    """Dates in an unknown form still show several series: each comes once with each value of the other labels."""
    if layout.expert_column or len(table) < _FEWEST_CELLS:
        return

    def count(*columns: Column) -> int:
        return int(groups_of([*known, *(labels[column] for column in columns)], len(table)).max()) + 1

    known = [codes_of(column.text) for column in columns if column.name in layout.keys]
    unexplained = [column for column in columns if column.name not in layout.keys and not parts_among([column])]
    labels = {column: codes_of(column.text) for column in unexplained}
    series_count = count()
    repeating = [column for column in labels if series_count < count(column) < 0.9 * len(table)]
    for time in (each for each in repeating if each.text.str.contains(r"\d").all()):
        others = [each for each in repeating if each is not time]
        for names in [*([each] for each in others), others]:
            is_half_full = count(*names) * (labels[time].max() + 1) <= 2 * len(table)
            if is_half_full and count(time, *names) == len(table):
                raise InputError(
                    f"{table.places.source}: the values of '{time.name}' come once for each '{names[0].name}', as "
                    f"dates do for each series. If the two only date the rows, give {option('dates', 'unchecked')}. "
                    + SEVERAL
                )
