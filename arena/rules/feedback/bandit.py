"""Bandit feedback. On a decision set it is known as semi-bandit feedback."""

from arena.core.game import FeedbackModel, Game
from arena.core.messages import require_choice
from arena.kernels.layout import Array, chosen


class Bandit(FeedbackModel):
    """The master sees the loss of its choice alone, or on a decision set those of the coordinates that it used."""

    shows = "only the loss of the choice"

    def seen(self, game: Game, choice: Array | None, coin: Array | None) -> Array:
        return chosen(require_choice(choice), game.experts)

    def shown(self, losses: Array, seen: Array, paid: Array | None) -> Array:
        """Return what was paid. Where an arm is drawn from the chosen expert's advice, that is the arm's loss."""
        return super().shown(losses, seen, paid) if paid is None else paid[:, None]

    def chances(self, game: Game, weights: Array) -> Array:
        return weights
