"""What `arena.estimate_tail` returns, and how it is shown."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from arena.report.charts import INK, Chart, Figure, Series, colour
from arena.report.display import Findings
from arena.report.wording import Table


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

    def lines(self) -> Iterator[str | Table]:
        event = self._event()
        yield f"{self.master} against {self.adversary}"
        relation = "=" if self.reliable else "is at least about"
        yield f"{event} {relation} {self.probability:.4g}, with the 95% limits [{self.low:.4g}, {self.high:.4g}]"
        paths = f"in effect {self.effective_paths:,.0f} of {self.replicas:,} paths carry the weight"
        luck = ", and the other players' luck is tilted too" if self.tilts_luck else ""
        yield f"The master's tilt is {self.tilt:.3g}{luck}; {paths}."
        if self.warning:
            yield self.warning
        if rows := [[bound["name"], _allowed(bound)] for bound in self.bounds]:
            yield from ("", Table("What the bounds allow", ["bound", f"{event} is at most"], rows, name="allowed"))

    def _event(self) -> str:
        return f"P[{'u - l' if self.of == 'deviation' else self.of} >= {self.exceed:g}]"

    def _figures(self) -> Iterator[Figure]:
        bounds = [bound for bound in self.bounds if bound["probability"] is not None]
        limits: dict[str, Any] = {"low": [self.low] * 2, "high": [self.high] * 2}
        estimate = Series("estimate, with 95% limits", [-0.5, len(bounds) - 0.5], [self.probability] * 2, INK, **limits)
        points = [
            Series(bound["name"], [place], [bound["probability"]], colour(place), marked=True)
            for place, bound in enumerate(bounds)
        ]
        title = f"{self._event()} for {self.master} against {self.adversary}, and what the bounds allow"
        ticks = [(float(place), bound["name"]) for place, bound in enumerate(bounds)]
        yield Chart("far-tail", title, "bound", "probability", [estimate, *points], log_y=True, x_ticks=ticks)

    if TYPE_CHECKING:

        def __getitem__(self, key: FarTailKey) -> Any: ...  # type: ignore[override]


def _allowed(bound: Allowance) -> str:
    failure = bound["failure"]
    if failure and failure["low"] > failure["delta"]:
        return (
            f"VIOLATED: it fails with a probability of at least {failure['low']:.3g}, and claims {failure['delta']:g}"
        )
    if bound["reason"]:
        return f"not-applicable: {bound['reason']}"
    violated = ": VIOLATED, since the lower limit is above it" if bound["violated"] else ""
    return f"{bound['probability']:.4g}{violated}"
