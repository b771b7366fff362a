"""What happened in a round. Metrics, bounds and the log read all of it; a player is told only its observation."""

from typing import Any, NamedTuple

from arena.game.messages import Decision, Feedback, Turn
from arena.game.rng import Rng
from arena.game.rules import Game
from arena.kernels.layout import Array

Event = dict[str, Any]


class Offer(NamedTuple):
    """What the experts put before the master in one round."""

    advice: Array | None = None
    awake: Array | None = None
    """Entered and not asleep. None means all."""
    asleep: Array | None = None
    """Entered, but silent or late. None means none."""
    attended: Array | None = None
    """The replicas in which somebody is awake. None means all."""
    coin: Array | None = None
    chance: Array | None = None
    """Uniform numbers that no player sees: for the feedback, and for the protocol, if they ask for one."""

    def turn(self, game: Game, round: int, rng: Rng, context: Array | None = None) -> Turn:
        # Where nobody is awake the master decides among all, on blank advice, and is not scored.
        awake = self.awake if self.attended is None else self.awake | ~self.attended[:, None]
        return Turn(game, round, rng, context, self.advice, awake)


class Score(NamedTuple):
    """One round's losses."""

    losses: Array
    """Each expert's, (replicas, experts)."""
    expected: Array
    actual: Array
    variance: Array
    """These three are the master's."""
    scored: Array | None = None
    """The replicas in which the round counts. None means all."""


class Round(NamedTuple):
    turn: Turn
    offer: Offer
    decision: Decision
    move: Array
    score: Score
    """In the units of the game."""
    seen: Score
    """In the master's units."""
    feedback: Feedback
    """All that a master could be told."""
    events: tuple[Event, ...] = ()
    of_each_player: tuple["Round", ...] = ()
    strategies: tuple[Array, ...] = ()
    """In a matrix game: the round as it was for each player, and the joint play that the others' losses came from."""

    def exchanged(self) -> list[Array]:
        """All that was said in the round."""
        said = (self.turn.context, self.offer.advice, self.offer.awake, *self.decision.parts().values(), self.move)
        return [part for part in said if part is not None]


def event(name: str, player: str, count: Any, detail: str = "") -> Event:
    return {"event": name, "player": player, "count": int(count), "detail": detail}
