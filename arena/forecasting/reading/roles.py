"""The role of each column. It comes from a flag, a named layout, a short list of names, or the column's type.

Each step fills only the roles that are still open, from the columns that are still free, and none sees the outcome.
docs/tables.md lists the names. Here they are patterns for `plain_name`.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

import numpy as np
from attrs import asdict, evolve

from arena.errors import InputError
from arena.forecasting.reading.table import Forecasts, Roles
from arena.forecasting.reading.times import DAY, UNITS, column_of, due_of
from arena.tables.cells import Column
from arena.tables.dates import as_time, has_clock, holds_dates, last_days, moments
from arena.tables.grid import Grid, Question, plain_name, tidy
from arena.tables.not_data import is_counter, is_numeric_date

_PERIOD = "step|period|day|week|month|quarter|year"
_WHEN = f"(?:_?(?:at|on|date|time|utc|{_PERIOD}))*"
_UNIT = f"(?:steps?|{'|'.join(UNITS)})"
DATE = r"(?:.*_)?(?:date|datetime|timestamp)|ds|time|datum"
STEP = rf"t|round|hour|time_?(?:id|idx|index|step)|(?:target_|forecast_)?(?:{_PERIOD})|yr"
CYCLE = "quarter|month|week|day|hour"
KNOWN_THROUGH = f"(?:cut_?off|last_observed|train_end|known_through){_WHEN}"
ISSUED = f"(?:issued?|made|(?:forecast_)?origin|as_?of|vintage){_WHEN}|reference_date|survey_(?:{_PERIOD})"
EITHER = f"forecast{_WHEN}"
"""Some give this name to the date of issue, and some to that of the outcome. Of two dates, the earlier is the issue."""
HORIZON = rf"(?:forecast_|prediction_)?(?:horizon|lead(?:_?time)?)(?:_{_UNIT})?|(?:n|h|step|\w+s)_ahead|days_out"
LEVEL = "quantile(?:_level)?"
MODEL = "model(?:_id|_name)?"
VALUE = "value|forecast|predicted|prediction"
CODE = r"(?:.*_)?(?:code|nbr)|is_.*|fold|window|doy|day_?of_?(?:week|year)|he|(?:settlement|fiscal)_.*|epi_?week|steps?"
BOOKKEEPING = r"(?:last_)?(?:updated?|modified|exported|loaded|downloaded)(?:_\w+)?"
BOUND = r"(?:.*_)?(?:(?:lower|upper|lwr|upr|lb|ub|lcl|ucl)(?:_.*|\d*)|(?:lo|hi|low|high)_?\d\d.*)|.+_(?:lo|hi|low|high)"
PARTS = {
    "quarter": ("quarter|qtr", r"q?[1-4]"),
    "month": ("month", r"\d\d?|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"),
    "week": ("(?:epi_?|iso_?)?week", r"\d\d?"),
    "day": ("day", r"\d\d?"),
    "day of the year": ("doy|day_?of_?year", r"\d{1,3}"),
    "hour": ("hour(?:_ending)?|he|(?:settlement_)?period", r"\d{1,4}"),
    "minute": ("minute", r"\d\d?"),
}
"""The parts of a date that may have columns of their own, with the pattern of the name and that of the cells."""
_AFTER_A_YEAR = (("month", "day"), ("day of the year",), ("week",), ("month",), ("quarter",))
_CLOCK = r"\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?"
_HUB_SERIES = ("target", "location", "age_group", "scenario_id")
_SINGLE = ("dated", "issued", "known_through", "horizon", "quantile", "expert_column", "value_column")


def is_named(name: str, pattern: str) -> bool:
    """Return whether a name fits a pattern, however it parts its words."""
    return bool(re.fullmatch(pattern, plain_name(name)))


def listed(names: Iterable[str], known: Iterable[str]) -> list[str]:
    """Split names that are joined by commas, unless one has a comma itself."""
    whole = set(map(tidy, known))
    return [part for name in names for part in ([name] if tidy(name) in whole else name.split(","))]


def is_hubverse(grid: Grid) -> bool:
    """Return whether the table has the columns of a hubverse model output."""
    return grid.has("output_type") and grid.has("output_type_id")


def from_flags(grid: Grid, flags: Roles) -> Roles:
    """Return the roles that the user named, with each column spelled as in the table."""
    names = [column.name for column in grid.columns]
    single: dict[str, Any] = {role: grid.find(name).name for role in _SINGLE if (name := getattr(flags, role))}
    named = [name for role, name in single.items() if role != "issued" or name != single.get("dated")]
    if len(set(named)) < len(named):
        raise InputError(f"The column '{max(named, key=named.count)}' is given two meanings. Give it one.")
    by = dict.fromkeys(grid.find(name).name for name in listed(flags.by, names))
    exclude = [grid.find(name).name if grid.has(name) else name for name in listed(flags.exclude, names)]
    return evolve(flags, by=tuple(name for name in by if name != single.get("quantile")), exclude=(*exclude,), **single)


def from_layout(grid: Grid, roles: Roles, free: Sequence[Column]) -> Roles:
    """Fill the open roles from Nixtla's columns or the hubverse's. Their dates of issue are known by name anyway."""
    names = {tidy(column.name): column.name for column in free if column.name not in roles.taken}
    if not is_hubverse(grid):
        is_panel = "unique_id" in names and (grid.has("ds") or grid.find("unique_id").text.is_duplicated().any())
        return _filled(roles, by=(names["unique_id"],) if is_panel else (), dated=names.get("ds"))
    if not roles.dated and "target_end_date" in names:
        roles = _filled(roles, dated=names["target_end_date"], dates_mark="end")
    has_quantiles = (grid.find("output_type").text.str.to_lowercase() == "quantile").all()
    return _filled(
        roles,
        by=tuple(names[name] for name in _HUB_SERIES if name in names),
        quantile=names.get("output_type_id") if has_quantiles else None,
        expert_column=names.get("model_id"),
        value_column=names.get("value") if "model_id" in names else None,
    )


def from_names(roles: Roles, free: Sequence[Column]) -> Roles:
    """Fill the open roles from the columns whose names and types say what they are. The dates come later."""

    def named(pattern: str, has_type: Callable[[Column], bool]) -> str | None:
        """Return the first free column with such a name and type."""
        fitting = (each for each in free if each.name not in roles.taken and is_named(each.name, pattern))
        return next((each.name for each in fitting if has_type(each)), None)

    if not roles.made:
        roles = evolve(roles, known_through=named(KNOWN_THROUGH, _may_be_time))
    if not roles.made:
        roles = evolve(roles, issued=named(ISSUED, _may_be_time))
    others = roles.taken - set(roles.by)  # Each horizon may also be a series.
    if any(is_named(each.name, "g") for each in free):  # Then h is the next letter of the alphabet.
        others |= {each.name for each in free if is_named(each.name, "h")}
    horizon = next((each.name for each in free if each.name not in others and _is_horizon(each)), None)
    roles = _filled(roles, horizon=horizon, quantile=named(LEVEL, _has_levels))
    numbers = [column.name for column in free if column.name not in roles.taken and is_forecast(column)]
    model = roles.expert_column or named(MODEL, lambda column: not column.is_numeric)
    value = roles.value_column or named(VALUE, is_forecast)
    if roles.expert_column or roles.value_column or (model and numbers == [value]):
        if not (model and value):
            raise InputError("A table with a row for each model takes both --expert-column and --value-column.")
        roles = evolve(roles, expert_column=model, value_column=value)
    return roles


def _filled(roles: Roles, **found: Any) -> Roles:
    """Return the roles with those that were open filled. Nothing is added to one that is already named."""
    return evolve(roles, **{role: name for role, name in found.items() if not getattr(roles, role)})


def is_forecast(column: Column) -> bool:
    """Return whether a column without a role is an expert: it holds numbers, and is no label and no bound."""
    return column.is_numeric and not (column.blank.all() or is_label(column) or is_named(column.name, BOUND))


def is_label(column: Column) -> bool:
    """Return whether a column is carried along: it holds text, or numbers that date, count or code the rows."""
    if not column.is_numeric or column.is_index or is_counter(column) or is_numeric_date(column):
        return True
    if is_named(column.name, LEVEL):
        return bool(column.is_number.any() and np.nanmax(column.numbers) < 1)
    if is_named(column.name, f"{CODE}|{HORIZON}|{ISSUED}|{KNOWN_THROUGH}") and _is_whole(column):
        return True
    return is_named(column.name, f"{DATE}|{STEP}") and _is_steps(column)


def _is_whole(column: Column) -> bool:
    """Return whether a column holds numbers, and only whole ones."""
    numbers = column.numbers[column.is_number]
    return column.is_numeric and numbers.size > 0 and bool((numbers == numbers.round()).all())


def _is_steps(column: Column) -> bool:
    """Return whether numbers can be times: whole unless named as dates, and in order or mostly evenly spaced."""
    numbers = column.numbers[np.isfinite(column.numbers)]
    if not numbers.size or (is_named(column.name, STEP) and not _is_whole(column)):
        return False
    moves, gaps = np.diff(numbers), np.diff(np.unique(numbers))
    if (moves >= 0).all() or (moves <= 0).all():
        return True
    return bool((gaps < 1.2 * gaps.min()).mean() > 0.5) or is_numeric_date(column)


def _may_be_time(column: Column) -> bool:
    """Return whether a column holds steps, or text with digits, which is then refused unless it reads as dates."""
    if column.is_numeric:
        return _is_whole(column) or _is_steps(column)
    return holds_dates(column) or bool(column.text.filter(~column.blank).str.contains(r"\d").all())


def _is_horizon(column: Column) -> bool:
    """Return whether a column says how far ahead: by its name, or by cells such as '3 wk ahead'."""
    if not column.is_numeric:
        is_duration = is_named(column.name, HORIZON) and _may_be_time(column) and not holds_dates(column)
        return is_duration or bool(column.text.str.contains(r"(?i)^\d+ ?[a-z]+ ahead\b").all())
    if is_named(column.name, "h") and _is_whole(column):  # An expert may be named so, so it must be small and repeat.
        return bool(column.numbers.min() >= 1 and column.numbers.max() <= len(column.blank) / 2 and _is_steps(column))
    return is_named(column.name, HORIZON) and (_is_whole(column) or "_" in plain_name(column.name))


def _has_levels(column: Column) -> bool:
    """Return whether a column holds several numbers between 0 and 1 that repeat."""
    levels = np.unique(column.numbers[column.is_number])
    return 1 < len(levels) <= max(2, len(column.blank) / 2) and levels[0] > 0 and levels[-1] < 1


def with_dates(table: Forecasts, free: Collection[str]) -> Forecasts:
    """Find the outcome's date, and the columns that complete it, among the `free` carried ones. Ask about a second."""
    roles = table.roles
    names = [name for name in table.unexplained if name in free and not is_named(name, BOOKKEEPING)]
    columns = {name: column_of(table, name)[1] for name in names}

    def dated_by(name: str, **more: Any) -> Forecasts:
        """Return the table with this column as its date."""
        others = {other: column for other, column in columns.items() if other != name}
        parts = roles.parts or (_parts(columns.get(name) or column_of(table, name)[1], others) if others else {})
        return evolve(table, roles=evolve(roles, dated=name, parts=parts, **more))

    if roles.dated and roles.made:
        return dated_by(roles.dated)
    dates = [name for name in (roles.dated, *names) if name and (name == roles.dated or holds_days(columns[name]))]
    steps = [name for name in names if name not in dates and _orders_the_rows(table, name)]
    steps.sort(key=lambda name: (is_named(name, f"{CYCLE}|{EITHER}"), not is_named(name, "target_.*")))
    years = [name for name in steps if _is_year(columns[name]) and not roles.dated]
    dates = dates or [*steps[:1], *(name for name in steps[1:] if is_named(name, EITHER))]
    if not dates:
        return dated_by(roles.made, issued=None, known_through=None) if roles.made else table
    if table.date_order == "unchecked" or len({*dates, *years[:1]}) == 1:
        return dated_by(dates[0])
    when = {name: _mean_time(table, name) for name in dates}
    # Beside a date, a year and its parts are that date's calendar, unless they lie later.
    if years and due_of(dated_by(years[0])).ticks.mean() > max(when.values()) + 7 * DAY:
        when[years[0]] = np.inf
    latest = roles.dated or max(when, key=lambda name: (len(table.values(name)[0]) > 1, when[name]))
    others = sorted((name for name in when if name != latest), key=when.__getitem__)
    if not others:
        return dated_by(latest)
    both = f"{table.places.source}: '{latest}' and '{others[0]}' both hold dates."
    if roles.made or when[others[0]] >= when[latest]:
        raise Question(
            f"{both} Name the outcome's with --dated, and --exclude the other.", dated=latest, exclude=others
        )
    if len(others) == 1 and is_named(others[0], EITHER):
        return dated_by(latest, issued=others[0])
    advice = "If the forecasts were made at the earlier, give it to --issued; if not, --exclude one."
    raise Question(f"{both} {advice}", dated=latest, issued=others[0])


