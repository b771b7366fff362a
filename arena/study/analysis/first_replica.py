"""The course of replica 0, thinned to what a figure can show: weights, and losses above the leader's."""

from typing import Any

import numpy as np

from arena.engine.referee import RoundReport
from arena.game.scorecard import Scorecard
from arena.game.totals import difference
from arena.runs.record import Record

MOST_POINTS, MOST_EXPERTS = 200, 6


class FirstReplica:
    def __init__(self, card: Scorecard) -> None:
        self.card, self.game = card, (game := card.game)
        self.stride = -(-game.rounds // min(MOST_POINTS, max(10, 10**6 // game.experts)))
        self.rounds = [0]
        self.mass = np.zeros(game.experts)
        self.weights: list[Any] = []
        self.behind: list[Any] = []

    def observe(self, report: RoundReport) -> None:
        played, totals = report.played, self.card.totals
        if played.decision.weights is not None:
            self.mass += played.decision.weights[0]
        if totals.round % self.stride == 0 or totals.round == self.game.rounds:
            self.weights.append(self.mass / (totals.round - self.rounds[-1]))
            self.behind.append(difference(np.append(totals.experts[0], totals.actual[0]), totals.best[0]))
            self.rounds.append(totals.round)
            self.mass = np.zeros(self.game.experts)

    def record(self) -> Record:
        """For the best expert and the heaviest others. Weights are means over the rounds since the last point."""
        weights, behind = np.array(self.weights), np.array(self.behind)
        prominence = weights.sum(axis=0) if weights.any() else -behind[-1, :-1]
        ranked = [behind[-1, :-1].argmin(), *np.argsort(-prominence, kind="stable")[:MOST_EXPERTS]]
        shown = sorted(list(dict.fromkeys(map(int, ranked)))[:MOST_EXPERTS]) if self.game.protocol.has_experts else []
        course = {
            "rounds": self.rounds[1:],
            "experts": shown,
            "weights": weights.T[shown].tolist() if weights.any() else None,
            "behind": behind.T[shown].tolist(),
            "master_behind": behind[:, -1].tolist(),
        }
        return Record({"first_replica": course}, {})
