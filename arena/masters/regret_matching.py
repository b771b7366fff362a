"""Regret matching (Hart and Mas-Colell 2000) and its plus form (Tammelin 2014). g is a round's regret on each expert.

    plain  R_i <- R_i + g_i,           w ~ max(R_i, 0)
    plus   R_i <- max(R_i + g_i, 0),   w ~ R_i

The weights are equal where no R_i is positive.

>>> import arena
>>> result = arena.run(game="biased-pennies", players=["regret-matching-plus"] * 2, rounds=100, replicas=1)
>>> round(result.summary["matches"][0]["gaps"]["duality"]["mean"], 9)
0.025527774
"""

from typing import Any

import numpy as np

from arena.core.bounds import Bound, Tally, Theorem
from arena.core.game import Game
from arena.core.messages import Feedback, Turn
from arena.core.rng import Rng
from arena.core.steps import Steps
from arena.core.weighted import WeightedMaster, normalise
from arena.kernels.compiler import step
from arena.kernels.layout import Array, zeros


@step
def weights(_: Any, regrets: Array, turn: Turn) -> Array:
    return normalise(np.maximum(regrets, 0), turn.awake)


@step
def add_regrets(_: Any, regrets: Array, feedback: Feedback) -> Array:
    return regrets + feedback.regrets


@step
def add_regrets_and_forget(_: Any, regrets: Array, feedback: Feedback) -> Array:
    return np.maximum(regrets + feedback.regrets, 0)


class RegretMatching(WeightedMaster):
    """Weights in proportion to the positive regrets. It has nothing to tune, and is free of scale."""

    takes_infinite_losses = False

    def needs_range(self) -> bool:
        return False

    def init(self, game: Game, rng: Rng) -> Array:
        return zeros(rng.replicas, game.experts)

    def steps(self, game: Game) -> Steps:
        return Steps((), weights, add_regrets)

    def bounds(self, game: Game) -> list[Bound]:
        return [Theorem("Regret matching", _allowed, "l - s <= sqrt((n - 1) T)", "derived", takes_stretches=True)]


class RegretMatchingPlus(RegretMatching):
    """Regret matching that forgets negative regrets, so that its regret is small on every interval."""

    def steps(self, game: Game) -> Steps:
        return Steps((), weights, add_regrets_and_forget)

    def bounds(self, game: Game) -> list[Bound]:
        formula = "interval regret <= sqrt((n - 1) T)"
        interval = Theorem("On every interval", _allowed, formula, "derived", metric="interval", takes_stretches=True)
        return [*super().bounds(game), interval]


def _allowed(tally: Tally) -> Any:
    return np.sqrt((tally.experts - 1) * tally.round)
