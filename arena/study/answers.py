"""The types of what Arena answers. docs/api.md describes them for users."""

from typing import TYPE_CHECKING, Any, Literal, NoReturn, NotRequired, TypedDict

from arena.errors import printable

VerdictWord = Literal["holds", "violated", "undecided", "not-applicable"]


class Estimate(TypedDict):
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


class Findings(dict[str, Any]):
    """A frozen answer whose entries are attributes too. As a dict, it is its own JSON."""

    if not TYPE_CHECKING:  # A type checker is to know only the attributes that a subclass declares.

        def __getattr__(self, name: str) -> Any:
            if name not in self:
                raise AttributeError(f"{type(self).__name__} has no '{name}'", name=name, obj=self)
            return self[name]

    def _refuse(self, *change: Any, **more: Any) -> NoReturn:
        raise TypeError(f"A {type(self).__name__} cannot be changed. Change dict(it) instead.")

    __setitem__ = __delitem__ = __setattr__ = __ior__ = update = pop = popitem = clear = setdefault = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)

    def __dir__(self) -> list[str]:
        return list(self)

    def __repr__(self) -> str:
        lines = (f"  {key}: {value!r:.400}" for key, value in self.items())
        return "\n".join([type(self).__name__, *lines])

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(repr(self))


class CounterExample(TypedDict):
    bound: str
    position: int
    reason: str
    losses: list[list[float]]
    pattern: str
    run: str
    adversary: str


class SavedAdversary(TypedDict):
    pattern: str
    run: str
    adversary: str


class Extreme(Estimate, SavedAdversary):
    exact: bool
    why_searched: str | None
    form: Literal["expected", "actual"] | None


class ClaimVerdict(TypedDict):
    name: str
    kind: str
    verdict: Literal["verified", "refuted", "survived", "not-applicable"]
    tightness: float | None
    exact: bool
    position: int
    formula: str
    metric: str
    delta: float | None
    anytime: bool
    verified_rounds: int | None
    round: int | None
    horizon: int | None
    shortest: bool
    value: float | None
    low: float | None
    high: float | None
    replicas: int | None
    searched_tightness: float | None
    sight: str | None
    why_searched: str | None
    witness: SavedAdversary | None
    example: SavedAdversary | None
    curve: dict[str, list[float]]
    reason: str


class WorstTail(SavedAdversary):
    probability: float
    exact: bool
    low: float | None
    high: float | None
    replicas: int
    hits: int
    why_searched: str | None
    thresholds: list[float]
    probabilities: list[float]
    allowed: list[dict[str, Any]]


WorstCaseKey = Literal[
    "master", "experts", "rounds", "regret", "standard_error", "low", "high", "exact", "note", "run", "bound",
    "minimax", "hunted", "not_hunted", "violations", "bounds", "feedback", "metric", "form", "levels", "witness",
    "adaptive", "exceed", "probability", "tail", "adversary", "report",
]  # fmt: skip


class WorstCase(Findings):
    """What `arena.worst_case` found."""

    master: str
    experts: int
    rounds: int
    regret: float
    standard_error: float | None
    low: float | None
    high: float | None
    exact: bool
    note: str
    run: str
    bound: dict[str, Any] | None
    minimax: dict[str, Any] | None
    hunted: list[str]
    not_hunted: list[dict[str, str]]
    violations: list[CounterExample]
    bounds: list[ClaimVerdict]
    feedback: str
    metric: str
    form: Literal["expected", "actual"] | None
    levels: int | None
    witness: Extreme
    adaptive: Extreme | None
    exceed: float | None
    probability: float | None
    tail: WorstTail | None
    adversary: str
    report: str

    def __str__(self) -> str:
        from arena.study.probes.worst_case.wording import lines

        return "\n".join(map(printable, lines(self)))

    if TYPE_CHECKING:

        def __getitem__(self, key: WorstCaseKey) -> Any: ...  # type: ignore[override]


class Allowance(TypedDict):
    name: str
    probability: float | None
    reason: str | None
    violated: bool
    failure: dict[str, float] | None


FarTailKey = Literal[
    "master", "adversary", "of", "exceed", "experts", "rounds", "replicas", "seed", "probability", "low", "high",
    "standard_error", "log10_probability", "effective_paths", "reliable", "warning", "tilt", "tilts_luck", "bounds",
]  # fmt: skip


class FarTail(Findings):
    """What `arena.estimate_tail` found."""

    master: str
    adversary: str
    of: str
    exceed: float
    experts: int
    rounds: int
    replicas: int
    seed: int
    probability: float
    low: float
    high: float
    standard_error: float
    log10_probability: float | None
    effective_paths: float
    reliable: bool
    warning: str | None
    tilt: float
    tilts_luck: bool
    bounds: list[Allowance]

    if TYPE_CHECKING:

        def __getitem__(self, key: FarTailKey) -> Any: ...  # type: ignore[override]
