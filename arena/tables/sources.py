"""From a path or a frame to the grid that holds its table."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from attrs import evolve

from arena.errors import InputError, printable
from arena.files import decoded, gunzipped, read_bytes
from arena.tables.cells import read_column
from arena.tables.delimited import read_delimited
from arena.tables.frames import read_frame
from arena.tables.grid import MAX_BYTES, Grid, IsWanted
from arena.tables.layout import cut_table, find_header, rows_naming, without_empty_rows
from arena.tables.parquet import read_parquet
from arena.tables.workbook import read_workbook

_GZIP, _ZIP, _OLD_EXCEL = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def open_grid(
    source: Any, sheet: str | None, is_wanted: IsWanted, notes: list[str], encoding: Any = None, missing: Any = None
) -> Grid:
    """Read a path or a frame into a grid. `is_wanted` chooses among a workbook's sheets and a text's separators."""
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        name = printable(path.name)
        try:
            content = read_bytes(path, MAX_BYTES)
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
        if content.startswith(_GZIP):
            content = gunzipped(content, name, MAX_BYTES)
        if content.startswith((_ZIP, _OLD_EXCEL)):
            grid = read_workbook(content, name, sheet, is_wanted, notes)
        elif sheet is not None:
            raise InputError(f"{name} has no sheets: it is not an xlsx workbook.")
        elif content.startswith(b"PAR1") or path.suffix.lower() in (".parquet", ".pq"):
            grid = read_parquet(content, name, notes)
        else:
            texts = [decoded(content, name, encoding, notes)]
            del content  # With the pop, this leaves one copy of a large file.
            grid = read_delimited(texts.pop(), name, is_wanted, notes)
    else:
        grid = read_frame(source)
    if missing is None:
        return grid
    words = read_column(pl.Series(np.array(missing, dtype=str, ndmin=1)))
    return evolve(grid, columns=[column.without(words) for column in grid.columns])


def open_table(source: Any, name: str | None, notes: list[str], *, sheet: Any, encoding: Any, missing: Any) -> Grid:
    """Read a table with a header, which is looked for by the `name` of one column, without the text round it."""

    def is_wanted(grid: Grid) -> bool:
        """Return whether a grid has that name, and several columns of numbers."""
        has_name = name is None or bool(rows_naming(grid, name))
        return has_name and sum(bool(column.is_number.any()) for column in grid.columns) > 1

    grid = open_grid(source, sheet, is_wanted, notes, encoding, missing)
    if grid.is_named:
        return grid
    grid = without_empty_rows(grid)
    header = find_header(grid, name)
    grid = cut_table(grid, header, header + 1, notes)
    grid = grid.without(np.flatnonzero(np.all([column.blank for column in grid.columns], axis=0)))
    if not len(grid):
        raise InputError(f"{grid.places.source} has no rows of data.")
    return grid
