"""Scoring a round. The referee, the worst-case search and the live combiner all score here."""

from typing import NamedTuple

import numpy as np

from arena.game.messages import Decision, Feedback, Hindsight, Score, Turn
from arena.game.players import Master
from arena.game.rng import Rng
from arena.game.rules import Game
from arena.game.validation import require, require_within
from arena.kernels.forecasts import linear_losses
from arena.kernels.layout import Array, by_expert
from arena.kernels.scoring import moments, pick


class Offer(NamedTuple):
    """What the experts put before the master in one round."""

    advice: Array | None = None
    awake: Array | None = None
    """Entered and not asleep. None means all."""
    asleep: Array | None = None
    """Entered, but silent or late. None means none."""
    attended: Array | None = None
    """The replicas in which somebody is awake. None means all."""

    def turn(self, game: Game, round: int, rng: Rng, context: Array | None = None) -> Turn:
        # Where nobody is awake the master decides among all, on blank advice, and is not scored.
        awake = self.awake if self.attended is None else self.awake | ~self.attended[:, None]
        return Turn(game, round, rng, context, self.advice, awake)


def offer(game: Game, round: int, replicas: int, advice: Array | None, late: Array | None = None) -> Offer:
    """Sort the experts into awake, asleep (NaN advice, or late) and not yet entered."""
    entered, asleep = game.entered(round), late
    if advice is not None and (silent := np.isnan(advice)).any():
        asleep = silent if late is None else silent | late
    if asleep is not None and entered is not None:
        asleep = asleep & entered
    if asleep is not None and not asleep.any():
        asleep = None
    awake = attended = None
    if asleep is not None or entered is not None:
        awake = np.ones((replicas, game.experts), bool, order="F")
        awake &= True if entered is None else entered
        awake &= True if asleep is None else ~asleep
        somebody = np.asarray(awake.any(axis=1))
        attended = None if somebody.all() else somebody
    if advice is not None:
        assert game.loss is not None
        blank = 0.0 if game.loss.domain is None else np.clip(0.0, *game.loss.domain)
        advice = advice if awake is None else np.asfortranarray(np.where(awake, advice, blank))
        advice.flags.writeable = False
    return Offer(advice, awake, asleep, attended)


def expert_losses(game: Game, round: int, offered: Offer, move: Array) -> Array:
    """Each expert's loss; one that has not entered is charged the most. Sleepers are settled later."""
    losses = move
    if game.loss is not None:
        assert offered.advice is not None
        with np.errstate(all="ignore"):
            losses = np.asfortranarray(game.loss(offered.advice, move[:, None]), dtype=float)
        unscored = np.isnan(move)[:, None] | (False if offered.awake is None else ~offered.awake)
        if unscored.any():
            losses = np.asfortranarray(np.where(unscored, (game.loss_range or (0.0,))[0], losses))
        if game.loss.may_be_infinite:
            require(~np.isnan(losses), losses, "loss", "a number")
        else:
            require_within(losses, game.loss_range, "loss")
    if (entered := game.entered(round)) is not None and game.loss_range is not None:
        losses = losses.copy(order="F")
        losses[:, ~entered] = game.loss_range[1]
    return losses


def score(game: Game, master: Master, offered: Offer, decision: Decision, move: Array, losses: Array) -> Score:
    variance = None
    if decision.choice is not None:
        expected = actual = pick(by_expert(losses), decision.choice)
        if master.randomised and master.gives_law:
            assert decision.weights is not None
            expected, variance = moments(by_expert(decision.weights), by_expert(losses))
    elif decision.prediction is not None:
        assert game.loss is not None and offered.advice is not None
        with np.errstate(all="ignore"):
            own = game.loss.of_master(decision.prediction, move, decision.weights, offered.advice)
        expected = actual = np.asarray(own, dtype=float)
    else:
        played = decision.weights if decision.vector is None else decision.vector
        assert played is not None
        expected = actual = moments(by_expert(played), by_expert(losses))[0]
    if offered.asleep is not None:
        losses = np.asfortranarray(np.where(offered.asleep, expected[:, None], losses))
    scored = offered.attended
    if game.loss is not None and (withheld := np.isnan(move)).any():
        scored = ~withheld if scored is None else scored & ~withheld
    return _only(Score(losses, expected, actual, np.zeros(len(actual)) if variance is None else variance, scored))


def _only(result: Score) -> Score:
    """The score with zeros in the replicas where the round does not count."""
    if result.scored is None:
        return result
    expected, actual, variance = (np.where(result.scored, part, 0.0) for part in result[1:4])
    losses = np.asfortranarray(np.where(result.scored[:, None], result.losses, 0.0))
    return Score(losses, expected, actual, variance, result.scored)


def as_master_sees(game: Game, offered: Offer, decision: Decision, move: Array, result: Score) -> Score:
    """The score scaled to [0, 1], and linearised first under the gradient trick."""
    if not game.rescaled:
        return result
    if game.gradient:
        return _only(linearised(game, offered, decision, move)._replace(scored=result.scored))
    assert game.loss_range is not None
    losses, expected, actual = ((part - game.loss_range[0]) / game.scale for part in result[:3])
    return _only(Score(losses, expected, actual, result.variance / game.scale**2, result.scored))


def linearised(game: Game, offered: Offer, decision: Decision, outcome: Array) -> Score:
    """The gradient trick: an expert loses gradient * advice, up to a shift that changes no regret."""
    assert game.loss is not None and offered.advice is not None and decision.prediction is not None
    prediction, advice = decision.prediction, by_expert(offered.advice)
    weights = np.zeros_like(advice) if decision.weights is None else by_expert(decision.weights)
    losses = linear_losses(game.loss.gradient(prediction, outcome), prediction, outcome, weights, advice).T
    own = nothing = np.zeros(len(outcome))
    if offered.awake is not None:
        losses[~offered.awake] = 0
    if game.bounded:
        own = -np.minimum(losses.min(axis=1), 0.0) / game.scale
        losses = losses / game.scale + own[:, None]
    return Score(losses, own, own, nothing)


def feedback(turn: Turn, decision: Decision, move: Array, seen: Score) -> Feedback:
    return Feedback(
        turn.game,
        turn.round,
        seen.losses,
        seen.expected,
        seen.actual,
        decision.choice,
        decision.weights,
        decision.notes,
        turn.awake,
        turn.advice,
        None if turn.game.loss is None else move,
    )


class Round(NamedTuple):
    """A round as it was played."""

    turn: Turn
    offer: Offer
    decision: Decision
    move: Array
    score: Score
    seen: Score
    """The score in the master's units."""
    feedback: Feedback


def settle(master: Master, turn: Turn, offered: Offer, decision: Decision, move: Array) -> Round:
    """Score a validated decision against a validated move."""
    game = turn.game
    result = score(game, master, offered, decision, move, expert_losses(game, turn.round, offered, move))
    seen = as_master_sees(game, offered, decision, move, result)
    return Round(turn, offered, decision, move, result, seen, feedback(turn, decision, move, seen))


def hindsight(master: Master, turn: Turn, offered: Offer, decision: Decision, move: Array) -> Hindsight:
    return Hindsight(turn, decision, settle(master, turn, offered, decision, move).seen.losses.copy(order="F"))
