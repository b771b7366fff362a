"""Checking one bound in every round of one block of replicas."""

from typing import NamedTuple

import numpy as np

from arena.core.bounds import Bound
from arena.core.rounds import Stretch
from arena.core.totals import Totals, after_the_last_round, difference
from arena.core.tree import with_own_arrays
from arena.kernels.layout import Array
from arena.kernels.scoring import ROUNDING, compare
from arena.scoring.facts import SLEEP
from arena.scoring.formulas import Formulas, FormulasByRound, Standing


class Violation(NamedTuple):
    """The first place at which a sure bound failed, with its two sides there."""

    round: int
    replica: int
    expert: int | None
    observed: float
    allowed: float


class Checker:
    """The state of one bound in one block: how tight the bound has been, and where it was exceeded."""

    def __init__(self, bound: Bound, replicas: range, reason: str | None = None) -> None:
        self.bound, self.replicas = bound, replicas
        self.reason = reason
        """Why the bound does not apply, once that is known."""
        self.is_broken = False
        """Whether the reason is a fault of the bound's formulas."""
        self.tightness = -np.inf
        """The largest observed / allowed. It is infinite once the bound has failed where it allows nothing."""
        self.exceeded = np.zeros(len(replicas), bool)
        """The replicas that have exceeded it, in a round for which it is claimed."""
        self.violation: Violation | None = None
        self.formulas = Formulas(bound)

    def step(self, now: Standing) -> None:
        """Check the bound after one more round."""
        bound, totals = self.bound, now.totals
        if self.reason is None and totals.slept and "sleep" not in bound.survives:
            self.reason = SLEEP
        if self.reason is not None:
            return
        self.formulas.fold(now)
        if not self.is_due(totals):
            return
        is_last = totals.round == totals.game.rounds
        self._check(now)
        if is_last and bound.premise and self.reason is None and not self.formulas.premise(now).all():
            self.reason = f"it needs {bound.premise.text}, which failed in this run"

    @property
    def follows_each_round(self) -> bool:
        """Whether `step` has anything to do before the last round."""
        return self.reason is None and (self.bound.fold is not None or self.bound.is_anytime)

    @property
    def is_checked_in_each_round(self) -> bool:
        return self.reason is None and self.bound.is_anytime

    def passes(self, stretch: Stretch, rows: Standing) -> bool:
        """Check a whole stretch at once, and return whether that worked.

        It does not if the formulas need one round at a time, or if a failure needs its round named. Nothing has
        changed then, and the caller uses `step` on each round.
        """
        bound, totals = self.bound, rows.totals
        minds_sleep = totals.slept and not (bound.kind == "sure" and "sleep" in bound.survives)
        if minds_sleep or (bound.fold is not None and not bound.takes_stretches):
            return False
        formulas = Formulas(bound) if bound.takes_stretches else FormulasByRound(bound, stretch)
        formulas.memo = with_own_arrays(self.formulas.memo)
        try:
            if not formulas.fold_stretch(rows):
                return False
            sides = formulas.sides(rows) if bound.is_anytime else None
        except SystemError:  # How numba reports Ctrl-C.
            raise
        except (Exception, SystemExit):  # Stepping meets it again, in its round.
            return False
        if sides is not None:
            tightness, suspect = compare(_flat(sides[0]), _flat(sides[1]), self.tightness)
            if suspect:
                excess = _excess(*sides, totals)
                is_new = bound.kind == "sure" and self.violation is None
                if is_new or np.isnan(excess).any():  # Stepping finds the round to name.
                    return False
            self.tightness = tightness
            if suspect:
                self._note_exceedances(excess, sides[1])
        self.formulas.memo = after_the_last_round(formulas.memo, len(totals.experts), stretch.replicas)
        self.formulas.read |= formulas.read
        return True

    def is_due(self, totals: Totals) -> bool:
        """Whether the bound makes a claim about the round that these totals have reached."""
        return totals.round == totals.game.rounds or self.bound.is_anytime

    def allowed_against_best(self, now: Standing) -> Array:
        """Return what the bound allows each replica against its best expert."""
        observed, allowed = self.formulas.sides(now)
        column = now.totals.best_expert() if observed.shape[1] > 1 else 0
        return np.broadcast_to(allowed, observed.shape)[np.arange(len(observed)), column]

    def excess(self, now: Standing) -> Array:
        """Return the relative excess of each comparison, or -inf where the premise fails. Above 0 is a violation."""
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
    """Return observed less allowed, relative to allowed, after forgiving ROUNDING * max(1, total loss)."""
    loss = totals.expected
    rounding = ROUNDING * np.where(np.isfinite(loss), np.maximum(1, abs(loss)), 1)
    return (difference(observed, allowed) - rounding) / np.clip(abs(allowed), 1, 1e100)


def _flat(side: Array) -> Array:
    """Return the side as a flat array, always read-only so that the kernel is compiled for one type."""
    flat = side.ravel("F")
    flat.setflags(write=False)
    return flat
