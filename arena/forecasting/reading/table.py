"""A table of forecasts once it is read, and the means to group its rows."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from attrs import field, frozen

from arena.tables.cells import distinct
from arena.tables.grid import Places


@frozen
class Roles:
    """The columns that say which forecast a row holds. Each field but `parts` is a flag of `arena combine`."""

    by: tuple[str, ...] = ()
    dated: str | None = None
    parts: dict[str, str] = field(factory=dict)
    """The columns that complete `dated`, such as a month or an hour, by what they are."""
    dates_mark: str | None = None
    issued: str | None = None
    known_through: str | None = None
    horizon: str | None = None
    per_horizon: bool = False
    quantile: str | None = None
    expert_column: str | None = None
    value_column: str | None = None
    exclude: tuple[str, ...] = ()

    @property
    def made(self) -> str | None:
        """Return the column that says what a forecast knew. A table has `issued` or `known_through`, or neither."""
        return self.issued or self.known_through

    @property
    def sources(self) -> list[str]:
        """Return the columns that tell one series of outcomes from another. A horizon does not."""
        return [name for name in self.by if name != self.horizon]

    @property
    def keys(self) -> list[str]:
        """Return the columns that tell one forecast from another."""
        names = (*self.by, self.quantile, self.horizon, self.made, self.dated, *self.parts.values())
        return list(dict.fromkeys(name for name in names if name))

    @property
    def taken(self) -> set[str | None]:
        """Return the columns that have a role, or were excluded from having one."""
        return {*self.keys, self.expert_column, self.value_column, *self.exclude}


@frozen(eq=False)
class Forecasts:
    """A table with a column for each expert. `outcomes` is (rows,) and `advice` is (rows, experts), NaN where blank."""

    outcome: str
    outcomes: np.ndarray
    experts: tuple[str, ...]
    advice: np.ndarray
    carried: dict[str, tuple[str, ...]]
    """The columns of labels and dates, as written."""
    unused: tuple[str, ...]
    """The names of the numeric columns that are neither experts nor carried."""
    roles: Roles
    date_order: str | None
    """The value of --dates."""
    places: Places
    notes: tuple[str, ...]

    def __len__(self) -> int:
        """Return the number of rows."""
        return len(self.outcomes)

    @property
    def unexplained(self) -> list[str]:
        """Return the carried columns that have no role, and were not excluded."""
        return [name for name in self.carried if name not in self.roles.taken]

    @property
    def labels(self) -> tuple[str, ...]:
        """Return each row's date, or else its number from 1."""
        dates = self.carried[self.roles.dated] if self.roles.dated else ("",) * len(self)
        return dates if all(dates) else tuple(date or str(number) for number, date in enumerate(dates, 1))

    @cached_property
    def cache(self) -> dict[tuple[str, str], Any]:
        """Hold what has been read from the carried columns, by its kind and the column's name."""
        return {}

    def values(self, name: str) -> tuple[pl.Series, np.ndarray]:
        """Return a carried column's distinct cells, and each row's place among them."""
        if ("values", name) not in self.cache:
            self.cache["values", name] = distinct(pl.Series(self.carried[name], dtype=pl.String))
        return self.cache["values", name]

    def groups(self, names: Iterable[str | None], *more: np.ndarray) -> np.ndarray:
        """Number the rows so that those are equal which agree in these carried columns and in `more`."""
        return groups_of([*(self.values(name)[1] for name in names if name), *more], len(self))

    def varies(self, name: str, groups: np.ndarray) -> bool:
        """Return whether a carried column has several values in one of these groups of rows."""
        codes = self.values(name)[1]
        return bool((codes != least_in_group(codes, groups)).any())


def as_cells(text: pl.Series) -> tuple[str, ...]:
    """Return a column as a tuple in which equal cells share one string, since a panel repeats its names and dates."""
    values, places = distinct(text)
    return tuple(np.array(values.to_list(), object)[places].tolist())


def groups_of(columns: Iterable[np.ndarray], rows: int) -> np.ndarray:
    """Number the combinations of values from 0, in their order.

    >>> groups_of([np.array([5, 2, 5, 5]), np.array([0.5, 0.5, 0.1, 0.5])], 4).tolist()
    [2, 0, 1, 2]
    """
    groups = np.zeros(rows, np.int64)
    for column in columns:
        groups = ranks_of(groups * rows + ranks_of(column)) if groups.any() else ranks_of(column)
    return groups


def ranks_of(values: np.ndarray) -> np.ndarray:
    """Return each value's place among the distinct ones."""
    return np.searchsorted(pl.Series(values).unique().sort().to_numpy(), values)


def earlier_alike(groups: np.ndarray) -> np.ndarray:
    """Return, for each row, how many rows before it are in its group."""
    order, counts = np.argsort(groups, kind="stable"), np.bincount(groups)
    found = np.empty(len(groups), np.int64)
    found[order] = np.arange(len(groups)) - np.repeat(np.cumsum(counts) - counts, counts)
    return found


def first_rows(groups: np.ndarray) -> np.ndarray:
    """Return the first row of each group."""
    return np.unique(groups, return_index=True)[1]


def least_in_group(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return, for each row, the least value in its group."""
    least = np.full(groups.max() + 1, values.max())
    np.minimum.at(least, groups, values)
    return least[groups]
