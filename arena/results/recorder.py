"""Recording one block: measuring each round, checking each bound, and reducing it all to a record."""

from typing import Any, Protocol

import numpy as np

from arena.audit.examination import Examination
from arena.core.match import Match
from arena.core.rounds import Stretch
from arena.core.totals import Totals
from arena.engine.referee import RoundReport
from arena.kernels.layout import Array
from arena.results.first_replica import FirstReplica
from arena.results.strategies import Strategies
from arena.rules.self_play import SelfPlay
from arena.scenario.claims import bounds_of
from arena.scoring import means
from arena.scoring.checking import Checker
from arena.scoring.curves import Curve, curve_rounds, histogram, quantile_rounds
from arena.scoring.inequalities import headline
from arena.scoring.scorecard import FORMS, Scorecard
from arena.store.record import Record


class BlockObserver(Protocol):
    """An observer of a block. What it finds goes into the block's record, under names of its own."""

    def observe(self, report: RoundReport) -> None: ...

    def record(self) -> Record: ...


class Recorder:
    """The observer that makes a block's record, from its scorecard and from the observers that it holds."""

    def __init__(self, match: Match, replicas: range, checks_bounds: bool = True) -> None:
        bounds = bounds_of(match) if checks_bounds else []
        self.card = Scorecard(match, bounds, replicas)
        self.examination = Examination(match, self.card)
        self.curves = Curves(match, self.card)
        self.distribution = Distribution(match, self.card, headline(match, bounds))
        self.courses: list[Curves | FirstReplica] = [self.curves]
        """The observers that need the totals in every round of a stretch."""
        if replicas.start == 0:
            self.courses.append(FirstReplica(self.card))
        self.followers: list[BlockObserver] = [self.examination, EventCount(), self.distribution]
        protocol = match.game.protocol
        if isinstance(protocol, SelfPlay):
            self.followers.append(Strategies(protocol, replicas))
        self.followers += protocol.followers(match, replicas)

    def sampled_rounds(self) -> list[int]:
        """Return the rounds at which a stretch must end, because the bounds are sampled there."""
        return list(self.distribution.places)

    def observe(self, report: RoundReport) -> None:
        stops = self.curves.rounds[self.curves.points_in(report.stretch.rounds)]
        totals = self.card.add_stretch(report.stretch, stops)
        for course in self.courses:
            course.observe(report.stretch, totals)
        for follower in self.followers:
            follower.observe(report)

    def record(self) -> Record:
        """Return the block's record. Call it once, after the last round."""
        facts: dict[str, Any] = {"bounds": []}
        arrays = self._columns()
        parts: list[BlockObserver | Curves | FirstReplica] = [*self.followers, *self.courses]
        for part in parts:
            found = part.record()
            facts, arrays = facts | found.facts, arrays | found.arrays
        for position, checker in enumerate(self.card.checkers):
            facts["bounds"].append(self._finding(checker))
            if checker.reason is None and checker.bound.kind == "mean":
                with self.card.blaming():
                    arrays[f"samples-{position}"] = means.samples(checker.formulas, self.card.standing(checker))
        if any(checker.bound.assumes for checker in self.card.checkers):
            arrays["totals"] = self.card.scaled.experts.sum(axis=0)
        return Record(facts, arrays)

    def _columns(self) -> dict[str, Array]:
        totals, missing = self.card.totals, np.full(len(self.card.replicas), np.nan)
        has_expected = self.examination.has_expected
        return {
            "expected_loss": totals.expected[:, 0] if has_expected else missing,
            "actual_loss": totals.actual[:, 0],
            "best_loss": totals.best[:, 0],
            "best_expert": totals.best_expert() if totals.game.has_experts else missing,
            "expected_regret": totals.expected_regret[:, 0] if has_expected else missing,
            "actual_regret": totals.actual_regret[:, 0],
            "variance": totals.variance[:, 0] if has_expected else missing,
        }

    def _finding(self, checker: Checker) -> dict[str, Any]:
        finding: dict[str, Any] = {
            "reason": checker.reason,
            "violation": checker.violation._asdict() if checker.violation else None,
            "tightness": float(checker.tightness) if np.isfinite(checker.tightness) else None,
            "has_no_constant": bool(checker.tightness == np.inf),
            "read": sorted(checker.formulas.read),
        }
        if checker.reason is None:
            if checker.bound.kind == "tail":
                finding["exceedances"] = int(checker.exceeded.sum())
            with self.card.blaming():
                observed, allowed = checker.formulas.sides(self.card.standing(checker))
                sides = observed + allowed
                finding["observed"] = float(observed.max(axis=1).sum())
                finding["checksum"] = float(sides[abs(sides) < 1e100].sum())  # It shows a formula that was changed.
        return finding


