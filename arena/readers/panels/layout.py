"""The columns that say which forecast a row holds: of what series, made when, and for what date."""

import re
from collections.abc import Sequence

from attrs import evolve, field, frozen

from arena.errors import InputError, unknown
from arena.readers.tables.cells import Column
from arena.readers.tables.grid import Grid, option
from arena.readers.tables.layout import tidy

CLOCK = r"(?:utc|gmt|local)"
ISSUE = (
    r"(?:cut_?off(?:_date)?|issued?(?:_?(?:at|on|date|time))?|(?:forecast_)?origin(?:_date|_time)?|forecast_(?:date|time)"
    r"|as_?of(?:_date)?|(?:made|created)(?:_at|_on)?|reference_date|(?:run|init)_?(?:date|time)|vintage|last_observed"
    rf"|(?:origin|cutoff|issue)_(?:step|period|day|week|month|quarter|year)|train_end)(?:_{CLOCK})?"
)
UNITS = {
    "minute": r"min(?:ute)?s?",
    "hour": r"h(?:(?:ou)?rs?)?",
    "day": r"d(?:ays?)?",
    "week": r"w(?:(?:ee)?ks?)?",
    "month": r"months?",
    "quarter": r"quarters?",
    "year": r"years?",
}
_ANY_UNIT = rf"(?:steps?|{'|'.join(UNITS.values())})"
HORIZON = (
    rf"(?:(?:forecast|fcst|prediction)_?)?(?:horizon|lead)(?:_?time)?(?:_?(?:in_)?{_ANY_UNIT})?|f?h"
    rf"|(?:n_|{_ANY_UNIT}_)?ahead|(?:day|week|month)s_out|forecast_(?:step|hour)"
)
LEVEL = r"quantile(?:_level)?|q|tau|alpha|level|prob(?:ability)?|percentile|output_type_id"
SEVERAL = (
    "If the table holds several series, name their columns with --by; several horizons, the date of issue with "
    "--issued, or else give --per-horizon; quantiles, their level with --quantile; a row for each model, give "
    "--expert-column and --value-column."
)
AS_THEY_COME = f"To take the rows as they come, give {option('dates', 'unchecked')}."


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
    parts: dict[str, str] = field(factory=dict)
    """The columns that complete `dated`, such as a month or an hour, by what they are. They have no flag."""

    @property
    def keys(self) -> list[str]:
        """The columns that tell one row from another."""
        return list(
            dict.fromkeys(
                filter(None, (*self.by, self.quantile, self.horizon, self.issued, self.dated, *self.parts.values()))
            )
        )

    @property
    def is_one_run_of_dates(self) -> bool:
        return not (self.by or self.issued or self.quantile or self.per_horizon)


def with_spaces(name: str) -> str:
    """
    >>> with_spaces("HoursAhead")
    'Hours Ahead'
    """
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)


def is_named(column: Column | str, pattern: str) -> bool:
    """The pattern is in lower case, with _ between words, however the name parts them."""
    name = column if isinstance(column, str) else column.name
    spellings = (name, with_spaces(name))
    return any(re.fullmatch(pattern, "_".join(re.findall(r"[^ .()\[\]-]+", each.lower()))) for each in spellings)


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
        "horizon": None if layout.horizon in layout.exclude else layout.horizon,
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
