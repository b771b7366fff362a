"""Loss functions for the advice game. Each declares its range and whether it is convex."""

import math
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from arena.core.component import Component, as_tuple, between
from arena.errors import InputError
from arena.kernels.forecasts import mix
from arena.kernels.layout import Array, by_expert

Interval = tuple[float, float]
finite = between(-math.inf)


class Loss(Component):
    """A function of (prediction, outcome) arrays. A new loss writes `__call__`."""

    may_be_infinite: ClassVar[bool] = False

    def __call__(self, prediction: Array, outcome: Array) -> Array:
        raise self.lacks("__call__")

    def of_master(self, prediction: Array, outcome: Array, weights: Array | None, advice: Array) -> Array:
        """Return the loss of a master's own prediction. The weights are there for the sake of precision only."""
        return self(prediction, outcome)

    def gradient(self, prediction: Array, outcome: Array) -> Array:
        """Return the derivative in the prediction, for the gradient trick."""
        raise InputError(f"The gradient trick needs a gradient, and {type(self).__name__} has none.")

    @property
    def convex(self) -> bool:
        """Whether the loss is convex in the prediction, so that a weighted forecast may be played."""
        return True

    @property
    def domain(self) -> Interval | None:
        """Where predictions and outcomes lie; None for any finite number."""
        return None

    @property
    def range(self) -> Interval | None:
        """Where losses lie; None where they are unbounded."""
        return None

    @property
    def linearised_width(self) -> float | None:
        """The most that gradient * prediction differs between two experts; None where it is unbounded."""
        return None


@attrs.frozen
class ZeroOne(Loss):
    """1 for a wrong label, else 0. Players exchange a label as its position in the alphabet."""

    alphabet: tuple[Any, ...] | str | None = attrs.field(default=None, converter=as_tuple)
    plain_text = ("alphabet",)
    convex = False
    range = (0.0, 1.0)

    def __call__(self, prediction: Array, outcome: Array) -> Array:
        return (prediction != outcome).astype(float)


class Log(Loss):
    """Minus the log of the probability given to a binary outcome. A prediction is P[outcome = 1]."""

    may_be_infinite = True
    domain = (0.0, 1.0)

    def __call__(self, prediction: Array, outcome: Array) -> Array:
        with np.errstate(divide="ignore"):
            return -np.log(np.where(outcome == 1, prediction, 1 - prediction))

    def of_master(self, prediction: Array, outcome: Array, weights: Array | None, advice: Array) -> Array:
        if weights is None or not np.array_equal(prediction, mix(by_expert(weights), by_expert(advice))):
            return self(prediction, outcome)
        # 1 - prediction loses every digit near 1; the mixture of the complements loses none.
        return -np.log(np.where(outcome == 1, prediction, (weights * (1 - advice)).sum(axis=1)))


class Slopes(NamedTuple):
    """The gradient of a loss that is linear on each side of the outcome."""

    below_and_above: Array
    """Two rows, with one column or with one for each replica."""
    is_relative: bool = False
    """Whether it is divided by the size of the outcome."""


@attrs.frozen
class RealLoss(Loss):
    """A loss on numbers in [low, high]. With None for both, any number goes and the loss is unbounded."""

    low: float | None = attrs.field(default=0.0, validator=finite, kw_only=True)
    high: float | None = attrs.field(default=1.0, validator=finite, kw_only=True)

    def __attrs_post_init__(self) -> None:
        if (self.low is None) != (self.high is None) or (self.domain and self.domain[0] >= self.domain[1]):
            raise InputError(f"A range needs low < high, or none for both; not {self.low} and {self.high}.")

    @property
    def domain(self) -> Interval | None:
        return None if self.low is None or self.high is None else (self.low, self.high)

    @property
    def range(self) -> Interval | None:
        return None if self.domain is None else (0.0, self._at_far_corners(self))

    @property
    def linearised_width(self) -> float | None:
        if self.domain is None:
            return None
        return self._at_far_corners(self.gradient) * (self.domain[1] - self.domain[0])

    @property
    def slopes(self) -> Slopes | None:
        """The two slopes of a loss that is linear on each side of the outcome. None for any other loss."""
        return None

    def _at_far_corners(self, function: Callable[[Array, Array], Array]) -> float:
        """Return the larger size of the function where prediction and outcome are at opposite ends of the domain."""
        ends = np.array(self.domain, dtype=float)
        return float(np.abs(function(ends, ends[::-1])).max())


class Square(RealLoss):
    """(prediction - outcome)^2."""

    def __call__(self, prediction: Array, outcome: Array) -> Array:
        return (prediction - outcome) ** 2

    def gradient(self, prediction: Array, outcome: Array) -> Array:
        error = prediction - outcome
        return error + error


class Absolute(RealLoss):
    """|prediction - outcome|."""

    def __call__(self, prediction: Array, outcome: Array) -> Array:
        return abs(prediction - outcome)

    def gradient(self, prediction: Array, outcome: Array) -> Array:
        return np.sign(prediction - outcome)

    @property
    def slopes(self) -> Slopes:
        return Slopes(np.array([[-1.0], [1.0]]))


@attrs.frozen
class Percentage(RealLoss):
    """|prediction - outcome| / |outcome|, as a fraction."""

    low: float | None = attrs.field(default=None, validator=between(0, ends="(]"), kw_only=True)
    high: float | None = attrs.field(default=None, validator=finite, kw_only=True)

    def __call__(self, prediction: Array, outcome: Array) -> Array:
        return abs(prediction - outcome) / abs(outcome)

    def gradient(self, prediction: Array, outcome: Array) -> Array:
        return np.sign(prediction - outcome) / abs(outcome)

    @property
    def slopes(self) -> Slopes:
        return Slopes(np.array([[-1.0], [1.0]]), is_relative=True)


@attrs.frozen
class Pinball(RealLoss):
    """The loss of a forecast of quantile q: q a unit too low, 1 - q a unit too high."""

    q: float = attrs.field(default=0.5, validator=between(0, 1, "()"))

    def __call__(self, prediction: Array, outcome: Array) -> Array:
        return self.gradient(prediction, outcome) * (prediction - outcome)

    def gradient(self, prediction: Array, outcome: Array) -> Array:
        return (outcome < prediction) - self.q

    @property
    def slopes(self) -> Slopes:
        return Slopes(np.array([[-self.q], [1 - self.q]]))


@attrs.frozen
class CustomLoss(Loss):
    """A function of (prediction, outcome) arrays, with what its author declares of it."""

    function: Callable[[Array, Array], Array]
    range: Interval | None = attrs.field(default=None, converter=as_tuple)
    convex: bool = False
    domain: Interval | None = attrs.field(default=None, converter=as_tuple)

    def __call__(self, prediction: Array, outcome: Array) -> Array:
        return self.function(prediction, outcome)
