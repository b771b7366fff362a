"""polars and pandas frames. pandas is never imported: its frames are known by their methods."""

import datetime
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from attrs import evolve

from arena.errors import InputError
from arena.tables.cells import Column, distinct, read_column
from arena.tables.grid import Grid, Places, check_size


def read_frame(frame: Any, source: str = "the frame") -> Grid:
    """Read a frame's columns, after a pandas index that has a name or holds anything but integers."""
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


def cell_text(value: object) -> str:
    """Write a cell's value as text, with a duration spelled alike whichever library holds it.

    >>> cell_text(datetime.timedelta(days=3, minutes=90))
    '3 days 01:30:00'
    """
    if isinstance(value, datetime.timedelta):
        return f"{value.days} days {datetime.timedelta(seconds=value.seconds)!s:0>8}"
    return "" if value is None else str(value)


def without_midnight(text: pl.Series) -> pl.Series:
    """Drop fractions of a second that are zero, and the time of day if it is always midnight.

    >>> without_midnight(pl.Series(["2024-03-01 00:00:00.000"])).to_list()
    ['2024-03-01']
    """
    text = text.str.replace(r"(:\d\d:\d\d)\.0+\b", "${1}")
    dates = text.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}")
    return text if dates.str.contains(r"^\d{4}-\d\d-\d\d \d\d:").any() else dates


def _read_series(series: pl.Series) -> Column:
    """Read a polars column: numbers as they are, and anything else as text."""
    name = series.name.strip()
    if series.dtype.is_numeric():
        return Column(name, series, np.isnan(values := series.cast(pl.Float64).to_numpy()), values, values)
    if series.dtype.is_nested() or series.dtype in (pl.Object, pl.Binary, pl.Duration):
        series = pl.Series(map(cell_text, series.to_list()), dtype=pl.String)
    texts, places = distinct(series.cast(pl.String).fill_null(""))
    return read_column(without_midnight(texts), name=name).take(places)


def _pandas_columns(frame: Any) -> Iterator[Column]:
    """Read the levels of a pandas frame's index that say something, and then its columns."""
    for level, name in enumerate(frame.index.names):
        index = frame.index.get_level_values(level)
        shown = index_name(name, index.dtype.kind, frame.columns)
        if shown is not None:
            yield evolve(_from_pandas(shown, index.to_series()), is_index=True)
    yield from (_from_pandas(name, series) for name, series in frame.items())


def index_name(name: object, kind: str, columns: Any) -> object:
    """Return the name under which an index of this NumPy kind becomes a column, or None if it adds nothing."""
    if name is None and kind not in "iu":
        name = "date" if kind == "M" and "date" not in columns else "index"
    return None if name in columns else name


def _from_pandas(name: object, series: Any) -> Column:
    """Read a pandas column, by way of polars."""
    if series.dtype.kind not in "iuf":
        return _read_series(pl.Series(str(name), series.astype(object).map(cell_text, "ignore").astype("string")))
    kind = series.dtype.type if series.dtype.kind != "f" and not series.hasnans else float
    return _read_series(pl.Series(str(name), np.asarray(series.astype(kind), kind), nan_to_null=True))
