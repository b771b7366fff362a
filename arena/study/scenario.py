"""A scenario: who plays whom, for how long, and what is asked."""

import math
import os
import re
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, SupportsInt, cast, get_args

import attrs
import numpy as np
from attrs.validators import optional

from arena.errors import InputError, unknown
from arena.experts.function import Function
from arena.game.bounds import Bound
from arena.game.component import Component, as_tuple, between, positive
from arena.game.countable import Countable
from arena.game.losses import CustomLoss
from arena.game.metric import Metric
from arena.game.normal_form import MatrixGame
from arena.game.protocols.self_play import Feed
from arena.metrics.function import Summed
from arena.plugins.specs import adversary, build, spec_of
from arena.study.fields import Adversaries, Bounds, CountOrAll, Masters, Metrics

MOST_EXPERTS, MOST_ROUNDS, MOST_REPLICAS, LONGEST_DELAY = 10**6, 10**9, 10**8, 10**6


GAME_FILE = re.compile(r"[^=]*\.(csv|tsv|txt|xlsx|parquet|nfg)", re.IGNORECASE)


def _many(value: Any) -> tuple[Any, ...]:
    value = as_tuple(value)
    return value if isinstance(value, tuple) else (value,)


def _masters(given: Masters) -> tuple[Any, ...]:
    return tuple(build("master", spec) for spec in _many(given))


def _adversaries(given: Adversaries) -> tuple[Any, ...]:
    several = isinstance(given, list | tuple) and not _is_table(given)
    return tuple(map(_adversary, cast(Any, given) if several else [given]))


def _adversary(given: Any) -> Any:
    if _is_function(given):
        return adversary("function", function=given, label=_name_of(given))
    return adversary("table", losses=given) if _is_table(given) else build("adversary", given)


def _is_table(given: Any) -> bool:
    """An array or a frame, or a list of rows of numbers."""
    if hasattr(given, "__array__"):
        return True
    rows = given if isinstance(given, list | tuple) else ()
    return bool(rows) and all(isinstance(row, list | tuple | np.ndarray) and _starts_with_a_number(row) for row in rows)


def _starts_with_a_number(row: Any) -> bool:
    return len(row) > 0 and isinstance(row[0], Real | np.bool_)


def _name_of(function: Any) -> str:
    return str(getattr(function, "__name__", "function")).replace("<lambda>", "function")


def as_metric(given: Any) -> Metric:
    """A metric, a spec or a function of the round, as a metric with a label."""
    metric = Summed(given, label=_name_of(given)) if _is_function(given) else build("metric", given)
    if spec_of(metric) in ("regret", "deviation"):
        raise InputError(f"Arena has its own '{spec_of(metric)}', so give your metric another name.")
    return attrs.evolve(metric, label=spec_of(metric))


def _metrics(given: Metrics) -> tuple[Metric, ...]:
    """The regret is always measured, so it need not be named."""
    return tuple(as_metric(each) for each in _many(given) if each != "regret")


def _bounds(given: Bounds) -> tuple[Bound, ...]:
    if strange := [each for each in _many(given) if not isinstance(each, Bound)]:
        raise InputError(f"bounds must be a list of arena.Bound, and {strange[0]!r:.80} is not one.")
    return _many(given)


def _game(given: Any) -> Any:
    is_file = isinstance(given, os.PathLike) or (isinstance(given, str) and GAME_FILE.fullmatch(given))
    if is_file or hasattr(given, "__array__") or isinstance(given, list | tuple):
        return build("game", "matrix", **{"path" if is_file else "numbers": given})
    return None if given is None else build("game", given)


def _feedback(given: Any) -> Any:
    return build("feedback", given)


def _decisions(given: Any) -> Any:
    return None if given is None else build("decision set", given)


def _is_function(value: Any) -> bool:
    return callable(value) and not isinstance(value, type | Component)


def _experts(given: Any) -> Any:
    if given is None:
        return None
    if isinstance(given, Real):
        _require_count("experts", _whole(given), 1, MOST_EXPERTS)
        return _whole(given)
    experts = tuple(Function(each) if _is_function(each) else build("expert", each) for each in _many(given))
    if not experts:
        raise InputError("The list of experts is empty.")
    if not any(isinstance(each, Countable) for each in experts):
        return experts
    if len(experts) > 1:
        raise InputError("A countable class holds all the experts, so no other can be listed beside it.")
    return experts[0]


