"""Follow the Perturbed Leader with other noise than the exponential, drawn afresh in every round.

    Gumbel    I = argmin_i { eta_t s_i(<t) + k_i + ln(-ln U_i) }      whose law is exactly Hedge's
    Gaussian  I = argmin_i { s_i(<t) + sqrt(t / 2) Z_i }

>>> import arena
>>> arena.run(masters=["gumbel-fpl", "gaussian-fpl"], adversaries="chaser", rounds=50, replicas=20).violated
False
"""

import math
from typing import Any

import attrs
import numpy as np

from arena.core.bounds import Bound, Theorem, only_if_tuned
from arena.core.component import positive
from arena.core.game import Game
from arena.core.messages import Decision, Turn
from arena.core.weighted import TotalsMaster, normalise
from arena.kernels.games import least_with_normal_noise
from arena.kernels.layout import Array
from arena.masters.hedge import Hedge, State

REACH = 7.5
"""The leader's perturbed value lies further out with a chance below 1e-13."""


@attrs.frozen
class GumbelFPL(Hedge):
    """FPL with Gumbel noise. It has Hedge's weights, and so takes Hedge's rates and bounds."""

    gives_law = True
    ignores_own_draws = True

    def commit(self, weights: Any, turn: Turn, **notes: Any) -> Decision:
        """-ln(w_i) is the scaled total up to a constant, so the perturbed leader has the largest w_i / -ln(U_i)."""
        choice = (weights / turn.rng.exponential(turn.game.experts)).argmax(axis=1) if self.randomised else None
        return Decision(choice, weights, notes=notes)

    def state_from_totals(self, game: Game, totals: Array) -> State | None:
        return super().state_from_totals(game, totals)


@attrs.frozen
class GaussianFPL(TotalsMaster):
    """FPL with normal noise. Its weights are computed by quadrature, which is slow beside the other masters."""

    sigma: float | None = attrs.field(default=None, validator=positive, kw_only=True)
    """The noise has the deviation sigma sqrt(t), in the game's own unit, in place of sqrt(t / 2)."""
    gives_law = True
    ignores_own_draws = True

    def decide(self, totals: Array, turn: Turn) -> Decision:
        n, totals = turn.game.experts, totals if turn.awake is None else np.where(turn.awake, totals, np.inf)
        deviation = self.sigma / turn.game.scale * math.sqrt(turn.round) if self.sigma else math.sqrt(turn.round / 2)
        lags = np.ascontiguousarray((totals - totals.min(axis=1, keepdims=True)) / deviation)
        step = 0.6 / math.sqrt(1 + math.log(n))  # The least of n normal numbers narrows like that.
        weights = normalise(least_with_normal_noise(lags, step, REACH), turn.awake)
        return Decision((lags + turn.rng.normal(n)).argmin(axis=1) if self.randomised else None, weights)

    def bounds(self, game: Game) -> list[Bound]:
        theorems = [
            Theorem(
                "Gaussian noise",
                lambda s: 2 * np.sqrt(s.round * game.log_experts),
                "l - s <= 2 sqrt(T ln n)",
                "derived",
                takes_stretches=True,
            )
        ]
        return only_if_tuned(theorems, sigma=self.sigma)
