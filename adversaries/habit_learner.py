"""An adversary that sees only the past, and learns from it what the master will predict."""

from typing import NamedTuple

import attrs
import numpy as np

import arena

from .opposer import extreme_outcomes


class State(NamedTuple):
    situation: arena.Array
    """The last pairs of prediction and outcome, as the digits of a number."""
    harm: arena.Array
    """For each situation, the discounted loss that each outcome would have caused in it."""


@attrs.frozen
class HabitLearner(arena.Adversary):
    """Sets the outcome that would have hurt most, the other times that the last `memory` rounds went so."""

    memory: int = attrs.field(default=2, validator=arena.between(0, 10))
    discount: float = attrs.field(default=0.9, validator=arena.between(0, 1))
    sight = "adaptive"
    sets = "outcome"

    def footprint(self, game: arena.Game) -> int:
        return int((game.labels or 2) ** (2 * self.memory + 1))

    def init(self, game: arena.Game, rng: arena.Rng) -> State:
        symbols = len(extreme_outcomes(game))
        return State(np.zeros(rng.replicas, int), np.zeros((rng.replicas, symbols ** (2 * self.memory), symbols)))

    def move(self, state: State, view: arena.View) -> arena.Array:
        harm = state.harm[np.arange(len(state.situation)), state.situation]
        tie_break = 1e-9 * view.rng.uniform(harm.shape[1])
        return extreme_outcomes(view.game)[(harm + tie_break).argmax(axis=1)]

    def update(self, state: State, reveal: arena.Reveal) -> State:
        outcomes, here = extreme_outcomes(reveal.game), (np.arange(len(state.situation)), state.situation)
        harm = np.minimum(reveal.game.loss_function(reveal.prediction[:, None], outcomes), 1e6)
        state.harm[here] = self.discount * state.harm[here] + harm
        pair = harm.argmin(axis=1) * len(outcomes) + np.searchsorted(outcomes, reveal.move)
        return State((state.situation * len(outcomes) ** 2 + pair) % state.harm.shape[1], state.harm)
