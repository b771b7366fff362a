"""Where blocks are played: in this process, or on a pool of workers, which may be this machine's or a cluster's."""

from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple, Protocol

import orjson

from arena.errors import InputError, blame_plugin
from arena.progress import Advance
from arena.running.block import Job
from arena.running.checkpoints import BlockFiles, CheckpointRules, play_block
from arena.running.workers import Pool
from arena.store.log import lines_of

Observer = Callable[[dict[str, Any]], object]


class Logger(Protocol):
    def bind(self, **values: Any) -> Any: ...


class Audience(NamedTuple):
    """Those who follow a run. Functions get the lines of the log. Loggers get those, and Arena's own events too."""

    observers: tuple[Observer, ...] = ()
    loggers: tuple[Any, ...] = ()

    def tell(self, line: bytes) -> None:
        """Give each a dict of its own, so that none can change the log or what another sees."""
        for observer in self.observers:
            _as_observer(observer, orjson.loads(line))

    def announce(self, event: str, **fields: Any) -> None:
        """Send the loggers an event that is no line of the log."""
        for logger in self.loggers:
            _as_observer(partial(_log, logger), fields | {"event": event})


def audience_of(given: Any) -> Audience:
    """Sort one observer or several. Each is a function of a log line's dict, or a structlog logger."""
    observers: list[Observer] = []
    loggers = []
    for each in given if isinstance(given, list | tuple) else [given]:
        if hasattr(each, "bind") and hasattr(each, "info"):
            loggers.append(each)
            observers.append(partial(_log, each))
        elif callable(each):
            observers.append(each)
        else:
            raise InputError(f"An observer is a function of one dict, or a structlog logger, not {each!r:.80}.")
    return Audience(tuple(observers), tuple(loggers))


def _log(logger: Any, entry: dict[str, Any]) -> None:
    logger.info(entry.pop("event"), **entry)


def _as_observer(observer: Observer, entry: dict[str, Any]) -> None:
    try:
        observer(entry)
    except Exception as error:
        blame_plugin(error, "Raised by an observer.")
        raise


class BlockTask(NamedTuple):
    """A block to be played. Calling it plays the block and returns a record for each job that the play serves."""

    jobs: tuple[Job, ...]
    rules: CheckpointRules
    files: BlockFiles

    def __call__(self) -> list[bytes]:
        return play_block(*self)


Finished = Generator[tuple[Job, bytes], None, None]
"""Each job with its record, once its log is in the folder."""
Executor = Callable[[list[BlockTask], Audience, Advance], Finished]
"""Plays the blocks, gives the observers every line of their logs, and reports the replica-rounds that are done."""


def in_process(tasks: list[BlockTask], audience: Audience, advance: Advance) -> Finished:
    """Play the blocks one after another. The observers get each round as it is logged."""

    def follow(replicas: int, lines: list[bytes]) -> None:
        advance(replicas * len(lines))
        if audience.observers:
            for line in lines:
                audience.tell(line)

    for task in tasks:
        records = play_block(*task, partial(follow, len(task.jobs[0].block.replicas)), audience.announce)
        for job in task.jobs:  # A record may be large, so none is kept.
            yield job, records.pop(0)


def in_pool(
    pool: Pool[BlockTask, list[bytes]], tasks: list[BlockTask], audience: Audience, advance: Advance
) -> Finished:
    """Play the blocks on a pool's workers. The observers get a block's rounds from its log, when it is finished."""
    with closing(pool.completed(tasks)) as finished:
        for position, records in finished:
            task = tasks[position]
            advance(sum(map(replica_rounds, task.jobs)))
            yield from zip(task.jobs, records, strict=True)
            for log in task.files.logs if audience.observers else ():
                for line in lines_of(log):
                    audience.tell(line)


def replica_rounds(job: Job) -> int:
    """Return a block's replicas times its rounds, which is the unit of progress."""
    return len(job.block.replicas) * job.match.game.rounds
