"""polars and pandas frames, without importing pandas."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from attrs import evolve

from arena.errors import InputError
from arena.readers.tables.cells import Column, read_column
from arena.readers.tables.grid import Grid, Places, check_size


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
        return read_column(series.cast(pl.String), series.cast(pl.Float64), name)
    if series.dtype.is_nested() or series.dtype in (pl.Object, pl.Binary, pl.Duration):
        series = pl.Series([None if cell is None else str(cell) for cell in series.to_list()], dtype=pl.String)
    return read_column(without_midnight(series.cast(pl.String)), name=name)


def _pandas_columns(frame: Any) -> Iterator[Column]:
    for level, name in enumerate(frame.index.names):
        index = frame.index.get_level_values(level)
        if name is not None or index.dtype.kind not in "iu":
            unnamed = "date" if index.dtype.kind == "M" and "date" not in frame.columns else "index"
            series = _from_pandas(unnamed if name is None else name, index.to_series())
            if series.name not in frame.columns:
                yield evolve(_read_series(series), is_index=True)
    for name, series in frame.items():
        yield _read_series(_from_pandas(name, series))


def _from_pandas(name: object, series: Any) -> pl.Series:
    if series.dtype.kind in "iu" and not series.hasnans:
        return pl.Series(str(name), series.to_numpy(dtype=series.dtype.type))
    if series.dtype.kind in "iuf":
        return pl.Series(str(name), series.to_numpy(dtype=float, na_value=np.nan), nan_to_null=True)
    cells = [None if gone else str(cell) for cell, gone in zip(series, series.isna(), strict=True)]
    return pl.Series(str(name), cells, dtype=pl.String)
