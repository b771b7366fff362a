"""A guarantee as an object that a run can check, and the tally of the game that its formulas read."""

from collections.abc import Callable, Collection, Iterable
from numbers import Real
from typing import Any, Literal, NamedTuple, get_args

import attrs
import numpy as np

from arena.core.game import Game
from arena.core.messages import SIGHTS, Feedback, Sight
from arena.core.metric import Metric, Played
from arena.core.totals import Recurrences, Totals
from arena.core.tree import read_only
from arena.errors import InputError, unknown
from arena.kernels.layout import Array

Formula = Callable[["Tally"], Any]
Departure = Literal["sleep", "delay", "entry", "unbounded", "seen-draws", "hidden-draws"]
Assumption = Literal["fixed-gaps", "fixed-means", "memory"]
KINDS = ("sure", "mean", "tail")


class Tally(Recurrences):
    """The game after `round` rounds, on losses scaled to [0, 1]. It cannot be changed, and a fold may keep it.

    A number for each replica is a column, (replicas, 1), so that it broadcasts against the experts.
    """

    __slots__ = ("_last", "_memo", "_read", "_totals")

    def __init__(self, totals: Totals, last: Feedback, memo: Any, read: set[str]) -> None:
        """The tally adds to `read` which of "law", "last" and "actual" a formula has looked at."""
        self._totals, self._last, self._memo, self._read = totals, last, memo, read

    @property
    def game(self) -> Game:
        return self._totals.game

    @property
    def round(self) -> int:
        return self._totals.round

    @property
    def experts(self) -> int:
        return self._totals.game.experts

    @property
    def replicas(self) -> int:
        """How many rows a round has. A fold that goes through a stretch in a loop of its own needs it."""
        return self._totals.replicas

    @property
    def totals(self) -> Array:
        """s_i, each expert's total loss: (replicas, experts)."""
        return self._totals.experts

    @property
    def best(self) -> Array:
        """The least total among the experts that have entered, or among the decisions."""
        return self._totals.best

    @property
    def actual(self) -> Array:
        """u, the total loss of the choices played."""
        self._read.add("actual")
        return self._totals.actual

    @property
    def expected(self) -> Array:
        """l, the total expected loss. For a master that gives no law it equals `actual`."""
        self._read.add("law")
        return self._totals.expected

    @property
    def variance(self) -> Array:
        """v, the summed variances of the rounds' actual losses."""
        self._read.add("law")
        return self._totals.variance

    @property
    def regret(self) -> Array:
        """expected - best, and 0 where both are infinite."""
        self._read.add("law")
        return self._totals.expected_regret

    @property
    def last(self) -> Feedback:
        """The round just played."""
        self._read.add("last")
        return read_only(self._last)

    @property
    def memo(self) -> Any:
        """What the bound's own `fold` returned last."""
        return self._memo

    @property
    def gaps(self) -> Array:
        """How far each expert's mean loss lies above the best one's. See scoring/assumptions.py."""
        raise InputError("A formula that reads gaps needs assumes='fixed-gaps' or assumes='fixed-means' in its bound.")

    @property
    def memory(self) -> int:
        """On how many of the master's last choices a round's losses depend. See scoring/assumptions.py."""
        raise InputError("A formula that reads memory needs assumes='memory' in its bound.")

    def rivals(self, complexities: Any = None) -> Array:
        """Return the totals that a bound must cover: with one complexity for all, the best expert's suffices."""
        return self.totals if isinstance(complexities, np.ndarray) and self.game.has_experts else self.best


class MeanTally:
    """What the formula of a `mean` bound reads: the experts' totals after the last round, real or supposed."""

    __slots__ = ("best", "experts", "game", "round", "totals")

    def __init__(self, game: Game, totals: Array) -> None:
        self.game, self.experts, self.round = game, game.experts, game.rounds
        best = game.protocol.rivals(game, totals).min(axis=1, keepdims=True)
        self.totals, self.best = read_only(totals), read_only(best)

    rivals = Tally.rivals
    gaps = Tally.gaps
    memory = Tally.memory

    def __getattr__(self, name: str) -> Any:
        raise InputError(f"The formula of a mean bound may read round, experts, game, totals and best, not {name}.")


def noted(tally: Tally, name: str) -> Any:
    """Return a note of the last decision. If the master gave none it is NaN, which sets the bound aside."""
    tally._read.add("last")  # As `tally.last` does, which would also make all its arrays read-only.
    return tally._last.notes.get(name, np.nan)


class Premise(NamedTuple):
    """A hypothesis that can be judged only after the last round."""

    text: str
    holds: Formula


