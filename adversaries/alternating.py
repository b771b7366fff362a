"""The sequence that defeats Follow the Leader."""

import numpy as np

import arena


class ForTwoExperts(arena.Adversary):
    natural_experts = 2

    def refusal(self, game: arena.Game) -> str | None:
        return None if game.experts == 2 else f"it is defined for 2 experts, not {game.experts}"


class Alternating(ForTwoExperts):
    """(1/2, 0), (0, 1), (1, 0), (0, 1), ...: the leader always loses next. Two experts."""

    takes_stretches = True

    def move(self, state: None, view: arena.View) -> arena.Array:
        is_odd = view.round % 2
        return np.array([is_odd - 0.5 * (view.round == 1), 1 - is_odd]).T
