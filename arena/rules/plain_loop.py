"""Driving a protocol with plain calls, for players that are not async. Tests show that it equals the engine."""

from collections.abc import Callable, Iterator
from typing import Any, cast

from arena.core.lifting import lift
from arena.core.rounds import Round
from arena.rules.protocol import Ask
from arena.rules.seating import Seating


def rounds_of(seating: Seating) -> Iterator[Round]:
    """Play the match and yield each round, before the players learn from it."""
    game, states = seating.match.game, dict[str, Any]()
    players = {seat: lift(player) for seat, player in seating.players.items()}

    def answer(ask: Ask) -> Any:
        for delivery in ask.mail:
            states[ask.seat] = seating.learn(states[ask.seat], delivery)
        return ask.check(getattr(players[ask.seat], ask.method)(states[ask.seat], ask.message))

    def as_player(seat: str, round: int, action: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return action(*arguments)
        except (Exception, SystemExit) as error:
            raise seating.blamed(seat, round, error)  # noqa: B904

    def play(round: int) -> Round:
        asking = game.protocol.round(seating, round)
        replies: Any = None
        while True:
            try:
                asks = asking.send(replies)
            except StopIteration as end:
                return cast(Round, end.value)
            except Exception as error:
                raise seating.blamed_on_the_game(round, error) from error.__cause__
            replies = [as_player(ask.seat, round, answer, ask) for ask in asks]

    try:
        for seat, player in players.items():
            states[seat] = as_player(seat, 0, player.init, seating.game_of(seat), seating.rng(seat, 0))
        for round in range(1, game.rounds + 1):
            played = play(round)
            deliveries = seating.deliveries(played)
            yield played
            for delivery in deliveries:
                states[delivery.seat] = as_player(delivery.seat, round, seating.learn, states[delivery.seat], delivery)
    finally:
        for seat, state in states.items():
            players[seat].close(state)
