"""UCB1 (Auer, Cesa-Bianchi and Fischer 2002): each arm once, and then

    I = argmin_i { mean loss of i - sqrt(2 ln(t - 1) / pulls of i) },    the lowest on a tie

While feedback is late, it takes turns among the arms of which it has heard nothing.

>>> import arena
>>> result = arena.run(masters="ucb1", adversaries=["bernoulli:p=[0.2,0.8]", "chaser"], feedback="bandit", rounds=200)
>>> result.verdicts["verdict"].to_list()
['holds', 'not-applicable']
"""

import math
from typing import Any, NamedTuple

import numpy as np

from arena.core.bounds import Bound, Tally, Theorem
from arena.core.game import Game
from arena.core.messages import Decision, Feedback, Turn
from arena.core.players import Master
from arena.core.rng import Rng
from arena.core.weighted import NEEDS_RANGE
from arena.kernels.layout import Array, zeros
from arena.masters.bandits.estimates import plus_at_choice


class Pulls(NamedTuple):
    counts: Array
    losses: Array

    @classmethod
    def none(cls, game: Game, rng: Rng) -> "Pulls":
        return cls(zeros(rng.replicas, game.experts), zeros(rng.replicas, game.experts))

    def after(self, feedback: Feedback, loss: Array) -> "Pulls":
        return Pulls(
            plus_at_choice(self.counts, feedback, np.ones(len(loss))), plus_at_choice(self.losses, feedback, loss)
        )


def least_awake(scores: Array, turn: Turn) -> Decision:
    return Decision((scores if turn.awake is None else np.where(turn.awake, scores, np.inf)).argmin(axis=1))


class UCB1(Master):
    """A deterministic baseline for independent rounds with fixed means. An adversary can make its regret linear."""

    randomised = False

    def refusal(self, game: Game) -> str | None:
        return None if game.bounded else NEEDS_RANGE

    def init(self, game: Game, rng: Rng) -> Pulls:
        return Pulls.none(game, rng)

    def decide(self, pulls: Pulls, turn: Turn) -> Decision:
        counts = pulls.counts.clip(min=1)
        optimistic = pulls.losses / counts - np.sqrt(2 * math.log(max(1, turn.round - 1)) / counts)
        is_unheard = pulls.counts == 0
        if not is_unheard.any():
            return least_awake(optimistic, turn)
        if turn.awake is not None:
            is_unheard &= turn.awake
        # While feedback is late, it takes turns among these arms: one step on for each pull that it still awaits.
        awaited = turn.round - 1 - pulls.counts.sum(axis=1)
        place = awaited % is_unheard.sum(axis=1).clip(min=1)
        is_next = is_unheard & (is_unheard.cumsum(axis=1) == place[:, None] + 1)
        return least_awake(np.where(is_next, -np.inf, optimistic), turn)

    def update(self, pulls: Pulls, feedback: Feedback) -> Pulls:
        return pulls.after(feedback, feedback.actual)

    def bounds(self, game: Game) -> list[Bound]:
        def allowed(tally: Tally) -> Any:
            gaps = tally.gaps[tally.gaps > 0]
            return (8 * math.log(tally.round) / gaps + (1 + math.pi**2 / 3) * gaps).sum()

        formula, source = (
            "max_i E[u - s_i] <= sum 8 ln T / D_i + (1 + pi^2 / 3) D_i",
            "Auer, Cesa-Bianchi and Fischer 2002",
        )
        return [Theorem("UCB1", allowed, formula, source, kind="mean", metric="pseudo-regret", assumes="fixed-means")]
