"""States that can be branched: any master's, cut into rows that are copied, merged and played on.

A state is played in blocks of one fixed size, which is a prime that no other axis is likely to have. An array with an
axis of that length has a row for each replica, and all else is shared.
"""

import copy
import pickle
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import xxhash

from arena.core.declarations import arena_draws
from arena.core.messages import Decision, Turn
from arena.core.rng import Rng, Watch, stream_keys
from arena.core.rounds import Round
from arena.core.tree import map_leaves, with_own_arrays
from arena.core.validation import blaming
from arena.errors import blame_plugin
from arena.kernels.layout import Array
from arena.rules import solo
from arena.worst_cases.play import law_of
from arena.worst_cases.target import Target, Unsolved

BLOCK = 2039  # Replicas that are played at once.
UNBATCHED_BLOCK = 31  # For a master with batch = False, whose every replica takes a call.
ADVICE = "keep it in arrays with a row for each replica"


class States(NamedTuple):
    """The states of any number of replicas."""

    template: Any
    """One block's state, which gives the structure and the shared parts."""
    block: int
    columns: list[Array]
    """Each part that has a row for each replica, with that axis first."""
    shared: list[Any]

    @classmethod
    def of(cls, state: Any, block: int, count: int) -> "States":
        """Return the first `count` replicas of a block's state."""
        columns, shared = [], []

        def sort(leaf: Any) -> Any:
            if _has_rows(leaf, block):
                columns.append(np.moveaxis(leaf, leaf.shape.index(block), 0)[:count])
            else:
                shared.append(leaf)
            return leaf

        return cls(_map(sort, state), block, columns, shared)

    @classmethod
    def joined(cls, parts: Sequence["States"]) -> "States":
        """Return the rows of all the parts, which must be of one round."""
        first = parts[0]
        for part in parts[1:]:
            has_same_rows = [each.shape[1:] for each in part.columns] == [each.shape[1:] for each in first.columns]
            is_alike = len(part.shared) == len(first.shared) and all(map(_is_same, part.shared, first.shared))
            if not (has_same_rows and is_alike):
                raise Unsolved(f"a part of the state that all replicas share depends on the losses ({ADVICE})")
        return first._replace(columns=[np.concatenate(each) for each in zip(*(p.columns for p in parts), strict=True)])

    def taken(self, rows: Array) -> "States":
        return self._replace(columns=[column[rows] for column in self.columns])

    def as_block(self, rows: Array) -> Any:
        """Return a state that a player may change, with these rows, of which there are as many as in a block."""
        columns = iter(self.columns)

        def fill(leaf: Any) -> Any:
            if not _has_rows(leaf, self.block):
                return leaf.copy("K") if isinstance(leaf, np.ndarray) else leaf
            taken = next(columns).take(rows, axis=0)
            if leaf.dtype.hasobject:
                taken = np.frompyfunc(copy.deepcopy, 1, 1)(taken)
            order: Any = "F" if leaf.flags.f_contiguous else "C"
            return np.asarray(np.moveaxis(taken, 0, leaf.shape.index(self.block)), order=order)

        return _map(fill, self.template)

    def fingerprints(self) -> Array:
        """Return bytes for each replica, which are equal only for equal states."""
        parts = []
        for column in self.columns:
            if column.dtype.hasobject:
                column = np.array([np.frombuffer(_digest(row), np.uint8) for row in column])
            parts.append(np.ascontiguousarray(column.reshape(len(column), -1)).view(np.uint8))
        return np.hstack(parts)


def _has_rows(leaf: Any, block: int) -> bool:
    return isinstance(leaf, np.ndarray) and block in leaf.shape


def _is_same(first: Any, second: Any) -> bool:
    return first is second or bool(np.array_equal(first, second)) or _digest(first) == _digest(second)


