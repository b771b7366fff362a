"""Writing results as a CSV table that is safe to open in a spreadsheet."""

import codecs
import math
import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from arena.errors import InputError
from arena.readers.tables.cells import distinct

PIECE_CELLS = 10**6
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(?:\.[0-9]+)?")


def as_csv(columns: Sequence[tuple[str, Iterable[object]]]) -> bytes:
    """A file of (header, values) pairs. Numbers keep every digit; NaN and None are blank.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.

    >>> print(as_csv([("=a", ["@x", "y"]), ("b", [-0.1, math.nan]), ("b", [1, 2])]).decode(), end="")
    '=a,b,b (2)
    '@x,-0.1,1
    y,,2
    """
    return b"".join(csv_pieces(columns))


def csv_pieces(columns: Sequence[tuple[str, Iterable[object]]]) -> Iterator[bytes]:
    """The same file in pieces, since as text a table is several times as large."""
    cells = [_cells(values) for _, values in columns]
    if len({len(column) for column in cells}) > 1:
        lengths = ", ".join(f"'{name}' has {len(c)}" for (name, _), c in zip(columns, cells, strict=True))
        raise InputError(f"The columns differ in length: {lengths}.")
    headers = distinct_headers([_as_text(name) for name, _ in columns])
    texts = [pl.Series(headers), *(column for column in cells if isinstance(column, pl.Series))]
    if any(text.str.contains(r"[^\x00-\x7f]").any() for text in texts):
        yield codecs.BOM_UTF8  # Excel needs it to read anything beyond ASCII.
    step = max(1, PIECE_CELLS // len(cells))
    for start in range(0, max(1, len(cells[0])), step):
        piece = {name: column[start : start + step] for name, column in zip(headers, cells, strict=True)}
        yield pl.DataFrame(piece, nan_to_null=True).write_csv(include_header=not start).encode()


def _cells(values: Iterable[object]) -> pl.Series | np.ndarray:
    if isinstance(values, np.ndarray) and values.dtype.kind == "f":
        return values.astype(float, copy=False)
    values = list(values)
    if set(map(type, values)) != {str}:
        return pl.Series(list(map(_cell, values)), dtype=pl.String)
    texts, places = distinct(pl.Series(values))
    return pl.Series(list(map(_cell, texts)), dtype=pl.String).gather(places)


def _cell(value: object) -> str | None:
    if isinstance(value, float | np.floating):
        return None if math.isnan(value) else repr(float(value))
    return None if value is None else _as_text(str(value)) or None


def _as_text(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text


def distinct_headers(headers: list[str]) -> list[str]:
    """Number the repeats of a header, whatever their letter case, without taking another's name."""
    taken = {header.casefold() for header in headers}
    seen, names = set(), []
    for header in headers:
        name, number = header, 1
        while header.casefold() in seen and name.casefold() in taken:
            number += 1
            name = f"{header} ({number})"
        seen.add(header.casefold())
        taken.add(name.casefold())
        names.append(name)
    return names
