"""Verdicts on `mean` bounds, by limits that use only the range of the data.

A bound on the regret claims E[max_i (u - s_i - f_i(s))] <= 0, which for one f is E[u - min s] <= E f.
A bound on the pseudo-regret claims E[u - s_i] <= f_i(E s) for each expert i.
Any other metric takes the place of u - s_i in one of the two.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from arena.core.bounds import Bound
from arena.core.game import Game
from arena.core.losses import Interval
from arena.core.totals import difference
from arena.kernels.layout import Array
from arena.kernels.scoring import ROUNDING
from arena.scoring.formulas import Formulas, Standing, allowed_in_the_mean
from arena.scoring.scorecard import metric_of, unit_of
from arena.scoring.statistics import Test, mean_limits, verdict_from

SUPPOSED_CELLS = 2**16  # Points times experts at which a formula is tried, to find its range.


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
        """Whether all the numbers lie between low and high, up to rounding."""
        rounding = ROUNDING * (high - low)
        return bool(((self.least >= low - rounding) & (self.most <= high + rounding)).all())


class Judged(NamedTuple):
    """The two sides of a mean bound, and the test that compares them."""

    observed: float
    allowed: float
    expert: int | None = None
    test: Test | str = ""
    """The verdict at any sample size and error rate, or why there can be none."""


def samples(formulas: Formulas, now: Standing) -> Array:
    """Return what a block keeps for the verdict: a Sample of the subject, and one of the excess or the totals."""
    subject = now.totals.actual_regret if now.measured is None else now.measured
    if _is_by_expert(formulas.bound):
        return np.array([Sample.of(subject), Sample.of(now.totals.experts)])
    return np.array([Sample.of(subject), Sample.of(difference(*formulas.sides(now)).max(axis=1, keepdims=True))])


def judge_mean(bound: Bound, game: Game, replicas: int, subject: Sample, other: Sample) -> Judged:
    """Return a mean bound's sides and test, from the two Samples that `samples` gives, merged over the blocks."""
    limits = _range_of_subject(bound, game)
    with np.errstate(all="ignore"):
        judge = _against_each_expert if _is_by_expert(bound) else _by_the_excess
        judged = judge(bound, game, replicas, subject, other, limits or (0.0, 1.0))
    if not game.bounded:
        return judged._replace(test="the losses have no stated range, so no sample can settle a claim on their mean")
    if limits is None:
        return judged._replace(test="its metric has no range(game), so no sample can settle a claim on its mean")
    if not subject.within(*limits):
        return judged._replace(test="a value lies outside the range that was declared for it")
    return judged


def _is_by_expert(bound: Bound) -> bool:
    metric = metric_of(bound)
    return metric is not None and metric.by_expert


def _range_of_subject(bound: Bound, game: Game) -> Interval | None:
    if (metric := metric_of(bound)) is None:
        most = game.protocol.total_range(game)[1]
        return -most, most
    limits, unit = metric.range(game), unit_of(bound, game)
    return (limits[0] / unit, limits[1] / unit) if limits else None


def _by_the_excess(
    bound: Bound, game: Game, replicas: int, subject: Sample, excess: Sample, limits: Interval
) -> Judged:
    mean, observed = excess.total[0] / replicas, subject.total[0] / replicas
    judged = Judged(observed, observed - mean)
    lowest, highest = formula_range(bound, game, *np.outer(game.seen_range, np.full(game.experts, game.rounds)))
    low, high = limits[0] - highest.max(), limits[1] - lowest.min()
    if not (np.isfinite(high - low) and excess.within(low, high)):
        return judged._replace(test="its formula must be finite and monotone for all totals from 0 to T")

    def test(count: int, alpha: float) -> str:
        below, above = mean_limits(count, mean, excess.squares[0] / replicas - mean**2, low, high, alpha)
        return verdict_from(refuted=below > 0, confirmed=above <= 0)

    return judged._replace(test=test)


def _against_each_expert(
    bound: Bound, game: Game, replicas: int, regret: Sample, totals: Sample, limits: Interval
) -> Judged:
    mean, total = regret.total / replicas, totals.total / replicas
    allowed = np.broadcast_to(allowed_in_the_mean(bound, game, total[None]), (1, game.experts))[0]

    def test(count: int, alpha: float) -> str:
        alpha /= 3 * game.experts  # For each expert: one limit on the regret, and two on the total.
        low, high = mean_limits(count, mean, regret.squares / replicas - mean**2, *limits, alpha)
        ends = mean_limits(count, total, totals.squares / replicas - total**2, 0, game.rounds, alpha)
        lowest, highest = formula_range(bound, game, *ends)
        return verdict_from(refuted=(low > highest).any(), confirmed=(high <= lowest).all())

    i = int((mean - allowed).argmax())
    return Judged(mean[i], allowed[i], i, test)


def formula_range(bound: Bound, game: Game, low: Array, high: Array) -> tuple[Array, Array]:
    """Return the formula's least and largest values, for each expert, where the totals lie between low and high.

    A monotone formula takes them at the two ends. Points on the diagonal and at corners are tried too, for others.
    """
    count = int(np.clip(SUPPOSED_CELLS // len(low), 2, 257))
    diagonal = np.linspace(0, 1, count)[:, None].repeat(len(low), axis=1)
    alone = np.eye(min(count, len(low)), len(low))
    shares = np.vstack([diagonal, alone, 1 - alone])
    if len(shares) == len(low):  # In a square, a value for each row would pass for one for each expert.
        shares = np.vstack([shares, shares[:1]])
    with np.errstate(all="ignore"):
        values = allowed_in_the_mean(bound, game, low + shares * (high - low))
    values = np.broadcast_to(values, shares.shape)
    return values.min(axis=0), values.max(axis=0)
