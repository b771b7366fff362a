"""The sheets of an xlsx workbook. A formula gives its saved value, and an error cell is blank."""

import zipfile
import zlib

import fastexcel
import numpy as np
import polars as pl

from arena.errors import InputError, unknown
from arena.readers.tables.cells import read_column
from arena.readers.tables.frames import without_midnight
from arena.readers.tables.grid import Grid, Places
from arena.readers.tables.unpacked import check_workbook


def read_sheets(content: bytes, source: str, sheet: str | None) -> dict[str, Grid]:
    """The sheet asked for, or else every visible one that is not empty."""
    try:
        check_workbook(content, source)
        book = fastexcel.read_excel(content)
        names = [name for name in book.sheet_names if sheet is None or name.lower() == sheet.lower()]
        if not names:
            raise unknown("sheet", sheet, book.sheet_names)
        grids = {name: _read_sheet(book, name, source, even_hidden=sheet is not None) for name in names}
    except (zipfile.BadZipFile, zlib.error, fastexcel.FastExcelError):
        raise InputError(f"{source} is not a readable xlsx workbook. Save it again as xlsx.") from None
    return {name: grid for name, grid in grids.items() if grid is not None}


def _read_sheet(book: fastexcel.ExcelReader, name: str, source: str, even_hidden: bool) -> Grid | None:
    def load(kind: fastexcel.DType) -> fastexcel.ExcelSheet:
        return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind)

    sheet = load("string")
    if not sheet.width or not (even_hidden or sheet.visible == "visible"):
        return None
    # Numbers lose digits as text, and text such as "1.234" passes for a float, but not for a boolean.
    floats, booleans = load("float").to_polars(), load("boolean").to_polars()
    columns = []
    for text, number, boolean in zip(sheet.to_polars(), floats, booleans, strict=True):
        is_stored = boolean.is_not_null() & text.cast(pl.Float64, strict=False).is_not_null()
        columns.append(read_column(without_midnight(text), number.set(~is_stored, None)))
    return Grid(columns, Places(f"{source}, sheet '{name}'", "row", np.arange(1, sheet.height + 1)))
