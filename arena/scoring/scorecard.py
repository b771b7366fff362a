"""The scorecard of one block: its totals, a measurement for each metric, and a checker for each bound.

Runs, searches and far tails all measure with it.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Literal

import numpy as np

from arena.core.bounds import Bound
from arena.core.declarations import declared
from arena.core.game import Game
from arena.core.match import Match
from arena.core.messages import Feedback
from arena.core.metric import Metric, Played, Unmeasurable
from arena.core.rounds import Round, Stretch
from arena.core.totals import Totals
from arena.core.tree import select, snapshot
from arena.core.validation import as_array
from arena.errors import Foul, blame_plugin
from arena.kernels.layout import Array
from arena.scoring.checking import Checker
from arena.scoring.facts import Observations, facts_of, why_not_applicable
from arena.scoring.formulas import Standing, blaming_formulas

Form = Literal["expected", "actual"]
FORMS: tuple[Form, Form] = ("expected", "actual")
MIXING = "it mixes the replicas (reduce with axis=1)"


class Measurement:
    """One metric's state in one block: a state for each form, or a single one where the forms cannot differ."""

    def __init__(self, metric: Metric, match: Match, replicas: range) -> None:
        self.metric, self.replicas, self.round = metric, replicas, 0
        master, self.game = match.master, match.game
        self.randomised = master.randomised
        self.reason = metric.refusal(self.game)
        """Why it cannot be measured, once that is known."""
        self.read: set[str] = set()
        self.needs_each_round = declared(metric, "needs_each_round") is not False
        self.on_draws = metric.has_two_forms and master.randomised
        forms = FORMS if self.on_draws and master.gives_law else FORMS[1:]
        with self._blaming():
            self.states = {} if self.reason else {form: metric.init(self.game, len(replicas)) for form in forms}

    def add(self, played: Round, totals: Totals) -> None:
        self.round, scored = totals.round, played.score.scored
        with self._blaming():
            for form, state in self.states.items():
                before = state if scored is None else snapshot(state)
                after = self.metric.update(
                    state, Played(played, totals, self.randomised, self.on_draws and form == "actual", self.read)
                )
                if after is None:
                    raise Foul("returned no state from update")
                self.states[form] = after if scored is None else select(scored, after, before)

    @property
    def rests_on_the_law(self) -> bool:
        """Whether its only form has read the expected loss."""
        return bool(self.read) and not self.metric.has_two_forms

    def findings(self) -> dict[str, Any]:
        """Return the metric's entry in the block's record, after the last round."""
        gives_nan = any(np.isnan(self.value(form)).any() for form in FORMS)
        return {"reason": self.reason or ("it gives NaN" if gives_nan else None), "on_law": self.rests_on_the_law}

    def value(self, form: Form) -> Array:
        """Return the metric as a column, or a column for each expert. It is NaN where it cannot be measured."""
        shape = (len(self.replicas), self.game.experts) if self.metric.by_expert else (len(self.replicas),)
        if self.reason is None:
            with self._blaming():
                value = as_array(self.metric.value(self.states.get(form, self.states["actual"])), "its value")
                if value.shape != shape:
                    raise Foul(f"gave a value of shape {value.shape}, not {shape},")
                return value.astype(float).reshape(shape[0], -1)
        return np.full(shape, np.nan).reshape(shape[0], -1)

    @contextmanager
    def _blaming(self) -> Iterator[None]:
        title = f"metric '{self.metric.label}'"
        try:
            with np.errstate(all="ignore"):
                yield
        except Unmeasurable as why:
            self.reason, self.states = str(why), {}
        except Foul as foul:
            raise foul.blame(title, self.round, self.replicas) from None
        except SystemExit:
            raise Foul("called sys.exit").blame(title, self.round, self.replicas) from None
        except Exception as error:
            blame_plugin(error, f"Raised by the {title} in round {self.round}.")
            raise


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
        self._measure(played, self.checkers)

    def add_stretch(self, stretch: Stretch, stops: Sequence[int], read: Callable[[int], None]) -> Totals:
        """Add the rounds of a stretch as `add` would, and return the totals in its rows.

        It calls `read` when the metrics stand at one of the stops. The last round of a game must come alone.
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
        """Return what a bound's formulas are evaluated on: weights for a sure bound, and draws for any other."""
        bound, measured = checker.bound, None
        if (metric := metric_of(bound)) and checker.is_due(self.totals):
            measurement = self.measurements[metric.label]
            measured = measurement.value("expected" if bound.kind == "sure" else "actual") / unit_of(bound, self.game)
            checker.reason = checker.reason or measurement.reason
            if measurement.rests_on_the_law:
                checker.formulas.read.add("law")
        return Standing(self.scaled if bound.kind == "sure" else self.scaled.on_draws(), self.last, measured)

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
