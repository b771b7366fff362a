"""The referee: one round after another, for one block of replicas."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import trio

from arena.engine.loop import complete
from arena.engine.match import Match
from arena.engine.post import Post
from arena.engine.replies import from_plain, to_plain
from arena.engine.seat import Absent, Seat
from arena.engine.sights import Blinds
from arena.errors import PlayerFault
from arena.game.messages import Turn
from arena.game.rng import Rng, Tap, stream_keys
from arena.game.scoring import Round, hindsight, offer, settle
from arena.game.validation import Foul, checked_advice, checked_context, checked_decision, checked_move
from arena.game.watching import Watch
from arena.kernels.layout import Array, zeros

Replies = dict[str, Any]


class Minutes(NamedTuple):
    """What the referee reports of a round."""

    played: Round
    events: list[dict[str, Any]]
    replies: Replies
    """Those that cannot be recomputed."""
    watch: Watch
    """What the master's code has looked at so far."""


def play(
    match: Match,
    replicas: range,
    observe: Callable[[Minutes], None],
    stored: Iterator[Replies] | None = None,
    live: bool = True,
    taps: Sequence[Tap] = (),
) -> None:
    """Play a block.

    `stored` has, for each of the first rounds, the replies that cannot be recomputed. Unless `live`, the
    players who gave those are not even started. `taps` are for the adversary's and each expert's random numbers.
    """
    complete(Referee(match, replicas, stored, live, taps).run, observe)


