"""The parameters of a master that have the least worst case, as far as a scan and a local search find them.

Each trial is judged by the lower end of its bracket. A master that can be solved is tried on one grid of losses
throughout, and any other by a short search.
"""

import math
from collections.abc import Mapping
from itertools import product
from numbers import Real
from typing import Any, NamedTuple, get_args

import attrs
import numpy as np
from scipy import optimize

from arena.core.component import parameter_types
from arena.core.players import Master
from arena.errors import InputError, unknown
from arena.kernels.layout import Array
from arena.plugins.specs import spec_of
from arena.progress import Advance, progress_bar
from arena.scenario.scenario import Scenario
from arena.worst_cases import solving
from arena.worst_cases.answer import BRIEF_SCRUTINY
from arena.worst_cases.bracket import Bracket
from arena.worst_cases.examining import checked_match, examined
from arena.worst_cases.judge import ends_of
from arena.worst_cases.target import EFFORT, Target, target_of

TRIAL_EFFORT = 0.05  # The share of a worst case's effort that one trial gets.


class Method(NamedTuple):
    """How finely the parameters are sought."""

    scan: int
    """Values of each parameter in the scan."""
    steps: int
    """The most trials of the local search."""
    digits: int
    """Significant digits of a parameter."""


METHODS = {
    (1, "solved"): Method(13, 50, 8),
    (2, "solved"): Method(7, 300, 8),
    (1, "searched"): Method(9, 8, 3),
    (2, "searched"): Method(5, 25, 3),
}
"""By the number of parameters, and by how a trial is judged. A search is slow, and too rough for many digits."""


class Range(NamedTuple):
    """The values of one parameter. A positive range is spread out on a logarithmic scale."""

    low: float
    high: float
    is_whole: bool

    def at(self, share: float, digits: int) -> float:
        """Return the value that lies so far, from 0 to 1, along the range."""
        low, high = self.low, self.high
        value = low ** (1 - share) * high**share if low > 0 else low + (high - low) * share
        value = min(max(float(f"{value:.{digits}g}"), low), high)
        return round(value) if self.is_whole else value


def ranges_of(master: Master, vary: Any) -> dict[str, Range]:
    """Return the range of each parameter that is to vary, or raise InputError."""
    if not (isinstance(vary, Mapping) and len(vary) in (1, 2)):
        raise InputError(f"Vary one or two parameters, as in vary={{'eta': (0.01, 10)}}, not {vary!r:.80}.")
    types, ranges = parameter_types(type(master)), {}
    kinds = {name: {*get_args(kind), kind} for name, kind in types.items()}
    numeric = [name for name in types if kinds[name] & {int, float, "int", "float", None}]
    for name, ends in vary.items():
        if name not in types and isinstance(vars(type(master)).get(name), Real):
            raise InputError(f"To make {name} a parameter, annotate it and put @attrs.frozen above the class.")
        if name not in numeric:
            raise unknown(f"numeric parameter of {spec_of(master)}", name, numeric)
        ends = tuple(ends) if isinstance(ends, tuple | list | np.ndarray) else (ends,)
        if not (len(ends) == 2 and all(isinstance(end, Real) for end in ends) and 0 < ends[1] - ends[0] < math.inf):
            raise InputError(f"The range of {name} must be two finite numbers, the lower first, not {ends!r:.80}.")
        is_whole = bool(kinds[name] & {int, "int"}) and float not in kinds[name]
        low, high = (math.ceil(ends[0]), math.floor(ends[1])) if is_whole else ends
        if low >= high:
            raise InputError(f"{name} is a whole number, and its range {ends!r:.80} does not hold two of those.")
        ranges[name] = Range(float(low), float(high), is_whole)
    return ranges


