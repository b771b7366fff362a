"""What the bandit learners share: totals of estimates, and the ways in which their guarantees are stated."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from arena.core.bounds import Bound, Formula, Theorem
from arena.core.game import Game
from arena.core.messages import SMALLEST_CHANCE, Feedback
from arena.core.rng import Rng
from arena.core.weighted import WeightedMaster
from arena.kernels.bandits import add_at
from arena.kernels.compiler import step
from arena.kernels.layout import Array, by_expert, picked, zeros

DEFAULT_DELTA = 0.05
SURVEY = "Bubeck and Cesa-Bianchi 2012"


@attrs.frozen
class OnEstimates(WeightedMaster):
    """A master whose state is a total for each arm."""

    def init(self, game: Game, rng: Rng) -> Any:
        return zeros(rng.replicas, game.experts)

    def refusal(self, game: Game) -> str | None:
        return super().refusal(game) if self.randomised else "it learns from its draw, so it cannot play its weights"


@step
def weight_of_choice(feedback: Feedback) -> Array:
    """As it was at the draw, however late the feedback comes."""
    return np.maximum(picked(feedback.weights, feedback.choice), SMALLEST_CHANCE)


@step
def plus_at_choice(totals: Array, feedback: Feedback, amounts: Array) -> Array:
    """It may change the totals in place."""
    added = by_expert(totals)
    add_at(added, feedback.choice, amounts)
    return added.T


def on_pseudo_regret(name: str, allowed: Formula, formula: str, source: str) -> list[Bound]:
    """A bound for every sequence of losses is one on the mean regret too, but only against an oblivious adversary."""
    shared: dict[str, Any] = {"source": source, "kind": "mean", "survives": {"hidden-draws"}}
    return [
        Theorem(name, allowed, f"max_i E[u - s_i] <= {formula}", metric="pseudo-regret", **shared),
        Theorem(f"{name}, mean regret", allowed, f"E[u - min s] <= {formula}", against="oblivious", **shared),
    ]


def deltas_of(game: Game) -> Iterator[float]:
    return iter(game.deltas or (DEFAULT_DELTA,))


def on_the_tail(name: str, allowed: float, formula: str, source: str, delta: float) -> Bound:
    return Theorem(name, lambda tally: allowed, f"u - min s <= {formula}", source, kind="tail", delta=delta)
