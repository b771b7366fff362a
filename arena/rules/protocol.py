"""A kind of game: who is asked what in a round, how it is scored, and what each player is told of it.

A protocol does no I/O and holds no state. `round` yields questions and is sent the checked replies, so the trio
engine and the plain loop can both drive it. What can vary in any kind of game is in variations.py.
"""

from collections.abc import Callable, Generator, Iterator, Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from arena.core.component import Component
from arena.core.declarations import overridden_since
from arena.core.game import Full, Game
from arena.core.losses import Interval
from arena.core.match import Match
from arena.core.messages import Decision, Feedback, Glimpse, Hindsight, PartialFeedback, Reveal, Turn
from arena.core.players import Master
from arena.core.rounds import Event, Offer, Round, Score, event
from arena.core.validation import (
    as_numbers,
    checked_choice,
    checked_context,
    checked_notes,
    checked_weights,
    require_within,
)
from arena.errors import Foul
from arena.kernels.layout import Array, by_expert
from arena.kernels.scoring import moments, pick
from arena.rules.seating import Delivery, Seating
from arena.rules.variations import only_scored, variations_of

T = TypeVar("T")


class Ask(NamedTuple):
    """A question for one player. The questions in a list are asked concurrently."""

    seat: str
    method: str
    message: Any
    check: Callable[[Any], Any]
    """Turns the reply into what the protocol is sent, or raises Foul."""
    mail: tuple[Delivery, ...] = ()
    """What the player is to learn first."""


Asking = Generator[list[Ask], list[Any], T]


