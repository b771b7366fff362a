"""An adversary that reads the master's weights."""

import attrs
import numpy as np

import arena

FEW_EXPERTS = 40  # Up to so many, comparing every pair is faster than sorting.


@arena.kernel
def heaviest(weights: arena.Array, count: int) -> arena.Array:
    """Return 1 for the `count` largest weights of each row, the lowest numbers on a tie, and 0 for the others."""
    replicas, experts = weights.shape
    ranks = np.zeros((experts, replicas)).T
    if experts > FEW_EXPERTS:
        for r in range(replicas):
            for rank, i in enumerate(np.argsort(-weights[r], kind="mergesort")):
                ranks[r, i] = rank
    else:
        for i in range(experts):
            for j in range(experts):
                for r in range(replicas):
                    ranks[r, i] += weights[r, j] >= weights[r, i] if j < i else weights[r, j] > weights[r, i]
    return 1.0 * (ranks < count)


@arena.step
def hit_the_heaviest(count: int, state: None, view: arena.View) -> arena.Array:
    return heaviest(view.weights, count)


@attrs.frozen
class Greedy(arena.Adversary):
    """The `count` heaviest experts lose 1; by default half of them."""

    count: int | None = attrs.field(default=None, validator=arena.between(1))
    sight = "informed"

    def steps(self, game: arena.Game) -> arena.Steps:
        return arena.Steps(self.count or max(1, game.experts // 2), hit_the_heaviest)
