"""Theorem 9: the hierarchy's bound grows with the square root of the complexity, flat FPL's linearly."""

import attrs
import numpy as np

import arena

COMPLEXITIES = (1, 2, 4, 8, 16, 32, 64)


@attrs.frozen
class GoodExpert(arena.Adversary):
    """The expert of the given complexity has a mean loss that is `gap` below the others'."""

    complexity: int = 1
    gap: float = 0.8

    def move(self, state, view):
        means = 0.5 + np.where(np.array(COMPLEXITIES) == self.complexity, -0.5, 0.5) * self.gap
        return view.rng.bernoulli(means, view.game.experts)


flat = arena.master("fpl:tuning=general,label=flat")
hierarchies = [arena.master(f"hierarchy:{options}") for options in ("feed=actual", "rate=self-confident,feed=expected")]

scenario = arena.Scenario(
    question="From what complexity on does the hierarchy beat flat FPL?",
    masters=[attrs.evolve(master, complexities=COMPLEXITIES) for master in (flat, *hierarchies)],
    adversaries=GoodExpert(),
    experts=len(COMPLEXITIES),
    rounds=1500,
    replicas=300,
    sweep={"adversary.complexity": [1, 4, 16, 32]},
)
