"""What every player of a match is told before it starts."""

import math
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from arena.errors import unknown
from arena.game.decisions import DecisionSet
from arena.game.losses import Interval, Log, Loss, ZeroOne
from arena.kernels.layout import Array


@attrs.frozen(eq=False)
class Game:
    experts: int
    rounds: int
    loss: Loss | None = None
    """Scores advice against an outcome. None where the adversary sets the losses, in [0, 1], itself."""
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

    @cached_property
    def loss_range(self) -> Interval | None:
        return (0.0, 1.0) if self.loss is None else self.loss.range

    @cached_property
    def _width(self) -> float | None:
        if self.loss is not None and self.gradient:
            return self.loss.linearised_width
        return self.loss_range and self.loss_range[1] - self.loss_range[0]

    @cached_property
    def bounded(self) -> bool:
        """Whether masters are fed losses in [0, 1]. If not, they are fed the losses as they are."""
        return self._width is not None

    @property
    def scale(self) -> float:
        """The loss that a master sees as 1."""
        return self._width or 1.0

    @cached_property
    def rescaled(self) -> bool:
        return self.gradient or self.loss_range not in (None, (0.0, 1.0))

    @cached_property
    def labels(self) -> int | None:
        """How many outcomes there are; None where an outcome is a real number."""
        return len(self.alphabet) if isinstance(self.loss, ZeroOne | Log) else None

    @cached_property
    def log_experts(self) -> float:
        """ln n, for rates. A lone expert is tuned as two, since a rate of 0 would divide bounds by 0."""
        return math.log(max(self.experts, 2))

    def entered(self, round: int) -> Array | None:
        return None if self.entry is None else self.entry <= round

    def encode(self, values: Any) -> Array:
        """Symbols as their positions in the alphabet; real predictions as they are."""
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
