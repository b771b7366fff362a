"""Training on some rows and testing on the others: seeded splits, how well the labels match, and its tables."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from attrs import frozen

from arena.errors import InputError, printable
from arena.report.wording import Table
from arena.winnow.model import Model
from arena.winnow.reading.labelled import Labelled
from arena.winnow.reading.texts import Tokeniser

WIDEST_MATRIX = 100
"""Characters. A wider confusion matrix is shown as a list of its largest entries."""
CONFUSIONS_LISTED = 20  # The entries in that list.
MEASURES = ("precision", "recall", "f1")


def evaluate(truth: Sequence[str], predicted: Sequence[str], labels: Sequence[str]) -> dict[str, Any]:
    """Return the accuracy, confusion[true][predicted] without its zeros, and for each label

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
    """Return random training rows and the other rows, each in their given order."""
    cut = round(portion * rows)
    if not 0 < cut < rows:
        part = "train" if cut == 0 else "test"
        raise InputError(f"A training portion of {portion:g} leaves none of the {rows} row(s) to {part} on.")
    drawn = np.random.default_rng(seed).permutation(rows)
    return np.sort(drawn[:cut]), np.sort(drawn[cut:])


def folds(rows: int, count: int, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the training and test rows of random, unstratified folds, each in their given order."""
    if not 2 <= count <= rows:
        raise InputError(f"Cross-validation needs from 2 folds to one for each row ({rows}), not {count}.")
    fold_of = np.random.default_rng(seed).permutation(rows) % count
    for fold in range(count):
        yield np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)


def spread(accuracies: Sequence[float]) -> dict[str, Any]:
    """Sum up trials as MALLET does, with the population standard deviation and that over the root of their number."""
    deviation = float(np.std(accuracies))
    return {
        "accuracies": list(accuracies),
        "mean": float(np.mean(accuracies)),
        "standard_deviation": deviation,
        "standard_error": deviation / len(accuracies) ** 0.5,
    }


@frozen
class Trainer:
    parameters: dict[str, Any]
    tokeniser: Tokeniser | None
    shuffle_seed: int | None
    """None keeps the rows in their given order."""

    def train(self, data: Labelled) -> Model:
        if self.shuffle_seed is not None:
            data = data.take(np.random.default_rng([self.shuffle_seed, 1]).permutation(len(data.names)))
        return Model.train(data, self.tokeniser, **self.parameters)

    def cross_validate(self, data: Labelled, count: int, seed: int) -> dict[str, Any]:
        """Evaluate all held-out predictions together, with the folds' accuracies under 'folds'."""
        truth: list[str] = []
        predicted: list[str] = []
        accuracies = []
        for kept, held_out in folds(len(data.names), count, seed):
            test = data.take(held_out)
            guesses = self.train(data.take(kept)).predict(test)
            accuracies.append(evaluate(test.labels, guesses, [])["accuracy"])
            truth += test.labels
            predicted += guesses
        return evaluate(truth, predicted, data.labels) | {"folds": spread(accuracies)}


def evaluate_model(model: Model, data: Labelled) -> dict[str, Any]:
    return evaluate(data.labels, model.predict(data), model.labels)


def accuracy_line(title: str, result: dict[str, Any]) -> str:
    return f"{title} accuracy {result['accuracy']:.4f} on {result['rows']:,} rows"


def evaluation_tables(result: dict[str, Any]) -> Iterator[Table]:
    measures = [
        [label, found["rows"], *("-" if found[key] is None else f"{found[key]:.4f}" for key in MEASURES)]
        for label, found in result["classes"].items()
    ]
    yield _table("Classes", ["label", "rows", "precision", "recall", "F1"], measures)
    yield _confusion(result["confusion"], digits=len(str(result["rows"])))


def _confusion(confusion: dict[str, dict[str, int]], digits: int) -> Table:
    corner = "true \\ predicted"
    widths = [max(len(printable(label)), digits) + 3 for label in confusion]
    if max(len(corner), *widths) + sum(widths) <= WIDEST_MATRIX:
        rows = [[label, *(row.get(guess, 0) for guess in confusion)] for label, row in confusion.items()]
        return _table("Confusions", [corner, *confusion], rows)
    errors = [(label, guess, n) for label, row in confusion.items() for guess, n in row.items() if guess != label]
    errors.sort(key=lambda error: -error[2])
    return _table("Confusions", ["most confused: true", "predicted", "rows"], errors[:CONFUSIONS_LISTED])


def _table(title: str, header: list[str], rows: Iterable[Iterable[Any]]) -> Table:
    return Table(title, header, [list(map(str, row)) for row in rows], range(1, len(header)))
