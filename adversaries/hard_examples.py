"""An adversary that keeps serving the examples that the learner gets wrong."""

import attrs
import numpy as np

import arena

from .dataset import Dataset


@attrs.frozen(eq=False)
class HardExamples(Dataset):
    """Serves a data set, and brings back a row that the master got wrong after `patience` rounds."""

    patience: int = attrs.field(default=5, validator=arena.between(1))
    sight = "adaptive"

    def init(self, game: arena.Game, rng: arena.Rng) -> tuple[arena.Array, arena.Array]:
        """Each row's place in the queue, and the round in which it is due again after a mistake."""
        places = super().init(game, rng).argsort(axis=1) - float(len(self.labels))
        return places, np.full_like(places, np.inf)

    def served(self, state: tuple[arena.Array, arena.Array], round: int) -> arena.Array:
        places, due = state
        return np.where(due.min(axis=1) <= round, due.argmin(axis=1), places.argmin(axis=1))

    def update(self, state: tuple[arena.Array, arena.Array], reveal: arena.Reveal) -> tuple[arena.Array, ...]:
        (places, due), row = state, (np.arange(len(reveal.move)), self.served(state, reveal.round))
        places[row] = reveal.round
        due[row] = np.where(reveal.prediction == reveal.move, np.inf, reveal.round + self.patience)
        return places, due
