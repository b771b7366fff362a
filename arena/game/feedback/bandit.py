"""Bandit feedback. On a decision set it is known as semi-bandit feedback."""

from arena.game.feedback.model import FeedbackModel
from arena.game.messages import Feedback, require_choice
from arena.game.rules import Game
from arena.kernels.layout import Array, chosen


class Bandit(FeedbackModel):
    """The master sees the loss of its choice alone, or on a decision set those of the coordinates that it used."""

    shows = "only the loss of the choice"

    def seen(self, game: Game, choice: Array | None, coin: Array | None) -> Array:
        return chosen(require_choice(choice), game.experts)

    def shown(self, feedback: Feedback, seen: Array) -> Array:
        """What was paid. Where an arm is drawn from the chosen expert's advice, that is the arm's loss."""
        return super().shown(feedback, seen) if feedback.choice is None else feedback.actual[:, None]

    def chances(self, game: Game, weights: Array) -> Array:
        return weights
