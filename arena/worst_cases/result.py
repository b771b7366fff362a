"""The types of what `arena.worst_case` returns. docs/api.md describes them for users."""

from typing import TYPE_CHECKING, Any, Literal, TypedDict

from arena.errors import printable
from arena.results.types import Estimate, Findings
from arena.worst_cases.wording import lines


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
        return "\n".join(map(printable, lines(self)))

    if TYPE_CHECKING:

        def __getitem__(self, key: WorstCaseKey) -> Any: ...  # type: ignore[override]
