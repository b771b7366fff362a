"""Optimal play with full feedback, solved backwards. r is the number of rounds left, s the totals and z a move.

For the regret, U_r(s) is the learner's loss to come less the best final total:

    U_0(s) = -min s,    U_r(s) = min over w of max over z of  w . z + U_(r-1)(s + z),    V(n, T) = U_T(0)

U is convex, so losses of 0 and 1 suffice. A state is the sorted gaps s - min s, and its value is U_r + min s.

For the probability that the actual regret u - min s reaches x, a state is the sorted margins m_i = x - (u - s_i):

    P_0(m) = [min m <= 0],    P_r(m) = min over w of max over z of  sum_i w_i P_(r-1)(m + z - z_i)

The adversary can stall, so a margin of 0 is a lost game. P is not convex, so its value holds for one grid of losses.

A gap or a margin that the rounds left cannot use up is held at the least such size. The states are numbered so that
those of every round are the first of one list.
"""

import math
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import product

import attrs
import numpy as np

from arena.errors import InputError
from arena.kernels.layout import Array
from arena.kernels.minimax import solve_states
from arena.kernels.scoring import ROUNDING
from arena.memory import require_memory
from arena.progress import progress_bar

MOST_WORK = 1.5e10  # In the units of `work`, of which a second does about 8e8.
STATE_WORK = 100  # What a state costs besides its matrix game, in those units.
MOST_MOVES = 2**14  # In one round.
MOST_ROUNDS = 30_000  # Past these, even the sizes of the rounds are not added up.
CHUNK_STATES = 2**13  # Solved in one call, so that Ctrl-C is heard.


@attrs.frozen
class Recursion:
    """The game for the regret, or with `exceed` for its tail on losses in steps of 1 / levels."""

    experts: int
    rounds: int
    exceed: float | None = None
    levels: int = 1

    @property
    def start(self) -> int:
        """Every entry of the first state. A margin is kept in steps, less 1, so that 0 is the least that is alive."""
        threshold = min(max(self.exceed or 0, 0), self.rounds + 1)
        return max(0, math.ceil((threshold - ROUNDING) * self.levels) - 1)

    def cap(self, left: int) -> int:
        """Return the largest entry of a state with so many rounds left."""
        return min(self.start + (self.rounds - left) * self.levels, left * self.levels)

    @property
    def free_entries(self) -> int:
        """How many entries of a state can vary. The leader's gap cannot."""
        return self.experts - (self.exceed is None)

    def size(self, left: int) -> int:
        """Return the number of states with so many rounds left."""
        return math.comb(self.cap(left) + self.free_entries, self.free_entries)

    @cached_property
    def visits(self) -> int:
        """The states of all rounds."""
        return sum(map(self.size, range(1, self.rounds + 1)))

    @property
    def work(self) -> float:
        """What the time grows with: the entries of all the matrix games, times the experts for their pivots."""
        if self.experts * math.log(self.levels + 1) > math.log(MOST_MOVES) or self.rounds > MOST_ROUNDS:
            return math.inf
        return float(self.visits * (STATE_WORK + (self.levels + 1) ** self.experts * self.experts**2))

    def refusal(self) -> str | None:
        """Say why the game is too large to solve, if it is."""
        if self.work <= MOST_WORK:
            return None
        fits, fails = 0, min(self.rounds, MOST_ROUNDS + 1)
        while fails - fits > 1:
            middle = (fits + fails) // 2
            fits, fails = (middle, fails) if attrs.evolve(self, rounds=middle).work <= MOST_WORK else (fits, middle)
        if not fits:
            return f"optimal play is solved for at most {MOST_MOVES:,} moves a round, which are 2^n for 0/1 losses"
        return f"optimal play among {self.experts} experts is solved for at most {fits:,} rounds, not {self.rounds:,}"

    @cached_property
    def moves(self) -> Array:
        """The rows of losses, in steps, in which some expert loses nothing."""
        return np.array([move for move in product(range(self.levels + 1), repeat=self.experts) if min(move) == 0])

    @cached_property
    def places(self) -> Array:
        """What each entry, by its position and its size, adds to the number of a sorted state."""
        top = max(map(self.cap, range(self.rounds + 1)))
        positions = range(self.free_entries - self.experts + 1, self.free_entries + 1)
        return np.array([[k and math.comb(entry + k - 1, k) for entry in range(top + 1)] for k in positions])

    @cached_property
    def states(self) -> Array:
        """Every state, in the order of the numbers."""
        states = np.zeros((1, self.experts - self.free_entries), np.int32)
        for k in range(self.free_entries):
            counts = [math.comb(last + k, k) for last in range(self.places.shape[1])]
            lasts = np.arange(len(counts), dtype=np.int32).repeat(counts)
            states = np.column_stack([np.concatenate([states[:count] for count in counts]), lasts])
        return states

    def solved(self, states: Array, left: int, later: Array) -> tuple[Array, Array, Array, Array]:
        """Return what `solve_states` does, given the values with one round less left."""
        return solve_states(states, self.moves, later, self.cap(left - 1), self.places, self.exceed is not None)

    def layers(self, progress: bool = False) -> Iterator[Array]:
        """Yield the values of all states, with 0, 1, 2 and so on rounds left."""
        if reason := self.refusal():
            raise InputError(f"The game is too large: {reason}.")
        require_memory(max(map(self.size, range(self.rounds + 1))) * (32 + 12 * self.experts), "Use fewer rounds.")
        values = np.zeros(1)
        yield values
        with progress_bar(self.visits, progress, "Solving the game") as advance:
            for left in range(1, self.rounds + 1):
                states = self.states[: self.size(left)]
                chunks = (states[first : first + CHUNK_STATES] for first in range(0, len(states), CHUNK_STATES))
                values = np.concatenate([self.solved(chunk, left, values)[0] for chunk in chunks])
                yield values
                advance(len(states))

    def locate(self, entries: Array, left: int) -> tuple[Array, Array]:
        """Return the number of the state that each row of entries is in, and the position of each expert in it."""
        entries = entries.clip(0, self.cap(left)).astype(int)
        numbers = self.places[np.arange(self.experts), np.sort(entries, axis=1)].sum(axis=1)
        return numbers, entries.argsort(axis=1, kind="stable").argsort(axis=1)

    def value_at_the_start(self, left: int, values: Array) -> float:
        """Return the value of a whole game of `left` rounds, from the layer with so many left."""
        return float(values[self.locate(np.full((1, self.experts), self.start), left)[0][0]])


