"""Text files of cells between commas, semicolons, tabs, bars or spaces."""

import csv
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path

import numpy as np
import polars as pl

from arena.errors import InputError
from arena.readers.bounded import COPIES, read_text, require_room
from arena.readers.tables.cells import read_column
from arena.readers.tables.grid import MAX_BYTES, ROW_MEMORY, Grid, Places, check_size

_SEPARATORS = "\t;|,"
_SAMPLE_LINES = 100
_JOINT = "\x1f"


def read_delimited(path: Path, source: str) -> Grid:
    lines = _read_lines(path, source)
    if declared := re.fullmatch(r'"?sep=(.)"?[,;\s]*', lines[0], re.IGNORECASE):
        separator, lines[0] = declared[1], ""
    else:
        separator = find_separator(lines)
    records = dict(_records(lines, separator, source))
    if not records:
        raise InputError(f"{source} is empty.")
    joined = pl.Series(list(records.values()), dtype=pl.String)
    widths = joined.str.count_matches(_JOINT, literal=True).to_numpy().astype(int) + 1
    check_size(source, len(records), widths.max())
    cells = joined.str.split_exact(_JOINT, int(widths.max()) - 1).struct.unnest()
    with ThreadPoolExecutor(pl.thread_pool_size()) as threads:
        columns = list(threads.map(read_column, cells))
    return Grid(
        columns,
        Places(source, "line", np.array(list(records))),
        widths,
        favours_point=separator in ", ",
    )


def find_separator(lines: list[str]) -> str:
    """The separator that frees the most numbers; spaces only where no other frees any.

    >>> find_separator(["Load, by day", "y;a", "1,5;2,5"]), find_separator(["0 1", "1 0"])
    (';', ' ')
    """
    sample = list(islice((line[:5000] for line in lines if line.strip()), _SAMPLE_LINES))

    def score(separator: str) -> tuple[int, bool]:
        rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in sample]
        cells = [cell for row in rows if len(row) > 1 for cell in row]
        return read_column(pl.Series(cells, dtype=pl.String)).is_number.sum(), bool(cells)

    scores = {separator: score(separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    if not scores[best][0] and score(" ")[0]:
        return " "
    return best if scores[best][1] else ","


def _read_lines(path: Path, source: str) -> list[str]:
    try:
        text = read_text(path, MAX_BYTES)
        if "\0" not in text:
            check_size(source, lines := text.count("\n") + 1, 1)
            require_room(source, COPIES * len(text) + ROW_MEMORY * lines)
            return text.split("\n")
    except UnicodeDecodeError:
        pass
    raise InputError(f"{source} is not UTF-8 text. Save it as 'CSV UTF-8' or as xlsx.")


def _records(lines: list[str], separator: str, source: str) -> Iterator[tuple[int, str]]:
    """Each record's first line number, and its cells joined so that polars can part them in bulk."""
    remaining = enumerate(lines, 1)
    for number, line in remaining:
        if not line or line.isspace():
            continue
        if '"' not in line:
            yield number, _JOINT.join(line.split()) if separator == " " else line.replace(separator, _JOINT)
            continue
        # The reader reaches the closing marker only if a quotation mark is left open.
        rest = chain([line], (more for _, more in remaining), ["\0"])
        reader = csv.reader((part + "\n" for part in rest), delimiter=separator, skipinitialspace=True)
        try:
            record = _JOINT.join(next(reader))
        except csv.Error:
            record = "\0"
        if "\0" in record or _swallows_a_row(record, separator):
            raise InputError(f"{source}, line {number}: a quotation mark is never closed.")
        yield number, record


def _swallows_a_row(record: str, separator: str) -> bool:
    """Whether a cell's later lines look like a whole row, as they do between two stray quotation marks."""
    if "\n" not in record or separator == " ":
        return False
    later = (line for cell in record.split(_JOINT) for line in cell.split("\n")[1:])
    return any(line.count(separator) >= record.count(_JOINT) > 0 and re.search(r"\d", line) for line in later)
