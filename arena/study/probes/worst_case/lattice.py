"""The loss totals that a game can reach, in steps of 1 / levels.

Where a shift of all totals changes nothing, a state keeps only the gaps to the leader. Where the experts are alike,
it is sorted. States are numbered as they are met, and a round without losses keeps a state, so the states after one
round are the first of those after the next.
"""

import itertools
import math
from collections.abc import Collection, Iterator

import numpy as np

from arena.kernels.lattice import successors
from arena.kernels.layout import Array
from arena.study.probes.worst_case.target import NotExact, Target

MOST_STEPS, MOST_STEPS_LIFTED, MOST_PLACES, MOST_MOVES = 1_400_000_000, 4_000_000, 5 * 10**7, 2**15
"""Steps are states times moves, summed over the rounds."""
CHUNK = 2**17


def every_move(target: Target) -> Array:
    """In steps of 1 / levels, in the order of counting."""
    levels, experts = target.levels, target.match.game.experts
    if experts * math.log2(levels + 1) > math.log2(MOST_MOVES):
        raise NotExact(f"a round has more than {MOST_MOVES:,} possible moves")
    return np.array(list(itertools.product(range(levels + 1), repeat=experts)))


class Lattice:
    def __init__(self, target: Target, symmetries: Collection[str] = ()) -> None:
        self.game, self.levels, self.all_moves = target.match.game, target.levels, every_move(target)
        self.shifts, self.sorts = "shift" in symmetries, "permutation" in symmetries
        self.moves = self.all_moves[self.all_moves.min(axis=1) == 0] if self.shifts else self.all_moves
        n, top = self.game.experts, self.game.rounds * self.levels
        signed = self.shifts and not self.sorts  # Unsorted gaps are placed by their differences from the first.
        radix, digits = top * (1 + signed) + 1, n - self.shifts
        self.place_count, most = radix**digits, MOST_STEPS if target.match.master.batch else MOST_STEPS_LIFTED
        self.steps = len(self.moves) * sum(map(self.size, range(self.game.rounds)))
        if self.steps > most or self.place_count > MOST_PLACES:
            raise NotExact(f"the loss totals have too many states (the limit is {most:,} steps)")
        self.code = np.array([0] * self.shifts + [radix**digit for digit in range(digits)])
        self.origin = top * int(self.code.sum()) if signed else 0
        if signed:
            self.code[0] = -self.code.sum()
        self.states, self.places, self.known = np.zeros((0, n), np.int32), np.zeros(0, np.int32), 0

    def size(self, rounds: int) -> int:
        """How many states there are after so many rounds."""
        n, top = self.game.experts, rounds * self.levels
        if self.sorts:
            return math.comb(top + n - self.shifts, top)
        return int((top + 1) ** n - self.shifts * top**n)

    @property
    def memory(self) -> int:
        return 4 * self.place_count + 4 * self.game.experts * self.size(self.game.rounds)

    def chunks(self, rounds: int, width: int = 1) -> Iterator[slice]:
        """The states after so many rounds, in pieces small enough for the cache and for Ctrl-C."""
        if not self.known:
            self.states = np.zeros((self.size(self.game.rounds), self.game.experts), np.int32)
            self.places, self.known = np.zeros(self.place_count, np.int32), 1
            self.places[self.origin] = 1
        size, count = max(16, CHUNK // (len(self.moves) * width)), self.size(rounds)
        return (slice(first, min(first + size, count)) for first in range(0, count, size))

    def step(self, chunk: slice) -> tuple[Array, Array, Array]:
        """See `successors`. A round's states are known once all of the round before have been stepped."""
        shape = np.array([self.levels, self.shifts, self.sorts, self.origin])
        after, rises, turned, self.known = successors(
            self.states, chunk.start, chunk.stop, self.known, self.places, self.code, self.moves, shape
        )
        return after, rises, turned

    def explore(self) -> None:
        """Meet every state, stepping each only once."""
        for rounds in range(self.game.rounds):
            done = self.size(rounds - 1) if rounds else 0
            for chunk in self.chunks(rounds):
                if chunk.stop > done:
                    self.step(slice(max(done, chunk.start), chunk.stop))

    def totals(self, chunk: slice) -> Array:
        return np.asfortranarray(self.states[chunk] / self.levels)

    def locate(self, totals: Array) -> tuple[Array, Array]:
        """For rows of totals in steps: their states, and which expert stands at each position of the state."""
        order = np.argsort(totals * self.sorts, axis=1, kind="stable")
        states = np.take_along_axis(totals, order, axis=1) - self.shifts * totals.min(axis=1, keepdims=True)
        return self.places[states @ self.code + self.origin] - 1, order
