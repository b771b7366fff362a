"""Trying to refute that a block's replicas are independent games.

The first replica is played again with other neighbours. It comes out otherwise if users' code mixes the replicas, or
takes random numbers from anywhere but its `rng`. One such number may serve all the replicas, which then count as one.
"""

from contextlib import suppress
from typing import Any

import numpy as np

from arena.engine.referee import RoundReport, play
from arena.game.declarations import has_users_code
from arena.game.match import Match
from arena.game.rounds import Round
from arena.game.scorecard import Scorecard
from arena.game.stretch import Stretch
from arena.kernels.layout import Array

ROUNDS, MOST_CELLS, MOST_TRIES = 100, 10**6, 20


class _Enough(Exception):
    """The rounds that were kept have been played again."""


class Repetition:
    def __init__(self, match: Match, card: Scorecard) -> None:
        self.match, self.card, game = match, card, match.game
        is_due = (
            card.replicas.start == 0 < len(card.replicas) - 1
            and not match.recorded
            and has_users_code((*match.players, *match.metrics, match.game))
        )
        cells = (game.experts + game.features) * max(1, game.arms)
        self.rounds = min(game.rounds, ROUNDS, max(3, MOST_CELLS // cells)) if is_due else 0
        self.said: list[Array] = []
        self.measured: dict[Any, Array] = {}

    def observe(self, stretch: Stretch) -> None:
        """Round number `rounds` must end a stretch."""
        for round in stretch.rounds[: self.rounds - len(self.said)]:
            self.said.append(_first_row(stretch.at(round)))
        if stretch.rounds[-1] == self.rounds:
            self.measured = _first_values(self.card)

    def why_dependent(self) -> str | None:
        """Call it after the last round. A metric that mixes the replicas is marked as one that cannot be measured."""
        for _ in range(min(MOST_TRIES, ROUNDS // self.rounds) if self.rounds else 0):  # A short game may agree by luck.
            card = Scorecard(self.match, (), range(min(2, len(self.card.replicas) - 1)))
            if round := self._first_difference(card):
                return (
                    f"replica 0 goes otherwise from round {round} when it is played again with other neighbours, so "
                    "a player takes random numbers from elsewhere than its rng, or mixes the replicas, perhaps by a "
                    "loop that runs until all are done"
                )
            for label, values in _first_values(card).items():
                if label in self.measured and not _agree(values, self.measured[label]):
                    self.card.measurements[label].reason = "it mixes the replicas (reduce with axis=1)"
        return None

    def _first_difference(self, card: Scorecard) -> int | None:
        def compare(report: RoundReport) -> None:
            if not _agree(_first_row(report.played), self.said[card.totals.round]):
                raise _Enough
            card.add(report.played)
            if card.totals.round == self.rounds:
                raise _Enough

        with suppress(Exception):  # To fail where it played before is to play otherwise.
            play(self.match, card.replicas, compare)
        return card.totals.round + 1 if card.totals.round < self.rounds else None


def _first_row(played: Round) -> Array:
    said = (part for part in played.exchanged() if part is not played.offer.awake)
    return np.concatenate([part[:1].ravel() for part in said])


def _first_values(card: Scorecard) -> dict[Any, Array]:
    measured = ((label, each.value("actual")[0]) for label, each in card.measurements.items())
    return {label: values for label, values in measured if card.measurements[label].reason is None}


def _agree(first: Array, second: Array) -> bool:
    return first.shape == second.shape and np.allclose(first, second, 1e-6, 1e-9, equal_nan=True)
