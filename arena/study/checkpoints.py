"""Saving a block between two rounds, and going on from there."""

import os
import time
from contextlib import closing, suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from arena.engine.referee import RoundReport, play
from arena.errors import InputError
from arena.game.match import Match
from arena.game.totals import Totals
from arena.runs.door import StoredFile
from arena.runs.environment import processor
from arena.runs.log import lines_of
from arena.runs.packing import Packer, Unpacker, Unsavable
from arena.runs.record import Record
from arena.runs.signing import signed, split_signature
from arena.study import read_files
from arena.study.block import BlockInPlay
from arena.study.progress import notify
from arena.study.surroundings import constants_of

SECONDS = 5.0
"""Between two checkpoints, unless ARENA_CHECKPOINT_SECONDS says otherwise."""
HELD_SHARE, CHECKING_SHARE = 0.04, 0.1
"""Of those seconds, how long a checkpoint is held back; and of the time that it saves, how much may go to checks."""


def interval() -> float:
    text = os.environ.get("ARENA_CHECKPOINT_SECONDS", SECONDS)
    try:
        return float(text)
    except ValueError:
        raise InputError(f"ARENA_CHECKPOINT_SECONDS must be a number, not {text!r}.") from None


class Place(NamedTuple):
    """Where a checkpoint stands."""

    block: list[Any]
    processor: str
    round: int
    seconds: float
    """That it took to get there."""
    fingerprint: str
    files: dict[str, Any]
    """These two are of the users' code, and of the data that it has read."""
    log_size: int
    log_checksum: str
    landmarks: dict[str, list[float]]
    """The first replica's totals in rounds 1, 2, 4, 8, ... and in this one."""


class Stale(Exception):
    """The checkpoint cannot be used. The text says why."""


class Checkpoints:
    """A checkpoint is held back for a few rounds, so that a resumed block can be compared with the log after it."""

    def __init__(self, playing: BlockInPlay, file: StoredFile) -> None:
        self.playing, self.file, self.job = playing, file, playing.job
        self.began = self.saved = time.monotonic()
        self.landmarks: dict[str, list[float]] = {}
        self.held: bytes | None = None
        self.savable, self.interval = True, interval()

    @cached_property
    def constants(self) -> dict[str, Any]:
        watch, checkers = self.playing.referee.seating.watch, self.playing.recorder.card.checkers
        reached = constants_of((self.job.match, *(checker.bound for checker in checkers)))
        return reached | {"watch": watch, "watched feedback": watch.feedback_class}

    def is_ready(self, report: RoundReport) -> bool:
        """Call it after each stretch. When it is true, flush the log and then call `write`."""
        round, waited = report.stretch.rounds[-1], time.monotonic() - self.saved
        if round.bit_count() == 1:
            self.landmarks[str(round)] = _landmark(self.playing.recorder.card.totals)
        if self.held is not None:
            return waited >= HELD_SHARE * self.interval
        if not report.referee.rests_after(round):
            return False
        if self.savable and waited >= self.interval and round < self.job.match.game.rounds:
            self.held, self.saved = self._packed(round), time.monotonic()
        elif round == 1 and self.job.has_plugins and self.job.block.number == 0:
            self._packed(round)  # So that a state which cannot be saved is named at the start.
        return False

    def write(self) -> None:
        self.file.write(signed(self.held or b"", self.job.key))
        self.held = None

    def _packed(self, round: int) -> bytes | None:
        playing, match = self.playing, self.job.match
        pair = f"'{match.master.label}' against '{match.adversary.label}'"
        if match.recorded:
            self.savable = False
            notify(f"{pair} has no checkpoints, since replies cannot be recomputed. A resume takes those from the log.")
            return None
        try:
            if any(player.overrides("close") for player in match.players):
                raise Unsavable("something that a player's close() releases")
            facts, arrays = record = Packer(self.constants).record((playing.referee.state(), playing.recorder))
            if round == 1:
                self._unpacked(record)
        except Unsavable as thing:
            self.savable = False
            notify(f"{pair} has no checkpoints, as its state holds {thing}. An interrupted block starts again.")
            return None
        landmarks = self.landmarks | {str(round): _landmark(playing.recorder.card.totals)}
        surroundings = self.job.fingerprint, dict(read_files.noted) if self.job.has_plugins else {}
        log = playing.log.size, playing.log.checksum.hexdigest()
        place = Place(
            self.job.identity, processor(), round, time.monotonic() - self.began, *surroundings, *log, landmarks
        )
        return Record(facts | {"place": place._asdict()}, arrays).to_bytes()

    def restore(self, log: StoredFile) -> Place:
        """Put the block where the checkpoint left it, or raise Stale."""
        content, is_own = split_signature(self.file.read(), self.job.key)
        if (record := Record.from_bytes(content)) is None:
            raise Stale("it is damaged")
        if not (is_own or self.job.trusted):
            raise Stale("it was made by another user or on another machine, and is used only with --trust")
        try:
            place = Place(**record.facts["place"])
            if place.fingerprint != self.job.fingerprint:
                raise Stale("your code, or data that it refers to, has changed")
            if changed := read_files.first_changed(place.files):
                raise Stale(f"your code read {changed}, which has changed")
            referee, recorder = self._unpacked(record)
        except (LookupError, TypeError, ValueError, AttributeError, Unsavable):
            raise Stale("its state cannot be rebuilt") from None
        read_files.noted.update(place.files)
        if (place.block, place.processor) != (self.job.identity, processor()):
            raise Stale("it is for another size of study or another type of processor")
        if not log.exists() or not self._catch_up(log, place):
            raise Stale("the log before it is damaged")
        if self.job.has_plugins:
            _require_landmarks(self.job.match, self.job.block.replicas[:2], place)
        self.playing.referee.restore(referee)
        self.playing.recorder, self.landmarks = recorder, place.landmarks
        self.saved = time.monotonic()
        self.began = self.saved - place.seconds
        return place

    def _unpacked(self, record: Record) -> Any:
        try:
            return Unpacker(record, self.constants).unpack(record.facts["graph"])
        except (LookupError, TypeError, ValueError, AttributeError):
            raise Unsavable("something that cannot be rebuilt") from None

    def _catch_up(self, log: StoredFile, place: Place) -> bool:
        sums = self.playing.log
        with closing(lines_of(log)) as lines:
            while sums.size < place.log_size and (line := next(lines, None)):
                sums.take_in(line)
        return sums.checksum.hexdigest() == place.log_checksum


def _landmark(totals: Totals) -> list[float]:
    with np.errstate(invalid="ignore"):
        sums = totals.actual[0, 0], totals.expected[0, 0], totals.best[0, 0], totals.experts[0].sum()
    return [float(each) for each in np.nan_to_num(sums)]


def _require_landmarks(match: Match, first: range, place: Place) -> None:
    """Play the block's first replicas again, for as long as that is cheap beside what the checkpoint saves.

    It takes two, since NumPy rounds the sum of a lone row otherwise, and self-play can be chaotic.
    """
    totals, deadline = Totals.start(match.game, len(first)), time.monotonic() + CHECKING_SHARE * place.seconds

    def compare(report: RoundReport) -> None:
        nonlocal totals
        totals = totals.add(report.played.score)
        landmark = place.landmarks.get(str(totals.round))
        if landmark and not np.allclose(_landmark(totals), landmark, 1e-9, 1e-9):
            raise Stale(f"the players no longer play as they did by round {totals.round}")
        if totals.round == place.round or time.monotonic() > deadline:
            raise TimeoutError

    with suppress(TimeoutError):
        play(match, first, compare)
