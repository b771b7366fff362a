"""A metric: any number that is measured on a game as it is played."""

from typing import Any, ClassVar

import attrs
import numpy as np

from arena.core.component import Component
from arena.core.game import Game
from arena.core.losses import Interval
from arena.core.rounds import Round
from arena.core.totals import Recurrences, Totals
from arena.core.tree import read_only
from arena.core.validation import as_array
from arena.errors import ArenaError, Foul
from arena.kernels.layout import Array, chosen


class Unmeasurable(ArenaError):
    """The metric needs what this master or game does not have. It is then left out, with this reason."""


@attrs.frozen(eq=False)
class Played(Recurrences):
    """One round as a metric sees it, in the units of the game. Every array has the replica as its first axis.

    For a metric that takes stretches, it may be several rounds, with a row for each round and replica.
    On draws, the weights are all on the expert chosen, so that the expected loss is the actual loss.
    """

    _round: Round
    _totals: Totals
    _randomised: bool
    on_draws: bool = False
    _read: set[str] = attrs.Factory(set)
    """Holds "law" once the expected loss has been looked at."""
    wanted: Array = attrs.Factory(lambda: np.ones(1, bool))
    """For each of the rounds, whether the metric's value is needed after it. It always is after the last."""

    @property
    def game(self) -> Game:
        return self._totals.game

    @property
    def round(self) -> int:
        """The number of the round. In a stretch, a column."""
        return self._totals.round

    @property
    def losses(self) -> Array:
        """Each expert's loss. One that slept is charged `own`."""
        losses, asleep = self._round.score.losses, self._round.offer.asleep
        return read_only(losses if asleep is None else np.where(asleep, self.own[:, None], losses))

    @property
    def own(self) -> Array:
        """The master's expected loss, (replicas,)."""
        if self.on_draws:
            return self.actual
        self._read.add("law")
        return read_only(self._round.score.expected)

    @property
    def actual(self) -> Array:
        """The master's actual loss, (replicas,)."""
        return read_only(self._round.score.actual)

    @property
    def choice(self) -> Array:
        if self._round.decision.choice is None:
            raise Unmeasurable("it needs a choice, and the master makes none")
        return read_only(self._round.decision.choice)

    @property
    def weights(self) -> Array:
        decision = self._round.decision
        if decision.choice is not None and (self.on_draws or not self._randomised):
            return chosen(decision.choice, self.game.experts).astype(float)
        if decision.weights is None:
            raise Unmeasurable("it needs weights, and the master gives none")
        return read_only(decision.weights)

    @property
    def strategies(self) -> tuple[Array, ...]:
        """Each player's strategy in a matrix game: its weights or its draw, whichever the others are fed."""
        if not self._round.strategies:
            raise Unmeasurable("it is measured on a matrix game")
        return tuple(map(read_only, self._round.strategies))

    @property
    def losses_by_player(self) -> tuple[Array, ...]:
        """In a matrix game, the loss of each player's actions against the others' `strategies`."""
        if not self._round.losses_by_player:
            raise Unmeasurable("it is measured on a matrix game")
        return tuple(map(read_only, self._round.losses_by_player))

    @property
    def regrets(self) -> Array:
        """The regret so far against each expert, this round included."""
        if self.on_draws:
            return self._totals.actual_regrets
        self._read.add("law")
        return self._totals.expected_regrets

    def where_wanted(self, values: Array) -> Array:
        """Return the rows of the wanted rounds, to spare `value` the others."""
        if self.wanted.all():
            return values
        others = values.T.shape[:-1]
        return values.T.reshape(*others, len(self.wanted), -1).compress(self.wanted, axis=-2).reshape(*others, -1).T


class Metric(Component):
    """A number measured on a game. Write `of_round` for a sum over the rounds, or `init`, `update` and `value`."""

    has_two_forms: ClassVar[bool] = False
    """Whether it is measured twice, on the weights and on the draws, as the regret is."""
    is_loss_difference: ClassVar[bool] = False
    """Whether it is a difference of losses, as a regret is. A bound's formula is then for losses scaled to [0, 1]."""
    by_expert: ClassVar[bool] = False
    """Whether `value` has a column for each expert. The metric is then the largest of their means over the games."""
    needs_each_round: ClassVar[bool] = True
    """False where the value follows from the totals alone, so that `update` may skip rounds."""
    takes_stretches: ClassVar[bool] = False
    """Declares that `update` takes a stretch too, and that `value` then gives a row for each, or each wanted one."""

    def of_round(self, played: Played) -> Any:
        """Return this round's term of the sum, of shape (replicas,)."""
        raise self.lacks("of_round")

    def init(self, game: Game, replicas: int) -> Any:
        return np.zeros(replicas)

    def update(self, state: Any, played: Played) -> Any:
        step, shape = as_array(self.of_round(played), "its value"), (len(played.actual), *state.shape[1:])
        if step.shape != shape:
            raise Foul(f"gave a value of shape {step.shape}, not {shape},", advice="Reduce with axis=1.")
        return played.running_sum(state, step)

    def value(self, state: Any) -> Array:
        """Return the metric after the rounds so far, of shape (replicas,)."""
        return np.asarray(state)

    def in_block(self, match: Any, replicas: range) -> "Metric":
        """Return the metric that measures these replicas, if it needs the Match's players or random numbers."""
        return self

    def unit(self, game: Game) -> float:
        """Return the amount of the metric that a bound's formula sees as 1."""
        return game.scale if self.is_loss_difference else 1.0

    def range(self, game: Game) -> Interval | None:
        """Return where the final value must lie, if that is known. A verdict on its mean needs it."""
        return None

    def refusal(self, game: Game) -> str | None:
        """Say why the metric cannot be measured in this game, if it cannot."""
        return None

    def footprint(self, game: Game) -> int:
        """Return how many numbers of state a replica needs, beyond a few for each expert."""
        return 0


class RegretMetric(Metric):
    """The base of the regrets: the master's loss less that of some rival, on weights and on draws."""

    has_two_forms = True
    is_loss_difference = True

    def range(self, game: Game) -> Interval | None:
        if game.loss_range is None:
            return None
        most = game.rounds * (game.loss_range[1] - game.loss_range[0])
        return -most, most

    def refusal(self, game: Game) -> str | None:
        return None if game.has_experts else "it is measured against experts, and this game has none"
