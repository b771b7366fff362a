"""The advice game: experts predict, the master predicts, the adversary sets the outcome, and a loss scores them."""

from functools import partial
from typing import Any

import numpy as np

from arena.core.game import Game
from arena.core.losses import Interval, ZeroOne
from arena.core.match import Match
from arena.core.messages import Decision, Lesson, Turn
from arena.core.players import Master
from arena.core.rounds import Offer, Round, Score
from arena.core.validation import as_array, as_numbers, checked_choice, require, require_index, require_within
from arena.errors import Foul
from arena.kernels.forecasts import mix
from arena.kernels.layout import Array, by_expert, zeros
from arena.rules.protocol import Ask, Asking, Protocol
from arena.rules.seating import Seating


class AdviceGame(Protocol):
    """Experts give advice, and a loss scores it against the adversary's outcome."""

    has_usual_rules = True

    def loss_range(self, game: Game) -> Interval | None:
        return game.loss_function.range

    def refusal(self, match: Match) -> tuple[str, str] | None:
        if match.adversary.sets == "losses":
            reason = "it sets the losses itself, so it takes a number of experts, not experts that give advice"
            return "adversary", reason
        if match.game.gradient and match.master.randomised and not match.master.plays_vectors:
            return "master", "the gradient trick takes a weighted forecast; use play=weights"
        return super().refusal(match)

    def consult(self, seating: Seating, round: int, context: Array | None) -> Asking[Array | None]:
        """Ask all the experts at once and return their advice, which is NaN where none came."""
        game, count, asks = seating.match.game, len(seating.replicas), []
        for seat, expert in zip(seating.experts, seating.match.experts, strict=True):
            check = partial(checked_advice, game, count, expert.size, expert.may_abstain)
            asks.append(Ask(seat, "advise", Turn(game, round, seating.rng(seat, round), context), check))
        advice, first = zeros(count, game.experts), 0
        for expert, reply in zip(seating.match.experts, (yield asks), strict=True):
            advice[:, first : first + expert.size] = reply
            first += expert.size
        return advice

    def offer(self, game: Game, round: int, replicas: int, advice: Any, late: Array | None = None) -> Offer:
        silent = np.isnan(advice)
        if silent.any():
            late = silent if late is None else silent | late
        offered = super().offer(game, round, replicas, advice, late)
        if offered.awake is not None:
            domain = game.loss_function.domain
            blank = 0.0 if domain is None else np.clip(0.0, *domain)
            advice = np.asfortranarray(np.where(offered.awake, advice, blank))
            offered = offered._replace(advice=advice)
        advice.setflags(write=False)
        return offered

    def checked_decision(self, reply: Any, master: Master, turn: Turn) -> Decision:
        """Return the decision in full: with the prediction that its choice or its weights come to."""
        choice, weights, prediction, _, notes = self.with_checked_weights(reply, master, turn)
        advice: Any = turn.advice
        if prediction is not None:
            if master.randomised:
                raise Foul("gave a prediction, which takes an advice game and randomised = False,")
            choice, prediction = None, as_numbers(prediction, (len(advice),), "predictions", copy=True)
            prediction = _without_rounding(prediction, turn.game.loss_function.domain)
            _require_forecast(turn.game, prediction, "prediction")
        elif choice is not None:
            choice = checked_choice(choice, turn)
            prediction = advice[np.arange(len(choice)), choice]
        elif weights is None or master.randomised:
            raise Foul("gave no choice")
        elif not turn.game.loss_function.convex:
            raise Foul("played its weights, which takes a convex loss,")
        else:
            prediction = mix(by_expert(weights), by_expert(advice))
        return Decision(choice, weights, prediction, None, notes)

    def checked_move(self, reply: Any, turn: Turn, may_withhold: bool = False) -> Array:
        outcome = as_numbers(reply, (turn.rng.replicas,), "outcomes", copy=True)
        _require_forecast(turn.game, outcome, "outcome", may_withhold)
        return outcome

    def expert_losses(self, turn: Turn, offered: Offer, move: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.array(turn.game.loss_function(np.asarray(offered.advice), move[:, None]), float, order="F")

    def checked_losses(self, turn: Turn, offered: Offer, move: Array) -> Array:
        game, losses = turn.game, self.expert_losses(turn, offered, move)
        unscored = np.isnan(move)[:, None]
        if offered.awake is not None:
            unscored = unscored | ~offered.awake
        if unscored.any():
            least = game.loss_range[0] if game.loss_range else 0.0
            losses = np.asfortranarray(np.where(unscored, least, losses))
        if game.loss_function.may_be_infinite:
            require(~np.isnan(losses), losses, "loss", "a number")
        else:
            require_within(losses, game.loss_range, "loss")
        return losses

    def score(
        self, master: Master, turn: Turn, offered: Offer, decision: Decision, move: Array, losses: Array
    ) -> Score:
        if decision.choice is not None:
            score = super().score(master, turn, offered, decision, move, losses)
        else:
            prediction, advice = np.asarray(decision.prediction), np.asarray(offered.advice)
            with np.errstate(all="ignore"):
                own = np.array(turn.game.loss_function.of_master(prediction, move, decision.weights, advice), float)
            score = Score(losses, own, own, np.zeros(len(own)))
        known = _known(move)
        return score if known is None else score._replace(scored=known)

    def observation(self, played: Round, seat: str) -> Any:
        if not seat.startswith("expert"):
            return super().observation(played, seat)
        outcome = played.move.copy()
        outcome.setflags(write=False)
        return Lesson(played.turn.game, played.turn.round, outcome, played.turn.context)

    def reaches(self, played: Round, seat: str) -> Array | None:
        return _known(played.move) if seat.startswith("expert") else super().reaches(played, seat)


def checked_advice(game: Game, replicas: int, size: int, may_abstain: bool, reply: Any) -> Array:
    """Return one player's advice as (replicas, size) floats, or raise Foul."""
    given = as_array(reply, "advice")
    if size == 1 and given.ndim < 2 and given.size in (1, replicas):
        reply = given.reshape((-1, 1) if given.size > 1 else 1)
    advice = as_numbers(reply, (replicas, size), "advice")
    _require_forecast(game, advice, "advice", may_abstain)
    return advice


def _without_rounding(prediction: Array, domain: Interval | None) -> Array:
    """Return the prediction, moved into the domain where rounding has put it just outside, as in a weighted mean."""
    if domain is None:
        return prediction
    inside = prediction.clip(*domain)
    return np.where(np.isclose(prediction, inside, rtol=1e-14, atol=1e-14), inside, prediction)


def _known(outcomes: Array) -> Array | None:
    """Return a mask of the outcomes that are known, or None if all are."""
    withheld = np.isnan(outcomes)
    return ~withheld if withheld.any() else None


def _require_forecast(game: Game, values: Array, what: str, gaps: bool = False) -> None:
    """Raise Foul unless the values are labels, or numbers in the domain of the loss. `gaps` allows NaN."""
    loss = game.loss_function
    if gaps:
        values = np.where(np.isnan(values), loss.domain[0] if loss.domain else 0, values)
    if game.labels is not None and (what == "outcome" or isinstance(loss, ZeroOne)):
        require_index(values, game.labels, what)
    else:
        require_within(values, loss.domain, what)
