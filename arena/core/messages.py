"""What the referee and the players say to each other.

Every array has the replica as its first axis. Rounds count from 1; experts and replicas from 0.
"""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from arena.core.game import Game
from arena.core.rng import Rng
from arena.errors import Foul
from arena.kernels.layout import Array

Sight = Literal["oblivious", "adaptive", "informed", "clairvoyant"]
SIGHTS: tuple[Sight, ...] = get_args(Sight)
SMALLEST_CHANCE = 1e-100  # The least probability that an estimate divides by, so that no total overflows.
Sent = Array | Any
"""A part of a message that is None only in games, or for sights, that lack it. A player need not test for that."""


class Decision(NamedTuple):
    """What a master plays: the first of `vector`, `prediction`, `choice` and `weights` that it gives."""

    choice: Array | None = None
    weights: Array | None = None
    """Beside a choice, the exact law that it was drawn from. Beside a prediction, for the log alone."""
    prediction: Array | None = None
    vector: Array | None = None
    notes: Mapping[str, Any] = {}
    """Whatever the master's own bounds need, such as its rate."""

    def parts(self) -> dict[str, Array]:
        """Return the arrays that are given, by name."""
        given = {"choice": self.choice, "weights": self.weights, "prediction": self.prediction, "vector": self.vector}
        return {name: part for name, part in given.items() if part is not None}


class Turn(NamedTuple):
    """To an expert or a master: your move."""

    game: Game
    round: int
    rng: Rng
    context: Sent = None
    advice: Sent = None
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
    context: Sent = None
    last_choice: Sent = None
    """From `adaptive` on, and from round 2. For a master that plays its weights, the heaviest expert."""
    last_prediction: Sent = None
    advice: Sent = None
    """From `informed` on."""
    weights: Sent = None
    prediction: Sent = None
    """To an `informed` adversary only if the master is deterministic, when it gives away no draw."""
    choice: Sent = None
    """To a `clairvoyant` adversary."""


class Reveal(NamedTuple):
    """To the adversary after a round: its own move and, unless it is oblivious, the master's."""

    game: Game
    round: int
    move: Array
    choice: Sent = None
    prediction: Sent = None
    rng: Any = None
    """An Rng for the adversary's `update`."""


class Lesson(NamedTuple):
    """To an expert after a round."""

    game: Game
    round: int
    outcome: Array
    context: Sent = None


class Glimpse(NamedTuple):
    """The part of a round's losses that partial feedback shows."""

    seen: Array
    losses: Array
    """The seen losses, and no others. Where one is seen in each replica, this may be a column."""


class Hidden(Foul):
    """The master needs more than the game's feedback shows."""


class Feedback(NamedTuple):
    """To the master after a round. Losses are scaled to [0, 1] wherever the game is bounded."""

    game: Game
    round: int
    losses: Array
    own: Array
    """The master's expected loss, or its actual loss where it gave no law."""
    actual: Array
    choice: Sent = None
    """The choice that was played."""
    weights: Sent = None
    notes: Mapping[str, Any] = {}
    awake: Array | None = None
    advice: Sent = None
    outcome: Sent = None
    rng: Any = None
    """An Rng for the master's `update`."""
    arm: Sent = None
    """Where experts advise distributions over arms, the arm that was drawn."""
    glimpse: Glimpse | None = None
    """What partial feedback shows. None with full feedback."""

    @property
    def seen(self) -> Array:
        """A mask of the losses that the master gets to see."""
        glimpse = self.glimpse
        return np.ones(self.losses.shape, bool) if glimpse is None else glimpse.seen

    @property
    def seen_losses(self) -> Array:
        """The losses, with 0 for each that is not seen."""
        glimpse = self.glimpse
        return self.losses if glimpse is None else np.where(glimpse.seen, glimpse.losses, 0.0)

    @property
    def chances(self) -> Array:
        """The probability that each loss had of being seen."""
        if self.weights is None:
            raise Foul("asked for the chances of seeing each loss, but gave no weights to work them out from,")
        return self.game.feedback.chances(self.game, self.weights)

    def estimates(self, bias: Any = 0.0) -> Array:
        """Return seen_losses / (chances + bias). Without a bias, their mean is the true losses."""
        return self.seen_losses / np.maximum(self.chances + bias, SMALLEST_CHANCE)

    @property
    def weighted_loss(self) -> Array:
        """w . s. It is `own`, except that a weighted forecast under a convex loss may lose less."""
        if self.outcome is None or self.choice is not None or self.weights is None:
            return self.own
        return (self.weights * self.losses).sum(axis=-1)

    @property
    def regrets(self) -> Array:
        """This round's regret against each expert: 0 against one that slept."""
        return self.own[..., None] - self.losses


def _hidden(field: str, why: str = "") -> Any:
    """Return a property that raises Hidden in place of giving a field that the feedback model hides."""

    def read(feedback: "PartialFeedback") -> Any:
        if field == "actual" and feedback.game.feedback.shows_own_loss:
            return feedback[Feedback._fields.index(field)]
        raise Hidden(
            f"reads feedback.{field}, which is hidden: this game shows {feedback.game.feedback.shows}{why},",
            advice="Read seen, seen_losses or estimates() instead.",
        )

    return property(read)


class PartialFeedback(Feedback):
    """Feedback without the losses that were not seen. Reading a field that would reveal one raises Hidden."""

    __slots__ = ()
    losses = _hidden("losses")
    regrets = _hidden("regrets")
    actual = _hidden("actual")
    own = _hidden("own", ", and the expected loss would give others away")
    weighted_loss = _hidden("weighted_loss", ", and the weighted loss would give others away")
    outcome = _hidden("outcome", ", and the outcome would give others away")

    @classmethod
    def of(cls, told: Feedback) -> "PartialFeedback":
        actual = told.actual if told.game.feedback.shows_own_loss else None
        return cls._make(told._replace(losses=None, own=None, actual=actual, outcome=None))  # type: ignore[arg-type]


def require_choice(choice: Array | None) -> Array:
    """Return the master's choice, for a feedback model that needs one. Raise Hidden if it made none."""
    if choice is None:
        raise Hidden("makes no choice, and this game shows a master only the losses that its choice reveals,")
    return choice
