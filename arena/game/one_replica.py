"""Evaluating a user's formulas on one replica alone.

That shows what an axis means where there are as many replicas as experts, and whether a formula mixes the replicas.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from arena.game.bounds import Bound
from arena.game.formulas import Formulas, Standing
from arena.game.messages import Feedback, Glimpse
from arena.kernels.layout import Array


class OneReplicaCheck:
    def __init__(self, bound: Bound, replicas: int) -> None:
        self.bound, self.replicas = bound, replicas
        self.followed = {row: Formulas(bound) for row in (0, replicas - 1)}
        """These have folded their replica alone from the start."""

    def fold(self, now: Standing) -> None:
        if self.replicas == now.totals.game.experts and _has_flat_array(now.last.notes, self.replicas):
            self.followed = {}  # Such a note could be for each replica or for each expert, so it cannot be cut.
        for row, formulas in self.followed.items() if self.bound.fold else ():
            formulas.fold(self._row_of(now, row))

    def disagrees(self, together: Formulas, now: Standing, suspects: Iterable[int]) -> bool:
        """Beside the followed replicas and the suspects, those at the extremes are tried."""
        alone = dict(self.followed)
        if alone and not (self.replicas == now.totals.game.experts and _has_flat_array(together.memo, self.replicas)):
            extremes = [
                pick(column) for column in (now.totals.best, now.totals.actual) for pick in (np.argmin, np.argmax)
            ]
            for row in {*suspects, *map(int, extremes)} - alone.keys():
                if (memo := self._cut(together.memo, row)) is not NotImplemented:
                    alone[row] = Formulas(self.bound, memo)
        expected = _everything(together, now) if alone else []
        for row, formulas in alone.items():
            for one, many in zip(_everything(formulas, self._row_of(now, row)), expected, strict=True):
                if one.shape[1] != many.shape[1] or not np.allclose(one[0], many[row], 1e-6, 1e-6, equal_nan=True):
                    return True
        return False

    def _row_of(self, now: Standing, row: int) -> Standing:
        def cut(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: cut(part) for key, part in value.items()}
            if isinstance(value, Feedback | Glimpse):
                return type(value)(*map(cut, value))
            return value[row : row + 1] if self._is_by_replica(value) else value

        return Standing(now.totals.of_replica(row), cut(now.last), cut(now.measured))

    def _cut(self, memo: Any, row: int) -> Any:
        """One replica's part of a memo; NotImplemented where its layout is not known."""
        if type(memo) is tuple:
            parts = tuple(self._cut(part, row) for part in memo)
            return NotImplemented if any(part is NotImplemented for part in parts) else parts
        if self._is_by_replica(memo) and memo.ndim <= 2:
            return memo[row : row + 1]
        return memo if np.isscalar(memo) else NotImplemented

    def _is_by_replica(self, value: Any) -> bool:
        return isinstance(value, np.ndarray) and value.shape[:1] == (self.replicas,)


def _everything(formulas: Formulas, now: Standing) -> list[Array]:
    final = now.totals.round == now.totals.game.rounds
    return list(np.broadcast_arrays(*formulas.sides(now), *([formulas.premise(now)] if final else [])))


def _has_flat_array(value: Any, length: int) -> bool:
    if isinstance(value, dict | tuple):
        return any(_has_flat_array(part, length) for part in (value.values() if isinstance(value, dict) else value))
    return isinstance(value, np.ndarray) and value.shape == (length,)
