"""Facts about the game that several experts need."""

from typing import Any

import numpy as np

from arena.core.game import Game
from arena.core.losses import ZeroOne


def neutral(game: Game) -> float:
    """Return the middle of the range of outcomes: what to predict before there are any."""
    return 0.5 if isinstance(game.loss, ZeroOne) else float(np.mean(game.loss_function.domain or 0.0))


def votes(game: Game) -> bool:
    """Whether advice is a label, not a number."""
    return isinstance(game.loss, ZeroOne)


def several(value: Any) -> tuple[Any, ...]:
    """Return a parameter as a tuple, whether it names one member of a family or many."""
    return value if isinstance(value, tuple) else (value,)
