"""The built-in kinds of game, one a file."""

from typing import cast

import attrs

from arena.core.game import Game
from arena.rules.advice_game import AdviceGame
from arena.rules.arms_game import ArmsGame
from arena.rules.decision_game import DecisionGame
from arena.rules.loss_game import LossGame
from arena.rules.protocol import Protocol


def protocol_of(game: Game) -> Protocol:
    """Return the kind of a game: the one that it names, or else the one that its fields imply."""
    if game.protocol is not None:
        return cast(Protocol, game.protocol)
    if game.arms:
        return ArmsGame()
    if game.loss is not None:
        return AdviceGame()
    return LossGame() if game.decisions is None else DecisionGame()


def with_protocol(game: Game) -> Game:
    """Return the game with its kind named, as a match needs it."""
    return attrs.evolve(game, protocol=protocol_of(game))
