"""The simplest adversary with a memory, which parts the policy regret from the ordinary one.

With the default matrix, expert 0 is always 0.2 cheaper, but choosing it adds 0.5 to the next round's losses.
"""

from typing import Any

import attrs
import numpy as np

import arena


@arena.step
def react(by_last_choice: arena.Array, state: None, view: arena.View) -> arena.Array:
    return rows_for(by_last_choice, view.last_choice, view.rng.replicas)


@arena.kernel
def rows_for(matrix: arena.Array, choice: Any, replicas: int) -> arena.Array:
    losses = np.zeros((len(matrix), replicas))
    if choice is not None:
        for i in range(len(matrix)):
            for r in range(replicas):
                losses[i, r] = matrix[choice[r], i]
    return losses.T


@attrs.frozen
class Reactive(arena.Adversary):
    """After a choice of j, expert i loses losses[j][i]. Round 1 is free."""

    losses: tuple[tuple[float, ...], ...] = attrs.field(default=((0.5, 0.7), (0.0, 0.2)), converter=arena.as_tuple)
    sight = "adaptive"
    remembers = 1

    @losses.validator
    def _is_square(self, field: Any, rows: Any) -> None:
        are_rows = isinstance(rows, tuple) and all(isinstance(row, tuple) and len(row) == len(rows) for row in rows)
        if not (rows and are_rows):
            raise arena.InputError("losses must be a square matrix, such as [[0.5,0.7],[0,0.2]].")
        for row in rows:
            arena.between(0, 1)(self, field, row)

    @property
    def natural_experts(self) -> int:
        return len(self.losses)

    def refusal(self, game: arena.Game) -> str | None:
        if game.decisions:
            return "it reacts to a choice among experts"
        return (
            None
            if game.experts == len(self.losses)
            else f"losses has {len(self.losses)} rows for {game.experts} experts"
        )

    def steps(self, game: arena.Game) -> arena.Steps:
        return arena.Steps(np.array(self.losses, float), react)
