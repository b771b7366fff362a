"""Playing a block into its files: saving it now and then, and going on from where it was last saved.

A checkpoint is a pickle, followed by its checksum and its signature. Loading a pickle runs whatever it says, so both
are checked before a byte of it is parsed. Only a resume reads one.

A checkpoint is written a little after it is taken, so the log always has some rounds that follow it. A resumed block
must play those again as they were logged. That finds a player which keeps something outside its state.
"""

import gc
import hmac
import os
import pickle
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import xxhash

from arena.engine.referee import Replies, RoundReport
from arena.errors import InputError
from arena.progress import notify
from arena.running.block import BlockInPlay, Job
from arena.running.pickling import StatePickles, Unsavable
from arena.store.environment import processor
from arena.store.files import StoredFile
from arena.store.log import RoundLog, Write, lines_of, logged_replies
from arena.store.record import Record

SECONDS = 5.0
"""Between two checkpoints, unless ARENA_CHECKPOINT_SECONDS says otherwise."""
HELD_SHARE = 0.04
"""Of those seconds, how long a checkpoint is held back before it is written."""
COMPARED_LINES = 2000
"""The most rounds after a checkpoint that are compared with the log."""
COMPARED_BYTES = 2**24
"""Likewise in bytes, since those lines are held in memory."""
KEY_BYTES = 32
CHECKSUM_BYTES = 8
SIGNATURE_BYTES = 32
Announce = Callable[..., None]
"""Takes the name of an event, and its fields as keywords."""


class CheckpointRules(NamedTuple):
    """How the blocks of one run are saved, and which checkpoints they may go on from."""

    key: bytes
    """It signs them."""
    trusts_any_signature: bool
    seconds: float
    """Between two."""

    @classmethod
    def of_run(cls, run_id: str, trusts_any_signature: bool) -> "CheckpointRules":
        """Return the rules for this user, on this machine."""
        text = os.environ.get("ARENA_CHECKPOINT_SECONDS", SECONDS)
        try:
            seconds = float(text)
        except ValueError:
            raise InputError(f"ARENA_CHECKPOINT_SECONDS must be a number, not {text!r}.") from None
        return cls(_key_for(run_id), trusts_any_signature, seconds)


class BlockFiles(NamedTuple):
    """The files that a block writes while it is played."""

    logs: tuple[StoredFile, ...]
    """One for each job that the play serves."""
    checkpoint: StoredFile


class Checkpoint(NamedTuple):
    """A block between two rounds."""

    blocks: list[Any]
    """The identities of its jobs."""
    processor: str
    logs: list[tuple[int, str]]
    """For each log, the number of bytes that it had by then, and their checksum."""
    state: bytes
    """What the block handed over, pickled."""


class Stale(Exception):
    """The checkpoint cannot be used. The text says why."""


def play_block(
    jobs: Sequence[Job],
    rules: CheckpointRules,
    files: BlockFiles,
    tell: Write = lambda lines: None,
    announce: Announce = lambda event, **fields: None,
) -> list[bytes]:
    """Play a block, from its checkpoint if it can, and return each job's record. `tell` gets the logs' new lines."""
    gc.collect(1)  # An attempt and its block refer to each other, so the arrays of the last are still there.
    if files.checkpoint.exists() and not jobs[0].match.recorded:
        try:
            return [record.to_bytes() for record in _Attempt(jobs, rules, files, tell, announce).from_the_checkpoint()]
        except Stale as why:
            notify(f"The checkpoint of {jobs[0].block} is not used, as {why}. The block starts again.")
    files.checkpoint.remove()
    return [record.to_bytes() for record in _Attempt(jobs, rules, files, tell, announce).from_the_start()]


