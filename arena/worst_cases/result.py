"""The types of what `arena.worst_case` and `arena.solve` return. docs/api.md describes them for users."""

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


class HowFound(SavedAdversary):
    upper: float | None
    exact: bool
    grid: int | None
    why_searched: str | None
    why_no_upper: str | None


class Extreme(Estimate, HowFound):
    form: Literal["expected", "actual"] | None


class ClaimVerdict(TypedDict):
    name: str
    kind: str
    verdict: Literal["verified", "refuted", "survived", "not-applicable"]
    tightness: float | None
    upper: float | None
    exact: bool
    grid: int | None
    holds: list[dict[str, Any]]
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
    why_no_upper: str | None
    witness: SavedAdversary | None
    example: SavedAdversary | None
    curve: dict[str, list[Any]]
    reason: str


class WorstTail(HowFound):
    probability: float
    low: float | None
    high: float | None
    replicas: int
    hits: int
    thresholds: list[float]
    probabilities: list[float]
    allowed: list[dict[str, Any]]


WorstCaseKey = Literal[
    "master", "experts", "rounds", "regret", "standard_error", "low", "high", "upper", "exact", "note", "curve", "run",
    "bound", "minimax", "hunted", "not_hunted", "violations", "bounds", "feedback", "metric", "form", "levels",
    "witness", "adaptive", "exceed", "probability", "tail", "adversary", "pictures", "report",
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
    upper: float | None
    exact: bool
    note: str
    curve: dict[str, list[Any]]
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
    pictures: list[dict[str, Any]]
    report: str

    def __str__(self) -> str:
        return "\n".join(map(printable, lines(self)))

    if TYPE_CHECKING:

        def __getitem__(self, key: WorstCaseKey) -> Any: ...  # type: ignore[override]


class Solution(Findings):
    """What `arena.solve` found: the bracket of a worst case."""

    lower: float
    upper: float | None
    exact: bool
    curve: dict[str, list[Any]]
    standard_error: float | None
    grid: int | None
    why_no_upper: str | None
