"""What every player of a match is told before it starts: the game, and which losses the master gets to see."""

import math
from functools import cached_property
from typing import Any, ClassVar, cast

import attrs
import numpy as np

from arena.core.component import Component
from arena.core.decisions import DecisionSet
from arena.core.losses import Interval, Log, Loss, ZeroOne
from arena.core.tree import Immutable
from arena.errors import InputError, unknown
from arena.kernels.layout import Array


class FeedbackModel(Component):
    """Which losses the master gets to see. A new model writes `seen` and `chances`."""

    shows: ClassVar[str] = "only some of the losses"
    """What the master is shown, in words, for the error message to a master that reads more."""
    shows_own_loss: ClassVar[bool] = True
    tosses_coin: ClassVar[bool] = False
    """Whether `seen` is given a uniform number for each replica, which no player sees."""

    def seen(self, game: "Game", choice: Array | None, coin: Array | None) -> Array:
        """Return a (replicas, experts) mask of the seen losses. `choice` is None if the master plays its weights."""
        raise self.lacks("seen")

    def checked_seen(self, game: "Game", choice: Array | None, coin: Array | None, replicas: int) -> Array:
        """Return `seen`, checked and broadcast to its full shape."""
        seen, shape = np.asarray(self.seen(game, choice, coin)), (replicas, game.experts)
        if seen.dtype != bool or seen.shape not in (shape, (replicas, 1), (1, game.experts), (game.experts,)):
            raise InputError(f"seen() of {type(self).__name__} must give a mask of shape {shape}, not {seen!r:.80}.")
        return seen if seen.shape == shape else np.array(np.broadcast_to(seen, shape), order="F")

    def shown(self, losses: Array, seen: Array, paid: Array | None) -> Array:
        """Return an array that holds the seen losses and no others. `paid` is the loss of the master's choice."""
        return np.where(seen, losses, 0.0)

    def chances(self, game: "Game", weights: Array) -> Array:
        """Return the probability that each loss is seen, if the choice is drawn from these weights."""
        raise self.lacks("chances")

    def variance_factor(self, game: "Game") -> float | None:
        """Return an m with sum_i w_i / chance_i <= m for all weights. Without one, Exp3 uses only its own loss."""
        return None

    def hides_losses(self, game: "Game") -> bool:
        return True

    def refusal(self, game: "Game") -> str | None:
        """Say why this model does not fit the game, if it does not."""
        return None


class Full(FeedbackModel):
    """The master sees every loss."""

    def chances(self, game: "Game", weights: Array) -> Array:
        return np.ones_like(weights)

    def hides_losses(self, game: "Game") -> bool:
        return False


