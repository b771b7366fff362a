"""What happened in a round, and in a stretch of consecutive rounds. Metrics, bounds and the log read all of it.

With few replicas, a round costs far more in Python calls than in arithmetic. So a stretch is held as one Round with a
row for each round and replica, and whatever treats each row by itself takes it in one call. Row
`step * replicas + replica` is that replica in the stretch's round number `step`, counted from 0.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from operator import is_
from typing import Any, NamedTuple

import numpy as np

from arena.core.game import Game
from arena.core.messages import Decision, Feedback, Glimpse, Turn
from arena.core.rng import Rng
from arena.kernels.layout import Array

Event = dict[str, Any]
Notes = Mapping[str, Any]


class Offer(NamedTuple):
    """What the experts put before the master in one round."""

    advice: Array | None = None
    awake: Array | None = None
    """Entered and not asleep. None means all."""
    asleep: Array | None = None
    """Entered, but silent or late. None means none."""
    attended: Array | None = None
    """The replicas in which somebody is awake. None means all."""
    coin: Array | None = None
    """A uniform number for each replica, if the feedback model tosses a coin. No player sees it."""
    chance: Array | None = None
    """A uniform number for each replica, if the protocol has chance. No player sees it."""

    def turn(self, game: Game, round: int, rng: Rng, context: Array | None = None) -> Turn:
        """Return the master's turn. Where nobody is awake it decides among all, on blank advice, unscored."""
        awake = self.awake if self.attended is None else self.awake | ~self.attended[:, None]
        return Turn(game, round, rng, context, self.advice, awake)


class Score(NamedTuple):
    """One round's losses: the experts', and the master's expected loss, its actual loss and the variance of that."""

    losses: Array
    """Each expert's, (replicas, experts)."""
    expected: Array
    actual: Array
    variance: Array
    scored: Array | None = None
    """The replicas in which the round counts. None means all."""


class Round(NamedTuple):
    """All that happened in one round."""

    turn: Turn
    offer: Offer
    decision: Decision
    move: Array
    score: Score
    """In the units of the game."""
    seen: Score
    """In the master's units."""
    feedback: Feedback
    """All that a master could be told."""
    events: tuple[Event, ...] = ()
    of_each_player: tuple["Round", ...] = ()
    """In a matrix game, the round as it was for each player."""
    strategies: list[Array] | None = None
    """In a matrix game, the joint play that the losses came from."""
    losses_by_player: list[Array] | None = None
    """In a matrix game, the loss of each player's actions against that joint play."""

    def exchanged(self) -> list[Array]:
        """Return every array that the players sent or were offered in the round."""
        said = (self.turn.context, self.offer.advice, self.offer.awake, *self.decision.parts().values(), self.move)
        return [part for part in said if part is not None]


def event(name: str, player: str, count: Any, detail: str = "") -> Event:
    """Return an event for the log, such as a missed deadline."""
    return {"event": name, "player": player, "count": int(count), "detail": detail}


_NESTED = {Round, Turn, Offer, Decision, Score, Feedback, Glimpse, list}
"""The parts of a round that hold its arrays."""