class EventCount:
    """An observer that counts each player's events of each kind, and notes the round of the first."""

    def __init__(self) -> None:
        self.events: dict[tuple[str, str], dict[str, Any]] = {}

    def observe(self, report: RoundReport) -> None:
        for round, events in report.stretch.events.items():
            for event in events:
                first = event | {"count": 0, "first_round": round}
                self.events.setdefault((event["event"], event["player"]), first)["count"] += event["count"]

    def record(self) -> Record:
        return Record({"events": list(self.events.values())}, {})


class Curves:
    """The regret and each metric over time, and the metrics' final values. Metric number 0 is the regret."""

    def __init__(self, match: Match, card: Scorecard) -> None:
        self.card, self.rounds = card, curve_rounds(match.game.rounds, match.curve_points)
        self.measurements = [card.measurements[metric.label] for metric in match.metrics]
        widths = [1, *(match.game.experts if metric.by_expert else 1 for metric in match.metrics)]
        self.curves = [[Curve(len(self.rounds), width) for _ in FORMS] for width in widths]

    def points_in(self, rounds: range) -> slice:
        """Return the points of the curves that lie among these rounds."""
        return slice(*self.rounds.searchsorted((rounds.start, rounds.stop)).tolist())

    def observe(self, stretch: Stretch, totals: Totals) -> None:
        points, replicas = self.points_in(stretch.rounds), stretch.replicas
        if points.start == points.stop:
            return
        steps = self.rounds[points] - stretch.rounds.start
        for curve, regrets in zip(self.curves[0], (totals.expected_regret, totals.actual_regret), strict=True):
            curve.add(points, regrets, steps * replicas, replicas)
        for curves, measurement in zip(self.curves[1:], self.measurements, strict=True):
            places = measurement.wanted.cumsum()[steps] - 1
            for curve, form in zip(curves, FORMS, strict=True):
                curve.add(points, measurement.values(form), places * replicas, replicas)

    def record(self) -> Record:
        arrays: dict[str, Array] = {}
        for number, curves in enumerate(self.curves):
            arrays |= {f"curve-{number}-{form}": curve.moments for form, curve in zip(FORMS, curves, strict=True)}
        for number, measurement in enumerate(self.measurements, 1):
            arrays |= {f"metric-{number}-{form}": measurement.value(form) for form in FORMS}
        return Record({"metrics": [measurement.findings() for measurement in self.measurements]}, arrays)


class Distribution:
    """An observer that samples, at a few dozen rounds, the regret's histogram, its peak and the headline bound."""

    def __init__(self, match: Match, card: Scorecard, headline: int | None) -> None:
        self.card, self.headline = card, headline
        self.places = {round: place for place, round in enumerate(quantile_rounds(match.game.rounds))}
        self.allowed = np.full(len(card.replicas), np.nan)
        self.allowed_sums, self.peaks = np.full((2, len(self.places)), np.nan)
        self.histograms: list[Array] = []

    def observe(self, report: RoundReport) -> None:
        totals = self.card.totals
        place = self.places.get(totals.round)
        if place is None:
            return
        if self.headline is not None:
            self.allowed = self.card.allowed_against_best(self.headline)
        with np.errstate(invalid="ignore"):
            self.allowed_sums[place], self.peaks[place] = self.allowed.sum(), totals.expected_regret.max()
        self.histograms.append(histogram(place, totals.actual_regret[:, 0]))

    def record(self) -> Record:
        arrays = {"allowed": self.allowed, "allowed_sums": self.allowed_sums, "peaks": self.peaks}
        return Record({}, arrays | {"histogram": np.concatenate(self.histograms)})
