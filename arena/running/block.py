"""One block in play: its referee, its recorder and its log."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from arena.audit.examination import may_have_expected_loss
from arena.core.match import Match
from arena.engine.fused import Engine
from arena.engine.pace import Pace
from arena.engine.referee import Referee, Replies, RoundReport
from arena.kernels.memory import keep_freed_memory
from arena.results.recorder import Recorder
from arena.scenario.plan import Plan
from arena.store.environment import processor
from arena.store.folder import Block, Folder
from arena.store.log import RoundLog, Write
from arena.store.record import Record

Watcher = Callable[[RoundReport], object]


class Job(NamedTuple):
    run: str
    """The run's id."""
    match: Match
    block: Block
    traced: int
    """How many replicas of the whole match are traced."""
    engine: Engine = "auto"

    @property
    def identity(self) -> list[str | int]:
        return [self.run, self.block.match, self.block.replicas.start, self.block.replicas.stop]


def jobs_of(planned: Plan, folder: Folder) -> list[Job]:
    run, traced = folder.manifest["id"], planned.scenario.traced
    return [Job(run, planned.matches[block.match], block, traced) for block in folder.blocks()]


class BlockInPlay:
    """`write` takes the log's lines, a stretch at a time. `stored` and `live` are as for the referee."""

    def __init__(
        self,
        job: Job,
        write: Write,
        stored: Iterator[Replies] | None = None,
        live: bool = True,
        checks_bounds: bool = True,
    ) -> None:
        self.job, match, block = job, job.match, job.block
        self.log = RoundLog(write, block, job.traced, may_have_expected_loss(match))
        self.recorder = Recorder(match, block.replicas, checks_bounds)
        self.referee = Referee(match, block.replicas, stored, live, engine=job.engine)

    def play(self, *watchers: Watcher) -> Record:
        """The watchers see each stretch once it is logged and measured."""
        keep_freed_memory()

        def observe(report: RoundReport) -> None:
            try:
                self.recorder.observe(report)
            finally:  # If a formula or a metric fails, the log ends with that round.
                self.log.write(report.stretch, self.recorder.card.totals.round, report.replies)
            for watcher in watchers:
                watcher(report)

        self.recorder.examination.before_play()
        match = self.job.match
        pace = Pace(match, len(self.job.block.replicas), self.recorder.sampled_rounds())
        is_read_later = pace.longest > 1 or self.recorder.card.keeps_rounds or match.delay != (0, 0) or match.rivals
        self.referee.seating.lends_feedback = not is_read_later
        self.referee.play(observe, pace)
        facts, arrays = self.recorder.record()
        sums = {"log": self.log.checksum.hexdigest(), "digest": self.log.digest.hexdigest()}
        return Record({"block": self.job.identity, "processor": processor(), **sums, **facts}, arrays)

    def can_pause_after(self, report: RoundReport) -> bool:
        """Say whether `state` is now that after the report's last round, with more rounds to come."""
        round = report.stretch.rounds[-1]
        return round < self.job.match.game.rounds and self.referee.rests_after(round)

    def state(self) -> Any:
        """Return all that `restore` needs to go on, beside the log. A checkpoint pickles it."""
        return self.referee.state(), self.recorder

    def constants(self) -> list[Any]:
        """Return what a state refers to and a new BlockInPlay of this job has too, in a fixed order."""
        bounds = [checker.bound for checker in self.recorder.card.checkers]
        return [self.job.match, *bounds, self.referee.seating.watch]

    def restore(self, state: Any) -> None:
        """Go to where `state` was taken. Call it before `play`."""
        referee, self.recorder = state
        self.referee.restore(referee)