class Stretch(NamedTuple):
    """One round or more, as the log, the totals, the metrics and the bounds read them."""

    rounds: range
    rows: Round
    """All the rounds as one Round. If there are several, its `round` and each of the master's notes are columns."""
    played: Sequence[Round] = ()
    """The rounds one by one, if each was scored as a Round of its own."""
    notes_of: Callable[[int], Notes] | None = None
    """Gives the master's notes at each step, where `played` is empty."""
    of_each_player: tuple["Stretch", ...] = ()
    """In a matrix game, the stretch as it was for each player."""

    @classmethod
    def of(cls, played: Round) -> "Stretch":
        """Make the stretch of a single round."""
        views = tuple(map(cls.of, played.of_each_player))
        return cls(range(played.turn.round, played.turn.round + 1), played, (played,), None, views)

    @classmethod
    def joined(cls, played: Sequence[Round]) -> "Stretch | None":
        """Join consecutive rounds. None if some have parts that others lack."""
        try:
            return cls._joined(played, {})
        except ValueError:
            return None

    @classmethod
    def _joined(cls, played: Sequence[Round], known: dict[int, Any]) -> "Stretch":
        views = [cls._joined(each, known) for each in zip(*(round.of_each_player for round in played), strict=True)]
        rows = _joined(played, known)._replace(of_each_player=())
        rounds, replicas = range(played[0].turn.round, played[-1].turn.round + 1), len(played[0].move)
        notes = note_columns([each.decision.notes for each in played], replicas)
        return cls(rounds, _labelled(rows, round_column(rounds, replicas), notes), played, None, tuple(views))

    @property
    def replicas(self) -> int:
        return len(self.rows.move) // len(self.rounds)

    @property
    def events(self) -> dict[int, tuple[Event, ...]]:
        """The events by round, for the rounds that have any."""
        return {played.turn.round: played.events for played in self.played if played.events}

    def rows_of(self, round: int) -> slice:
        """Return the rows that hold this round."""
        replicas, step = self.replicas, round - self.rounds.start
        return slice(step * replicas, (step + 1) * replicas)

    def at(self, round: int) -> Round:
        """Return one of its rounds, as it was played."""
        step = round - self.rounds.start
        if self.notes_of is None:
            return self.played[step]
        return _labelled(_cut(self.rows, self.rows_of(round), {}), round, self.notes_of(step))

    def each(self) -> Iterator[Round]:
        """Go through its rounds."""
        return map(self.at, self.rounds)


@lru_cache(1)
def round_column(rounds: range, replicas: int) -> Any:
    """Return the round of each row, as a column. In a stretch it stands in for the number of the round."""
    column = np.arange(rounds.start, rounds.stop).repeat(replicas)[:, None]
    column.setflags(write=False)
    return column


def note_columns(each_round: Sequence[Notes], replicas: int) -> dict[str, Array]:
    """Return, as columns, those of the master's notes that are a number or a column in every round."""
    columns = {}
    for name in each_round[0]:
        try:
            values = np.array([notes[name] for notes in each_round], float)
        except (KeyError, TypeError, ValueError, OverflowError):
            continue
        if (column := as_column(values, replicas)) is not None:
            columns[name] = column
    return columns


def as_column(by_round: Array, replicas: int) -> Array | None:
    """Return a note's values in the rows of the stretch. None unless each round has a number or a column."""
    if by_round.ndim == 1:
        return by_round.repeat(replicas)[:, None]
    return by_round.reshape(-1, 1) if by_round.shape[1:] == (replicas, 1) else None


def _joined(parts: Sequence[Any], known: dict[int, tuple[Sequence[Any], Any]]) -> Any:
    """Join the same part of every round. `known` has what is joined already, since parts share their arrays."""
    first = parts[0]
    if not (first is None or type(first) is np.ndarray or type(first) in _NESTED):
        return first
    if id(first) in known and all(map(is_, parts, known[id(first)][0])):
        return known[id(first)][1]
    if len(set(map(type, parts))) > 1:
        raise ValueError("the rounds have different parts")
    whole: Any = None
    if type(first) is np.ndarray:
        whole = np.concatenate(parts)
    elif first is not None:
        whole = _like(first, [_joined(field, known) for field in zip(*parts, strict=True)])
    known[id(first)] = parts, whole
    return whole


def _cut(part: Any, rows: slice, known: dict[int, Any]) -> Any:
    """Take some rows of a part. Each array gets the order in memory that it has in a round, as sums depend on it."""
    if id(part) not in known:
        if type(part) is np.ndarray:
            known[id(part)] = part[rows].copy("F")
        else:
            fields = [_cut(f, rows, known) if type(f) is np.ndarray or type(f) in _NESTED else f for f in part]
            known[id(part)] = _like(part, fields)
    return known[id(part)]


def _like(part: Any, fields: list[Any]) -> Any:
    return fields if type(part) is list else tuple.__new__(type(part), fields)


def _labelled(played: Round, round: Any, notes: Notes) -> Round:
    return played._replace(
        turn=played.turn._replace(round=round),
        decision=played.decision._replace(notes=notes),
        feedback=played.feedback._replace(round=round, notes=notes),
    )
