"""The round log: one line of JSON for each round of a block."""

import secrets
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from itertools import groupby, islice, repeat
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
Pieces = list[bytes | list[bytes]]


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
        """Write a line for each round of the stretch up to `last`. The replies go into that of `last`.

        A line is joined from pieces that are either the same in every round or a list with an entry for each.
        """
        score, rounds = stretch.rows.score, range(stretch.rounds.start, min(last + 1, stretch.rounds.stop))
        digests = _digests(stretch)[: len(rounds)]
        pieces: Pieces = [b'{"match":%d,"block":%d,"round":' % (self.block.match, self.block.number)]
        pieces += [*_as_json(np.arange(rounds.start, rounds.stop)), b',"expected_loss":']
        pieces += _as_json(_totals(stretch, score.expected)) if self.has_expected else [b"null"]
        pieces += [b',"actual_loss":', *_as_json(_totals(stretch, score.actual)), b',"digest":"', digests]
        pieces.append(b'","traced":[')
        for row in self.traced:
            pieces.append(b'%s{"replica":%d' % (b"," if row else b"", self.replicas[row]))
            for name, column in _traced(stretch, row, self.has_expected).items():
                pieces += [b',"%s":' % name.encode(), *_as_json(column)]
            pieces.append(b"}")
        pieces.append(b"]")
        if events := stretch.events:
            pieces.append([b',"events":' + orjson.dumps(events[round]) if round in events else b"" for round in rounds])
        if replies:
            pieces.append([b',"replies":' + orjson.dumps(replies) if round == last else b"" for round in rounds])
        lines = _joined([*pieces, b',"event":"round"}\n'])
        self._add_to_sums(b"".join(lines), b"".join(digests))
        self._write(lines)

    def take_in(self, line: bytes) -> None:
        """Add a line that was written earlier to the sums, as when a block goes on from a checkpoint."""
        start = line.find(DIGEST_KEY) + len(DIGEST_KEY)
        self._add_to_sums(line, line[start : line.find(b'"', start)])

    def _add_to_sums(self, text: bytes, digests: bytes) -> None:
        self.size += len(text)
        self.checksum.update(text)
        self.digest.update(digests)


def _as_json(column: Array) -> Pieces:
    """Return the JSON of each row of an array, from one call of the encoder."""
    text, depth = orjson.dumps(np.ascontiguousarray(column), option=orjson.OPT_SERIALIZE_NUMPY), column.ndim - 1
    opening, closing = b"[" * depth, b"]" * depth
    return [opening, text[depth + 1 : -depth - 1].split(closing + b"," + opening), closing]


def _joined(pieces: Pieces) -> list[bytes]:
    """Return the lines that the pieces make: as many as the shortest list has entries."""
    columns: list[Iterable[bytes]] = []
    for is_same, group in groupby(pieces, lambda piece: isinstance(piece, bytes)):
        run: list[Any] = list(group)
        columns += [repeat(b"".join(run))] if is_same else run
    return list(map(b"".join, zip(*columns, strict=False)))


def _totals(stretch: Stretch, losses: Array) -> Array:
    """Return each round's loss, summed over the block."""
    count = len(stretch.rounds)
    return np.asarray(losses if len(losses) == count else losses.reshape(count, -1).sum(axis=1), float)


def _digests(stretch: Stretch) -> list[bytes]:
    """Return for each round a hash of all that was exchanged, in every replica, with each array in Fortran order."""
    count, parts = len(stretch.rounds), stretch.rows.exchanged()
    if count == 1:  # Its arrays may be large, and need no copy.
        digest = xxhash.xxh3_64()
        for part in parts:
            digest.update(part.ravel("F").data)
        return [digest.hexdigest().encode()]
    size = sum(part.nbytes for part in parts) // count
    said, start = np.empty((count, size), np.uint8), 0
    for part in parts:
        by_round = part.T.reshape(-1, count, stretch.replicas).swapaxes(0, 1)
        end = start + part.nbytes // count
        said[:, start:end].view(part.dtype).reshape(by_round.shape)[:] = by_round
        start = end
    data = said.reshape(-1).data
    return [xxhash.xxh3_64_hexdigest(data[first : first + size]).encode() for first in range(0, len(data), size)]


def _traced(stretch: Stretch, row: int, has_expected: bool) -> dict[str, Array]:
    """Return the parts of one replica's rounds by name, each with a row for each round."""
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
    rows = slice(row, None, stretch.replicas)
    columns = {name: array[rows] for name, array in parts if array is not None}
    if advice is not None and offer.awake is not None:
        columns["advice"] = np.where(offer.awake[rows].T, advice[rows].T, np.nan).T
    return columns


def trace(stretch: Stretch, replicas: range, row: int, has_expected: bool) -> list[dict[str, Any]]:
    """Return the rounds of one replica in full. `row` is its place in the block."""
    columns = {name: column.tolist() for name, column in _traced(stretch, row, has_expected).items()}
    return [
        {"replica": replicas[row]} | {name: column[step] for name, column in columns.items()}
        for step in range(len(stretch.rounds))
    ]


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
