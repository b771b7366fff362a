"""Theorem 9: the hierarchy's bound grows with the square root of the complexity, flat FPL's linearly."""

import attrs
import numpy as np

import arena

COMPLEXITIES = (1, 2, 4, 8, 16, 32, 64)


@attrs.frozen
class GoodExpert(arena.Adversary):
    """The expert of the given complexity has mean loss 0.1, and the others 0.9."""

    complexity: int = 1

    def move(self, state, view):
        return view.rng.bernoulli(np.where(np.array(COMPLEXITIES) == self.complexity, 0.1, 0.9), view.game.experts)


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