@attrs.frozen
class Bound:
    """The claim that `observed` is at most `allowed`, on losses scaled to [0, 1].

    >>> import numpy as np
    >>> Bound("my claim", lambda s: np.sqrt(s.round * np.log(s.experts))).kind
    'sure'
    """

    name: str
    allowed: Formula
    """Gives a number, or an array that broadcasts against (replicas, experts)."""
    formula: str = ""
    source: str = ""
    kind: Literal["sure", "mean", "tail"] = "sure"
    anytime: bool | None = None
    """Whether it is claimed for all rounds at once, or for the last alone. By default only a `sure` bound is."""
    observed: Formula | None = None
    """By default the regret against each expert: l - s_i if `sure`, else u - s_i."""
    fold: Callable[[Any, Tally], Any] | None = None
    """Called after each round with what it returned before, at first 0. Formulas read that as `memo`."""
    premise: Premise | None = None
    unmet: str | None = None
    """A hypothesis that is known to fail before the game starts."""
    survives: Collection[Departure] = ()
    """The departures from prompt, full, bounded feedback under which it still holds."""
    delta: float | None = None
    """The probability with which a `tail` bound may fail."""
    metric: "str | Metric | Callable[[Played], Any]" = "regret"
    """What it is about: the regret, or any metric or its spec. A `sure` bound takes it on weights, others on draws."""
    against: Sight = "informed"
    """The strongest adversaries for which it is claimed. By default, all that cannot see the draw."""
    assumes: Assumption | None = None
    """What the adversary must declare. The formula may then read `gaps`, or `memory`."""
    takes_stretches: bool = attrs.field(default=False, kw_only=True)
    """Declares that the formulas and the fold work on a stretch, where `round` is a column."""

    @property
    def is_anytime(self) -> bool:
        """Whether it is claimed for all rounds at once."""
        return self.kind == "sure" if self.anytime is None else bool(self.anytime)

    def rounds_judged(self, rounds: int) -> range:
        """Return the rounds after which it is claimed, in a game of this length."""
        return range(1 if self.is_anytime else rounds, rounds + 1)

    @property
    def is_on_the_law(self) -> bool:
        """Whether its subject has an expected form, on which a sure bound is checked."""
        return not isinstance(self.metric, Metric) or self.metric.has_two_forms

    @property
    def strongest_sight(self) -> Sight:
        """The sight of the strongest adversaries for which it is claimed."""
        return "clairvoyant" if "seen-draws" in self.survives else self.against

    def __attrs_post_init__(self) -> None:
        if self.kind not in KINDS:
            raise unknown("kind of bound", self.kind, KINDS)
        if self.assumes not in (None, *get_args(Assumption)):
            raise unknown("assumption", self.assumes, get_args(Assumption))
        if self.against not in SIGHTS:
            raise unknown("sight", self.against, SIGHTS)
        survives = [self.survives] if isinstance(self.survives, str) else self.survives
        for word in survives:
            if word not in get_args(Departure):
                raise unknown("departure that a bound survives", word, get_args(Departure))
        if misuse := self._misuse():
            raise InputError(f"The bound '{self.name}' {misuse}.")

    def _misuse(self) -> str | None:
        """Say what is wrong with the arguments, if anything. An argument that would have no effect is wrong."""
        optional = [formula for formula in (self.observed, self.fold) if formula]
        if not all(map(callable, [self.allowed, *optional])):
            return "takes functions of the tally, as in lambda s: 5"
        if not isinstance(self.premise, Premise | None):
            return "takes its premise as arena.Premise(text, formula)"
        if not isinstance(self.anytime, bool | np.bool_ | None):
            return f"takes True or False for anytime, not {self.anytime!r:.40}"
        if self.kind == "tail" and not (isinstance(self.delta, Real) and 0 < self.delta < 1):
            return "is a tail bound, and needs a delta between 0 and 1"
        if self.kind != "tail" and self.delta is not None:
            return "has a delta, so it needs kind='tail'"
        if self.kind == "mean" and (self.observed or self.fold or self.premise):
            return "is a mean bound, and takes no observed, fold or premise"
        if self.kind == "mean" and self.anytime:
            return "is a mean bound, which is about the last round, so leave out anytime=True or sweep the rounds"
        if self.premise and self.is_anytime:
            return "has a premise, which is judged after the last round, so give anytime=False"
        if self.metric != "regret" and self.observed:
            return "takes a metric or an observed formula, not both"
        if "seen-draws" in self.survives and self.against in ("oblivious", "adaptive"):
            return f"survives seen-draws, which no {self.against} adversary can see, so leave out one of the two"
        return None


class Theorem(Bound):
    """A bound that is proved for the usual rules of play. It does not apply in a kind of game that changes them."""


def only_if_tuned(bounds: Iterable[Bound], **parameters: Any) -> list[Bound]:
    """Return the bounds, marked as unmet if any of the parameters is given in place of its tuned value."""
    given = [name for name, value in parameters.items() if value is not None]
    reason = f"it is proved for the tuned {given[0]}, and another was given" if given else None
    return [attrs.evolve(bound, unmet=bound.unmet or reason) for bound in bounds]
