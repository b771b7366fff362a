"""Playing a stretch of the loss game first, and checking and scoring it afterwards in one call."""

import time
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from arena.engine import pace
from arena.engine.moves import Moves
from arena.engine.seat import Progress, Seat, awaited
from arena.errors import Foul
from arena.game.declarations import arena_draws, has_users_code
from arena.game.feedback.model import Full
from arena.game.messages import Decision, Feedback, Turn
from arena.game.rng import Rng
from arena.game.rounds import Offer
from arena.game.seating import Seating, learned
from arena.game.stretch import Notes, Stretch, note_columns, round_column
from arena.game.unscored import UnscoredFeedback
from arena.game.validation import as_numbers
from arena.game.variations.delay import Delivery
from arena.game.weighted import WeightedMaster
from arena.kernels.layout import Array


class Unscored(NamedTuple):
    """What was said in one round, in arrays that no player holds."""

    round: int
    weights: Array
    choice: Array | None
    notes: Notes
    move: Array
    draw: Rng | None
    """The numbers for Arena's draw, if it has yet to be made."""


class ScoringLater:
    """Until then the master learns only the losses, and the adversary only the choices."""

    def __init__(self, seating: Seating, is_plain: bool) -> None:
        self.seating, self.game, self.replicas = seating, seating.match.game, len(seating.replicas)
        self.master: Any = seating.match.master
        self.unscored: list[Unscored] = []
        self.gives_only_weights = arena_draws(self.master)
        is_arenas_own = isinstance(self.master, WeightedMaster) and not has_users_code(self.master)
        self.is_possible = is_plain and isinstance(self.game.feedback, Full) and not seating.view.sees_this_round
        self.is_possible &= self.master.batch and (self.gives_only_weights or is_arenas_own)

    async def play(self, seat: Seat, rounds: range, moves: Moves) -> Progress:
        seating, until = self.seating, time.monotonic() + pace.SECONDS
        draws_later, feedback = self.gives_only_weights and moves.are_made, None
        for round in rounds:
            turn = Turn(self.game, round, seating.rng("master", round))
            moves.request(turn)
            try:
                if feedback is None:
                    await seat.answer("", None)
                else:
                    seat.state = learned(seat.state, await awaited(self.master.update(seat.state, feedback)), None)
                if draws_later:
                    reply = await awaited(self.master.weights(seat.state, turn))
                    weights = as_numbers(reply, (self.replicas, self.game.experts), "weights")
                    decision, draw = Decision(None, weights, notes={}), turn.rng.set_aside()
                else:
                    decision, draw = await awaited(self.master.decide(seat.state, turn)), None
                    weights = cast(Array, decision.weights)
            except (Exception, SystemExit) as error:
                return self.cut(seating.blamed("master", round, error))
            try:
                move = await moves.after(turn, decision)
            except Exception as error:
                return self.cut(self._masters_foul(decision, turn) or seating.blamed_on_the_game(round, error))
            moves.reveal(turn, decision, move)
            said = Unscored(round, weights.copy("F"), decision.choice, dict(decision.notes), move, draw)
            self.unscored.append(said)
            score = partial(self._score_now, said, weights)
            feedback = UnscoredFeedback.of(turn, move.copy("F"), decision.notes, seating.rng("master", round, 1), score)
            if not self.is_possible or time.monotonic() > until:
                break
        progress = self.cut()
        if progress.failure is None:
            told = progress.stretches[-1].at(round).feedback._replace(weights=weights, notes=decision.notes)
            seat.unread = [Delivery("master", told)]
        return progress

    def cut(self, failure: BaseException | None = None) -> Progress:
        """Check and score the rounds so far. A foul among them comes before the failure that ended them."""
        rounds, self.unscored = self.unscored, []
        while rounds:
            try:
                return Progress([self._scored(rounds)], failure)
            except Foul as foul:
                step, foul.row = divmod(foul.row or 0, self.replicas)
                rounds, failure = rounds[:step], self.seating.blamed("master", rounds[step].round, foul)
        return Progress([], failure)

    def _masters_foul(self, decision: Decision, turn: Turn) -> BaseException | None:
        """In a round whose move fails. The protocol checks the master's reply first."""
        try:
            self.game.protocol.checked_decision(decision, self.master, turn)
        except Foul as foul:
            return self.seating.blamed("master", turn.round, foul)
        return None

    def _scored(self, said: list[Unscored]) -> Stretch:
        numbers, weights, choices, notes, moves, draws = zip(*said, strict=True)
        rounds = range(numbers[0], numbers[-1] + 1)
        label = rounds.start if len(rounds) == 1 else round_column(rounds, self.replicas)
        if draws[0] is None:
            turn = Turn(self.game, label, self.seating.rng("master", rounds.start).over(len(rounds)))
            choice = None if choices[0] is None else np.concatenate(choices)
            columns = notes[0] if len(rounds) == 1 else note_columns(notes, self.replicas)
            decision = Decision(choice, np.concatenate(weights), notes=columns)
        else:
            turn = Turn(self.game, label, Rng.joined(draws))
            decision = self.master.commit(np.concatenate(weights), turn)
        decision = self.game.protocol.checked_decision(decision, self.master, turn)
        played = self.game.protocol.settle(self.master, turn, Offer(), decision, np.concatenate(moves))
        return Stretch(rounds, played, notes=notes)

    def _score_now(self, said: Unscored, given: Array, told: Feedback) -> Feedback:
        """For a master that looks at its draw or its loss. Its later stretches are scored round by round.

        It gets the arrays that it would get in any other round, though it may have changed them.
        """
        self.is_possible = False
        weights = given if self.seating.match.is_format_1 else said.weights.copy("F")
        feedback = self._scored([said]).rows.feedback._replace(losses=told.losses, weights=weights, notes=told.notes)
        return self.seating.watch.watched(feedback, told.rng)
