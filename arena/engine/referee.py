"""The referee: it drives a protocol through one block of replicas, with each player a task of its own."""

import math
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import numpy as np
import trio

from arena.core.match import Match
from arena.core.messages import Reveal, Turn
from arena.core.rng import Tap
from arena.core.rounds import Event, Round, Stretch, event
from arena.engine import pace
from arena.engine.ahead import RepliesAhead, can_reply_ahead
from arena.engine.fused import Engine, FusedPlay, FusedRounds
from arena.engine.seat import Absent, Seat, from_plain, to_plain
from arena.engine.tape import PlainTape, Tape, is_plain_loss_game, notes_can_wait
from arena.errors import Foul, PlayerFault
from arena.rules.protocol import Ask
from arena.rules.seating import Delivery, Seating

Replies = dict[str, Any]
T = TypeVar("T")


class RoundReport(NamedTuple):
    """What an observer is shown: one round, unless the referee was given a pace."""

    stretch: Stretch
    replies: Replies
    """Those that cannot be recomputed. A round that has any comes alone."""
    referee: "Referee"
    seat: str = "master"
    """That of the master whose rounds these are."""

    @property
    def took_numbers(self) -> bool:
        """Whether that master has taken any random numbers so far."""
        return self.referee.seating.watches[self.seat].took_numbers

    def of_player(self, player: int) -> "RoundReport":
        """Return the report for any player of a matrix game."""
        views = self.stretch.of_each_player
        seat = self.referee.match.game.protocol.master_seats()[player]
        return self._replace(stretch=views[player]._replace(of_each_player=views), seat=seat)

    @property
    def played(self) -> Round:
        """The last round of the stretch."""
        return self.stretch.at(self.stretch.rounds[-1])


Observe = Callable[[RoundReport], None]


def play(match: Match, replicas: range, observe: Observe, taps: Mapping[str, Tap] | None = None) -> None:
    """Play a block, and call `observe` once for each round."""
    Referee(match, replicas, taps=taps).play(observe)


