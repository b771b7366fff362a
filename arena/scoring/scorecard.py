"""The scorecard of one block: its totals, a measurement for each metric, and a checker for each bound.

Runs, searches and far tails all measure with it.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cache

import numpy as np

from arena.core.bounds import Bound
from arena.core.game import Game
from arena.core.match import Match
from arena.core.messages import Feedback
from arena.core.metric import Metric
from arena.core.rounds import Round, Stretch
from arena.core.totals import Totals
from arena.kernels.layout import Array
from arena.scoring.checking import Checker
from arena.scoring.facts import Observations, facts_of, why_not_applicable
from arena.scoring.formulas import Standing, blaming_formulas
from arena.scoring.measurement import FORMS as FORMS, Form as Form, Measurement


class Scorecard:
    """A block's totals, metrics and checkers. It follows every bound that may apply, as judged before play."""

    last: Feedback

    def __init__(self, match: Match, bounds: Sequence[Bound], replicas: range) -> None:
        self.game, self.master, self.replicas = match.game, match.master, replicas
        self.totals = Totals.start(self.game, len(replicas))
        self.scaled = self.totals
        """The totals in the master's units, which are those of the bounds."""
        metrics = {metric.label: metric for metric in (*match.metrics, *metrics_of(bounds))}
        self.measurements = {label: Measurement(metric, match, replicas) for label, metric in metrics.items()}
        hoped, sight = facts_of(self.master, Observations()), match.adversary.sight
        self.checkers = [
            Checker(bound, replicas, why_not_applicable(bound, hoped, sight, self.game)) for bound in bounds
        ]
        self.keeps_totals = any(bound.fold and not bound.takes_stretches for bound in bounds)
        """Whether a fold may keep the totals that it is shown, so that each round needs new ones."""

    @property
    def keeps_rounds(self) -> bool:
        """Whether a fold or a metric may keep the arrays of a round after it has been added."""
        return self.keeps_totals or any(each.needs_each_round for each in self.measurements.values())

    def add(self, played: Round) -> None:
        """Add one round to the totals and the metrics, and check the bounds."""
        asleep, reuse = played.offer.asleep, not self.keeps_totals
        is_scaled = played.seen is not played.score
        if is_scaled:
            self.scaled = self.scaled.add(played.seen, asleep, reuse and self.scaled is not self.totals)
        self.totals = self.totals.add(played.score, asleep, reuse)
        self.scaled = self.scaled if is_scaled else self.totals
        for measurement in self.measurements.values():
            measurement.wanted = np.ones(1, bool)
            measurement.add(played, self.totals)
        if self.checkers:
            self.last = played.feedback
            with self.blaming():
                for checker in self.checkers:
                    if checker.reason is None:
                        checker.step(self.standing(checker))

    def add_stretch(self, stretch: Stretch, stops: Sequence[int] | Array = ()) -> Totals:
        """Add the rounds of a stretch as `add` would, and return the totals in its rows.

        The metrics keep their values after the rounds that are stops. The last round of a game must come alone.
        """
        rows, rounds = stretch.rows, stretch.rounds
        if len(rounds) == 1:
            self.add(rows)
            return self.totals
        totals = self.totals.along(rows.score, rows.offer.asleep, rounds)
        scaled = totals if rows.seen is rows.score else self.scaled.along(rows.seen, rows.offer.asleep, rounds)

        @cache
        def one_round(round: int) -> tuple[Round, Totals]:
            return stretch.at(round), totals.at(round, stretch.rows_of(round))

        def stand_at(round: int) -> tuple[Round, Totals]:
            """Make this the present round, in which a failure is named and the log ends."""
            played, self.totals = one_round(round)
            self.scaled = self.totals if scaled is totals else scaled.at(round, stretch.rows_of(round))
            self.last = played.feedback
            return played, self.totals

        judged = {
            metric.label
            for metric in metrics_of([each.bound for each in self.checkers if each.is_checked_in_each_round])
        }
        for label, measurement in self.measurements.items():
            wanted = np.full(len(rounds), label in judged)
            wanted[np.array([*stops, rounds[-1]]) - rounds.start] = True
            measurement.add_stretch(stretch, totals, wanted, stand_at)
        following = {
            each: self._measured(each, each.bound.is_anytime) for each in self.checkers if each.follows_each_round
        }
        with np.errstate(all="ignore"):
            stepped = {
                checker: measured
                for checker, measured in following.items()
                if checker.reason is None and not checker.passes(stretch, Standing(scaled, rows.feedback, measured))
            }
        for round in rounds if stepped else rounds[-1:]:
            stand_at(round)
            with self.blaming():
                for checker, measured in stepped.items():
                    now = None if measured is None else measured[stretch.rows_of(round)]
                    checker.step(Standing(self._totals_for(checker), self.last, now))
        return totals

    def standing(self, checker: Checker) -> Standing:
        """Return what a bound's formulas are evaluated on: weights for a sure bound, and draws for any other."""
        measured = self._measured(checker, checker.is_due(self.totals))
        now = None if measured is None else measured[-len(self.totals.experts) :]
        return Standing(self._totals_for(checker), self.last, now)

    def _totals_for(self, checker: Checker) -> Totals:
        return self.scaled if checker.bound.kind == "sure" else self.scaled.on_draws()

    def _measured(self, checker: Checker, is_due: bool) -> Array | None:
        """Return the latest values of the bound's metric, if it has one and makes a claim about them."""
        bound = checker.bound
        if not (is_due and (metric := metric_of(bound))):
            return None
        measurement = self.measurements[metric.label]
        measured = measurement.values("expected" if bound.kind == "sure" else "actual") / unit_of(bound, self.game)
        checker.reason = checker.reason or measurement.reason
        if measurement.rests_on_the_law:
            checker.formulas.read.add("law")
        return measured

    def allowed_against_best(self, position: int) -> Array:
        """Return what a bound allows each replica now, in the units of the game; NaN where it makes no claim."""
        checker = self.checkers[position]
        if checker.reason is not None or not checker.is_due(self.totals):
            return np.full(len(self.replicas), np.nan)
        with self.blaming():
            return checker.allowed_against_best(self.standing(checker)) * self.game.scale

    def blaming(self) -> AbstractContextManager[None]:
        """Return a context that blames any error on the master's bounds, in the present round."""
        return blaming_formulas(self.master, self.totals.round, self.replicas)


def metric_of(bound: Bound) -> Metric | None:
    """Return the metric that a bound is about, or None for the regret. The plan has built any other spec."""
    return bound.metric if isinstance(bound.metric, Metric) else None


def metrics_of(bounds: Sequence[Bound]) -> list[Metric]:
    """Return the metrics that the bounds are about, apart from the regret."""
    return [bound.metric for bound in bounds if isinstance(bound.metric, Metric)]


def unit_of(bound: Bound, game: Game) -> float:
    """Return the amount of the bound's subject that its formula sees as 1."""
    metric = metric_of(bound)
    return game.scale if metric is None else metric.unit(game)
