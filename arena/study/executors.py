"""Where blocks are played: in this process, on this machine's workers, or on a cluster."""

from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial

from arena.runs.folder import Folder
from arena.runs.log import lines_of
from arena.runs.record import Block
from arena.study.block import Job
from arena.study.observers import Observer, tell
from arena.study.playing import BlockFiles, play_into
from arena.study.workers import LocalPool, in_order as in_order

Advance = Callable[[int], None]
"""Told of replica-rounds as they are played."""
Finished = Generator[tuple[Block, bytes], None, None]
"""Each block with its record, once its log is in the folder."""
Executor = Callable[[list[Job], Folder, Advance], Finished]


def in_process(observers: tuple[Observer, ...], jobs: list[Job], folder: Folder, advance: Advance) -> Finished:
    """Play the blocks one after another, and tell the observers of each round as it is logged."""

    def follow(replicas: int, lines: list[bytes]) -> None:
        advance(replicas * len(lines))
        if observers:
            for line in lines:
                tell(observers, line)

    for job in jobs:
        yield job.block, play_into(job, files_of(job, folder), partial(follow, len(job.block.replicas)))


def on_local_workers(workers: int, jobs: list[Job], folder: Folder, advance: Advance) -> Finished:
    """Play the blocks in so many processes, which write to the folder themselves."""
    anywhere = Folder(folder.path.absolute())
    tasks = (partial(play_into, job, files_of(job, anywhere)) for job in jobs)
    with closing(LocalPool[bytes](workers).completed(tasks)) as records:
        for position, record in records:
            advance(replica_rounds(jobs[position]))
            yield jobs[position].block, record


def observed_afterwards(
    executor: Executor, observers: tuple[Observer, ...], jobs: list[Job], folder: Folder, advance: Advance
) -> Finished:
    """A block that was played elsewhere reaches the observers from its log."""
    with closing(executor(jobs, folder, advance)) as finished:
        for block, record in finished:
            yield block, record
            for line in lines_of(folder.log(block)) if observers else ():
                tell(observers, line)


def files_of(job: Job, folder: Folder) -> BlockFiles:
    return BlockFiles(folder.log(job.block), folder.checkpoint(job.block))


def replica_rounds(job: Job) -> int:
    return len(job.block.replicas) * job.match.game.rounds
