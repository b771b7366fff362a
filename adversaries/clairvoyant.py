"""An adversary that sees the draw. It shows why the bounds need the draw to be secret."""

import arena


class Clairvoyant(arena.Adversary):
    """The expert chosen in this very round loses 1, and the others 0."""

    sight = "clairvoyant"

    def move(self, state: None, view: arena.View) -> arena.Array:
        return arena.chosen(view.choice, view.game.experts)
