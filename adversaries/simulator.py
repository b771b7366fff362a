"""An oblivious adversary that defeats a deterministic master by running a copy: regret is at least T (1 - 1/n)."""

from typing import Any

import attrs
import numpy as np

import arena


@attrs.frozen
class Simulator(arena.Adversary):
    """Gives a loss of 1 to the choice that its own copy of a deterministic master makes next."""

    master: arena.Master = attrs.field(default=arena.master("ucb1"), converter=arena.master)

    def refusal(self, game: arena.Game) -> str | None:
        if self.master.randomised or self.master.recorded or self.master.plays_vectors or game.decisions:
            return "it takes a deterministic master that runs in this process and picks experts"
        if game.feedback.tosses_coin or game.longest_delay:
            return "it cannot foresee a master whose feedback is late or rests on a coin"
        return self.master.refusal(_own(game))

    def init(self, game: arena.Game, rng: arena.Rng) -> Any:
        return arena.solo.init(self.master, _own(game), rng)

    def move(self, state: Any, view: arena.View) -> arena.Array:
        decision = arena.solo.decide(self.master, state, arena.Turn(_own(view.game), view.round, view.rng))
        choice = np.asarray(decision.weights).argmax(axis=1) if decision.choice is None else decision.choice
        return arena.chosen(choice, view.game.experts)

    def update(self, state: Any, reveal: arena.Reveal) -> Any:
        turn = arena.Turn(_own(reveal.game), reveal.round, reveal.rng)
        decision = arena.solo.decide(self.master, state, turn)
        played = arena.solo.finish(self.master, state, turn, arena.Offer(), decision, reveal.move)
        return arena.solo.learn(self.master, state, played)


def _own(game: arena.Game) -> arena.Game:
    return arena.Game(game.experts, game.rounds, feedback=game.feedback)
