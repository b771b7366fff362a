"""Playing one block, with its log."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from arena.engine.match import Match
from arena.engine.referee import Minutes, Replies, play
from arena.kernels.memory import keep_freed_memory
from arena.runs.folder import Block, Folder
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
    recorder = Recorder(job.run, job.match, job.block, job.traced, write)

    def observe(minutes: Minutes) -> None:
        if watch is not None:
            watch(minutes)
        recorder.observe(minutes)

    play(job.match, job.block.replicas, observe, iter(job.salvaged) if stored is None else stored, stored is None)
    return recorder.record()