class Protocol(Component):
    """A game in which the master picks among experts. A new kind writes `expert_losses`, and whatever else differs."""

    sets: ClassVar[str] = "outcome"
    """What the adversary's move is. An adversary plays only if its own `sets` is the same word."""
    has_experts: ClassVar[bool] = True
    """Whether regret is against the best column of the losses."""
    asks_adversary: ClassVar[bool] = True
    has_chance: ClassVar[bool] = False
    """Whether each round's Offer has a uniform number for the protocol's own use."""
    has_usual_rules: ClassVar[bool] = True
    """Declares that the master is scored and told of a round as theorems assume. A `Theorem` applies only then."""

    @property
    def why_unusual(self) -> str | None:
        """Why theorems for the built-in games need not hold in this one."""
        if method := overridden_since(self, "has_usual_rules"):
            return f"the game has its own {method}(), which the theorem does not allow for"
        return None if self.has_usual_rules else "the game has rules of its own, which the theorem does not allow for"

    def game_of(self, seat: str, game: Game) -> Game:
        """Return the game as the player in that seat is told of it."""
        return game

    def footprint(self, match: Match) -> int:
        """Return how many numbers a replica needs beyond those of its master, adversary and experts."""
        return 0

    def expert_names(self, match: Match) -> list[str]:
        """Return the experts' names, or an empty list where they have only numbers."""
        return [name for expert in match.experts for name in expert.names]

    def rival_seats(self) -> list[str]:
        """Return the seats of any other masters."""
        return []

    def master_seats(self) -> list[str]:
        """Return the seats of all masters, in the order of the players."""
        return ["master"]

    def stream_of(self, seat: str) -> str:
        """Return the name that a seat's random numbers are made from."""
        return seat

    def loss_range(self, game: Game) -> Interval | None:
        """Return where the experts' losses lie; None where they are unbounded."""
        return (0.0, 1.0)

    def checked_move(self, reply: Any, turn: Turn, may_withhold: bool = False) -> Array:
        """Return the adversary's move, or raise Foul. By default it is one finite number for each replica."""
        move = as_numbers(reply, (turn.rng.replicas,), "moves", copy=True)
        require_within(move, None, "move")
        return move

    def expert_losses(self, turn: Turn, offered: Offer, move: Array) -> Array:
        """Return the (replicas, experts) losses that the adversary's move gives."""
        raise self.lacks("expert_losses")

    def observation(self, played: Round, seat: str) -> Any:
        """Return what a player learns of a round: by default, all. The adversary's sight is enforced afterwards."""
        if seat == "master":
            return PartialFeedback.of(played.feedback) if played.turn.game.hides_losses else played.feedback
        game, round, decision = self.game_of(seat, played.turn.game), played.turn.round, played.decision
        return Reveal(game, round, played.move, self.shown_choice(decision), decision.prediction)

    def reaches(self, played: Round, seat: str) -> Array | None:
        """Return the replicas in which the player gets its observation. None means all."""
        return played.score.scored if seat == "master" else None

    def refusal(self, match: Match) -> tuple[str, str] | None:
        """Return the seat that does not fit this kind of game and why, or None if all fit."""
        if match.adversary.sets != self.sets:
            return "adversary", f"it sets the {match.adversary.sets}, and this game needs the {self.sets}"
        if match.master.plays_vectors:
            return "master", "it needs a decision set, such as --decisions grid"
        return None

    def notes(self, game: Game) -> Iterator[str]:
        """Yield what a reader of the results must know."""
        yield from (variation.note for variation in variations_of(game) if variation.note)
        if game.hides_losses:
            yield (
                "With partial feedback the weights depend on what was seen, so the expected loss l is itself random. "
                "A theorem on its mean is a bound of kind='mean'."
            )

    def largest_block(self, match: Match) -> int | None:
        """Return the most replicas that may be played together, if the game has a limit of its own."""
        return None

    @property
    def has_any_replica(self) -> bool:
        """Whether replicas differ by chance alone, so that there are more. A table has only its own series."""
        return type(self).in_block is Protocol.in_block

    def in_block(self, match: Match, replicas: range) -> Match:
        """Return the match as these replicas play it, in a game whose replicas differ by more than chance."""
        return match

    def delays(self, round: int, replicas: range) -> Array | None:
        """Return this round's delay in each replica, if the game itself sets it. `Match.delay` is the longest."""
        return None

    def followers(self, match: Match, replicas: range) -> Sequence[Any]:
        """Return observers of a block, whose findings go into its record. See results/recorder.py."""
        return ()

    def round(self, seating: Seating, round: int) -> Asking[Round]:
        """Play one round: yield the questions to the players, take their checked replies, and return the Round."""
        match, view = seating.match, seating.view
        game, master, count, context = match.game, match.master, len(seating.replicas), None
        if game.features:
            message = view.before_advice(round, seating.rng("adversary", round, phase=1))
            (context,) = yield [Ask("adversary", "context", message, partial(checked_context, game, count))]
        advice = yield from self.consult(seating, round, context)
        late, events = _missed_deadlines(seating, round)
        offered = self.offer(game, round, count, advice, late)
        if game.feedback.tosses_coin or self.has_chance:
            chance = seating.rng("chance", round)
            offered = offered._replace(coin=chance.uniform(), chance=chance.uniform())
        turn, rng = offered.turn(game, round, seating.rng("master", round), context), seating.rng("adversary", round)

        def check_decision(reply: Any) -> Decision:
            return self.checked_decision(reply, master, turn)

        def check_move(reply: Any) -> Array:
            return self.checked_move(reply, turn, match.adversary.may_withhold)

        decide = Ask("master", "decide", turn, check_decision)
        if view.sees_this_round:
            (decision,) = yield [decide]
            (move,) = yield [Ask("adversary", "move", view.before_move(turn, rng, decision), check_move)]
        else:  # The adversary has nothing to wait for, so it moves while the master decides.
            decision, move = yield [decide, Ask("adversary", "move", view.before_move(turn, rng), check_move)]
        if seating.revises:
            hindsight = self.hindsight(master, turn, offered, decision, move)
            (decision,) = yield [Ask("master", "revise", hindsight, check_decision)]
        played = self.settle(master, turn, offered, decision, move)
        return played._replace(events=(*events, *played.events)) if events else played

    def consult(self, seating: Seating, round: int, context: Array | None) -> Asking[Array | None]:
        """Ask the experts and return their advice, in a game that has any."""
        yield from ()
        return None

    def offer(self, game: Game, round: int, replicas: int, advice: Array | None, late: Array | None = None) -> Offer:
        """Return the advice with the experts that the master may use. `late` marks those that gave none in time."""
        offered = Offer(advice, asleep=late)
        for variation in variations_of(game):
            offered = variation.restrict(game, offered, round, replicas)
        return offered

    def checked_decision(self, reply: Any, master: Master, turn: Turn) -> Decision:
        """Return the master's decision, or raise Foul. By default it follows an expert, or plays its weights."""
        decision = self.with_checked_weights(reply, master, turn)
        if decision.prediction is not None:
            raise Foul("gave a prediction, which takes an advice game and randomised = False,")
        if decision.choice is not None:
            return Decision(checked_choice(decision.choice, turn), decision.weights, notes=decision.notes)
        if decision.weights is None or master.randomised:
            raise Foul("gave no choice")
        return decision

    def with_checked_weights(self, reply: Any, master: Master, turn: Turn) -> Decision:
        """Return the reply with its type, weights and notes checked. The caller checks the choice or prediction."""
        if not isinstance(reply, Decision):
            raise Foul(f"gave a {type(reply).__name__}, not an arena.Decision,")
        if reply.vector is not None:
            raise Foul("gave a vector in a game without a decision set")
        if reply.weights is None and master.gives_law:
            raise Foul("declares that it gives its law, but gave no weights")
        weights = None if reply.weights is None else checked_weights(reply.weights, turn)
        return Decision(reply.choice, weights, reply.prediction, None, checked_notes(reply.notes))

    def shown_choice(self, decision: Decision) -> Array | None:
        """Return the choice that an adversary is told of. If the master plays its weights, the heaviest expert."""
        if decision.choice is None and decision.weights is not None:
            return decision.weights.argmax(axis=1)
        return decision.choice

    def shown_weights(self, weights: Array, turn: Turn) -> Array:
        """Return the weights that an adversary is told of."""
        return weights

    def checked_losses(self, turn: Turn, offered: Offer, move: Array) -> Array:
        shape = (turn.rng.replicas, turn.game.experts)
        losses = as_numbers(self.expert_losses(turn, offered, move), shape, "losses", copy=True)
        require_within(losses, turn.game.loss_range, "loss")
        return losses

    def score(
        self, master: Master, turn: Turn, offered: Offer, decision: Decision, move: Array, losses: Array
    ) -> Score:
        """Return the master's expected loss, actual loss and variance, with the experts' losses."""
        weights: Any = decision.weights
        if decision.choice is None:
            expected = moments(by_expert(weights), by_expert(losses))[0]
            return Score(losses, expected, expected, np.zeros(len(expected)))
        each_experts = by_expert(losses)
        actual = pick(each_experts, decision.choice)
        if not (master.randomised and master.gives_law):
            return Score(losses, actual, actual, np.zeros(len(actual)))
        expected, variance = moments(by_expert(weights), each_experts)
        return Score(losses, expected, actual, variance)

    def settle(self, master: Master, turn: Turn, offered: Offer, decision: Decision, move: Array) -> Round:
        """Score a checked decision against a checked move."""
        variations, losses = variations_of(turn.game), self.checked_losses(turn, offered, move)
        for variation in variations:
            losses = variation.charge(turn.game, losses, turn.round)
        score = self.score(master, turn, offered, decision, move, losses)
        for variation in variations:
            score = variation.rescore(score, offered)
        seen = score = only_scored(score)
        for variation in variations:
            seen = variation.as_master_sees(turn.game, seen, offered, decision, move)
        events = []
        if offered.asleep is not None:
            events.append(event("asleep", "experts", offered.asleep.sum()))
        if score.scored is not None:
            events.append(event("not-scored", "round", (~score.scored).sum()))
        feedback = self.feedback(turn, decision, move, seen)
        if not isinstance(turn.game.feedback, Full):
            feedback = feedback._replace(glimpse=self.glimpse(offered, decision, feedback))
        return Round(turn, offered, decision, move, score, seen, feedback, tuple(events))

    def glimpse(self, offered: Offer, decision: Decision, feedback: Feedback) -> Glimpse:
        """Return what partial feedback shows. A sleeper's loss is never shown: it is the master's expected loss."""
        game, played = feedback.game, decision.choice if decision.vector is None else decision.vector
        seen = game.feedback.checked_seen(game, played, offered.coin, len(feedback.actual))
        seen = seen if offered.awake is None else seen & offered.awake
        paid = None if feedback.choice is None else feedback.actual
        return Glimpse(seen, game.feedback.shown(feedback.losses, seen, paid))

    def feedback(self, turn: Turn, decision: Decision, move: Array, seen: Score) -> Feedback:
        """Return all that the master could be told of a round, before partial feedback hides any of it."""
        played = (decision.choice, decision.weights, decision.notes, turn.awake, turn.advice)
        outcome = None if self.sets == "losses" else move
        return Feedback(turn.game, turn.round, seen.losses, seen.expected, seen.actual, *played, outcome)

    def hindsight(self, master: Master, turn: Turn, offered: Offer, decision: Decision, move: Array) -> Hindsight:
        """Return the message that shows a round's losses to a master that may revise its decision."""
        return Hindsight(turn, decision, self.settle(master, turn, offered, decision, move).seen.losses.copy(order="F"))

    def rivals(self, game: Game, totals: Array) -> Array:
        """Return the totals that the master is compared with, a column each: by default, the experts'."""
        return totals

    def total_range(self, game: Game) -> Interval:
        """Return where the master's or a rival's total loss lies, once the experts' losses are scaled to [0, 1]."""
        return 0.0, game.rounds


def _missed_deadlines(seating: Seating, round: int) -> tuple[Array | None, list[Event]]:
    """Return a mask of the experts whose simulated response time passes the deadline, and an event for the log."""
    match = seating.match
    if match.latency is None or match.deadline is None:
        return None, []
    late = seating.rng("latency", round).exponential(match.game.experts) * match.latency > match.deadline
    if not late.any():
        return late, []
    return late, [event("missed-deadline", "experts", late.sum(), "simulated latency")]