class Referee:
    def __init__(
        self,
        match: Match,
        replicas: range,
        stored: Iterator[Replies] | None = None,
        live: bool = True,
        taps: Sequence[Tap] = (),
    ) -> None:
        self.match, self.game, self.replicas = match, match.game, replicas
        self.stored, self.live = stored or iter(()), live
        roles = ["master", "adversary", *(f"expert {number}" for number in range(len(match.experts)))]
        self.watch = Watch()
        every_tap: list[Tap | None] = [self.watch, *taps, *[None] * (len(roles) - 1 - len(taps))]
        self.seats = [
            Seat(role, player.label or type(player).__name__, player, match.seed, replicas, tap)
            for role, player, tap in zip(roles, match.players, every_tap, strict=True)
        ]
        self.master, self.adversary, *self.experts = self.seats
        self.blinds = Blinds(match.adversary, match.master, self.game)
        self.post = Post(match.delay, match.seed, replicas)
        self.latency_keys = stream_keys(match.seed, "latency", replicas)
        self.deadline = match.real_deadline if live else None
        self.revises = match.master.overrides("revise")
        self.round, self.recalling = 0, False
        self._events: list[dict[str, Any]] = []
        self._replies: Replies = {}

    async def run(self, observe: Callable[[Minutes], None]) -> None:
        live = [seat for seat in self.seats if self.live or not seat.player.recorded]
        for seat in self.seats:
            seat.learns &= seat in live
        async with trio.open_nursery() as nursery:
            for seat in live:
                nursery.start_soon(seat.serve, self.game, self.deadline is not None and seat in self.experts)
            for seat in live:
                await seat.receive()
            while self.round < self.game.rounds:
                self.round += 1
                stored = next(self.stored, None if self.live else {})
                self._events, self._replies, self.recalling = [], stored or {}, stored is not None
                played = await self._play_round()
                observe(Minutes(played, self._events, self._replies, self.watch))
                self.post.dispatch(played, self.master, self.experts)
            for seat in live:
                if seat.learns and not seat.busy:  # The last feedback, which no request has carried.
                    seat.send("", self.round, None)
                    with trio.move_on_after(self.deadline or math.inf):
                        await seat.receive()
            nursery.cancel_scope.cancel()

    async def _play_round(self) -> Round:
        game, round, count, master = self.game, self.round, len(self.replicas), self.match.master
        context = None
        if game.features:
            self._ask(self.adversary, "context", self.blinds.before_advice(round, self.adversary.rng(round, 1)))
            context = await self._hear(self.adversary, "context", checked_context, game, count)
        offered = offer(game, round, count, await self._consult(context) if self.experts else None, self._late())

        turn, rng = offered.turn(game, round, self.master.rng(round), context), self.adversary.rng(round)
        self._ask(self.master, "decide", turn)
        if not self.blinds.sees_this_round:  # It has nothing to wait for, so it moves while the master decides.
            self._ask(self.adversary, "move", self.blinds.before_move(turn, rng))
        decision = await self._hear(self.master, "decide", checked_decision, master, turn)
        if self.blinds.sees_this_round:
            self._ask(self.adversary, "move", self.blinds.before_move(turn, rng, decision))
        move = await self._hear(self.adversary, "move", checked_move, game, count, self.match.adversary.may_withhold)

        try:
            if self.revises:
                self._ask(self.master, "revise", hindsight(master, turn, offered, decision, move))
                decision = await self._hear(self.master, "revise", checked_decision, master, turn)
            played = settle(master, turn, offered, decision, move)
        except Foul as foul:
            raise foul.blame("loss function", round, self.replicas) from None
        self.blinds.remember(decision)
        if self.adversary.learns:
            self.adversary.post(self.blinds.reveal(round, move))
        return played

    async def _consult(self, context: Array | None) -> Array:
        """The experts' advice, all asked at once. It is NaN where none came."""
        game, count = self.game, len(self.replicas)
        turns = {seat: Turn(game, self.round, seat.rng(self.round), context) for seat in self.experts}
        if self.deadline is None or self.recalling:
            for seat, turn in turns.items():
                self._ask(seat, "advise", turn)
            replies = {seat: await self._reply(seat, "advise") for seat in turns}
        else:
            replies = await _replies_within(self.deadline, turns)
        advice, first = zeros(count, game.experts), 0
        for seat, expert in zip(self.experts, self.match.experts, strict=True):
            rules = (game, count, expert.size, expert.may_abstain)
            advice[:, first : first + expert.size] = self._accept(seat, "advise", replies[seat], checked_advice, rules)
            first += expert.size
        return advice

    def _late(self) -> Array | None:
        """The experts whose simulated latency passes the deadline."""
        if self.match.latency is None or self.match.deadline is None:
            return None
        latencies = Rng(self.latency_keys, self.round).exponential(self.game.experts) * self.match.latency
        late = latencies > self.match.deadline
        if misses := int(late.sum()):
            self._events.append(
                {
                    "event": "missed-deadline",
                    "player": "experts",
                    "count": misses,
                    "detail": "simulated latency",
                }
            )
        return late

    def _ask(self, seat: Seat, method: str, message: Any) -> None:
        if not (self.recalling and (seat.player.recorded or f"{seat.role} {method}" in self._replies)):
            seat.send(method, self.round, message)

    async def _hear(self, seat: Seat, method: str, check: Callable[..., Any], *rules: Any) -> Any:
        return self._accept(seat, method, await self._reply(seat, method), check, rules)

    async def _reply(self, seat: Seat, method: str) -> Any:
        if seat.busy:
            return await seat.receive()
        try:
            return from_plain(self._replies[f"{seat.role} {method}"])
        except (KeyError, TypeError, ValueError):
            raise PlayerFault(f"The log has no usable reply of the {seat.title} for round {self.round}.") from None

    def _accept(self, seat: Seat, method: str, reply: Any, check: Callable[..., Any], rules: tuple[Any, ...]) -> Any:
        """Validate a reply, and keep it for the log if a replay could not recompute it."""
        absent = isinstance(reply, Absent)
        if absent:
            self._events.append({"event": reply.event, "player": seat.title, "count": 1, "detail": str(reply)})
        try:
            checked = np.nan if absent else check(reply, *rules)
        except Foul as foul:
            raise foul.blame(seat.title, self.round, self.replicas) from None
        if absent or seat.player.recorded:
            self._replies[f"{seat.role} {method}"] = to_plain(reply)
        return checked


async def _replies_within(deadline: float, turns: dict[Seat, Turn]) -> dict[Seat, Any]:
    replies: dict[Seat, Any] = dict.fromkeys(turns, Absent("no answer in time", "missed-deadline"))

    async def ask_when_free(seat: Seat, turn: Turn) -> None:
        if seat.busy:
            await seat.receive()  # The answer to an earlier round, which is never used.
        seat.send("advise", turn.round, turn)
        replies[seat] = await seat.receive()

    with trio.move_on_after(deadline):
        async with trio.open_nursery() as nursery:
            for seat, turn in turns.items():
                nursery.start_soon(ask_when_free, seat, turn)
    return replies