def holds_days(column: Column) -> bool:
    """Return whether a column holds dates: as text, or as numbers that are named or spelled so."""
    if column.is_numeric and not (is_numeric_date(column) or is_named(column.name, f"{DATE}|{STEP}")):
        return False
    return holds_dates(as_time(column)) and not _is_year(column)


def _is_year(column: Column) -> bool:
    """Return whether a column is named as a year, and holds years."""
    return column.is_numeric and is_named(column.name, "(?:target_)?(?:year|yr)") and holds_dates(as_time(column))


def _orders_the_rows(table: Forecasts, name: str) -> bool:
    """Return whether a column holds steps in time. Hours or months that come round again order nothing."""
    _, column, rows = column_of(table, name)
    if _is_year(column):
        return True
    column, roles = as_time(column), table.roles
    if not (is_named(name, f"{DATE}|{STEP}|d") and column.is_numeric and _is_steps(column.take(rows))):
        return False
    if roles.made or not is_named(name, CYCLE):
        return True
    series = table.groups([*roles.by, roles.quantile, roles.horizon, roles.expert_column])
    order = np.argsort(series, kind="stable")
    steps = column.numbers[rows][order]
    falls = (steps[1:] < steps[:-1]) & (np.diff(series[order]) == 0)
    return not (falls.any() and (steps[1:][falls] == np.nanmin(steps)).all())


