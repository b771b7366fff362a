"""How far the play of a matrix game is from an equilibrium, on the strategies that the players are fed.

With g_p the losses of player p's actions against the others, and M_p = sum_t x_p g_p^T:

    coarse      max_p (trace M_p - min_j sum_i M_p[i, j]) / T     the most that anyone saves by one fixed action
    correlated  max_p sum_i (M_p[i, i] - min_j M_p[i, j]) / T     the same, by any map of its own actions
    duality     max_j (x A)_j - min_i (A y)_i                     for a zero-sum game with the losses A
"""

from typing import Literal, NamedTuple

import attrs
import numpy as np

from arena.core.game import Game
from arena.core.losses import Interval
from arena.core.metric import Metric, Played
from arena.core.normal_form import NormalForm
from arena.kernels.layout import Array, zeros
from arena.metrics.swap import swap_savings


class Sums(NamedTuple):
    """A running sum for each player, and the total weight of the rounds in it."""

    game: Game
    weight: Array
    each_player: list[Array]


class Gap(Metric):
    """The base of the gaps to an equilibrium."""

    def refusal(self, game: Game) -> str | None:
        return None if hasattr(game.protocol, "form") else "it is measured on a matrix game"

    def unit(self, game: Game) -> float:
        """Return the widest of the players' ranges, so that a bound on every player's scaled regret bounds the gap."""
        if self.refusal(game):
            return 1.0
        return max(high - low for low, high in form_of(game).ranges)

    def range(self, game: Game) -> Interval:
        widest = 2 * float(max(map(np.ptp, form_of(game).losses)))
        return -widest, widest


@attrs.frozen
class Duality(Gap):
    """The duality gap of a zero-sum game: of the average strategies, or of the last round's."""

    of: Literal["average", "linear-average", "last"] = "average"
    """The linear average weighs round t by t."""

    def refusal(self, game: Game) -> str | None:
        return super().refusal(game) or (None if form_of(game).is_zero_sum else "the game is not zero-sum")

    def init(self, game: Game, replicas: int) -> Sums:
        return Sums(game, np.zeros((replicas, 1)), [zeros(replicas, actions) for actions in form_of(game).actions])

    def update(self, sums: Sums, played: Played) -> Sums:
        kept = 0 if self.of == "last" else 1
        weight = played.round if self.of == "linear-average" else 1
        pairs = zip(sums.each_player, played.strategies, strict=True)
        return Sums(sums.game, kept * sums.weight + weight, [kept * total + weight * now for total, now in pairs])

    def value(self, sums: Sums) -> Array:
        return form_of(sums.game).duality_gap([total / sums.weight for total in sums.each_player])


class Coarse(Gap):
    """The gap to a coarse correlated equilibrium: the largest mean regret of any player. It can be negative."""

    def init(self, game: Game, replicas: int) -> Sums:
        return Sums(game, np.zeros(replicas), [zeros(replicas, actions) for actions in form_of(game).actions])

    def update(self, sums: Sums, played: Played) -> Sums:
        form, strategies = form_of(sums.game), list(played.strategies)
        for player, total in enumerate(sums.each_player):
            total += self.savings(strategies[player], form.losses_of(player, strategies))
        return sums._replace(weight=sums.weight + 1)

    def savings(self, strategy: Array, losses: Array) -> Array:
        """Return what each deviation from the strategy would have saved in one round."""
        return (strategy * losses).sum(axis=1, keepdims=True) - losses

    def most_saved(self, savings: Array) -> Array:
        return savings.max(axis=1)

    def value(self, sums: Sums) -> Array:
        return np.max([self.most_saved(total) for total in sums.each_player], axis=0) / sums.weight


class Correlated(Coarse):
    """The gap to a correlated equilibrium: the largest mean swap regret of any player."""

    def footprint(self, game: Game) -> int:
        return 0 if self.refusal(game) else 2 * sum(actions**2 for actions in form_of(game).actions)

    def init(self, game: Game, replicas: int) -> Sums:
        tables = [np.zeros((replicas, actions, actions), order="F") for actions in form_of(game).actions]
        return Sums(game, np.zeros(replicas), tables)

    def savings(self, strategy: Array, losses: Array) -> Array:
        return swap_savings(strategy, losses)

    def most_saved(self, savings: Array) -> Array:
        return savings.max(axis=2).sum(axis=1)


def form_of(game: Game) -> NormalForm:
    """Return the normal form of a matrix game."""
    return game.protocol.form
