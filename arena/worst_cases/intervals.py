"""Arithmetic on intervals, which encloses a function's values and slopes on many cells at once.

An `Interval` stands for one number, and `Intervals` is a NumPy array of them, so plain NumPy code runs on it as it is.
Only continuous operations exist. A comparison, or a conversion to a number, raises `NoEnclosure`.

>>> x = Intervals.of_cells(np.array([[1.0]]), np.array([[2.0]]), moving=[0])
>>> square = (x * x)[0]
>>> [end.item() for end in (*square.values, *square.slopes)]
[1.0, 4.0, 2.0, 4.0]
"""

import math
import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from arena.kernels.layout import Array


class NoEnclosure(BaseException):
    """The code did something that intervals cannot follow. It is no Exception, so that the code cannot catch it."""


class Range(NamedTuple):
    """The least and the largest that something can be. NaN means that nothing is known."""

    low: Any
    high: Any

    def plus(self, other: "Range") -> "Range":
        return Range(self.low + other.low, self.high + other.high)

    def scaled(self, factor: float) -> "Range":
        low, high = self if factor >= 0 else (self.high, self.low)
        return Range(factor * low, factor * high)

    def times(self, other: "Range") -> "Range":
        products = self.low * other.low, self.low * other.high, self.high * other.low, self.high * other.high
        return Range(reduce(np.minimum, products), reduce(np.maximum, products))

    def through(self, monotone: Callable[[Any], Any]) -> "Range":
        """Return the range of a function that only rises, or only falls."""
        ends = monotone(self.low), monotone(self.high)
        return Range(np.minimum(*ends), np.maximum(*ends))

    def magnitude(self) -> "Range":
        return Range(np.maximum(0, np.maximum(self.low, -self.high)), np.maximum(-self.low, self.high))

    def power(self, exponent: float) -> "Range":
        if exponent < 0:
            is_apart = (self.low > 0) | (self.high < 0)
            return self.through(lambda end: np.where(is_apart, np.power(end, exponent), np.nan))
        return (self.magnitude() if exponent % 2 == 0 else self).through(lambda end: np.power(end, exponent))


class Response(NamedTuple):
    """What a number x becomes when c is added to every total: x exp(growth c) + drift c. NaN means anything."""

    drift: float = 0.0
    growth: float = 0.0


UNMOVED = Response()
UNKNOWN = Response(math.nan, math.nan)


def _refuse(what: str) -> Callable[..., NoReturn]:
    def refuse(*_: Any) -> NoReturn:
        raise NoEnclosure(what)

    return refuse


class Interval(NDArrayOperatorsMixin):
    """A function of the totals: its `values` on each cell, and its `slopes` there, with a row for each variable."""

    def __init__(self, values: Range, slopes: Range, response: Response = UNMOVED) -> None:
        self.values, self.slopes, self.response = values, slopes, response

    @classmethod
    def of(cls, number: Any) -> "Interval":
        if isinstance(number, Interval):
            return number
        return cls(Range(np.float64(number), np.float64(number)), Range(0.0, 0.0))

    def chained(self, values: Range, derivative: Range, response: Response | None = None) -> "Interval":
        """Return a function of this one, given its values and its derivative on this one's values."""
        response = response or (UNMOVED if self.response == UNMOVED else UNKNOWN)
        return Interval(values, self.slopes.times(derivative), response)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return _apply(ufunc, method, inputs, options)

    def __getattr__(self, name: str) -> Any:
        """Give `exp` and its like as methods. NumPy calls those on the objects in a plain array."""
        if name not in RULES:
            raise AttributeError(name)
        return lambda *others: RULES[name](self, *others)

    # As with a float, `+=` on one interval makes a new one.
    __iadd__, __isub__ = NDArrayOperatorsMixin.__add__, NDArrayOperatorsMixin.__sub__
    __imul__, __itruediv__ = NDArrayOperatorsMixin.__mul__, NDArrayOperatorsMixin.__truediv__
    __bool__ = _refuse("a branch on the totals, where the weights may jump")
    __float__ = __int__ = __index__ = _refuse("a conversion to plain numbers, as compiled code needs")


