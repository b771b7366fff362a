"""The game of Exp4: experts advise distributions over arms, and the adversary sets each arm's loss.

The master follows an expert, and the arm is drawn from that expert's advice. An expert loses the mean of its advice.
"""

from functools import lru_cache, partial
from typing import Any

import attrs
import numpy as np

from arena.core.game import Game
from arena.core.match import Match
from arena.core.messages import Decision, Feedback, Lesson, Turn
from arena.core.players import Master
from arena.core.rounds import Offer, Round, Score
from arena.core.validation import as_array, as_numbers, as_probabilities
from arena.errors import Foul
from arena.kernels.layout import Array, by_expert
from arena.kernels.odds import sample
from arena.kernels.scoring import moments, pick
from arena.rules.loss_game import LossGame
from arena.rules.protocol import Ask, Asking, Protocol
from arena.rules.seating import Seating


class ArmsGame(LossGame):
    """Experts advise distributions over arms, whose losses the adversary sets."""

    has_chance = True
    has_usual_rules = True

    def game_of(self, seat: str, game: Game) -> Game:
        return _among_arms(game) if seat == "adversary" else game

    def refusal(self, match: Match) -> tuple[str, str] | None:
        if match.adversary.sight == "clairvoyant":
            return "adversary", "the arm is drawn after its move, so it cannot see the draw"
        if match.real_deadline is not None or any(expert.recorded for expert in match.experts):
            return "master", "advice over arms cannot come from outside, or under a real deadline"
        if not match.master.randomised:
            return "master", "an arm is drawn from its expert's advice, so it must be a master that draws"
        return Protocol.refusal(self, match)

    def consult(self, seating: Seating, round: int, context: Array | None) -> Asking[Array | None]:
        game, count, asks = seating.match.game, len(seating.replicas), []
        for seat, expert in zip(seating.experts, seating.match.experts, strict=True):
            check = partial(_checked_advice, (count, expert.size, game.arms))
            asks.append(Ask(seat, "advise", Turn(game, round, seating.rng(seat, round), context), check))
        advice = np.concatenate((yield asks), axis=1)
        advice.setflags(write=False)
        return advice

    def offer(self, game: Game, round: int, replicas: int, advice: Array | None, late: Array | None = None) -> Offer:
        """Return the offer, with a uniform distribution in place of any advice that came too late."""
        offered = super().offer(game, round, replicas, advice, late)
        if offered.awake is None:
            return offered
        return offered._replace(advice=np.where(offered.awake[:, :, None], np.asarray(advice), 1 / game.arms))

    def checked_move(self, reply: Any, turn: Turn, may_withhold: bool = False) -> Array:
        return super().checked_move(reply, turn._replace(game=_among_arms(turn.game)))

    def shown_choice(self, decision: Decision) -> Array | None:
        return decision.prediction

    def shown_weights(self, weights: Array, turn: Turn) -> Array:
        return np.asfortranarray((weights[:, :, None] * turn.advice).sum(axis=1))

    def checked_losses(self, turn: Turn, offered: Offer, move: Array) -> Array:
        return np.asfortranarray((np.asarray(offered.advice) * move[:, None, :]).sum(axis=2))

    def settle(self, master: Master, turn: Turn, offered: Offer, decision: Decision, move: Array) -> Round:
        followed = np.asarray(offered.advice)[np.arange(len(move)), decision.choice]
        arm = sample(by_expert(followed), np.asarray(offered.chance))
        return super().settle(master, turn, offered, decision._replace(prediction=arm), move)

    def score(
        self, master: Master, turn: Turn, offered: Offer, decision: Decision, move: Array, losses: Array
    ) -> Score:
        actual = pick(by_expert(move), np.asarray(decision.prediction))
        if decision.weights is None or not master.gives_law:
            return Score(losses, actual, actual, np.zeros(len(actual)))
        expected, variance = moments(by_expert(self.shown_weights(decision.weights, turn)), by_expert(move))
        return Score(losses, expected, actual, variance)

    def feedback(self, turn: Turn, decision: Decision, move: Array, seen: Score) -> Feedback:
        return super().feedback(turn, decision, move, seen)._replace(arm=decision.prediction)

    def observation(self, played: Round, seat: str) -> Any:
        if seat.startswith("expert"):
            return Lesson(played.turn.game, played.turn.round, played.move.copy(), played.turn.context)
        return super().observation(played, seat)


@lru_cache(8)
def _among_arms(game: Game) -> Game:
    """Return the game as the adversary sees it: a loss game with the arms for experts."""
    return attrs.evolve(game, experts=game.arms, arms=0, protocol=LossGame())


def _checked_advice(shape: tuple[int, int, int], reply: Any) -> Array:
    replicas, size, arms = shape
    given = as_array(reply, "advice")
    if size == 1 and given.shape in ((arms,), (replicas, arms)):
        given = given[..., None, :]
    advice = as_numbers(given, shape, "advice")
    try:
        return as_probabilities(advice.reshape(-1, arms), "arm").reshape(shape).copy("F")
    except Foul as foul:
        if foul.row is not None:  # Each replica had a row for each expert.
            foul.row //= size
        raise
