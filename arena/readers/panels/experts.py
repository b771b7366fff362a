"""Telling the forecasts of the outcome from the other columns."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import pairwise

import numpy as np

from arena.errors import InputError
from arena.readers.panels.layout import HORIZON, ISSUE, is_named
from arena.readers.tables.cells import Column
from arena.readers.tables.counters import is_counter, is_numeric_date
from arena.readers.tables.dates import holds_dates
from arena.readers.tables.grid import Grid

_CODE = (
    r"(?:.*_)?(?:code|key|nbr)|series|location|region|zone|area|site|station|store|shop|item|product|sku|dept|fips|zip"
    r"|postcode|state|country|category|group|fold|window|split|sample|member|holiday|promo|dow|day_?of_?week|is_.*"
)
_COUNT = r"t|step|period|round|target|day|week|month|quarter|hour"
_LEVEL = r"quantile(?:_level)?|q|tau|alpha|level|prob(?:ability)?|percentile|output_type_id"
_BOUND = r"(?:.*_)?(?:lower|upper|lwr|upr)(?:_?(?:bound|limit|ci|pi))?_?[\d_%]*|(?:.*_)?(?:lo|hi|low|high)_?\d\d[\d_%]*"
_OF_ANOTHER = r"(.+)[-_ .](?:lo|hi|low|high|lb|ub|min|max|sd|std|se|var|variance|err|error|resid|residual)"
_QUANTILE = r"(.*?)(?<![a-z])(?:q|p|quantile|ql)[-_ ]?(\d+(?:\.\d+)?)"
_FEWEST_ROWS, _SAMPLE = 10, 20_000
_ASK = "Name the experts with --use, or leave it out with --exclude."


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
    names = {column.name.lower() for column in table.columns}
    for column in table.columns:
        if column is target or column in experts:
            continue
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
            column.is_index or is_numeric_date(column) or (chosen is None and is_counter(table, column, target, notes))
        ):
            carried.append(column)
            notes.append(f"Column '{column.name}' numbers or dates the rows, so it is not an expert.")
        elif meaning := _kind_of_label(column, names):
            carried.append(column)
            notes.append(f"Column '{column.name}' holds {meaning}, so it is not an expert.")
        elif chosen is not None:
            unused.append(column.name)
        elif column.blank.all():
            notes.append(f"Column '{column.name}' is entirely blank, so it is not an expert.")
        else:
            experts.append(column)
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


def _kind_of_label(column: Column, names: Collection[str]) -> str | None:
    """It takes both the name and the values, since a model may have any name."""
    name = column.name.lower()
    is_one_of_a_b_c = len(name) == 1 and chr(ord(name) - 1) in names
    if is_one_of_a_b_c or not is_named(column, f"{HORIZON}|{ISSUE}|{_CODE}|{_COUNT}|{_LEVEL}"):
        return None
    values = np.unique(np.fmin(column.point, column.comma)[column.is_number])
    if not values.size or not np.isfinite(values).all():
        return None
    is_whole = not (values % 1).any()
    if is_named(column, _LEVEL) and values[0] >= 0 and (values[-1] <= 1 or (len(name) > 1 and values[-1] < 100)):
        return "levels" if values[-1] <= 1 or len(values) <= column.is_number.sum() / 2 else None
    if is_named(column, _COUNT):
        return "steps" if is_whole and len(values) > 1 and (np.diff(values) == 1).all() else None
    if is_named(column, _CODE) and is_whole:
        return "codes"
    return "horizons or dates of issue" if is_whole and is_named(column, f"{HORIZON}|{ISSUE}") else None


def refuse_doubtful(source: str, names: Sequence[str], values: np.ndarray, sure: Collection[str]) -> None:
    """Ask about what may be quantiles or codes. The first column of `values` holds the outcomes."""
    values = values[:: -(-len(values) // _SAMPLE)]
    sets = defaultdict(list)
    for number, name in enumerate(names, 1):
        if name not in sure and (parts := re.fullmatch(_QUANTILE, name.lower())):
            sets[parts[1]].append((float(parts[2]), number))
    for levels in sets.values():
        numbers = [number for _, number in sorted(levels)]
        is_counting = any(high - low == 1 for (low, _), (high, _) in pairwise(sorted(levels)))
        if len(numbers) > 1 and not is_counting and (np.diff(values[:, numbers]) < 0).mean() < 0.05:
            raise InputError(f"{source}: column '{names[numbers[0] - 1]}' looks like one of several quantiles. {_ASK}")
    errors = abs(values[:, 1:] - values[:, :1])
    scored = {i: own for i, column in enumerate(errors.T) if len(own := column[~np.isnan(column)]) >= _FEWEST_ROWS}
    typical = {i: np.array([np.median(own), own.mean()]) for i, own in scored.items()}
    for i, error in typical.items():
        distinct = np.unique(values[:, i + 1][~np.isnan(values[:, i + 1])])
        is_far = (error > 5 * np.min(list(typical.values()), axis=0)).all() and error[0] > np.nanmean(
            abs(values[:, 0])
        ) / 2
        if names[i] not in sure and is_far and 1 < len(distinct) <= len(scored[i]) / 2:
            raise InputError(
                f"{source}: column '{names[i]}' has only {len(distinct)} values, far from the outcome, as codes or "
                f"horizons do. {_ASK} If it names series, give --by."
            )
