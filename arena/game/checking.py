"""Following one bound through one block of replicas."""

from typing import Any, NamedTuple

import numpy as np

from arena.game.bounds import Bound
from arena.game.declarations import is_built_in
from arena.game.formulas import Formulas
from arena.game.hypotheses import SLEEP
from arena.game.messages import Feedback
from arena.game.totals import Totals, difference, read_only
from arena.kernels.layout import Array
from arena.kernels.scoring import ROUNDING, compare

MIXES_REPLICAS = (
    "its formula mixes the replicas: it gives another value for one alone (reduce with axis=1, keepdims=True)"
)


class Violation(NamedTuple):
    round: int
    replica: int
    expert: int | None
    observed: float
    allowed: float


class Checker:
    """A comparison is violated only by more than ROUNDING * max(1, total loss)."""

    def __init__(self, bound: Bound, replicas: range, reason: str | None = None) -> None:
        self.bound, self.replicas = bound, replicas
        self.reason = reason
        """Why the bound does not apply, once that is known."""
        self.is_broken = False
        """Whether the reason is a fault of its formulas."""
        self.tightness = -np.inf
        self.violation: Violation | None = None
        self.formulas = Formulas(bound)
        self.checksum = 0.0
        """Of the sides of a user's bound. It shows a changed formula even where no finding changes."""
        self.is_own = all(is_built_in(formula) for formula in (bound.allowed, bound.observed, bound.fold) if formula)
        rows = () if self.is_own or len(replicas) == 1 else (0, len(replicas) - 1)
        self.alone = {row: Formulas(bound) for row in rows}
        """The same formulas on one replica. That shows what an axis means, and whether they mix the replicas."""

    def step(self, totals: Totals, last: Feedback) -> None:
        """Call after every round, with the feedback made read-only."""
        bound, final = self.bound, totals.round == totals.game.rounds
        if self.reason is None and totals.luck_while_asleep is not None and "sleep" not in bound.survives:
            self.reason = SLEEP
        if self.reason is not None:
            return
        self.formulas.fold(totals, last)
        due = self.is_due(totals)
        if self.alone:
            suspect = due and (final or totals.round.bit_count() == 1)
            self._follow_alone(totals, last, suspect)
        if due and self.reason is None:
            self._check(totals, last)
        if final and bound.premise and self.reason is None and not self.formulas.premise(totals, last).all():
            self.reason = f"it needs {bound.premise.text}, which failed in this run"

    def is_due(self, totals: Totals) -> bool:
        return totals.round == totals.game.rounds or (self.bound.kind == "sure" and self.bound.anytime)

    def allowed_against_best(self, totals: Totals, last: Feedback) -> Array:
        observed, allowed = self.formulas.sides(totals, last)
        column = totals.best_expert() if observed.shape[1] > 1 else 0
        return np.broadcast_to(allowed, observed.shape)[np.arange(len(observed)), column]

    def excess(self, totals: Totals, last: Feedback) -> Array:
        """By how much each comparison passes its allowance, relative to it. Above 0 is a violation."""
        observed, allowed = self.formulas.sides(totals, last)
        rounding = ROUNDING * np.where(np.isfinite(totals.expected), np.maximum(1, abs(totals.expected)), 1)
        excess = (difference(observed, allowed) - rounding) / np.clip(abs(allowed), 1, 1e100)
        return np.where(self.formulas.premise(totals, last), excess, -np.inf)

    def _check(self, totals: Totals, last: Feedback) -> None:
        observed, allowed = self.formulas.sides(totals, last)
        self.tightness, suspect = compare(_flat(observed), _flat(allowed), self.tightness)
        if not self.is_own:
            total = float(observed.sum() + allowed.sum())
            self.checksum += total if abs(total) < 1e100 else sum(x[abs(x) < 1e100].sum() for x in (observed, allowed))
        if not suspect or self.violation is not None:
            return
        excess = self.excess(totals, last)
        broken = np.flatnonzero((excess > 0).any(axis=1))
        if broken.size and self.bound.kind == "sure":
            row = int(broken[0])
            column = int(np.nanargmax(excess[row]))
            expert = column if excess.shape[1] > 1 else int(totals.best_expert()[row])
            seen, limit = (float(np.broadcast_to(side, excess.shape)[row, column]) for side in (observed, allowed))
            self._follow_alone(totals, last, compare_sides=True, fold=False)
            if self.reason is None:
                self.violation = Violation(totals.round, self.replicas[row], expert, seen, limit)
        elif (undefined := np.isnan(excess).any(axis=1)).any():
            replica = self.replicas[int(undefined.argmax())]
            self.reason, self.is_broken = f"its formula gives NaN in round {totals.round}, replica {replica}", True

    def _follow_alone(self, totals: Totals, last: Feedback, compare_sides: bool, fold: bool = True) -> None:
        if not compare_sides and self.bound.fold is None:
            return
        for row, formulas in self.alone.items():
            single = (totals.of_replica(row), _of_replica(last, row))
            if fold:
                formulas.fold(*single)
            if compare_sides and not self._agrees(row, formulas.sides(*single), self.formulas.sides(totals, last)):
                self.reason, self.is_broken, self.violation = MIXES_REPLICAS, True, None

    @staticmethod
    def _agrees(row: int, alone: tuple[Array, Array], together: tuple[Array, Array]) -> bool:
        pairs = zip(np.broadcast_arrays(*alone), np.broadcast_arrays(*together), strict=True)
        return all(
            one.shape[1] == many.shape[1] and np.allclose(one[0], many[row], rtol=1e-6, atol=1e-6, equal_nan=True)
            for one, many in pairs
        )


def _flat(side: Array) -> Array:
    """Always read-only, so that the kernel is compiled for one type."""
    flat = side.ravel("F")
    flat.flags.writeable = False
    return flat


def for_formulas(feedback: Feedback) -> Feedback:
    return Feedback(*map(read_only, feedback))


def _of_replica(last: Feedback, row: int) -> Feedback:
    def cut(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: cut(part) for key, part in value.items()}
        return value[row : row + 1] if isinstance(value, np.ndarray) and value.shape[:1] == last.own.shape else value

    return Feedback(*map(cut, last))