class _LogWriter:
    """Takes a log's lines. It first compares them with any that are expected, since the file has those already."""

    file: BinaryIO

    def __init__(self, log: StoredFile, tell: Write, is_recorded: bool) -> None:
        self.log, self.tell, self.is_recorded = log, tell, is_recorded
        self.expected: Iterator[bytes] = iter(())
        """The lines that were logged after the checkpoint, and have not been played again yet."""

    def __call__(self, lines: list[bytes]) -> None:
        logged = list(islice(self.expected, len(lines)))
        if logged != lines[: len(logged)]:
            raise Stale("the rounds after it differ from their log (does a player keep anything outside its state?)")
        self.file.write(b"".join(lines[len(logged) :]))
        if self.is_recorded:
            self.file.flush()
        self.tell(lines)


class _Attempt:
    """One playing of a block, which writes its logs."""

    def __init__(
        self, jobs: Sequence[Job], rules: CheckpointRules, files: BlockFiles, tell: Write, announce: Announce
    ) -> None:
        self.is_recorded, self.open_files, self.announce = jobs[0].match.recorded, ExitStack(), announce
        self.writers = [_LogWriter(log, tell, self.is_recorded) for log in files.logs]
        self.playing = BlockInPlay(jobs, self.writers, self._earlier_replies() if self.is_recorded else None)
        self.checkpoints = _Checkpoints(self.playing, rules, files.checkpoint)

    def from_the_start(self) -> list[Record]:
        with self.open_files:
            for writer in self.writers:
                opening = writer.log.replacing() if self.is_recorded else writer.log.appending(keep=0)
                writer.file = self.open_files.enter_context(opening)
            return self.playing.play(self._save)

    def from_the_checkpoint(self) -> list[Record]:
        sizes = self.checkpoints.restore([writer.log for writer in self.writers])
        with self.open_files:
            for writer, size in zip(self.writers, sizes, strict=True):
                later = _whole_lines(writer.log, size)
                writer.expected = iter(later)
                writer.file = self.open_files.enter_context(writer.log.appending(keep=size + sum(map(len, later))))
            try:
                return self.playing.play(self._save)
            except (Stale, OSError):
                raise
            except Exception:
                if next(self.writers[-1].expected, None) is None:
                    raise
                raise Stale("a round after it fails that was played before") from None

    def _earlier_replies(self) -> Iterator[Replies]:
        """Yield an earlier attempt's replies. Its log is replaced only when the new one has caught up."""
        (writer,) = self.writers
        yield from logged_replies(writer.log)
        self.open_files.close()
        writer.file = self.open_files.enter_context(writer.log.appending())

    def _save(self, report: RoundReport) -> None:
        if self.checkpoints.is_due_to_be_written():
            for writer in self.writers:
                writer.file.flush()
                os.fsync(writer.file.fileno())
            self.checkpoints.write()
            block = self.playing.job.block
            self.announce("checkpoint", match=block.match, block=block.number, round=self.checkpoints.round)
        elif self.checkpoints.is_due_to_be_taken() and self.playing.can_pause_after(report):
            self.checkpoints.take()


def _whole_lines(log: StoredFile, offset: int) -> list[bytes]:
    """Return the log's lines from an offset on, as many as are compared, and none that a kill has torn."""
    found, size = [], 0
    with closing(lines_of(log, offset)) as lines:
        for line in islice(lines, COMPARED_LINES):
            if size >= COMPARED_BYTES or not line.endswith(b"\n"):
                break
            found.append(line)
            size += len(line)
    return found


