"""Coin betting with the Krichevsky-Trofimov bettor (Orabona and Pal 2016). With g the round's regret on each expert:

    b_i = V_i G_i / (t + d),    w ~ max(b_i, 0),    h_i = g_i if b_i > 0, else max(g_i, 0)

and then G_i += h_i and V_i += h_i b_i, from G = 0 and V = 1. d is T / 2, or 0 for the anytime form.

>>> import arena
>>> arena.run(masters="coin-betting", adversaries="small-gap", experts=10, rounds=50, replicas=5).violated
False
"""

from functools import partial
from typing import Any, NamedTuple

import attrs
import numpy as np

from arena.core.bounds import Bound, Theorem
from arena.core.game import Game
from arena.core.messages import Feedback, Turn
from arena.core.rng import Rng
from arena.core.steps import Steps
from arena.core.weighted import WeightedMaster, normalise
from arena.kernels.compiler import step
from arena.kernels.layout import Array, zeros


class State(NamedTuple):
    gains: Array
    wealth: Array


@step
def weights(d: float, state: State, turn: Turn) -> Array:
    return normalise(np.maximum(state.wealth * state.gains, 0), turn.awake)


@step
def update(d: float, state: State, feedback: Feedback) -> State:
    g, bets = feedback.regrets, state.wealth * state.gains / (feedback.round + d)
    coins = np.where(bets > 0, g, np.maximum(g, 0))
    return State(state.gains + coins, state.wealth + coins * bets)


@attrs.frozen
class CoinBetting(WeightedMaster):
    """No learning rate, and a regret against the best eps-quantile of the experts that depends only on eps."""

    anytime: bool = False

    @property
    def needs_horizon(self) -> bool:
        return not self.anytime

    def init(self, game: Game, rng: Rng) -> State:
        return State(zeros(rng.replicas, game.experts), zeros(rng.replicas, game.experts) + 1)

    def steps(self, game: Game) -> Steps:
        return Steps(0.0 if self.anytime else game.rounds / 2, weights, update)

    def bounds(self, game: Game) -> list[Bound]:
        def allowed(round: int, eps: Any) -> Any:
            if self.anytime:
                return np.sqrt(2 * round * np.log(2 * np.sqrt(round) / eps))
            return np.sqrt(3 * game.rounds * (3 - np.log(eps)))

        formula = "sqrt(2 T ln(2 sqrt(T) / eps))" if self.anytime else "sqrt(3 T (3 + ln(1 / eps)))"
        source = "derived" if self.anytime else "Orabona and Pal 2016"
        shares = np.arange(game.experts, 0, -1)[None] / game.experts
        theorem = partial(Theorem, source=source, takes_stretches=True)
        return [
            theorem("Best expert", lambda s: allowed(s.round, 1 / s.experts), f"l - s <= {formula}, eps = 1/n"),
            theorem(
                "Median expert",
                lambda s: allowed(s.round, 0.5),
                f"quantile regret <= {formula}, eps = 1/2",
                metric="quantile:eps=0.5",
            ),
            theorem(
                "Every quantile",
                lambda s: allowed(s.round, shares),
                f"quantile regret <= {formula}, for every eps",
                observed=lambda s: np.sort(s.expected - s.totals, axis=1),
            ),
        ]
