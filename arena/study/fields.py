"""What a user may give for each field of a scenario, for type checkers."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Protocol, SupportsFloat, SupportsInt, TypedDict

from arena.game.bounds import Bound
from arena.game.component import Component
from arena.game.countable import Countable
from arena.game.losses import Loss
from arena.game.metric import Metric, Played
from arena.game.players import Adversary, Expert, Master
from arena.game.rules import FeedbackModel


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
