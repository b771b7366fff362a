"""Playing one block: logging each round, checking each bound, and boiling it all down to a record."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from arena.engine.match import Match
from arena.engine.referee import Minutes, Replies, play
from arena.errors import blame_plugin
from arena.game.checking import Checker
from arena.game.hypotheses import why_no_expected_loss, why_not_applicable
from arena.game.tally import Tally
from arena.game.validation import Foul
from arena.kernels.layout import Array
from arena.kernels.memory import keep_freed_memory
from arena.runs.environment import processor
from arena.runs.folder import Block, Folder
from arena.runs.log import RoundLog
from arena.runs.record import Record
from arena.study.analysis import curves
from arena.study.analysis.inequalities import headline
from arena.study.analysis.spotlight import Spotlight
from arena.study.plan import Plan, bounds_of

FORMULAS = (
    "A formula reads round, experts, game, expected, actual, variance, regret, best, totals, last and memo. "
    "It covers all replicas at once, so it takes np.sqrt, not math.sqrt."
)


class Job(NamedTuple):
    run: str
    """The run's id."""
    match: Match
    block: Block
    traced: int
    """How many replicas of the whole match are traced."""
    salvaged: tuple[Replies, ...] = ()
    """From an earlier attempt's log: for each round, the replies that cannot be recomputed."""


def jobs_of(planned: Plan, folder: Folder) -> list[Job]:
    run, traced = folder.manifest["id"], planned.scenario.traced
    return [Job(run, planned.matches[block.match], block, traced) for block in folder.blocks()]


def play_into(job: Job, log: Path, watch: Callable[[Minutes], object] | None = None) -> Record:
    """Play the block, writing its log as it goes. Whatever happens, the lines so far stay on disk."""
    log.unlink(missing_ok=True)  # A worker left over from a killed run may still hold the old file.
    try:
        with log.open("wb", buffering=2**18) as file:

            def write_through(line: bytes) -> None:
                file.write(line)
                file.flush()

            record = play_block(job, write_through if job.match.recorded else file.write, watch)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        error.filename = error.filename or (None if hasattr(error, "raised_by_plugin") else str(log))
        raise
    return record


def play_block(
    job: Job,
    write: Callable[[bytes], object],
    watch: Callable[[Minutes], object] | None = None,
    stored: Iterator[Replies] | None = None,
) -> Record:
    keep_freed_memory()
    scribe = Scribe(job, write)

    def observe(minutes: Minutes) -> None:
        if watch is not None:
            watch(minutes)
        scribe.observe(minutes)

    play(job.match, job.block.replicas, observe, iter(job.salvaged) if stored is None else stored, stored is None)
    return scribe.record()


class Scribe:
    def __init__(self, job: Job, write: Callable[[bytes], object]) -> None:
        self.job, self.replicas = job, job.block.replicas
        game, master, sight = job.match.game, job.match.master, job.match.adversary.sight
        self.log = RoundLog(write, job.block.match, job.block.number)
        self.traced = min(max(0, job.traced - self.replicas.start), len(self.replicas))
        self.has_expected = why_no_expected_loss(master, sight) is None
        self.tally = Tally(game, len(self.replicas))
        self.scaled = Tally(game, len(self.replicas)) if game.rescaled else self.tally
        """In the master's units, which are those of the bounds."""
        bounds = bounds_of(job.match)
        self.checkers = [Checker(b, self.replicas, why_not_applicable(b, master, sight, game)) for b in bounds]
        self.headline = next((c for c in self.checkers if c.bound is headline(job.match, bounds)), None)
        self.checkpoints = {round: index for index, round in enumerate(curves.checkpoints(game.rounds))}
        self.sums = np.full((len(self.checkpoints), 3), np.nan)
        """At each checkpoint: expected regret, actual regret and the headline bound, summed over replicas."""
        self.peaks = np.full(len(self.checkpoints), np.nan)
        self.spotlight = Spotlight(game) if job.block.number == 0 else None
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
            raise foul.blame(f"master '{self.job.match.master.label}'", round, self.replicas) from None
        except Exception as error:
            blame_plugin(error, f"Raised by a bound of '{self.job.match.master.label}' in round {round}. {FORMULAS}")
            raise

    def _note_checkpoint(self, index: int) -> None:
        expected, actual = self.tally.regrets()
        self.allowed[:] = np.nan
        checker, last = self.headline, index == len(self.checkpoints) - 1
        if checker is not None and checker.reason is None and (checker.bound.anytime or last):
            self.allowed[:] = checker.allowed_against_best(self.scaled) * self.job.match.game.scale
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
            "block": [self.job.run, self.job.block.match, self.replicas.start, self.replicas.stop],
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
