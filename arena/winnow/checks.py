"""What the classifier accepts. Some messages hold the phrases that scikit-learn's conventions ask for."""

import math
import sys
import warnings
from contextlib import suppress
from numbers import Integral, Real
from typing import Any, cast

import numpy as np
from scipy.sparse import csr_array, issparse

from arena.errors import InputError
from arena.kernels.winnow import LARGEST_VALUE
from arena.memory import require_memory

MOST_CLASSES = 10_000  # More suggests that the labels are names or measurements.
MOST_WEIGHTS = 100_000_000  # Features times classes, of 8 bytes each.


class NotNumbers(InputError, TypeError):
    """X holds something other than numbers. scikit-learn's conventions ask for a TypeError here."""


def sklearn_exception(name: str, otherwise: type) -> Any:
    """Return scikit-learn's own error or warning class where it is installed, so that its users can catch it."""
    try:
        from sklearn import exceptions
    except ImportError:
        return otherwise
    return getattr(exceptions, name)


def check_parameters(epsilon: Any, delta: Any, max_iterations: Any, cooling_rate: Any) -> None:
    if not (_is_number(epsilon) and 0 < epsilon < 1):
        raise InputError(f"epsilon must be above 0 and below 1, not {epsilon!r}.")
    if not (_is_number(delta) and 0 <= delta < math.inf and int(delta) <= sys.float_info.max):
        raise InputError(f"delta must be a finite number, 0 or more, not {delta!r}.")
    if not (_is_number(max_iterations, Integral) and 0 <= max_iterations <= 10**18):
        raise InputError(f"max_iterations must be a whole number from 0 to 10^18, not {max_iterations!r}.")
    if not (_is_number(cooling_rate) and 0 <= cooling_rate <= 1):
        raise InputError(f"cooling_rate must be from 0 to 1, not {cooling_rate!r}.")


def _is_number(value: Any, kind: type = Real) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def check_size(features: int, classes: int) -> None:
    if classes > MOST_CLASSES:
        raise InputError(
            f"There are {classes:,} classes, and the limit is {MOST_CLASSES:,}. "
            "Check that the labels are classes, not names or measurements."
        )
    if (features + 1) * classes > MOST_WEIGHTS:
        raise InputError(
            f"{features:,} features and {classes:,} classes need {(features + 1) * classes:,} weights, "
            f"and the limit is {MOST_WEIGHTS:,}. Drop rare features or merge classes."
        )
    require_memory(3 * 8 * (features + 1) * classes, "Drop rare features or merge classes.")


def column_names(X: Any) -> np.ndarray | None:
    names = list(getattr(X, "columns", ()))
    return np.array(names, dtype=object) if names and all(isinstance(name, str) for name in names) else None


def as_matrix(X: Any) -> csr_array:
    """Return X with sorted columns, no repeats and no stored zero. The caller's own arrays are never changed."""
    table = X if issparse(X) else _as_dense(X)
    if table.dtype.kind == "c":
        raise InputError("Complex data not supported: X must hold real numbers.")
    if table.ndim != 2:
        raise InputError(f"X must be (rows, features), not of shape {table.shape}. Reshape your data.")
    for size, what in zip(table.shape, ("sample", "feature"), strict=True):
        if size == 0:
            raise InputError(f"X has 0 {what}(s) (shape={table.shape}) while a minimum of 1 is required.")
    matrix = csr_array(table, dtype=np.float64)
    if not (matrix.has_canonical_format and matrix.data.all()):
        matrix = matrix.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    if matrix.nnz and not (matrix.data.min() > 0 and matrix.data.max() <= LARGEST_VALUE):
        raise _bad_value(matrix, column_names(X))
    return matrix


def _as_dense(X: Any) -> np.ndarray:
    try:
        # pandas has a missing value of its own, which NumPy cannot turn into a number.
        table = X.to_numpy(dtype=float, na_value=np.nan) if hasattr(X, "iloc") else np.asarray(X)
        return table if table.dtype.kind == "c" else table.astype(np.float64, copy=False)
    except (ValueError, TypeError, OverflowError) as error:
        raise NotNumbers(f"X must be a table of numbers ({error}). Encode text as counts first.") from None


def _bad_value(matrix: csr_array, names: np.ndarray | None) -> InputError:
    entry = np.argmin((matrix.data > 0) & (matrix.data <= LARGEST_VALUE))
    row, column = np.searchsorted(matrix.indptr, entry, side="right") - 1, matrix.indices[entry]
    value = matrix.data[entry]
    place = f"row {row}, feature {column if names is None else repr(names[column])} is {value:g}"
    if not np.isfinite(value):
        return InputError(f"NaN or infinity in data: {place}. Impute it, or use 0 for an absent feature.")
    if value < 0:
        return InputError(
            f"Negative values in data: {place}. "
            "Split the feature into a positive and a negative part, or shift it to start at 0."
        )
    return InputError(f"Values above {LARGEST_VALUE:g} in data: {place}. Scale the feature down.")


def as_labels(y: Any, rows: int | None = None, name: str = "y") -> np.ndarray:
    if y is None:
        raise InputError("BalancedWinnow requires y to be passed, but the target y is None.")
    try:
        labels = np.asarray(y)
    except ValueError:
        raise InputError(f"{name} must be a list of labels, with one for each row.") from None
    if labels.ndim == 2 and labels.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected; it is read as one."
        warnings.warn(message, sklearn_exception("DataConversionWarning", UserWarning), stacklevel=3)
        labels = labels[:, 0]
    if labels.ndim != 1 or labels.size == 0:
        raise InputError(f"{name} must be a list of labels, not of shape {labels.shape}.")
    if rows is not None and labels.size != rows:
        raise InputError(f"X has {rows} rows but {name} has {labels.size} labels.")
    if labels.dtype.kind not in "biu":
        # NumPy turns a NaN in a list of strings into the string 'nan'.
        _check_each_label(np.asarray(y, dtype=object).ravel().tolist(), name)
    return labels


def as_row_weights(sample_weight: Any, rows: int) -> np.ndarray:
    with suppress(ValueError, TypeError, OverflowError):
        weights = np.ones(rows) if sample_weight is None else np.asarray(sample_weight, dtype=float)
        if weights.shape == (rows,) and weights.min() >= 0 and 0 < weights.sum() < math.inf:
            return weights
    raise InputError(f"sample_weight must be {rows} finite numbers, none negative and not all 0.")


def _check_each_label(labels: list[Any], name: str) -> None:
    texts = isinstance(labels[0], str | bytes)
    for row, label in enumerate(labels):
        is_text = isinstance(label, str | bytes)
        if not (is_text or (isinstance(label, Real | np.bool_) and -math.inf < cast(float, label) < math.inf)):
            raise InputError(f"Unknown label type: {name}[{row}] is {label!r}. Drop or label that row.")
        if is_text != texts:
            raise InputError(f"{name} mixes strings and numbers: {labels[0]!r}, and {label!r} in row {row}.")
        if not is_text and label != int(label):
            raise InputError(f"Unknown label type: continuous. {name}[{row}] is {label!r}, which is no class.")
