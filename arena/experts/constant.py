"""Experts that ignore the outcomes."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from arena.core.component import as_tuple
from arena.core.game import Game
from arena.core.messages import Turn
from arena.core.players import Expert
from arena.core.rng import Rng
from arena.core.tree import read_only
from arena.experts.basics import several
from arena.kernels.layout import Array


@attrs.frozen
class Constant(Expert):
    """Always the same prediction. A list of values makes a family."""

    value: Any = attrs.field(default=0, converter=as_tuple)
    plain_text = ("value",)
    takes_stretches = True

    @property
    def size(self) -> int:
        return len(several(self.value))

    @property
    def names(self) -> Sequence[str]:
        return [f"always {value}" for value in self.value] if self.size > 1 else super().names

    def init(self, game: Game, rng: Rng) -> Array:
        return game.encode(several(self.value))[None, :]

    def advise(self, state: Array, turn: Turn) -> Array:
        return np.broadcast_to(state, (turn.rng.replicas, self.size))


@attrs.frozen
class Periodic(Expert):
    """Repeats a pattern: a list of predictions, or a string with a character for each."""

    pattern: str | tuple[Any, ...] = attrs.field(
        default="01", converter=as_tuple, validator=attrs.validators.min_len(1)
    )
    plain_text = ("pattern",)

    def advise(self, state: None, turn: Turn) -> Array:
        return turn.game.encode([self.pattern[(turn.round - 1) % len(self.pattern)]])


def _as_table(rows: Any) -> Array:
    """Return the rows as a read-only table. They are copied unless they are a read-only array already."""
    is_fixed = isinstance(rows, np.ndarray) and not rows.flags.writeable
    table = np.asarray(rows, float) if is_fixed else np.array(rows, float)
    return read_only(table.reshape(len(rows), -1))


@attrs.frozen(eq=False)
class AdviceTable(Expert):
    """Advice that is known in advance: a row a round, a column an expert, NaN where one sleeps."""

    advice: Array = attrs.field(converter=_as_table)
    columns: tuple[str, ...] | None = attrs.field(default=None, converter=as_tuple)
    plain_text = ("columns",)
    may_abstain = True
    takes_stretches = True

    @property
    def names(self) -> Sequence[str]:
        return self.columns or super().names

    @property
    def size(self) -> int:
        return int(self.advice.shape[1])

    def refusal(self, game: Game) -> str | None:
        return f"it has advice for only {len(self.advice)} rounds" if game.rounds > len(self.advice) else None

    def advise(self, state: None, turn: Turn) -> Array:
        return np.broadcast_to(self.advice[turn.round - 1], (turn.rng.replicas, self.size))
