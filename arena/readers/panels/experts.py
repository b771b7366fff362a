"""Telling the forecasts of the outcome from the other columns."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from arena.readers.panels.doubts import are_years, counts_the_rows
from arena.readers.panels.layout import HORIZON, ISSUE, LEVEL, is_named
from arena.readers.panels.parts import NAMES, parts_among
from arena.readers.panels.steps import CYCLES, STEP
from arena.readers.tables.cells import Column
from arena.readers.tables.counters import is_counter, is_numeric_date
from arena.readers.tables.dates import holds_dates
from arena.readers.tables.grid import Grid

_CODE = (
    r"(?:.*_)?(?:code|key|nbr)|series|location|region|zone|area|site|station|store|shop|item|product|sku|dept|fips|zip"
    r"|postcode|state|country|category|group|fold|window|split|sample|member|holiday|promo|dow|day_?of_?week|is_.*"
)
_COUNT = "|".join([STEP, *NAMES.values()])
_BOUND = r"(?:.*_)?(?:lower|upper|lwr|upr)(?:_?(?:bound|limit|ci|pi))?_?[\d_%]*|(?:.*_)?(?:lo|hi|low|high)_?\d\d[\d_%]*"
_OF_ANOTHER = r"(.+)[-_ .](?:lo|hi|low|high|lb|ub|min|max|sd|std|se|var|variance|err|error|resid|residual)"


def sort_columns(
    table: Grid,
    target: Column,
    chosen: list[Column] | None,
    sure: Collection[str],
    named: Collection[str],
    notes: list[str],
) -> tuple[list[Column], list[Column]]:
    """The experts, and the columns to carry along. `sure` are known to be experts, and `named` to be none."""
    experts, carried, unused = list(chosen or []), [], []
    names = {name.lower() for name in (*sure, *(column.name for column in table.columns))}
    for column in table.columns:
        if column is target or column in experts:
            continue
        doubts: list[str] = []
        if column.name in named:
            carried.append(column)
        elif chosen is None and column.name in sure:
            experts.append(column)
        elif not column.is_numeric:
            carried.append(column)
            has_digit = column.text.str.contains(r"^(?:\W*|[A-Z]{3} )\d").any()
            if chosen is None and (column.is_number.any() or (has_digit and not holds_dates(column))):
                notes.append(f"Column '{column.name}' has numbers among its text, but is not an expert.")
        elif (
            column.is_index
            or is_numeric_date(column)
            or (chosen is None and (is_counter(column) or counts_the_rows(table, column, target, doubts)))
        ):
            carried.append(column)
            notes.append(f"Column '{column.name}' numbers or dates the rows, so it is not an expert.")
        elif (meaning := _kind_of_label(column, names)) and not _follows(column, target):
            carried.append(column)
            notes.append(f"Column '{column.name}' holds {meaning}, so it is not an expert.")
        elif chosen is not None:
            unused.append(column.name)
        elif column.blank.all():
            notes.append(f"Column '{column.name}' is entirely blank, so it is not an expert.")
        else:
            experts.append(column)
            notes += doubts
    if unused:
        notes.append(f"Columns not used: {', '.join(unused)}.")
    if chosen is None:
        kept = only_forecasts([column.name for column in experts], names, sure, notes)
        experts = [column for column in experts if column.name in kept]
    return experts, carried


def only_forecasts(names: Sequence[str], others: Collection[str], sure: Collection[str], notes: list[str]) -> list[str]:
    """Without the names of interval bounds and the like. `others` are all the table's names, in lower case.

    >>> only_forecasts(["ETS", "ETS-lo-95", "yhat_upper", "ETS_sd", "low"], ["ets"], [], [])
    ['ETS', 'low']
    """

    def is_bound(name: str) -> bool:
        of_another = re.fullmatch(_OF_ANOTHER, name)
        return bool(re.fullmatch(_BOUND, re.sub(r"[ .-]", "_", name)) or (of_another and of_another[1] in others))

    bounds = dict.fromkeys(name for name in names if name not in sure and is_bound(name.lower()))
    if bounds:
        notes.append(f"These are bounds or errors of forecasts, and not experts: {', '.join(bounds)}.")
    return [name for name in names if name not in bounds]


def _follows(column: Column, outcome: Column) -> bool:
    """Whether it beats every constant by far, or moves with the outcome and near it, as a model would."""
    values, outcomes = (np.fmin(each.point, each.comma) for each in (column, outcome))
    known = np.isfinite(values) & np.isfinite(outcomes)
    if len(np.unique(values[known])) < 3:
        return False
    values, outcomes = values[known], outcomes[known]
    error, spread = abs(values - outcomes).mean(), abs(outcomes - np.median(outcomes)).mean()
    is_near = spread > 0 and error < abs(outcomes).mean() / 5
    return bool(error < spread / 2 or (is_near and np.corrcoef(values, outcomes)[0, 1] > 0.7))


def _kind_of_label(column: Column, names: Collection[str]) -> str | None:
    """It takes both the name and the values, since a model may have any name."""
    name = column.name.lower()
    is_one_of_a_b_c = len(name) == 1 and chr(ord(name) - 1) in names
    if is_one_of_a_b_c or not is_named(column, f"{HORIZON}|{ISSUE}|{_CODE}|{_COUNT}|{LEVEL}"):
        return None
    values = np.unique(np.fmin(column.point, column.comma)[column.is_number])
    if not values.size or not np.isfinite(values).all():
        return None
    is_whole = not (values % 1).any() or are_years(values)
    if is_named(column, LEVEL) and values[0] >= 0 and (values[-1] <= 1 or (len(name) > 1 and values[-1] < 100)):
        return "levels" if values[-1] <= 1 or len(values) <= column.is_number.sum() / 2 else None
    if is_named(column, _COUNT):
        may_be_a_model = name in CYCLES and not (parts_among([column]) or (np.diff(values) == 1).all())
        return "steps" if is_whole and not may_be_a_model else None
    if is_named(column, r"(?:hour|day|week|month|quarter|year)_ahead"):  # Unlike days_ahead, this names a forecast.
        return None
    if is_named(column, _CODE) and is_whole:
        return "codes"
    return "horizons or dates of issue" if is_whole and is_named(column, f"{HORIZON}|{ISSUE}") else None
