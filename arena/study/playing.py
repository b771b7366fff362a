"""Playing a block into its files, from its checkpoint if it has one."""

import gc
import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, nullcontext
from itertools import islice, takewhile
from typing import BinaryIO, NamedTuple

from arena.engine.referee import Replies, RoundReport
from arena.runs.door import StoredFile
from arena.runs.log import Write, lines_of, logged_replies
from arena.runs.record import Record
from arena.study import read_files
from arena.study.block import BlockInPlay, Job
from arena.study.checkpoints import Checkpoints, Stale
from arena.study.progress import notify

COMPARED_LINES = 2000
"""Of those that an interrupted block had logged after its checkpoint."""


class BlockFiles(NamedTuple):
    log: StoredFile
    checkpoint: StoredFile


def play_into(job: Job, files: BlockFiles, tell: Write = lambda lines: None) -> bytes:
    """`tell` is given the lines of the log as they are written."""
    gc.collect(1)  # An attempt and its block refer to each other, so the arrays of the last are still there.
    read_files.forget_changed()
    with read_files.noting(except_under=files.log.root) if job.has_plugins else nullcontext():
        if files.checkpoint.exists() and not job.match.recorded:
            try:
                return _Attempt(job, files, tell).from_the_checkpoint().to_bytes()
            except Stale as why:
                notify(f"The checkpoint of {job.block} is not used, as {why}. The block starts again.")
        files.checkpoint.remove()
        return _Attempt(job, files, tell).from_the_start().to_bytes()


class _Attempt:
    file: BinaryIO

    def __init__(self, job: Job, files: BlockFiles, tell: Write) -> None:
        self.log, self.tell, self.recorded = files.log, tell, job.match.recorded
        self.open_files = ExitStack()
        self.playing = BlockInPlay(job, self._write, self._earlier_replies() if self.recorded else None)
        self.checkpoints = Checkpoints(self.playing, files.checkpoint)
        self.expected: Iterator[bytes] = iter(())

    def from_the_start(self) -> Record:
        with self.open_files:
            self.file = self.open_files.enter_context(self.log.replacing() if self.recorded else self.log.appending(0))
            return self.playing.play(self._save)

    def from_the_checkpoint(self) -> Record:
        """A player that keeps something outside its state is found out by the rounds that were logged after it."""
        place = self.checkpoints.restore(self.log)
        with closing(lines_of(self.log, place.log_size)) as lines:
            later = list(takewhile(lambda line: line.endswith(b"\n"), islice(_up_to(2**24, lines), COMPARED_LINES)))
        self.expected = iter(later)
        with self.log.appending(place.log_size + sum(map(len, later))) as self.file:
            try:
                return self.playing.play(self._save)
            except Exception as error:
                if next(self.expected, None) is None or isinstance(error, Stale | OSError):
                    raise
                raise Stale("a round after it fails that was played before") from None

    def _earlier_replies(self) -> Iterator[Replies]:
        """An earlier attempt's replies are taken as given, and its log stays until the new one has caught up."""
        yield from logged_replies(self.log)
        self.open_files.close()
        self.file = self.open_files.enter_context(self.log.appending())

    def _write(self, lines: list[bytes]) -> None:
        logged = list(islice(self.expected, len(lines)))
        if logged != lines[: len(logged)]:
            raise Stale("the rounds after it differ from their log (does a player keep anything outside its state?)")
        self.file.write(b"".join(lines[len(logged) :]))
        if self.recorded:
            self.file.flush()
        self.tell(lines)

    def _save(self, report: RoundReport) -> None:
        if self.checkpoints.is_ready(report):
            self.file.flush()
            os.fsync(self.file.fileno())
            self.checkpoints.write()


def _up_to(size: int, lines: Iterator[bytes]) -> Iterator[bytes]:
    """The lines that begin within so many bytes."""
    for line in lines:
        yield line
        if (size := size - len(line)) <= 0:
            return
