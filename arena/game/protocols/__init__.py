"""The built-in kinds of game, one a file."""

from arena.game.protocol import Protocol
from arena.game.protocols.advice_game import AdviceGame
from arena.game.protocols.arms_game import ArmsGame
from arena.game.protocols.decision_game import DecisionGame
from arena.game.protocols.loss_game import LossGame
from arena.game.rules import Game


def implied_by(game: Game) -> Protocol:
    """The kind of a game that names none."""
    if game.arms:
        return ArmsGame()
    return AdviceGame() if game.loss is not None else DecisionGame() if game.decisions is not None else LossGame()
