"""From a path or a frame to the grid that holds its table."""

import io
import os
import struct
from collections.abc import Callable
from pathlib import Path

import polars as pl

from arena.errors import InputError, printable
from arena.readers.bounded import read_bytes
from arena.readers.tables.delimited import read_delimited
from arena.readers.tables.frames import read_frame
from arena.readers.tables.grid import MAX_BYTES, Grid, check_size, check_unpacked, option
from arena.readers.tables.unpacked import check_parquet, text_bytes
from arena.readers.tables.workbook import read_sheets


def open_grid(source: object, sheet: str | None, is_wanted: Callable[[Grid], bool], notes: list[str]) -> Grid:
    """Read a source. Of several sheets, exactly one must be wanted, unless `sheet` names it."""
    if not isinstance(source, str | os.PathLike):
        return read_frame(source)
    path = Path(source).expanduser()
    name, suffix = printable(path.name), path.suffix.lower()
    try:
        if suffix in (".xlsx", ".xlsm"):
            return _choose_sheet(name, read_sheets(read_bytes(path, MAX_BYTES), name, sheet), is_wanted, notes)
        if sheet is not None:
            raise InputError(f"{name} has no sheets: it is not an xlsx workbook.")
        if suffix in (".xls", ".xlsb", ".ods", ".numbers"):
            raise InputError(f"{name}: {suffix} files are not read. Save it as xlsx or CSV.")
        if suffix in (".parquet", ".pq"):
            return _read_parquet(read_bytes(path, MAX_BYTES), name)
        return read_delimited(path, name)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None


def _read_parquet(content: bytes, source: str) -> Grid:
    try:
        scan = pl.scan_parquet(io.BytesIO(content))
        check_size(source, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        check_parquet(content, source)
        frame = scan.collect()
    except (pl.exceptions.PolarsError, LookupError, struct.error):
        raise InputError(f"{source} is not a readable Parquet file.") from None
    check_unpacked(source, sum(map(text_bytes, frame)))
    return read_frame(frame, source)


def _choose_sheet(source: str, sheets: dict[str, Grid], is_wanted: Callable[[Grid], bool], notes: list[str]) -> Grid:
    if not sheets:
        raise InputError(f"{source} is empty.")
    wanted = [name for name, grid in sheets.items() if is_wanted(grid)]
    if len(wanted) > 1:
        raise InputError(
            f"{source} has such a table on several sheets: {', '.join(wanted)}. "
            f"Choose one, as with {option('sheet', wanted[0])}."
        )
    chosen = wanted[0] if wanted else max(sheets, key=lambda name: len(sheets[name]))
    if others := [name for name in sheets if name != chosen]:
        notes.append(f"Read the sheet '{chosen}', and not: {', '.join(others)}.")
    return sheets[chosen]
