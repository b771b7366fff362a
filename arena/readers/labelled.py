"""Rows with a label and named sparse features."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from pathlib import Path

import numpy as np
from attrs import evolve, frozen
from scipy.sparse import csr_array, hstack

from arena.errors import InputError
from arena.readers.dropped_text import Dropped
from arena.readers.named_columns import rearranged

NEGATIVE_PART = ":negative"
"""Ends the name of a feature's negative part. No feature in a file can hold a colon."""

Lines = list[tuple[int, str]]
"""The lines of a file that are not blank, each with its number."""


@frozen(eq=False)
class Labelled:
    names: list[str]
    labels: list[str]
    """A label for each row; empty where the row has none."""
    features: list[str]
    """A name for each column."""
    matrix: csr_array
    """Columns are sorted within a row, repeats are summed and no zero is stored."""
    warnings: tuple[str, ...] = ()
    split_signed: bool = False
    dropped: Dropped | None = None
    """For texts: what tokenising left out."""

    def take(self, rows: np.ndarray) -> "Labelled":
        names, labels = [self.names[row] for row in rows], [self.labels[row] for row in rows]
        return evolve(self, names=names, labels=labels, matrix=self.matrix[rows])

    def matrix_over(self, features: list[str]) -> csr_array:
        """The matrix with these features as its columns. Other features are dropped."""
        return rearranged(self.matrix, self.features, features)

    def over(self, features: list[str]) -> "Labelled":
        return evolve(self, features=features, matrix=self.matrix_over(features))

    def split_by_sign(self) -> "Labelled":
        """Each feature x becomes max(x, 0) under its own name, and max(-x, 0) under a new one."""
        matrix = csr_array(hstack([self.matrix.maximum(0), (-self.matrix).maximum(0)], format="csr"))
        matrix.eliminate_zeros()
        features = [*self.features, *(feature + NEGATIVE_PART for feature in self.features)]
        return evolve(self, features=features, matrix=matrix, split_signed=True)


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

    def finish(self, source: Path | str, warnings: Iterable[str] = ()) -> Labelled:
        if not self.names:
            raise InputError(f"{source} holds no rows.")
        parts = (np.asarray(self.values), np.asarray(self.columns), np.asarray(self.starts))
        matrix = csr_array(parts, shape=(len(self.names), len(self.column_of)))
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return Labelled(self.names, self.labels, list(self.column_of), matrix, tuple(warnings))
