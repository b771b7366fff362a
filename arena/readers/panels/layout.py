"""The columns that say which forecast a row holds: of what series, made when, and for what date."""

import re
from collections.abc import Sequence

import numpy as np
from attrs import evolve, frozen

from arena.errors import InputError, unknown
from arena.readers.tables.cells import Column
from arena.readers.tables.counters import is_numeric_date
from arena.readers.tables.dates import holds_dates, moments
from arena.readers.tables.grid import Grid
from arena.readers.tables.layout import tidy

ISSUE = (
    r"cut_?off(?:_date)?|issued?(?:_?(?:at|on|date|time))?|(?:forecast_)?origin(?:_date|_time)?|forecast_(?:date|time)"
    r"|as_?of(?:_date)?|(?:made|created)(?:_at|_on)?|reference_date|(?:run|init)_?(?:date|time)|vintage|last_observed"
)
HORIZON = r"(?:forecast_)?horizon|f?h|lead(?:_?time)?|(?:step|day|week|month|hour)s?_ahead"
_STEP = r"t|time|step|period|round|target|day|week"
SEVERAL = (
    "If the table holds several series, name their columns with --by; several horizons, the date of issue with "
    "--issued; quantiles, their level with --quantile; a row for each model, give --expert-column and --value-column."
)


@frozen
class Layout:
    """Names of columns, as the flags of the same names give them. The reader fills in what a table shows."""

    by: tuple[str, ...] = ()
    issued: str | None = None
    dated: str | None = None
    quantile: str | None = None
    per_horizon: bool = False
    exclude: tuple[str, ...] = ()
    expert_column: str | None = None
    value_column: str | None = None
    horizon: str | None = None
    """A column that counts the steps ahead. It has no flag."""

    @property
    def keys(self) -> list[str]:
        """The columns that tell one row from another."""
        return list(dict.fromkeys(filter(None, (*self.by, self.quantile, self.horizon, self.issued, self.dated))))

    @property
    def is_one_run_of_dates(self) -> bool:
        return not (self.by or self.issued or self.quantile or self.per_horizon)


def is_named(column: Column, pattern: str) -> bool:
    return bool(re.fullmatch(pattern, re.sub(r"[ .-]", "_", column.name.lower())))


def has_column(table: Grid, name: str) -> bool:
    return any(tidy(column.name) == tidy(name) for column in table.columns)


def find(table: Grid, name: str) -> Column:
    found = [column for column in table.columns if column.name == name]
    found = found or [column for column in table.columns if tidy(column.name) == tidy(name)]
    if not found:
        names = [column.name for column in table.columns if column.name]
        raise InputError(f"{table.places.source}: {unknown('column', name, names)}")
    if len(found) > 1:
        raise InputError(f"{table.places.source} has {len(found)} columns named '{name}'. Rename one.")
    return found[0]


def listed(names: Sequence[str], known: Sequence[str]) -> list[str]:
    """Names may be joined by commas, unless one has a comma itself."""
    whole = set(map(tidy, known))
    return [part for name in names for part in ([name] if tidy(name) in whole else name.split(","))]


def as_in_table(table: Grid, layout: Layout) -> Layout:
    """With the table's own spelling of each name, and with statsforecast's columns where it has them."""
    by = listed(layout.by, [column.name for column in table.columns])
    usual = {name for name in ("unique_id", "cutoff") if has_column(table, name) and has_column(table, "ds")}
    if has_column(table, "unique_id") and find(table, "unique_id").text.n_unique() < len(table):
        usual.add("unique_id")
    usual -= set(map(tidy, listed(layout.exclude, ())))
    given = {
        "issued": layout.issued or ("cutoff" if "cutoff" in usual else None),
        "dated": layout.dated or ("ds" if usual and has_column(table, "ds") else None),
        "quantile": layout.quantile,
        "expert_column": layout.expert_column,
        "value_column": layout.value_column,
    }
    if (layout.expert_column is None) != (layout.value_column is None):
        raise InputError("A table with a row for each model takes both --expert-column and --value-column.")
    names = {role: name and find(table, name).name for role, name in given.items()}
    by = [find(table, name).name for name in [*(usual & {"unique_id"}), *by]]
    if len(set(named := list(filter(None, names.values())))) < len(named):
        raise InputError(f"The column '{max(named, key=named.count)}' is given two meanings. Give it one.")
    return evolve(layout, by=tuple(name for name in dict.fromkeys(by) if name != names["quantile"]), **names)  # type: ignore[arg-type]


