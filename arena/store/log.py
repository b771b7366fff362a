"""The round log: one line of JSON for each round of a block."""

import secrets
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from itertools import islice, repeat
from typing import Any

import numpy as np
import orjson
import xxhash

from arena.core.rounds import Stretch
from arena.kernels.layout import Array
from arena.store.files import PIECE, StoredFile
from arena.store.record import Block

LONGEST_LINE = 2**30
"""In bytes. No round has more, so a longer line is damage."""
DIGEST_KEY = b'"digest":"'
Write = Callable[[list[bytes]], object]
"""Takes some lines of a log."""


class RoundLog:
    """Turns a block's rounds into lines, and keeps their size, their checksum and the block's digest.

    The digest does not depend on what is traced.
    """

    def __init__(self, write: Write, block: Block, traced: int, has_expected: bool) -> None:
        """`traced` counts the replicas of the whole match that are written in full."""
        self._write, self.block, self.replicas, self.has_expected = write, block, block.replicas, has_expected
        self.traced = range(min(traced - self.replicas.start, len(self.replicas)))
        self.size, self.checksum, self.digest = 0, xxhash.xxh3_64(), xxhash.xxh3_64()

    def write(self, stretch: Stretch, last: int, replies: dict[str, Any]) -> None:
        """Write a line for each round of the stretch up to `last`. The replies go into that of `last`."""
        score, rounds = stretch.rows.score, range(stretch.rounds.start, min(last + 1, stretch.rounds.stop))
        expected = _totals(stretch, score.expected) if self.has_expected else [None] * len(rounds)
        digests = _digests(stretch)[: len(rounds)]
        traces = [trace(stretch, self.replicas, row, self.has_expected) for row in self.traced]
        traced: Iterable[Any] = zip(*traces, strict=True) if traces else repeat(())
        columns = zip(rounds, expected, _totals(stretch, score.actual), digests, traced, strict=False)
        match, block, events, lines = self.block.match, self.block.number, stretch.events, []
        for round, mean, actual, digest, in_full in columns:
            entry = {
                "match": match,
                "block": block,
                "round": round,
                "expected_loss": mean,
                "actual_loss": actual,
                "digest": digest,
                "traced": in_full,
            }
            if round in events:
                entry["events"] = events[round]
            if replies and round == last:
                entry["replies"] = replies
            entry["event"] = "round"
            lines.append(orjson.dumps(entry, option=orjson.OPT_APPEND_NEWLINE))
        self._add_to_sums(b"".join(lines), "".join(digests).encode())
        self._write(lines)

    def take_in(self, line: bytes) -> None:
        """Add a line that was written earlier to the sums, as when a block goes on from a checkpoint."""
        start = line.find(DIGEST_KEY) + len(DIGEST_KEY)
        self._add_to_sums(line, line[start : line.find(b'"', start)])

    def _add_to_sums(self, text: bytes, digests: bytes) -> None:
        self.size += len(text)
        self.checksum.update(text)
        self.digest.update(digests)


def _totals(stretch: Stretch, losses: Array) -> list[Any]:
    """Return each round's loss, summed over the block."""
    count = len(stretch.rounds)
    totals = losses if len(losses) == count else losses.reshape(count, -1).sum(axis=1)
    return list(totals.astype(float, copy=False).tolist())


def _digests(stretch: Stretch) -> list[str]:
    """Return for each round a hash of all that was exchanged, in every replica."""
    digests = [xxhash.xxh3_64() for _ in stretch.rounds]
    for part in stretch.rows.exchanged():
        for digest, said in zip(digests, stretch.by_round(part), strict=True):
            digest.update(said)
    return [digest.hexdigest() for digest in digests]


def trace(stretch: Stretch, replicas: range, row: int, has_expected: bool) -> list[dict[str, Any]]:
    """Return the rounds of one replica in full. `row` is its place in the block."""
    played = stretch.rows
    offer, decision, score = played.offer, played.decision, played.score
    advice = offer.advice
    parts = [("context", played.turn.context), ("advice", advice), ("awake", offer.awake)]
    if offer.attended is None or offer.attended[row]:
        parts += decision.parts().items()
    parts.append(("outcome", played.feedback.outcome))
    if score.scored is None or score.scored[row]:
        expected = score.expected if has_expected else None
        parts += (("losses", score.losses), ("expected_loss", expected), ("actual_loss", score.actual))
    if played.feedback.glimpse is not None:
        parts.append(("seen", played.feedback.glimpse.seen))
    rows = slice(row, None, len(replicas))
    columns = {name: array[rows].tolist() for name, array in parts if array is not None}
    if advice is not None and offer.awake is not None:
        columns["advice"] = np.where(offer.awake[rows].T, advice[rows].T, np.nan).T.tolist()
    entries: list[dict[str, Any]] = [{"replica": replicas[row]} for _ in stretch.rounds]
    for name, column in columns.items():
        for entry, value in zip(entries, column, strict=True):
            entry[name] = value
    return entries


def lines_of(log: StoredFile, offset: int = 0) -> Generator[bytes, None, None]:
    """Yield a log's lines as they are, from an offset in bytes. A zero byte, or an endless line, ends the log."""
    with log.open("rb") as file:
        file.seek(offset)
        line = b""
        while piece := file.readline(len(line) + PIECE):
            line += piece
            if b"\0" in piece or len(line) > LONGEST_LINE:
                break
            if piece.endswith(b"\n"):
                yield line
                line = b""
        if line:
            yield line


def parsed(line: bytes) -> dict[str, Any] | None:
    """Return a line's content, or None unless it is a JSON object."""
    try:
        entry = orjson.loads(line)
    except orjson.JSONDecodeError:
        return None
    return entry if isinstance(entry, dict) else None


def read_log(log: StoredFile) -> Iterator[dict[str, Any]]:
    """Yield the rounds of a log, up to the first that is torn or out of its place. A missing log has none."""
    if not log.exists():
        return
    for round, entry in enumerate(map(parsed, lines_of(log)), 1):
        if entry is None or entry.get("round") != round:
            return
        yield entry


def logged_replies(log: StoredFile) -> Iterator[dict[str, Any]]:
    """Yield for each logged round the replies that cannot be recomputed."""
    return (line.get("replies", {}) for line in read_log(log))


def set_aside_if_damaged(log: StoredFile) -> None:
    """Cut a log before its first damaged line, and keep the whole under another name.

    The replies after that line cannot be played again, and may be all that remains of them.
    """
    if not log.exists():
        return
    rounds = sum(1 for _ in read_log(log))
    with closing(lines_of(log)) as lines:
        sound = sum(map(len, islice(lines, rounds)))
        following = next(lines, b"")
    if not following.endswith(b"\n") and sound + len(following) == log.size():
        return  # At most its last line is torn, as a kill leaves it.
    with log.replacing() as file:
        file.writelines(islice(lines_of(log), rounds))
        log.rename(StoredFile(log.root, f"{log.name}.damaged-{secrets.token_hex(4)}"))
