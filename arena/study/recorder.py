"""Following one block: logging each round, checking each bound, and boiling it all down to a record."""

from collections.abc import Callable
from typing import Any

import numpy as np

from arena.engine.match import Match
from arena.engine.referee import Minutes
from arena.game.checking import Checker
from arena.game.scorecard import Scorecard
from arena.kernels.layout import Array
from arena.runs.environment import processor
from arena.runs.folder import Block
from arena.runs.log import RoundLog
from arena.runs.record import Record
from arena.study.analysis import curves, means
from arena.study.analysis.inequalities import headline
from arena.study.analysis.spotlight import Spotlight
from arena.study.examination import Examination
from arena.study.plan import bounds_of


class Recorder:
    def __init__(self, run: str, match: Match, block: Block, traced: int, write: Callable[[bytes], object]) -> None:
        self.run, self.match, self.block, self.replicas = run, match, block, block.replicas
        game, bounds = match.game, bounds_of(match)
        self.log = RoundLog(write, block.match, block.number)
        self.traced = min(max(0, traced - self.replicas.start), len(self.replicas))
        self.examination = Examination(match, self.replicas)
        self.card = Scorecard(game, match.master, match.adversary.sight, bounds, self.replicas)
        self.headline = headline(match, bounds)
        self.checkpoints = {round: index for index, round in enumerate(curves.checkpoints(game.rounds))}
        self.sums = np.full((len(self.checkpoints), 3), np.nan)
        """At each checkpoint: expected regret, actual regret and the headline bound, summed over replicas."""
        self.peaks = np.full(len(self.checkpoints), np.nan)
        self.spotlight = Spotlight(game) if block.number == 0 else None
        self.histograms: list[Array] = []
        self.allowed = np.full(len(self.replicas), np.nan)
        self.events: dict[tuple[str, str], dict[str, Any]] = {}

    def observe(self, minutes: Minutes) -> None:
        played, events, round = minutes.played, minutes.events, minutes.played.turn.round
        if played.offer.asleep is not None:
            events = [*events, _event("asleep", "experts", played.offer.asleep.sum())]
        if played.score.scored is not None:
            events = [*events, _event("not-scored", "round", (~played.score.scored).sum())]
        has_expected = self.examination.has_expected
        self.log.write(played, self.replicas, self.traced, has_expected, events=events, replies=minutes.replies)
        for event in events:
            first = event | {"count": 0, "first_round": round}
            self.events.setdefault((event["event"], event["player"]), first)["count"] += event["count"]
        self.examination.step(minutes)
        self.card.add(played)
        if self.spotlight is not None:
            self.spotlight.observe(played, self.card.totals)
        if round in self.checkpoints:
            self._note_checkpoint(self.checkpoints[round])

    def _note_checkpoint(self, index: int) -> None:
        card = self.card
        expected, actual = card.totals.expected_regret[:, 0], card.totals.actual_regret[:, 0]
        self.allowed[:] = np.nan if self.headline is None else card.allowed_against_best(self.headline)
        with np.errstate(invalid="ignore"):
            self.sums[index] = expected.sum(), actual.sum(), self.allowed.sum()
        self.peaks[index] = expected.max()
        self.histograms.append(curves.histogram(index, actual))

    def record(self) -> Record:
        totals, missing = self.card.totals, np.full(len(self.replicas), np.nan)
        has_expected = self.examination.has_expected
        arrays = {
            "expected_loss": totals.expected[:, 0] if has_expected else missing,
            "actual_loss": totals.actual[:, 0],
            "best_loss": totals.best[:, 0],
            "best_expert": totals.best_expert() if totals.game.decisions is None else missing,
            "expected_regret": totals.expected_regret[:, 0] if has_expected else missing,
            "actual_regret": totals.actual_regret[:, 0],
            "variance": totals.variance[:, 0] if has_expected else missing,
            "allowed": self.allowed,
            "sums": self.sums,
            "peaks": self.peaks,
            "histogram": np.concatenate(self.histograms),
        }
        with self.card.blaming():
            findings = [self._finding(checker) for checker in self.card.checkers]
        for position, finding in enumerate(findings):
            if "samples" in finding:
                arrays[f"samples-{position}"] = finding.pop("samples")
        facts = {
            "block": [self.run, self.block.match, self.replicas.start, self.replicas.stop],
            "processor": processor(),
            "log": self.log.sink.checksum.hexdigest(),
            "digest": self.log.digest.hexdigest(),
            "spotlight": self.spotlight and self.spotlight.to_data(),
            "events": list(self.events.values()),
            "master": self.examination.findings(),
            "bounds": findings,
        }
        return Record(facts, arrays)

    def _finding(self, checker: Checker) -> dict[str, Any]:
        bound, scaled, last = checker.bound, self.card.scaled, self.card.last
        finding: dict[str, Any] = {
            "reason": checker.reason,
            "violation": checker.violation and checker.violation._asdict(),
            "tightness": float(checker.tightness) if np.isfinite(checker.tightness) else None,
            "read_law": checker.formulas.read_law,
            "checksum": float(checker.checksum),
        }
        if checker.reason is not None:
            return finding
        if bound.kind == "tail":
            return finding | {"exceedances": int((checker.excess(scaled, last) > 0).any(axis=1).sum())}
        sides = checker.formulas.sides(scaled, last)
        if bound.kind == "mean":
            return finding | {"samples": means.samples(bound, scaled, sides)}
        return finding | {"observed": float(sides[0].max(axis=1).sum())}


def _event(event: str, player: str, count: Any) -> dict[str, Any]:
    return {"event": event, "player": player, "count": int(count), "detail": ""}