class Trials:
    """The worst cases of one master at the parameters that have been tried."""

    def __init__(self, base: Scenario, vary: Any, exceed: Any, levels: Any, may_solve: bool) -> None:
        if len(base.masters) != 1:
            raise InputError("One master is tuned at a time.")
        self.base, self.master, self.exceed = base, base.masters[0], exceed
        self.ranges = ranges_of(self.master, vary)
        self.values: dict[tuple[float, ...], float] = {}
        for corner in product((0, 1), repeat=len(self.ranges)):  # Refuse a range that the master does, before any work.
            checked_match(self.scenario(self.point(corner, 17)), exceed, levels)
        middle = self.scenario(self.point([0.5] * len(self.ranges), 3))
        self.asked = {"levels": levels and int(levels), "may_solve": may_solve, "effort": TRIAL_EFFORT * EFFORT}
        target, self.seen = examined(middle, checked_match(middle, exceed, levels), **self.asked)
        bracket = self._posed(target)
        solving.narrow(target, [bracket], solving.PROVERS)
        self.grid = bracket.grid
        """The levels at which every trial is solved. None if they are searched."""
        self.asked["levels"] = self.grid or target.levels

    def point(self, shares: Any, digits: int) -> tuple[float, ...]:
        """Return the parameters that lie so far along their ranges."""
        return tuple(each.at(float(share), digits) for each, share in zip(self.ranges.values(), shares, strict=True))

    def scenario(self, point: tuple[float, ...]) -> Scenario:
        """Return the question for the master with these parameters."""
        master = attrs.evolve(self.master, label=None, **dict(zip(self.ranges, point, strict=True)))
        return attrs.evolve(self.base, masters=master)

    def value(self, point: tuple[float, ...]) -> float:
        """Return the lower end of the worst case at these parameters."""
        if point not in self.values:
            match, metric = checked_match(self.scenario(point), self.exceed, None), next(iter(self.base.metrics), None)
            target = target_of(match, self.seen, metric, scrutiny=BRIEF_SCRUTINY, **self.asked)
            bracket = self._posed(target)
            solving.narrow(target, [bracket])
            if bracket.lower is None:
                raise InputError(f"No worst case was found for '{match.master.label}'.")
            self.values[point] = float(ends_of(bracket, bracket.lower).lower)
        return self.values[point]

    def _posed(self, target: Target) -> Bracket:
        return solving.worst_mean(target) if self.exceed is None else solving.worst_tail(target, float(self.exceed))


def tuned(
    base: Scenario, vary: Any, exceed: Any, levels: Any, may_solve: bool, progress: bool
) -> tuple[Scenario, dict[str, Any]]:
    """Return the question with the best parameters found, and the record of the tuning."""
    trials = Trials(base, vary, exceed, levels, may_solve)
    names = list(trials.ranges)
    method = METHODS[len(names), "solved" if trials.grid else "searched"]
    with progress_bar(method.scan ** len(names) + method.steps, progress, "Tuning") as advance:
        scan = _minimise(trials, method, advance)

    def entry(point: tuple[float, ...]) -> dict[str, Any]:
        return {"parameters": dict(zip(names, point, strict=True)), "value": trials.value(point)}

    def is_in_range(point: tuple[float, ...]) -> bool:
        return all(each.low <= value <= each.high for each, value in zip(trials.ranges.values(), point, strict=True))

    own = tuple(getattr(trials.master, name) for name in names)
    given = entry(own) if all(isinstance(value, int | float) for value in own) else None
    tried = list(filter(is_in_range, trials.values))
    best = min(tried, key=lambda point: (trials.value(point), point != own))
    return trials.scenario(best), {
        "master": spec_of(trials.master),
        "vary": {name: [each.low, each.high] for name, each in trials.ranges.items()},
        "grid": trials.grid,
        "best": entry(best),
        "given": given,
        "scan": dict(zip(names, scan, strict=True)),
        "tried": [entry(point) for point in sorted(tried)],
    }


def _minimise(trials: Trials, method: Method, advance: Advance) -> list[list[float]]:
    """Scan the ranges, and search on from the best point. Return the values of each parameter in the scan."""

    def value(shares: Array) -> float:
        advance(1)
        return trials.value(trials.point(np.ravel(shares), method.digits))

    count, tolerance = len(trials.ranges), 10.0**-method.digits
    shares, step = np.linspace(0, 1, method.scan, retstep=True)
    scan = np.array(list(product(shares, repeat=count)))
    start, whole = min(scan, key=value), [each.is_whole for each in trials.ranges.values()]

    def search_along(axis: int, start: Array, steps: int) -> None:
        ends = max(0, start[axis] - step), min(1, start[axis] + step)
        optimize.minimize_scalar(
            lambda share: value(np.where(np.arange(count) == axis, share, start)),
            bounds=ends,
            options={"xatol": tolerance, "maxiter": steps},
        )

    if count == 1:
        search_along(0, start, method.steps)
    elif any(whole):  # A simplex stalls on the steps of a rounded parameter, so each of its values gets a search.
        fixed = whole.index(True)
        for share in shares:
            search_along(1 - fixed, min(scan[scan[:, fixed] == share], key=value), method.steps // method.scan)
    else:
        inwards = np.diag(np.where(start < 0.5, step, -step)) / 2
        options = {"initial_simplex": [start, *(start + inwards)], "maxfev": method.steps}
        options |= {"xatol": tolerance, "fatol": math.inf}
        optimize.minimize(value, start, method="Nelder-Mead", bounds=[(0, 1)] * count, options=options)
    return [sorted({each.at(float(share), method.digits) for share in shares}) for each in trials.ranges.values()]
