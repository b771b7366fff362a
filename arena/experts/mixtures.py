"""Experts for Exp4, which advise a distribution over the arms."""

from typing import Any

import attrs
import numpy as np

from arena.core.component import as_tuple
from arena.core.messages import Turn
from arena.core.players import Expert
from arena.errors import InputError


@attrs.frozen
class Mixtures(Expert):
    """Fixed distributions over arms, one for each expert, as in advice=[[1,0],[0.5,0.5]]."""

    advice: tuple[tuple[float, ...], ...] = attrs.field(default=((1.0, 0.0), (0.5, 0.5)), converter=as_tuple)

    def __attrs_post_init__(self) -> None:
        rows = self.advice if isinstance(self.advice, tuple) else ()
        is_table = rows and all(isinstance(row, tuple) and len(row) == len(rows[0]) for row in rows)
        if not (is_table and all(min(row, default=-1) >= 0 and abs(sum(row) - 1) <= 1e-9 for row in rows)):
            raise InputError(f"advice must be rows of equal length that each sum to 1, not {self.advice!r:.80}.")

    @property
    def size(self) -> int:
        return len(self.advice)

    @property
    def arms(self) -> int:
        return len(self.advice[0])

    def advise(self, state: None, turn: Turn) -> Any:
        return np.array(self.advice)
