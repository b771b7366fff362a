"""Writing results as a CSV table that is safe to open in a spreadsheet."""

import codecs
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from arena.tables.cells import distinct

PIECE_CELLS = 10**6
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(?:\.[0-9]+)?")


def csv_pieces(columns: Sequence[tuple[str, Any]]) -> Iterator[bytes]:
    """Write columns of floats or of text as a CSV file, in pieces, since as text a table is several times as large.

    Numbers keep every digit, and NaN is blank. Text that a spreadsheet would run as a formula gets an apostrophe.

    >>> print(*csv_pieces([("=a", ["@x", "y"]), ("b", np.array([-0.1, np.nan])), ("b", ["1", ""])]))
    b"'=a,b,b (2)\\n'@x,-0.1,1\\ny,,\\n"
    """
    cells = [_cells(values) for _, values in columns]
    headers = distinct_headers([_as_text(name) for name, _ in columns])
    texts = [pl.Series(headers), *(column for column in cells if isinstance(column, pl.Series))]
    if any(text.str.contains(r"[^\x00-\x7f]").any() for text in texts):
        yield codecs.BOM_UTF8  # Excel needs it to read anything beyond ASCII.
    step = max(1, PIECE_CELLS // len(cells))
    for start in range(0, max(1, len(cells[0])), step):
        piece = {name: column[start : start + step] for name, column in zip(headers, cells, strict=True)}
        yield pl.DataFrame(piece, nan_to_null=True).write_csv(include_header=not start).encode()


def _cells(values: Any) -> pl.Series | np.ndarray:
    """Return a column of floats as it is, and one of text made safe."""
    if isinstance(values, np.ndarray):
        return values
    texts, places = distinct(pl.Series(values, dtype=pl.String))
    return pl.Series([_as_text(text) or None for text in texts], dtype=pl.String).gather(places)


def _as_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run."""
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
