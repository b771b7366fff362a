"""The referee: it drives a protocol through one block of replicas, with each player a task of its own."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import trio

from arena.engine import pace
from arena.engine.ahead import RepliesAhead, can_reply_ahead, is_simple
from arena.engine.errands import MastersErrand
from arena.engine.loop import complete
from arena.engine.moves import LiveMoves
from arena.engine.replies import from_plain, to_plain
from arena.engine.seat import Absent, Errand, Progress, Seat
from arena.engine.waiting import Waiting
from arena.errors import Foul, PlayerFault
from arena.game.match import Match
from arena.game.protocol import Ask
from arena.game.rng import Tap
from arena.game.rounds import Event, Round, event
from arena.game.seating import Seating
from arena.game.stretch import Stretch

Replies = dict[str, Any]


class RoundReport(NamedTuple):
    """Of one round, unless the referee was given a pace. A round with logged replies always comes alone."""

    stretch: Stretch
    replies: Replies
    """Those that cannot be recomputed."""
    referee: "Referee"

    @property
    def played(self) -> Round:
        """The last round of the stretch."""
        return self.stretch.at(self.stretch.rounds[-1])


Observe = Callable[[RoundReport], None]


def play(match: Match, replicas: range, observe: Observe, taps: Mapping[str, Tap] | None = None) -> None:
    """`observe` is called once for each round."""
    Referee(match, replicas, taps=taps).play(observe)


class Referee:
    """`stored` has, for each of the first rounds, the replies that cannot be recomputed.

    Unless `live`, the players who gave those are not even started.
    """

    def __init__(
        self,
        match: Match,
        replicas: range,
        stored: Iterator[Replies] | None = None,
        live: bool = True,
        taps: Mapping[str, Tap] | None = None,
    ) -> None:
        self.match, self.seating = match, Seating(match, replicas, taps)
        self.stored, self.live = stored or iter(()), live
        self.seats = {name: Seat(name, self.seating) for name in self.seating.players}
        self.deadline = match.real_deadline if live else None
        self.round, self.recalling = 0, False
        self._events: list[Event] = []
        self._replies: Replies = {}
        self._waiting, self._ahead = Waiting(self.seating), RepliesAhead(self.seating)
        self._errand = MastersErrand(self.seating, self.seats, self._waiting)
        self._can_reply_ahead, self._is_duel = can_reply_ahead(match), is_simple(match) and not match.experts

    def play(self, observe: Observe, paced: pace.Pace | None = None) -> None:
        """Play to the last round, and raise any failure as its one root cause."""
        complete(self.run, observe, paced)

    def rests_after(self, round: int) -> bool:
        """Whether `state` is now that after this round."""
        return round == self.round and not self._ahead.failures

    def state(self) -> dict[str, Any]:
        """Between two rounds: all that `restore` needs to go on from there."""
        seating, seats = self.seating, {name: (seat.state, seat.mail) for name, seat in self.seats.items()}
        return {
            "round": self.round,
            "seats": seats,
            "view": seating.view,
            "delay": seating.delay,
            "memory": seating.memory,
            "ahead": self._ahead.rows,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.round, self.seating.view, self.seating.delay = state["round"], state["view"], state["delay"]
        self.seating.memory, self._ahead.rows = state["memory"], state["ahead"]
        for name, seat in self.seats.items():
            seat.state, seat.mail = state["seats"][name]

    async def run(self, observe: Observe, paced: pace.Pace | None = None) -> None:
        try:
            await self._run(observe, paced)
        except BaseExceptionGroup as failure:  # The rounds before it count, and may hold an earlier one.
            self._catch_up(observe)
            self._report(self._errand.later.cut(failure), observe)

    async def _run(self, observe: Observe, paced: pace.Pace | None) -> None:
        seating = self.seating
        live = [seat for seat in self.seats.values() if self.live or not seat.player.recorded]
        seating.learners = [seat.name for seat in live if seat.name in seating.learners]
        async with trio.open_nursery() as nursery:
            for seat in live:
                nursery.start_soon(
                    seat.serve, not self.round, self.deadline is not None and seat.name in seating.experts
                )
            for seat in live:
                await seat.receive()
            while self.round < self.match.game.rounds:
                first = self.round + 1
                rounds = paced.stretch_from(first) if paced else range(first, first + 1)
                if self._ahead.are_left or (self._can_reply_ahead and len(rounds) > 1):
                    await self._play_ahead(rounds, observe)
                elif self._is_duel and len(rounds) > 1:
                    moves = LiveMoves(self.seats["adversary"])
                    await self._delegate(
                        partial(self._errand.step_through, rounds=rounds, advice=None, moves=moves), observe
                    )
                else:
                    await self._play_in_turn(rounds, observe)
            for seat in live:
                if seat.mail and not seat.busy:  # The last observation, which no request has carried.
                    seat.send("", self.round, None)
                    with trio.move_on_after(self.deadline or math.inf):
                        await seat.receive()
            nursery.cancel_scope.cancel()

    async def _play_in_turn(self, rounds: range, observe: Observe) -> None:
        """Each round has messages of its own."""
        until = time.monotonic() + pace.SECONDS
        for round in rounds:
            stored = next(self.stored, None if self.live else {})
            self.round, self._events, self._replies, self.recalling = round, [], stored or {}, stored is not None
            played = await self._play_round()
            if len(rounds) == 1 or not self._waiting.keeps(played):
                self._catch_up(observe)
                observe(RoundReport(Stretch.of(played), self._replies, self))
            if time.monotonic() > until:
                break
        self._catch_up(observe)

    async def _play_ahead(self, rounds: range, observe: Observe) -> None:
        """Each player gets one message for all the rounds."""
        rounds = await self._ahead.gather(self.seats, rounds)
        advice, moves = self._ahead.advice_and_moves(rounds)
        await self._delegate(partial(self._errand.play, rounds=rounds, advice=advice, moves=moves), observe)

    async def _delegate(self, errand: Errand, observe: Observe) -> None:
        self.seats["master"].send(errand, self.round + 1, None)
        self._report(await self.seats["master"].receive(), observe)

    def _report(self, progress: Progress, observe: Observe) -> None:
        """Show its rounds to the observer, and then raise its failure."""
        stretches, failure = progress
        played = sum(len(stretch.rounds) for stretch in stretches)
        self._ahead.drop(played)
        self.round += played + (failure is not None)
        for stretch in stretches:
            observe(RoundReport(stretch, {}, self))
        if failure is not None:
            raise failure

    def _catch_up(self, observe: Observe) -> None:
        for stretch in self._waiting.cut():
            observe(RoundReport(stretch, {}, self))

    async def _play_round(self) -> Round:
        asking = self.match.game.protocol.round(self.seating, self.round)
        replies: Any = None
        try:
            while True:
                try:
                    asks = asking.send(replies)
                except StopIteration as end:
                    played: Round = end.value
                    break
                replies = await self._answers(asks)
            for delivery in self.seating.deliveries(played):
                self.seats[delivery.seat].mail.append(delivery)
        except Exception as error:
            raise self.seating.blamed_on_the_game(self.round, error) from error.__cause__
        return played._replace(events=(*self._events, *played.events)) if self._events else played

    async def _answers(self, asks: list[Ask]) -> list[Any]:
        if self.deadline is not None and not self.recalling and asks[0].seat in self.seating.experts:
            return list(map(self._accept, asks, await self._replies_within(self.deadline, asks)))
        seats, answers = self.seats, []
        for name, method, message, _, mail in asks:
            seat = seats[name]
            if not (self.recalling and (seat.player.recorded or f"{name} {method}" in self._replies)):
                seat.mail += mail
                seat.send(method, self.round, message)
        for ask in asks:
            seat = seats[ask.seat]
            answers.append(self._accept(ask, await seat.receive() if seat.busy else self._recall(ask)))
        return answers

    def _recall(self, ask: Ask) -> Any:
        try:
            return from_plain(self._replies[f"{ask.seat} {ask.method}"])
        except (KeyError, TypeError, ValueError):
            title = self.seating.title(ask.seat)
            raise PlayerFault(f"The log has no usable reply of the {title} for round {self.round}.") from None

    def _accept(self, ask: Ask, reply: Any) -> Any:
        """Check a reply, and keep it for the log if a replay could not recompute it."""
        absent = isinstance(reply, Absent)
        if absent:
            self._events.append(event(reply.event, self.seating.title(ask.seat), 1, str(reply)))
        try:
            checked = np.nan if absent else ask.check(reply)
        except Foul as foul:
            raise self.seating.blamed(ask.seat, self.round, foul) from None
        if absent or self.seats[ask.seat].player.recorded:
            self._replies[f"{ask.seat} {ask.method}"] = to_plain(reply)
        return checked

    async def _replies_within(self, deadline: float, asks: list[Ask]) -> list[Any]:
        replies: list[Any] = [Absent("no answer in time", "missed-deadline")] * len(asks)

        async def ask_when_free(position: int, ask: Ask) -> None:
            seat = self.seats[ask.seat]
            if seat.busy:
                await seat.receive()  # The answer to an earlier round, which is never used.
            seat.send(ask.method, self.round, ask.message)
            replies[position] = await seat.receive()

        with trio.move_on_after(deadline):
            async with trio.open_nursery() as nursery:
                for position, ask in enumerate(asks):
                    nursery.start_soon(ask_when_free, position, ask)
        return replies
