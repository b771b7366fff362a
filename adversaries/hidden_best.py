"""The lower bound for bandits (Auer, Cesa-Bianchi, Freund and Schapire 2002, Theorem 5.1).

For T >= n, every bandit learner has a mean regret of at least sqrt(n T) / 20.
"""

import math

import arena


class HiddenBest(arena.Adversary):
    """Fair coins, except that one arm, drawn for each game, loses with probability 1/2 - sqrt(n / T) / 4."""

    def init(self, game: arena.Game, rng: arena.Rng) -> arena.Array:
        gap = min(1, math.sqrt(game.experts / game.rounds)) / 4
        return 0.5 - gap * arena.chosen(rng.integers(game.experts), game.experts)

    def move(self, means: arena.Array, view: arena.View) -> arena.Array:
        return view.rng.bernoulli(means, view.game.experts)
