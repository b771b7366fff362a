"""Checking a master's draws against the law that it states.

If the weights are the law of the choice given the past, two sums are martingales with steps in [-1, 1]: u - l, and
the number of repeated choices less their probabilities. For such a sum M with summed variances V and any x > 0,

    cosh(x M) exp(-(e^x - 1 - x) V)

has a mean of at most 1 (Freedman 1975). So have its value for the replicas pooled, its product over the replicas,
and its mean over them. These show a drift, too wide a spread, and one wild replica.

With n experts and the weight w of the choice, 1 / (n w) has a mean of at most 1 too. So has the product over all draws
of 1 + x (that - 1), which shows choices that the weights all but rule out. Far tails are made of those.

A marginal law promises only the mean over games, given the losses. Each of u / l, (T - u) / (T - l) and the mean over
the rounds of 1 / (n w) then has a mean of at most 1. So has the product over the replicas of 1 + x (that - 1).
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from arena.core.game import Game
from arena.core.rounds import Score, Stretch
from arena.kernels.law import add_surprises, count_unlikely
from arena.kernels.layout import Array, add_rounds, by_expert
from arena.kernels.scoring import pick

FALSE_ALARM = 1e-9
"""The most that the chance can be, for one match, that a true law is rejected."""
BETS = 2.0 ** np.arange(-16, 4)
MARGINAL_BETS = np.array([0.99, 0.9, *2.0 ** -np.arange(1, 12)])
UNLIKELY_BETS = 4.0 ** -np.arange(1, 17)
SURPRISES = np.append(0, 2.0 ** np.arange(1, 41))
"""1 / (n w) is rounded down to one of these. The last leaves room for weights that are off by rounding."""


class LawCheck:
    """Gathers one block's evidence against a law that is given the past, from its first `replicas`."""

    def __init__(self, game: Game, replicas: int) -> None:
        self.game = game
        self.sums = np.zeros((2, 2, replicas))
        """For u - l and for the repeats: M and V of each replica."""
        self.previous = np.zeros(replicas, np.int64)
        self.draws_by_surprise = np.zeros(len(SURPRISES), np.int64)

    def step(self, stretch: Stretch) -> None:
        decision: Any = stretch.rows.decision
        score, weights = _in_the_unit_interval(self.game, stretch.rows.seen), by_expert(decision.weights)
        steps = (score.actual, score.expected, score.variance)
        add_surprises(self.sums, weights, decision.choice, self.previous, *steps, stretch.replicas)
        count_unlikely(self.draws_by_surprise, weights, decision.choice, len(self.previous), stretch.replicas)

    def evidence(self) -> dict[str, Any]:
        """Return the evidence as plain data, in which every entry adds up over blocks."""
        each = _log_evidence(self.sums[:, 0], self.sums[:, 1])
        return {
            "replicas": len(self.previous),
            "sums": self.sums.sum(axis=2).tolist(),
            "product": each.sum(axis=1).tolist(),
            "total": np.logaddexp.reduce(each, axis=1).tolist(),
            "unlikely": (np.log1p(np.outer(UNLIKELY_BETS, SURPRISES - 1)) * self.draws_by_surprise).sum(1).tolist(),
        }


class MarginalLawCheck:
    """Gathers one block's evidence against a law that is given only the losses."""

    def __init__(self, game: Game, replicas: int) -> None:
        self.game = game
        self.actual, self.expected, self.surprise = np.zeros((3, replicas))

    def step(self, stretch: Stretch) -> None:
        decision: Any = stretch.rows.decision
        score = _in_the_unit_interval(self.game, stretch.rows.seen)
        weight = pick(by_expert(decision.weights), decision.choice)
        surprise = 1 / np.maximum(weight * self.game.experts * self.game.rounds, 1e-100)
        sums = np.array([self.actual, self.expected, self.surprise])
        add_rounds(sums, np.array([score.actual, score.expected, surprise]))
        self.actual, self.expected, self.surprise = sums

    def evidence(self) -> dict[str, Any]:
        rounds, floor = self.game.rounds, 1e-6  # The floor covers rounding, and keeps each mean at most 1.
        ratios = (
            (self.actual + floor) / (self.expected + floor),
            (rounds - self.actual + floor) / (rounds - self.expected + floor),
            self.surprise,
        )
        product = [float(np.log1p(x * (ratio.clip(0) - 1)).sum()) for ratio in ratios for x in MARGINAL_BETS]
        gap = float((self.actual - self.expected).sum())
        return {"replicas": len(self.actual), "sums": [[gap, 0.0], [0.0, 0.0]], "product": [product]}


def contradiction(blocks: Sequence[dict[str, Any]]) -> str | None:
    """Say how the draws contradict the weights, if chance cannot explain them. It takes each block's evidence."""
    replicas = sum(block["replicas"] for block in blocks)
    sums, product = (np.sum([block[key] for block in blocks], axis=0) for key in ("sums", "product"))
    tests, unlikely = [product], np.sum([block.get("unlikely", []) for block in blocks], axis=0)
    if "total" in blocks[0]:
        mean = np.logaddexp.reduce([block["total"] for block in blocks], axis=0) - math.log(replicas)
        tests += [mean, _log_evidence(sums[:, 0], sums[:, 1])]
    threshold = math.log((np.size(tests) + unlikely.size) / FALSE_ALARM)
    rejected = np.hstack(tests).max(axis=1) > threshold
    loss_gap, repeats = sums[:, 0] / replicas
    if rejected[0]:
        return f"u - l strays further than chance allows (its mean is {loss_gap:.3g} on losses scaled to [0, 1])"
    if rejected.any():
        return f"it repeats its last choice at other rates than they give ({repeats:+.3g} times a game)"
    if (unlikely > threshold).any():
        return "it draws experts of tiny weight far too often, as when exploration is left out of the weights"
    return None


def _log_evidence(gap: Array, variance: Array) -> Array:
    """Return the log of cosh(x M) exp(-(e^x - 1 - x) V) for each bet x, along a new last axis."""
    stake = gap[..., None] * BETS
    return np.logaddexp(stake, -stake) - math.log(2) - (np.expm1(BETS) - BETS) * variance[..., None]


def _in_the_unit_interval(game: Game, score: Score) -> Score:
    """Return the score in [0, 1]. Losses without a range are divided by their spread, which no draw affects."""
    if game.bounded:
        return score
    with np.errstate(all="ignore"):
        least, spread = score.losses.min(axis=1), np.ptp(score.losses, axis=1)
        usable = np.isfinite(spread) & (spread > 1e-6 * abs(least))
        expected, actual = (np.where(usable, (loss - least) / spread, 0.0) for loss in (score.expected, score.actual))
    return score._replace(expected=expected, actual=actual, variance=abs(expected * (1 - expected)))
