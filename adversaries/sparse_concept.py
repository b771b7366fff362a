"""A hidden concept on a few features among many irrelevant ones: the setting that Winnow was made for."""

import attrs
import numpy as np

import arena


@attrs.frozen
class SparseConcept(arena.Adversary):
    """The label is 1 if any of `relevant` hidden bits is on. The other `irrelevant` bits are noise."""

    relevant: int = attrs.field(default=5, validator=arena.between(1))
    irrelevant: int = attrs.field(default=100, validator=arena.between(0))
    noise: float = attrs.field(default=0.0, validator=arena.between(0, 0.5))
    """The probability that a label is flipped."""
    drift: int = attrs.field(default=0, validator=arena.between(0))
    """Every so many rounds, one hidden feature gives way to another. 0 is never."""
    sets = "outcome"

    @property
    def features(self) -> int:
        return self.relevant + self.irrelevant

    def init(self, game: arena.Game, rng: arena.Rng) -> arena.Array:
        """The features in a secret order; the concept is a window on it."""
        return rng.uniform(self.features).argsort(axis=1)

    def context(self, order: arena.Array, view: arena.View) -> arena.Array:
        balanced = 1 - 0.5 ** (1 / self.relevant)  # At this density, half of the labels are 1.
        return view.rng.bernoulli(balanced, self.features)

    def move(self, order: arena.Array, view: arena.View) -> arena.Array:
        first = (view.round - 1) // self.drift if self.drift else 0
        concept = order[:, (first + np.arange(self.relevant)) % self.features]
        return np.take_along_axis(view.context, concept, axis=1).any(axis=1) ^ view.rng.bernoulli(self.noise)