def _loss(given: Any) -> Any:
    return None if given is None else CustomLoss(given) if _is_function(given) else build("loss", given)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _whole(value: Any) -> Any:
    """1e6 and NumPy's integers as int."""
    return int(value) if _is_number(value) and abs(value) < math.inf and value == int(value) else value


def _whole_number(given: SupportsInt | None) -> Any:
    return _whole(given)


def _whole_or_all(given: CountOrAll | None) -> Any:
    return _whole(given)


def _require_count(name: str, value: Any, low: int, high: int) -> None:
    if type(value) is not int or not low <= value <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}.")


def _count(low: int, high: int) -> Callable[[Any, Any, Any], None]:
    return lambda _, field, value: _require_count(field.name, value, low, high)


def _real(value: Any) -> Any:
    """A number as a float, and a list of them as a tuple of floats."""
    value = as_tuple(value)
    if isinstance(value, tuple):
        return tuple(map(_real, value))
    try:
        return float(value) if _is_number(value) else value
    except OverflowError:
        return math.inf


def _reals(value: Any) -> Any:
    return _real(_many(value))


def _number(_: Any, field: Any, value: Any) -> None:
    if not isinstance(value, float):
        raise InputError(f"{field.name} must be a number, not {value!r}.")


def _numbers(scenario: Any, field: Any, values: Any) -> None:
    for value in _many(values):
        _number(scenario, field, value)


def _delay(given: Any) -> Any:
    rounds = tuple(map(_whole, _many(given)))
    for each in rounds:
        _require_count("delay", each, 0, LONGEST_DELAY)
    if not isinstance(as_tuple(given), tuple):
        return rounds[0]
    if len(rounds) != 2 or rounds[0] > rounds[1]:
        raise InputError(f"A random delay is (fewest, most) rounds, not {rounds}.")
    return rounds


def _true_or_false(name: str, given: Any) -> bool:
    if not (isinstance(given, Integral | np.bool_) and given in (0, 1)):
        raise InputError(f"{name} must be True or False, not {given!r}.")
    return bool(given)


def _gradient(given: bool) -> bool:
    return _true_or_false("gradient", given)


def _alternate(given: bool) -> bool:
    return _true_or_false("alternate", given)


def _sweep(given: Any) -> dict[str, tuple[Any, ...]]:
    if not (isinstance(given, Mapping) and all(isinstance(axis, str) for axis in given)):
        raise InputError(f"sweep must give each axis its values, as in {{'rounds': [100, 1000]}}, not {given!r}.")
    return {axis: _many(values) for axis, values in given.items()}


