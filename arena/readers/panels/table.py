"""A table of forecasts once it is read."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl
from attrs import frozen

from arena.readers.panels.layout import Layout
from arena.readers.tables.cells import distinct
from arena.readers.tables.grid import Places


@frozen(eq=False)
class Forecasts:
    """`outcomes` is (rows,) and `advice` is (rows, experts), both NaN where blank.

    `carried` holds the other columns as written, in the table's order. `notes` tell what was set aside.
    """

    outcome: str
    outcomes: np.ndarray
    experts: tuple[str, ...]
    advice: np.ndarray
    carried: dict[str, tuple[str, ...]]
    layout: Layout
    places: Places
    notes: tuple[str, ...]

    @property
    def date(self) -> str | None:
        return self.layout.dated

    @property
    def unexplained(self) -> list[str]:
        """The carried columns that neither tell the rows apart nor were excluded."""
        return [name for name in self.carried if name not in (*self.layout.keys, *self.layout.exclude)]

    @property
    def labels(self) -> tuple[str, ...]:
        """Each row's date, or else its number from 1."""
        return labels_of(self.carried[self.date] if self.date else [""] * len(self.outcomes))

    def place(self, row: int, column: str | None = None) -> str:
        """Row `row`, counted from 0, as the user finds it: "load.csv, line 7, column 'gam'"."""
        return self.places.name(row, column)


def labels_of(dates: Sequence[str]) -> tuple[str, ...]:
    return tuple(dates) if all(dates) else tuple(date or str(number) for number, date in enumerate(dates, 1))


def codes_of(cells: Sequence[str] | pl.Series) -> np.ndarray:
    return distinct(pl.Series(cells, dtype=pl.String))[1]


def as_cells(text: pl.Series) -> tuple[str, ...]:
    """Equal cells share one string, since a panel repeats its names and dates."""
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
    """Each value's place among the distinct ones."""
    return np.searchsorted(pl.Series(values).unique().sort().to_numpy(), values)


def earlier_alike(groups: np.ndarray) -> np.ndarray:
    """For each row, how many rows before it are in its group."""
    order, counts = np.argsort(groups, kind="stable"), np.bincount(groups)
    found = np.empty(len(groups), np.int64)
    found[order] = np.arange(len(groups)) - np.repeat(np.cumsum(counts) - counts, counts)
    return found


def first_rows(groups: np.ndarray) -> np.ndarray:
    """The first row of each group."""
    return np.unique(groups, return_index=True)[1]
