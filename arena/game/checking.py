"""Following one bound through one block of replicas."""

from typing import Any, NamedTuple

import numpy as np

from arena.game.bounds import Bound
from arena.game.hypotheses import SLEEP
from arena.game.tally import Tally, difference
from arena.game.validation import Foul
from arena.kernels.layout import Array, zeros
from arena.kernels.scoring import ROUNDING, compare


class Violation(NamedTuple):
    round: int
    replica: int
    expert: int | None
    observed: float
    allowed: float


class Checker:
    """A `sure` bound is violated only by more than ROUNDING * max(1, total loss)."""

    def __init__(self, bound: Bound, replicas: range, reason: str | None = None) -> None:
        self.bound, self.replicas = bound, replicas
        self.reason = reason
        """Why the bound does not apply, once that is known."""
        self.tightness = -np.inf
        self.violation: Violation | None = None
        self.memo: Any = 0.0
        self._every_round = bound.kind == "sure" and bound.anytime

    def step(self, tally: Tally) -> None:
        """Call after every round."""
        bound = self.bound
        if self.reason is None and tally.slept and "sleep" not in bound.survives:
            self.reason = SLEEP
        if self.reason is not None:
            return
        self.fold(tally)
        if self._every_round or self.is_due(tally):
            self._check(tally)
        if bound.premise and tally.round == tally.game.rounds and not np.all(self.premise_holds(tally)):
            self.reason = f"it needs {bound.premise.text}, which failed in this run"

    def fold(self, tally: Tally) -> None:
        if self.bound.fold is not None:
            self.memo = self.bound.fold(self.memo, tally)

    def is_due(self, tally: Tally) -> bool:
        return self._every_round or (self.bound.kind == "sure" and tally.round == tally.game.rounds)

    def premise_holds(self, tally: Tally) -> Any:
        tally.memo = self.memo
        return True if self.bound.premise is None else self.bound.premise.holds(tally)

    def sides(self, tally: Tally) -> tuple[Array, Array]:
        """What is observed, (replicas, 1) or (replicas, experts), and what is allowed, which broadcasts."""
        tally.memo = self.memo
        allowed = np.asarray(self.bound.allowed(tally), dtype=float)
        by_expert = allowed.ndim > 0 and allowed.shape[-1] > 1
        if self.bound.observed is not None:
            observed = np.asarray(self.bound.observed(tally), dtype=float)
        elif self.bound.kind == "sure" and not by_expert:
            observed = tally.regret
        else:
            own = tally.expected if self.bound.kind == "sure" else tally.actual
            rivals = tally.totals if by_expert else tally.best
            observed = own - rivals if tally.game.bounded else difference(own, rivals)
        if observed.shape == tally.best.shape and allowed.shape in ((), observed.shape):
            return observed, allowed
        shapes = (tally.best.shape, tally.totals.shape, (), (1,), (tally.experts,))
        if observed.shape not in shapes or allowed.shape not in shapes:
            raise Foul(
                f"stated the bound '{self.bound.name}' with sides of shape {observed.shape} and "
                f"{allowed.shape}, which do not fit (replicas, 1) or (replicas, experts),"
            )
        if observed.shape != allowed.shape or observed.ndim < 2:
            blank = zeros(len(tally.best), max((1, *observed.shape[-1:], *allowed.shape[-1:])))
            observed, allowed = blank + observed, blank + allowed
        if tally.game.entry is not None and observed.shape[1] > 1:
            observed = np.where(tally.entered, observed, -np.inf)
        return observed, allowed

    def allowed_against_best(self, tally: Tally) -> Array:
        observed, allowed = self.sides(tally)
        column = tally.best_expert() if observed.shape[1] > 1 else 0
        return np.broadcast_to(allowed, observed.shape)[np.arange(len(observed)), column]

    def excess(self, tally: Tally) -> Array:
        """By how much each comparison passes its allowance, relative to it. Above 0 is a violation."""
        observed, allowed = self.sides(tally)
        rounding = ROUNDING * np.where(np.isfinite(tally.expected), np.maximum(1, abs(tally.expected)), 1)
        excess = (difference(observed, allowed) - rounding) / np.clip(abs(allowed), 1, 1e100)
        return np.where(self.premise_holds(tally), np.where(np.isnan(excess), np.inf, excess), -np.inf)

    def _check(self, tally: Tally) -> None:
        observed, allowed = self.sides(tally)
        self.tightness, suspect = compare(observed.ravel("F"), allowed.ravel("F"), self.tightness)
        if not suspect or self.violation is not None:
            return
        excess = self.excess(tally)
        broken = np.flatnonzero(excess.max(axis=1) > 0)
        if broken.size:
            row = int(broken[0])
            column = int(excess[row].argmax())
            expert = column if excess.shape[1] > 1 else int(tally.best_expert()[row])
            limit = np.broadcast_to(allowed, observed.shape)[row, column]
            found = float(observed[row, column]), float(limit)
            self.violation = Violation(tally.round, self.replicas[row], expert, *found)
