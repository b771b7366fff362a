"""The replies of players who need to hear from nobody. Each gives them for a whole stretch, in one message."""

import time
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from arena.core.declarations import replaced_method, takes_stretches
from arena.core.match import Match
from arena.core.messages import Turn
from arena.core.rounds import round_column
from arena.engine import pace
from arena.engine.seat import Seat
from arena.kernels.layout import Array
from arena.rules.advice_game import AdviceGame, checked_advice
from arena.rules.loss_game import LossGame
from arena.rules.protocol import Protocol
from arena.rules.seating import Seating

ASKING = ("round", "consult", "checked_move", "game_of")
"""The methods of a protocol that say what the adversary and the experts are asked."""
COMPARED_ROUNDS = 256
"""So many first rounds are each compared with their stretch. After them, only the last round of each stretch is."""


def can_reply_ahead(match: Match) -> bool:
    """Whether neither the adversary nor an expert has anything to hear or to await, in a round of the usual order."""
    game, protocol, others = match.game, match.game.protocol, (match.adversary, *match.experts)
    is_usual = any(replaced_method(protocol, kind, ASKING) is None for kind in (Protocol, LossGame, AdviceGame))
    has_needs = any(player.learns_in(game) or player.is_async for player in others)
    return is_usual and match.adversary.sight == "oblivious" and not (has_needs or game.features or match.recorded)


class RepliesAhead:
    """The replies that have been given and not yet used."""

    def __init__(self, seating: Seating) -> None:
        self.seating, self.game, self.replicas = seating, seating.match.game, len(seating.replicas)
        self.rows: dict[str, Array] = {seat: np.empty(0) for seat in (*seating.experts, "adversary")}
        """Each seat's checked replies that the master has yet to meet, with a row for each round and replica."""
        self.failures: dict[str, BaseException] = {}
        """Of a seat's reply after those. It is raised once the game gets there."""
        self.take_stretches = {seat for seat in self.rows if takes_stretches(seating.players[seat])}

    @property
    def are_left(self) -> bool:
        return bool(self.failures) or any(map(len, self.rows.values()))

    async def gather(self, seats: Mapping[str, Seat], rounds: range) -> range:
        """Ask for replies, and return the first of these rounds, as far as all are in. Any left over go first."""
        asked = [seats[name] for name, rows in self.rows.items() if not len(rows) and name not in self.failures]
        for seat in asked:
            seat.send(partial(self._reply, rounds=rounds), rounds.start, None)
        for seat in asked:
            self.rows[seat.name] = await seat.receive()
        for name, rows in self.rows.items():
            if not len(rows):
                raise self.failures[name]
        return rounds[: min(map(len, self.rows.values())) // self.replicas]

    def advice_and_moves(self, rounds: range) -> tuple[Array | None, Array]:
        """Return the rows of the next rounds."""
        *advice, moves = [rows[: len(rounds) * self.replicas] for rows in self.rows.values()]
        return np.concatenate(advice, axis=1) if advice else None, moves

    def next_of(self, seat: str) -> Array:
        """Return that seat's reply in the next round."""
        return self.rows[seat][: self.replicas].copy("F")

    def drop(self, rounds: int) -> None:
        """Forget the replies of so many rounds, which have been played."""
        self.rows = {seat: rows[rounds * self.replicas :] for seat, rows in self.rows.items()}

    def _reply(self, seat: Seat, rounds: range) -> Array:
        """Return a seat's replies for as many of the rounds as time allows. This runs in the seat's own task."""
        if seat.name in self.take_stretches:
            if (rows := self._reply_at_once(seat, rounds)) is not None:
                return rows
            self.take_stretches.remove(seat.name)
        replies, until = [], time.monotonic() + pace.SECONDS
        for round in rounds:
            try:
                replies.append(self._ask(seat, Turn(self.game, round, self.seating.rng(seat.name, round))))
            except (Exception, SystemExit) as error:
                self.failures[seat.name] = self.seating.blamed(seat.name, round, error)
            if seat.name in self.failures or time.monotonic() > until:
                break
        return np.concatenate(replies) if replies else np.empty(0)

    def _reply_at_once(self, seat: Seat, rounds: range) -> Array | None:
        """Return the replies from one call, or None if they differ from those of some rounds asked one by one."""
        rng = partial(self.seating.rng, seat.name)
        whole = Turn(self.game, round_column(rounds, self.replicas)[:, 0], rng(rounds.start).over(len(rounds)))
        compared = rounds if rounds.start < COMPARED_ROUNDS else rounds[-1:]
        try:
            rows = self._ask(seat, whole)
            alone = np.concatenate([self._ask(seat, Turn(self.game, round, rng(round))) for round in compared])
        except SystemError:  # How numba reports Ctrl-C.
            raise
        except (Exception, SystemExit):  # Asking round by round meets any real fault again, in its round.
            return None
        return rows if np.array_equal(rows[-len(alone) :], alone, equal_nan=True) else None

    def _ask(self, seat: Seat, turn: Turn) -> Array:
        player: Any = seat.player
        if seat.name == "adversary":
            reply = seat.answer("move", self.seating.view.before_move(turn, turn.rng))
            return self.game.protocol.checked_move(reply, turn, player.may_withhold)
        reply = seat.answer("advise", turn)
        return checked_advice(self.game, turn.rng.replicas, player.size, player.may_abstain, reply).copy("F")
