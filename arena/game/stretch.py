"""Consecutive rounds of a block, held as one Round with a row for each round and replica.

Row `step * replicas + replica` is that replica in the stretch's round number `step`, counted from 0. So whatever treats
each row by itself, as the checks and the scoring do, takes a whole stretch in one call.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from arena.game.messages import Decision, Glimpse, Turn
from arena.game.rng import Rng
from arena.game.rounds import Offer, Round, Score
from arena.game.rules import Game
from arena.kernels.layout import Array

Notes = Mapping[str, Any]


class Stretch(NamedTuple):
    rounds: range
    rows: Round
    """Of one round, that round itself. Of more, its `round` is a column, and it has no notes."""
    notes: Sequence[Notes]
    """The master's, round by round."""

    @classmethod
    def of(cls, played: Round) -> "Stretch":
        return cls(range(played.turn.round, played.turn.round + 1), played, (played.decision.notes,))

    @property
    def replicas(self) -> int:
        return len(self.rows.score.actual) // len(self.rounds)

    def rows_of(self, round: int) -> slice:
        replicas, step = self.replicas, round - self.rounds.start
        return slice(step * replicas, (step + 1) * replicas)

    def at(self, round: int) -> Round:
        """One of its rounds, as it was played."""
        if len(self.rounds) == 1:
            return self.rows
        rows, turn = self.rows_of(round), self.rows.turn
        arrays = {name: array[rows].copy("F") for name, array in arrays_of(self.rows).items()}
        return assembled(turn.game, round, turn.rng.of_rows(rows), arrays, self.notes[round - self.rounds.start])

    def each(self) -> Iterator[Round]:
        return map(self.at, self.rounds)

    def by_round(self, array: Array) -> Array:
        """A contiguous row for each round, with that round's part of the array in Fortran order."""
        if (count := len(self.rounds)) == 1:
            return array.ravel("F")[None]
        return np.ascontiguousarray(array.T.reshape(-1, count, self.replicas).swapaxes(0, 1)).reshape(count, -1)

    def note_columns(self) -> dict[str, Array]:
        """Each note with a row for each round and replica, if it is a number or a column in every round."""
        shape, columns = (len(self.rounds), self.replicas, 1), {}
        for name in self.notes[0]:
            values = np.array([notes[name] for notes in self.notes])
            values = values[:, None, None] if values.ndim == 1 else values
            if values.ndim == len(shape) and values.shape[-1] == 1:
                columns[name] = np.broadcast_to(values, shape).reshape(-1, 1)
        return columns


def round_column(rounds: range, replicas: int) -> Any:
    """It stands in for the number of the round."""
    return np.arange(rounds.start, rounds.stop).repeat(replicas)[:, None]


def arrays_of(played: Round) -> dict[str, Array]:
    """All the arrays of a round in which everybody is awake and scored."""
    turn, decision, score, seen, glimpse = (
        played.turn,
        played.decision,
        played.score,
        played.seen,
        played.feedback.glimpse,
    )
    arrays = {"move": played.move, "expected": score.expected, "actual": score.actual, "variance": score.variance}
    arrays |= decision.parts()
    if score.losses is not played.move:
        arrays["losses"] = score.losses
    if turn.context is not None:
        arrays["context"] = turn.context
    if turn.advice is not None:
        arrays["advice"] = turn.advice
    if seen is not score:
        arrays.update(
            seen=seen.losses, seen_expected=seen.expected, seen_actual=seen.actual, seen_variance=seen.variance
        )
    if glimpse is not None:
        arrays.update(shown=glimpse.seen, shown_losses=glimpse.losses)
    return arrays


def assembled(game: Game, round: Any, rng: Rng, arrays: Mapping[str, Array], notes: Notes) -> Round:
    """The inverse of `arrays_of`."""
    part, move = arrays.get, arrays["move"]
    turn = Turn(game, round, rng, part("context"), part("advice"))
    decision = Decision(part("choice"), part("weights"), part("prediction"), part("vector"), notes)
    score = seen = Score(part("losses", move), arrays["expected"], arrays["actual"], arrays["variance"])
    if "seen" in arrays:
        seen = Score(arrays["seen"], arrays["seen_expected"], arrays["seen_actual"], arrays["seen_variance"])
    feedback = game.protocol.feedback(turn, decision, move, seen)
    if "shown" in arrays:
        feedback = feedback._replace(glimpse=Glimpse(arrays["shown"], arrays["shown_losses"]))
    return Round(turn, Offer(turn.advice), decision, move, score, seen, feedback)
