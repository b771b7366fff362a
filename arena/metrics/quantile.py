"""Regrets that are read off the regret against each expert."""

import math
from fractions import Fraction

import attrs
import numpy as np

from arena.core.component import between
from arena.core.game import Game
from arena.core.metric import Played, RegretMetric
from arena.kernels.layout import Array, zeros


class OnEachExpert(RegretMetric):
    """The base of the metrics whose state is the regret against each expert."""

    needs_each_round = False
    takes_stretches = True

    def init(self, game: Game, replicas: int) -> Array:
        return zeros(replicas, game.experts)

    def update(self, regrets: Array, played: Played) -> Array:
        return played.where_wanted(played.regrets)


class PseudoRegret(OnEachExpert):
    """The largest mean regret against one fixed expert, max_i E[u - s_i]."""

    by_expert = True


@attrs.frozen
class Quantile(OnEachExpert):
    """The regret against the ceil(eps n)-th best of the n experts."""

    eps: float = attrs.field(default=0.5, validator=between(0, 1, "(]"))
    takes_stretches = True

    def value(self, regrets: Array) -> Array:
        rank = math.ceil(Fraction(str(self.eps)) * regrets.shape[1])  # In floats, 0.07 * 100 is above 7.
        return np.partition(regrets, -rank, axis=1)[:, -rank]
