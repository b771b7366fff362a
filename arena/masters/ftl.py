"""Follow the Leader: equal weight on the experts with the least loss so far.

Its regret is at most the number of rounds in which a leader loses the lead (de Rooij et al. 2014).

>>> import arena
>>> arena.run(masters="ftl", adversaries="alternating", rounds=6, replicas=1).replicas["expected_loss"][0]
5.25
"""

from typing import Any

import numpy as np

from arena.core.bounds import Bound, Tally, Theorem
from arena.core.game import Game
from arena.core.messages import Turn
from arena.core.weighted import TotalsMaster, normalise
from arena.kernels.layout import Array

TIE = 1e-13
"""Totals this close, relative to their size, differ by rounding only."""


def leaders(totals: Array, awake: Array | None = None) -> Array:
    size = np.where(np.isfinite(totals), abs(totals), 0).max(axis=1, keepdims=True)
    totals = totals if awake is None else np.where(awake, totals, np.inf)
    return totals <= totals.min(axis=1, keepdims=True) + TIE * size


class FTL(TotalsMaster):
    """Follow the Leader: no perturbation, and no protection."""

    def needs_range(self) -> bool:
        return False

    def weights(self, state: Array, turn: Turn) -> Array:
        return normalise(leaders(state, turn.awake), turn.awake)

    def symmetries(self, game: Game) -> list[str]:
        return ["shift", "permutation"]

    def bounds(self, game: Game) -> list[Bound]:
        def count_changes(memo: Any, s: Tally) -> tuple[Any, Array]:
            changes, before = memo or (0, True)
            now = leaders(s.totals)
            return changes + (before & ~now).any(axis=1, keepdims=True), now

        formula = "l - s <= rounds in which a leader loses the lead"
        return [Theorem("Leader changes", lambda s: s.memo[0], formula, "de Rooij et al. 2014", fold=count_changes)]
