"""A master whose draws are tilted towards high losses.

A round's losses are fixed before the draw, so the draw may come from w'_i ~ w_i exp(x s_i) if each path is
weighed back. That is unbiased against any adversary that cannot see the current draw, for a master whose
state depends on its draws only through the choice that was played.

One steep tilt never visits the paths with a lucky draw, and nothing in its sample shows that. So each path
takes its tilt from a ladder that runs down to 0, and is weighed by P / (the mixture of the tilted laws).
"""

from typing import Any, NamedTuple

import attrs
import numpy as np

from arena.core.game import Game
from arena.core.lifting import lift
from arena.core.messages import Decision, Feedback, Hindsight, Turn
from arena.core.players import Master
from arena.core.rng import Rng
from arena.kernels.layout import Array, by_expert
from arena.kernels.odds import relative_odds


class Ladder(NamedTuple):
    """Several tilts (the rungs), and the share of the paths that takes each."""

    tilts: Array
    shares: Array

    @classmethod
    def at(cls, tilt: float) -> "Ladder":
        return cls(np.array([tilt]), np.ones(1))


@attrs.frozen(eq=False)
class Tilted(Master):
    """Plays the inner master, then puts a tilted draw in the place of its choice."""

    inner: Master
    ladder: Ladder
    gives_law = True

    def init(self, game: Game, rng: Rng) -> tuple[Any, Array]:
        rung = rng.split().choice(self.ladder.shares)
        return lift(self.inner).init(game, rng), rung

    def close(self, state: tuple[Any, Array]) -> Any:
        return lift(self.inner).close(state[0])

    def decide(self, state: tuple[Any, Array], turn: Turn) -> Any:
        return lift(self.inner).decide(state[0], turn)

    def revise(self, state: tuple[Any, Array], hindsight: Hindsight) -> Decision:
        """Draw again, tilted. The note `log_gains` has the log of how much likelier each rung makes that draw."""
        turn, decision, losses = hindsight
        weights, rows = by_expert(np.asarray(decision.weights)), np.arange(len(losses))
        possible = np.where(weights > 0, by_expert(losses), -np.inf)
        shortfall = possible.max(axis=0) - possible  # Measured from the largest loss, nothing overflows.

        def tilted(tilts: Array) -> Array:
            return weights * relative_odds(shortfall, np.maximum(tilts, 1e-300), np.zeros(len(weights)))

        mass = tilted(self.ladder.tilts[state[1]])
        choice = turn.rng.choice((mass / mass.sum(axis=0)).T)
        gains = [-x * shortfall[choice, rows] - np.log(tilted(x[None]).sum(axis=0)) for x in self.ladder.tilts]
        return Decision(choice, decision.weights, notes={**decision.notes, "log_gains": np.array(gains).T})

    def update(self, state: tuple[Any, Array], feedback: Feedback) -> tuple[Any, Array]:
        return lift(self.inner).update(state[0], feedback), state[1]
