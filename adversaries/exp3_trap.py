"""Losses on which Exp3 has a heavy tail (Lattimore and Szepesvari, Bandit Algorithms, Chapter 11).

The arms lose (0, a) until half-time, and then (1, 0). One unlucky draw of arm 1 crushes its weight for good. With
a = 0.342 and 4,000 rounds, static Exp3 then has a regret above 1,000 in one game of thirteen. With a = 0.341 that is
one game in 1,400.
"""

import math

import attrs
import numpy as np

import arena

from .alternating import ForTwoExperts

CRUSHED = 1e-6


@attrs.frozen
class Exp3Trap(ForTwoExperts):
    """The losses (0, a) until half-time, and then (1, 0)."""

    a: float = attrs.field(default=0.342, validator=arena.between(0, 1))
    natural_rounds = 4000
    takes_stretches = True

    def move(self, state: None, view: arena.View) -> arena.Array:
        is_late = view.round > view.game.rounds // 2
        return np.array([is_late, self.a * (1 - is_late)]).T


@arena.step
def spring_the_trap(a: float, odds: arena.Array, view: arena.View) -> arena.Array:
    if view.round <= view.game.rounds // 2:
        return a * arena.chosen(np.ones(len(odds), np.int64), 2)
    return 1.0 * arena.chosen(1 * (odds / (1 + odds) >= CRUSHED), 2)


@arena.step
def follow_exp3(a: float, odds: arena.Array, reveal: arena.Reveal) -> arena.Array:
    if reveal.round > reveal.game.rounds // 2:
        return odds
    estimate = a * (reveal.choice == 1) * (1 + 1 / odds.clip(min=1e-100))
    return odds * np.exp(-math.sqrt(math.log(2) / reveal.game.rounds) * estimate)


@attrs.frozen
class AdaptiveExp3Trap(ForTwoExperts):
    """The losses (0, a) until half-time. Then (1, 0) if the choices would have crushed Exp3's arm 1, else (0, 1)."""

    a: float = attrs.field(default=0.342, validator=arena.between(0, 1))
    natural_rounds = 4000
    sight = "adaptive"

    def init(self, game: arena.Game, rng: arena.Rng) -> arena.Array:
        """Static Exp3's odds on arm 1."""
        return np.ones(rng.replicas)

    def steps(self, game: arena.Game) -> arena.Steps:
        return arena.Steps(float(self.a), spring_the_trap, follow_exp3)
