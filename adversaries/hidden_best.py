"""The lower bound for bandits (Auer, Cesa-Bianchi, Freund and Schapire 2002, Theorem 5.1).

For T >= n, every bandit learner has a mean regret of at least sqrt(n T) / 20.
"""

import math

import numpy as np

import arena


class HiddenBest(arena.Adversary):
    """Fair coins, except that one arm, drawn for each game, loses with probability 1/2 - sqrt(n / T) / 4."""

    takes_stretches = True

    def init(self, game: arena.Game, rng: arena.Rng) -> arena.Array:
        gap = min(1, math.sqrt(game.experts / game.rounds)) / 4
        return 0.5 - gap * arena.chosen(rng.integers(game.experts), game.experts)

    def move(self, means: arena.Array, view: arena.View) -> arena.Array:
        rounds = view.rng.replicas // len(means)
        return view.rng.bernoulli(np.tile(means.T, rounds).T, view.game.experts)
