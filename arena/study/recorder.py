"""Following one block: measuring each round and checking each bound, and boiling it all down to a record."""

from typing import Any, Protocol

import numpy as np

from arena.engine.referee import RoundReport
from arena.game.checking import Checker
from arena.game.match import Match
from arena.game.measurement import FORMS
from arena.game.protocols.self_play import SelfPlay
from arena.game.scorecard import Scorecard
from arena.game.stretch import Stretch
from arena.game.totals import Totals
from arena.kernels.layout import Array
from arena.runs.record import Record
from arena.study.analysis import means, quantiles
from arena.study.analysis.curves import Curve, curve_rounds
from arena.study.analysis.first_replica import FirstReplica
from arena.study.analysis.inequalities import headline
from arena.study.analysis.strategies import Strategies
from arena.study.examination import Examination
from arena.study.plan import bounds_of


class Follower(Protocol):
    """An observer of a block. What it finds goes into the block's record, under names of its own."""

    def observe(self, report: RoundReport) -> None: ...

    def record(self) -> Record: ...


class Recorder:
    def __init__(self, match: Match, replicas: range, checks_bounds: bool = True) -> None:
        self.match, bounds = match, bounds_of(match) if checks_bounds else []
        self.card = Scorecard(match, bounds, replicas)
        self.examination = Examination(match, self.card)
        protocol = match.game.protocol
        self.curves, self.distribution = (
            Curves(match, self.card),
            Distribution(match, self.card, headline(match, bounds)),
        )
        self.courses: list[Curves | FirstReplica] = [
            self.curves,
            *([FirstReplica(self.card)] if replicas.start == 0 else []),
        ]
        """These follow the totals through a stretch."""
        self.followers: list[Follower] = [
            self.examination,
            EventCount(),
            self.distribution,
            *([Strategies(protocol, replicas)] if isinstance(protocol, SelfPlay) else []),
            *protocol.followers(match, replicas),
        ]

    def alone(self) -> list[int]:
        """The rounds after which a metric or a bound is read from the card, which stands at the end of a stretch."""
        points = self.curves.rounds.tolist() if self.curves.measurements else []
        return [*points, *self.distribution.places, self.examination.repetition.rounds]

    def observe(self, report: RoundReport) -> None:
        totals = self.card.add_stretch(report.stretch)
        for course in self.courses:
            course.observe(report.stretch, totals)
        for follower in self.followers:
            follower.observe(report)

    def record(self) -> Record:
        """Call it once, after the last round."""
        facts: dict[str, Any] = {"bounds": []}
        arrays = self._columns()
        for position, checker in enumerate(self.card.checkers):
            facts["bounds"].append(self._finding(checker))
            if checker.reason is None and checker.bound.kind == "mean":
                with self.card.blaming():
                    arrays[f"samples-{position}"] = means.samples(checker.formulas, self.card.standing(checker))
        if any(checker.bound.assumes for checker in self.card.checkers):
            arrays["totals"] = self.card.scaled.experts.sum(axis=0)
        parts: list[Follower | Curves | FirstReplica] = [*self.followers, *self.courses]
        for part in parts:
            found = part.record()
            facts, arrays = facts | found.facts, arrays | found.arrays
        return Record(facts, arrays)

    def _columns(self) -> dict[str, Array]:
        totals, missing = self.card.totals, np.full(len(self.card.replicas), np.nan)
        has_expected = self.examination.has_expected
        return {
            "expected_loss": totals.expected[:, 0] if has_expected else missing,
            "actual_loss": totals.actual[:, 0],
            "best_loss": totals.best[:, 0],
            "best_expert": totals.best_expert() if totals.game.protocol.has_experts else missing,
            "expected_regret": totals.expected_regret[:, 0] if has_expected else missing,
            "actual_regret": totals.actual_regret[:, 0],
            "variance": totals.variance[:, 0] if has_expected else missing,
        }

    def _finding(self, checker: Checker) -> dict[str, Any]:
        finding: dict[str, Any] = {
            "reason": checker.reason,
            "violation": checker.violation and checker.violation._asdict(),
            "tightness": float(checker.tightness) if np.isfinite(checker.tightness) else None,
            "read": sorted(checker.formulas.read),
            "checksum": float(checker.checksum),
        }
        if checker.reason is None and checker.bound.kind == "tail":
            finding["exceedances"] = int((self.card.excess(checker) > 0).sum())
        if checker.reason is None and checker.bound.kind == "sure":
            with self.card.blaming():
                finding["observed"] = float(checker.formulas.sides(self.card.standing(checker))[0].max(axis=1).sum())
        return finding