class Referee:
    """Plays one block of a match.

    `stored` has, for each of the first rounds, the replies that cannot be recomputed. Unless `live`, the players who
    gave those are not even started.
    """

    def __init__(
        self,
        match: Match,
        replicas: range,
        stored: Iterator[Replies] | None = None,
        live: bool = True,
        taps: Mapping[str, Tap] | None = None,
        engine: Engine = "tasks",
    ) -> None:
        self.match, self.seating = match, Seating(match, replicas, taps)
        self.stored, self.live = stored or iter(()), live
        self.seats = {name: Seat(name, self.seating) for name in self.seating.players}
        self.deadline = match.real_deadline if live else None
        self.round = 0
        self.recalling = False
        """Whether this round's replies are read from the log, where it has them."""
        self._events: list[Event] = []
        self._replies: Replies = {}
        self._tape: Tape | PlainTape = Tape()
        self._ahead = RepliesAhead(self.seating)
        self._can_reply_ahead = can_reply_ahead(self.seating.match)
        self._is_plain = is_plain_loss_game(self.seating.match)
        self._fused = FusedPlay(self.seating, engine)

    def play(self, observe: Observe, paced: pace.Pace | None = None, until: int | None = None) -> None:
        """Play to the last round, or to round `until`, and raise any failure as its one root cause."""
        complete(self.run, observe, paced, until)

    def rests_after(self, round: int) -> bool:
        """Whether `state` is now that after this round."""
        return round == self.round and not self._ahead.failures

    def state(self) -> dict[str, Any]:
        """Return all that `restore` needs to go on from here. Call it between two rounds."""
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
        """Put the block where `state` left it."""
        self.round, self.seating.view, self.seating.delay = state["round"], state["view"], state["delay"]
        self.seating.memory, self._ahead.rows = state["memory"], state["ahead"]
        for name, seat in self.seats.items():
            seat.state, seat.mail = state["seats"][name]

    async def run(self, observe: Observe, paced: pace.Pace | None = None, until: int | None = None) -> None:
        """Do what `play` does, from inside trio."""
        try:
            await self._run(observe, paced, until or self.match.game.rounds)
        except BaseExceptionGroup:  # The rounds before a failure count, and may hold an earlier one.
            self._report(self._tape.cut(), observe)
            raise

    async def _run(self, observe: Observe, paced: pace.Pace | None, last: int) -> None:
        seating = self.seating
        live = [seat for seat in self.seats.values() if self.live or not seat.player.recorded]
        seating.learners = [seat.name for seat in live if seat.name in seating.learners]
        async with trio.open_nursery() as nursery:
            for seat in live:
                in_thread = self.deadline is not None and seat.name in seating.experts
                nursery.start_soon(seat.serve, not self.round, in_thread)
            for seat in live:
                await seat.receive()
            while self.round < last:
                first = self.round + 1
                rounds = paced.stretch_from(first) if paced else range(first, first + 1)
                self._report(await self._play(rounds), observe)
            await self._deliver_mail(live)
            nursery.cancel_scope.cancel()

    async def _play(self, rounds: range) -> list[Stretch]:
        """Play the first of these rounds, and as many more as time allows."""
        is_fused = self._fused.takes(rounds)
        is_fused = is_fused and not (self._fused.moves_in_the_loop and self._ahead.are_left)
        pays = not self._fused.moves_in_the_loop if is_fused else len(rounds) > 1
        is_ahead = self._ahead.are_left or (self._can_reply_ahead and pays)
        if is_ahead:
            rounds = await self._ahead.gather(self.seats, rounds)
        if is_fused and self._fused.rounds_to_try > 0:
            return await self._play_both_ways(rounds, is_ahead)
        if is_fused and (fused := await self._play_fused(rounds, is_ahead)):
            stretch, states, self.seating.view.last_choice = fused
            for name, state in states.items():
                self.seats[name].state = state
            self.round = rounds[-1]
            self._ahead.drop(len(rounds))
            return [stretch]
        return await self._play_by_tasks(rounds, is_ahead)

    async def _play_by_tasks(self, rounds: range, is_ahead: bool) -> list[Stretch]:
        if self._is_plain and len(rounds) > 1:
            return await self._play_plain(rounds, is_ahead)
        return await self._play_by_protocol(rounds, is_ahead)

    def _report(self, stretches: list[Stretch], observe: Observe) -> None:
        for stretch in stretches:
            observe(RoundReport(stretch, self._replies, self))

    async def _deliver_mail(self, seats: Iterable[Seat]) -> None:
        """Let these players learn from the observations that no request has carried to them yet."""
        for seat in seats:
            if seat.mail and not seat.busy:
                seat.send("", self.round, None)
                with trio.move_on_after(self.deadline or math.inf):
                    await seat.receive()

    async def _play_fused(self, rounds: range, is_ahead: bool) -> FusedRounds | None:
        """Return these rounds as the compiled loop plays them, if it can. The game itself does not move on."""
        advice, moves = self._ahead.advice_and_moves(rounds) if is_ahead else (None, None)
        return self._fused.play(rounds, await self._states_of(self._fused.seats), advice, moves)

    async def _states_of(self, names: list[str]) -> dict[str, Any]:
        """Return the states of these players, once they have learned all that has happened."""
        await self._deliver_mail(self.seats[name] for name in names)
        return {name: self.seats[name].state for name in names}

    async def _play_both_ways(self, rounds: range, is_ahead: bool) -> list[Stretch]:
        """Play a few of these rounds by tasks, and test the compiled loop on them."""
        trial = rounds[: self._fused.rounds_to_try]
        if (fused := await self._play_fused(trial, is_ahead)) is None:
            return await self._play_by_tasks(rounds, is_ahead)
        stretches = await self._play_by_tasks(trial, is_ahead)
        if self.round == trial[-1]:
            self._fused.compare(fused, stretches, await self._states_of(self._fused.seats))
        return stretches

    async def _play_plain(self, rounds: range, is_ahead: bool) -> list[Stretch]:
        """Play rounds of the plain loss game by tasks. It is `Protocol.round`, less the parts that it lacks."""
        seating, game, view, replicas = self.seating, self.match.game, self.seating.view, len(self.seating.replicas)
        protocol, master, adversary = game.protocol, self.seats["master"], self.seats["adversary"]
        moves, tape, until = self._ahead.rows["adversary"], None, time.monotonic() + pace.SECONDS
        adversary_learns, learns = "adversary" in seating.learners, "master" in seating.learners
        for step, round in enumerate(rounds):
            self.round, turn = round, Turn(game, round, seating.rng("master", round))
            master.send("decide", round, turn)
            if not (is_ahead or view.sees_this_round):
                adversary.send("move", round, view.before_move(turn, seating.rng("adversary", round)))
            decision = await master.receive()
            if tape is None or view.sees_this_round or not tape.fits(decision):
                decision = self._checked("master", protocol.checked_decision, decision, master.player, turn)
                if tape is None or not tape.fits(decision):  # Its parts are not those of the rounds before.
                    tape = self._tape = PlainTape(seating, rounds[step:], decision, self._tape.cut())
            if view.sees_this_round:
                adversary.send("move", round, view.before_move(turn, seating.rng("adversary", round), decision))
            if is_ahead:
                losses = moves[step * replicas : (step + 1) * replicas].copy("F")
            else:
                losses = self._checked("adversary", protocol.checked_move, await adversary.receive(), turn)
            if (feedback := tape.write(decision, losses)) is None:
                decision = self._checked("master", protocol.checked_decision, decision, master.player, turn)
                feedback = tape.write(decision, losses)
            if adversary_learns:
                revealed = Reveal(game, round, losses, protocol.shown_choice(decision))
                adversary.mail += seating.told_to_the_adversary(revealed)
            elif view.sees_the_past:
                view.last_choice = protocol.shown_choice(decision).copy()
            if learns:
                master.mail += seating.arriving(round, [Delivery("master", feedback, None, True)])
            if time.monotonic() > until or (decision.notes and not notes_can_wait(decision.notes, losses)):
                break
        self._ahead.drop(self.round + 1 - rounds.start)
        return self._tape.cut()

    def _checked(self, seat: str, check: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return check(*arguments)
        except Foul as foul:
            raise self.seating.blamed(seat, self.round, foul) from None

    async def _play_by_protocol(self, rounds: range, is_ahead: bool) -> list[Stretch]:
        """Play rounds of any game by tasks, as its protocol says."""
        tape, until = Tape(), time.monotonic() + pace.SECONDS
        self._tape = tape
        for round in rounds:
            stored = next(self.stored, None if self.live else {})
            self.round, self._events, self._replies, self.recalling = round, [], stored or {}, stored is not None
            played = await self._play_round(is_ahead)
            if len(rounds) == 1 or not tape.write(played):
                return [*tape.cut(), Stretch.of(played)]
            if time.monotonic() > until:
                break
        return tape.cut()

    async def _play_round(self, is_ahead: bool) -> Round:
        asking = self.match.game.protocol.round(self.seating, self.round)
        replies: Any = None
        try:
            while True:
                try:
                    asks = asking.send(replies)
                except StopIteration as end:
                    played: Round = end.value
                    break
                replies = await self._answers(asks, is_ahead)
            for delivery in self.seating.deliveries(played):
                self.seats[delivery.seat].mail.append(delivery)
        except Exception as error:
            raise self.seating.blamed_on_the_game(self.round, error) from error.__cause__
        if is_ahead:
            self._ahead.drop(1)
        return played._replace(events=(*self._events, *played.events)) if self._events else played

    async def _answers(self, asks: list[Ask], is_ahead: bool) -> list[Any]:
        """Put the questions to their players all at once, and return the checked replies."""
        if self.deadline is not None and not self.recalling and asks[0].seat in self.seating.experts:
            return list(map(self._accept, asks, await self._replies_within(self.deadline, asks)))
        seats, answers = self.seats, []
        for name, method, message, _, mail in asks:
            seat = seats[name]
            is_logged = self.recalling and (seat.player.recorded or f"{name} {method}" in self._replies)
            if not (is_logged or (is_ahead and name != "master")):
                seat.mail += mail
                seat.send(method, self.round, message)
        for ask in asks:
            seat = seats[ask.seat]
            if seat.busy:
                answers.append(self._accept(ask, await seat.receive()))
            else:
                answers.append(self._ahead.next_of(ask.seat) if is_ahead else self._accept(ask, self._recall(ask)))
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
        checked = np.nan if absent else self._checked(ask.seat, ask.check, reply)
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


def complete(function: Callable[..., Awaitable[T]], *arguments: Any) -> T:
    """Run an async function to its end, and raise any failure as its one root cause."""
    if _inside_trio():  # One thread cannot hold two of trio's loops.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(lambda: complete(function, *arguments)).result()
    try:
        return trio.run(function, *arguments)
    except BaseExceptionGroup as group:
        cause = _root_cause(group)
    raise cause


def _inside_trio() -> bool:
    try:
        return bool(trio.lowlevel.current_trio_token())
    except RuntimeError:
        return False


def _root_cause(error: BaseException) -> BaseException:
    if isinstance(error, SystemError) and error.__cause__:  # How numba reports Ctrl-C as a kernel returns.
        return _root_cause(error.__cause__)
    if not isinstance(error, BaseExceptionGroup):
        return error
    causes = [_root_cause(inner) for inner in error.exceptions]
    return next((cause for cause in causes if isinstance(cause, KeyboardInterrupt)), causes[0])
