"""Rows with a label and named sparse features, and the lines they are read from."""

import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path

import numpy as np
from attrs import evolve, frozen
from scipy.sparse import csr_array

from arena.errors import InputError
from arena.readers.bounded import CHUNK, read_text, require_room

LARGEST_CORPUS, LONGEST_STOP_LIST = 2 * 10**9, 10**8
ROW_MEMORY, FIELD_MEMORY = 300, 30

Lines = list[tuple[int, str]]
"""The lines of a file that are not blank, each with its number."""


@frozen(eq=False)
class Labelled:
    names: list[str]
    labels: list[str]
    """A label for each row; empty where the row has none."""
    features: list[str]
    """A name for each column, in order of first appearance."""
    matrix: csr_array
    """Columns are sorted within a row, repeats are summed and no zero is stored."""
    warnings: tuple[str, ...] = ()

    def take(self, rows: np.ndarray) -> "Labelled":
        names, labels = [self.names[row] for row in rows], [self.labels[row] for row in rows]
        return evolve(self, names=names, labels=labels, matrix=self.matrix[rows])

    def matrix_over(self, features: Sequence[str]) -> csr_array:
        """The matrix with these features as its columns. Other features are dropped."""
        column_of = {feature: column for column, feature in enumerate(features)}
        renumbered = np.array([column_of.get(feature, -1) for feature in self.features], dtype=np.int64)
        entries = self.matrix.tocoo()
        known = renumbered[entries.col] >= 0
        places = (entries.row[known], renumbered[entries.col[known]])
        return csr_array((entries.data[known], places), shape=(len(self.names), len(features)))


class Collector:
    """Gathers rows, numbering features as they appear.

    >>> rows = Collector()
    >>> rows.add("d1", "sailing", ["wind", "tide", "wind"], [1, 1, 1])
    >>> data = rows.finish(Path("log.txt"))
    >>> data.features, data.matrix.toarray().tolist()
    (['wind', 'tide'], [[2.0, 1.0]])
    """

    def __init__(self) -> None:
        self.names: list[str] = []
        self.labels: list[str] = []
        self.column_of: dict[str, int] = defaultdict(count().__next__)
        self.starts, self.columns, self.values = array("q", [0]), array("i"), array("d")

    def add(self, name: str, label: str, features: Iterable[str], values: Iterable[float]) -> None:
        self.names.append(name)
        self.labels.append(label)
        self.columns.extend(map(self.column_of.__getitem__, features))
        self.values.extend(values)
        self.starts.append(len(self.columns))

    def finish(self, source: Path, warnings: Iterable[str] = ()) -> Labelled:
        if not self.names:
            raise InputError(f"{source} holds no rows.")
        parts = (np.asarray(self.values), np.asarray(self.columns), np.asarray(self.starts))
        matrix = csr_array(parts, shape=(len(self.names), len(self.column_of)))
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return Labelled(self.names, self.labels, list(self.column_of), matrix, tuple(warnings))


def read_utf8(path: Path, most: int = LARGEST_CORPUS) -> str:
    """A file's text, with newlines as \\n and each accented letter as one character."""
    return unicodedata.normalize("NFC", _decoded(path, most))


def read_lines(path: Path) -> Lines:
    lines = enumerate(_decoded(path, LARGEST_CORPUS).split("\n"), start=1)
    return [(number, unicodedata.normalize("NFC", line)) for number, line in lines if line and not line.isspace()]


def _decoded(path: Path, most: int) -> str:
    try:
        text = read_text(path, most)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{path}, line {line}: a zero byte, so this is not UTF-8 text. Save it as UTF-8.")
    if len(text) > CHUNK:
        require_room(path, len(text) + ROW_MEMORY * text.count("\n") + FIELD_MEMORY * text.count(" "))
    return text.replace("\ufeff", "")  # Files that were joined with `cat` have byte-order marks in the middle.
