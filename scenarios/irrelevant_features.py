"""Mistakes against the number of irrelevant features, for Winnow and for the perceptron.

Each learner is followed by a master of its own. The first expert knows the concept, so that the regret
is the number of mistakes.
"""

import attrs
import numpy as np

import arena
from adversaries.sparse_concept import SparseConcept


@attrs.frozen
class OpenConcept(SparseConcept):
    """The concept lies on the first features. Neither learner cares about their order."""

    def init(self, game, rng):
        return np.tile(np.arange(self.features), (rng.replicas, 1))


@attrs.frozen
class Truth(arena.Expert):
    relevant: int

    def advise(self, state, turn):
        return turn.context[:, : self.relevant].any(axis=1)


@attrs.frozen
class Follow(arena.Master):
    expert: int
    randomised = False

    def decide(self, state, turn):
        return arena.Decision(choice=self.expert)


scenario = arena.Scenario(
    question="How do mistakes grow with the number of irrelevant features?",
    masters=[Follow(1, label="Balanced Winnow"), Follow(2, label="perceptron")],
    adversaries=OpenConcept(relevant=3, label="3 relevant features"),
    experts=[Truth(3, label="the concept"), "winnow:delta=0", "perceptron"],
    rounds=4000,
    replicas=16,
    sweep={"adversary.irrelevant": [10, 40, 160, 640]},
)
