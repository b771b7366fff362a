"""From a file or a frame to a table of forecasts, by way of the roles of its columns."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from attrs import evolve

from arena.errors import InputError, unknown
from arena.forecasting.reading import leak_checks, roles as naming
from arena.forecasting.reading.joining import with_cutoffs
from arena.forecasting.reading.long import widened
from arena.forecasting.reading.table import Forecasts, Roles, as_cells
from arena.forecasting.reading.times import times_of
from arena.tables.cells import Column, read_column
from arena.tables.dates import holds_dates, is_date
from arena.tables.grid import Grid, plain_label, tidy
from arena.tables.layout import rows_where
from arena.tables.not_data import without_totals
from arena.tables.numbers import to_numbers
from arena.tables.sources import open_table

HUB_OUTPUT_TYPES = ("quantile", "median", "mean")
"""The first of these that a hubverse table has is combined."""
HUB_OUTCOMES = ("observation", "oracle_value", "observed")
CODES_FOR_MISSING = (-999, -9999, -99999)
MOST_GAPS_NOTED = 4
Options = dict[str, Any]


def opened(source: object, options: Options, notes: list[str], is_first: bool = True) -> tuple[Grid, Grid | None]:
    """Open the table and any second one of outcomes, with only the rows that `where` keeps.

    What a named layout implies is added to `options`: the outcome, and the hubverse's kind of rows.
    """
    name, reading = options.get("outcome"), {key: options.get(key) for key in ("encoding", "missing")}
    grid = open_table(source, name, notes, sheet=options.get("sheet"), **reading)
    second = open_table(options["outcomes"], name, notes, sheet=None, **reading) if "outcomes" in options else None
    for column, _, _ in (condition.partition("=") for condition in options.get("where", ())):
        if is_first and not (second and second.has(column)):
            grid.find(column)
    grid, is_hubverse = rows_where(grid, options.get("where", ()), notes), naming.is_hubverse(grid)
    second = second and rows_where(second, options.get("where", ()), notes)
    if is_hubverse:
        kinds = grid.find("output_type").text.unique().str.to_lowercase()
        chosen = [f"output_type={kind}" for kind in HUB_OUTPUT_TYPES if kind in kinds][:1]
        options["where"] = tuple(dict.fromkeys([*options.get("where", ()), *chosen]))
        grid = rows_where(grid, chosen, notes)
    if name is None:
        usual = [*HUB_OUTCOMES, *(["value"] if second else [])] if is_hubverse else ["y"] if grid.has("ds") else []
        options["outcome"] = name = next(filter((second or grid).has, usual), None)
    if name is None:
        names = ", ".join(column.name for column in (second or grid).columns if column.is_numeric)
        elsewhere = "" if second else " If it is in another file, give that with --outcomes."
        raise InputError(f"Name the column of what was forecast with --outcome, among: {names:.300}.{elsewhere}")
    return grid, second


def spelled_as_before(grid: Grid, earlier: Forecasts) -> Grid:
    """Give the columns of new rows the letter case that they had in the earlier table."""
    names = {tidy(name): name for name in (earlier.outcome, *earlier.experts, *earlier.carried)}
    known = {earlier.outcome, *earlier.experts, *earlier.carried}
    columns = [
        column if column.name in known else evolve(column, name=names.get(tidy(column.name), column.name))
        for column in grid.columns
    ]
    return evolve(grid, columns=columns)


def holds_only_outcomes(grid: Grid, options: Options, earlier: Forecasts) -> bool:
    """Return whether new rows for an earlier table have outcomes, and no forecasts."""
    if not grid.has(options["outcome"]):
        return False
    if "expert_column" in options:
        return not grid.has(options["expert_column"])
    others = {*map(tidy, (options["outcome"], *earlier.carried, *naming.listed(options.get("exclude", ()), ())))}
    if "use" in options:
        return not any(map(grid.has, naming.listed(options["use"], earlier.experts)))
    free = [column for column in grid.columns if tidy(column.name) not in others]
    return not any(column.name in earlier.experts or naming.is_forecast(column) for column in free)


def read_forecasts(grid: Grid, options: Options, notes: list[str], earlier: Forecasts | None = None) -> Forecasts:
    """Read an opened table. In one that continues an `earlier` one, a column means what it meant there.

    >>> import polars as pl
    >>> frame = pl.DataFrame({"day": ["2024-05-01", "2024-05-02"], "Y": [3, 5], "a": [2.5, None]})
    >>> table = read_forecasts(opened(frame, options := {"outcome": "y"}, [])[0], options, [])
    >>> table.experts, table.advice.tolist(), table.labels
    (('a',), [[2.5], [nan]], ('2024-05-01', '2024-05-02'))
    """
    use, sure = options.get("use"), earlier.experts if earlier else ()
    grid = _with_every_column_named(grid, is_chosen=bool(use or options.get("value_column")))
    outcome = grid.find(options["outcome"]).name if grid.has(options["outcome"]) else options["outcome"]
    settled = {*sure, *(earlier.carried if earlier else ())}
    grid, roles = _with_roles(grid, outcome, options, settled, notes)
    experts, carried, unused = _sorted_columns(grid, outcome, roles, options, earlier)
    names, others = (tuple(column.name for column in columns) for columns in (experts, unused))
    # New rows may come without outcomes, unless a new column of numbers may be the outcome under another name.
    may_lack_outcomes = "outcomes" in options or (earlier and (roles.value_column or set(names) <= set(sure)))
    if may_lack_outcomes and (outcome == roles.value_column or not grid.has(outcome)):
        outcomes = np.full(len(grid), np.nan)
    else:
        outcomes = outcomes_in(grid, outcome, options.get("decimal"))
        _note_gaps(grid, [grid.find(outcome)], outcomes[:, None], notes)
    if all(column.blank.all() for column in experts) and not (earlier and experts):
        raise InputError(f"{grid.places.source} has no column of forecasts beside '{outcome}'.")
    advice = to_numbers(grid, experts, options.get("decimal"))
    _note_gaps(grid, experts, advice, notes)
    _note_columns(carried, roles, notes)
    cells = {column.name: as_cells(column.text) for column in carried}
    table = Forecasts(
        outcome, outcomes, names, advice, cells, others, roles, options.get("dates"), grid.places, (*notes,)
    )
    if roles.dated or not earlier:
        table = naming.with_dates(table, cells.keys() - settled)
    if ("issued" in options or "known_through" in options) and not table.roles.made:
        raise InputError(f"{grid.places.source}: name the column with the date of each outcome, with --dated.")
    if table.roles.known_through:
        table = with_cutoffs(table, earlier)
    if table.date_order != "unchecked":
        if table.roles.dated and times_of(table, table.roles.dated).has_unread:
            note = f"Some rows have no date in '{table.roles.dated}'. Each follows the row above it."
            table = evolve(table, notes=(*table.notes, note))
        leak_checks.ask_about_repeats(table, unused if use or roles.value_column else [*experts, *unused])
    if roles.expert_column:
        return widened(table, use, sure)
    if use is None:
        leak_checks.ask_about_experts(table, sure)
    return table


def _with_roles(grid: Grid, outcome: str, options: Options, settled: set[str], notes: list[str]) -> tuple[Grid, Roles]:
    """Return the rows of data, and the roles from flags, a layout and names. The `settled` columns get no new one."""
    flags = Roles(**{key: options[key] for key in attrs.fields_dict(Roles) if key in options})
    lacks_cutoffs = flags.known_through in settled and not grid.has(flags.known_through)
    absent = [name for name in flags.keys if name in settled and not grid.has(name) and name != flags.known_through]
    if absent:
        raise InputError(f"{grid.places.source} lacks the column '{absent[0]}', which tells the earlier rows apart.")
    roles = naming.from_flags(grid, evolve(flags, known_through=None) if lacks_cutoffs else flags)
    roles = evolve(roles, known_through=flags.known_through) if lacks_cutoffs else roles
    taken = settled | {grid.find(name).name for name in naming.listed(options.get("use", ()), ()) if grid.has(name)}
    if not ("outcomes" in options and naming.is_named(outcome, "value")):  # Both files may call their numbers so.
        taken.add(outcome)
    roles = naming.from_layout(grid, roles, [column for column in grid.columns if column.name not in taken])
    if "loss" in options and not flags.quantile and roles.quantile and grid.find(roles.quantile).text.n_unique() == 1:
        roles = evolve(roles, quantile=None, exclude=(*roles.exclude, roles.quantile))  # A median, under another loss.
    grid = _without_totals(grid, roles, options.get("last_row"), notes)
    roles = naming.from_names(roles, [column for column in grid.columns if column.name not in taken])
    if roles.quantile and (is_level := grid.find(roles.quantile).is_number).any():
        grid = grid.without(np.flatnonzero(~is_level), notes, "Left out, for lack of a quantile level")
    return grid, roles


def outcomes_in(grid: Grid, name: str, decimal: str | None) -> np.ndarray:
    """Read the column of outcomes, in which true and false, or yes and no, are 1 and 0."""
    column = grid.find(name)
    if not column.is_number.any():
        digits = column.text.str.replace("(?i)^(?:true|yes|t|y)$", "1").str.replace("(?i)^(?:false|no|f|n)$", "0")
        column = evolve(read_column(digits, name=column.name), blank=column.blank)
    return to_numbers(grid, [column], decimal)[:, 0]


def _with_every_column_named(grid: Grid, is_chosen: bool) -> Grid:
    """Name the columns that have no name. The first is an index, as pandas and R write it."""
    columns = []
    for number, column in enumerate(grid.columns, 1):
        name = column.name or ("index" if number == 1 and not grid.has("index") else f"column {number}")
        columns.append(evolve(column, name=name))
        if not column.name and number > 1 and not is_chosen and column.is_numeric and column.is_number.any():
            complaint = "is in a column without a name. Name the column, or choose the experts with --use."
            raise grid.error(int(column.is_number.argmax()), columns[-1], complaint)
    return evolve(grid, columns=columns)


def _without_totals(grid: Grid, roles: Roles, last_row: str | None, notes: list[str]) -> Grid:
    """Set rows of totals aside. A series or a model may well be named Total, and a dated row of a series is none."""
    if roles.by and roles.dated and last_row is None and is_date(grid.find(roles.dated).text.unique()).all():
        return grid
    others = [column for column in grid.columns if column.name not in (*roles.by, roles.expert_column)]
    kept = without_totals(evolve(grid, columns=others), last_row, notes).places.numbers
    return grid if len(kept) == len(grid) else grid.take(np.flatnonzero(np.isin(grid.places.numbers, kept)))


def _sorted_columns(
    grid: Grid, outcome: str, roles: Roles, options: Mapping[str, Any], earlier: Forecasts | None
) -> tuple[list[Column], list[Column], list[Column]]:
    """Return the experts, the columns that are carried along, and those that are not used."""
    names = [column.name for column in grid.columns]
    labels = roles.taken - {roles.value_column} | set(earlier.carried if earlier else ())
    labels |= {grid.find(name).name for each in options.get("where", ()) if grid.has(name := each.partition("=")[0])}
    is_elsewhere = earlier or "outcomes" in options
    if outcome in (*roles.keys, roles.expert_column) or (outcome == roles.value_column and not is_elsewhere):
        raise InputError(f"'{outcome}' is the outcome, so it cannot also be an expert or describe the rows.")
    if roles.value_column:
        experts = [grid.find(roles.value_column)]
    elif "use" in options:
        used = [grid.find(name) for name in naming.listed(options["use"], names) if not earlier or grid.has(name)]
        experts = [column for column in dict.fromkeys(used) if column.name not in roles.exclude]
        for column in experts:
            if column.name in (outcome, *roles.keys):
                raise InputError(f"'{column.name}' is the outcome or describes the rows, so it cannot be an expert.")
    else:
        sure = earlier.experts if earlier else ()
        free = [column for column in grid.columns if column.name != outcome and column.name not in labels]
        experts = [column for column in free if column.name in sure or naming.is_forecast(column)]
    for name in roles.exclude:
        if name not in names and not (is_elsewhere or roles.value_column):
            raise InputError(f"{grid.places.source}: {unknown('column', name, names)}")
    chosen = set(experts)
    rest = [column for column in grid.columns if column.name != outcome and column not in chosen]
    carried = [column for column in rest if column.name in labels or naming.is_label(column)]
    for name, count in Counter(column.name for column in (*experts, *carried)).items():
        if count > 1:
            raise InputError(f"{grid.places.source} has {count} columns named '{name}'. Rename one.")
    return experts, carried, [column for column in rest if column not in carried]


def _note_columns(carried: Sequence[Column], roles: Roles, notes: list[str]) -> None:
    """Note the columns that may have been meant as experts or as dates."""
    for column in carried:
        if column.is_numeric or column.name in roles.taken or holds_dates(column):
            continue
        if naming.is_named(column.name, naming.DATE) and not column.text.str.contains(r"^\d\d?:").all():
            notes.append(f"The dates in '{column.name}' are in no known form, so their order is unchecked.")
        elif column.is_number.any() or column.text.str.contains(r"^(?:\W*|[A-Z]{3} )\d").any():
            notes.append(f"Column '{column.name}' has numbers among its text, but is not an expert.")


def _note_gaps(grid: Grid, columns: Sequence[Column], values: np.ndarray, notes: list[str]) -> None:
    """Note the blanks in columns of numbers, and numbers that often stand for one."""
    gapped = sum(bool(column.blank.any()) for column in columns)
    if gapped > MOST_GAPS_NOTED:
        notes.append(f"{gapped} of the {len(columns)} experts have blanks, where they sleep.")
    for column, cells in zip(columns, values.T, strict=True):
        if column.blank.any() and gapped <= MOST_GAPS_NOTED:
            notes.append(f"Column '{column.name}' is blank on {grid.places.rows(np.flatnonzero(column.blank))}.")
        coded = np.flatnonzero(np.isin(cells, CODES_FOR_MISSING))
        if coded.size and coded.size == np.sum(cells < 0):
            notes.append(
                f"Column '{column.name}' has {cells[coded[0]]:.0f} on {grid.places.rows(coded)}, which was "
                "read as a number. If it stands for a missing value, give it to --missing."
            )


def nearly_alike(kind: str, names: Iterable[str]) -> list[str]:
    """Return a note on the first two names that may be one name, typed in two ways.

    >>> nearly_alike("series", ["Oslo", "06", "6", "oslo"])
    ["The series '06' and '6' are kept apart. If they are one, spell them alike."]
    """
    seen: dict[str, str] = {}
    for name in names:
        if (first := seen.setdefault(plain_label(name).rstrip("."), name)) != name:
            return [f"The {kind} {first!r} and {name!r} are kept apart. If they are one, spell them alike."]
    return []
