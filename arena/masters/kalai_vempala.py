"""FPL on a general decision set (Kalai and Vempala 2005, Theorem 1.1): play M(s(<t) + p).

M is the set's arg-min, m its dimension, D its diameter, B its largest loss, and A bounds |s_t|_1.
The losses may be signed, except for the multiplicative variant.

    additive        p uniform on [0, 1 / e]
    anytime         p uniform on [0, sqrt(t) / e]
    multiplicative  p Laplace with scale 2 A / e

>>> import arena
>>> result = arena.run(masters="kalai-vempala", adversaries="bernoulli", decisions="grid", replicas=50)
>>> result.verdicts["verdict"][0]
'holds'
"""

import math
from typing import Literal

import attrs
import numpy as np

from arena.core.bounds import Bound, Theorem
from arena.core.component import between
from arena.core.game import Game
from arena.core.messages import Decision, Feedback, Turn
from arena.core.players import Master
from arena.core.rng import Rng
from arena.kernels.layout import Array, zeros


@attrs.frozen
class KalaiVempala(Master):
    """FPL over a decision set that is known through its arg-min, such as paths in a graph."""

    variant: Literal["additive", "anytime", "multiplicative"] = "additive"
    epsilon: float | None = attrs.field(default=None, validator=between(0, 1, "(]"))
    """By default the value that minimises the bound."""
    plays_vectors = True

    def refusal(self, game: Game) -> str | None:
        if self.variant == "multiplicative" and not (game.decisions and game.decision_set.nonnegative):
            return "the multiplicative variant needs a decision set declared nonnegative"
        if game.loss_range is None:
            return "it is tuned to the range of the losses, and these have none"
        if self.variant == "multiplicative" and game.loss_range != (0, 1):
            return "the multiplicative variant needs losses in [0, 1]"
        return None

    def constants(self, game: Game) -> tuple[float, float, float, float]:
        """A, B, D and e."""
        A, B = game.experts * max(map(abs, game.seen_range)), game.decision_set.largest_loss(game.seen_range)
        D, T = game.decision_set.diameter, game.rounds
        squared = {
            "additive": D / (B * A * T),
            "anytime": D / (2 * B * A),
            "multiplicative": 4 * A * D * (1 + math.log(game.experts)) / (B * T),
        }
        return A, B, D, self.epsilon or min(1.0, math.sqrt(squared[self.variant]))

    def init(self, game: Game, rng: Rng) -> Array:
        return zeros(rng.replicas, game.experts)

    def decide(self, state: Array, turn: Turn) -> Decision:
        m, (A, _, _, e) = turn.game.experts, self.constants(turn.game)
        if self.variant == "multiplicative":
            noise = (turn.rng.exponential(m) - turn.rng.exponential(m)) * 2 * A / e
        else:
            noise = turn.rng.uniform(m) * (math.sqrt(turn.round) if self.variant == "anytime" else 1) / e
        return Decision(vector=turn.game.decision_set.cheapest(state + noise))

    def update(self, state: Array, feedback: Feedback) -> Array:
        return state + feedback.losses

    def bounds(self, game: Game) -> list[Bound]:
        A, B, D, e = self.constants(game)
        formula, allowed = {
            "additive": ("e B A T + D / e", lambda s: e * B * A * s.round + D / e),
            "anytime": ("(2 e B A + D / e) sqrt(T)", lambda s: (2 * e * B * A + D / e) * np.sqrt(s.round)),
            "multiplicative": (
                "e s + 4 A D (1 + ln m) / e",
                lambda s: e * s.best + 4 * A * D * (1 + math.log(game.experts)) / e,
            ),
        }[self.variant]
        name = f"Theorem 1.1, {self.variant}"
        return [Theorem(name, allowed, f"E[u - min s] <= {formula}", "Kalai and Vempala 2005", kind="mean")]
