"""What the solvers know of one bound: adversaries that reach a tightness, and proofs that none goes further.

Every question is put as a bound. The worst regret, say, is the tightness of a bound that allows 1.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import attrs

from arena.core.bounds import Bound
from arena.core.messages import Sight
from arena.kernels.layout import Array
from arena.kernels.scoring import ROUNDING
from arena.worst_cases.attacks import Attack
from arena.worst_cases.target import Claim, Target, Unsolved

CLOSE_ENOUGH = 0.1  # The relative width of a bracket that is not worth a search.
CLEAR_LEAD = 3  # Standard errors by which an estimate must beat a computed value to take its place.
CONTRADICTED = "real play contradicts the solver, so a declaration of the master is false"


class Breach(NamedTuple):
    """Losses that break a sure bound in their last round, or before."""

    losses: Array
    levels: int | None = None
    """The grid on which no shorter sequence breaks it, if a solver found these."""
    draws: Array | None = None
    """The master's choices, if the game tree needed them."""
    seed: int | None = None
    """Of a run in which the master draws as it did in the search."""


@attrs.frozen(eq=False)
class Reached:
    """A lower end: an adversary, and what it does to the bound."""

    attack: Attack
    tightness: float
    """It is -inf where the bound has none."""
    is_broken: bool = False
    value: float | None = None
    """The mean of a mean bound's subject, or the probability that a tail bound is exceeded."""
    levels: int | None = None
    """The grid of which this is the worst adversary, if it is."""
    error: float | None = None
    """The standard error of a tightness that is only estimated."""
    fitness: float = -math.inf
    """What ranks estimates. Unlike the tightness, it tells near misses apart."""
    breach: Breach | None = None
    curve: Array | None = None
    """Of a sure bound, the largest tightness after each round."""
    tail: tuple[Array, Array] | None = None
    """Thresholds, and the largest probability of reaching each."""


@attrs.frozen(eq=False)
class Proved:
    """An upper end, for the losses in steps of 1 / levels, or without levels for all in [0, 1]."""

    levels: int | None
    rounds: int
    """The bound holds up to this round."""
    tightness: float | None = None
    """No adversary reaches more in the whole game."""
    curve: Array | None = None

    def covers(self, losses: Array) -> bool:
        """Whether it is about these losses."""
        return self.levels is None or bool((abs(losses * self.levels - (losses * self.levels).round()) < 1e-9).all())


@attrs.define(eq=False)
class Bracket:
    """One bound, and all that the solvers have found out about it."""

    target: Target
    stated: Bound
    bound: Bound
    """What the solvers work on. It is a sure bound wherever chance has no say."""
    sight: Sight
    """Of the adversaries that they may use."""
    claim: Claim | None = None
    """None for a question that only asks for a number."""
    reached: list[Reached] = attrs.Factory(list)
    proved: list[Proved] = attrs.Factory(list)
    searched: Reached | None = None
    """The one of `reached` that holds what searches have found for a sure bound."""
    why_unsolved: list[str] = attrs.Factory(list)
    why_uncertified: str | None = None
    """Why a bound that was solved on a grid has no upper end for real losses."""
    regrets: dict[str, Array] = attrs.Factory(dict)
    """The "lower" and "upper" ends of the regret after each round, where the lattice has given them."""

    def reach(self, reached: Reached) -> None:
        """Note a lower end, and keep its losses for later searches if they are fixed."""
        self.reached.append(reached)
        if reached.attack.losses is not None:
            self.target.sequences.append(reached.attack.losses)

    @contextmanager
    def noting_why_not(self) -> Iterator[None]:
        """Return a context in which a solver may give up by raising Unsolved."""
        try:
            yield
        except Unsolved as why:
            self.why_unsolved.append(str(why))

    @property
    def is_contradicted(self) -> bool:
        """Whether a searched sequence does more to a sure bound than a proof allows."""
        found, rounding = self.searched, ROUNDING * self.target.game.rounds
        return found is not None and any(
            found.tightness > proof.tightness + rounding * max(1, abs(proof.tightness))
            for proof in self.proved
            if proof.tightness is not None and proof.covers(found.attack.rows[:, :-1])
        )

    def withdraw(self) -> None:
        """Drop all that was solved, since real play has contradicted it."""
        self.reached = [each for each in self.reached if each is self.searched or each.error is not None]
        self.proved, self.regrets, self.why_unsolved, self.why_uncertified = [], {}, [CONTRADICTED], None

    @property
    def computed(self) -> Reached | None:
        """The best lower end that is not an estimate. Of those that differ only by rounding, the earliest."""
        best = None
        for each in (each for each in self.reached if each.error is None):
            if best is None or (each.is_broken, each.tightness * (1 - 1e-12)) > (best.is_broken, best.tightness):
                best = each
        return best

    @property
    def lower(self) -> Reached | None:
        """The best lower end. An estimate counts only where it is clearly better than what was computed."""
        computed = self.computed
        estimate = max((each for each in self.reached if each.error is not None), key=_fitness, default=None)
        if computed is None or estimate is None:
            return computed or estimate
        is_better = estimate.tightness - CLEAR_LEAD * (estimate.error or 0) > computed.tightness + ROUNDING
        return estimate if is_better and not (computed.is_broken or self.is_exact) else computed

    @property
    def proofs(self) -> list[Proved]:
        """The proofs that cover all the losses of the question."""
        return [each for each in self.proved if each.levels == self.target.levels]

    @property
    def upper(self) -> float | None:
        return min((each.tightness for each in self.proofs if each.tightness is not None), default=None)

    @property
    def grid(self) -> int | None:
        """The finest levels at which the worst adversary is known."""
        return max((each.levels for each in self.reached if each.levels), default=None)

    @property
    def is_verified(self) -> bool:
        return any(each.rounds == self.target.game.rounds for each in self.proofs)

    @property
    def is_decided(self) -> bool:
        """Whether it is a claim whose verdict needs no more work."""
        is_broken = self.computed is not None and self.computed.is_broken
        return self.claim is not None and (self.is_verified or is_broken)

    @property
    def is_exact(self) -> bool:
        return self.is_within(0)

    def is_within(self, share: float) -> bool:
        """Whether the upper end exceeds a computed lower end by at most this share of it, and rounding."""
        lower, upper = self.computed, self.upper
        if lower is None or upper is None:
            return False
        rounding = 0 if self.bound.kind == "tail" else ROUNDING
        return (
            upper == lower.tightness or upper - lower.tightness <= (share + ROUNDING) * abs(upper) + rounding < math.inf
        )

    @property
    def is_settled(self) -> bool:
        """Whether no further solver is worth its time."""
        if self.is_exact:
            return True
        if self.grid is None:
            return False
        if self.bound.kind != "sure":  # A search by sampling does not beat the best adversary on a fine grid.
            return self.is_decided or self.grid > 1
        return self.is_decided if self.claim else self.is_within(CLOSE_ENOUGH)

    @property
    def why_searched(self) -> str | None:
        """Why no solver has found the worst adversary on a grid, if none has."""
        if self.grid is not None:
            return None
        return ", and ".join(dict.fromkeys(self.why_unsolved)) or "no solver takes this kind of bound"

    @property
    def why_no_upper(self) -> str | None:
        if self.upper is not None:
            return None
        if self.is_verified:
            return "the proof is about the claim, and not about its ratio"
        only_grids = (
            "a certificate covers only the expected regret of a learner that sees all losses and keeps only their "
            "totals (for a grid, give levels)"
        )
        return self.why_uncertified or self.why_searched or only_grids


def _fitness(reached: Reached) -> float:
    return reached.fitness
