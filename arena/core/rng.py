"""Random numbers as a function of (seed, player, replica, round, call, index)."""

import copy
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from arena.kernels.compiler import step
from arena.kernels.layout import Array, by_expert
from arena.kernels.odds import sample
from arena.kernels.rounds import drawn_choice
from arena.kernels.splitmix import GAMMA, below, outputs, uniforms

CALLS_A_ROUND = 2**24  # Counter values for each of the two phases of a round. Stored runs depend on it.
PAST_THE_CONTEXT = CALLS_A_ROUND // 4
"""An adversary's `update` takes its numbers from here on, and its `context` takes those before."""
Tap = Callable[[Array, slice], Array]
"""Sees the uniform numbers, (size, rows), that a player takes for these rows of the block, and may replace them."""


def stream_keys(seed: int, player: str, replicas: range) -> Array:
    """Return a key for each replica's stream. It does not depend on which other replicas are played."""
    player_key = outputs(np.uint64(seed), zlib.crc32(player.encode()), 1)[0]
    return outputs(player_key, replicas.start, len(replicas))


class Watch:
    """A tap that changes nothing, and notes whether any number was taken."""

    took_numbers = False

    def __call__(self, uniforms: Array, rows: slice) -> Array:
        self.took_numbers = True
        return uniforms


class Rng:
    """A player's random numbers for one round. Each call gives new ones.

    Results have the shape (replicas,), or (replicas, size). A player written for one replica gets them
    without the first axis.

    >>> few, many = (Rng(stream_keys(1, "master", range(count)), round=5) for count in (3, 1000))
    >>> bool((few.uniform(4)[2] == many.uniform(4)[2]).all())
    True
    """

    __slots__ = ("_counter", "_keys", "_rows", "_single", "_tap")

    def __init__(self, keys: Array, round: int, phase: int = 0, tap: Tap | None = None) -> None:
        self._keys, self._tap, self._rows = keys, tap, slice(None)
        self._counter = (2 * round + phase) * CALLS_A_ROUND
        self._single = False

    @property
    def replicas(self) -> int:
        return len(self._keys)

    def of_replica(self, row: int) -> "Rng":
        """Return a generator of the numbers that one row of the block would get from here on."""
        single = copy.copy(self)
        single._keys, single._single = self._keys[row : row + 1], True
        single._rows = self._rows if self._single else slice(row, row + 1)
        return single

    def over(self, rounds: int) -> "Rng":
        """Return a generator for so many rounds from this one on, with a row for each round and replica."""
        later, calls = copy.copy(self), np.arange(rounds, dtype=np.uint64) * np.uint64(2 * CALLS_A_ROUND)
        later._keys = (self._keys + calls[:, None] * GAMMA).ravel()  # To SplitMix64, that is a later counter.
        return later

    def move_past(self, lent: "Rng", rows: list["Rng"]) -> None:
        """Move on so as never to repeat what was drawn from `rows`, which were made by `lent.of_replica`."""
        used = [row._counter != lent._counter for row in rows]
        if any(used):
            fresh = uniforms(self._keys, self._counter + CALLS_A_ROUND // 2, 1)[0].view(np.uint64)
            self._keys = np.where(used, fresh, self._keys)

    def for_learning(self) -> "Rng":
        """Return a generator of other numbers than this one will give in its round. This one is not changed."""
        later = copy.copy(self)
        later._counter += CALLS_A_ROUND
        return later

    def of_next_round(self) -> "Rng":
        """Return the generator that this player's reply gets in the next round, for one that decides ahead."""
        following = copy.copy(self)
        following._counter = (self._counter // (2 * CALLS_A_ROUND) + 1) * 2 * CALLS_A_ROUND
        return following

    def past_the_context(self) -> "Rng":
        """Skip the numbers that an adversary's `context` may take, and return this generator."""
        self._counter += PAST_THE_CONTEXT
        return self

    def split(self) -> "Rng":
        """Return an independent generator, for a player inside a player. Its results always have a replica axis."""
        self._counter += 1
        child = Rng(uniforms(self._keys, self._counter, 1)[0].view(np.uint64), 0, tap=self._tap)
        child._rows = self._rows
        return child

    def uniform(self, size: int | None = None) -> Array:
        """Draw uniformly from the open interval (0, 1)."""
        self._counter += 1
        drawn = uniforms(self._keys, self._counter, 1 if size is None else size)
        if self._tap is not None:
            drawn = self._tap(drawn, self._rows)
        return self._own(drawn[0] if size is None else drawn.T)

    def bernoulli(self, p: float | Array, size: int | None = None) -> Array:
        """Draw True with probability p."""
        is_tapped_or_single = self._tap is not None or self._single
        if is_tapped_or_single or size is None or not (type(p) is float or np.shape(p) in ((), (size,))):
            return self.uniform(size) < p
        self._counter += 1
        return below(self._keys, self._counter, np.full(size, p, float)).T

    @step
    def integers(self, high: int, size: int | None = None) -> Array:
        """Draw uniformly from 0, ..., high - 1."""
        return (self.uniform(size) * high).astype(np.int64)

    @step
    def exponential(self, size: int | None = None) -> Array:
        return -np.log(self.uniform(size))

    @step
    def normal(self, size: int | None = None) -> Array:
        return np.sqrt(2 * self.exponential(size)) * np.cos(2 * np.pi * self.uniform(size))

    def choice(self, weights: Array) -> Array:
        """Draw an index for each replica, with the probabilities in its row."""
        rows = np.asarray(weights).reshape(-1, np.shape(weights)[-1])
        if len(rows) != self.replicas:
            rows = np.broadcast_to(rows, (self.replicas, rows.shape[1]))
        return self._own(sample(by_expert(rows), np.atleast_1d(self.uniform())))

    def untapped_choice(self, weights: Array) -> Array:
        """Draw a choice on a master's behalf. No tap sees it, since the master itself takes no random numbers."""
        self._counter += 1
        return self._own(drawn_choice(by_expert(weights), self._keys, self._counter))

    def tapped_by(self, tap: Tap | None) -> "Rng":
        """Return a generator of the same numbers, with another tap."""
        twin = self.__copy__()
        twin._tap = tap
        return twin

    def __copy__(self) -> "Rng":
        twin = Rng(self._keys, 0, tap=self._tap)
        twin._counter, twin._rows, twin._single = self._counter, self._rows, self._single
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> "Rng":
        return self.__copy__()

    def _own(self, drawn: Array) -> Array:
        return drawn[0] if self._single else drawn