@attrs.frozen(kw_only=True, eq=False)
class Scenario:
    """Every master plays every adversary, at every point of the sweep. Players are objects or specs.

    >>> Scenario(masters=["fpl", "hedge"], adversaries="chaser", experts=10, rounds=1000).replicas
    1000
    """

    masters: Any = attrs.field(default=(), converter=_masters)
    adversaries: Any = attrs.field(default=(), converter=_adversaries)
    experts: Any = attrs.field(default=None, converter=_experts)
    """A number, where the adversary sets the losses; a list of experts that give advice; or a Countable."""
    rounds: int | None = attrs.field(default=None, converter=_whole_number, validator=optional(_count(1, MOST_ROUNDS)))
    """By default the length of the adversary's data, or else 1000."""
    replicas: int = attrs.field(default=1000, converter=_whole_number, validator=_count(1, MOST_REPLICAS))
    seed: int = attrs.field(default=0, converter=_whole_number, validator=_count(0, 2**64 - 1))
    loss: Any = attrs.field(default=None, converter=_loss)
    """By default the 0/1 loss, where experts give advice."""
    gradient: bool = attrs.field(default=False, converter=_gradient)
    decisions: Any = attrs.field(default=None, converter=_decisions)
    deadline: float | None = attrs.field(default=None, converter=_real, validator=[optional(_number), positive])
    """Seconds that the experts have in each round."""
    latency: Any = attrs.field(default=None, converter=_real, validator=[optional(_numbers), between(0)])
    """The mean of a simulated, exponential response time: one number, or one for each expert."""
    delay: Any = attrs.field(default=0, converter=_delay)
    """Rounds by which feedback is late: a number, or (fewest, most) for a uniform draw."""
    deltas: Any = attrs.field(default=(), converter=_reals, validator=[_numbers, between(0, 1, "()")])
    """Failure probabilities at which to check the tail bounds."""
    variance_budget: float | None = attrs.field(default=None, converter=_real, validator=[optional(_number), positive])
    """b of Freedman's inequality, which must be fixed in advance. By default rounds / 4."""
    error_rate: float = attrs.field(default=0.05, converter=_real, validator=[_number, between(0, 0.5, "(]")])
    """The chance that any statistical verdict of the run is wrong, over all looks at it."""
    sweep: Any = attrs.field(factory=dict, converter=_sweep)
    """Values for rounds, experts, delay, deadline, latency, or master.P, adversary.P or expert.P."""
    trace: Any = attrs.field(default=1, converter=_whole_or_all)
    """How many replicas are logged in full, or "all"."""
    question: str | None = None
    """The title of the report."""
    game: Any = attrs.field(default=None, converter=_game)
    """A matrix game for the players, or a Protocol. By default the kind follows from the experts and the decisions."""
    players: Any = attrs.field(default=(), converter=_masters)
    """The masters that play a matrix game, in the place of masters and adversaries. One stands for all."""
    feed: Feed = "expected"
    """Whether a player's losses are averaged over the others' weights, or taken at their "draws"."""
    alternate: bool = attrs.field(default=False, converter=_alternate)
    feedback: Any = attrs.field(default="full", converter=_feedback)
    """Which losses the master gets to see: "full", "bandit", "graph:..." or "labels:p=P"."""
    metrics: Any = attrs.field(default=(), converter=_metrics)
    """What to measure beside the regret: metrics, their specs, or functions of a round that are summed."""
    bounds: Any = attrs.field(default=(), converter=_bounds)
    """Claims that are put to every master, beside its own."""
    curve_points: Any = attrs.field(default=None, converter=_whole_or_all)
    """How many rounds a curve keeps, or "all". By default up to 2,000."""

    def __new__(cls, *unnamed: Any, **fields: Any) -> "Scenario":
        if unnamed:
            raise InputError("Name each field of a scenario, as in Scenario(masters='fpl', adversaries='chaser').")
        if strange := [name for name in fields if name not in attrs.fields_dict(cls)]:
            raise unknown("field of a scenario", strange[0], attrs.fields_dict(cls))
        return object.__new__(cls)

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.feed, str) or self.feed not in get_args(Feed):
            raise unknown("feed", self.feed, get_args(Feed))
        if isinstance(self.game, MatrixGame):
            if self.masters or self.adversaries:
                raise InputError("A matrix game takes players, as in --player hedge, and no masters or adversaries.")
        elif self.players or self.alternate or self.feed != "expected":
            raise InputError("players, feed and alternate go with a matrix game, such as --game biased-pennies.")
        elif not self.masters or not self.adversaries:
            raise InputError("A scenario needs at least one master and one adversary.")
        if not (0 <= self.trace < 2**64 if type(self.trace) is int else str(self.trace) == "all"):
            raise InputError(f"trace must be a number of replicas or 'all', not {self.trace!r}.")
        if str(self.curve_points) not in ("None", "all"):
            _require_count("curve_points, unless it is 'all',", self.curve_points, 1, MOST_ROUNDS)
        if not isinstance(self.question, str | None):
            raise InputError(f"question must be text, not {self.question!r}.")
        players = (each for each in (*self.masters, *self.adversaries, *_many(self.experts)) if attrs.has(type(each)))
        parameters = [pair for each in players for pair in attrs.asdict(each, recurse=False).items()]
        for name, text in (("question", self.question), *parameters):
            if isinstance(text, str) and re.search("[\ud800-\udfff]", text):
                raise InputError(f"The {name} {text!r} is not UTF-8, so a run cannot record it. Rename it.")

    @property
    def traced(self) -> int:
        return MOST_REPLICAS if self.trace == "all" else int(self.trace)
