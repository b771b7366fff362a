"""Seeded splits of the rows, and how well predictions match labels."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from arena.errors import InputError


def evaluate(truth: Sequence[str], predicted: Sequence[str], labels: Sequence[str]) -> dict[str, Any]:
    """Accuracy, confusion[true][predicted] without its zeros, and for each label

        precision = hits / predicted        recall = hits / rows        F1 = 2 hits / (predicted + rows)

    with None for 0 / 0. Labels found only in `truth` follow the given ones.

    >>> result = evaluate(["a", "a", "new"], ["a", "a", "a"], ["a"])
    >>> result["confusion"], result["classes"]["new"]
    ({'a': {'a': 2}, 'new': {'a': 1}}, {'rows': 1, 'precision': None, 'recall': 0.0, 'f1': 0.0})
    """
    pairs, rows, guesses = Counter(zip(truth, predicted, strict=True)), Counter(truth), Counter(predicted)
    confusion: dict[str, dict[str, int]] = {label: {} for label in [*labels, *rows]}
    for (label, guess), count in pairs.items():
        confusion[label][guess] = count
    classes = {
        label: {
            "rows": rows[label],
            "precision": _ratio(pairs[label, label], guesses[label]),
            "recall": _ratio(pairs[label, label], rows[label]),
            "f1": _ratio(2 * pairs[label, label], guesses[label] + rows[label]),
        }
        for label in confusion
    }
    accuracy = sum(pairs[label, label] for label in rows) / len(truth)
    return {"rows": len(truth), "accuracy": accuracy, "classes": classes, "confusion": confusion}


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def split(rows: int, portion: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Random training rows and the other rows, each in their given order."""
    cut = round(portion * rows)
    if not 0 < cut < rows:
        part = "train" if cut == 0 else "test"
        raise InputError(f"A training portion of {portion:g} leaves none of the {rows} row(s) to {part} on.")
    drawn = np.random.default_rng(seed).permutation(rows)
    return np.sort(drawn[:cut]), np.sort(drawn[cut:])


def folds(rows: int, count: int, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The training and test rows of random, unstratified folds, each in their given order."""
    if not 2 <= count <= rows:
        raise InputError(f"Cross-validation needs from 2 folds to one for each row ({rows}), not {count}.")
    fold_of = np.random.default_rng(seed).permutation(rows) % count
    for fold in range(count):
        yield np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)


def spread(accuracies: Sequence[float]) -> dict[str, Any]:
    """As MALLET sums up trials: the population standard deviation, and that over the root of their number."""
    deviation = float(np.std(accuracies))
    return {
        "accuracies": list(accuracies),
        "mean": float(np.mean(accuracies)),
        "standard_deviation": deviation,
        "standard_error": deviation / len(accuracies) ** 0.5,
    }
