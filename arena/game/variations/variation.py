"""The steps of a round at which a variation may act."""

from typing import ClassVar

import attrs
import numpy as np

from arena.game.messages import Decision
from arena.game.rounds import Offer, Score
from arena.game.rules import Game
from arena.kernels.layout import Array


@attrs.frozen(eq=False)
class Variation:
    game: Game
    note: ClassVar[str | None] = None
    """What a reader of the results must know."""

    def restrict(self, offered: Offer, round: int, replicas: int) -> Offer:
        """Which experts the master may use."""
        return offered

    def charge(self, losses: Array, round: int) -> Array:
        """The experts' losses, before the master is scored."""
        return losses

    def rescore(self, score: Score, offered: Offer) -> Score:
        return score

    def as_master_sees(self, score: Score, offered: Offer, decision: Decision, move: Array) -> Score:
        return score


def only_scored(score: Score) -> Score:
    """The score with zeros in the replicas where the round does not count."""
    if (scored := score.scored) is None:
        return score
    expected, actual, variance = (
        np.where(scored, part, 0.0) for part in (score.expected, score.actual, score.variance)
    )
    return Score(np.asfortranarray(np.where(scored[:, None], score.losses, 0.0)), expected, actual, variance, scored)
