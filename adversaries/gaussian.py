"""Losses without limits, for masters that are free of scale."""

import attrs
import numpy as np

import arena


@attrs.frozen
class Gaussian(arena.Adversary):
    """Independent normal losses. `mean` is one number, or a list with one for each expert."""

    mean: float | tuple[float, ...] = attrs.field(
        default=0.0, converter=arena.as_tuple, validator=arena.between(-np.inf)
    )
    deviation: float = attrs.field(default=1.0, validator=arena.between(0))
    loss_range = None
    takes_stretches = True

    @property
    def natural_experts(self) -> int | None:
        return len(self.mean) if isinstance(self.mean, tuple) else None

    def refusal(self, game: arena.Game) -> str | None:
        fits = self.natural_experts in (None, game.experts)
        return None if fits else f"mean has {self.natural_experts} entries for {game.experts} experts"

    def move(self, state: None, view: arena.View) -> arena.Array:
        return np.asarray(self.mean) + self.deviation * view.rng.normal(view.game.experts)