class OptimalPlay:
    """The solved game for the regret: its value, and both players' strategies. Totals have a row for each replica.

    Real totals are rounded down after adding one uniform number to all of them, and the answer is the mean over it.

    >>> game = OptimalPlay(experts=2, rounds=5)
    >>> round(game.value, 9), game.weights(2, np.array([[0, 1]])).round(9)
    (0.9375, array([[0.6875, 0.3125]]))
    """

    def __init__(self, experts: int, rounds: int) -> None:
        self._table = table_of(Recursion(experts, rounds))
        self.value = self._table.value
        """The minimax regret."""

    @staticmethod
    def refusal(experts: int, rounds: int) -> str | None:
        """Say why a game is too large to solve, if it is."""
        return Recursion(experts, rounds).refusal()

    def weights(self, round: int, totals: Array) -> Array:
        """Return the optimal learner's weights in this round."""
        weights = np.zeros(totals.shape)
        for rows, shares, gaps in _roundings(totals):
            weights[rows] += shares[:, None] * self._table.strategy(round, gaps)[1]
        return weights

    def mixture(self, round: int, totals: Array) -> tuple[Array, Array]:
        """Return the optimal adversary's moves at whole totals, as (replicas, moves, experts), and their chances."""
        return self._table.mixture(round, totals - totals.min(axis=1, keepdims=True))

    def to_come(self, played: int, totals: Array) -> Array:
        """Return the regret that optimal play by both sides still adds, after so many rounds."""
        values = np.zeros(len(totals))
        for rows, shares, gaps in _roundings(totals):
            values[rows] += shares * self._table.values(played, gaps)
        return values


def _roundings(totals: Array) -> Iterator[tuple[Array, Array, Array]]:
    """Yield each way to round the gaps: the rows in which it can happen, its probability there, and the whole gaps."""
    fractions, wholes = np.modf(totals - totals.min(axis=1, keepdims=True))
    cuts = np.column_stack([np.sort(fractions, axis=1), np.ones(len(totals))])
    for low, high in zip(cuts.T[:-1], cuts.T[1:], strict=True):
        if len(rows := np.flatnonzero(high > low)):
            yield rows, (high - low)[rows], wholes[rows] + (fractions[rows] > low[rows, None])


class Table:
    """The values of all states in all rounds. A strategy is worked out from them when it is asked for."""

    def __init__(self, game: Recursion) -> None:
        if game.refusal() is None:
            require_memory(8 * game.visits, "Use fewer rounds.")
        self.game, self.layers = game, list(game.layers())
        self.value = game.value_at_the_start(game.rounds, self.layers[-1])

    def values(self, played: int, entries: Array) -> Array:
        """Return the value of each row of entries after so many rounds."""
        left = self.game.rounds - played
        return self.layers[left][self.game.locate(entries, left)[0]]

    def strategy(self, round: int, entries: Array) -> tuple[Array, Array]:
        """Return the values and the learner's weights. Tied experts share their weight, which keeps it optimal."""
        states, rows, positions, (values, weights, _, _) = self._solved(round, entries)
        ties = states[:, :, None] == states[:, None, :]
        shared = (ties * weights[:, None, :]).sum(axis=2) / ties.sum(axis=2)
        return values[rows], shared[rows[:, None], positions]

    def mixture(self, round: int, entries: Array) -> tuple[Array, Array]:
        """Return the adversary's moves and their chances."""
        _, rows, positions, (_, _, mixed, chances) = self._solved(round, entries)
        return self.game.moves[mixed[rows][:, :, None], positions[:, None, :]], chances[rows]

    def _solved(self, round: int, entries: Array) -> tuple[Array, Array, Array, tuple[Array, Array, Array, Array]]:
        """Return the distinct states, which of them each row is in, its experts' positions, and their solutions."""
        left = max(1, self.game.rounds - round + 1)
        numbers, positions = self.game.locate(entries, left)
        distinct, rows = np.unique(numbers, return_inverse=True)
        states = self.game.states[distinct]
        return states, rows, positions, self.game.solved(states, left, self.layers[left - 1])


table_of = lru_cache(maxsize=4)(Table)
"""Returns the table of a game, which the players of a match then share."""
