"""The random losses behind the minimax lower bound. Against them every master has the same mean regret."""

import numpy as np

import arena


class FairCoins(arena.Adversary):
    """In each pair of experts a fair coin picks the loser. With two experts this attains the minimax regret."""

    takes_stretches = True

    def move(self, state: None, view: arena.View) -> arena.Array:
        experts = np.arange(view.game.experts)
        return view.rng.bernoulli(0.5, (len(experts) + 1) // 2)[:, experts // 2] ^ (experts % 2 == 1)
