"""Any formula on a stretch. It is called for one round at a time, and its values are gathered into rows."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from arena.game.bounds import Bound
from arena.game.formulas import Formulas, Standing, checked
from arena.game.rules import Game
from arena.game.stretch import Stretch
from arena.game.tally import Tally
from arena.game.totals import Totals
from arena.game.tree import read_only


class FormulasByRound(Formulas):
    """For a bound without a fold."""

    def __init__(self, bound: Bound, stretch: Stretch) -> None:
        super().__init__(bound)
        self.stretch = stretch

    def _call(self, formula: Callable[[Tally], Any], now: Standing) -> Any:
        stretch, experts = self.stretch, now.totals.game.experts
        tallies = (_TallyWithin(stretch, now.totals, round, self.read) for round in stretch.rounds)
        values = np.array([np.array(formula(tally), float) for tally in tallies])
        shape = np.atleast_2d(checked(values[0], self.bound, (stretch.replicas, experts))).shape
        return np.broadcast_to(values.reshape(-1, *shape), (len(values), stretch.replicas, shape[1])).reshape(
            -1, shape[1]
        )


class _TallyWithin(Tally):
    """It cuts its round out of the stretch only if the formula reads more than the size of the game."""

    def __init__(self, stretch: Stretch, totals: Totals, round: int, read: set[str]) -> None:
        self._stretch, self._along, self._round = stretch, totals, round
        self._memo, self._read = 0.0, read

    @property
    def game(self) -> Game:
        return self._along.game

    @property
    def round(self) -> int:
        return self._round

    @property
    def experts(self) -> int:
        return self._along.game.experts

    @cached_property
    def _totals(self) -> Totals:  # type: ignore[override]
        return self._along.at(self._round, self._stretch.rows_of(self._round))

    @cached_property
    def _last(self) -> Any:  # type: ignore[override]
        return read_only(self._stretch.at(self._round).feedback)
