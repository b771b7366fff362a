"""A countable class of experts, of which finitely many have entered by any round."""

import math
from collections.abc import Callable

import attrs
import numpy as np

from arena.core.component import Component, between
from arena.core.players import Expert
from arena.core.weighted import as_complexities
from arena.errors import InputError
from arena.kernels.layout import Array


@attrs.frozen
class Countable(Component):
    """Experts i = 1, 2, ..., given by rules. One that has not entered cannot be chosen and is charged 1."""

    rule: Callable[[int], Expert] | None = None
    """Makes expert i. Without it the adversary sets the losses."""
    complexity: Callable[[int], float] | None = None
    """By default 1/2 + 2 ln i."""
    enters: Callable[[int], float] | None = None
    """The round in which expert i enters; it must not fall as i grows. By default i."""
    limit: int | None = attrs.field(default=None, validator=between(1))
    """Where to cut the class off, for rules that admit experts faster than can be played."""

    def schedule(self, rounds: int, most: int) -> tuple[Array, Array]:
        """Return the entering times and complexities of the experts that enter within the rounds."""
        entry: list[int] = []
        while len(entry) != self.limit:
            round = math.ceil(self.enters(len(entry) + 1)) if self.enters else len(entry) + 1
            is_out_of_order = round < entry[-1] if entry else round > 1
            if is_out_of_order:
                raise InputError("Expert 1 must enter in round 1, and no expert before an earlier one.")
            if round > rounds:
                break
            if len(entry) == most:
                raise InputError(f"More than {most:,} experts enter. Let them enter later, or give a limit.")
            entry.append(round)
        complexity = self.complexity or (lambda i: 0.5 + 2 * math.log(i))
        return np.array(entry), as_complexities([complexity(i + 1) for i in range(len(entry))])

    def members(self, count: int) -> tuple[Expert, ...]:
        """Return the players that give the advice of the first `count` experts."""
        return tuple(self.rule(i + 1) for i in range(count)) if self.rule else ()
