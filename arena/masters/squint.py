"""Squint with the improper prior (Koolen and van Erven 2015, Theorem 4).

    w_i ~ exp(-k_i) * integral over eta in [0, 1/2] of exp(eta R_i - eta^2 V_i)

>>> import arena
>>> result = arena.run(masters="squint", adversaries="alternating", rounds=6, replicas=1)
>>> round(result.replicas["expected_loss"][0], 6)
2.900845
"""

from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy import log, sqrt
from scipy.special import log_ndtr

from arena.core.bounds import Bound, Tally
from arena.core.component import as_tuple
from arena.core.game import Game
from arena.core.messages import Feedback, Turn
from arena.core.rng import Rng
from arena.core.weighted import Complexities, WeightedMaster, complexities_for, softmax
from arena.kernels.layout import Array, zeros
from arena.masters.second_order import second_order_bound

NODES, MASSES = np.polynomial.legendre.leggauss(12)
SMALL = 1e-4


def log_evidence(R: Array, V: Array) -> Array:
    """The log of the integral: a Gaussian probability, taken from its nearer tail so that nothing cancels."""
    width = sqrt(2 * np.maximum(V, SMALL))
    start = -R / width
    lower = np.minimum(start, -start - width / 2)
    upper_mass = log_ndtr(lower + width / 2)
    evidence = start**2 / 2 + upper_mass + log(-np.expm1(log_ndtr(lower) - upper_mass) * sqrt(2 * np.pi) / width)
    flat = V < SMALL
    if flat.any():
        eta = (NODES + 1) / 4
        evidence[flat] = log((np.exp(eta * R[flat, None] - eta**2 * V[flat, None]) * MASSES / 4).sum(axis=1))
    return evidence


class State(NamedTuple):
    R: Array
    V: Array
    k: Array


@attrs.frozen
class Squint(WeightedMaster):
    """A second-order learner that integrates over its rate."""

    complexities: Complexities = attrs.field(default=None, converter=as_tuple)

    def init(self, game: Game, rng: Rng) -> State:
        start = zeros(rng.replicas, game.experts)
        return State(start, start, complexities_for(self.complexities, game))

    def weights(self, state: State, turn: Turn) -> Array:
        return softmax(log_evidence(state.R, state.V) - state.k, turn.awake)

    def update(self, state: State, feedback: Feedback) -> State:
        g = feedback.regrets
        return State(state.R + g, state.V + g**2, state.k)

    def bounds(self, game: Game) -> list[Bound]:
        k = complexities_for(self.complexities, game)

        def allowed(s: Tally) -> Any:
            ln_t = log(s.round + 1)
            leading = sqrt(2 * s.memo) * (1 + sqrt(2 * (k + log(0.5 + ln_t))))
            return leading + 5 * np.logaddexp(0, k + log(1 + 2 * ln_t))

        formula = "l - s <= sqrt(2V) (1 + sqrt(2 (k + ln(1/2 + ln(T+1))))) + 5 ln(1 + e^k (1 + 2 ln(T+1)))"
        return [second_order_bound("Theorem 4", allowed, formula, "Koolen and van Erven 2015")]
