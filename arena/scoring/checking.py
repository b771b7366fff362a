"""Following one bound through one block of replicas."""

from typing import NamedTuple

import numpy as np

from arena.core.bounds import Bound
from arena.core.rounds import Stretch
from arena.core.totals import Totals, difference
from arena.kernels.layout import Array, totals_along
from arena.kernels.scoring import ROUNDING, compare
from arena.scoring.facts import SLEEP
from arena.scoring.formulas import Formulas, FormulasByRound, Standing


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
        """The largest observed / allowed. It is infinite once the bound has failed where it allows nothing."""
        self.exceeded = np.zeros(len(replicas), bool)
        """The replicas that have exceeded it, in a round for which it is claimed."""
        self.violation: Violation | None = None
        self.formulas = Formulas(bound)

    def step(self, now: Standing) -> None:
        """Call after every round."""
        bound, totals = self.bound, now.totals
        if self.reason is None and totals.slept and "sleep" not in bound.survives:
            self.reason = SLEEP
        if self.reason is not None:
            return
        self.formulas.fold(now)
        if not self.is_due(totals):
            return
        final = totals.round == totals.game.rounds
        self._check(now)
        if final and bound.premise and self.reason is None and not self.formulas.premise(now).all():
            self.reason = f"it needs {bound.premise.text}, which failed in this run"

    @property
    def follows_each_round(self) -> bool:
        """Whether `step` has anything to do before the last round."""
        return self.reason is None and (self.bound.fold is not None or self.bound.is_anytime)

    def passes(self, stretch: Stretch, totals: Totals) -> bool:
        """Take a stretch in one step, if the formulas allow it and nothing is amiss. If not, nothing changes."""
        bound, memo, by_rows = self.bound, self.formulas.memo, self.bound.takes_stretches
        minds_sleep = totals.slept and not (bound.kind == "sure" and "sleep" in bound.survives)
        if minds_sleep or bound.metric != "regret" or (bound.fold is not None and not by_rows):
            return False
        formulas = Formulas(bound) if by_rows else FormulasByRound(bound, stretch)
        try:
            rows = Standing(totals, stretch.rows.feedback)
            if bound.fold is not None:
                formulas.fold(rows)
                terms = formulas.memo + np.zeros((len(totals.experts), 1))
                before, memo = totals_along(memo + np.zeros((stretch.replicas, 1)), terms)
                formulas.memo = before + terms
            sides = formulas.sides(rows) if bound.is_anytime else None
        except SystemError:  # How numba reports Ctrl-C.
            raise
        except (Exception, SystemExit):  # Stepping meets it again, in its round.
            return False
        if sides is not None:
            observed, allowed = (_flat(stretch.by_round(side).T if side.ndim else side) for side in sides)
            tightness, suspect = compare(observed, allowed, self.tightness)
            if suspect:
                excess = _excess(*sides, totals)
                is_new = bound.kind == "sure" and self.violation is None
                if is_new or np.isnan(excess).any():  # Stepping finds the round to name.
                    return False
            self.tightness = tightness
            if suspect:
                self._note_exceedances(excess, sides[1])
        self.formulas.memo = memo
        self.formulas.read |= formulas.read
        return True

    def is_due(self, totals: Totals) -> bool:
        return totals.round == totals.game.rounds or self.bound.is_anytime

    def allowed_against_best(self, now: Standing) -> Array:
        observed, allowed = self.formulas.sides(now)
        column = now.totals.best_expert() if observed.shape[1] > 1 else 0
        return np.broadcast_to(allowed, observed.shape)[np.arange(len(observed)), column]

    def excess(self, now: Standing) -> Array:
        """By how much each comparison passes its allowance, relative to it. Above 0 is a violation."""
        return np.where(self.formulas.premise(now), _excess(*self.formulas.sides(now), now.totals), -np.inf)

    def _check(self, now: Standing) -> None:
        observed, allowed = self.formulas.sides(now)
        self.tightness, suspect = compare(_flat(observed), _flat(allowed), self.tightness)
        if not suspect:
            return
        excess = self.excess(now)
        broken = self._note_exceedances(excess, allowed)
        if self.violation is not None:
            return
        if broken.size and self.bound.kind == "sure":
            row = int(broken[0])
            column = int(np.nanargmax(excess[row]))
            expert = column if excess.shape[1] > 1 else int(now.totals.best_expert()[row])
            seen, limit = (float(np.broadcast_to(side, excess.shape)[row, column]) for side in (observed, allowed))
            self.violation = Violation(now.totals.round, self.replicas[row], expert, seen, limit)
        elif (undefined := np.isnan(excess).any(axis=1)).any():
            replica = self.replicas[int(undefined.argmax())]
            self.reason, self.is_broken = f"its formula gives NaN in round {now.totals.round}, replica {replica}", True

    def _note_exceedances(self, excess: Array, allowed: Array) -> Array:
        """Mark the replicas that exceed the bound in these rows, and return those that had not done so before."""
        is_over = excess > 0
        if (is_over & (allowed <= ROUNDING)).any():
            self.tightness = np.inf
        is_new = is_over.any(axis=1).reshape(-1, len(self.replicas)).any(axis=0) & ~self.exceeded
        self.exceeded |= is_new
        return np.flatnonzero(is_new)


def _excess(observed: Array, allowed: Array, totals: Totals) -> Array:
    loss = totals.expected
    rounding = ROUNDING * np.where(np.isfinite(loss), np.maximum(1, abs(loss)), 1)
    return (difference(observed, allowed) - rounding) / np.clip(abs(allowed), 1, 1e100)


def _flat(side: Array) -> Array:
    """Always read-only, so that the kernel is compiled for one type."""
    flat = side.ravel("F")
    flat.setflags(write=False)
    return flat
