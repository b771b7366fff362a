"""An adversary that looks its losses up by the round, the master's weights and the gap between two experts.

The share is w_0 / (w_0 + w_1), and the gap is s_0 - s_1. The rows are sorted by round, share and gap, and each holds
from its own values up to the next. This map hits the heavier of two experts, until the actual regret is 3:

>>> import arena
>>> hitter = PolicyMap(rows=[(1, 0, 0, 3, 0, 1), (1, 0.5, 0, 3, 1, 0), (100, 0, 0, 3, 0, 0)])
>>> arena.run(masters="ftl", adversaries=hitter, replicas=10).replicas["actual_regret"].max()
3.0
"""

from functools import cached_property
from typing import NamedTuple

import attrs
import numpy as np

import arena

from .saved import Saved

ROUND, SHARE, GAP, ENOUGH, LOSSES = range(5)  # The columns.


class State(NamedTuple):
    totals: arena.Array
    actual: arena.Array


@attrs.frozen(eq=False)
class PolicyMap(Saved):
    """A map from the state of play to losses. A row holds a round, a share, a gap, enough regret, and n losses."""

    kind = "policy-map"
    sight = "informed"

    def __attrs_post_init__(self) -> None:
        rows = self.rows
        has_shape = rows.ndim == 2 and len(rows) and rows.shape[1] >= LOSSES + 2 and np.isfinite(rows).all()
        self.require(has_shape, "a row holds a round, a share, a gap, a regret and at least 2 losses")
        self.require(((rows[:, LOSSES:] >= 0) & (rows[:, LOSSES:] <= 1)).all(), "its losses must lie in [0, 1]")
        self.require(rows[0, ROUND] == 1, "its first row is for round 1")
        rises = np.diff(rows[:, :ENOUGH], axis=0)
        first_rises = rises[np.arange(len(rises)), (rises != 0).argmax(axis=1)]
        self.require((first_rises > 0).all(), "its rows must be sorted by round, share and gap")

    @property
    def natural_experts(self) -> int:
        return int(self.rows.shape[1] - LOSSES)

    @property
    def natural_rounds(self) -> int:
        return int(self.rows[-1, ROUND])

    @cached_property
    def _rounds(self) -> arena.Array:
        return self.rows[:, ROUND].copy()

    def init(self, game: arena.Game, rng: arena.Rng) -> State:
        return State(arena.zeros(rng.replicas, game.experts), np.zeros(rng.replicas))

    def move(self, state: State, view: arena.View) -> arena.Array:
        return self.follow(self.rows[self.rows_for(state, view)], state)

    def rows_for(self, state: State, view: arena.View) -> arena.Array:
        """Return the row that holds in each replica. Without weights on the two experts, the share is a half."""
        shares = np.full(len(state.actual), 0.5)
        if view.weights is not None:
            both = view.weights[:, 0] + view.weights[:, 1]
            np.divide(view.weights[:, 0], both, out=shares, where=both > 0)
        return self.look_up(view.round, shares, state.totals[:, 0] - state.totals[:, 1])

    def look_up(self, round: int, shares: arena.Array, gaps: arena.Array) -> arena.Array:
        """Return the row for each share and gap in this round. Below the least that is listed, the first holds."""
        stop = self._rounds.searchsorted(round, "right")
        start = self._rounds.searchsorted(self._rounds[stop - 1])
        listed = self.rows[start:stop, SHARE].copy()
        share = listed[(listed.searchsorted(shares, "right") - 1).clip(min=0)]
        pairs = listed + 1j * self.rows[start:stop, GAP]  # NumPy orders complex numbers as pairs.
        return start + np.maximum(pairs.searchsorted(share + 1j * gaps, "right") - 1, listed.searchsorted(share))

    def follow(self, rows: arena.Array, state: State) -> arena.Array:
        """Return the losses of each replica's row, or none where the actual regret is enough."""
        goes_on = state.actual - state.totals.min(axis=1) < rows[:, ENOUGH]
        return rows[:, LOSSES:] * goes_on[:, None]

    def update(self, state: State, reveal: arena.Reveal) -> State:
        paid = reveal.move[np.arange(len(reveal.move)), reveal.choice]
        return State(state.totals + reveal.move, state.actual + paid)
