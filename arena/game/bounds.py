"""A guarantee, as an object that a run can check."""

from collections.abc import Callable, Collection
from typing import Any, Literal, NamedTuple

import attrs

from arena.errors import InputError, unknown
from arena.game.messages import SIGHTS, Sight
from arena.game.tally import Tally

Formula = Callable[[Tally], Any]
Hardship = Literal["sleep", "delay", "entry", "unbounded", "seen-draws", "hidden-draws"]
KINDS = ("sure", "mean", "tail")
METRICS = ("regret", "pseudo-regret")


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
    anytime: bool = True
    """Whether a `sure` bound is claimed after every round, or only after the last."""
    observed: Formula | None = None
    """By default the regret against each expert: l - s_i if `sure`, else u - s_i."""
    fold: Callable[[Any, Tally], Any] | None = None
    """Called after each round with what it returned before, at first 0. Formulas read that as `memo`."""
    premise: Premise | None = None
    unmet: str | None = None
    """A hypothesis that is known to fail before the game starts."""
    survives: Collection[Hardship] = ()
    """The departures from prompt, full, bounded feedback under which it still holds."""
    delta: float | None = None
    """The probability with which a `tail` bound may fail."""
    metric: Literal["regret", "pseudo-regret"] = "regret"
    """What a `mean` bound is about: E[u - min s], or max_i E[u - s_i]."""
    against: Sight = "informed"
    """The strongest adversaries for which it is claimed. By default, all that cannot see the draw."""

    def __attrs_post_init__(self) -> None:
        if self.kind not in KINDS:
            raise unknown("kind of bound", self.kind, KINDS)
        if self.metric not in METRICS:
            raise unknown("metric of a bound", self.metric, METRICS)
        if self.against not in SIGHTS:
            raise unknown("sight", self.against, SIGHTS)
        if self.metric == "pseudo-regret" and self.kind != "mean":
            raise InputError(f"The pseudo-regret is a mean over games, so '{self.name}' needs kind='mean'.")
        if self.kind == "tail" and not (self.delta is not None and 0 < self.delta < 1):
            raise InputError(f"The tail bound '{self.name}' needs a delta between 0 and 1.")
        if self.kind == "sure" and self.anytime and self.premise:
            raise InputError(f"The premise of '{self.name}' is judged after the last round, so give anytime=False.")
        if self.kind == "mean" and (self.observed or self.fold or self.premise):
            raise InputError(f"The mean bound '{self.name}' takes no observed, fold or premise.")
