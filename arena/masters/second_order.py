"""What the second-order learners share.

With g_ti = l_t - s_ti, they keep R_i = sum g and V_i = sum g^2. A sleeping expert has g = 0, which their
proofs allow, so their bounds survive sleep.
"""

from typing import Any, Literal

import attrs
import numpy as np

from arena.core.bounds import Bound, Formula, Tally, Theorem
from arena.core.component import between
from arena.core.game import Game
from arena.core.weighted import WeightedMaster
from arena.errors import InputError
from arena.kernels.compiler import step
from arena.kernels.layout import Array

NO_BOUND = "opera's form of the rule has no proved bound"


def add_squares(variance: Any, s: Tally) -> Any:
    return s.running_sum(variance, s.last.regrets**2)


def second_order_bound(name: str, allowed: Formula, formula: str, source: str, **options: Any) -> Bound:
    """A bound whose `memo` is V."""
    options.setdefault("fold", add_squares)
    return Theorem(name, allowed, formula, source, survives={"sleep"}, takes_stretches=True, **options)


def fixed_rate_bound(game: Game, eta: float, source: str) -> Bound:
    return second_order_bound(
        "Fixed rate", lambda s: game.log_experts / eta + eta * s.memo, "l - s <= ln(n) / eta + eta V", source
    )


@step
def adaptive_rate(game: Game, variance: Array | float, cap: Any = 0.5) -> Array:
    return np.minimum(cap, np.sqrt(game.log_experts / (1 + variance)))


@step
def published_rates(eta: float, game: Game, variance: Array) -> Array:
    """Return the fixed rate eta for every expert, or the adaptive rates where eta is 0."""
    return np.full_like(variance, eta) if eta else adaptive_rate(game, variance)


@attrs.frozen
class RatePerExpert(WeightedMaster):
    """The parameters of ML-Prod and BOA. opera's forms are for comparison: a newcomer takes all the weight."""

    eta: float | None = attrs.field(default=None, validator=between(0, 0.5, "(]"))
    """A fixed rate on the scaled losses, in place of the adaptive one."""
    form: Literal["published", "opera"] = "published"

    takes_infinite_losses = False

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.form == "opera" and self.eta is not None:
            raise InputError("opera's form sets its own rate, so it takes no eta.")

    def needs_range(self) -> bool:
        return self.form == "published"
