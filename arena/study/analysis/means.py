"""Verdicts on `mean` bounds, by limits that use only the range of the data.

A bound on the regret claims E[max_i (u - s_i - f_i(s))] <= 0, which for one f is E[u - min s] <= E f.
A bound on the pseudo-regret claims E[u - s_i] <= f_i(E s) for each expert i.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from arena.game.bounds import Bound
from arena.game.formulas import allowed_in_the_mean
from arena.game.rules import Game
from arena.game.totals import Totals, difference
from arena.kernels.layout import Array
from arena.study.analysis.statistics import estimate_from, mean_limits
from arena.study.analysis.verdict_words import HOLDS, UNDECIDED, VIOLATED, Test

SUPPOSED_CELLS = 2**16


class Sample(NamedTuple):
    """The sum, the sum of squares and the extremes of some columns of numbers. Blocks add up."""

    total: Array
    squares: Array
    least: Array
    most: Array

    @classmethod
    def of(cls, values: Array) -> "Sample":
        return cls(values.sum(axis=0), (values**2).sum(axis=0), values.min(axis=0), values.max(axis=0))

    @classmethod
    def merged(cls, blocks: Sequence[Any]) -> "Sample":
        total, squares, least, most = np.array(blocks, dtype=float).swapaxes(0, 1)
        return cls(total.sum(axis=0), squares.sum(axis=0), least.min(axis=0), most.max(axis=0))

    def within(self, low: float, high: float) -> bool:
        rounding = 1e-9 * (high - low)
        return bool(((self.least >= low - rounding) & (self.most <= high + rounding)).all())


class Judged(NamedTuple):
    observed: float
    allowed: float
    expert: int | None = None
    test: Test | str = ""
    """The verdict at any sample size and error rate, or why there can be none."""


def samples(bound: Bound, totals: Totals, sides: tuple[Array, Array]) -> Array:
    """What a block keeps for the verdict: two Samples."""
    with np.errstate(all="ignore"):
        if bound.metric == "pseudo-regret":
            return np.array([Sample.of(totals.actual_regrets), Sample.of(totals.experts)])
        excess = difference(*sides).max(axis=1, keepdims=True)
        return np.array([Sample.of(totals.actual_regret), Sample.of(excess)])


def judge_mean(bound: Bound, game: Game, replicas: int, regret: Sample, other: Sample) -> Judged:
    by_metric = _pseudo_regret if bound.metric == "pseudo-regret" else _regret
    with np.errstate(all="ignore"):
        judged = by_metric(bound, game, replicas, regret, other)
    if not game.bounded:
        return judged._replace(test="the losses have no stated range, so no sample can settle a claim on their mean")
    if not regret.within(-most_loss(game), most_loss(game)):
        return judged._replace(test="a regret lies outside the range that was declared for the losses")
    return judged


def pseudo_regret(regret: Sample, replicas: int, scale: float) -> dict[str, Any]:
    """The estimate of the mean regret against the expert for which that is largest."""
    i = regret.total.argmax()
    mean = regret.total[i] / replicas
    variance = 0.0 if regret.least[i] == regret.most[i] else regret.squares[i] / replicas - mean**2
    return estimate_from(replicas, mean * scale, variance * scale**2)


def most_loss(game: Game) -> float:
    """The most that a master can lose in the game, in units of one expert's largest loss in a round."""
    return game.rounds * (1.0 if game.decisions is None else game.decisions.max_loss)


def _regret(bound: Bound, game: Game, replicas: int, regret: Sample, excess: Sample) -> Judged:
    mean, observed = excess.total[0] / replicas, regret.total[0] / replicas
    judged, most = Judged(observed, observed - mean), most_loss(game)
    columns, least = (1, 0 if game.decisions.nonnegative else -most) if game.decisions else (game.experts, 0)
    lowest, highest = formula_range(bound, game, np.full(columns, least), np.full(columns, most))
    low, high = -most - highest.max(), most - lowest.min()
    if not (np.isfinite(high - low) and excess.within(low, high)):
        return judged._replace(test="its formula must be finite and monotone for all totals from 0 to T")

    def test(count: int, alpha: float) -> str:
        below, above = mean_limits(count, mean, excess.squares[0] / replicas - mean**2, low, high, alpha)
        return VIOLATED if below > 0 else HOLDS if above <= 0 else UNDECIDED

    return judged._replace(test=test)


def _pseudo_regret(bound: Bound, game: Game, replicas: int, regret: Sample, totals: Sample) -> Judged:
    most, mean, total = most_loss(game), regret.total / replicas, totals.total / replicas
    allowed = np.broadcast_to(allowed_in_the_mean(bound, game, total[None]), (1, game.experts))[0]

    def test(count: int, alpha: float) -> str:
        alpha /= 3 * game.experts  # For each expert: one limit on the regret, and two on the total.
        low, high = mean_limits(count, mean, regret.squares / replicas - mean**2, -most, most, alpha)
        ends = mean_limits(count, total, totals.squares / replicas - total**2, 0, most, alpha)
        lowest, highest = formula_range(bound, game, *ends)
        return VIOLATED if (low > highest).any() else HOLDS if (high <= lowest).all() else UNDECIDED

    i = int((mean - allowed).argmax())
    return Judged(mean[i], allowed[i], i, test)


def formula_range(bound: Bound, game: Game, low: Array, high: Array) -> tuple[Array, Array]:
    """The formula's least and largest values, for each expert, where the totals lie between low and high.

    A monotone formula takes them at the two ends. Points on the diagonal and at corners are tried too, for others.
    """
    count = int(np.clip(SUPPOSED_CELLS // len(low), 2, 257))
    diagonal = np.linspace(0, 1, count)[:, None].repeat(len(low), axis=1)
    alone = np.eye(min(count, len(low)), len(low))
    shares = np.vstack([diagonal, alone, 1 - alone])
    shares = np.vstack([shares, shares[:1]]) if len(shares) == len(low) else shares  # Or a wrong shape could pass.
    with np.errstate(all="ignore"):
        values = allowed_in_the_mean(bound, game, low + shares * (high - low))
    values = np.broadcast_to(values, shares.shape)
    return values.min(axis=0), values.max(axis=0)
