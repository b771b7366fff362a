"""What was found out about one claim."""

import math
from typing import Any

import attrs

from arena.core.bounds import Bound
from arena.scoring.verdicts import subject_of
from arena.worst_cases.target import Claim
from arena.worst_cases.witnesses import Witness

VERIFIED = "verified"
REFUTED = "refuted"
SURVIVED = "survived"
NOT_APPLICABLE = "not-applicable"
CURVE_POINTS = 500  # The most rounds whose tightness is stored for the figure.


@attrs.define
class ClaimFinding:
    """The verdict on one claim, with its evidence. docs/worst-case.md says what each field means."""

    verdict: str = NOT_APPLICABLE
    tightness: float | None = None
    exact: bool = False
    verified_rounds: int | None = None
    round: int | None = None
    horizon: int | None = None
    shortest: bool = False
    value: float | None = None
    low: float | None = None
    high: float | None = None
    replicas: int | None = None
    searched_tightness: float | None = None
    sight: str | None = None
    why_searched: str | None = None
    witness: Witness | None = None
    example: Witness | None = None
    curve: dict[int, float | None] = attrs.Factory(dict)
    reason: str | None = None
    """How the counter-example breaks the claim, or why the claim does not apply."""

    def refute(self, example: Witness, reason: str) -> None:
        self.verdict, self.example, self.reason = REFUTED, example, reason

    def as_data(self, claim: Claim, bound: Bound) -> dict[str, Any]:
        stated = {"name": bound.name, "kind": bound.kind, "position": claim.position, "formula": bound.formula}
        stated |= {"metric": subject_of(bound), "delta": bound.delta, "anytime": bound.is_anytime}
        found = {name: _plain(value) for name, value in attrs.asdict(self, recurse=False).items()}
        rounds = [round for round in sorted(self.curve, reverse=True) if _plain(self.curve[round]) is not None]
        rounds = sorted(rounds[:: 1 + len(rounds) // CURVE_POINTS])
        curve = {"rounds": rounds, "tightness": [_plain(self.curve[round]) for round in rounds]}
        return stated | found | {"curve": curve}


def _plain(value: Any) -> Any:
    if isinstance(value, Witness):
        return value.described()
    if isinstance(value, float):
        return float(value) + 0.0 if math.isfinite(value) else None  # Adding 0 turns -0.0 into 0.0.
    return value
