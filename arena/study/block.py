"""Playing one block, with its log."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import NamedTuple

from arena.engine.match import Match
from arena.engine.referee import Minutes, Replies, play
from arena.kernels.memory import keep_freed_memory
from arena.runs.door import StoredFile
from arena.runs.folder import Block, Folder
from arena.runs.log import logged_replies
from arena.runs.record import Record
from arena.study.plan import Plan
from arena.study.recorder import Recorder


class Job(NamedTuple):
    run: str
    """The run's id."""
    match: Match
    block: Block
    traced: int
    """How many replicas of the whole match are traced."""


def jobs_of(planned: Plan, folder: Folder) -> list[Job]:
    run, traced = folder.manifest["id"], planned.scenario.traced
    return [Job(run, planned.matches[block.match], block, traced) for block in folder.blocks()]


def play_into(job: Job, log: StoredFile, watch: Callable[[Minutes], object] | None = None) -> Record:
    """Play the block, writing its log as it goes.

    The replies in an earlier attempt's log are taken as given, and that log stays in place until the new one
    has caught up with it. From then on, whatever happens, the lines so far stay on disk.
    """
    recorded = job.match.recorded
    with ExitStack() as files:
        file = files.enter_context(log.replacing())

        def earlier_replies() -> Iterator[Replies]:
            nonlocal file
            yield from logged_replies(log) if recorded else ()
            files.close()
            file = files.enter_context(log.appending())

        def write(line: bytes) -> None:
            file.write(line)
            if recorded:
                file.flush()

        return play_block(job, write, watch, earlier_replies(), live=True)


def play_block(
    job: Job,
    write: Callable[[bytes], object],
    watch: Callable[[Minutes], object] | None,
    stored: Iterator[Replies] | None,
    live: bool,
) -> Record:
    keep_freed_memory()
    recorder = Recorder(job.run, job.match, job.block, job.traced, write)

    def observe(minutes: Minutes) -> None:
        if watch is not None:
            watch(minutes)
        recorder.observe(minutes)

    play(job.match, job.block.replicas, observe, stored, live)
    return recorder.record()
