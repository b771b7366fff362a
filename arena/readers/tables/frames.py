"""polars and pandas frames, and Parquet files."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from attrs import evolve

from arena.errors import InputError
from arena.readers.tables.cells import Column, distinct, read_column
from arena.readers.tables.grid import Grid, Places, check_size, check_unpacked


def read_frame(frame: Any, source: str = "the frame") -> Grid:
    """A frame's columns, after a pandas index that has a name or holds anything but integers."""
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    is_pandas = hasattr(frame, "iloc") and hasattr(frame, "columns")
    if not is_pandas and not isinstance(frame, pl.DataFrame):
        raise InputError(f"Expected a path, or a pandas or polars frame, not {type(frame).__name__}.")
    check_size(source, *frame.shape)
    if 0 in frame.shape:
        raise InputError(f"There is no data in {source}.")
    columns = list(_pandas_columns(frame) if is_pandas else map(_read_series, frame))
    return Grid(columns, Places(source, "row", np.arange(1, len(frame) + 1)), None, True, True)


def read_parquet(content: bytes, source: str, notes: list[str]) -> Grid:
    """A small file may unpack to a huge table: it keeps a repeated text once, and a list has any length."""
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content))
        check_size(source, file.metadata.num_rows, len(file.schema_arrow))
        check_unpacked(source, sum(file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups)))
        flat = [column.name for column in file.schema if column.path == column.name and not column.max_repetition_level]
        notes += [f"Column '{n}' is nested, and was not read." for n in file.schema_arrow.names if n not in flat]
        frame = pl.read_parquet(content, columns=[i for i, name in enumerate(file.schema_arrow.names) if name in flat])
        uses = (column.alias("text").value_counts().rows() for column in frame.select(pl.col(pl.Categorical, pl.Enum)))
        in_categories = sum(len(text or "") * count for rows in uses for text, count in rows)
        check_unpacked(source, int(frame.estimated_size()) + in_categories)
        # Only pandas knows its periods, and which columns were the index.
        return read_frame(file.read(flat).to_pandas() if file.schema_arrow.pandas_metadata else frame, source)
    except (pl.exceptions.PolarsError, pyarrow.ArrowException, OSError):
        raise InputError(f"{source} is not a readable Parquet file.") from None


def without_midnight(text: pl.Series) -> pl.Series:
    """Drop fractions of a second that are zero, and the time of day if it is always midnight.

    >>> without_midnight(pl.Series(["2024-03-01 00:00:00.000"])).to_list()
    ['2024-03-01']
    """
    text = text.str.replace(r"(:\d\d:\d\d)\.0+\b", "${1}")
    dates = text.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}")
    return text if dates.str.contains(r"^\d{4}-\d\d-\d\d \d\d:").any() else dates


def _read_series(series: pl.Series) -> Column:
    name = series.name.strip()
    if series.dtype.is_numeric():
        return Column(name, series, np.isnan(values := series.cast(pl.Float64).to_numpy()), values, values)
    if series.dtype.is_nested() or series.dtype in (pl.Object, pl.Binary, pl.Duration):
        series = pl.Series([None if cell is None else str(cell) for cell in series.to_list()], dtype=pl.String)
    texts, places = distinct(series.cast(pl.String).fill_null(""))
    return read_column(without_midnight(texts), name=name).take(places)


def _pandas_columns(frame: Any) -> Iterator[Column]:
    for level, name in enumerate(frame.index.names):
        index = frame.index.get_level_values(level)
        if name is not None or index.dtype.kind not in "iu":
            unnamed = "date" if index.dtype.kind == "M" and "date" not in frame.columns else "index"
            if (name := unnamed if name is None else name) not in frame.columns:
                yield evolve(_from_pandas(name, index.to_series()), is_index=True)
    yield from (_from_pandas(name, series) for name, series in frame.items())


def _from_pandas(name: object, series: Any) -> Column:
    if series.dtype.kind not in "iuf":
        return _read_series(pl.Series(str(name), series.astype(object).map(str, "ignore").astype("string")))
    kind = series.dtype.type if series.dtype.kind != "f" and not series.hasnans else float
    return _read_series(pl.Series(str(name), np.asarray(series.astype(kind), kind), nan_to_null=True))
