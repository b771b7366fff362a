"""The master's part in a stretch. The referee sends it as one message, and it runs in the master's own task.

Users' code is shown one round at a time, and learns a round only after deciding it. The three ways of doing so differ
in how much of the protocol's checking and scoring is done in one call for the whole stretch.
"""

import time
from collections.abc import Mapping
from copy import copy
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from arena.engine import pace
from arena.engine.moves import LiveMoves, MovesAhead
from arena.engine.seat import Seat, awaited
from arena.engine.waiting import Waiting
from arena.errors import Foul
from arena.game.declarations import arena_draws, has_users_code
from arena.game.feedback.model import Full
from arena.game.messages import Feedback, Turn
from arena.game.protocols.loss_game import LossGame
from arena.game.rng import Rng
from arena.game.rounds import Offer, Round
from arena.game.seating import Seating, learned
from arena.game.stretch import Stretch, round_column
from arena.game.unscored import UnscoredFeedback
from arena.game.validation import as_numbers
from arena.game.variations.delay import Delivery
from arena.kernels.layout import Array, zeros


class Progress(NamedTuple):
    stretches: list[Stretch]
    failure: BaseException | None = None
    """In the round after those."""


class MastersErrand:
    def __init__(self, seating: Seating, seats: Mapping[str, Seat], waiting: Waiting) -> None:
        self.seats, self.waiting = seats, waiting
        self.seating, self.game, self.replicas = seating, seating.match.game, len(seating.replicas)
        self.master: Any = seating.match.master
        self.protocol = self.game.protocol
        is_prompt = self.game.entry is None and not seating.delay.longest
        is_plain = is_prompt and type(self.protocol) is LossGame and self.game.loss_range in (None, (0, 1))
        is_advised = is_prompt and self.game.loss is not None and isinstance(self.game.feedback, Full)
        self.may_decide_at_once = is_advised if self.master.needs_advice else is_plain
        self.may_decide_at_once &= "decide_stretch" in vars(type(self.master))
        self.may_decide_at_once &= not has_users_code(self.master)
        self.may_score_later = is_plain and isinstance(self.game.feedback, Full)
        self.may_score_later &= self.master.batch and arena_draws(self.master)

    async def play(self, seat: Seat, rounds: range, advice: Array | None, moves: Array) -> Progress:
        """It plays the first of the rounds, or more, as time allows."""
        is_complete = advice is None or not (np.isnan(advice).any() or np.isnan(moves).any())
        at_once = self.may_decide_at_once and len(rounds) > 1 and is_complete
        if at_once and (whole := await self._decide_at_once(seat, rounds, advice, moves)):
            return Progress([whole])
        if self.may_score_later and len(rounds) > 1:
            return await self._score_later(seat, rounds, moves)
        return await self.score_each(seat, rounds, advice, MovesAhead(moves, self.replicas))

    async def score_each(
        self, seat: Seat, rounds: range, advice: Array | None, moves: MovesAhead | LiveMoves
    ) -> Progress:
        seating, game, protocol, until = self.seating, self.game, self.protocol, time.monotonic() + pace.SECONDS
        for round, rows in zip(rounds, self._rows_of(rounds), strict=True):
            offered = protocol.offer(game, round, self.replicas, None if advice is None else advice[rows].copy("F"))
            turn = offered.turn(game, round, seating.rng("master", round))
            moves.request(turn)
            try:
                decision = protocol.checked_decision(await seat.answer("decide", turn), self.master, turn)
            except (Exception, SystemExit) as error:
                return Progress(self.waiting.cut(), seating.blamed("master", round, error))
            try:
                played = protocol.settle(self.master, turn, offered, decision, await moves.after(turn, decision))
                for delivery in seating.deliveries(played):
                    (seat.unread if delivery.seat == "master" else self.seats[delivery.seat].mail).append(delivery)
            except Exception as error:
                return Progress(self.waiting.cut(), seating.blamed_on_the_game(round, error))
            if not self.waiting.keeps(played):
                return Progress([*self.waiting.cut(), Stretch.of(played)])
            if time.monotonic() > until:
                break
        return Progress(self.waiting.cut())

    async def _score_later(self, seat: Seat, rounds: range, moves: Array) -> Progress:
        """The master gives its weights and learns the losses. The draws, the checks and the scores come afterwards."""
        seating, game, master, until = self.seating, self.game, self.master, time.monotonic() + pace.SECONDS
        weights, shape = zeros(*moves.shape), (self.replicas, game.experts)
        rngs: list[Rng] = []
        feedback = failure = None
        try:
            await seat.answer("", None)
            for round, rows in zip(rounds, self._rows_of(rounds), strict=True):
                if feedback is not None:
                    seat.state = learned(seat.state, await awaited(master.update(seat.state, feedback)), None)
                turn = Turn(game, round, seating.rng("master", round))
                weights[rows] = given = as_numbers(await awaited(master.weights(seat.state, turn)), shape, "weights")
                rngs.append(turn.rng.set_aside())
                score = partial(self._score_now, round, rngs[-1], weights[rows], given, moves[rows])
                feedback = UnscoredFeedback.of(turn, moves[rows].copy("F"), seating.rng("master", round, 1), score)
                if not self.may_score_later or time.monotonic() > until:
                    break
        except (Exception, SystemExit) as error:
            failure = seating.blamed("master", rounds[len(rngs)], error)
        progress = self._scored(rounds.start, rngs, weights, moves, failure)
        if progress.failure is None:
            last = progress.stretches[-1].at(rounds[len(rngs) - 1])
            seat.unread = [Delivery("master", last.feedback._replace(weights=given, notes={}))]
        return progress

    def _scored(self, first: int, rngs: list[Rng], weights: Array, moves: Array, failure: Any) -> Progress:
        if not rngs:
            return Progress([], failure)
        rounds, rows = range(first, first + len(rngs)), slice(len(rngs) * self.replicas)
        turn = Turn(self.game, first if len(rounds) == 1 else round_column(rounds, self.replicas), Rng.joined(rngs))
        try:
            played = self._settled(turn, self.master.commit(weights[rows], turn), moves[rows])
        except Foul as foul:
            step, foul.row = divmod(foul.row or 0, self.replicas)
            return self._scored(first, rngs[:step], weights, moves, self.seating.blamed("master", first + step, foul))
        return Progress([Stretch(rounds, played)], failure)

    def _score_now(self, round: int, rng: Rng, weights: Array, given: Array, move: Array, told: Feedback) -> Feedback:
        """For a master that looks at its draw or its loss. Its later stretches are scored round by round.

        It gets the very arrays that it gave and was told, as in any other round, though it may have changed them.
        """
        self.may_score_later = False
        turn = Turn(self.game, round, copy(rng))
        played = self._settled(turn, self.master.commit(weights.copy("F"), turn), move.copy("F"))
        feedback = played.feedback._replace(losses=told.losses, weights=given, notes=told.notes)
        return self.seating.watch.watched(feedback, told.rng)

    async def _decide_at_once(self, seat: Seat, rounds: range, advice: Array | None, moves: Array) -> Stretch | None:
        """None leaves the state as it was. If that is for a foul, playing round by round names its round."""
        await seat.answer("", None)
        rng = self.seating.rng("master", rounds.start).over(len(rounds))
        turn = Turn(self.game, round_column(rounds, self.replicas), rng, advice=advice)
        if (reply := self.master.decide_stretch(seat.state, turn, moves)) is None:
            self.may_decide_at_once = False
            return None
        decision, state = reply
        try:
            played = self._settled(turn, decision, moves)
        except Foul:
            return None
        seat.state = state
        return Stretch(rounds, played)

    def _settled(self, turn: Turn, reply: Any, moves: Array) -> Round:
        decision = self.protocol.checked_decision(reply, self.master, turn)
        return self.protocol.settle(self.master, turn, Offer(turn.advice), decision, moves)

    def _rows_of(self, rounds: range) -> list[slice]:
        return [slice(step * self.replicas, (step + 1) * self.replicas) for step in range(len(rounds))]
