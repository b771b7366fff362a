"""An xlsx workbook. A formula gives its saved value, and an error cell is blank."""

import io
import re
import warnings
import zipfile
from collections import defaultdict
from typing import Any

import numpy as np
import polars as pl

from arena.errors import InputError, unknown
from arena.tables.cells import read_column
from arena.tables.frames import cell_text, without_midnight
from arena.tables.grid import Grid, IsWanted, Places, Question, check_size, check_unpacked, option

_FORMULA = re.compile(rb' r="([A-Z]+)\d+"[^<>]*>\s*<f\b(?:[^<]*</f>|[^<>]*/>)\s*<v>([^<]*)<')


def read_workbook(content: bytes, source: str, sheet: str | None, is_wanted: IsWanted, notes: list[str]) -> Grid:
    """Read the sheet asked for, or else the only visible one that is wanted."""
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive, warnings.catch_warnings(action="ignore"):
            check_unpacked(source, sum(part.file_size for part in archive.infolist()))
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            if sheet is not None and sheet.lower() not in map(str.lower, book.sheetnames):
                raise unknown("sheet", sheet, book.sheetnames)
            asked = [s for s in book if (s.title.lower() == sheet.lower() if sheet else s.sheet_state == "visible")]
            grids = {s.title: grid for s in asked if (grid := _read_sheet(s, archive, source))}
    except (InputError, MemoryError):
        raise
    except Exception:  # openpyxl has no error of its own for a damaged file.
        raise InputError(f"{source} is not a readable xlsx workbook. Save it as xlsx or CSV.") from None
    if not grids:
        raise InputError(f"{source} is empty, or in Excel's Strict format, which is not read.")
    wanted = [name for name, grid in grids.items() if is_wanted(grid)]
    if len(wanted) > 1:
        repair = f"Choose one, as with {option('sheet', wanted[0])}."
        raise Question(f"{source} has such a table on several sheets: {', '.join(wanted)}. {repair}", sheet=wanted[0])
    chosen = wanted[0] if wanted else max(grids, key=lambda name: len(grids[name]))
    if others := [name for name in grids if name != chosen]:
        notes.append(f"Read the sheet '{chosen}', and not: {', '.join(others)}.")
    return grids[chosen]


def _read_sheet(sheet: Any, archive: zipfile.ZipFile, source: str) -> Grid:
    """Read one sheet's cells, with remarks on its hidden and uncalculated columns."""
    # The public reader does not tell which columns are hidden, and fills all gaps before they can be counted.
    from openpyxl.utils import escape, get_column_letter
    from openpyxl.worksheet._reader import WorkSheetParser

    xml, book = archive.read(sheet._worksheet_path), sheet.parent
    formats = (book._date_formats, book._timedelta_formats)
    parser = WorkSheetParser(io.BytesIO(xml), sheet._shared_strings, True, book.epoch, *formats)
    cells: dict[int, dict[int, Any]] = defaultdict(dict)
    for cell in (cell for _, row in parser.parse() for cell in row):
        if cell["value"] is not None and cell["data_type"] != "e":
            cells[cell["column"]][cell["row"]] = cell["value"]
    rows = range(1, max(map(max, cells.values()), default=0) + 1)
    check_size(f"A sheet of {source}", len(rows), width := max(cells, default=0))
    check_unpacked(source, sum(len(v) for column in cells.values() for v in column.values() if isinstance(v, str)))
    hidden = [span for span in parser.column_dimensions.values() if span.get("hidden") in ("1", "true")]
    formulas = set(_FORMULA.findall(xml))
    zeros = {letters.decode() for letters, _ in formulas} - {letters.decode() for letters, v in formulas if v != b"0"}
    columns = []
    for number in range(1, width + 1):
        values: list[Any] = [cells[number].get(row) for row in rows]
        text = pl.Series([escape.unescape(cell_text(value)) for value in values], dtype=pl.String)
        stored = [float(value) if type(value) in (int, float) else None for value in values]
        columns.append(read_column(without_midnight(text), pl.Series(stored, dtype=pl.Float64)))
        if any(int(span["min"]) <= number <= int(span["max"]) for span in hidden):
            columns[-1].remarks.append("is hidden in the sheet, but was read.")
        if get_column_letter(number) in zeros:
            columns[-1].remarks.append("has formulas whose saved values are all 0, and may be uncalculated.")
    return Grid(columns, Places(f"{source}, sheet '{sheet.title}'", "row", np.array(rows)))
