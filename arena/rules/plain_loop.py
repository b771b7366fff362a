"""Driving a protocol with plain calls, for players that are not async. Tests show that it equals the engine."""

from collections.abc import Callable, Iterator
from typing import Any, cast

from arena.core.lifting import lift
from arena.core.rounds import Round
from arena.rules.delay import Delivery
from arena.rules.protocol import Ask
from arena.rules.seating import Seating


class PlainPlay:
    """A block that is played a round at a time. It can be pickled between two rounds."""

    def __init__(self, seating: Seating) -> None:
        self.seating, self.round = seating, 0
        self.states: dict[str, Any] = {}
        self.mail: list[Delivery] = []
        """What the players have yet to learn of the last round."""

    def start(self) -> None:
        """Make the players' first states."""
        for seat, player in self.seating.players.items():
            game, rng = self.seating.game_of(seat), self.seating.rng(seat, 0)
            self.states[seat] = self._as_player(seat, lift(player).init, game, rng)

    def next_round(self) -> Round:
        """Let the players learn of the last round, and play the next."""
        self.deliver()
        self.round += 1
        asking = self.seating.match.game.protocol.round(self.seating, self.round)
        replies: Any = None
        while True:
            try:
                asks = asking.send(replies)
            except StopIteration as end:
                self.mail = self.seating.deliveries(end.value)
                return cast(Round, end.value)
            except Exception as error:
                raise self.seating.blamed_on_the_game(self.round, error) from error.__cause__
            replies = [self._as_player(ask.seat, self._answer, ask) for ask in asks]

    def deliver(self) -> None:
        """Let the players learn of the last round."""
        for delivery in self.mail:
            seat = delivery.seat
            self.states[seat] = self._as_player(seat, self.seating.learn, self.states[seat], delivery)
        self.mail = []

    def _answer(self, ask: Ask) -> Any:
        for delivery in ask.mail:
            self.states[ask.seat] = self.seating.learn(self.states[ask.seat], delivery)
        player = lift(self.seating.players[ask.seat])
        return ask.check(getattr(player, ask.method)(self.states[ask.seat], ask.message))

    def _as_player(self, seat: str, action: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return action(*arguments)
        except (Exception, SystemExit) as error:
            raise self.seating.blamed(seat, self.round, error)  # noqa: B904


def rounds_of(seating: Seating) -> Iterator[Round]:
    """Play the match and yield each round, before the players learn from it."""
    play = PlainPlay(seating)
    try:
        play.start()
        for _ in range(seating.match.game.rounds):
            yield play.next_round()
        play.deliver()
    finally:
        for seat, state in play.states.items():
            lift(seating.players[seat]).close(state)
