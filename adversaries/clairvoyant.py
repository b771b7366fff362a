"""An adversary that sees the draw. It shows why the bounds need the draw to be secret."""

from typing import Any

import arena


@arena.step
def hit_the_choice(_: Any, state: None, view: arena.View) -> arena.Array:
    return arena.chosen(view.choice, view.game.experts)


class Clairvoyant(arena.Adversary):
    """The expert chosen in this very round loses 1, and the others 0."""

    sight = "clairvoyant"

    def steps(self, game: arena.Game) -> arena.Steps:
        return arena.Steps((), hit_the_choice)
