"""The loss game: the master picks an expert, and the adversary sets every expert's loss."""

from typing import Any

import numpy as np

from arena.core.game import Game
from arena.core.losses import Interval
from arena.core.match import Match
from arena.core.messages import Turn
from arena.core.rounds import Offer
from arena.core.validation import as_numbers, require_within
from arena.errors import Foul
from arena.kernels.layout import Array
from arena.rules.protocol import Protocol


class LossGame(Protocol):
    """The adversary sets each expert's loss."""

    sets = "losses"

    def loss_range(self, game: Game) -> Interval | None:
        return game.stated_range

    def refusal(self, match: Match) -> tuple[str, str] | None:
        if match.adversary.sets == "outcome":
            return "adversary", "it sets outcomes, so it takes experts that give advice, such as --expert markov"
        return super().refusal(match)

    def checked_move(self, reply: Any, turn: Turn, may_withhold: bool = False) -> Array:
        losses = as_numbers(reply, (turn.rng.replicas, turn.game.experts), "losses", copy=True)
        if type(reply) is np.ndarray and reply.dtype == bool and turn.game.loss_range == (0, 1):
            return losses
        try:
            require_within(losses, turn.game.loss_range, "loss")
        except Foul as foul:
            if turn.game.loss_range is not None:
                foul.advice = "If that is meant, give the adversary a loss_range: (low, high), or None for no limits."
            raise
        return losses

    def expert_losses(self, turn: Turn, offered: Offer, move: Array) -> Array:
        return move

    def checked_losses(self, turn: Turn, offered: Offer, move: Array) -> Array:
        losses = self.expert_losses(turn, offered, move)
        return move if losses is move else super().checked_losses(turn, offered, move)
