"""Independent losses of 0 or 1."""

from typing import Any

import attrs
import numpy as np

import arena


class Stochastic(arena.Adversary):
    """Each expert loses 1, independently, with the probability that `means` gives for the round.

    In a stretch, `means` gets a column of rounds.
    """

    def move(self, state: None, view: arena.View) -> arena.Array:
        round: Any = view.round
        means = self.means(view.game, round if np.ndim(round) == 0 else round[:, None])
        return view.rng.bernoulli(means, view.game.experts)


@attrs.frozen
class Bernoulli(Stochastic):
    """Each expert loses 1 with probability p: one number, or a list with one for each expert."""

    p: float | tuple[float, ...] = attrs.field(default=0.5, converter=arena.as_tuple, validator=arena.between(0, 1))
    takes_stretches = True

    @property
    def natural_experts(self) -> int | None:
        return len(self.p) if isinstance(self.p, tuple) else None

    def refusal(self, game: arena.Game) -> str | None:
        fits = self.natural_experts in (None, game.experts)
        return None if fits else f"p has {self.natural_experts} entries for {game.experts} experts"

    def means(self, game: arena.Game, round: int) -> Any:
        return np.asarray(self.p)
