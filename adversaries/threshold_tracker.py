"""An adversary that learns a perturbation which is drawn only once.

With two experts FPL picks expert 0 exactly when x_t = eta_t (s_0 - s_1) < q_0 - q_1. Each pick narrows an
interval around that threshold, and the adversary hits the expert that its midpoint predicts.
"""

import math
from typing import NamedTuple

import attrs
import numpy as np

import arena

from .alternating import ForTwoExperts


class State(NamedTuple):
    gap: arena.Array
    low: arena.Array
    high: arena.Array


@arena.step
def position(schedule: tuple[float, float], state: State, round: int) -> arena.Array:
    rate, power = schedule
    return rate / math.pow(round, power) * state.gap


@arena.step
def hit_the_expected(schedule: tuple[float, float], state: State, view: arena.View) -> arena.Array:
    expects_first = position(schedule, state, view.round) < (state.low + state.high) / 2
    return arena.chosen(1 - expects_first, 2)


@arena.step
def narrow(schedule: tuple[float, float], state: State, reveal: arena.Reveal) -> State:
    x = position(schedule, state, reveal.round)
    return State(
        state.gap + reveal.move[:, 0] - reveal.move[:, 1],
        np.where(reveal.choice == 0, np.maximum(state.low, x), state.low),
        np.where(reveal.choice == 0, state.high, np.minimum(state.high, x)),
    )


@attrs.frozen
class ThresholdTracker(ForTwoExperts):
    """Learns FPL's initial-once draw, assuming eta_t = rate / t^power; by default Theorem 6(ii)'s."""

    rate: float = attrs.field(default=math.sqrt(math.log(2) / 2), validator=arena.between(0, ends="(]"))
    power: float = attrs.field(default=0.5, validator=arena.between(0))
    sight = "adaptive"

    def refusal(self, game: arena.Game) -> str | None:
        return "it tracks a choice between two experts" if game.decisions else super().refusal(game)

    def init(self, game: arena.Game, rng: arena.Rng) -> State:
        return State(*(np.full(rng.replicas, start) for start in (0.0, -20.0, 20.0)))

    def steps(self, game: arena.Game) -> arena.Steps:
        return arena.Steps((float(self.rate), float(self.power)), hit_the_expected, narrow)
