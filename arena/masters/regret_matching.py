"""Regret matching (Hart and Mas-Colell 2000) and its plus form (Tammelin 2014). g is a round's regret on each expert.

    plain  R_i <- R_i + g_i,           w ~ max(R_i, 0)
    plus   R_i <- max(R_i + g_i, 0),   w ~ R_i

The weights are equal where no R_i is positive.

>>> import arena
>>> result = arena.run(game="biased-pennies", players=["regret-matching-plus"] * 2, rounds=100, replicas=1)
>>> round(result.summary["matches"][0]["gaps"]["duality"]["mean"], 9)
0.025527774
"""

import math

from arena.core.bounds import Bound, Tally, Theorem
from arena.core.game import Game
from arena.core.messages import Feedback, Turn
from arena.core.rng import Rng
from arena.core.weighted import WeightedMaster, normalise
from arena.kernels.layout import Array, zeros


class RegretMatching(WeightedMaster):
    """Weights in proportion to the positive regrets. It has nothing to tune, and is free of scale."""

    takes_infinite_losses = False

    def needs_range(self) -> bool:
        return False

    def init(self, game: Game, rng: Rng) -> Array:
        return zeros(rng.replicas, game.experts)

    def weights(self, regrets: Array, turn: Turn) -> Array:
        return normalise(regrets.clip(min=0), turn.awake)

    def update(self, regrets: Array, feedback: Feedback) -> Array:
        return regrets + feedback.regrets

    def bounds(self, game: Game) -> list[Bound]:
        return [Theorem("Regret matching", _allowed, "l - s <= sqrt((n - 1) T)", "derived")]


class RegretMatchingPlus(RegretMatching):
    """Regret matching that forgets negative regrets, so that its regret is small on every interval."""

    def update(self, regrets: Array, feedback: Feedback) -> Array:
        return (regrets + feedback.regrets).clip(min=0)

    def bounds(self, game: Game) -> list[Bound]:
        formula = "interval regret <= sqrt((n - 1) T)"
        return [*super().bounds(game), Theorem("On every interval", _allowed, formula, "derived", metric="interval")]


def _allowed(tally: Tally) -> float:
    return math.sqrt((tally.experts - 1) * tally.round)
