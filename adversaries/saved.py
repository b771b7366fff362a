"""The base of adversaries that are a table of numbers, as `arena worst-case` saves them."""

from typing import Any, ClassVar

import attrs
import numpy as np

import arena

from .table import as_table


@attrs.frozen(eq=False)
class Saved(arena.Adversary):
    path: str | None = attrs.field(default=None, converter=attrs.converters.optional(str))
    rows: arena.Array = attrs.field(converter=as_table)
    withheld = ("path",)
    kind: ClassVar[str]
    """Its name in a spec, for messages."""

    @rows.default
    def _read(self) -> arena.Array:
        if self.path is None:
            raise arena.InputError(f"{self.kind} needs a file, as path=adversary.npy, or rows=.")
        try:  # A mapped file is never unpickled, and its header cannot promise more than it holds.
            return np.lib.format.open_memmap(self.path, mode="r").astype(float, casting="safe")
        except OSError as error:
            raise arena.InputError(f"Cannot read {self.path}: {error.strerror}.") from None
        except (ValueError, TypeError, EOFError):
            raise arena.InputError(f"{self.path} is not a table of numbers in NumPy's .npy format.") from None

    def require(self, fits: Any, rule: str) -> None:
        if not fits:
            raise arena.InputError(f"{self.path or 'The table'} is no {self.kind}: {rule}.")

    def refusal(self, game: arena.Game) -> str | None:
        if game.decisions:
            return "it plays against a choice among experts"
        fits = game.experts == self.natural_experts and game.rounds <= (self.natural_rounds or 0)
        return None if fits else f"it has {self.natural_rounds} rounds of {self.natural_experts} experts"
