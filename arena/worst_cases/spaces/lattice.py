"""The loss totals that a game can reach, in steps of 1 / levels.

Where a shift of all totals changes nothing, a state keeps only the gaps to the leader. Where the experts are alike,
it is sorted. States are numbered as they are met, and a round without losses keeps a state, so the states after one
round are the first of those after the next.
"""

import math
from collections.abc import Collection, Iterator
from functools import cached_property

import numpy as np

from arena.core.game import Game
from arena.kernels.lattice import successors
from arena.kernels.layout import Array
from arena.worst_cases.target import Unsolved

SYMMETRIES = ("shift", "permutation")
MOST_PLACES = 5 * 10**7  # Entries, of 4 bytes each, in the table that finds a state by its totals.
MOST_MOVES = 2**15  # In one round. A move's number is kept in 16 bits.
MOST_KEPT = 10**7  # Transitions, of 7 bytes each, that are kept. More are worked out again in each round.
CHUNK_STATES = 2**13  # Taken at once, so that they stay in the cache.
CHUNK_STEPS = 2**20  # States times moves that are taken at once, so that Ctrl-C is heard.

Transitions = tuple[Array, Array, Array]
"""For each state and move: the next state, the rise of the least total, and the move as the next state orders it."""


def has_few_moves(experts: int, levels: int) -> bool:
    return experts * math.log2(levels + 1) <= math.log2(MOST_MOVES)


def every_move(experts: int, levels: int) -> Array:
    """Return every row of losses that a round can have, in steps of 1 / levels and in the order of counting."""
    if not has_few_moves(experts, levels):
        raise Unsolved(f"a round has more than {MOST_MOVES:,} possible moves")
    return np.indices([levels + 1] * experts).reshape(experts, -1).T.copy()


class Lattice:
    """The states of a game under these symmetries. Its sizes are known at once, and its states after `explore`."""

    def __init__(self, game: Game, levels: int, symmetries: Collection[str] = ()) -> None:
        self.game, self.levels, self.all_moves = game, levels, every_move(game.experts, levels)
        self.shifts, self.sorts = "shift" in symmetries, "permutation" in symmetries
        self.moves = self.all_moves[self.all_moves.min(axis=1) == 0] if self.shifts else self.all_moves
        top = game.rounds * levels
        self._is_signed = (
            self.shifts and not self.sorts
        )  # Unsorted gaps are placed by their differences from the first.
        self._radix, self._digits = 2 * top + 1 if self._is_signed else top + 1, game.experts - self.shifts
        self.place_count = self._radix**self._digits
        self._kept: Transitions | None = None

    def size(self, rounds: int) -> int:
        """Return how many states there are after so many rounds."""
        n, top = self.game.experts, rounds * self.levels
        if self.sorts:
            return math.comb(top + n - self.shifts, top)
        return int((top + 1) ** n - top**n if self.shifts else (top + 1) ** n)

    @cached_property
    def visits(self) -> int:
        """The states in which the master decides, summed over the rounds."""
        return sum(map(self.size, range(self.game.rounds)))

    @property
    def steps(self) -> int:
        return self.visits * len(self.moves)

    @property
    def memory(self) -> int:
        """The bytes that it takes when it is explored."""
        states = self.size(self.game.rounds)
        return 4 * self.place_count + 4 * self.game.experts * states + 14 * min(MOST_KEPT, states * len(self.moves))

    def fits(self, most_steps: float) -> bool:
        return self.place_count <= MOST_PLACES and self.steps <= most_steps

    def explore(self) -> None:
        """Meet every state."""
        rounds, powers = self.game.rounds, [self._radix**digit for digit in range(self._digits)]
        self._code = np.array([0, *powers] if self.shifts else powers)
        self._origin = rounds * self.levels * sum(powers) if self._is_signed else 0
        if self._is_signed:
            self._code[0] = -sum(powers)
        self.states = np.zeros((self.size(rounds), self.game.experts), np.int32)
        self._places, self.known = np.zeros(self.place_count, np.int32), 1
        self._places[self._origin] = 1
        keeps = self.size(rounds - 1) * len(self.moves) <= MOST_KEPT
        parts = [part for part in map(self._successors, self.chunks(rounds - 1)) if keeps]
        if keeps:
            after, rises, turned = map(np.concatenate, zip(*parts, strict=True))
            self._kept = after, rises, turned

    def chunks(self, rounds: int, width: int = 1) -> Iterator[slice]:
        """Return the states after so many rounds, in pieces. `width` is the work for each of their steps."""
        size, count = min(CHUNK_STATES, max(16, CHUNK_STEPS // (len(self.moves) * width))), self.size(rounds)
        return (slice(first, min(first + size, count)) for first in range(0, count, size))

    def transitions(self, chunk: slice) -> Transitions:
        if self._kept is None:
            return self._successors(chunk)
        after, rises, turned = self._kept
        return after[chunk], rises[chunk], turned[chunk]

    def _successors(self, chunk: slice) -> Transitions:
        shape = np.array([self.levels, self.shifts, self.sorts, self._origin])
        after, rises, turned, self.known = successors(
            self.states, chunk.start, chunk.stop, self.known, self._places, self._code, self.moves, shape
        )
        return after, rises, turned

    def totals(self, chunk: slice) -> Array:
        return np.divide(self.states[chunk].T, self.levels, order="C").T

    def locate(self, totals: Array) -> tuple[Array, Array]:
        """Return the state of each row of totals (in steps), and which expert stands at each position of it."""
        order = np.argsort(totals * self.sorts, axis=1, kind="stable")
        states = np.sort(totals, axis=1) if self.sorts else totals
        states = states - self.shifts * totals.min(axis=1, keepdims=True)
        return self._places[states @ self._code + self._origin] - 1, order
