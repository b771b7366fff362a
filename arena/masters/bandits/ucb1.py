"""UCB1 (Auer, Cesa-Bianchi and Fischer 2002): each arm once, and then

    I = argmin_i { mean loss of i - sqrt(alpha ln(t - 1) / pulls of i) },    with alpha = 2, and the lowest on a tie

While feedback is late, it takes turns among the arms of which it has heard nothing.

>>> import arena
>>> result = arena.run(masters="ucb1", adversaries=["bernoulli:p=[0.2,0.8]", "chaser"], feedback="bandit", rounds=200)
>>> result.verdicts["verdict"].to_list()
['holds', 'not-applicable']
"""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

from arena.core.bounds import Bound, Tally, Theorem
from arena.core.component import between
from arena.core.game import Game
from arena.core.messages import Feedback, Turn
from arena.core.players import Master
from arena.core.rng import Rng
from arena.core.steps import Steps
from arena.core.weighted import NEEDS_RANGE, if_awake, least_awake
from arena.kernels.compiler import kernel, step
from arena.kernels.layout import Array, by_expert, least, zeros
from arena.masters.bandits.estimates import plus_at_choice


class Pulls(NamedTuple):
    counts: Array
    losses: Array

    @classmethod
    def none(cls, game: Game, rng: Rng) -> "Pulls":
        return cls(zeros(rng.replicas, game.experts), zeros(rng.replicas, game.experts))


@step
def with_a_pull(pulls: Pulls, feedback: Feedback, loss: Array) -> Pulls:
    counts = plus_at_choice(pulls.counts, feedback, np.ones(len(loss)))
    return Pulls(counts, plus_at_choice(pulls.losses, feedback, loss))


@kernel
def lower_confidence_bounds(counts: Array, losses: Array, bonus: float) -> Array:
    bounds = np.empty_like(losses)
    for i in range(len(bounds)):
        for r in range(bounds.shape[1]):
            pulls = max(counts[i, r], 1.0)
            bounds[i, r] = losses[i, r] / pulls - math.sqrt(bonus / pulls)
    return bounds


@kernel
def put_an_unheard_arm_first(bounds: Array, counts: Array, is_unheard: Array, round: int) -> None:
    """While feedback is late, it takes turns among these arms: one step on for each pull that it still awaits."""
    for r in range(len(bounds)):
        arms = np.flatnonzero(is_unheard[r])
        if len(arms):
            awaited = round - 1 - int(counts[r].sum())
            bounds[r, arms[awaited % len(arms)]] = -np.inf


@step
def decide(alpha: float, pulls: Pulls, turn: Turn) -> Any:
    bonus = alpha * math.log(max(1, turn.round - 1))
    bounds = lower_confidence_bounds(by_expert(pulls.counts), by_expert(pulls.losses), bonus).T
    if least(pulls.counts).min() == 0:
        put_an_unheard_arm_first(bounds, pulls.counts, if_awake(pulls.counts == 0, turn.awake, False), turn.round)
    return None, (), least_awake(bounds, turn.awake)


@step
def update(alpha: float, pulls: Pulls, feedback: Feedback) -> Pulls:
    return with_a_pull(pulls, feedback, feedback.actual)


@attrs.frozen
class UCB1(Master):
    """A deterministic baseline for independent rounds with fixed means. An adversary can make its regret linear."""

    alpha: float = attrs.field(default=2.0, validator=between(0), kw_only=True)
    """How much it explores. Its bound needs at least 2."""
    randomised = False

    def refusal(self, game: Game) -> str | None:
        return None if game.bounded else NEEDS_RANGE

    def init(self, game: Game, rng: Rng) -> Pulls:
        return Pulls.none(game, rng)

    def steps(self, game: Game) -> Steps:
        return Steps(float(self.alpha), decide, update)

    def bounds(self, game: Game) -> list[Bound]:
        def allowed(tally: Tally) -> Any:
            gaps = tally.gaps[tally.gaps > 0]
            return (4 * self.alpha * math.log(tally.round) / gaps + (1 + math.pi**2 / 3) * gaps).sum()

        return [
            Theorem(
                "UCB1",
                allowed,
                f"max_i E[u - s_i] <= sum {4 * self.alpha:g} ln T / D_i + (1 + pi^2 / 3) D_i",
                "Auer, Cesa-Bianchi and Fischer 2002",
                kind="mean",
                metric="pseudo-regret",
                assumes="fixed-means",
                unmet=None if self.alpha >= 2 else "it needs an alpha of at least 2",
            )
        ]
