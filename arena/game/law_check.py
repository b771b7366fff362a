"""Checking a master's draws against the law that it states.

If the weights are the law of the choice given the past, two sums are martingales with steps in [-1, 1]: u - l, and
the number of repeated choices less their probabilities. For such a sum M with summed variances V and any x > 0,

    cosh(x M) exp(-(e^x - 1 - x) V)

has a mean of at most 1 (Freedman 1975). So have its value for the replicas pooled, its product over the replicas,
and its mean over them. These show a drift, too wide a spread, and one wild replica.

A marginal law promises only that u - l has mean 0 in each replica. The product of 1 + x (u - l) / T over the
replicas then has mean 1.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from arena.game.messages import Score
from arena.game.rules import Game
from arena.game.scoring import Round
from arena.kernels.law import add_surprises
from arena.kernels.layout import Array, by_expert

FALSE_ALARM = 1e-9
"""The most that the chance can be, for one match, that a true law is rejected."""
BETS = 2.0 ** np.arange(-16, 4)
MARGINAL_BETS = np.array([0.99, 0.9, *2.0 ** -np.arange(1, 12)])


class LawCheck:
    def __init__(self, game: Game, replicas: int, marginal: bool) -> None:
        self.game, self.marginal = game, marginal
        self.sums = np.zeros((2, 2, replicas))
        """For u - l and for the repeats: M and V of each replica."""
        self.previous = np.zeros(replicas, np.int64)

    def step(self, played: Round) -> None:
        decision: Any = played.decision
        score = played.seen if self.game.bounded else _in_units_of_its_spread(played.seen)
        steps = (score.actual, score.expected, score.variance)
        add_surprises(self.sums, by_expert(decision.weights), decision.choice, self.previous, *steps)

    def evidence(self) -> dict[str, Any]:
        """Plain data, in which every entry adds up over blocks."""
        gaps, variances = self.sums[:, 0], self.sums[:, 1]
        found = {"replicas": len(self.previous), "rounds": self.game.rounds, "sums": self.sums.sum(axis=2).tolist()}
        if self.marginal:
            shares = (gaps[0] / self.game.rounds).clip(-1, 1)
            return found | {"product": [[float(np.log1p(x * shares).sum()) for x in (*MARGINAL_BETS, *-MARGINAL_BETS)]]}
        each = _log_evidence(gaps, variances)
        return found | {"product": each.sum(axis=1).tolist(), "total": np.logaddexp.reduce(each, axis=1).tolist()}


def contradiction(blocks: Sequence[dict[str, Any]]) -> str | None:
    """How the draws contradict the weights, if chance cannot explain them. It takes each block's evidence."""
    replicas = sum(block["replicas"] for block in blocks)
    sums, product = (np.sum([block[key] for block in blocks], axis=0) for key in ("sums", "product"))
    tests = [product]
    if "total" in blocks[0]:
        mean = np.logaddexp.reduce([block["total"] for block in blocks], axis=0) - math.log(replicas)
        tests += [mean, _log_evidence(sums[:, 0], sums[:, 1])]
    rejected = np.hstack(tests).max(axis=1) > math.log(np.size(tests) / FALSE_ALARM)
    loss_gap, repeats = sums[:, 0] / replicas
    if rejected[0]:
        return f"u - l strays further than chance allows (its mean is {loss_gap:.3g} on losses scaled to [0, 1])"
    if rejected.any():
        return f"it repeats its last choice at other rates than they give ({repeats:+.3g} times a game)"
    return None


def _log_evidence(gap: Array, variance: Array) -> Array:
    """For each bet, along a new last axis."""
    stake = gap[..., None] * BETS
    return np.logaddexp(stake, -stake) - math.log(2) - (np.expm1(BETS) - BETS) * variance[..., None]


def _in_units_of_its_spread(score: Score) -> Score:
    """Losses without a range are divided by their spread in the round, which the draw cannot affect."""
    with np.errstate(all="ignore"):
        least, spread = score.losses.min(axis=1), np.ptp(score.losses, axis=1)
        usable = np.isfinite(spread) & (spread > 1e-6 * abs(least))
        expected, actual = (np.where(usable, (loss - least) / spread, 0.0) for loss in (score.expected, score.actual))
    return score._replace(expected=expected, actual=actual, variance=abs(expected * (1 - expected)))
