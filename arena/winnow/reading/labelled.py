"""Rows with a label and named sparse features, and how much of the texts their tokens have left out."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from pathlib import Path

import numpy as np
import regex
from attrs import evolve, frozen
from scipy.sparse import csr_array, hstack

from arena.errors import InputError
from arena.winnow.reading.named_columns import rearranged

FIELD = regex.compile(r"\S+")
CONTENT = regex.compile(r"[\p{L}\p{M}\p{N}]")
MEASUREMENT = regex.compile(r"\p{L}[\w.-]*+[=:][+-]?\.?\d")
NEGATIVE_PART = ":negative"
"""Ends the name of a feature's negative part. No feature in a file can hold a colon."""

Lines = list[tuple[int, str]]
"""The lines of a file that are not blank, each with its number."""


@frozen
class Dropped:
    """What tokenising left out. A field, between white space, is cut if a letter or digit of it is in no token."""

    texts: int
    fields: int
    cut: list[str]
    measurements: list[str]
    """The cut fields of the form height=3.2."""
    texts_with_measurements: int
    wordless: int
    """The texts that have fields and no token."""

    @property
    def mostly_measurements(self) -> bool:
        return 0 < self.fields <= 2 * len(self.measurements)

    def complaint(self) -> str | None:
        """Return a warning if too much is dropped. In ordinary English, short words cut a quarter of the fields."""
        if self.mostly_measurements or 2 * self.texts_with_measurements > self.texts:
            return (
                f"the numbers in fields such as '{self.measurements[0][:60]}' are dropped. To use their values, "
                r"write SVMlight rows, 'label name:value ...'. --token-regex '\S+' makes each field a word."
            )
        if 2 * len(self.cut) > self.fields:
            what = f"all or part of about {len(self.cut) / self.fields:.0%} of the words, such as '{self.cut[0][:60]}'"
        elif 10 * self.wordless > self.texts:
            what = f"every word of about {self.wordless / self.texts:.0%} of the texts"
        else:
            return None
        return rf"tokenising drops {what}. Training with --token-regex '\w+' keeps digits, short words and vowel signs."


def dropped_by(token_regex: str, texts: Iterable[str]) -> Dropped:
    """Return what this token pattern leaves out of the texts.

    >>> dropped_by("[a-z]{3,}", ["height=3.2 is tall !"]).cut
    ['height=3.2', 'is']
    """
    count = fields = with_measurements = wordless = 0
    cut: list[str] = []
    measurements: list[str] = []
    for text in texts:
        rest, tokens = regex.subn(token_regex, lambda token: " " * len(token[0]), text)
        found = [field for field in FIELD.finditer(text) if CONTENT.search(field[0])]
        lost = [field[0] for field in found if CONTENT.search(rest, field.start(), field.end())]
        measured = [field for field in lost if MEASUREMENT.match(field)]
        count += 1
        fields += len(found)
        with_measurements += bool(measured)
        wordless += bool(found) and not tokens
        cut += lost
        measurements += measured
    return Dropped(count, fields, cut, measurements, with_measurements, wordless)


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
        """Return the matrix with these features as its columns. Other features are dropped."""
        return rearranged(self.matrix, self.features, features)

    def over(self, features: list[str]) -> "Labelled":
        return evolve(self, features=features, matrix=self.matrix_over(features))

    def split_by_sign(self) -> "Labelled":
        """Split each feature x into max(x, 0) under its own name, and max(-x, 0) under a new one."""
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
