"""The multiclass perceptron: on a mistake, add the example to the true label and take it from the guess."""

import numpy as np

from arena.core.game import Game
from arena.core.messages import Lesson, Turn
from arena.core.rng import Rng
from arena.experts.winnow import LinearClassifier
from arena.kernels.layout import Array


class Perceptron(LinearClassifier):
    """The additive counterpart of Winnow, for contrast."""

    def init(self, game: Game, rng: Rng) -> Array:
        return np.zeros((rng.replicas, len(game.alphabet), game.features + 1))

    def advise(self, state: Array, turn: Turn) -> Array:
        return _guess(state, _with_bias(turn.context))

    def update(self, state: Array, lesson: Lesson) -> Array:
        example, truth = _with_bias(lesson.context), np.nan_to_num(lesson.outcome).astype(int)
        guess = _guess(state, example)
        wrong = np.flatnonzero(guess != truth)
        state[wrong, truth[wrong]] += example[wrong]
        state[wrong, guess[wrong]] -= example[wrong]
        return state


def _with_bias(context: Array) -> Array:
    return np.column_stack([context, np.ones(len(context))])


def _guess(weights: Array, example: Array) -> Array:
    return np.einsum("rcf,rf->rc", weights, example).argmax(axis=1)