def add(first: Any, second: Any) -> Interval:
    first, second = Interval.of(first), Interval.of(second)
    (drift, growth), other = first.response, second.response
    response = Response(drift + other.drift, growth) if growth == other.growth else UNKNOWN
    return Interval(first.values.plus(second.values), first.slopes.plus(second.slopes), response)


def multiply(first: Any, second: Any) -> Interval:
    if not isinstance(second, Interval):
        first, second = second, Interval.of(first)
    if not isinstance(first, Interval):
        response = second.response._replace(drift=first * second.response.drift)
        return Interval(second.values.scaled(first), second.slopes.scaled(first), response)
    is_known = first.response.drift == second.response.drift == 0
    response = Response(0.0, first.response.growth + second.response.growth) if is_known else UNKNOWN
    slopes = first.slopes.times(second.values).plus(second.slopes.times(first.values))
    return Interval(first.values.times(second.values), slopes, response)


def negative(x: Any) -> Interval:
    return multiply(-1.0, x)


def subtract(first: Any, second: Any) -> Interval:
    return add(first, negative(second))


def divide(first: Any, second: Any) -> Interval:
    return multiply(first, power(second, -1.0) if isinstance(second, Interval) else 1 / np.float64(second))


def power(base: Any, exponent: Any) -> Interval:
    if isinstance(exponent, Interval):
        return exp(multiply(exponent, log(base) if isinstance(base, Interval) else np.log(base)))
    base, exponent = Interval.of(base), float(exponent)
    response = Response(0.0, exponent * base.response.growth) if base.response.drift == 0 else UNKNOWN
    return base.chained(base.values.power(exponent), base.values.power(exponent - 1).scaled(exponent), response)


def exp(x: Any) -> Interval:
    x = Interval.of(x)
    values = Range(np.exp(x.values.low), np.exp(x.values.high))
    return x.chained(values, values, Response(0.0, x.response.drift) if x.response.growth == 0 else UNKNOWN)


def log(x: Any) -> Interval:
    x = Interval.of(x)
    response = Response(x.response.growth) if x.response.drift == 0 else UNKNOWN
    return x.chained(x.values.through(np.log), x.values.power(-1), response)


def tanh(x: Any) -> Interval:
    x = Interval.of(x)
    return x.chained(x.values.through(np.tanh), x.values.magnitude().through(lambda end: 1 - np.tanh(end) ** 2))


def minimum(first: Any, second: Any) -> Interval:
    """Return the lesser. Where either may be, the slopes are those of both, which holds since it is continuous."""
    first, second = Interval.of(first), Interval.of(second)
    is_first, is_second = first.values.high <= second.values.low, second.values.high <= first.values.low
    slopes = (
        np.where(is_first, one, np.where(is_second, other, outer(one, other)))
        for one, other, outer in zip(first.slopes, second.slopes, (np.minimum, np.maximum), strict=True)
    )
    response = first.response if first.response == second.response else UNKNOWN
    return Interval(Range(*map(np.minimum, first.values, second.values)), Range(*slopes), response)


def maximum(first: Any, second: Any) -> Interval:
    return negative(minimum(negative(first), negative(second)))


def absolute(x: Any) -> Interval:
    return maximum(x, negative(x))


def softmax(logits: Sequence[Any]) -> list[Interval]:
    """Return w_i = 1 / sum_j exp(x_j - x_i), with dw_i = -w_i sum_j w_j d(x_j - x_i). That form loses little."""
    experts = range(len(logits))
    leads = [{j: subtract(logits[j], logits[i]) for j in experts if j != i} for i in experts]
    values, weights = [], []
    for others in leads:
        low, high = (sum(np.exp(lead.values[end]) for lead in others.values()) for end in (1, 0))
        values.append(Range(1 / (1 + low), 1 / (1 + high)))
    for value, others in zip(values, leads, strict=True):
        pull = reduce(Range.plus, (lead.slopes.times(values[j]) for j, lead in others.items()), Range(0.0, 0.0))
        response = UNMOVED if all(lead.response == UNMOVED for lead in others.values()) else UNKNOWN
        weights.append(Interval(value, pull.times(value.scaled(-1.0)), response))
    return weights


