"""Refusing a small workbook or Parquet file that unpacks to a huge table.

Their libraries abort the process when memory runs out, and cannot be asked for the size beforehand.
"""

import io
import re
import struct
import zipfile
from typing import Any

import polars as pl

from arena.readers.tables.grid import check_size, check_unpacked

_CELL = re.compile(rb' r="([A-Z]{1,7})(\d{1,10})"[^<>/]*>')
_SHARED_TEXT = re.compile(rb' t="s"[^<>]*>\s*<(?:\w+:)?v>(\d{1,10})<')
_STEP, _OVERLAP = 2**22, 200


def check_workbook(content: bytes, source: str) -> None:
    """A sheet is laid out from corner to corner, whatever size it declares, and a shared text once for each use."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        unpacked = sum(part.file_size for part in archive.infolist())
        check_unpacked(source, unpacked)
        names = archive.namelist()
        shared = b"".join(archive.read(name) for name in names if name.lower().endswith("sharedstrings.xml"))
        lengths = dict(enumerate(map(len, re.split(rb"<(?:\w+:)?si\b", shared)[1:])))
        for xml in (archive.read(name) for name in names if name.lower().endswith(".xml")):
            height = width = 0
            for start in range(0, len(xml) if b"sheetData" in xml else 0, _STEP):
                piece = xml[start : start + _STEP + _OVERLAP]
                cells = _CELL.findall(piece)
                height = max([height, *map(int, {row for _, row in cells})])
                width = max([width, *map(_column_number, {letters for letters, _ in cells})])
                unpacked += sum(lengths.get(int(index), 0) for index in _SHARED_TEXT.findall(piece))
                check_size(f"A sheet of {source}", height, width)
                check_unpacked(source, unpacked)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))


def check_parquet(content: bytes, source: str) -> None:
    """The footer has, for each column of each row group, its count of values and its unpacked size."""
    row_groups, columns, metadata, values, size = 4, 1, 3, 5, 6  # The fields' numbers in parquet.thrift.
    footer = _thrift(io.BytesIO(content[-8 - int.from_bytes(content[-8:-4], "little") :]), kind=12)
    chunks = [column[metadata] for group in footer[row_groups] for column in group[columns]]
    check_unpacked(source, sum(max(8 * chunk[values], chunk[size]) for chunk in chunks))


def text_bytes(column: pl.Series) -> int:
    """Parquet and polars keep a repeated text once, and reading the cells copies it for each."""
    if column.dtype == pl.Struct:
        return sum(map(text_bytes, column.struct.unnest()))
    if column.dtype in (pl.List, pl.Array):
        return text_bytes(column.explode())
    if column.dtype in (pl.String, pl.Binary):
        return int(column.cast(pl.Binary).bin.size().cast(pl.Int64).sum())
    if column.dtype in (pl.Categorical, pl.Enum):
        return sum(len(text or "") * count for text, count in column.alias("text").value_counts().iter_rows())
    stored = column.to_physical()  # A map, for one, is stored as a list of structs.
    return 0 if stored.dtype == column.dtype else text_bytes(stored)


def _thrift(file: io.BytesIO, kind: int) -> Any:
    """A value in Thrift's compact protocol. A struct is a dict by field number."""
    match kind:
        case 4 | 5 | 6:  # An integer, with its sign in the lowest bit.
            return _varint(file) >> 1
        case 1 | 2 | 3:  # A boolean or a byte.
            return file.read(1)[0]
        case 8:  # A string.
            return file.read(_varint(file))
        case 7:  # A double.
            return struct.unpack("<d", file.read(8))[0]
        case 9 | 10:  # A list or a set.
            count, kind = divmod(file.read(1)[0], 16)
            return [_thrift(file, kind) for _ in range(_varint(file) if count == 15 else count)]
        case 12:
            fields, number = {}, 0
            while header := file.read(1)[0]:
                step, kind = divmod(header, 16)
                number = number + step if step else _varint(file) >> 1
                fields[number] = kind == 1 if kind <= 2 else _thrift(file, kind)
            return fields
    raise LookupError(kind)


def _varint(file: io.BytesIO) -> int:
    number = 0
    for shift in range(0, 70, 7):
        more, bits = divmod(file.read(1)[0], 128)
        number |= bits << shift
        if not more:
            break
    return number
