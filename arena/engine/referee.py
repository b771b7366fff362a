"""The referee: one round after another, for one block of replicas."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import trio

from arena.engine.match import Match
from arena.engine.post import Post
from arena.engine.replies import from_plain, to_plain
from arena.engine.seat import Absent, Seat
from arena.engine.sights import Blinds
from arena.errors import PlayerFault
from arena.game.messages import Turn
from arena.game.rng import Rng, stream_keys
from arena.game.scoring import Offer, Round, hindsight, offer, settle
from arena.game.validation import Foul, checked_advice, checked_context, checked_decision, checked_move
from arena.kernels.layout import Array, zeros

Replies = dict[str, Any]


class Minutes(NamedTuple):
    """What the referee reports of a round."""

    played: Round
    events: list[dict[str, Any]]
    replies: Replies
    """Those that cannot be recomputed."""


def play(
    match: Match, replicas: range, observe: Callable[[Minutes], None], stored: Iterator[Replies] | None = None
) -> None:
    """Play a block. With `stored` replies, one entry a round, it is a replay. Raises one root cause."""
    try:
        trio.run(Referee(match, replicas, stored).run, observe)
        return
    except BaseExceptionGroup as group:
        cause = _root_cause(group)
    raise cause


def _root_cause(error: BaseException) -> BaseException:
    if not isinstance(error, BaseExceptionGroup):
        return error
    causes = [_root_cause(inner) for inner in error.exceptions]
    return next((cause for cause in causes if isinstance(cause, KeyboardInterrupt)), causes[0])


class Referee:
    def __init__(self, match: Match, replicas: range, stored: Iterator[Replies] | None = None) -> None:
        self.match, self.game, self.replicas, self.stored = match, match.game, replicas, stored
        roles = ["master", "adversary", *(f"expert {number}" for number in range(len(match.experts)))]
        self.seats = [
            Seat(role, player.label or type(player).__name__, player, match.seed, replicas)
            for role, player in zip(roles, match.players, strict=True)
        ]
        self.master, self.adversary, *self.experts = self.seats
        self.blinds = Blinds(match.adversary, match.master, self.game)
        self.post = Post(match.delay, match.seed, replicas)
        self.latency_keys = stream_keys(match.seed, "latency", replicas)
        self.deadline = match.real_deadline if stored is None else None
        self.revises = match.master.overrides("revise")
        self.round = 0
        self._events: list[dict[str, Any]] = []
        self._replies: Replies = {}

    async def run(self, observe: Callable[[Minutes], None]) -> None:
        live = [seat for seat in self.seats if self.stored is None or not seat.player.recorded]
        for seat in self.seats:
            seat.learns &= seat in live
        async with trio.open_nursery() as nursery:
            for seat in live:
                nursery.start_soon(seat.serve, self.game, self.deadline is not None and seat in self.experts)
            for seat in live:
                await seat.receive()
            for self.round in range(1, self.game.rounds + 1):
                self._events, self._replies = [], {} if self.stored is None else next(self.stored, {})
                played = await self._play_round()
                observe(Minutes(played, self._events, self._replies))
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
            view = self.blinds.before_advice(round, Rng(self.adversary.keys, round, phase=1))
            context = await self._ask(self.adversary, "context", view, lambda c: checked_context(game, c, count))
        offered = await self._consult(context)

        turn = offered.turn(game, round, Rng(self.master.keys, round), context)
        decision = await self._ask(self.master, "decide", turn, lambda d: checked_decision(master, d, turn))

        view = self.blinds.before_move(turn, Rng(self.adversary.keys, round), decision)
        withholds = self.match.adversary.may_withhold
        move = await self._ask(self.adversary, "move", view, lambda m: checked_move(game, m, count, withholds))
        try:
            if self.revises:
                seen = hindsight(master, turn, offered, decision, move)
                decision = await self._ask(self.master, "revise", seen, lambda d: checked_decision(master, d, turn))
            played = settle(master, turn, offered, decision, move)
        except Foul as foul:
            raise foul.blame("loss function", round, self.replicas) from None
        self.adversary.post(self.blinds.after(played, move.copy(order="K") if self.adversary.learns else move))
        return played

    async def _consult(self, context: Array | None) -> Offer:
        """The experts' advice, all asked at once."""
        advice = zeros(len(self.replicas), self.game.experts) if self.experts else None
        if advice is not None:
            replies = await self._collect_advice(context)
            first = 0
            for seat, expert in zip(self.experts, self.match.experts, strict=True):
                reply = replies.get(seat) if seat in replies else Absent("no answer in time", "missed-deadline")
                advice[:, first : first + expert.size] = self._accept(
                    seat,
                    "advise",
                    reply,
                    lambda a, e=expert: checked_advice(self.game, a, len(advice), e.size, e.may_abstain),
                )
                first += expert.size
        return offer(self.game, self.round, len(self.replicas), advice, self._simulated_misses())

    async def _collect_advice(self, context: Array | None) -> dict[Seat, Any]:
        replies = {seat: self._recall(seat, "advise") for seat in self.experts if self._is_stored(seat, "advise")}
        asked = [seat for seat in self.experts if seat not in replies]

        def ask(seat: Seat) -> None:
            seat.send("advise", self.round, Turn(self.game, self.round, Rng(seat.keys, self.round), context))

        async def ask_when_free(seat: Seat) -> None:
            if seat.busy:
                await seat.receive()  # The answer to an earlier round, which is never used.
            ask(seat)
            replies[seat] = await seat.receive()

        if self.deadline is None:
            for seat in asked:
                ask(seat)
            return replies | {seat: await seat.receive() for seat in asked}
        with trio.move_on_after(self.deadline):
            async with trio.open_nursery() as nursery:
                for seat in asked:
                    nursery.start_soon(ask_when_free, seat)
        return replies

    def _simulated_misses(self) -> Array | None:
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

    async def _ask(self, seat: Seat, method: str, message: Any, check: Callable[[Any], Any]) -> Any:
        if self._is_stored(seat, method):
            return self._accept(seat, method, self._recall(seat, method), check)
        seat.send(method, self.round, message)
        return self._accept(seat, method, await seat.receive(), check)

    def _is_stored(self, seat: Seat, method: str) -> bool:
        return self.stored is not None and (seat.player.recorded or f"{seat.role} {method}" in self._replies)

    def _recall(self, seat: Seat, method: str) -> Any:
        try:
            return from_plain(self._replies[f"{seat.role} {method}"])
        except (KeyError, TypeError, ValueError):
            raise PlayerFault(f"The log has no usable reply of the {seat.title} for round {self.round}.") from None

    def _accept(self, seat: Seat, method: str, reply: Any, check: Callable[[Any], Any]) -> Any:
        """Validate a reply, and keep it for the log if a replay could not recompute it."""
        absent = isinstance(reply, Absent)
        if absent:
            self._events.append({"event": reply.event, "player": seat.title, "count": 1, "detail": str(reply)})
        try:
            checked = np.nan if absent else check(reply)
        except Foul as foul:
            raise foul.blame(seat.title, self.round, self.replicas) from None
        if absent or seat.player.recorded:
            self._replies[f"{seat.role} {method}"] = to_plain(reply)
        return checked
