"""What a user may give for each field of a scenario, and how it becomes a checked value."""

import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, Literal, Protocol, SupportsFloat, SupportsInt, TypedDict, cast

import attrs
import numpy as np

from arena.core.bounds import Bound
from arena.core.component import Component, as_tuple
from arena.core.countable import Countable
from arena.core.game import FeedbackModel
from arena.core.losses import CustomLoss, Loss
from arena.core.metric import Metric, Played
from arena.core.players import Adversary, Expert, Master
from arena.errors import InputError
from arena.experts.function import Function
from arena.metrics.function import Summed
from arena.plugins.specs import adversary, build, spec_of

MOST_EXPERTS = 10**6
MOST_ROUNDS = 10**9
MOST_REPLICAS = 10**8
LONGEST_DELAY = 10**6  # In rounds.
GAME_FILE = re.compile(r"[^=]*\.(csv|tsv|txt|xlsx|parquet|nfg)", re.IGNORECASE)


class ArrayOrFrame(Protocol):
    def __array__(self) -> Any: ...


MasterLike = str | Master | type[Master]
MetricLike = str | Metric | type[Metric] | Callable[[Played], Any]
Several = Sequence[object]
"""A list that mixes specs and objects is a list of `object` to a type checker."""
Masters = MasterLike | Several
Adversaries = str | Adversary | Callable[..., Any] | ArrayOrFrame | Several
Metrics = MetricLike | Several
Bounds = Bound | Sequence[Bound]
CountOrAll = SupportsInt | Literal["all"]


class ScenarioFields(TypedDict, total=False):
    """The fields of a Scenario as keywords, with the types that a user may give."""

    masters: Masters
    adversaries: Adversaries
    experts: SupportsInt | str | Expert | Countable | Callable[..., Any] | Several | None
    rounds: SupportsInt | None
    replicas: SupportsInt
    seed: SupportsInt
    loss: str | Loss | Callable[..., Any] | None
    gradient: bool
    decisions: str | Component | None
    deadline: SupportsFloat | None
    latency: SupportsFloat | Sequence[SupportsFloat] | None
    delay: SupportsInt | Sequence[SupportsInt]
    deltas: SupportsFloat | Sequence[SupportsFloat]
    variance_budget: SupportsFloat | None
    error_rate: SupportsFloat
    sweep: Mapping[str, Any]
    trace: CountOrAll
    question: str | None
    game: str | os.PathLike[str] | Component | type[Component] | ArrayOrFrame | Several | None
    players: Masters
    feed: Literal["expected", "draws"]
    alternate: bool
    feedback: str | FeedbackModel | type[FeedbackModel]
    metrics: Metrics
    bounds: Bounds
    curve_points: CountOrAll | None


def as_many(value: Any) -> tuple[Any, ...]:
    """Return a list as a tuple, and anything else as a tuple of one."""
    value = as_tuple(value)
    return value if isinstance(value, tuple) else (value,)


def as_masters(given: Masters) -> tuple[Any, ...]:
    return tuple(build("master", spec) for spec in as_many(given))


def as_adversaries(given: Adversaries) -> tuple[Any, ...]:
    several = isinstance(given, list | tuple) and not _is_table(given)
    return tuple(map(_adversary, cast(Any, given) if several else [given]))


def _adversary(given: Any) -> Any:
    if _is_function(given):
        return adversary("function", function=given, label=_name_of(given))
    return adversary("table", losses=given) if _is_table(given) else build("adversary", given)


def _is_table(given: Any) -> bool:
    """Whether it is an array, a frame, or a list of rows of numbers."""
    if hasattr(given, "__array__"):
        return True
    rows = given if isinstance(given, list | tuple) else ()
    return bool(rows) and all(isinstance(row, list | tuple | np.ndarray) and _starts_with_a_number(row) for row in rows)


def _starts_with_a_number(row: Any) -> bool:
    return len(row) > 0 and isinstance(row[0], Real | np.bool_)


def _name_of(function: Any) -> str:
    return str(getattr(function, "__name__", "function")).replace("<lambda>", "function")


def as_metric(given: Any) -> Metric:
    """Return a metric with a label, from a metric, a spec or a function of the round."""
    metric = Summed(given, label=_name_of(given)) if _is_function(given) else build("metric", given)
    if spec_of(metric) in ("regret", "deviation"):
        raise InputError(f"Arena has its own '{spec_of(metric)}', so give your metric another name.")
    return attrs.evolve(metric, label=spec_of(metric))


def as_metrics(given: Metrics) -> tuple[Metric, ...]:
    """Return the metrics without "regret", which is always measured."""
    return tuple(as_metric(each) for each in as_many(given) if each != "regret")


