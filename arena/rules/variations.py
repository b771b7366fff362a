"""What can vary in any kind of game: experts that sleep or enter late, other ranges of loss, and the gradient trick."""

from typing import Any, ClassVar

import numpy as np

from arena.core.game import Game
from arena.core.messages import Decision
from arena.core.rounds import Offer, Score
from arena.kernels.forecasts import linear_losses
from arena.kernels.layout import Array, by_expert


class Variation:
    """The four points of a round at which a variation may act. By default it changes nothing."""

    note: ClassVar[str | None] = None
    """What a reader of the results must know."""

    def restrict(self, game: Game, offered: Offer, round: int, replicas: int) -> Offer:
        """Return the offer with the experts that the master may use."""
        return offered

    def charge(self, game: Game, losses: Array, round: int) -> Array:
        """Return the experts' losses, before the master is scored."""
        return losses

    def rescore(self, score: Score, offered: Offer) -> Score:
        """Return the score in the units of the game, once the master's loss is known."""
        return score

    def as_master_sees(self, game: Game, score: Score, offered: Offer, decision: Decision, move: Array) -> Score:
        """Return the score in the master's units, from which it learns."""
        return score


class Entry(Variation):
    """Experts that enter late. Until then one cannot be chosen, and is charged the largest loss."""

    note = (
        "Regret and bounds use padded totals, of the experts that have entered: each is charged the largest "
        "loss for every round before it enters."
    )

    def restrict(self, game: Game, offered: Offer, round: int, replicas: int) -> Offer:
        awake = np.ones((replicas, game.experts), bool, order="F")
        awake &= game.entered(round)
        return offered._replace(awake=awake)

    def charge(self, game: Game, losses: Array, round: int) -> Array:
        padded = losses.copy(order="F")
        padded[:, ~game.entered(round)] = game.loss_range[1] if game.loss_range else 1.0
        return padded


class Sleep(Variation):
    """Sleeping experts. One that is silent or late cannot be chosen, and is charged the master's own loss."""

    def restrict(self, game: Game, offered: Offer, round: int, replicas: int) -> Offer:
        if offered.asleep is None:
            return offered
        usable = np.ones(offered.asleep.shape, bool, order="F") if offered.awake is None else offered.awake
        asleep = offered.asleep & usable
        if not asleep.any():
            return offered._replace(asleep=None)
        awake = np.asfortranarray(usable & ~asleep)
        somebody = np.asarray(awake.any(axis=1))
        return offered._replace(awake=awake, asleep=asleep, attended=None if somebody.all() else somebody)

    def rescore(self, score: Score, offered: Offer) -> Score:
        if offered.asleep is None:
            return score
        losses = np.asfortranarray(np.where(offered.asleep, score.expected[:, None], score.losses))
        scored = score.scored
        if offered.attended is not None:
            scored = offered.attended if scored is None else scored & offered.attended
        return score._replace(losses=losses, scored=scored)


class Rescaling(Variation):
    """Losses in another range than [0, 1]. Masters and bounds see them scaled to it."""

    def as_master_sees(self, game: Game, score: Score, offered: Offer, decision: Decision, move: Array) -> Score:
        low = game.loss_range[0] if game.loss_range else 0.0
        scale = game.scale
        losses, expected, actual = ((part - low) / scale for part in (score.losses, score.expected, score.actual))
        return only_scored(Score(losses, expected, actual, score.variance / scale**2, score.scored))


class GradientTrick(Variation):
    """The master learns as if each expert lost gradient * advice, shifted by the same for all."""

    note = (
        "The master learns from the linearised loss. Bounds are checked on it, and its regret is at least "
        "the regret shown."
    )

    def as_master_sees(self, game: Game, score: Score, offered: Offer, decision: Decision, move: Array) -> Score:
        return only_scored(linearised(game, offered, decision, move)._replace(scored=score.scored))


def variations_of(game: Game) -> list[Variation]:
    """Return the variations of a game, in the order in which they act."""
    variations: list[Variation] = [Sleep()] if game.entry is None else [Entry(), Sleep()]
    if game.gradient:
        variations.append(GradientTrick())
    elif game.is_rescaled:
        variations.append(Rescaling())
    return variations


def only_scored(score: Score) -> Score:
    """Return the score with zeros in the replicas where the round does not count."""
    scored = score.scored
    if scored is None:
        return score
    expected, actual, variance = (
        np.where(scored, part, 0.0) for part in (score.expected, score.actual, score.variance)
    )
    return Score(np.asfortranarray(np.where(scored[:, None], score.losses, 0.0)), expected, actual, variance, scored)


def linearised(game: Game, offered: Offer, decision: Decision, outcome: Array) -> Score:
    """Return the score under the linearised loss. Where the game is bounded, it is scaled and shifted to [0, 1]."""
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
