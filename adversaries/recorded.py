"""Outcomes that are known in advance."""

from typing import Any

import attrs
import numpy as np

import arena


def _as_sequence(outcomes: Any) -> arena.Array:
    """A string holds an outcome in each character."""
    if isinstance(outcomes, str):
        return np.array([int(digit) for digit in outcomes] if outcomes.isdecimal() else list(outcomes))
    return np.asarray(outcomes)


@attrs.frozen(eq=False)
class Recorded(arena.Adversary):
    """A recorded sequence: a string, a list, or a file with one column of numbers."""

    outcomes: str | tuple[Any, ...] | arena.Array = attrs.field(default="", converter=_as_sequence)
    path: str | None = attrs.field(default=None, converter=attrs.converters.optional(str))
    may_withhold: bool = False  # type: ignore[misc]
    """Whether NaN is allowed, for a round that is played but not scored."""
    plain_text = ("outcomes",)
    withheld = ("path",)
    sets = "outcome"
    takes_stretches = True

    def __attrs_post_init__(self) -> None:
        if len(self.outcomes):
            return
        if self.path is None:
            raise arena.InputError("recorded needs outcomes, as in recorded:outcomes=0110, or path=FILE.")
        names, columns = arena.read_numbers(self.path)
        if len(names) != 1:
            raise arena.InputError(f"{self.path} has {len(names)} columns, and a sequence has one.")
        object.__setattr__(self, "outcomes", columns[:, 0])

    @property
    def natural_rounds(self) -> int:
        return len(self.outcomes)

    @property
    def alphabet(self) -> tuple[Any, ...] | None:
        symbols = tuple(symbol for symbol in np.unique(self.outcomes).tolist() if symbol == symbol)
        return None if set(symbols) <= {0, 1} else symbols

    def refusal(self, game: arena.Game) -> str | None:
        if np.asarray(self.outcomes).dtype.kind == "U" and not isinstance(game.loss, arena.ZeroOne):
            return "its outcomes are symbols, which take the 0/1 loss"
        return f"it has only {len(self.outcomes)} outcomes" if game.rounds > len(self.outcomes) else None

    def move(self, state: None, view: arena.View) -> Any:
        outcomes = np.asarray(self.outcomes[view.round - 1])
        known, moves = outcomes == outcomes, np.full(outcomes.shape, np.nan)
        moves[known] = view.game.encode(outcomes[known])
        return moves