class _Checkpoints:
    """Takes, writes and restores the checkpoints of one block in play."""

    def __init__(self, playing: BlockInPlay, rules: CheckpointRules, file: StoredFile) -> None:
        self.playing, self.rules, self.file = playing, rules, file
        self.taken_at = time.monotonic()
        self.held: Checkpoint | None = None
        self.is_savable = True
        self.round = 0
        """That of the latest checkpoint."""

    @cached_property
    def pickles(self) -> StatePickles:
        return StatePickles(self.playing.constants())

    def is_due_to_be_taken(self) -> bool:
        return self.is_savable and self.held is None and time.monotonic() - self.taken_at >= self.rules.seconds

    def is_due_to_be_written(self) -> bool:
        return self.held is not None and time.monotonic() - self.taken_at >= HELD_SHARE * self.rules.seconds

    def take(self) -> None:
        """Take a checkpoint and hold it. If the block cannot be saved, say so once."""
        job = self.playing.job
        try:
            state = self._pickled_state()
        except Unsavable as why:
            self.is_savable = False
            notify(f"'{job.match.master.label}' against '{job.match.adversary.label}' has no checkpoints: {why}.")
            return
        logs = [(log.size, log.checksum.hexdigest()) for log in self.playing.logs]
        self.held = Checkpoint([job.identity for job in self.playing.jobs], processor(), logs, state)
        self.taken_at, self.round = time.monotonic(), self.playing.referee.round

    def _pickled_state(self) -> bytes:
        match = self.playing.job.match
        if match.recorded:
            raise Unsavable("its replies cannot be recomputed. A resume takes those from the log")
        if any(player.overrides("close") for player in match.players):
            raise Unsavable("a player holds something that its close() releases. An interrupted block starts again")
        try:
            return self.pickles.dumps(self.playing.state())
        except Unsavable as why:
            raise Unsavable(f"its state cannot be saved ({why}). An interrupted block starts again") from None

    def write(self) -> None:
        """Write the checkpoint that is held. The log must be on the disk first."""
        self.file.write(_signed(pickle.dumps(self.held, pickle.HIGHEST_PROTOCOL), self.rules.key))
        self.held = None

    def restore(self, logs: Sequence[StoredFile]) -> list[int]:
        """Put the block where the checkpoint left it, and return the sizes of its logs then. Or raise Stale."""
        content = _verified(self.file.read(), self.rules)
        try:
            checkpoint = Checkpoint(*pickle.loads(content))
            state = self.pickles.loads(checkpoint.state)
        except Exception:  # A pickle can fail in any way.
            raise Stale("its state cannot be rebuilt") from None
        if (checkpoint.blocks, checkpoint.processor) != ([job.identity for job in self.playing.jobs], processor()):
            raise Stale("it is for another size of study or another type of processor")
        for log, sums, (size, checksum) in zip(logs, self.playing.logs, checkpoint.logs, strict=True):
            if not log.exists() or _summed(log, size, sums) != checksum:
                raise Stale("the log before it is damaged")
        self.playing.restore(state)
        self.taken_at = time.monotonic()
        return [size for size, _ in checkpoint.logs]


def _summed(log: StoredFile, size: int, sums: RoundLog) -> str:
    """Add the first bytes of a log to its sums, and return their checksum."""
    with closing(lines_of(log)) as lines:
        while sums.size < size and (line := next(lines, None)):
            sums.take_in(line)
    return sums.checksum.hexdigest()


# Telling the checkpoints that this user's Arena wrote from anyone else's. The key never enters a run folder.


def _signed(content: bytes, key: bytes) -> bytes:
    return content + xxhash.xxh3_64_digest(content) + hmac.digest(key, content, "sha256")


def _verified(stored: bytes, rules: CheckpointRules) -> bytes:
    """Return the pickle in a checkpoint's file if it may be loaded, or raise Stale."""
    body, signature = stored[:-SIGNATURE_BYTES], stored[-SIGNATURE_BYTES:]
    content, checksum = body[:-CHECKSUM_BYTES], body[-CHECKSUM_BYTES:]
    if checksum != xxhash.xxh3_64_digest(content):
        raise Stale("it is damaged")
    is_own = hmac.compare_digest(signature, hmac.digest(rules.key, content, "sha256"))
    if not (is_own or rules.trusts_any_signature):
        raise Stale("it was made by another user or on another machine. It can run code, and is used only with --trust")
    return content


def _key_for(run_id: str) -> bytes:
    """Return a run's key. Where the user's can be neither read nor made, it is one that nobody will have again."""
    try:
        return hmac.digest(_users_key(), run_id.encode(), "sha256")
    except (OSError, RuntimeError):
        return secrets.token_bytes(KEY_BYTES)


def _users_key() -> bytes:
    path = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "arena" / "key"
    if not (path.exists() and path.stat().st_size):
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(secrets.token_bytes(KEY_BYTES))
    return path.read_bytes()[:KEY_BYTES]  # If two processes made it at once, the first to write decides.
