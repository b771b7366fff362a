"""The game that a table of forecasts is played as: the advice game, with a series in each replica.

The expert and the adversary hold the table's rows. In a block, each replica is dealt those of its own series, one a
round. Once a series has ended, its experts sleep and it has no outcome.
"""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from arena.core.losses import Interval, Pinball, RealLoss, Slopes
from arena.core.match import Match
from arena.core.messages import Turn, View
from arena.core.players import Adversary, Expert
from arena.forecasting.inputs import LOSSES
from arena.forecasting.recorder import ForecastRecorder
from arena.kernels.forecasts import dealt
from arena.kernels.layout import Array
from arena.rules.advice_game import AdviceGame

MOST_SERIES_IN_A_BLOCK = 4096
"""A block's record holds the weights of all its rows, and is read whole."""


@attrs.frozen(eq=False)
class ForecastGame(AdviceGame):
    """The advice game as `arena combine` plays it, with a series of the table in each replica."""

    rows: Any = None
    starts: Any = None
    waits: Any = None
    levels: Any = None
    """These four are as in schedule.py."""
    keys: Any = None
    """What a combiner calls each row, if not by its number."""
    alone: bool = False
    """Whether each series is a block of its own, for a master that cannot keep them apart."""
    plain_text = ("keys",)

    def refusal(self, match: Match) -> tuple[str, str] | None:
        """Refuse a match that `arena combine` would not have made."""
        if type(match.game.loss) not in LOSSES or match.master.randomised or not self._fits(match):
            return "master", "this game takes a table, a loss for forecasts and play=weights, as arena combine gives it"
        return super().refusal(match)

    def _fits(self, match: Match) -> bool:
        """Return whether the indices fit the table. A stored run may hold any, and the kernel follows them
        unchecked.
        """
        indices = (self.rows, self.starts, self.waits)
        if not all(isinstance(part, np.ndarray) and part.ndim == 1 and part.dtype == np.int64 for part in indices):
            return False
        outcomes, advice = _table_of(match)
        count, lengths = len(self.rows), np.diff(self.starts)
        shapes = (np.shape(outcomes), np.shape(advice), self.waits.shape, (*self.starts[:1], *self.starts[-1:]))
        return (
            shapes == ((count,), (count, match.game.experts), (count,), (0, count))
            and np.array_equal(np.sort(self.rows), np.arange(count))
            and 0 < lengths.min() <= lengths.max() == match.game.rounds
            and 0 <= self.starts.min() <= self.starts.max() <= count
        )

    def largest_block(self, match: Match) -> int | None:
        """Return the most series that one block may have."""
        return 1 if self.alone else MOST_SERIES_IN_A_BLOCK

    def in_block(self, match: Match, replicas: range) -> Match:
        """Return the match with players that deal out the rows of these series, each under its own level."""
        game, (outcomes, advice), starts = match.game, _table_of(match), self.starts_of(replicas)
        if self.levels is not None:
            game = attrs.evolve(game, loss=at_levels(game.loss, self.levels[replicas.start : replicas.stop]))  # type: ignore[arg-type]
        adversary = DealtOutcomes(outcomes[:, None], self.rows, starts, label=match.adversary.label)
        expert = DealtAdvice(advice, self.rows, starts, label=match.experts[0].label)
        return attrs.evolve(match, game=game, adversary=adversary, experts=(expert,))

    def starts_of(self, replicas: range) -> Array:
        """Return where each of these series starts among the rows, and where the last ends."""
        if replicas.stop >= len(self.starts):
            raise ValueError(f"the table has only {len(self.starts) - 1} series")
        return self.starts[replicas.start : replicas.stop + 1]

    def delays(self, round: int, replicas: range) -> Array:
        """Return how long each series waits for this round's outcome."""
        return self.waits.take(self.starts[replicas.start : replicas.stop] + (round - 1), mode="clip")

    def followers(self, match: Match, replicas: range) -> Sequence[ForecastRecorder]:
        """Return the recorder of a block's forecasts."""
        return [ForecastRecorder(match, self.starts_of(replicas))]


def _table_of(match: Match) -> tuple[Any, Any]:
    """Return the outcomes and the advice that the match's players hold."""
    return getattr(match.adversary, "outcomes", None), getattr(next(iter(match.experts), None), "advice", None)


@attrs.frozen(eq=False)
class DealtOutcomes(Adversary):
    """The adversary of a block: it gives each series the outcome of its own next row."""

    table: Array
    rows: Array
    starts: Array
    sets = "outcome"
    may_withhold = True
    takes_stretches = True

    def move(self, state: None, view: View) -> Array:
        """Return each series' outcome in this round."""
        return dealt(self.table, self.rows, self.starts, np.full(view.rng.replicas, view.round))[0]


@attrs.frozen(eq=False)
class DealtAdvice(Expert):
    """The experts of a block: they give each series the forecasts of its own next row."""

    table: Array
    rows: Array
    starts: Array
    may_abstain = True
    takes_stretches = True

    @property
    def size(self) -> int:
        """Return the number of experts."""
        return int(self.table.shape[1])

    def advise(self, state: None, turn: Turn) -> Array:
        """Return each series' forecasts in this round."""
        return dealt(self.table, self.rows, self.starts, np.full(turn.rng.replicas, turn.round)).T


@attrs.frozen(eq=False)
class Pinballs(Pinball):
    """The pinball loss with a level for each row. `q` is the first of them."""

    levels: Array = attrs.field(kw_only=True)
    widest: RealLoss = attrs.field(kw_only=True)

    def gradient(self, prediction: Array, outcome: Array) -> Array:
        """Return the slope of each row's own loss."""
        above = np.asarray(outcome < prediction)
        return (above.T - (self.q if len(self.levels) == 1 else np.resize(self.levels, len(above)))).T

    @property
    def slopes(self) -> Slopes:
        """Return those of each level."""
        return Slopes(np.array([-self.levels, 1 - self.levels]))

    @property
    def range(self) -> Interval | None:
        """Return the range of the widest loss, whichever levels are in the block."""
        return self.widest.range

    @property
    def linearised_width(self) -> float | None:
        """Return that of the widest loss too."""
        return self.widest.linearised_width


def at_levels(loss: RealLoss, levels: Array) -> Pinballs:
    """Return the pinball loss at these levels."""
    return Pinballs(float(levels[0]), levels=levels, widest=loss, low=loss.low, high=loss.high)
