"""How far the play of a matrix game is from an equilibrium, on the strategies that the players are fed.

With g_p the losses of player p's actions against the others, and M_p = sum_t x_p g_p^T:

    coarse      max_p (trace M_p - min_j sum_i M_p[i, j]) / T     the most that anyone saves by one fixed action
    correlated  max_p sum_i (M_p[i, i] - min_j M_p[i, j]) / T     the same, by any map of its own actions
    duality     max_j (x A)_j - min_i (A y)_i                     for a zero-sum game with the losses A
"""

from typing import Any, Literal, NamedTuple

import attrs
import numpy as np

from arena.core.game import Game
from arena.core.losses import Interval
from arena.core.metric import Metric, Played
from arena.core.normal_form import NormalForm
from arena.kernels.layout import Array, by_expert, least, zeros
from arena.kernels.scoring import moments
from arena.metrics.swap import Savings


class Sums(NamedTuple):
    """A running sum for each player, and the total weight of the rounds in it."""

    game: Game
    weight: Array
    each_player: list[Any]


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
    takes_stretches = True

    def refusal(self, game: Game) -> str | None:
        return super().refusal(game) or (None if form_of(game).is_zero_sum else "the game is not zero-sum")

    def init(self, game: Game, replicas: int) -> Sums:
        return Sums(game, np.zeros((replicas, 1)), [zeros(replicas, actions) for actions in form_of(game).actions])

    def update(self, sums: Sums, played: Played) -> Sums:
        """Add up each player's losses, since those against an average strategy are the averages of the losses."""
        if self.of == "last":
            losses = [played.where_wanted(each) for each in played.losses_by_player]
            return Sums(sums.game, np.ones((len(losses[0]), 1)), losses)
        terms, weight = list(played.losses_by_player), 1
        if self.of == "linear-average":
            terms, weight = [played.round * losses for losses in terms], played.round
        totals = [_added(played, total, term) for total, term in zip(sums.each_player, terms, strict=True)]
        return Sums(sums.game, _added(played, sums.weight, weight), totals)

    def value(self, sums: Sums) -> Array:
        """Return what the players lose together, which is constant, less what their best replies would lose."""
        constant = form_of(sums.game).losses[:, 0, 0].sum()
        gap = constant - sum(least(totals) for totals in sums.each_player) / sums.weight
        return np.maximum(gap[:, 0], 0)  # Only rounding can make it negative.


class Coarse(Gap):
    """The gap to a coarse correlated equilibrium: the largest mean regret of any player. It can be negative."""

    takes_stretches = True

    def init(self, game: Game, replicas: int) -> Sums:
        return Sums(game, zeros(replicas, 1), [self.no_savings(replicas, actions) for actions in form_of(game).actions])

    def update(self, sums: Sums, played: Played) -> Sums:
        each_player = zip(sums.each_player, played.strategies, played.losses_by_player, strict=True)
        savings = [self.with_savings(before, strategy, losses, played) for before, strategy, losses in each_player]
        return Sums(sums.game, _added(played, sums.weight, 1), savings)

    def no_savings(self, replicas: int, actions: int) -> Any:
        """Return the total loss of a player, and that of each of its actions."""
        return np.zeros(replicas), zeros(replicas, actions)

    def with_savings(self, savings: Any, strategy: Array, losses: Array, played: Played) -> Any:
        own = moments(by_expert(strategy), by_expert(losses))[0]
        return _added(played, savings[0], own), _added(played, savings[1], losses)

    def most_saved(self, savings: Any) -> Any:
        return savings[0] - least(savings[1])[:, 0]

    def value(self, sums: Sums) -> Array:
        return np.max([self.most_saved(savings) for savings in sums.each_player], axis=0) / sums.weight[:, 0]


class Correlated(Coarse):
    """The gap to a correlated equilibrium: the largest mean swap regret of any player."""

    def footprint(self, game: Game) -> int:
        return 0 if self.refusal(game) else 2 * sum(actions**2 for actions in form_of(game).actions)

    def no_savings(self, replicas: int, actions: int) -> Savings:
        return Savings.none(replicas, actions)

    def with_savings(self, savings: Savings, strategy: Array, losses: Array, played: Played) -> Savings:
        return savings.after(strategy, losses, played.wanted)

    def most_saved(self, savings: Savings) -> Any:
        return savings.by_any_map()


def _added(played: Played, total: Any, terms: Any) -> Array:
    return played.where_wanted(played.running_sum(total, terms))


def form_of(game: Game) -> NormalForm:
    """Return the normal form of a matrix game."""
    return game.protocol.form
