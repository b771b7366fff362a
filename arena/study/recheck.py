"""Playing one stored block again, and comparing it with its log and its record."""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

import numpy as np

from arena.engine.referee import RoundReport
from arena.errors import PlayerFault
from arena.kernels.layout import Array
from arena.runs.compare import first_difference, without
from arena.runs.folder import Folder
from arena.runs.log import lines_of, logged_replies, parsed
from arena.runs.record import Record
from arena.runs.sealed import as_stored
from arena.study import format_1
from arena.study.block import BlockInPlay, Job

FRAGILE = ("digest", "histogram", "best_expert", "first_replica")
"""Hashes, bins and near ties fall either way where last digits differ, so these are compared only exactly."""


class Mismatch(Exception):
    def __init__(self, round: int | None, difference: str) -> None:
        super().__init__(difference)
        self.round = round


def recheck(job: Job, folder: Folder, record: Record, tolerance: float, watch: Callable[[RoundReport], None]) -> None:
    """Raises Mismatch at the first difference."""
    with closing(lines_of(folder.log(job.block))) as lines:
        again = play_against(job, folder, lines, tolerance, watch)
        if next(lines, None):
            raise Mismatch(job.match.game.rounds + 1, "the log goes on after the last round")
    compare_records(record, again, folder, tolerance)


def play_against(
    job: Job, folder: Folder, lines: Iterator[bytes] | None, tolerance: float, watch: Callable[[RoundReport], None]
) -> Record:
    """Play with the logged replies, starting no outside player, and compare each round with its line."""
    round = 0

    def compare(line: bytes) -> None:
        nonlocal round
        round += 1
        if lines is None or (logged := next(lines, b"")) == line:
            return
        stored, again = parsed(logged), parsed(line)
        if stored is None or again is None:
            raise Mismatch(round, "the line is missing or is not JSON")
        if folder.format == 1:
            stored, again = format_1.comparable_lines(stored, again)
        if difference := _difference(stored, again, tolerance):
            raise Mismatch(round, difference)

    def compare_each(played: list[bytes]) -> None:
        for line in played:
            compare(line)

    replies = logged_replies(folder.log(job.block)) if job.match.recorded else None
    try:
        return BlockInPlay(job, compare_each, replies, live=False, checks_bounds=folder.format > 1).play(watch)
    except PlayerFault as fault:
        raise Mismatch(round + 1, str(fault).rstrip(".")) from None


def compare_records(record: Record, replayed: Record, folder: Folder, tolerance: float) -> None:
    same = [name for name, array in replayed.arrays.items() if folder.format > 1 and _is_same(record, name, array)]
    stored, again = _contents(record, same), _contents(replayed, same)
    if folder.format == 1:
        stored, again = format_1.comparable_records(stored, again)
    if difference := _difference(stored, again, tolerance):
        raise Mismatch(None, f"in its record, {difference}")


def _is_same(record: Record, name: str, array: Array) -> bool:
    stored = record.arrays.get(name)
    return stored is not None and stored.dtype == array.dtype and np.array_equal(stored, array, equal_nan=True)


def _contents(record: Record, left_out: list[str]) -> dict[str, Any]:
    """The folder checks the log's checksum against the log itself."""
    facts = as_stored(without(record.facts, ("processor", "log")))
    arrays = {name: array.tolist() for name, array in without(record.arrays, left_out).items()}
    return facts | {f"{name} (array)" if name in facts else name: array for name, array in arrays.items()}


def _difference(stored: dict[str, Any], again: dict[str, Any], tolerance: float) -> str | None:
    fragile = FRAGILE if tolerance else ()
    return first_difference(without(stored, fragile), without(again, fragile), tolerance)
