"""One player's table of a game: a row for each action of player 1, and a column for each of player 2."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl
from attrs import evolve

from arena.errors import InputError
from arena.tables.cells import Column
from arena.tables.grid import Grid
from arena.tables.layout import without_empty_rows
from arena.tables.losses import (
    cut_numbers,
    every_number,
    find_numbers,
    has_numbers,
    is_remarks,
    numbered,
    refuse_totals,
)
from arena.tables.not_data import is_counter
from arena.tables.sources import open_grid

_FRACTION = r"^([+-]?[0-9]+) ?/ ?(0*[1-9][0-9]*)$"
_CORNER = r"(?i)|.*\\.*|(?:actions?|strateg(?:y|ies)|name|label|player ?1)(?: ?/.*)?|rows? ?/.*"
"""What may stand above the labels of the rows."""
_PAIR = r"^[(\[]?\s*[-+\u2212]?[\d./]+\s*,\s*[-+\u2212]?[\d./]+\s*[)\]]?$"


class GameTable(NamedTuple):
    """One player's numbers, the names of the actions, and notes on how the file was read."""

    numbers: np.ndarray
    actions: tuple[tuple[str, ...], tuple[str, ...]]
    """The labels of the rows and of the columns, where the file has them."""
    notes: list[str]


def read_game_table(path: str, decimal: str | None = None, encoding: str | None = None) -> GameTable:
    """Read a game's table, with or without a header, labels of the rows and columns of remarks."""
    notes: list[str] = []
    table = open_grid(path, None, has_numbers, notes, encoding)
    table = evolve(table, columns=[_with_fractions(column) for column in table.columns])
    if decimal is None:
        _refuse_pairs(table)
    skipped = []
    if not table.is_named:
        grid = without_empty_rows(table)
        header, first = find_numbers(grid)
        if header is None and _has_numbers_for_labels(grid, first):
            header, first = first, first + 1
        if header is not None:
            skipped.append(f"{grid.places.row(header)} as the header")
        table = cut_numbers(grid, header, first, notes)
    refuse_totals(table)
    remarks = [column for column in table.columns[1:] if is_remarks(column)]
    table = evolve(table, columns=[column for column in table.columns if column not in remarks])
    notes += [f"Column '{column.name}' holds no numbers, and was passed over." for column in remarks]
    columns = numbered(table.columns)
    labels: tuple[str, ...] = ()
    is_headed = any(column.name for column in table.columns)
    if len(columns) > 1 and _labels_the_rows(table, is_headed):
        labels = tuple(columns.pop(0).text)
        skipped.append("the first column as labels")
    if is_headed and not all(column.name for column in table.columns[-len(columns) :]):
        raise InputError(
            f"{table.places.source}: some columns have no header. If each outcome has a cell for each player, give "
            "each a file: matrix:path=FILE,second=FILE. If not, name every column."
        )
    for name in (column.name for column in columns if not labels and re.fullmatch(_CORNER, column.name)):
        raise InputError(f"{table.places.source}: if column '{name}' labels the rows, put it first. If not, rename it.")
    numbers = every_number(table, columns, decimal)
    taken = " and ".join(skipped) or "every row as an action"
    notes.append(f"Read a game of {len(numbers)} by {len(columns)} actions, taking {taken}.")
    return GameTable(numbers, (labels, tuple(column.name for column in columns) if is_headed else ()), notes)


def _with_fractions(column: Column) -> Column:
    """Return the column with cells such as 1/3 read as numbers."""
    above, below = column.text.str.extract_groups(_FRACTION).struct.unnest().cast(pl.Float64)
    values = (above / below).to_numpy()
    point, comma = (np.where(np.isnan(values), other, values) for other in (column.point, column.comma))
    return evolve(column, point=point, comma=comma)


def _refuse_pairs(grid: Grid) -> None:
    """Refuse cells that hold both players' numbers, as a textbook writes them. 3,5 may also have a decimal comma."""
    pairs = np.array([column.text.str.contains(_PAIR).to_numpy() for column in grid.columns])
    if pairs.sum() < 2:
        return
    block = np.ix_(pairs.any(axis=1), pairs.any(axis=0))
    others = np.array([column.is_number for column in grid.columns]) & ~pairs
    if pairs[block].all() and not others[1:, 1:].any() and not (others.any() and grid.written()[0, 0]):
        column, row = np.argwhere(pairs)[0]
        raise grid.error(
            row,
            numbered(grid.columns)[column],
            "may hold a number for each player. Give each a file: matrix:path=FILE,second=FILE. "
            "If it has a decimal comma, write matrix:path=FILE,decimal=comma.",
        )


def _has_numbers_for_labels(grid: Grid, row: int) -> bool:
    """Return whether a row of numbers is a header: words, a count or the same labels stand below its corner."""
    labels, *others = (column for column in grid.columns if (column.text != "").any())
    across, down = [column.text[row] for column in others], labels.text[row + 1 :].to_list()
    if not re.fullmatch(_CORNER, labels.text[row]) or len(across) < 2 or len(down) < 2:
        return False
    counts = ([str(start + n) for n in range(max(len(across), len(down)))] for start in (0, 1))
    is_counted = any(count[: len(across)] == across and count[: len(down)] == down for count in counts)
    return bool(labels.text[row]) or is_counted or across == down or bool(labels.is_word[row + 1 :].all())


def _labels_the_rows(table: Grid, is_headed: bool) -> bool:
    """Return whether the first column holds the names of player 1's actions, and refuse it where that is unclear."""
    column = table.columns[0]
    is_corner = is_headed and re.fullmatch(_CORNER, column.name)
    if column.is_index or is_corner or column.text.str.contains(r"^\W*\p{L}").all():
        return not column.blank.all() or not column.name
    if len(table) > 1 and (np.diff(column.point) == 1).all() and is_counter(column):
        raise InputError(
            f"{table.places.source}: column '{column.name}' may number the rows. "
            "If it does, empty its header; if it is an action, rename it."
        )
    steps = np.diff(column.point)
    if is_headed and len(table.columns) == len(table) + 1 > 3 and (steps == steps[0]).all() and steps[0] > 0:
        raise InputError(
            f"{table.places.source}: column '{column.name}' rises evenly beside a square table, as labels would. "
            "If it holds labels, empty its header; if it is an action, delete the row of headers."
        )
    return False
