"""What every model of feedback answers."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np

from arena.errors import InputError
from arena.game.component import Component
from arena.kernels.layout import Array

if TYPE_CHECKING:
    from arena.game.messages import Feedback
    from arena.game.rules import Game


class FeedbackModel(Component):
    """A new model writes `seen` and `chances`."""

    shows: ClassVar[str] = "only some of the losses"
    """For the message to a master that reads more."""
    shows_own_loss: ClassVar[bool] = True
    tosses_coin: ClassVar[bool] = False
    """Whether `seen` is given a uniform number for each replica, which no player sees."""

    def seen(self, game: "Game", choice: Array | None, coin: Array | None) -> Array:
        """A (replicas, experts) mask. The choice is None for a master that plays its weights."""
        raise self.lacks("seen")

    def checked_seen(self, game: "Game", choice: Array | None, coin: Array | None, replicas: int) -> Array:
        seen, shape = np.asarray(self.seen(game, choice, coin)), (replicas, game.experts)
        if seen.dtype != bool or seen.shape not in (shape, (replicas, 1), (1, game.experts), (game.experts,)):
            raise InputError(f"seen() of {type(self).__name__} must give a mask of shape {shape}, not {seen!r:.80}.")
        return seen if seen.shape == shape else np.array(np.broadcast_to(seen, shape), order="F")

    def shown(self, feedback: "Feedback", seen: Array) -> Array:
        """An array that holds the seen losses and no others."""
        return np.where(seen, feedback.losses, 0.0)

    def chances(self, game: "Game", weights: Array) -> Array:
        """The probability that each loss is seen, if the choice is drawn from these weights."""
        raise self.lacks("chances")

    def variance_factor(self, game: "Game") -> float | None:
        """An m with sum_i w_i / chance_i <= m for all weights. Without one, Exp3 uses only its own loss."""
        return None

    def hides_losses(self, game: "Game") -> bool:
        return True

    def refusal(self, game: "Game") -> str | None:
        return None


class Full(FeedbackModel):
    """The master sees every loss."""

    def chances(self, game: "Game", weights: Array) -> Array:
        return np.ones_like(weights)

    def hides_losses(self, game: "Game") -> bool:
        return False
