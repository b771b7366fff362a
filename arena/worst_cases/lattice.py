"""The loss totals that a game can reach, in steps of 1 / levels.

Where a shift of all totals changes nothing, a state keeps only the gaps to the leader. Where the experts are alike,
it is sorted. States are numbered as they are met, and a round without losses keeps a state, so the states after one
round are the first of those after the next.

A bound's formula is told only the round and perhaps the totals. For all else it gets a value that refuses to be used.
If it comes to a result even so, that result holds for every game that reaches these states.
"""

import itertools
import math
from collections.abc import Callable, Collection, Iterator
from typing import Any, NoReturn

import numpy as np

from arena.core.bounds import Bound, Tally
from arena.core.game import Game
from arena.core.tree import read_only
from arena.kernels.lattice import successors
from arena.kernels.layout import Array
from arena.scoring.formulas import checked
from arena.worst_cases.target import NotExact, Target

MOST_STEPS = 1_400_000_000  # States times moves, summed over the rounds, which is what the time grows with.
MOST_STEPS_UNBATCHED = 4_000_000  # For a master with batch = False, which is asked one state at a time.
MOST_PLACES = 5 * 10**7  # Entries, of 4 bytes each, in the table that finds a state by its totals.
MOST_MOVES = 2**15  # In one round. The game tree keeps a move's number in 16 bits.
CHUNK = 2**17  # Steps that are taken at once.
ARITHMETIC = "add sub mul truediv floordiv mod divmod pow matmul and or xor lshift rshift"
OTHER_USES = "getattribute bool float int index len iter getitem call neg pos abs invert eq ne lt le gt ge hash repr"


def every_move(target: Target) -> Array:
    """Return every row of losses that a round can have, in steps of 1 / levels and in the order of counting."""
    levels, experts = target.solver_levels, target.match.game.experts
    if experts * math.log2(levels + 1) > math.log2(MOST_MOVES):
        raise NotExact(f"a round has more than {MOST_MOVES:,} possible moves")
    return np.array(list(itertools.product(range(levels + 1), repeat=experts)))


