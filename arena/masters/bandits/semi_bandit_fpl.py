"""FPL with geometric resampling on a set of 0/1 vectors (Neu and Bartok 2016): play the arg-min of eta S - q.

The vectors have n coordinates and at most k ones. K_j counts fresh draws until one uses the played coordinate j again,
up to M, and e_j = K_j times that coordinate's loss. With h = 1 + ln(n / k),

    eta = sqrt(h / (2 n T)),    M = ceil(sqrt(n T / (2 h)) / (e k))

>>> import arena
>>> game = {"adversaries": "small-gap", "decisions": "grid", "feedback": "bandit", "rounds": 50, "replicas": 100}
>>> arena.run(masters="semi-bandit-fpl", **game).verdicts["verdict"][0]
'holds'
"""

import math

import attrs
import numpy as np

from arena.core.bounds import Bound, Theorem, only_if_tuned
from arena.core.component import between, positive
from arena.core.game import Game
from arena.core.messages import Decision, Feedback, Turn
from arena.core.players import Master
from arena.core.rng import Rng
from arena.core.validation import require
from arena.kernels.layout import Array, zeros
from arena.masters.bandits.bandit_fpl import resampling_tuning


@attrs.frozen
class SemiBanditFPL(Master):
    """FPL for shortest paths and other sets of 0/1 vectors, from the losses of the coordinates that it used."""

    eta: float | None = attrs.field(default=None, validator=positive, kw_only=True)
    """The rate, in place of the tuned one."""
    cap: int | None = attrs.field(default=None, validator=between(1), kw_only=True)
    """M, in place of its tuned value."""
    plays_vectors = True
    needs_horizon = True

    def refusal(self, game: Game) -> str | None:
        if not game.feedback.shows_own_loss and game.hides_losses:
            return "it needs the losses of the coordinates that it used"
        if game.loss_range != (0, 1):
            return "it needs losses in [0, 1]"
        is_usable = game.decisions is not None and game.decisions.nonnegative
        return None if is_usable else "it needs 0/1 vectors, in a decision set declared nonnegative"

    def init(self, game: Game, rng: Rng) -> Array:
        return zeros(rng.replicas, game.experts)

    def decide(self, totals: Array, turn: Turn) -> Decision:
        eta = self.eta or resampling_tuning(turn.game, _ones(turn.game))[1]
        vector = turn.game.decision_set.cheapest(eta * totals - turn.rng.exponential(turn.game.experts))
        require((vector == 0) | (vector == 1), vector, "coordinate", "0 or 1")
        return Decision(vector=vector, notes={"costs": eta * totals, "played": vector > 0})

    def update(self, totals: Array, feedback: Feedback) -> Array:
        game, costs, waiting = feedback.game, feedback.notes["costs"], feedback.notes["played"].copy()
        counts, (*_, most) = waiting.astype(float), resampling_tuning(game, _ones(game))
        for _ in range((self.cap or most) - 1):  # A count of M does not depend on the last draw.
            rows = np.flatnonzero(waiting.any(axis=1))
            if not rows.size:
                break
            perturbed = costs[rows] - feedback.rng.exponential(game.experts)[rows]
            waiting[rows] &= game.decision_set.cheapest(perturbed) == 0
            counts += waiting
        return totals + counts * feedback.seen_losses

    def bounds(self, game: Game) -> list[Bound]:
        k = _ones(game)
        h, *_ = resampling_tuning(game, k)
        allowed, formula = 3 * k * math.sqrt(2 * game.experts * game.rounds * h), "3 k sqrt(2 n T (1 + ln(n / k)))"
        text, source = f"E[u - min s] <= {formula}", "Neu and Bartok 2016, Theorem 1"
        theorem = Theorem("Semi-bandit FPL", lambda tally: allowed, text, source, kind="mean", against="oblivious")
        return only_if_tuned([theorem], eta=self.eta, cap=self.cap)


def _ones(game: Game) -> float:
    return min(game.decision_set.max_loss, game.experts)
