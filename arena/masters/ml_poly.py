"""ML-Poly (Gaillard, Stoltz and van Erven 2014, Theorem 5).

    w_i ~ max(R_i, 0) / (B + V_i),    equal weights if all are 0

The paper has B = 1. opera takes the largest g^2 seen so far, which frees the rule of units and of a range.

>>> import arena
>>> result = arena.run(masters="ml-poly", adversaries="alternating", rounds=6, replicas=1)
>>> round(result.replicas["expected_loss"][0], 6)
3.89146
"""

from typing import Any, Literal, NamedTuple

import attrs
import numpy as np

from arena.core.bounds import Bound
from arena.core.game import Game
from arena.core.messages import Feedback, Turn
from arena.core.rng import Rng
from arena.core.steps import Steps
from arena.core.weighted import WeightedMaster, normalise
from arena.kernels.compiler import kernel, step
from arena.kernels.layout import Array, zeros
from arena.masters.second_order import NO_BOUND, second_order_bound

TINY = np.finfo(float).tiny


class State(NamedTuple):
    R: Array
    V: Array
    B: Array


@kernel
def _mass(R: Array, V: Array, B: Array) -> Array:
    """An R that is positive only by rounding counts as 0, or it could take all the weight."""
    mass = np.empty_like(R)
    for i in range(R.shape[1]):
        for r in range(len(R)):
            mass[r, i] = R[r, i] / (B[r, 0] + V[r, i]) if R[r, i] > 1e-9 * np.sqrt(B[r, 0] + V[r, i]) else 0.0
    return mass


@kernel
def _advanced(R: Array, V: Array, B: Array, own: Array, losses: Array) -> tuple[Array, Array, Array]:
    """On scaled losses g^2 is at most 1, so the published form keeps B = 1."""
    later_R, later_V, later_B = np.empty_like(R), np.empty_like(V), B.copy()
    for i in range(R.shape[1]):
        for r in range(len(R)):
            g = own[r] - losses[r, i]
            later_R[r, i], later_V[r, i] = R[r, i] + g, V[r, i] + g * g
            later_B[r, 0] = max(later_B[r, 0], g * g) + 0.0
    return later_R, later_V, later_B


@step
def weights(_: Any, state: State, turn: Turn) -> Array:
    return normalise(_mass(state.R, state.V, state.B), turn.awake)


@step
def update(_: Any, state: State, feedback: Feedback) -> State:
    return State(*_advanced(state.R, state.V, state.B, feedback.own, feedback.losses))


@attrs.frozen
class MLPoly(WeightedMaster):
    """Polynomial weights with a rate for each expert. opera's form needs no range and no tuning."""

    form: Literal["auto", "published", "opera"] = "auto"
    """auto is the published form where the losses have a range, and opera's where they have none."""

    takes_infinite_losses = False

    def needs_range(self) -> bool:
        return self.form == "published"

    def is_published(self, game: Game) -> bool:
        return self.form != "opera" and game.bounded

    def init(self, game: Game, rng: Rng) -> State:
        start = zeros(rng.replicas, game.experts)
        return State(start, start, zeros(rng.replicas, 1) + (1 if self.is_published(game) else TINY))

    def steps(self, game: Game) -> Steps:
        return Steps((), weights, update)

    def admit(self, state: State, newcomers: int) -> State:
        room = ((0, 0), (0, newcomers))
        return State(np.pad(state.R, room), np.pad(state.V, room), state.B)

    def bounds(self, game: Game) -> list[Bound]:
        return [
            second_order_bound(
                "Theorem 5",
                lambda s: np.sqrt(s.experts * (1 + np.log1p(s.round)) * (1 + s.memo)),
                "l - s <= sqrt(n (1 + ln(1 + T)) (1 + V))",
                "Gaillard, Stoltz and van Erven 2014",
                unmet=None if self.is_published(game) else NO_BOUND,
            )
        ]
