"""What `arena.worst_case`, `solve`, `minimax` and `tune` return. docs/api.md describes it for users."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from arena.report import optimal, page, worst_case
from arena.report.charts import INK, Chart, Figure, Series
from arena.report.display import Findings
from arena.report.wording import Table
from arena.results.types import Estimate
from arena.store.folder import Folder
from arena.worst_cases import wording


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
    "witness", "adaptive", "exceed", "probability", "tail", "adversary", "pictures", "tuning", "report",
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
    tuning: dict[str, Any] | None
    report: str

    def lines(self) -> Iterator[str]:
        if self.tuning:
            sentence, details = optimal.tuning_sentences(self)
            yield from (sentence, *(f"  {line}" for line in details), "")
        yield from wording.lines(self)

    def _figures(self) -> Iterator[Figure]:
        return worst_case.figures(self)

    def _tables(self) -> list[Table]:
        return worst_case.tables(self)

    def _page(self) -> str:
        if not Path(self.run).is_dir():  # It has been moved.
            return super()._page()
        folder = Folder(self.run)
        return page.render(folder, folder.summary())

    def _folder_of_exports(self) -> tuple[Path, str]:
        return Path(self.run), "figures/"

    if TYPE_CHECKING:

        def __getitem__(self, key: WorstCaseKey) -> Any: ...  # type: ignore[override]


class Solution(Findings):
    """What `arena.solve` found: the bracket of a worst case."""

    master: str
    experts: int
    rounds: int
    feedback: str
    exceed: float | None
    levels: int | None
    lower: float
    upper: float | None
    exact: bool
    curve: dict[str, list[Any]]
    standard_error: float | None
    grid: int | None
    why_no_upper: str | None

    def lines(self) -> Iterator[str]:
        return wording.of_solution(self)

    def _figures(self) -> Iterator[Figure]:
        curve, is_tail = self.curve, self.exceed is not None
        x = curve["thresholds" if is_tail else "rounds"]
        series = [Series("reached", x, curve["lower"], INK, width=2)]
        if not self.exact and None not in curve["upper"]:
            series.append(Series("proved", x, curve["upper"], dashes=1, low=curve["lower"], high=curve["upper"]))
        axes = ("x", "P[regret >= x]") if is_tail else ("round", "mean regret")
        yield Chart("bracket", worst_case.heading(self), *axes, series, log_y=is_tail)

    def _tables(self) -> list[Table]:
        asked = "mean regret" if self.exceed is None else f"P[regret >= {self.exceed:g}]"
        extreme = {**self, "low": None if self.standard_error is None else self.lower}
        return [worst_case.of_brackets(self, [(asked, "adaptive", extreme, self.lower)])]


class MinimaxValue(Findings):
    """What `arena.minimax` found: the least worst case that any master can have."""

    experts: int
    rounds: int
    exceed: float | None
    levels: int | None
    value: float
    curve: dict[str, list[Any]]

    def lines(self) -> Iterator[str | Table]:
        return optimal.minimax_lines(self)

    def _figures(self) -> list[Figure]:
        return [optimal.minimax_curve(self)]


class Tuning(Findings):
    """What `arena.tune` found: the best parameters, and the worst case that the master has with them."""

    master: str
    experts: int
    rounds: int
    feedback: str
    metric: str
    exceed: float | None
    levels: int | None
    vary: dict[str, list[float]]
    grid: int | None
    given: dict[str, Any] | None
    tried: list[dict[str, Any]]
    best: dict[str, float]
    value: float
    upper: float | None
    exact: bool
    minimax: float | None
    ratio: float | None
    worst_case: WorstCase
    run: str
    report: str

    @classmethod
    def of(cls, found: WorstCase) -> "Tuning":
        """Return the tuning that is stored in the worst case of its best parameters."""
        return cls(optimal.tuning_summary(found), worst_case=found)

    def lines(self) -> Iterator[str]:
        return self.worst_case.lines()

    def _figures(self) -> Iterator[Figure]:
        return self.worst_case._figures()

    def _tables(self) -> list[Table]:
        return self.worst_case._tables()

    def _page(self) -> str:
        return self.worst_case._page()

    def _folder_of_exports(self) -> tuple[Path, str]:
        return self.worst_case._folder_of_exports()