class EventCount:
    def __init__(self) -> None:
        self.events: dict[tuple[str, str], dict[str, Any]] = {}

    def observe(self, report: RoundReport) -> None:
        for event in report.events:
            first = event | {"count": 0, "first_round": report.stretch.rounds.start}
            self.events.setdefault((event["event"], event["player"]), first)["count"] += event["count"]

    def record(self) -> Record:
        return Record({"events": list(self.events.values())}, {})


class Curves:
    """The regret and each metric over time, and the metrics' final values. Metric number 0 is the regret."""

    def __init__(self, match: Match, card: Scorecard) -> None:
        self.card, self.rounds, self.point = card, curve_rounds(match.game.rounds, match.curve_points), 0
        self.measurements = [card.measurements[metric.label] for metric in match.metrics]
        widths = [1, *(match.game.experts if metric.by_expert else 1 for metric in match.metrics)]
        self.curves = [[Curve(len(self.rounds), width) for _ in FORMS] for width in widths]

    def observe(self, stretch: Stretch, totals: Totals) -> None:
        if self.rounds[self.point] >= stretch.rounds.stop:
            return
        found = self._values(totals)
        while self.point < len(self.rounds) and (round := int(self.rounds[self.point])) in stretch.rounds:
            rows = stretch.rows_of(round)
            for curves, values in zip(self.curves, found, strict=True):
                for curve, value in zip(curves, values, strict=True):
                    curve.add(self.point, value[rows])
            self.point += 1

    def record(self) -> Record:
        arrays: dict[str, Array] = {}
        for number, (curves, values) in enumerate(zip(self.curves, self._values(self.card.totals), strict=True)):
            for form, curve, value in zip(FORMS, curves, values, strict=True):
                arrays |= {f"curve-{number}-{form}": curve.moments} | (
                    {f"metric-{number}-{form}": value} if number else {}
                )
        return Record({"metrics": [measurement.findings() for measurement in self.measurements]}, arrays)

    def _values(self, totals: Totals) -> list[list[Array]]:
        regrets = [totals.expected_regret, totals.actual_regret]
        return [regrets, *([measurement.value(form) for form in FORMS] for measurement in self.measurements)]


class Distribution:
    """At a few dozen rounds: a histogram of the actual regret, the largest expected one, and the headline bound."""

    def __init__(self, match: Match, card: Scorecard, headline: int | None) -> None:
        self.card, self.headline = card, headline
        self.places = {round: place for place, round in enumerate(quantiles.quantile_rounds(match.game.rounds))}
        self.allowed = np.full(len(card.replicas), np.nan)
        self.allowed_sums, self.peaks = np.full((2, len(self.places)), np.nan)
        self.histograms: list[Array] = []

    def observe(self, report: RoundReport) -> None:
        totals = self.card.totals
        if (place := self.places.get(totals.round)) is None:
            return
        if self.headline is not None:
            self.allowed = self.card.allowed_against_best(self.headline)
        with np.errstate(invalid="ignore"):
            self.allowed_sums[place], self.peaks[place] = self.allowed.sum(), totals.expected_regret.max()
        self.histograms.append(quantiles.histogram(place, totals.actual_regret[:, 0]))

    def record(self) -> Record:
        arrays = {"allowed": self.allowed, "allowed_sums": self.allowed_sums, "peaks": self.peaks}
        return Record({}, arrays | {"histogram": np.concatenate(self.histograms)})
