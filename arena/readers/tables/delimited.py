"""Text files of cells between commas, semicolons, tabs, bars or spaces, quoted as RFC 4180 says."""

import csv
import re
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from arena.errors import InputError
from arena.readers.tables.cells import read_column
from arena.readers.tables.grid import Grid, IsWanted, Places, check_size

_CELL, _ROW = "\r", "\0"  # These part cells and rows once the quotation marks are gone. Decoded text has neither.
_OTHER_BYTES = bytes(set(range(256)) - set((_CELL + _ROW).encode()))


def read_delimited(text: str, source: str, is_wanted: IsWanted, notes: list[str]) -> Grid:
    def merit(separator: str) -> tuple[Any, ...]:
        """It gives the wanted table, or frees the most numbers; spaces only where no other frees any."""
        grid = _grid(*_unquoted(top, separator), separator=separator, source=source)
        is_parted = np.asarray(grid.widths) > 1
        numbers = sum(column.is_number[is_parted].sum() for column in grid.columns)
        return is_wanted(grid), separator != " " and numbers > 0, numbers, separator != " " and is_parted.any()

    check_size(source, text.count("\n") + 1, 1)
    declared = re.match(r'"?sep=(.)"?[,; \t]*(?=\n)', text, re.IGNORECASE)
    text = text[declared.end() :] if declared else text
    top = "\n".join(line[0][:5000] for line in islice(re.finditer(".+", text), 100))
    separator = declared[1] if declared else max("\t;|, ", key=merit)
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


def _reader(lines: list[str], separator: str, strict: bool = False) -> Any:
    csv.field_size_limit(2**31 - 1)
    ended = (" ".join(line.split()) + "\n" if separator == " " else line + "\n" for line in lines)
    return csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=strict)


def _unquoted(text: str, separator: str) -> tuple[list[str], np.ndarray]:
    """Pieces of whole rows, for polars to part in bulk, and the count of lines before each row and after the last."""
    if separator != " " and '"' not in text:
        pieces = (found[1] for found in re.finditer(r"(?s)(?:^|\n)(.{0,40000000}[^\n]*)", text))
        return [each.replace(separator, _CELL).replace("\n", _ROW) for each in pieces], np.arange(text.count("\n") + 2)
    reader = _reader([*text.split("\n"), ""], separator)
    rows = {reader.line_num: _CELL.join(cells) for cells in reader}  # noqa: B035
    return [_ROW.join(rows.values())], np.array([0, *rows])


def _grid(pieces: list[str], starts: np.ndarray, *, separator: str, source: str) -> Grid:
    marks = b"".join(piece.encode().translate(None, _OTHER_BYTES) + _ROW.encode() for piece in pieces)
    widths = np.diff(np.flatnonzero(np.frombuffer(marks, np.uint8) == ord(_ROW)), prepend=-1)
    check_size(source, len(widths), width := int(widths.max()))
    header = _CELL.join(map(str, range(width)))
    parse = partial(pl.read_csv, separator=_CELL, eol_char=_ROW, quote_char=None, infer_schema=False)
    cells = pl.concat([parse(_ROW.join([header, pieces.pop(0), ""]).encode()) for _ in range(len(pieces))])
    columns = [read_column(cells.drop_in_place(name)) for name in cells.columns]
    return Grid(columns, Places(source, "line", starts[:-1] + 1), widths, False, separator in ", " or width == 1)
