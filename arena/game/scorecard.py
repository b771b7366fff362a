"""Keeping the score of a block: its totals, its metrics, and a checker for each bound.

Runs, searches and far tails all measure with it.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

import numpy as np

from arena.game.bounds import Bound
from arena.game.checking import Checker
from arena.game.facts import Observations, facts_of
from arena.game.formulas import Standing, blaming_formulas
from arena.game.hypotheses import why_not_applicable
from arena.game.match import Match
from arena.game.measurement import Measurement
from arena.game.messages import Feedback
from arena.game.metric import Metric
from arena.game.rounds import Round
from arena.game.rules import Game
from arena.game.stretch import Stretch
from arena.game.totals import Totals
from arena.kernels.layout import Array


class Scorecard:
    """It follows every bound that may apply. Whether one does is known only once the master has been examined."""

    last: Feedback

    def __init__(self, match: Match, bounds: Sequence[Bound], replicas: range) -> None:
        self.game, self.master, self.replicas = match.game, match.master, replicas
        self.totals = Totals.start(self.game, len(replicas))
        self.scaled = self.totals
        """In the master's units, which are those of the bounds."""
        metrics = {metric.label: metric for metric in (*match.metrics, *filter(None, map(metric_of, bounds)))}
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
        asleep, is_scaled, reuse = played.offer.asleep, played.seen is not played.score, not self.keeps_totals
        if is_scaled:
            self.scaled = self.scaled.add(played.seen, asleep, reuse and self.scaled is not self.totals)
        self.totals = self.totals.add(played.score, asleep, reuse)
        self.scaled = self.scaled if is_scaled else self.totals
        self._measure(played, self.checkers)

    def add_stretch(self, stretch: Stretch, stops: Sequence[int], read: Callable[[int], None]) -> Totals:
        """The same as `add` for each round. The last round of a game must come alone.

        It calls `read` when the metrics stand at one of the stops, and returns the totals in the stretch's rows.
        """
        rows, rounds = stretch.rows, stretch.rounds
        if len(rounds) == 1:
            self.add(rows)
            for round in stops:
                read(round)
            return self.totals
        totals = self.totals.along(rows.score, rows.offer.asleep, rounds)
        scaled = totals if rows.seen is rows.score else self.scaled.along(rows.seen, rows.offer.asleep, rounds)
        with np.errstate(all="ignore"):
            stepped = [each for each in self.checkers if each.follows_each_round and not each.passes(stretch, scaled)]
        needs_each = stepped or any(each.needs_each_round for each in self.measurements.values())
        due = set(stops)
        for round in rounds if needs_each else sorted({*stops, rounds[-1]}):
            self.totals = totals.at(round, stretch.rows_of(round))
            self.scaled = self.totals if scaled is totals else scaled.at(round, stretch.rows_of(round))
            self._measure(stretch.at(round), stepped)
            if round in due:
                read(round)
        return totals

    def _measure(self, played: Round, checkers: Sequence[Checker]) -> None:
        for measurement in self.measurements.values():
            measurement.add(played, self.totals)
        if self.checkers:
            self.last = played.feedback
        if checkers:
            with self.blaming():
                for checker in checkers:
                    if checker.reason is None:
                        checker.step(self.standing(checker))

    def standing(self, checker: Checker) -> Standing:
        """What that bound's formulas are evaluated on. A sure bound is about weights, and the others about draws."""
        bound, measured = checker.bound, None
        if (metric := metric_of(bound)) and checker.is_due(self.totals):
            measurement = self.measurements[metric.label]
            measured = measurement.value("expected" if bound.kind == "sure" else "actual") / unit_of(bound, self.game)
            checker.reason = checker.reason or measurement.reason
            checker.formulas.read |= {"law"} if measurement.rests_on_the_law else set()
        return Standing(self.scaled if bound.kind == "sure" else self.scaled.on_draws(), self.last, measured)

    def allowed_against_best(self, position: int) -> Array:
        """What that bound allows each replica now, in the units of the game; NaN where it makes no claim."""
        checker, final = self.checkers[position], self.totals.round == self.game.rounds
        if checker.reason is not None or not (checker.bound.is_anytime or final):
            return np.full(len(self.replicas), np.nan)
        with self.blaming():
            return checker.allowed_against_best(self.standing(checker)) * self.game.scale

    def blaming(self) -> AbstractContextManager[None]:
        return blaming_formulas(self.master, self.totals.round, self.replicas)


def metric_of(bound: Bound) -> Metric | None:
    """None for the regret. The plan has turned any other spec into its metric."""
    return bound.metric if isinstance(bound.metric, Metric) else None


def unit_of(bound: Bound, game: Game) -> float:
    """The amount of the bound's subject that its formula sees as 1."""
    metric = metric_of(bound)
    return game.scale if metric is None else metric.unit(game)
