"""The optimal adversary for a known horizon. It needs no sight of the master.

It draws one of the solved game's moves, and then forgives a loss with the probability that gives all experts the same
mean loss. That never lowers the regret to come. So every master's mean regret is exactly the minimax regret.
"""

import numpy as np

import arena


class Minimax(arena.Adversary):
    """Random losses of 0 and 1 against which every master's mean regret is the minimax regret."""

    def refusal(self, game: arena.Game) -> str | None:
        return arena.OptimalPlay.refusal(game.experts, game.rounds)

    def footprint(self, game: arena.Game) -> int:
        return 3 * game.experts**2

    def init(self, game: arena.Game, rng: arena.Rng) -> arena.Array:
        return arena.zeros(rng.replicas, game.experts)

    def move(self, totals: arena.Array, view: arena.View) -> arena.Array:
        game, rng = view.game, view.rng
        moves, chances = arena.OptimalPlay(game.experts, game.rounds).mixture(view.round, totals)
        means = (chances[:, :, None] * moves).sum(axis=1)
        is_kept = rng.uniform(game.experts) * means < means.min(axis=1, keepdims=True)
        return moves[np.arange(len(moves)), rng.choice(chances)] * is_kept

    def update(self, totals: arena.Array, reveal: arena.Reveal) -> arena.Array:
        return totals + reveal.move
