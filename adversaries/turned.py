"""A master turned round: it learns which expert the other master tends to choose, and hits that one."""

from typing import Any, NamedTuple

import attrs
import numpy as np

import arena


class State(NamedTuple):
    game: arena.Game
    master: Any
    pending: dict[int, tuple[arena.Turn, arena.Offer, arena.Decision]]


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
        game = arena.Game(game.experts, game.rounds)
        return State(game, arena.solo.init(self.master, game, rng), {})

    def move(self, state: State, view: arena.View) -> arena.Array:
        turn = arena.Turn(state.game, view.round, view.rng)
        decision = arena.solo.decide(self.master, state.master, turn)
        state.pending[view.round] = (turn, arena.Offer(), decision)
        if decision.choice is None:
            return np.asarray(decision.weights).clip(max=1)
        return arena.chosen(decision.choice, state.game.experts)

    def update(self, state: State, reveal: arena.Reveal) -> State:
        misses = 1.0 - arena.chosen(reveal.choice, state.game.experts)
        played = arena.solo.finish(self.master, state.master, *state.pending.pop(reveal.round), misses)
        return state._replace(master=arena.solo.learn(self.master, state.master, played))
