"""A stretch in one message for each player, where only the master needs to hear from the others.

The experts and the adversary reply for the whole stretch, each in its own task. The master's task is then sent an
errand, which holds those replies and shows the master one round at a time, with the protocol's own checks and scoring.
"""

import time
from collections import deque
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from arena.engine import pace
from arena.engine.seat import Seat
from arena.errors import Foul
from arena.game.declarations import has_users_code, is_built_in
from arena.game.feedback.model import Full
from arena.game.match import Match
from arena.game.messages import Turn
from arena.game.protocols.advice_game import checked_advice
from arena.game.rounds import Offer
from arena.game.seating import Seating
from arena.game.stretch import Stretch, round_column
from arena.game.tape import Tape
from arena.kernels.layout import Array


def can_reply_ahead(match: Match) -> bool:
    game, others = match.game, (match.adversary, *match.experts)
    are_deaf = match.adversary.sight == "oblivious" and not any(player.overrides("update") for player in others)
    is_plain = not (game.features or game.feedback.tosses_coin) and game.entry is None and match.latency is None
    waits = any(player.is_async for player in match.players) or match.master.overrides("revise")
    return are_deaf and is_plain and not waits and not has_users_code(match.experts)


class Ahead:
    """A method that takes a seat is an errand for that seat's task."""

    def __init__(self, seating: Seating) -> None:
        self.seating, self.match, self.game = seating, seating.match, seating.match.game
        self.replies: dict[str, deque[Array]] = {seat: deque() for seat in (*seating.experts, "adversary")}
        """Those that the master has yet to meet, checked."""
        self.failures: dict[str, BaseException] = {}
        """Of a seat's reply after those. It is raised once the game gets there."""
        game, master, adversary = self.game, self.match.master, self.match.adversary
        learns_the_move = game.loss is None and game.loss_range in (None, (0, 1)) and isinstance(game.feedback, Full)
        is_able = is_built_in(type(master)) and master.decides_stretches
        self.at_once = is_able and learns_the_move and not seating.delay.longest
        # A subclass may have changed the move, so the declaration is not inherited.
        self.is_stationary = vars(type(adversary)).get("ignores_the_round") is True and adversary.batch

    @property
    def has_begun(self) -> bool:
        return bool(self.failures) or any(self.replies.values())

    async def gather(self, seats: Mapping[str, Seat], rounds: range) -> range:
        """The first of these rounds, as far as all replies are in. Any that were left over are used first."""
        asked = [seats[name] for name, left in self.replies.items() if not left and name not in self.failures]
        for seat in asked:
            seat.send(partial(self._reply, rounds=rounds), rounds.start, None)
        for seat in asked:
            await seat.receive()
        for name, left in self.replies.items():
            if not left:
                raise self.failures[name]
        return rounds[: min(map(len, self.replies.values()))]

    async def _reply(self, seat: Seat, rounds: range) -> None:
        replies, until = self.replies[seat.name], time.monotonic() + pace.SECONDS
        if seat.name == "adversary" and self.is_stationary and (moves := await self._moves_at_once(seat, rounds)):
            replies.extend(moves)
            return
        for round in rounds:
            try:
                replies.append(await self._ask(seat, Turn(self.game, round, self.seating.rng(seat.name, round))))
            except (Exception, SystemExit) as error:
                self.failures[seat.name] = self.seating.blamed(seat.name, round, error)
            if seat.name in self.failures or time.monotonic() > until:
                return

    async def step(self, seat: Seat, rounds: range, tape: Tape) -> Stretch | BaseException | None:
        """It returns a round that the tape did not keep, or what went wrong."""
        seating, game, master, protocol = self.seating, self.game, self.match.master, self.game.protocol
        until = time.monotonic() + pace.SECONDS
        for round in rounds:
            *advice, move = [np.asfortranarray(replies.popleft()) for replies in self.replies.values()]
            offered = Offer()
            if advice:
                offered = protocol.offer(game, round, len(move), np.asfortranarray(np.concatenate(advice, axis=1)))
            turn = offered.turn(game, round, seating.rng("master", round))
            try:
                decision = protocol.checked_decision(await seat.answer("decide", turn), master, turn)
            except (Exception, SystemExit) as error:
                return seating.blamed(seat.name, round, error)
            try:
                played = protocol.settle(master, turn, offered, decision, move)
                seat.unread = seating.deliveries(played)
            except Exception as error:
                return seating.blamed_on_the_game(round, error)
            if not tape.keeps(played, rounds[-1]):
                return Stretch.of(played)
            if time.monotonic() > until:
                break
        return None

    async def decide_at_once(self, seat: Seat, rounds: range) -> Stretch | None:
        """After a foul nothing has changed, and stepping names its round."""
        master, protocol, moves = self.match.master, self.game.protocol, self.replies["adversary"]
        turn, move = self._turn_over(rounds, seat), np.asfortranarray(np.concatenate(list(moves)[: len(rounds)]))
        await seat.answer("", None)
        try:
            reply, state = master.decide_stretch(seat.state, turn, move)
            decision = protocol.checked_decision(reply, master, turn)
        except Foul:
            return None
        seat.state, self.replies["adversary"] = state, deque(list(moves)[len(rounds) :])
        notes: list[dict[str, Any]] = [{} for _ in rounds]
        for name, note in reply.notes.items():
            column = np.broadcast_to(note, (len(move), 1))
            for of_round, value in zip(notes, column[:: len(self.seating.replicas), 0], strict=True):
                of_round[name] = value
        return Stretch(rounds, protocol.settle(master, turn, Offer(), decision._replace(notes={}), move), notes)

    async def _ask(self, seat: Seat, turn: Turn) -> Array:
        player: Any = seat.player
        if seat.name == "adversary":
            reply = await seat.answer("move", self.seating.view.before_move(turn, turn.rng))
            return self.game.protocol.checked_move(reply, turn, player.may_withhold)
        reply = await seat.answer("advise", turn)
        return checked_advice(self.game, turn.rng.replicas, player.size, player.may_abstain, reply).copy("F")

    async def _moves_at_once(self, seat: Seat, rounds: range) -> list[Array]:
        """The last round is asked by itself too. If that refutes the declaration, every round is from then on."""
        last = Turn(self.game, rounds[-1], self.seating.rng(seat.name, rounds[-1]))
        try:
            rows = await self._ask(seat, self._turn_over(rounds, seat))
            moves = list(rows.reshape(len(rounds), -1, *rows.shape[1:]))
            self.is_stationary = np.array_equal(moves[-1], await self._ask(seat, last))
        except SystemError:  # How numba reports Ctrl-C.
            raise
        except (Exception, SystemExit):
            self.is_stationary = False
        return moves if self.is_stationary else []

    def _turn_over(self, rounds: range, seat: Seat) -> Turn:
        rng = self.seating.rng(seat.name, rounds.start).over(len(rounds))
        return Turn(self.game, round_column(rounds, len(self.seating.replicas)), rng)
