"""Consecutive rounds of a block, held as one Round with a row for each round and replica.

Row `step * replicas + replica` is that replica in the stretch's round number `step`, counted from 0. So whatever treats
each row by itself, as the checks and the scoring do, takes a whole stretch in one call.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from operator import is_
from typing import Any, NamedTuple

import numpy as np

from arena.game.rounds import PARTS, Event, Round, copy_of
from arena.kernels.layout import Array

FEWEST_JOINED = 8
"""Fewer rounds do not repay being joined."""
Notes = Mapping[str, Any]


class Stretch(NamedTuple):
    rounds: range
    rows: Round
    """Of one round, that round itself. Of more, its `round` is a column, and so is each of the master's notes."""
    played: Sequence[Round] = ()
    """Its rounds, unless they were played all at once."""
    notes: Sequence[Notes] = ()
    """Those of each round, where the rounds were only scored all at once."""

    @classmethod
    def of(cls, played: Round) -> "Stretch":
        return cls(range(played.turn.round, played.turn.round + 1), played, (played,))

    @property
    def replicas(self) -> int:
        return len(self.rows.move) // len(self.rounds)

    @property
    def events(self) -> dict[int, tuple[Event, ...]]:
        """By round, for the rounds that have any."""
        return {played.turn.round: played.events for played in self.played if played.events}

    def rows_of(self, round: int) -> slice:
        replicas, step = self.replicas, round - self.rounds.start
        return slice(step * replicas, (step + 1) * replicas)

    def at(self, round: int) -> Round:
        """One of its rounds, as it was played."""
        if self.played:
            return self.played[round - self.rounds.start]
        rows = self.rows_of(round)
        if self.notes:
            notes = self.notes[round - self.rounds.start]
        else:
            columns = self.rows.decision.notes
            notes = {name: note[rows.start, 0] if np.ndim(note) else note for name, note in columns.items()}
        return copy_of(_labelled(self.rows, round, notes), rows)

    def each(self) -> Iterator[Round]:
        return map(self.at, self.rounds)

    def by_round(self, array: Array) -> Array:
        """A contiguous row for each round, with that round's part of the array in Fortran order."""
        if (count := len(self.rounds)) == 1:
            return array.ravel("F")[None]
        return np.ascontiguousarray(array.T.reshape(-1, count, self.replicas).swapaxes(0, 1)).reshape(count, -1)


@lru_cache(1)
def round_column(rounds: range, replicas: int) -> Any:
    """It stands in for the number of the round."""
    column = np.arange(rounds.start, rounds.stop).repeat(replicas)[:, None]
    column.setflags(write=False)
    return column


def each_round(function: Callable[[int], float], rounds: Any) -> Array:
    """Its values for such a column. It is called with plain numbers, which NumPy might round otherwise."""
    numbers = range(rounds[0, 0], rounds[-1, 0] + 1)
    return np.fromiter(map(function, numbers), float).repeat(len(rounds) // len(numbers))[:, None]


def stretches_of(played: Sequence[Round]) -> list[Stretch]:
    """Consecutive rounds as one stretch; or each by itself, if some have parts that others lack."""
    if len(played) < FEWEST_JOINED:
        return list(map(Stretch.of, played))
    try:
        rows = _joined(played, {})
    except _Unlike:
        return list(map(Stretch.of, played))
    rounds, replicas = range(played[0].turn.round, played[-1].turn.round + 1), len(played[0].move)
    notes = note_columns([each.decision.notes for each in played], replicas)
    return [Stretch(rounds, _labelled(rows, round_column(rounds, replicas), notes), played)]


class _Unlike(Exception):
    pass


def _joined(parts: Sequence[Any], known: dict[int, tuple[Sequence[Any], Any]]) -> Any:
    """The same part of every round, as one. `known` has what is joined already, since parts share their arrays."""
    first = parts[0]
    if not (first is None or isinstance(first, (np.ndarray, *PARTS))):
        return first
    if id(first) in known and all(map(is_, parts, known[id(first)][0])):
        return known[id(first)][1]
    if len(set(map(type, parts))) > 1:
        raise _Unlike
    whole: Any = None
    if isinstance(first, np.ndarray):
        whole = np.concatenate(parts)
    elif first is not None:
        whole = parts[0]._make([_joined(field, known) for field in zip(*parts, strict=True)])
    known[id(first)] = parts, whole
    return whole


def _labelled(played: Round, round: Any, notes: Notes) -> Round:
    return played._replace(
        turn=played.turn._replace(round=round),
        decision=played.decision._replace(notes=notes),
        feedback=played.feedback._replace(round=round, notes=notes),
    )


def note_columns(each_round: Sequence[Notes], replicas: int) -> dict[str, Array]:
    """The notes that are a number, or a column, in every round."""
    columns = {}
    for name in each_round[0]:
        try:
            values = np.array([notes[name] for notes in each_round], float)
        except (KeyError, TypeError, ValueError, OverflowError):
            continue
        if values.shape[1:] in ((), (replicas, 1)):
            columns[name] = (values.repeat(replicas) if values.ndim == 1 else values).reshape(-1, 1)
    return columns
