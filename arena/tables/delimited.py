"""Text files of cells between commas, semicolons, tabs, bars or spaces, quoted as RFC 4180 says."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from arena.errors import InputError
from arena.tables.cells import read_column
from arena.tables.grid import Grid, IsWanted, Places, check_size

_CELL, _ROW = "\r", "\0"  # These part cells and rows once the quotation marks are gone. Decoded text has neither.
_OTHER_BYTES = bytes(set(range(256)) - set((_CELL + _ROW).encode()))


@contextmanager
def _cells_of_any_length() -> Iterator[None]:
    """Lift the csv module's limit on a cell, which holds for the whole process, and put it back afterwards."""
    limit = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(limit)


@_cells_of_any_length()
def read_delimited(text: str, source: str, is_wanted: IsWanted, notes: list[str]) -> Grid:
    """Split text into a grid of cells, with the separator that it declares or that serves best."""

    def merit(separator: str) -> tuple[Any, ...]:
        """Rank a separator: it gives the wanted table, or frees the most numbers; spaces only if no other frees any."""
        grid = _grid(*_unquoted(top, separator), separator=separator, source=source)
        is_parted = np.asarray(grid.widths) > 1
        numbers = sum(column.is_number[is_parted].sum() for column in grid.columns)
        return is_wanted(grid), separator != " " and numbers > 0, numbers, separator != " " and is_parted.any()

    check_size(source, text.count("\n") + 1, 1)
    declared = re.match(r'"?sep=(.)"?[,; \t]*(?=\n)', text, re.IGNORECASE)
    text = text[declared.end() :] if declared else text
    top = "\n".join(line[0][:5000] for line in islice(re.finditer(".+", text), 100))
    separator = declared[1] if declared else max("\t;|, ", key=merit)
    if _has_row_names(top, separator):
        text = '""' + separator + text
    rows, starts = _unquoted(text, separator)
    if (long := np.flatnonzero(np.diff(starts) > 1)).size:
        lines = [*text.split("\n"), ""]
        for row in long:  # Over several lines the rules are strict, lest a stray quotation mark swallow rows.
            first, *rest = (line.rstrip(" ") for line in lines[starts[row] : starts[row + 1]])
            try:
                (cells,) = _reader([first, *rest], separator, strict=True)
            except (csv.Error, ValueError):
                cells = []
            if not cells or sum(line.count(separator) + 1 == len(cells) > 2 for line in rest) > 1:
                raise InputError(f"{source}, line {starts[row] + 1}: a quotation mark is never closed in its row.")
        notes.append(f"A quoted cell spans several lines from {Places(source, 'line', starts + 1).rows(long)}.")
    del text
    return _grid(rows, starts, separator=separator, source=source)


def _has_row_names(top: str, separator: str) -> bool:
    """Return whether the header lacks a cell above a first column of quoted names, as R's write.table writes it."""
    lines = top.split("\n")
    if len(lines) < 2 or not all(line.startswith('"') for line in lines):
        return False
    header, *rows = _reader(lines, separator)
    is_one_short = all(len(row) == len(header) + 1 for row in rows)
    return is_one_short and any(row[-1] for row in rows) and len({row[0] for row in rows}) == len(rows)


def _reader(lines: list[str], separator: str, strict: bool = False) -> Any:
    """Return the csv module's reader of these lines. Where spaces separate cells, several count as one."""
    ended = (" ".join(line.split()) + "\n" if separator == " " else line + "\n" for line in lines)
    return csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=strict)


def _unquoted(text: str, separator: str) -> tuple[list[str], np.ndarray]:
    """Return pieces of whole rows without their quotation marks, and the count of lines before each row and the end."""
    if separator != " " and '"' not in text:
        pieces = (found[1] for found in re.finditer(r"(?s)(?:^|\n)(.{0,40000000}[^\n]*)", text))
        return [each.replace(separator, _CELL).replace("\n", _ROW) for each in pieces], np.arange(text.count("\n") + 2)
    reader = _reader([*text.split("\n"), ""], separator)
    rows = {reader.line_num: _CELL.join(cells) for cells in reader}  # noqa: B035
    return [_ROW.join(rows.values())], np.array([0, *rows])


def _grid(pieces: list[str], starts: np.ndarray, *, separator: str, source: str) -> Grid:
    """Have polars part the pieces from `_unquoted` into columns, and read each."""
    marks = b"".join(piece.encode().translate(None, _OTHER_BYTES) + _ROW.encode() for piece in pieces)
    widths = np.diff(np.flatnonzero(np.frombuffer(marks, np.uint8) == ord(_ROW)), prepend=-1)
    check_size(source, len(widths), width := int(widths.max()))
    header = _CELL.join(map(str, range(width)))
    parse = partial(pl.read_csv, separator=_CELL, eol_char=_ROW, quote_char=None, infer_schema=False)
    cells = pl.concat([parse(_ROW.join([header, pieces.pop(0), ""]).encode()) for _ in range(len(pieces))])
    columns = [read_column(cells.drop_in_place(name)) for name in cells.columns]
    return Grid(columns, Places(source, "line", starts[:-1] + 1), widths, False, separator in ", " or width == 1)
