"""Where the master's errand gets the adversary's moves: from replies that were made ahead, or round by round."""

from arena.engine.seat import Seat
from arena.errors import Foul
from arena.game.messages import Decision, Reveal, Turn
from arena.kernels.layout import Array


class MovesAhead:
    are_made = True

    def __init__(self, rows: Array, replicas: int) -> None:
        self.rows, self.replicas, self.first = rows, replicas, 0

    def request(self, turn: Turn) -> None:
        """They have all been made."""

    async def after(self, turn: Turn, decision: Decision) -> Array:
        self.first += self.replicas
        return self.rows[self.first - self.replicas : self.first]

    def reveal(self, turn: Turn, decision: Decision, move: Array) -> None:
        """Their adversary hears nothing."""


class LiveMoves:
    """The adversary is sent its usual messages, in the protocol's order, without waking the referee's own task."""

    are_made = False

    def __init__(self, seat: Seat) -> None:
        self.seat, self.seating, self.view = seat, seat.seating, seat.seating.view

    def request(self, turn: Turn) -> None:
        if not self.view.sees_this_round:
            self._send(turn, None)

    async def after(self, turn: Turn, decision: Decision) -> Array:
        if self.view.sees_this_round:
            self._send(turn, decision)
        reply = await self.seat.receive()
        try:
            return turn.game.protocol.checked_move(reply, turn, self.seating.match.adversary.may_withhold)
        except Foul as foul:
            raise self.seating.blamed("adversary", turn.round, foul) from None

    def reveal(self, turn: Turn, decision: Decision, move: Array) -> None:
        """What the adversary learns of a round of the loss game needs no score."""
        revealed = Reveal(turn.game, turn.round, move, turn.game.protocol.shown_choice(decision))
        self.seat.mail += self.seating.told_to_the_adversary(revealed)

    def _send(self, turn: Turn, decision: Decision | None) -> None:
        view = self.view.before_move(turn, self.seating.rng("adversary", turn.round), decision)
        self.seat.send("move", turn.round, view)


Moves = MovesAhead | LiveMoves
