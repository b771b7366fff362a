"""Training on some rows and testing on the others."""

from typing import Any

import numpy as np
from attrs import frozen

from arena.readers.labelled import Labelled
from arena.readers.text import Tokeniser
from arena.winnow.evaluation import evaluate, folds, spread
from arena.winnow.model import Model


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
        """The evaluation of all held-out predictions together, with the folds' accuracies under 'folds'."""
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