@attrs.frozen(eq=False)
class Game(Immutable):
    """The size and the rules of a match, as every player knows them in advance."""

    experts: int
    rounds: int
    loss: Loss | None = None
    """Scores advice against an outcome. None where the adversary sets the losses itself."""
    alphabet: tuple[Any, ...] = (0, 1)
    features: int = 0
    """The width of the context."""
    gradient: bool = False
    """Whether masters learn from the linearised loss."""
    complexities: Array | None = None
    entry: Array | None = None
    """The round in which each expert enters."""
    decisions: DecisionSet | None = None
    longest_delay: int = 0
    deltas: tuple[float, ...] = ()
    """The failure probabilities at which tail bounds are wanted."""
    variance_budget: float | None = None
    stated_range: Interval | None = (0.0, 1.0)
    """The range of the losses that the adversary sets; None where they have no limits."""
    feedback: FeedbackModel = attrs.field(factory=Full)
    arms: int = 0
    """Where experts advise distributions over arms, how many arms there are."""
    protocol: Any = attrs.field(default=None, kw_only=True)
    """The kind of game, an arena.Protocol. The game of a match has one. None means the usual one for these fields."""

    @cached_property
    def steps_by_player(self) -> dict[int, tuple[Any, Any]]:
        """Where each player keeps its steps for this game, so that it makes them only once."""
        return {}

    @property
    def loss_function(self) -> Loss:
        """`loss`, for code that is written for the advice game."""
        if self.loss is None:
            raise InputError("This game has no loss function: the adversary sets the losses.")
        return self.loss

    @property
    def decision_set(self) -> DecisionSet:
        """`decisions`, for code that is written for the linear game."""
        if self.decisions is None:
            raise InputError("This game has no decision set.")
        return self.decisions

    @cached_property
    def loss_range(self) -> Interval | None:
        """Where the experts' losses lie; None where they are unbounded."""
        if self.protocol is None:
            return self.stated_range if self.loss is None else self.loss.range
        return cast(Interval | None, self.protocol.loss_range(self))

    @property
    def has_experts(self) -> bool:
        """Whether regret is against the best column of the losses. On a decision set it is not."""
        return self.decisions is None if self.protocol is None else bool(self.protocol.has_experts)

    @cached_property
    def _width(self) -> float | None:
        if self.gradient:
            return self.loss_function.linearised_width
        if self.loss_range is None:
            return None
        return self.loss_range[1] - self.loss_range[0] if self.is_rescaled else 1.0

    @cached_property
    def is_rescaled(self) -> bool:
        """Whether masters and bounds see the losses moved to [0, 1]. On a decision set they never do."""
        return self.loss_range not in (None, (0, 1)) and self.decisions is None

    @property
    def seen_range(self) -> Interval:
        """Where the losses lie as masters and bounds see them, in a bounded game."""
        return self.loss_range if self.decisions is not None and self.loss_range else (0.0, 1.0)

    @cached_property
    def bounded(self) -> bool:
        """Whether the losses have a range. If not, masters are fed them as they are."""
        return self._width is not None

    @property
    def scale(self) -> float:
        """The loss that a master sees as 1."""
        return self._width or 1.0

    @cached_property
    def hides_losses(self) -> bool:
        return self.feedback.hides_losses(self)

    @cached_property
    def variance_factor(self) -> float | None:
        """m of a feedback graph or of labels; None with full or bandit feedback."""
        return self.feedback.variance_factor(self)

    @cached_property
    def departures(self) -> dict[str, str]:
        """How it differs from prompt, full, bounded feedback: the words of a bound's `survives`, with the reasons."""
        reasons = {}
        if not self.bounded:
            reasons["unbounded"] = "the losses have no stated range"
        if self.longest_delay:
            reasons["delay"] = "feedback is delayed, and the bound assumes that it is prompt"
        if self.entry is not None:
            reasons["entry"] = "experts enter late, and the bound is not stated for that"
        return reasons

    @cached_property
    def labels(self) -> int | None:
        """How many outcomes there are; None where an outcome is a real number."""
        return len(self.alphabet) if isinstance(self.loss, ZeroOne | Log) else None

    @cached_property
    def log_experts(self) -> float:
        """ln n, for rates. A lone expert is tuned as two, since a rate of 0 would divide bounds by 0."""
        return math.log(max(self.experts, 2))

    def entered(self, round: int) -> Array:
        """Return a mask of the experts that have entered by this round."""
        return self._everyone if self.entry is None else self.entry <= round

    @cached_property
    def _everyone(self) -> Array:
        return np.ones(self.experts, bool)

    def encode(self, values: Any) -> Array:
        """Return symbols as their positions in the alphabet, and real predictions as they are."""
        if not isinstance(self.loss, ZeroOne):
            return np.asarray(values, dtype=float)
        symbols = np.asarray(values, dtype=object)
        try:
            return np.array([self._positions[symbol] for symbol in symbols.flat]).reshape(symbols.shape)
        except KeyError as error:
            raise unknown("symbol", error.args[0], self.alphabet) from None

    @cached_property
    def _positions(self) -> dict[Any, float]:
        spellings = [(symbol, str(symbol)) for symbol in self.alphabet]
        return {key: float(position) for position, keys in enumerate(spellings) for key in keys}
