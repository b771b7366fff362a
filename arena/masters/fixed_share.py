"""Fixed Share (Herbster and Warmuth 1998), for when the best expert changes.

    v_i ~ w_i exp(-eta s_ti),    then    w_i = (1 - a) v_i + a (1 - v_i) / (n - 1)

With share=all, as in opera, w_i = (1 - alpha) v_i + alpha / n: the same rule at a = alpha (n - 1) / n.

>>> import arena
>>> result = arena.run(masters="fixed-share:switches=3", adversaries="switching", rounds=200, replicas=4)
>>> result.verdicts.select("name", "verdict").rows()
[('Best sequence with 3 switches', 'holds'), ('On every interval', 'holds')]
"""

import math
from typing import Any, Literal

import attrs
import numpy as np

from arena.core.bounds import Bound, Tally, Theorem
from arena.core.component import between, positive
from arena.core.game import Game
from arena.core.messages import Feedback, Turn
from arena.core.rng import Rng
from arena.core.steps import Steps
from arena.core.weighted import WeightedMaster, softmax
from arena.kernels.compiler import step
from arena.kernels.layout import Array, zeros
from arena.metrics.tracking import BestSequences


@step
def weights(parameters: tuple[float, float], log_weights: Array, turn: Turn) -> Array:
    return softmax(log_weights, turn.awake)


@step
def update(parameters: tuple[float, float], log_weights: Array, feedback: Feedback) -> Array:
    a, eta = parameters
    logits = log_weights - eta * feedback.losses
    if a == 0:
        return logits
    v = softmax(logits)
    return np.log((1 - a) * v + a * (1 - v) / (feedback.game.experts - 1))


@attrs.frozen
class FixedShare(WeightedMaster):
    """Hedge that shares out some weight in every round, and so tracks a sequence of experts."""

    switches: int = attrs.field(default=1, validator=between(0))
    """m: the switches that the comparison sequence may make, and that eta and alpha are tuned for."""
    eta: float | None = attrs.field(default=None, validator=positive)
    """Per unit of the game's own loss."""
    alpha: float | None = attrs.field(default=None, validator=between(0, 1, "[)"))
    share: Literal["others", "all"] = "others"
    tuning: Literal["switches", "interval"] = "switches"
    """interval tunes for the regret on every interval: a = 1 / T, and eta = sqrt(8 (1 + ln((n - 1) T)) / T)."""

    def needs_range(self) -> bool:
        return self.eta is None

    @property
    def needs_horizon(self) -> bool:
        return self.eta is None or self.alpha is None

    def footprint(self, game: Game) -> int:
        return 3 * (self.most_switches(game) + 1) * game.experts

    def most_switches(self, game: Game) -> int:
        return 0 if game.experts == 1 or self.alpha == 0 else min(self.switches, game.rounds - 1)

    def shared(self, game: Game) -> float:
        """a, the part of an expert's weight that goes to the others."""
        evenly = 1 - 1 / game.experts
        if self.alpha is None and self.tuning == "interval":
            return min(evenly, 1 / game.rounds)
        if self.alpha is None or game.experts == 1:
            return min(evenly, self.most_switches(game) / max(1, game.rounds - 1))
        return self.alpha * (evenly if self.share == "all" else 1)

    def code_length(self, game: Game, rounds: Any) -> Any:
        """C: minus the log prior of the least likely sequence with at most m switches."""
        a, m = self.shared(game), np.minimum(self.most_switches(game), rounds - 1)
        stay = -math.log1p(-a)
        switch = math.log((game.experts - 1) / a) if a else 0
        return game.log_experts + m * max(switch, stay) + (rounds - 1 - m) * stay

    def rate(self, game: Game) -> float:
        if self.eta is None and self.tuning == "interval":
            return math.sqrt(8 * (1 + math.log(max(1, game.experts - 1) * game.rounds)) / game.rounds)
        if self.eta is None:
            return math.sqrt(8 * self.code_length(game, game.rounds) / game.rounds)
        return self.eta * game.scale

    def init(self, game: Game, rng: Rng) -> Array:
        return zeros(rng.replicas, game.experts)

    def steps(self, game: Game) -> Steps:
        return Steps((float(self.shared(game)), float(self.rate(game))), weights, update)

    def bounds(self, game: Game) -> list[Bound]:
        m, eta = self.most_switches(game), self.rate(game)

        def extend(best: Any, s: Tally) -> BestSequences:
            sizes = s.replicas, m + 1, s.experts
            return (best or BestSequences.none(*sizes)).after(s.last.losses)

        return [
            Theorem(
                f"Best sequence with {m} switch{'' if m == 1 else 'es'}",
                lambda s: self.code_length(game, s.round) / eta + eta * s.round / 8,
                "l - (best sequence) <= (ln n + m ln((n-1)/a) - (T-1-m) ln(1-a)) / eta + eta T / 8",
                "Herbster and Warmuth 1998",
                observed=lambda s: s.expected - s.memo.least[:, None],
                fold=extend,
                takes_stretches=True,
            ),
            self._on_every_interval(game),
        ]

    def _on_every_interval(self, game: Game) -> Bound:
        a, eta, n = self.shared(game), self.rate(game), game.experts
        return Theorem(
            "On every interval",
            lambda s: (math.log((n - 1) / a) - (s.round - 1) * math.log1p(-a)) / eta + eta * s.round / 8,
            "interval regret <= (ln((n - 1) / a) - (T - 1) ln(1 - a)) / eta + eta T / 8",
            "derived",
            unmet=None if 0 < a <= 1 - 1 / n else "it needs a share above 0 and at most (n - 1) / n",
            metric="interval",
            takes_stretches=True,
        )
