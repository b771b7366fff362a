"""The course of replica 0, thinned to what a figure can show: weights, and losses above the leader's."""

from typing import Any

import numpy as np

from arena.core.rounds import Stretch
from arena.core.totals import Totals, difference
from arena.kernels.layout import add_rounds, by_expert
from arena.scoring.scorecard import Scorecard
from arena.store.record import Record

MOST_POINTS = 200  # Of a line: about what a figure can show.
MOST_SHOWN_EXPERTS = 6  # Lines that a reader can tell apart.


class FirstReplica:
    """An observer that keeps replica 0's weights and losses at evenly spaced rounds."""

    def __init__(self, card: Scorecard) -> None:
        self.game = game = card.game
        self.stride = -(-game.rounds // min(MOST_POINTS, max(10, 10**6 // game.experts)))
        self.rounds = [0]
        self.mass = np.zeros(game.experts)
        self.weights: list[Any] = []
        self.behind: list[Any] = []

    def observe(self, stretch: Stretch, totals: Totals) -> None:
        weights, rounds, replicas = stretch.rows.decision.weights, stretch.rounds, stretch.replicas
        first = rounds.start
        while first < rounds.stop:
            point = min(self.rounds[-1] + self.stride, self.game.rounds)
            round = min(point, rounds[-1])
            row = stretch.rows_of(round).start
            if weights is not None:
                add_rounds(self.mass[:, None], by_expert(weights[stretch.rows_of(first).start : row + 1 : replicas]))
            first = round + 1
            if round < point:
                return
            self.weights.append(self.mass / (round - self.rounds[-1]))
            self.behind.append(difference(np.append(totals.experts[row], totals.actual[row]), totals.best[row]))
            self.rounds.append(round)
            self.mass = np.zeros(self.game.experts)

    def record(self) -> Record:
        """Return the course of the best expert and the heaviest others. Weights are means since the last point."""
        weights, behind = np.array(self.weights), np.array(self.behind)
        prominence = weights.sum(axis=0) if weights.any() else -behind[-1, :-1]
        ranked = [behind[-1, :-1].argmin(), *np.argsort(-prominence, kind="stable")[:MOST_SHOWN_EXPERTS]]
        shown = sorted(list(dict.fromkeys(map(int, ranked)))[:MOST_SHOWN_EXPERTS]) if self.game.has_experts else []
        course = {
            "rounds": self.rounds[1:],
            "experts": shown,
            "weights": weights.T[shown].tolist() if weights.any() else None,
            "behind": behind.T[shown].tolist(),
            "master_behind": behind[:, -1].tolist(),
        }
        return Record({"first_replica": course}, {})
