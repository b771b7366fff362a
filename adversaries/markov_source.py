"""A stochastic source of bits."""

import attrs
import numpy as np

import arena


@attrs.frozen
class MarkovSource(arena.Adversary):
    """Bits from a Markov chain: p[j] is P[1] after the last m bits spell j, for a list of 2^m entries."""

    p: tuple[float, ...] = attrs.field(default=(0.2, 0.8), converter=arena.as_tuple, validator=arena.between(0, 1))
    sets = "outcome"

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.p, tuple) or len(self.p).bit_count() != 1:
            raise arena.InputError("p must be a list of 1, 2, 4, 8, ... probabilities.")

    def init(self, game: arena.Game, rng: arena.Rng) -> arena.Array:
        return np.zeros(rng.replicas, int)

    def move(self, history: arena.Array, view: arena.View) -> arena.Array:
        return view.rng.bernoulli(np.array(self.p)[history])

    def update(self, history: arena.Array, reveal: arena.Reveal) -> arena.Array:
        return (2 * history + reveal.move.astype(int)) % len(self.p)
