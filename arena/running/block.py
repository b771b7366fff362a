"""One block in play: its referee, its recorder and its log."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from arena.audit.examination import may_have_expected_loss
from arena.core.match import Match
from arena.engine.fused import Engine
from arena.engine.pace import Pace
from arena.engine.referee import Referee, Replies, RoundReport
from arena.kernels.memory import keep_freed_memory
from arena.results.recorder import Recorder
from arena.rules.self_play import SelfPlay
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


def played_together(jobs: list[Job]) -> list[tuple[Job, ...]]:
    """Group the jobs that one play serves: the matches of a matrix game's players, on the same replicas."""
    groups: dict[Any, list[Job]] = {}
    for job in jobs:
        protocol = job.match.game.protocol
        is_shared = isinstance(protocol, SelfPlay) and not job.match.recorded
        groups.setdefault((protocol.form if is_shared else job.match, job.block.replicas), []).append(job)
    return [tuple(group) for group in groups.values()]


class BlockInPlay:
    """One play of a block, with a log and a recorder for each of the jobs that it serves.

    Each of `writes` takes the lines of one log, a stretch at a time. `stored` and `live` are as for the referee.
    """

    def __init__(
        self,
        jobs: Sequence[Job],
        writes: Sequence[Write],
        stored: Iterator[Replies] | None = None,
        live: bool = True,
        checks_bounds: bool = True,
    ) -> None:
        self.jobs, self.job = jobs, jobs[0]
        self.logs = [
            RoundLog(write, job.block, job.traced, may_have_expected_loss(job.match))
            for job, write in zip(jobs, writes, strict=True)
        ]
        self.recorders = [Recorder(job.match, job.block.replicas, checks_bounds) for job in jobs]
        self.referee = Referee(self.job.match, self.job.block.replicas, stored, live, engine=self.job.engine)

    def play(self, *watchers: Watcher) -> list[Record]:
        """Return a record for each job. The watchers see each stretch once it is logged and measured."""
        keep_freed_memory()
        match, first = self.job.match, self.recorders[0]

        def observe(report: RoundReport) -> None:
            for job, recorder, log in zip(self.jobs, self.recorders, self.logs, strict=True):
                own = report if job is self.job else report.of_player(job.match.game.protocol.followed)
                try:
                    recorder.observe(own)
                finally:  # If a formula or a metric fails, the log ends with that round.
                    log.write(own.stretch, recorder.card.totals.round, own.replies)
            for watcher in watchers:
                watcher(report)

        for recorder in self.recorders:
            recorder.examination.before_play()
        pace = Pace(match, len(self.job.block.replicas), first.sampled_rounds())
        is_read_later = pace.longest > 1 or first.card.keeps_rounds or match.delay != (0, 0) or match.rivals
        self.referee.seating.lends_feedback = not is_read_later
        self.referee.play(observe, pace)
        return list(map(_record, self.jobs, self.recorders, self.logs))

    def can_pause_after(self, report: RoundReport) -> bool:
        """Say whether `state` is now that after the report's last round, with more rounds to come."""
        round = report.stretch.rounds[-1]
        return round < self.job.match.game.rounds and self.referee.rests_after(round)

    def state(self) -> Any:
        """Return all that `restore` needs to go on, beside the logs. A checkpoint pickles it."""
        return self.referee.state(), self.recorders

    def constants(self) -> list[Any]:
        """Return what a state refers to and a new BlockInPlay of these jobs has too, in a fixed order."""
        bounds = [checker.bound for recorder in self.recorders for checker in recorder.card.checkers]
        return [*(job.match for job in self.jobs), *bounds, *self.referee.seating.watches.values()]

    def restore(self, state: Any) -> None:
        """Go to where `state` was taken. Call it before `play`."""
        referee, self.recorders = state
        self.referee.restore(referee)


def _record(job: Job, recorder: Recorder, log: RoundLog) -> Record:
    facts, arrays = recorder.record()
    sums = {"log": log.checksum.hexdigest(), "digest": log.digest.hexdigest()}
    return Record({"block": job.identity, "processor": processor(), **sums, **facts}, arrays)