class Lattice:
    """The states of a game under these symmetries. A lattice past the limits of size raises NotExact."""

    def __init__(self, target: Target, symmetries: Collection[str] = ()) -> None:
        self.game, self.levels, self.all_moves = target.match.game, target.solver_levels, every_move(target)
        self.shifts, self.sorts = "shift" in symmetries, "permutation" in symmetries
        self.moves = self.all_moves[self.all_moves.min(axis=1) == 0] if self.shifts else self.all_moves
        n, top = self.game.experts, self.game.rounds * self.levels
        signed = self.shifts and not self.sorts  # Unsorted gaps are placed by their differences from the first.
        radix = 2 * top + 1 if signed else top + 1
        digits = n - 1 if self.shifts else n
        self.place_count, most = radix**digits, MOST_STEPS if target.match.master.batch else MOST_STEPS_UNBATCHED
        self.steps = len(self.moves) * sum(map(self.size, range(self.game.rounds)))
        if self.steps > most or self.place_count > MOST_PLACES:
            raise NotExact(f"the loss totals have too many states (the limit is {most:,} steps)")
        powers = [radix**digit for digit in range(digits)]
        self.code = np.array([0, *powers] if self.shifts else powers)
        self.origin = top * int(self.code.sum()) if signed else 0
        if signed:
            self.code[0] = -self.code.sum()
        self.states, self.places, self.known = np.zeros((0, n), np.int32), np.zeros(0, np.int32), 0

    def size(self, rounds: int) -> int:
        """Return how many states there are after so many rounds."""
        n, top = self.game.experts, rounds * self.levels
        if self.sorts:
            return math.comb(top + n - self.shifts, top)
        return int((top + 1) ** n - top**n if self.shifts else (top + 1) ** n)

    @property
    def memory(self) -> int:
        return 4 * self.place_count + 4 * self.game.experts * self.size(self.game.rounds)

    def chunks(self, rounds: int, width: int = 1) -> Iterator[slice]:
        """Return the states after so many rounds, in pieces small enough for the cache and for Ctrl-C."""
        if not self.known:
            self.states = np.zeros((self.size(self.game.rounds), self.game.experts), np.int32)
            self.places, self.known = np.zeros(self.place_count, np.int32), 1
            self.places[self.origin] = 1
        size, count = max(16, CHUNK // (len(self.moves) * width)), self.size(rounds)
        return (slice(first, min(first + size, count)) for first in range(0, count, size))

    def step(self, chunk: slice) -> tuple[Array, Array, Array]:
        """Return the `successors` of these states. A round's states are known once the round before is stepped."""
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
        """Return the state of each row of totals (in steps), and which expert stands at each position of it."""
        order = np.argsort(totals * self.sorts, axis=1, kind="stable")
        states = np.take_along_axis(totals, order, axis=1) - self.shifts * totals.min(axis=1, keepdims=True)
        return self.places[states @ self.code + self.origin] - 1, order


class Unknown:
    """A value that the lattice does not know. Any use of it is noted in `uses`, and raises NotExact."""

    def __init__(self, uses: list[str], name: str) -> None:
        self.origin = uses, name


def _refuse(unknown: Unknown, *_: Any, **__: Any) -> NoReturn:
    uses, name = object.__getattribute__(unknown, "origin")
    uses.append(name)
    raise NotExact(name)


for _use in (*ARITHMETIC.split(), *(f"r{name}" for name in ARITHMETIC.split()), *OTHER_USES.split()):
    setattr(Unknown, f"__{_use}__", _refuse)


class StateTally:
    """What a formula is handed in place of a Tally. All but the game, the round and any totals is `Unknown`."""

    def __init__(self, game: Game, round: int, totals: Array | None, uses: list[str]) -> None:
        self.game, self.round, self.experts, self._uses = game, round, game.experts, uses
        if totals is not None:
            self.totals, self.best = read_only(totals), read_only(totals.min(axis=1, keepdims=True))

    rivals = Tally.rivals

    def __getattr__(self, name: str) -> Any:
        if not hasattr(Tally, name):
            raise AttributeError(name)
        return Unknown(self._uses, name)


def require_on_the_regret(bound: Bound) -> None:
    if bound.observed is not None or bound.metric != "regret":
        raise NotExact("it is not about the regret")


def allowed_at(bound: Bound, game: Game, round: int, totals: Array | None) -> Array:
    """Return what the bound allows: a number, a column or a value for each expert. It is inf where a premise fails."""
    allowed = _value(bound.allowed, bound, game, round, totals)
    if bound.premise is not None:
        allowed = np.where(_value(bound.premise.holds, bound, game, round, totals) != 0, allowed, np.inf)
    return allowed


def fixed_allowance(bound: Bound, game: Game, round: int | None = None) -> float | None:
    """Return what the bound allows after this round, or the last, if that is the same for every game and expert."""
    try:
        allowed = allowed_at(bound, game, round or game.rounds, None)
    except NotExact:
        return None
    return float(allowed.flat[0]) if (allowed == allowed.flat[0]).all() else None


def _value(formula: Callable[[Any], Any], bound: Bound, game: Game, round: int, totals: Array | None) -> Array:
    uses: list[str] = []
    shape = (1, game.experts) if totals is None else totals.shape
    try:
        with np.errstate(all="ignore"):
            value = checked(formula(StateTally(game, round, totals, uses)), bound, shape)
    except Exception as error:  # A true fault shows again, with its place, when the formula meets a real game.
        uses.append(f"what it needs to avoid a {type(error).__name__}")
    if uses:
        raise NotExact(f"its formula reads {uses[0]}")
    if np.isnan(value).any():
        raise NotExact(f"its formula gives NaN in round {round}")
    return np.atleast_2d(value)