def _map(function: Callable[[Any], Any], state: Any) -> Any:
    """Map the leaves of a state, those inside plain objects too."""

    def visit(part: Any) -> Any:
        if (
            part is None
            or isinstance(part, np.ndarray | np.generic | int | float | str | range | Rng)
            or callable(part)
        ):
            return function(part)
        if isinstance(part, deque):
            return deque(_map(function, list(part)), part.maxlen)
        if not hasattr(part, "__dict__"):
            raise Unsolved(f"the state holds a {type(part).__name__}, which cannot be branched ({ADVICE})")
        twin = copy.copy(part)
        vars(twin).update(_map(function, vars(part)))
        return twin

    try:
        return map_leaves(visit, state)
    except RecursionError:
        raise Unsolved(f"the state refers to itself ({ADVICE})") from None


def _digest(state: Any) -> bytes:
    try:
        return xxhash.xxh3_128_digest(pickle.dumps(state))
    except Exception:
        raise Unsolved(f"the state cannot be compared, since it cannot be pickled ({ADVICE})") from None


def distinct_rows(rows: Array) -> tuple[Array, Array]:
    """Return the first row of each kind, and each row's kind."""
    rows = np.ascontiguousarray(rows)
    _, firsts, kinds = np.unique(rows.view(f"V{rows[0].nbytes}").ravel(), return_index=True, return_inverse=True)
    return firsts, kinds


class Stepper:
    """Plays the master one round at a time, by the game's own checks and scoring, with its draws told to it."""

    def __init__(self, target: Target) -> None:
        self.match, self.master, self.game = target.match, target.match.master, target.game
        self.block = BLOCK if self.master.batch else UNBATCHED_BLOCK
        self.keys = stream_keys(0, "search", range(self.block))
        self.watch = Watch()
        """Notes any random number that the master takes, apart from those of a draw that it makes itself."""

    def blocks(self, count: int) -> Iterator[tuple[Array, int]]:
        """Yield the rows of each block, and how many of them count. The last block repeats its last row."""
        for first in range(0, count, self.block):
            yield np.arange(first, first + self.block).clip(max=count - 1), min(self.block, count - first)

    def init(self) -> Any:
        with self._blaming(0):
            return solo.init(self.master, self.game, Rng(self.keys, 0, tap=self.watch))

    def decide(self, state: Any, round: int) -> Decision:
        makes_its_draw = self.master.randomised and not arena_draws(self.master)
        rng = Rng(self.keys, round, tap=None if makes_its_draw else self.watch)
        with self._blaming(round):
            return solo.decide(self.master, state, Turn(self.game, round, rng))

    def play(self, state: Any, round: int, losses: Array, draws: Array | None = None) -> Round:
        """Return a round of one block. A draw that the weights rule out is left to the master."""
        decision: Any = self.decide(state, round)
        if draws is not None and self.master.randomised:
            is_possible = decision.weights[np.arange(self.block), draws] > 0
            decision = decision._replace(choice=np.where(is_possible, draws, decision.choice))
        turn = Turn(self.game, round, Rng(self.keys, round, tap=self.watch))
        offered = self.game.protocol.offer(self.game, round, self.block, None)
        with self._blaming(round):
            return solo.finish(self.master, state, turn, offered, decision, np.asfortranarray(losses, float))

    def learn(self, state: Any, played: Round) -> Any:
        with self._blaming(played.turn.round):
            return solo.learn(self.master, state, played._replace(feedback=with_own_arrays(played.feedback)))

    def start(self) -> tuple[States, Array]:
        """Return one replica's state before the first round, and its law in that round."""
        state = self.init()
        return States.of(state, self.block, 1), law_of(self.match, self.decide(state, 1))[:1]

    def after(
        self, states: States, rows: Array, round: int, losses: Array, draws: Array | None = None
    ) -> tuple[States, Array]:
        """Return what these rows of the states become in this round, and their laws in the next."""
        parts, laws = [], []
        for block, count in self.blocks(len(rows)):
            state = states.as_block(rows[block])
            state = self.learn(state, self.play(state, round, losses[block], None if draws is None else draws[block]))
            laws.append(law_of(self.match, self.decide(state, round + 1))[:count])
            parts.append(States.of(state, self.block, count))
        return States.joined(parts), np.concatenate(laws)

    @contextmanager
    def _blaming(self, round: int) -> Iterator[None]:
        title = f"master '{self.master.label}'"
        try:
            with blaming(title, round, range(self.block)):
                yield
        except Exception as error:
            blame_plugin(error, f"Raised by the {title} in round {round}.")
            raise
