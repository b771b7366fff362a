"""Where blocks are played: in this process, or on a pool of workers, which may be this machine's or a cluster's."""

from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from typing import NamedTuple

from arena.progress import Advance
from arena.runs.log import lines_of
from arena.study.block import Job
from arena.study.checkpoints import BlockFiles, CheckpointRules, play_block
from arena.study.observers import Observer, tell
from arena.study.workers import Pool


class BlockTask(NamedTuple):
    """A block to be played. Calling it plays the block and returns its record."""

    job: Job
    rules: CheckpointRules
    files: BlockFiles

    def __call__(self) -> bytes:
        return play_block(*self)


Finished = Generator[tuple[Job, bytes], None, None]
"""Each job with its record, once its log is in the folder."""
Executor = Callable[[list[BlockTask], tuple[Observer, ...], Advance], Finished]
"""Plays the blocks, gives the observers every line of their logs, and reports the replica-rounds that are done."""


def in_process(tasks: list[BlockTask], observers: tuple[Observer, ...], advance: Advance) -> Finished:
    """Play the blocks one after another. The observers get each round as it is logged."""

    def follow(replicas: int, lines: list[bytes]) -> None:
        advance(replicas * len(lines))
        if observers:
            for line in lines:
                tell(observers, line)

    for task in tasks:
        yield task.job, play_block(*task, partial(follow, len(task.job.block.replicas)))


def in_pool(
    pool: Pool[BlockTask, bytes], tasks: list[BlockTask], observers: tuple[Observer, ...], advance: Advance
) -> Finished:
    """Play the blocks on a pool's workers. The observers get a block's rounds from its log, when it is finished."""
    with closing(pool.completed(tasks)) as records:
        for position, record in records:
            task = tasks[position]
            advance(replica_rounds(task.job))
            yield task.job, record
            if observers:
                for line in lines_of(task.files.log):
                    tell(observers, line)


def replica_rounds(job: Job) -> int:
    """Return a block's replicas times its rounds, which is the unit of progress."""
    return len(job.block.replicas) * job.match.game.rounds
