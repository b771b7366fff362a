"""The gradient trick: the master learns as if each expert lost gradient * advice, shifted by the same for all."""

from typing import Any

import numpy as np

from arena.game.messages import Decision
from arena.game.rounds import Offer, Score
from arena.game.rules import Game
from arena.game.variations.variation import Variation, only_scored
from arena.kernels.forecasts import linear_losses
from arena.kernels.layout import Array, by_expert


class GradientTrick(Variation):
    note = (
        "The master learns from the linearised loss. Bounds are checked on it, and its regret is at least "
        "the regret shown."
    )

    def as_master_sees(self, score: Score, offered: Offer, decision: Decision, move: Array) -> Score:
        return only_scored(linearised(self.game, offered, decision, move)._replace(scored=score.scored))


def linearised(game: Game, offered: Offer, decision: Decision, outcome: Array) -> Score:
    prediction: Any = decision.prediction
    advice = by_expert(np.asarray(offered.advice))
    weights = np.zeros_like(advice) if decision.weights is None else by_expert(decision.weights)
    losses = linear_losses(game.loss_function.gradient(prediction, outcome), prediction, outcome, weights, advice).T
    own = nothing = np.zeros(len(outcome))
    if offered.awake is not None:
        losses[~offered.awake] = 0
    if game.bounded:
        own = -np.minimum(losses.min(axis=1), 0.0) / game.scale
        losses = losses / game.scale + own[:, None]
    return Score(losses, own, own, nothing)
