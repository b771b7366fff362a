"""Following one block: logging each round, checking each bound, and boiling it all down to a record."""

from collections.abc import Callable
from typing import Any

import numpy as np

from arena.engine.match import Match
from arena.engine.referee import Minutes
from arena.errors import blame_plugin
from arena.game.checking import Checker
from arena.game.hypotheses import why_no_expected_loss, why_not_applicable
from arena.game.tally import Tally
from arena.game.validation import Foul
from arena.kernels.layout import Array
from arena.runs.environment import processor
from arena.runs.folder import Block
from arena.runs.log import RoundLog
from arena.runs.record import Record
from arena.study.analysis import curves
from arena.study.analysis.inequalities import headline
from arena.study.analysis.spotlight import Spotlight
from arena.study.plan import bounds_of

FORMULAS = (
    "A formula reads round, experts, game, expected, actual, variance, regret, best, totals, last and memo. "
    "It covers all replicas at once, so it takes np.sqrt, not math.sqrt."
)


class Recorder:
    def __init__(self, run: str, match: Match, block: Block, traced: int, write: Callable[[bytes], object]) -> None:
        self.run, self.match, self.block, self.replicas = run, match, block, block.replicas
        game, master, sight = match.game, match.master, match.adversary.sight
        self.log = RoundLog(write, block.match, block.number)
        self.traced = min(max(0, traced - self.replicas.start), len(self.replicas))
        self.has_expected = why_no_expected_loss(master, sight) is None
        self.tally = Tally(game, len(self.replicas))
        self.scaled = Tally(game, len(self.replicas)) if game.rescaled else self.tally
        """In the master's units, which are those of the bounds."""
        bounds = bounds_of(match)
        self.checkers = [Checker(b, self.replicas, why_not_applicable(b, master, sight, game)) for b in bounds]
        self.headline = next((c for c in self.checkers if c.bound is headline(match, bounds)), None)
        self.checkpoints = {round: index for index, round in enumerate(curves.checkpoints(game.rounds))}
        self.sums = np.full((len(self.checkpoints), 3), np.nan)
        """At each checkpoint: expected regret, actual regret and the headline bound, summed over replicas."""
        self.peaks = np.full(len(self.checkpoints), np.nan)
        self.spotlight = Spotlight(game) if block.number == 0 else None
        self.histograms: list[Array] = []
        self.allowed = np.full(len(self.replicas), np.nan)
        self.events: dict[tuple[str, str], dict[str, Any]] = {}

    def observe(self, minutes: Minutes) -> None:
        played, events, replies = minutes
        round = played.turn.round
        if played.offer.asleep is not None:
            events = [*events, _event("asleep", "experts", played.offer.asleep.sum())]
        if played.score.scored is not None:
            events = [*events, _event("not-scored", "round", (~played.score.scored).sum())]
        self.log.write(played, self.replicas, self.traced, self.has_expected, events=events, replies=replies)
        for event in events:
            first = event | {"count": 0, "first_round": round}
            self.events.setdefault((event["event"], event["player"]), first)["count"] += event["count"]
        self.tally.add(played.score, played.offer.asleep)
        if self.spotlight is not None:
            self.spotlight.observe(played, self.tally)
        if self.scaled is not self.tally:
            self.scaled.add(played.seen, played.offer.asleep)
        self.scaled.last = played.feedback
        try:
            for checker in self.checkers:
                checker.step(self.scaled)
            if round in self.checkpoints:
                self._note_checkpoint(self.checkpoints[round])
        except Foul as foul:
            raise foul.blame(f"master '{self.match.master.label}'", round, self.replicas) from None
        except Exception as error:
            blame_plugin(error, f"Raised by a bound of '{self.match.master.label}' in round {round}. {FORMULAS}")
            raise

    def _note_checkpoint(self, index: int) -> None:
        expected, actual = self.tally.regrets()
        self.allowed[:] = np.nan
        checker, last = self.headline, index == len(self.checkpoints) - 1
        if checker is not None and checker.reason is None and (checker.bound.anytime or last):
            self.allowed[:] = checker.allowed_against_best(self.scaled) * self.match.game.scale
        with np.errstate(invalid="ignore"):
            self.sums[index] = expected.sum(), actual.sum(), self.allowed.sum()
        self.peaks[index] = expected.max()
        self.histograms.append(curves.histogram(index, actual))

    def record(self) -> Record:
        tally, missing = self.tally, np.full(len(self.replicas), np.nan)
        expected_regret, actual_regret = tally.regrets()
        arrays = {
            "expected_loss": tally.expected[:, 0] if self.has_expected else missing,
            "actual_loss": tally.actual[:, 0],
            "best_loss": tally.best[:, 0],
            "best_expert": tally.best_expert() if tally.game.decisions is None else missing,
            "expected_regret": expected_regret if self.has_expected else missing,
            "actual_regret": actual_regret,
            "variance": tally.variance[:, 0] if self.has_expected else missing,
            "allowed": self.allowed,
            "sums": self.sums,
            "peaks": self.peaks,
            "histogram": np.concatenate(self.histograms),
        }
        if any(checker.bound.kind == "mean" and checker.reason is None for checker in self.checkers):
            totals = self.scaled.rivals(self.scaled.totals)
            regrets = self.scaled.actual - totals
            arrays["moments"] = np.array([(x**power).sum(axis=0) for x in (regrets, totals) for power in (1, 2)])
        facts = {
            "block": [self.run, self.block.match, self.replicas.start, self.replicas.stop],
            "processor": processor(),
            "log": self.log.sink.checksum.hexdigest(),
            "digest": self.log.digest.hexdigest(),
            "spotlight": self.spotlight and self.spotlight.to_data(),
            "events": list(self.events.values()),
            "bounds": [self._finding(checker) for checker in self.checkers],
        }
        return Record(facts, arrays)

    def _finding(self, checker: Checker) -> dict[str, Any]:
        finding: dict[str, Any] = {"reason": checker.reason, "violation": None, "tightness": None}
        if checker.violation is not None:
            finding["violation"] = checker.violation._asdict()
        if np.isfinite(checker.tightness):
            finding["tightness"] = float(checker.tightness)
        if checker.reason is None and checker.bound.kind == "tail":
            finding["exceedances"] = int((checker.excess(self.scaled).max(axis=1) > 0).sum())
        if checker.reason is None and checker.bound.kind == "sure":
            with np.errstate(invalid="ignore"):
                finding["observed"] = float(checker.sides(self.scaled)[0].max(axis=1).sum())
        return finding


def _event(event: str, player: str, count: Any) -> dict[str, Any]:
    return {"event": event, "player": player, "count": int(count), "detail": ""}
