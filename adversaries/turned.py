"""A master turned round: it learns which expert the other master tends to choose, and hits that one.

To measure both learners, let them play a matrix game instead.
"""

from typing import Any, NamedTuple

import attrs
import numpy as np

import arena


class State(NamedTuple):
    """The master's own state, and the decision that it has made for the coming round."""

    master: Any
    turn: arena.Turn
    decision: arena.Decision


@attrs.frozen
class Turned(arena.Adversary):
    """Any master as the adversary: the expert that it picks loses 1, and it pays 1 for each miss."""

    master: arena.Master = attrs.field(default=arena.master("hedge"), converter=arena.master)
    sight = "adaptive"

    def refusal(self, game: arena.Game) -> str | None:
        if self.master.recorded or self.master.plays_vectors or game.decisions:
            return "it takes a master that runs in this process and picks experts"
        return self.master.refusal(arena.Game(game.experts, game.rounds))

    def init(self, game: arena.Game, rng: arena.Rng) -> State:
        first = arena.Turn(arena.Game(game.experts, game.rounds), 1, rng.of_next_round())
        return self._decided(arena.solo.init(self.master, first.game, rng), first)

    def move(self, state: State, view: arena.View) -> arena.Array:
        if state.decision.choice is None:
            return np.asarray(state.decision.weights).clip(max=1)
        return arena.chosen(state.decision.choice, view.game.experts)

    def update(self, state: State, reveal: arena.Reveal) -> State:
        if reveal.round == reveal.game.rounds:
            return state
        misses = 1.0 - arena.chosen(reveal.choice, reveal.game.experts)
        played = arena.solo.finish(self.master, state.master, state.turn, arena.Offer(), state.decision, misses)
        turn = arena.Turn(state.turn.game, reveal.round + 1, reveal.rng.of_next_round())
        return self._decided(arena.solo.learn(self.master, state.master, played), turn)

    def _decided(self, state: Any, turn: arena.Turn) -> State:
        return State(state, turn, arena.solo.decide(self.master, state, turn))
