"""Losses on which a bandit must switch often to learn (Dekel, Ding, Koren and Peres 2014).

    W_t = W_(t AND (t - 1)) + Normal(0, sigma^2),    sigma = 1 / (9 log2 T)

If a switch costs 1, every bandit learner's regret is at least n^(1/3) T^(2/3) / (100 log2 T).
"""

import math
from typing import NamedTuple

import numpy as np

import arena


class State(NamedTuple):
    is_best: arena.Array
    steps: arena.Array
    """For each bit that is set in the coming round's number, a standard normal step."""


class MultiScaleWalk(arena.Adversary):
    """Every arm loses W_t + 1/2, and one, drawn for each game, sigma (n / T)^(1/3) less; all within [0, 1]."""

    def init(self, game: arena.Game, rng: arena.Rng) -> State:
        return State(arena.chosen(rng.integers(game.experts), game.experts), rng.normal(1))

    def move(self, state: State, view: arena.View) -> arena.Array:
        game = view.game
        sigma, advantage = 1 / (9 * math.log2(max(2, game.rounds))), (game.experts / game.rounds) ** (1 / 3)
        return (0.5 + sigma * (state.steps.sum(axis=1, keepdims=True) - state.is_best * advantage)).clip(0, 1)

    def update(self, state: State, reveal: arena.Reveal) -> State:
        kept = (reveal.round + 1).bit_count() - 1
        return State(state.is_best, np.hstack([state.steps[:, :kept], reveal.rng.normal(1)]))
