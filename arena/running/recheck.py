"""Playing one stored block again, and comparing it with its log and its record.

There are three outcomes. The block agrees; or it does not, which is a `Mismatch`; or today's play parts from it for a
known reason, which is a `Departure`. Those reasons are a change made on purpose since the run's release, and play so
chaotic that it amplifies the last digits in which two machines differ.
"""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
import orjson
import xxhash

from arena.engine.referee import RoundReport
from arena.errors import PlayerFault
from arena.kernels.layout import Array
from arena.running import earlier_runs
from arena.running.block import BlockInPlay, Job
from arena.store.compare import TOLERANCE, as_stored, first_difference, largest_gap, without
from arena.store.folder import Folder
from arena.store.log import Write, lines_of, logged_replies, parsed, read_log
from arena.store.record import Block, Record
from arena.store.upgrade import play_changes

FRAGILE = ("digest", "histogram", "best_expert", "first_replica")
"""Hashes, bins and near ties fall either way where last digits differ, so these are compared only exactly."""
AMPLIFIED = 1e-13
"""A gap that is far above one operation's rounding, 1e-16, and far below the tolerance. Only play makes one."""
DRIFT = "This play amplifies the last digits in which machines and libraries differ."

Watch = Callable[[RoundReport], None]
LOSSES = ("expected_loss", "actual_loss")


class Mismatch(Exception):
    """A stored block is not what its players give. `round` is None if only its record differs."""

    def __init__(self, round: int | None, difference: str) -> None:
        super().__init__(difference)
        self.round = round


class Departure(NamedTuple):
    """Where today's play parts from a sound block, and why. `round` is None if only the record differs."""

    round: int | None
    reason: str


def recheck(job: Job, folder: Folder, record: Record, tolerance: float, watch: Watch) -> Departure | None:
    """Play a finished block again. Return None if it agrees, and raise Mismatch at a difference that has no reason."""
    with closing(lines_of(folder.log(job.block))) as lines:
        comparison = Comparison(job, folder, lines, tolerance)
        try:
            again = comparison.play(watch)
            if next(lines, None):
                raise Mismatch(job.match.game.rounds + 1, "the log goes on after the last round")
            comparison.compare_records(record, again)
        except Mismatch as mismatch:
            reasons = play_changes(job.match, folder.manifest)
            if comparison.drift > AMPLIFIED:
                reasons.append(DRIFT)
            if not (reasons and folder.is_whole(job.block)):
                raise
            _require_consistent(job, folder, record)
            return Departure(mismatch.round, " ".join(reasons))
    return None


class Comparison:
    """Plays a block with its logged replies, starting no outside player, and compares each round with its line.

    With `lines` None, only `compare_records` compares anything.
    """

    def __init__(self, job: Job, folder: Folder, lines: Iterator[bytes] | None, tolerance: float) -> None:
        self.job, self.folder, self.lines, self.tolerance = job, folder, lines, tolerance
        self.is_current = folder.release.is_current
        self.round = 0
        self.drift = 0.0
        """The largest gap in a round that was within the tolerance."""

    def play(self, watch: Watch) -> Record:
        """Play to the last round and return the new record, or raise Mismatch at the first round that differs."""
        try:
            return _play_again(self.job, self.folder, self._compare_lines, watch)
        except PlayerFault as fault:
            raise Mismatch(self.round + 1, str(fault).rstrip(".")) from None

    def _compare_lines(self, played: list[bytes]) -> None:
        for line in played:
            self.round += 1
            if self.lines is not None and (logged := next(self.lines, b"")) != line:
                self._compare_values(parsed(logged), orjson.loads(line))

    def _compare_values(self, stored: dict[str, Any] | None, again: dict[str, Any]) -> None:
        if stored is None:
            raise Mismatch(self.round, "the line is missing or is not JSON")
        if not self.is_current:
            stored, again = earlier_runs.comparable_lines(stored, again)
        stored, again = self._robust(stored), self._robust(again)
        gap = largest_gap(stored, again)
        if gap > self.tolerance:
            raise Mismatch(self.round, str(first_difference(stored, again, self.tolerance)))
        self.drift = max(self.drift, gap)

    def compare_records(self, stored: Record, again: Record) -> None:
        """Raise Mismatch if the stored record differs from the new one."""
        if not self.is_current:
            entry = self.folder.summary()["matches"][self.job.block.match]
            stored, again = earlier_runs.comparable_records(stored, again, entry, self.job.match)
        same = [name for name, array in again.arrays.items() if _is_same(stored.arrays.get(name), array)]
        stored_values, new_values = (self._robust(_values(record, same)) for record in (stored, again))
        if difference := first_difference(stored_values, new_values, self.tolerance):
            raise Mismatch(None, f"in its record, {difference}")

    def _robust(self, values: dict[str, Any]) -> dict[str, Any]:
        return without(values, FRAGILE) if self.tolerance else values


def _play_again(job: Job, folder: Folder, write: Write, watch: Watch) -> Record:
    replies = logged_replies(folder.log(job.block)) if job.match.recorded else None
    return BlockInPlay([job], [write], replies, live=False, checks_bounds=folder.release.is_current).play(watch)[0]


