"""One master against one adversary, ready to play."""

import attrs

from arena.core.bounds import Bound
from arena.core.game import Game
from arena.core.metric import Metric
from arena.core.players import Adversary, Expert, Master, Player


@attrs.frozen(eq=False)
class Match:
    """The game, the players and the options of one match. Every player carries the label under which it is shown."""

    game: Game
    master: Master
    adversary: Adversary
    experts: tuple[Expert, ...] = ()
    seed: int = 0
    deadline: float | None = None
    latency: float | tuple[float, ...] | None = None
    """Mean simulated latency. Without it, a deadline runs on the real clock."""
    delay: tuple[int, int] = (0, 0)
    """Feedback is late by a number of rounds drawn uniformly from this range, ends included."""
    claims: tuple[Bound, ...] = ()
    """Bounds that are put to the master beside its own."""
    metrics: tuple[Metric, ...] = ()
    """The metrics that were asked for, and those that a bound is about."""
    curve_points: int | None = None
    """How many rounds a curve keeps. None means all."""
    rivals: tuple[Master, ...] = ()
    """The other players of a matrix game."""

    @property
    def players(self) -> tuple[Player, ...]:
        return (self.master, self.adversary, *self.experts, *self.rivals)

    @property
    def real_deadline(self) -> float | None:
        return self.deadline if self.latency is None else None

    @property
    def recorded(self) -> bool:
        """Whether something happens in it that a replay must read from the log."""
        return self.real_deadline is not None or any(player.recorded for player in self.players)
