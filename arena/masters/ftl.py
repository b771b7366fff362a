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
from arena.core.steps import Steps
from arena.core.weighted import TotalsMaster, if_awake, normalise
from arena.kernels.compiler import step
from arena.kernels.layout import Array, least

TIE = 1e-13
"""Totals this close, relative to their size, differ by rounding only."""


@step
def leaders(totals: Array, awake: Array | None = None) -> Array:
    """Return a mask of the awake experts with the least total."""
    size = np.where(np.isfinite(totals), abs(totals), 0).max(axis=1, keepdims=True)
    usable = if_awake(totals, awake, np.inf)
    return usable <= least(usable) + TIE * size


@step
def weights(_: Any, totals: Array, turn: Turn) -> Array:
    return normalise(leaders(totals, turn.awake), turn.awake)


class FTL(TotalsMaster):
    """Follow the Leader: no perturbation, and no protection."""

    def needs_range(self) -> bool:
        return False

    def steps(self, game: Game) -> Steps:
        return Steps((), weights)

    def symmetries(self, game: Game) -> list[str]:
        return ["shift", "permutation"]

    def bounds(self, game: Game) -> list[Bound]:
        def count_changes(memo: Any, s: Tally) -> tuple[Any, Array]:
            changes, before = memo or (0, True)
            now = leaders(s.totals)
            return s.running_sum(changes, (s.previous(before, now) & ~now).any(axis=1, keepdims=True)), now

        formula = "l - s <= rounds in which a leader loses the lead"
        source = "de Rooij et al. 2014"
        return [
            Theorem("Leader changes", lambda s: s.memo[0], formula, source, fold=count_changes, takes_stretches=True)
        ]
