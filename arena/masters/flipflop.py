"""FlipFlop (de Rooij, van Erven, Grunwald and Koolen, JMLR 15, 2014).

It follows the leader (flip) until Delta_flip > (phi / alpha) Delta_flop, then plays AdaHedge (flop) until
Delta_flop > alpha Delta_flip. Each regime sums its own gaps; both use the losses of all rounds.

>>> import arena
>>> result = arena.run(masters="flipflop", adversaries="alternating", rounds=6, replicas=1)
>>> round(result.replicas["expected_loss"][0], 6)
4.543782
"""

from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy import sqrt

from arena.core.bounds import Bound, Tally, Theorem, only_if_tuned
from arena.core.component import between, positive
from arena.core.game import Game
from arena.core.messages import Feedback, Turn
from arena.core.rng import Rng
from arena.core.steps import Steps
from arena.core.weighted import WeightedMaster, normalise
from arena.kernels.compiler import step
from arena.kernels.layout import Array, zeros
from arena.masters.adahedge import PAPER, gap, loss_variation, odds_at
from arena.masters.ftl import leaders

PHI = 2.37  # The paper's phi, which is tuned with alpha for the bounds.
ALPHA = 1.243  # The paper's alpha.


class State(NamedTuple):
    totals: Array
    flip_gaps: Array
    flop_gaps: Array
    flopping: Array


@step
def temperature(state: State, game: Game) -> Array:
    return state.flopping * state.flop_gaps / game.log_experts


@step
def weights(_: Any, state: State, turn: Turn) -> Array:
    return normalise(odds_at(temperature(state, turn.game), state.totals, turn.awake), turn.awake)


@step
def learn(parameters: tuple[float, float], state: State, feedback: Feedback) -> State:
    phi, alpha = parameters
    added = gap(temperature(state, feedback.game), state.totals, feedback)
    flip, flop = state.flip_gaps + added * ~state.flopping, state.flop_gaps + added * state.flopping
    flopping = np.where(state.flopping, flop <= alpha * flip, flip > phi / alpha * flop)
    return State(state.totals + feedback.losses, flip, flop, flopping)


@attrs.frozen
class FlipFlop(WeightedMaster):
    """Alternates Follow the Leader and AdaHedge, and is nearly as good as the better of them."""

    phi: float | None = attrs.field(default=None, validator=between(1, ends="(]"), kw_only=True)
    """In place of 2.37."""
    alpha: float | None = attrs.field(default=None, validator=positive, kw_only=True)
    """In place of 1.243."""
    takes_infinite_losses = False

    def needs_range(self) -> bool:
        return False

    def init(self, game: Game, rng: Rng) -> State:
        column = zeros(rng.replicas, 1)
        return State(zeros(rng.replicas, game.experts), column, column, column > 0)

    def steps(self, game: Game) -> Steps:
        return Steps((float(self.phi or PHI), float(self.alpha or ALPHA)), weights, learn)

    def bounds(self, game: Game) -> list[Bound]:
        ln_n = game.log_experts

        def add_leaders_loss(memo: Any, s: Tally) -> tuple[Array, Array]:
            loss, before = memo or (0, 1 / s.experts)
            now = normalise(leaders(s.totals))
            return s.running_sum(loss, (s.previous(before, now) * s.last.losses).sum(axis=1, keepdims=True)), now

        theorems = [
            Theorem(
                "Worst case",
                lambda s: 5.64 * sqrt(loss_variation(s) * ln_n) + 35.53 * ln_n + 7.78 * sqrt(ln_n) + 7.54,
                "l - s <= 5.64 sqrt(Q ln n) + 35.53 ln n + 7.78 sqrt(ln n) + 7.54",
                PAPER,
                takes_stretches=True,
            ),
            Theorem(
                "Against the leader",
                lambda s: 5.64 * (s.memo[0] - s.best) + 4.64,
                "l - s <= 5.64 (regret of FTL) + 4.64",
                PAPER,
                fold=add_leaders_loss,
                takes_stretches=True,
            ),
        ]
        return only_if_tuned(theorems, phi=self.phi, alpha=self.alpha)
