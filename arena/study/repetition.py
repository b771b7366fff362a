"""Trying to refute that a block's replicas are independent games.

A few replicas are played again, each as the first of a block with other neighbours. One comes out otherwise if users'
code mixes the replicas, or takes random numbers from anywhere but its `rng`. One such number may serve all the
replicas, which then count as one.
"""

from contextlib import suppress
from typing import Any, NamedTuple

import attrs
import numpy as np

from arena.engine.referee import RoundReport, play
from arena.game.declarations import has_users_code
from arena.game.match import Match
from arena.game.measurement import FORMS, MIXING, Measurement
from arena.game.metric import Metric
from arena.game.protocol import Protocol
from arena.game.rounds import Round, copy_of
from arena.game.scorecard import Scorecard
from arena.game.stretch import Stretch
from arena.kernels.layout import Array

ROUNDS, FEWEST_ROUNDS, MOST_CELLS, TRIES = 100, 3, 10**6, 12
CAUSES = (
    "a player takes random numbers from elsewhere than its rng, or mixes the replicas, perhaps by going by its row "
    "in the block or by a loop that runs until all are done"
)


class Dependence(NamedTuple):
    reason: str | None = None
    is_in_the_weights: bool = False
    """Whether the master gave other weights after the same past."""


class Said(NamedTuple):
    """In one round, with a row for each replica."""

    before: Array
    """The context and the advice."""
    weights: Array
    everything: Array


class _Enough(Exception):
    """The rounds that were asked for have been played again."""


class Repetition:
    def __init__(self, match: Match, card: Scorecard) -> None:
        self.match, self.card, game = match, card, match.game
        is_due = (
            card.replicas.start == 0 < len(card.replicas) - 1
            and not match.recorded
            and has_users_code((*match.players, *match.metrics, match.game))
        )
        cells = (game.experts + game.features) * max(1, game.arms)
        self.rounds = min(game.rounds, ROUNDS, max(FEWEST_ROUNDS, MOST_CELLS // cells)) if is_due else 0
        self.rows = min(len(card.replicas), 2 + TRIES, 3 + MOST_CELLS // (cells * max(1, self.rounds)))
        self.said: list[Said] = []
        self.measured: dict[Any, Array] = {}

    def observe(self, stretch: Stretch) -> None:
        """Round number `rounds` must end a stretch."""
        for round in stretch.rounds[: self.rounds - len(self.said)]:
            self.said.append(_said(stretch.at(round), self.rows))
        if stretch.rounds[-1] == self.rounds:
            usable = (each for each in self.card.measurements.values() if each.reason is None)
            self.measured = {each.metric.label: _in_both_forms(each)[: self.rows] for each in usable}

    def dependence(self) -> Dependence:
        """Call it after the last round. A metric that mixes the replicas is marked as one that cannot be measured."""
        if not self.rounds:
            return Dependence()
        for attempt in range(TRIES):  # One shared coin, or a short game, may agree by luck.
            rounds = self.rounds if (attempt + 1) * self.rounds <= ROUNDS else min(self.rounds, FEWEST_ROUNDS)
            if (found := self._play_again(1 + attempt % max(1, self.rows - 2), rounds)).reason:
                return found
        return Dependence()

    def _play_again(self, row: int, rounds: int) -> Dependence:
        again: list[Round] = []
        is_in_the_weights = False

        def compare(report: RoundReport) -> None:
            nonlocal is_in_the_weights
            pairs = zip(_said(report.played, 1), self.said[len(again)], strict=True)
            same_before, same_weights, same = (_agree(now[0], first[row]) for now, first in pairs)
            is_in_the_weights = same_before and not same_weights
            if same:
                again.append(copy_of(report.played, [0, 0]))
            if not same or len(again) == rounds:
                raise _Enough

        with suppress(Exception):  # To fail where it played before is to play otherwise.
            play(self.match, self._with_a_neighbour(row), compare)
        if len(again) < rounds:
            where = f"replica {row} goes otherwise from round {len(again) + 1}"
            return Dependence(f"{where} when it is played again with other neighbours, so {CAUSES}", is_in_the_weights)
        for label, values in self.measured.items() if rounds == self.rounds else ():
            metric = self.card.measurements[label].metric
            if not self._is_alike_alone(metric, again, values[row]):
                self.card.leave_out(metric, MIXING)
        return Dependence()

    def _with_a_neighbour(self, row: int) -> range:
        """NumPy rounds the sum of a lone row otherwise. A game of series has no replicas beyond the block's."""
        pair = range(row, row + 2)
        has_any_replica = type(self.match.game.protocol).in_block is Protocol.in_block
        return pair if has_any_replica else self.card.replicas[row : row + 2]

    def _is_alike_alone(self, metric: Metric, rounds: list[Round], value: Array) -> bool:
        """Whether it has this value in rounds that hold one replica twice."""
        card = Scorecard(attrs.evolve(self.match, metrics=(metric,)), (), range(2))
        with suppress(Exception):
            for played in rounds:
                card.add(played)
            return _agree(_in_both_forms(card.measurements[metric.label])[0], value)
        return False


def _in_both_forms(measurement: Measurement) -> Array:
    return np.hstack([measurement.value(form) for form in FORMS])


def _said(played: Round, rows: int) -> Said:
    def side_by_side(*parts: Array | None) -> Array:
        return np.hstack([np.empty((rows, 0)), *(part[:rows].reshape(rows, -1) for part in parts if part is not None)])

    everything = (part for part in played.exchanged() if part is not played.offer.awake)
    before = side_by_side(played.turn.context, played.offer.advice)
    return Said(before, side_by_side(played.decision.weights), side_by_side(*everything))


def _agree(first: Array, second: Array) -> bool:
    return first.shape == second.shape and np.allclose(first, second, 1e-6, 1e-9, equal_nan=True)
