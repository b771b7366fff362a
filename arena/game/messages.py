"""What the referee and the players say to each other.

Every array has the replica as its first axis. Rounds count from 1; experts and replicas from 0.
"""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, get_args

from arena.game.rng import Rng
from arena.game.rules import Game
from arena.kernels.layout import Array

Sight = Literal["oblivious", "adaptive", "informed", "clairvoyant"]
SIGHTS: tuple[Sight, ...] = get_args(Sight)


class Decision(NamedTuple):
    """What a master plays: the first of `vector`, `prediction`, `choice` and `weights` that it gives."""

    choice: Array | None = None
    weights: Array | None = None
    """Beside a choice, the exact law that it was drawn from. Beside a prediction, for the log alone."""
    prediction: Array | None = None
    vector: Array | None = None
    notes: Mapping[str, Any] = {}
    """Whatever the master's own bounds need, such as its rate."""


class Turn(NamedTuple):
    """To an expert or a master: your move."""

    game: Game
    round: int
    rng: Rng
    context: Array | None = None
    advice: Array | None = None
    """For the master. 0 where the expert is not awake."""
    awake: Array | None = None
    """For the master: the experts that it may use. None means all of them."""


class Hindsight(NamedTuple):
    """To a master that may revise its decision once the losses are set."""

    turn: Turn
    decision: Decision
    losses: Array


class View(NamedTuple):
    """To the adversary: your move. Whatever lies beyond its sight is None."""

    game: Game
    round: int
    rng: Rng
    context: Array | None = None
    last_choice: Array | None = None
    """From `adaptive` on, and from round 2. For a master that plays its weights, the heaviest expert."""
    last_prediction: Array | None = None
    advice: Array | None = None
    """From `informed` on."""
    weights: Array | None = None
    prediction: Array | None = None
    """To an `informed` adversary only if the master is deterministic, when it gives away no draw."""
    choice: Array | None = None
    """To a `clairvoyant` adversary."""


class Reveal(NamedTuple):
    """To the adversary after a round: its own move and, unless it is oblivious, the master's."""

    game: Game
    round: int
    move: Array
    choice: Array | None = None
    prediction: Array | None = None


class Lesson(NamedTuple):
    """To an expert after a round."""

    game: Game
    round: int
    outcome: Array
    context: Array | None = None


class Feedback(NamedTuple):
    """To the master after a round. Losses are scaled to [0, 1] wherever the game is bounded."""

    game: Game
    round: int
    losses: Array
    own: Array
    """The master's expected loss, or its actual loss where it gave no law."""
    actual: Array
    choice: Array | None = None
    """The choice that was played."""
    weights: Array | None = None
    notes: Mapping[str, Any] = {}
    awake: Array | None = None
    advice: Array | None = None
    outcome: Array | None = None

    @property
    def weighted_loss(self) -> Array:
        """w . s. It is `own`, except that a weighted forecast under a convex loss may lose less."""
        if self.outcome is None or unwatched(self, "choice") is not None or self.weights is None:
            return self.own
        return (self.weights * self.losses).sum(axis=-1)

    @property
    def regrets(self) -> Array:
        """This round's regret against each expert: 0 against one that slept."""
        return self.own[..., None] - self.losses


def unwatched(feedback: Feedback, field: str) -> Any:
    """A field, read by Arena and not by the master, so that watching.py does not note it."""
    return getattr(Feedback, field).__get__(feedback)


class Score(NamedTuple):
    """One round's losses, in the units of the game."""

    losses: Array
    expected: Array
    actual: Array
    variance: Array
    scored: Array | None = None
    """The replicas in which the round counts. None means all."""
