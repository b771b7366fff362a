"""A model of a two-armed learner: in each round, one of its real states for each bin of its weights.

Each kept state is played with every move and arm. The state that follows is shared between the two kept states whose
weights are nearest. That is faithful where the weights and the round nearly fix the state, and never a proof.
"""

from typing import NamedTuple

import numpy as np

from arena.kernels.layout import Array
from arena.progress import progress_bar
from arena.worst_cases.spaces.lattice import every_move
from arena.worst_cases.spaces.states import Stepper
from arena.worst_cases.target import Target

TINY_WEIGHT = 1e-9  # Smaller weights share the last bin.


class Layer(NamedTuple):
    """The kept states of one round, in the order of their weight on arm 0."""

    law: Array
    """(bins, arms)."""
    lower: Array
    """(bins, moves, arms): the bin of the next round at or below the state that follows."""
    fraction: Array
    """How far that state is towards the bin above."""

    @property
    def least_shares(self) -> Array:
        """The weight on arm 0 from which each bin is the nearest."""
        marks = mark_of(self.law)
        return np.r_[0, 1 / (1 + np.exp(-np.sinh((marks[1:] + marks[:-1]) / 2)))]


class Bins(NamedTuple):
    levels: int
    moves: Array
    """In steps of 1 / levels."""
    layers: list[Layer]


def mark_of(law: Array) -> Array:
    """Return arcsinh(logit w_0), a scale that is fine near even weights and still tells tiny weights apart."""
    return np.arcsinh(np.log(law[:, 0].clip(min=TINY_WEIGHT) / law[:, 1].clip(min=TINY_WEIGHT)))


SPAN = float(2 * mark_of(np.array([[1.0, 0.0]]))[0])  # From the least mark to the largest.


def bins_of(target: Target, levels: int, count: int) -> Bins:
    """Return the model for losses in steps of 1 / levels, with up to `count` bins."""
    stepper, moves, rounds, layers = Stepper(target), every_move(2, levels), target.game.rounds, []
    states, law = stepper.start()
    with progress_bar(rounds, target.progress, "Modelling the learner") as advance:
        for round in range(1, rounds):
            shape = len(law), len(moves), 2
            rows, played, arms = np.indices(shape).reshape(3, -1)
            states, next_law = stepper.after(states, rows, round, moves[played] / levels, arms)
            marks = mark_of(next_law) * count / SPAN
            nearest = np.rint(marks)
            order = np.argsort(nearest + abs(marks - nearest), kind="stable")
            kept = order[np.unique(nearest[order], return_index=True)[1]]
            lower, fraction = np.divmod(np.interp(marks, marks[kept], np.arange(len(kept))).reshape(shape), 1)
            layers.append(Layer(np.ascontiguousarray(law), lower.astype(np.int32), fraction.astype(np.float32)))
            states, law = states.taken(kept), next_law[kept]
            advance(1)
    shape = len(law), len(moves), 2  # Nothing follows the last round, so all lead to one bin.
    last = Layer(np.ascontiguousarray(law), np.zeros(shape, np.int32), np.zeros(shape, np.float32))
    return Bins(levels, moves, [*layers, last])