RULES: dict[str, Callable[..., Interval]] = {
    **{rule.__name__: rule for rule in (add, subtract, multiply, divide, negative, power, exp, log, tanh)},
    **{rule.__name__: rule for rule in (minimum, maximum, absolute)},
    "positive": Interval.of,
    "fabs": absolute,
    "clip": lambda x, low, high: minimum(maximum(x, low), high),
    "square": lambda x: power(x, 2),
    "sqrt": lambda x: power(x, 0.5),
    "reciprocal": lambda x: power(x, -1),
    "exp2": lambda x: exp(multiply(math.log(2), x)),
    "expm1": lambda x: add(exp(x), -1),
    "log2": lambda x: divide(log(x), math.log(2)),
    "log1p": lambda x: log(add(x, 1)),
    "logaddexp": lambda x, y: add(x, log(add(1, exp(subtract(y, x))))),
    "expit": lambda x: softmax([x, 0.0])[0],
    "cosh": lambda x: divide(add(exp(x), exp(negative(x))), 2),
    "sinh": lambda x: divide(subtract(exp(x), exp(negative(x))), 2),
    "conjugate": Interval.of,
    "float_power": power,
}
"""The enclosure of each NumPy function, by its name."""
COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")


class Intervals(np.ndarray):
    """An array of `Interval`s and plain numbers. It has the shape of one replica's totals, whatever the cells."""

    holds_intervals = True

    @classmethod
    def of_cells(cls, low: Array, high: Array, moving: Sequence[int] = ()) -> "Intervals":
        """Return the totals on cells, whose corners are (cells, experts), with slopes along the `moving` experts."""
        totals = np.empty(low.shape[1], object)
        for expert in range(len(totals)):
            slope = (np.array(moving)[:, None] == expert).astype(float)
            totals[expert] = Interval(Range(low[:, expert], high[:, expert]), Range(slope, slope), Response(1.0))
        return totals.view(cls)

    def normalised(self) -> "Intervals":
        """Return what `arena.normalise` does, where the mass is positive."""
        return self / self.sum(axis=-1, keepdims=True)

    def softmax(self) -> "Intervals":
        """Return what `arena.softmax` does."""
        weights = np.empty_like(self)
        for row in np.ndindex(self.shape[:-1]):
            weights[row] = softmax(list(self[row]))
        return weights

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return _apply(ufunc, method, inputs, options)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        return _as_intervals(super().__array_function__(function, types, arguments, options))


def _as_intervals(result: Any) -> Any:
    return result.view(Intervals) if isinstance(result, np.ndarray) and result.dtype == object else result


def _apply(ufunc: np.ufunc, method: str, inputs: Sequence[Any], options: dict[str, Any]) -> Any:
    """Apply a NumPy function to each entry, by its rule."""
    name, inputs = ufunc.__name__, [np.asarray(each, object) for each in inputs]
    if "out" in options:
        if any(each.dtype != object for each in options["out"]):
            raise NoEnclosure("an array of plain numbers that is changed in place")
        options["out"] = tuple(map(np.asarray, options["out"]))
    if name == "matmul":
        return _as_intervals(operator.matmul(*inputs))
    if name not in RULES:
        raise NoEnclosure(
            "a comparison, which may jump" if name in COMPARISONS else f"{name}(), which has no rule for them"
        )
    options.pop("dtype", None)
    each_entry = np.frompyfunc(RULES[name], ufunc.nin, 1, identity=ufunc.identity)
    return _as_intervals(getattr(each_entry, method)(*inputs, **options))
