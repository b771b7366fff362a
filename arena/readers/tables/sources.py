"""From a path or a frame to the grid that holds its table."""

import os
from collections.abc import Callable
from pathlib import Path

import polars as pl

from arena.errors import InputError
from arena.readers.tables.delimited import read_delimited
from arena.readers.tables.frames import read_frame
from arena.readers.tables.grid import Grid, check_bytes, check_size, option
from arena.readers.tables.workbook import read_sheets


def open_grid(source: object, sheet: str | None, is_wanted: Callable[[Grid], bool], notes: list[str]) -> Grid:
    """Read a source. Of several sheets, exactly one must be wanted, unless `sheet` names it."""
    if not isinstance(source, str | os.PathLike):
        return read_frame(source)
    path = Path(source).expanduser()
    suffix = path.suffix.lower()
    try:
        check_bytes(path.name, path.stat().st_size)
        if suffix in (".xlsx", ".xlsm"):
            return _choose_sheet(path, read_sheets(path, sheet), is_wanted, notes)
        if sheet is not None:
            raise InputError(f"{path.name} has no sheets: it is not an xlsx workbook.")
        if suffix in (".xls", ".xlsb", ".ods", ".numbers"):
            raise InputError(f"{path.name}: {suffix} files are not read. Save it as xlsx or CSV.")
        return _read_parquet(path) if suffix in (".parquet", ".pq") else read_delimited(path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None


def _read_parquet(path: Path) -> Grid:
    try:
        scan = pl.scan_parquet(path, glob=False)
        check_size(path.name, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        return read_frame(scan, path.name)
    except pl.exceptions.PolarsError:
        raise InputError(f"{path.name} is not a readable Parquet file.") from None


def _choose_sheet(path: Path, sheets: dict[str, Grid], is_wanted: Callable[[Grid], bool], notes: list[str]) -> Grid:
    if not sheets:
        raise InputError(f"{path.name} is empty.")
    wanted = [name for name, grid in sheets.items() if is_wanted(grid)]
    if len(wanted) > 1:
        raise InputError(
            f"{path.name} has such a table on several sheets: {', '.join(wanted)}. "
            f"Choose one, as with {option('sheet', wanted[0])}."
        )
    chosen = wanted[0] if wanted else max(sheets, key=lambda name: len(sheets[name]))
    if others := [name for name in sheets if name != chosen]:
        notes.append(f"Read the sheet '{chosen}', and not: {', '.join(others)}.")
    return sheets[chosen]