def as_bounds(given: Bounds) -> tuple[Bound, ...]:
    if strange := [each for each in as_many(given) if not isinstance(each, Bound)]:
        raise InputError(f"bounds must be a list of arena.Bound, and {strange[0]!r:.80} is not one.")
    return as_many(given)


def as_game(given: Any) -> Any:
    """Return a matrix game for a file or a table of numbers, and otherwise the game that is named."""
    is_file = isinstance(given, os.PathLike) or (isinstance(given, str) and GAME_FILE.fullmatch(given))
    if is_file or hasattr(given, "__array__") or isinstance(given, list | tuple):
        return build("game", "matrix", **{"path" if is_file else "numbers": given})
    return None if given is None else build("game", given)


def as_feedback(given: Any) -> Any:
    return build("feedback", given)


def as_decisions(given: Any) -> Any:
    return None if given is None else build("decision set", given)


def _is_function(value: Any) -> bool:
    return callable(value) and not isinstance(value, type | Component)


def as_experts(given: Any) -> Any:
    """Return None, a number of experts, a tuple of experts, or one Countable."""
    if given is None:
        return None
    if isinstance(given, Real):
        require_count("experts", _whole(given), 1, MOST_EXPERTS)
        return _whole(given)
    experts = tuple(Function(each) if _is_function(each) else build("expert", each) for each in as_many(given))
    if not experts:
        raise InputError("The list of experts is empty.")
    if not any(isinstance(each, Countable) for each in experts):
        return experts
    if len(experts) > 1:
        raise InputError("A countable class holds all the experts, so no other can be listed beside it.")
    return experts[0]


def as_loss(given: Any) -> Any:
    if given is None:
        return None
    return CustomLoss(given) if _is_function(given) else build("loss", given)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _whole(value: Any) -> Any:
    """Return a whole number such as 1e6 as an int, and anything else unchanged, for a validator to refuse."""
    return int(value) if _is_number(value) and abs(value) < math.inf and value == int(value) else value


# A type checker takes the type of a field from its converter, so each type has a converter of its own.
def as_whole_number(given: SupportsInt | None) -> Any:
    return _whole(given)


def as_whole_or_all(given: CountOrAll | None) -> Any:
    return _whole(given)


def require_count(name: str, value: Any, low: int, high: int) -> None:
    if type(value) is not int or not low <= value <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}.")


def count_between(low: int, high: int) -> Callable[[Any, Any, Any], None]:
    """Return an attrs validator for a whole number from low to high."""
    return lambda _, field, value: require_count(field.name, value, low, high)


def as_real(value: Any) -> Any:
    """Return a number as a float, a list of them as a tuple of floats, and anything else unchanged."""
    value = as_tuple(value)
    if isinstance(value, tuple):
        return tuple(map(as_real, value))
    try:
        return float(value) if _is_number(value) else value
    except OverflowError:
        return math.inf


def as_reals(value: Any) -> Any:
    return as_real(as_many(value))


def is_a_number(_: Any, field: Any, value: Any) -> None:
    if not isinstance(value, float):
        raise InputError(f"{field.name} must be a number, not {value!r}.")


def are_numbers(scenario: Any, field: Any, values: Any) -> None:
    for value in as_many(values):
        is_a_number(scenario, field, value)


def as_delay(given: Any) -> Any:
    """Return a number of rounds, or (fewest, most) for a random delay."""
    rounds = tuple(map(_whole, as_many(given)))
    for each in rounds:
        require_count("delay", each, 0, LONGEST_DELAY)
    if not isinstance(as_tuple(given), tuple):
        return rounds[0]
    if len(rounds) != 2 or rounds[0] > rounds[1]:
        raise InputError(f"A random delay is (fewest, most) rounds, not {rounds}.")
    return rounds


def _true_or_false(name: str, given: Any) -> bool:
    if not (isinstance(given, Integral | np.bool_) and given in (0, 1)):
        raise InputError(f"{name} must be True or False, not {given!r}.")
    return bool(given)


def as_gradient(given: bool) -> bool:
    return _true_or_false("gradient", given)


def as_alternate(given: bool) -> bool:
    return _true_or_false("alternate", given)


def as_sweep(given: Any) -> dict[str, tuple[Any, ...]]:
    if not (isinstance(given, Mapping) and all(isinstance(axis, str) for axis in given)):
        raise InputError(f"sweep must give each axis its values, as in {{'rounds': [100, 1000]}}, not {given!r}.")
    return {axis: as_many(values) for axis, values in given.items()}
