"""What can vary in any kind of game, one a file."""

from arena.game.rules import Game
from arena.game.variations.entry import Entry
from arena.game.variations.gradient import GradientTrick
from arena.game.variations.rescaling import Rescaling
from arena.game.variations.sleep import Sleep
from arena.game.variations.variation import Variation


def variations_of(game: Game) -> tuple[Variation, ...]:
    """In the order in which they act."""
    entry = [] if game.entry is None else [Entry(game, game.entry)]
    if game.gradient:
        return (*entry, Sleep(game), GradientTrick(game))
    return (*entry, Sleep(game), *([] if game.loss_range in (None, (0, 1)) else [Rescaling(game)]))
