"""Parquet files. One that pandas wrote is read as its frame would be, with its index and its periods."""

import io
import json
from typing import Any

import numpy as np
import polars as pl
from attrs import evolve

from arena.errors import InputError
from arena.tables.cells import Column
from arena.tables.frames import index_name, read_frame
from arena.tables.grid import Grid, check_size, check_unpacked

# The numbers of fields in Parquet's footer, and of the types in Thrift's compact protocol, in which it is written.
_ROW_COUNT, _ROW_GROUPS, _UNPACKED_BYTES = 3, 4, 2
_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(1, 13)
_NUMPY_UNITS = {"M": "M", "Y": "Y", "A": "Y", "D": "D", "h": "h", "H": "h", "min": "m", "T": "m", "s": "s", "S": "s"}
"""By pandas' names for the lengths of periods, old and new."""
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_DAMAGE = (
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
    OSError,
    LookupError,
    TypeError,
    ValueError,
    OverflowError,
    RecursionError,
)
"""What a damaged file or its metadata may raise."""


def read_parquet(content: bytes, source: str, notes: list[str]) -> Grid:
    """Read the flat columns of a Parquet file, after checking the size to which it unpacks."""
    try:
        footer, schema = _footer(content), pl.read_parquet_schema(content)
        check_size(source, footer[_ROW_COUNT], len(schema))
        check_unpacked(source, sum(group[_UNPACKED_BYTES] for group in footer[_ROW_GROUPS]))
        notes += [f"Column '{name}' is nested, and was not read." for name in schema if schema[name].is_nested()]
        frame = pl.read_parquet(content, columns=[i for i, kind in enumerate(schema.values()) if not kind.is_nested()])
        # The file keeps a repeated text only once.
        uses = (column.alias("text").value_counts().rows() for column in frame.select(pl.col(pl.Categorical, pl.Enum)))
        in_categories = sum(len(text or "") * count for rows in uses for text, count in rows)
        check_unpacked(source, int(frame.estimated_size()) + in_categories)
        from_pandas = pl.read_parquet_metadata(content).get("pandas")
        return _as_in_pandas(frame, json.loads(from_pandas), source) if from_pandas else read_frame(frame, source)
    except InputError:
        raise
    except _DAMAGE:
        raise InputError(f"{source} is not a readable Parquet file.") from None


def _as_in_pandas(frame: pl.DataFrame, metadata: dict[str, Any], source: str) -> Grid:
    """Read a frame that pandas stored, with its periods as text and its index first."""
    columns = {column.name: column for column in frame}
    names, levels = {}, []
    for described in metadata["columns"]:
        stored, kind = described["field_name"], str(described["numpy_type"])
        names[stored] = described["name"]
        if kind.startswith("period["):
            columns[stored] = _periods(columns[stored], kind.removeprefix("period[").removesuffix("]"))
    for level in metadata["index_columns"]:
        if isinstance(level, dict):
            levels.append((level["name"], pl.Series(level["start"] + level["step"] * np.arange(len(frame)))))
        elif level in columns:
            levels.append((names[level], columns.pop(level)))
    index: list[Column] = []
    for name, values in levels:
        kind = "i" if values.dtype.is_integer() else "M" if values.dtype == pl.Datetime else "O"
        if (shown := index_name(name, kind, columns)) is not None:
            index += read_frame(values.alias(str(shown)).to_frame(), source).columns
    grid = read_frame(pl.DataFrame(list(columns.values())), source)
    return evolve(grid, columns=[*(evolve(column, is_index=True) for column in index), *grid.columns])


def _periods(column: pl.Series, frequency: str) -> pl.Series:
    """Write periods as pandas prints them. The file has the number of each, counted from 1970."""
    numbers = (column if column.dtype.is_integer() else column.ext.storage()).to_physical()
    count = numbers.fill_null(0).to_numpy()
    unit, _, last = frequency.lstrip("0123456789").partition("-")
    if unit == "Q":
        text = [f"{1970 + quarter // 4}Q{quarter % 4 + 1}" for quarter in count.tolist()]
    elif unit == "W":
        ends = np.datetime64("1969-12-28") + (7 * count + _WEEKDAYS.index(last)) * np.timedelta64(1, "D")
        text = [f"{start}/{end}" for start, end in zip(ends - np.timedelta64(6, "D"), ends, strict=True)]
    elif unit == "B":
        text = np.busday_offset(np.zeros(len(count), "datetime64[D]"), count).astype(str).tolist()
    else:
        times = count.astype(f"datetime64[{_NUMPY_UNITS.get(unit, unit)}]")
        times = times.astype("datetime64[m]") if unit.lower() == "h" else times
        text = [time.replace("T", " ") for time in times.astype(str)]
    return pl.Series(column.name, text).set(numbers.is_null(), "")


def _footer(content: bytes) -> dict[int, Any]:
    """Return the fields of the file's footer by their numbers. polars does not tell the unpacked size that it holds."""
    length = int.from_bytes(content[-8:-4], "little")
    return dict(_thrift_value(io.BytesIO(content[-8 - length : -8]), _STRUCT))


def _thrift_value(stream: io.BytesIO, kind: int) -> Any:
    """Read one value in Thrift's compact protocol. The end of the stream raises IndexError."""
    if kind in (_I16, _I32, _I64):
        zigzag = _varint(stream)
        return (zigzag >> 1) ^ -(zigzag & 1)
    if kind in (_TRUE, _FALSE, _BYTE):
        return stream.read(1)[0]
    if kind in (_DOUBLE, _BINARY):
        return stream.read(8 if kind == _DOUBLE else _varint(stream))
    if kind in (_LIST, _SET):
        count, inner = divmod(stream.read(1)[0], 16)
        return [_thrift_value(stream, inner) for _ in range(_varint(stream) if count == 15 else count)]
    if kind != _STRUCT:
        raise ValueError("a type that Parquet does not use")
    fields, number = {}, 0
    while header := stream.read(1)[0]:
        step, inner = divmod(header, 16)
        number = number + step if step else _thrift_value(stream, _I16)
        fields[number] = inner == _TRUE if inner in (_TRUE, _FALSE) else _thrift_value(stream, inner)
    return fields


def _varint(stream: io.BytesIO) -> int:
    """Read a whole number that is stored in seven bits a byte, the lowest first."""
    number = 0
    for shift in range(0, 70, 7):
        byte = stream.read(1)[0]
        number |= (byte & 127) << shift
        if byte < 128:
            break
    return number
