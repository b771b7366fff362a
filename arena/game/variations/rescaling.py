"""Losses in another range than [0, 1]. Masters and bounds see them scaled to it."""

from arena.game.messages import Decision
from arena.game.rounds import Offer, Score
from arena.game.variations.variation import Variation, only_scored
from arena.kernels.layout import Array


class Rescaling(Variation):
    def as_master_sees(self, score: Score, offered: Offer, decision: Decision, move: Array) -> Score:
        low, scale = (self.game.loss_range or (0.0,))[0], self.game.scale
        losses, expected, actual = ((part - low) / scale for part in (score.losses, score.expected, score.actual))
        return only_scored(Score(losses, expected, actual, score.variance / scale**2, score.scored))
