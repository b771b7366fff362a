"""The master's part in a stretch. The referee sends it as one message, and it runs in the master's own task.

Users' code is shown one round at a time, and learns a round only after deciding it. The three ways of doing so differ
in how much of the protocol's checking and scoring is done in one call for the whole stretch.
"""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from arena.engine import pace
from arena.engine.moves import Moves, MovesAhead
from arena.engine.scoring_later import ScoringLater
from arena.engine.seat import Progress, Seat
from arena.engine.waiting import Waiting
from arena.errors import Foul
from arena.game.declarations import has_users_code
from arena.game.feedback.model import Full
from arena.game.messages import Turn
from arena.game.protocols.loss_game import LossGame
from arena.game.rounds import Offer
from arena.game.seating import Seating
from arena.game.stretch import Stretch, round_column
from arena.kernels.layout import Array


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
        self.later = ScoringLater(seating, is_plain)

    async def play(self, seat: Seat, rounds: range, advice: Array | None, moves: Array) -> Progress:
        """It plays the first of the rounds, or more, as time allows."""
        is_complete = advice is None or not (np.isnan(advice).any() or np.isnan(moves).any())
        at_once = self.may_decide_at_once and len(rounds) > 1 and is_complete
        if at_once and (whole := await self._decide_at_once(seat, rounds, advice, moves)):
            return Progress([whole])
        return await self.step_through(seat, rounds, advice, MovesAhead(moves, self.replicas))

    async def step_through(self, seat: Seat, rounds: range, advice: Array | None, moves: Moves) -> Progress:
        """It shows the master one round at a time."""
        if self.later.is_possible and len(rounds) > 1:
            return await self.later.play(seat, rounds, moves)
        seating, game, protocol, until = self.seating, self.game, self.protocol, time.monotonic() + pace.SECONDS
        for step, round in enumerate(rounds):
            rows = slice(step * self.replicas, (step + 1) * self.replicas)
            offered = protocol.offer(game, round, self.replicas, None if advice is None else advice[rows].copy("F"))
            turn = offered.turn(game, round, seating.rng("master", round))
            moves.request(turn)
            try:
                decision = protocol.checked_decision(await seat.answer("decide", turn), self.master, turn)
            except (Exception, SystemExit) as error:
                return Progress(self.waiting.cut(), seating.blamed("master", round, error))
            try:
                move = await moves.after(turn, decision)
                played = protocol.settle(self.master, turn, offered, decision, move.copy("F"))
                for delivery in seating.deliveries(played):
                    (seat.unread if delivery.seat == "master" else self.seats[delivery.seat].mail).append(delivery)
            except Exception as error:
                return Progress(self.waiting.cut(), seating.blamed_on_the_game(round, error))
            if not self.waiting.keeps(played):
                return Progress([*self.waiting.cut(), Stretch.of(played)])
            if time.monotonic() > until:
                break
        return Progress(self.waiting.cut())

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
            decision = self.protocol.checked_decision(decision, self.master, turn)
            played = self.protocol.settle(self.master, turn, Offer(advice), decision, moves)
        except Foul:
            return None
        seat.state = state
        return Stretch(rounds, played)
