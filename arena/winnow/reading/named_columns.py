"""A sparse matrix that knows its features' names, so that rows from two files can be matched by name."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array


class NamedColumns(csr_array):
    """A matrix with its columns' names. Taking rows keeps them; any other operation drops them, as they may change."""

    features: list[str] | None = None

    def __getitem__(self, key: Any) -> Any:
        taken = super().__getitem__(key)
        columns = key[1:] if isinstance(key, tuple) else ()
        whole = all(part is Ellipsis or (isinstance(part, slice) and part == slice(None)) for part in columns)
        if whole and isinstance(taken, NamedColumns) and taken.shape[1:] == self.shape[1:]:
            taken.features = self.features
        return taken


def named(matrix: csr_array, features: list[str]) -> NamedColumns:
    result = NamedColumns(matrix)
    result.features = features
    return result


def features_of(matrix: Any) -> list[str] | None:
    return matrix.features if isinstance(matrix, NamedColumns) else None


def rearranged(matrix: csr_array, features: Sequence[str], wanted: Sequence[str]) -> csr_array:
    """Return the matrix with a column for each wanted name. Columns of one name are summed, and others are dropped.

    >>> rearranged(csr_array([[1, 2, 3, 4]]), ["b", "a", "b", "c"], ["a", "b", "d"]).toarray().tolist()
    [[2, 4, 0]]
    """
    column_of = {feature: column for column, feature in enumerate(wanted)}
    renumbered = np.array([column_of.get(feature, -1) for feature in features], dtype=np.int64)
    entries = matrix.tocoo()
    known = renumbered[entries.col] >= 0
    places = (entries.row[known], renumbered[entries.col[known]])
    result = csr_array((entries.data[known], places), shape=(matrix.shape[0], len(wanted)))
    result.eliminate_zeros()
    return result
