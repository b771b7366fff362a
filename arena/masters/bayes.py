"""The Bayes mixture: w_i ~ exp(-k_i - s_i) under the log loss, and p = sum w_i x_i.

Its total loss is exactly -ln(sum exp(-k_i - s_i) / sum exp(-k_i)).

>>> import arena
>>> game = dict(adversaries="markov-source", experts=["markov:order=0", "markov"], loss="log", replicas=3)
>>> arena.run(masters="bayes", **game).verdicts.select("name", "verdict").rows()
[('Mixability', 'holds'), ('Exact identity', 'holds')]
"""

from typing import Any, Literal

import attrs
import numpy as np

from arena.core.bounds import Bound, Tally, Theorem
from arena.core.component import as_tuple
from arena.core.game import Game
from arena.core.losses import Log
from arena.core.messages import Turn
from arena.core.weighted import Complexities, TotalsMaster, collapse, complexities_for, normalise, odds
from arena.kernels.layout import Array

FLOOR = 1e-300
"""The least weight of an expert that is not ruled out, so that underflow never costs an infinite loss."""


@attrs.frozen
class Bayes(TotalsMaster):
    """The posterior mean of the experts' probabilities, under the log loss."""

    complexities: Complexities = attrs.field(default=None, converter=as_tuple)
    play: Literal["weights"] = attrs.field(default="weights", init=False)

    def refusal(self, game: Game) -> str | None:
        return None if isinstance(game.loss, Log) else "it needs the log loss"

    def weights(self, state: Array, turn: Turn) -> Array:
        posterior = odds(state, 1.0, complexities_for(self.complexities, turn.game), turn.awake)
        return normalise(np.maximum(posterior, FLOOR * np.isfinite(state)), turn.awake)

    def bounds(self, game: Game) -> list[Bound]:
        k = complexities_for(self.complexities, game)

        def discrepancy(s: Tally) -> Any:
            evidence = np.logaddexp.reduce(-k - s.totals, axis=1, keepdims=True) - np.logaddexp.reduce(-k)
            with np.errstate(invalid="ignore"):
                return np.where(s.memo | (s.expected == -evidence), 0, abs(s.expected + evidence))

        def floor_mattered(before: Any, s: Tally) -> Any:
            return np.logical_or(before, s.last.own[:, None] > -np.log(FLOOR) - 30)

        return [
            Theorem("Mixability", lambda s: collapse(k), "l - s <= k", "Vovk 1998", survives={"unbounded"}),
            Theorem(
                "Exact identity",
                lambda s: 0,
                "l = -ln(sum exp(-k - s) / sum exp(-k))",
                "Bayes' rule",
                observed=discrepancy,
                fold=floor_mattered,
                survives={"unbounded"},
            ),
        ]
