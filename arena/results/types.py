"""The types of a run's summary. docs/api.md describes them for users."""

from typing import Any, Literal, NotRequired, TypedDict

VerdictWord = Literal["holds", "violated", "undecided", "not-applicable"]


class Estimate(TypedDict):
    """A mean over the replicas, with its 95% limits and standard error."""

    mean: float
    low: float | None
    high: float | None
    standard_error: float | None


class MetricEstimates(TypedDict):
    expected: Estimate | None
    actual: Estimate | None
    reason: str | None


class Verdict(TypedDict):
    name: str
    kind: str
    verdict: VerdictWord
    tightness: float | None
    reason: str | None
    formula: str
    source: str
    delta: float | None
    metric: str
    against: str
    anytime: bool | None
    observed: NotRequired[float | None]
    allowed: NotRequired[float]
    replica: NotRequired[int]
    round: NotRequired[int]
    expert: NotRequired[int | None]
    exceedances: NotRequired[int]
    low: NotRequired[float]
    high: NotRequired[float]
    replicas_needed: NotRequired[int | None]


class MatchSummary(TypedDict):
    master: str
    adversary: str
    point: dict[str, Any]
    sight: str
    feedback: str
    experts: int
    rounds: int
    replicas: int
    expected_regret: Estimate | None
    actual_regret: Estimate
    metrics: dict[str, MetricEstimates]
    mean_loss: float
    worst_replica: int
    bounds: list[Verdict]
    gaps: dict[str, Estimate | None] | None
    play: dict[str, Any] | None
    events: list[dict[str, Any]]
    notes: list[str]
    curves: dict[str, Any]


class Summary(TypedDict):
    format: int
    id: str
    question: str | None
    digest: str
    seed: int
    looks: list[int]
    error_rate: float
    matches: list[MatchSummary]
    skipped: list[dict[str, Any]]
    tournament: dict[str, Any] | None
    metric_tournaments: dict[str, Any]
    growth: list[dict[str, Any]]
    results: str