def _is_same(stored: Array | None, again: Array) -> bool:
    return stored is not None and stored.dtype == again.dtype and np.array_equal(stored, again, equal_nan=True)


def _values(record: Record, left_out: list[str]) -> dict[str, Any]:
    """Return a record as plain values, without the log's checksum, which the folder checks against the log itself."""
    facts = as_stored(without(record.facts, ("processor", "log")))
    arrays = {name: array.tolist() for name, array in without(record.arrays, left_out).items()}
    return facts | {f"{name} (array)" if name in facts else name: array for name, array in arrays.items()}


def _require_consistent(job: Job, folder: Folder, record: Record) -> None:
    """Raise Mismatch if the stored log and record break a sum that today's play of the block keeps."""
    stored, again = Sums(job.block), Sums(job.block)
    for line in read_log(folder.log(job.block)):
        stored.add(line)
    if stored.rounds != job.match.game.rounds:
        raise Mismatch(stored.rounds + 1, "the log does not have one line for each round")
    faults = stored.faults(record)
    if not faults:
        return

    def add_lines(lines: list[bytes]) -> None:
        for line in lines:
            again.add(orjson.loads(line))

    not_of_this_game = again.faults(_play_again(job, folder, add_lines, lambda _: None))
    for fault, round in faults.items():
        if fault not in not_of_this_game:
            raise Mismatch(round, fault)


class Sums:
    """Adds up a block's log, a line at a time. The sums show an edit in rounds that cannot be played again.

    Not every game keeps all of them: where experts sleep, a regret is no difference of two totals. So whoever checks a
    stored block also checks one that was just played, and demands only what holds there.
    """

    def __init__(self, block: Block) -> None:
        self.block, self.rounds = block, 0
        self.digest = xxhash.xxh3_64()
        self.of_block = dict.fromkeys(LOSSES, 0.0)
        self.of_traced: dict[int, dict[str, Any]] = {}
        """For each traced replica, the totals of the master's two losses and of the experts'."""
        self.failures: dict[str, int | None] = {}

    def add(self, line: dict[str, Any]) -> None:
        """Take in the next round."""
        self.rounds += 1
        self.digest.update(line["digest"].encode())
        for name in LOSSES:
            self.of_block[name] += line[name] or 0.0
        for traced in line["traced"]:
            self._add_traced(traced)

    def _add_traced(self, traced: dict[str, Any]) -> None:
        totals = self.of_traced.setdefault(traced["replica"], dict.fromkeys((*LOSSES, "losses"), 0.0))
        losses = np.array(traced.get("losses", 0.0), float)
        totals["losses"] = totals["losses"] + losses
        for name in LOSSES:
            totals[name] += traced.get(name) or 0.0
        if "weights" in traced:
            weights = np.array(traced["weights"], float)
            self._require("the weights do not sum to 1", weights.sum(), 1.0, self.rounds)
            is_mixed_forecast = "prediction" in traced and "choice" not in traced  # It may lose less than its parts.
            if weights.shape == losses.shape and "expected_loss" in traced and not is_mixed_forecast:
                fault = "the expected loss is not that of the weights"
                self._require(fault, traced["expected_loss"], weights @ losses, self.rounds)
        if "choice" in traced and "actual_loss" in traced:
            chosen = losses[traced["choice"]] if traced["choice"] in range(losses.size) else None
            self._require("the actual loss is not that of the choice", traced["actual_loss"], chosen, self.rounds)

    def faults(self, record: Record) -> dict[str, int | None]:
        """Return each sum that fails, in words, with its first round if it has one. Call it after the last line."""
        arrays = record.arrays
        if self.digest.hexdigest() != record.facts["digest"]:
            self.failures["the rounds' digests are not those of the record"] = None
        for form in ("expected", "actual"):
            losses = arrays[f"{form}_loss"]
            fault = f"the rounds' {form} losses do not add up to those of the record"
            self._require(fault, self.of_block[f"{form}_loss"], losses.sum())
            fault = f"the {form} regret is not the loss less the best expert's"
            self._require(fault, arrays[f"{form}_regret"] + arrays["best_loss"], losses)
        for replica, totals in self.of_traced.items():
            row = replica - self.block.replicas.start
            for name in LOSSES:
                self._require(f"a traced replica's {name} is not that of the record", totals[name], arrays[name][row])
            fault = "a traced replica's best_loss is not that of the record"
            self._require(fault, np.min(totals["losses"]), arrays["best_loss"][row])
        return self.failures

    def _require(self, fault: str, one: Any, other: Any, round: int | None = None) -> None:
        """Note the fault unless the two agree. A value that was withheld or is not finite decides nothing."""
        one, other = np.array(one, float), np.array(other, float)
        is_known = np.isfinite(one) & np.isfinite(other)
        if not np.allclose(one[is_known], other[is_known], TOLERANCE, TOLERANCE):
            self.failures.setdefault(fault, round)