def _mean_time(table: Forecasts, name: str) -> float:
    """Return the mean of a column's dates, with each period at its last day, to tell which of two is the later."""
    grid, column, rows = column_of(table, name)
    found = last_days(as_time(column), moments(grid, as_time(column), table.date_order, False))[rows]
    return float(found[~np.isnat(found)].astype(float).mean()) if not np.isnat(found).all() else -np.inf


def _parts(dated: Column, others: dict[str, Column]) -> dict[str, str]:
    """Return the columns that complete a year or a day, by what they are. `target_month` goes with `target_year`."""
    prefix = re.sub("(?:year|yr)$", "", plain_name(dated.name)) if _is_year(dated) else ""
    found: dict[str, str] = {}
    for name, column in others.items():
        if column.text.str.contains(f"(?i)^{_CLOCK}$").all():
            found.setdefault("hour", name)
        for part, (pattern, cells) in PARTS.items():
            spelling = rf"(?i)^(?:{cells})(?:\.0)?$"
            if is_named(name, f"{prefix}(?:{pattern})") and column.text.str.contains(spelling).all():
                found.setdefault(part, name)
    if _is_year(dated):
        calendar = next((parts for parts in _AFTER_A_YEAR if found.keys() >= set(parts)), ())
        has_days = any(part.startswith("day") for part in calendar)
    else:
        calendar, has_days = (), holds_dates(as_time(dated)) and not has_clock(dated.text)
    clock = ("hour", "minute") if has_days and "hour" in found else ()
    return {part: found[part] for part in (*calendar, *clock) if part in found}


def described(table: Forecasts) -> dict[str, str]:
    """Return the role of each column, by its name, for the user to check."""
    roles, flags = table.roles, asdict(table.roles)
    words = ("date", "issued", "known through", "horizon", "quantile level", "names of the experts", "forecasts")
    shown = {table.outcome: "outcome"} | dict.fromkeys(table.experts, "expert") | dict.fromkeys(roles.by, "series")
    shown |= {flags[role]: word for role, word in zip(_SINGLE, words, strict=True) if flags[role] not in (None, *shown)}
    shown |= dict.fromkeys(roles.parts.values(), "date")
    shown |= {name: "carried along" for name in table.carried if name not in shown}
    return shown | {name: "not used" for name in table.unused if name not in shown}