def with_dates(table: Grid, layout: Layout, carried: Sequence[Column], order: str | None) -> Layout:
    """Find the date of the outcome, the date of issue and the horizon among the carried columns."""
    free = [column for column in carried if column.name not in (*layout.exclude, layout.quantile, layout.issued)]
    horizons = (c.name for c in free if is_named(c, HORIZON) and c.is_number.all() and not (c.point % 1).any())
    layout = evolve(layout, horizon=next(horizons, None))
    free = [column for column in free if column.name not in (*layout.by, layout.horizon, layout.expert_column)]
    if layout.dated and layout.issued:
        return layout
    dates = [column for column in free if holds_dates(column)]
    if not dates:
        has_issue = layout.issued or any(is_named(column, ISSUE) and column.is_numeric for column in free)
        numbers = [column for column in free if column.is_numeric and column.is_number.any()]
        dates = [c for c in numbers if is_numeric_date(c) or (has_issue and is_named(c, f"{_STEP}|{ISSUE}"))]
    dated = find(table, layout.dated) if layout.dated else _latest(table, dates, order)
    if dated is None and layout.issued:
        raise InputError(f"{table.places.source}: name the column with the date of each outcome, with --dated.")
    if dated is None or layout.issued or order == "unchecked":
        return evolve(layout, dated=dated.name if dated else None)
    for column in free:
        if is_named(column, ISSUE) and column not in (dated, *dates) and column.text.str.contains(r"^\d").all():
            raise table.error(
                0, column, "is not a date like those of the outcomes. Rewrite the column, or --exclude it."
            )
    others = [column for column in dates if column is not dated and column.is_numeric == dated.is_numeric]
    return evolve(layout, dated=dated.name, issued=_issue_among(table, others, dated, order))


def _latest(table: Grid, dates: list[Column], order: str | None) -> Column | None:
    """An outcome is not known before the latest of its row's dates."""
    dates = [column for column in dates if not is_named(column, ISSUE)] or dates
    dates = [column for column in dates if column.text.n_unique() > 1] or dates
    if len(dates) < 2 or dates[0].is_numeric or order == "unchecked":
        return next(iter(dates), None)
    first = moments(table, dates[0], order, [])
    return max(
        dates, key=lambda column: np.nansum((moments(table, column, order, []) - first) / np.timedelta64(1, "s"))
    )


def _issue_among(table: Grid, others: list[Column], dated: Column, order: str | None) -> str | None:
    """An earlier date whose name says so. Any other that would hold outcomes back, were it the issue, is refused."""
    if not others:
        return None
    due = moments(table, dated, order, [])
    earlier = {c: made for c in others if ((made := moments(table, c, order, [])) <= due).mean() > 0.5}
    if named := [column for column in earlier if is_named(column, ISSUE)]:
        return min(named, key=lambda column: np.nansum((earlier[column] - due) / np.timedelta64(1, "s"))).name
    calendar = np.unique(due)
    previous = calendar[np.maximum(np.searchsorted(calendar, due) - 1, 0)]
    for column, made in earlier.items():
        is_its_day = (made == due.astype("datetime64[D]")).all() or (made == due.astype("datetime64[M]")).all()
        if not (column.is_numeric or is_its_day) and ((made < previous) & (previous < due)).any():
            raise InputError(
                f"{table.places.source}: '{column.name}' is earlier than '{dated.name}'. If the forecasts were made "
                f"then, give --issued {column.name}, so that none learns from a later outcome. If not, --exclude it."
            )
    return None
