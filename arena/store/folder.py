"""The run folder. docs/run-format.md describes its files.

The manifest is written first and the summary last. A block counts as finished once its record exists and
vouches for its log.
"""

import errno
import hashlib
import itertools
import json
import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import orjson

from arena.errors import ArenaError, InputError
from arena.files import DRAFT, as_path
from arena.kernels.layout import Array
from arena.store import upgrade
from arena.store.compare import as_stored
from arena.store.files import StoredFile, make_folder, names_in
from arena.store.log import read_log
from arena.store.record import LARGEST_RECORD, Block, Record, array_from

SHEET = "inputs/sheet.json"
"""The texts of the table that a combination of forecasts was made from."""
LOCK = ".lock"
LEFT_BY_FILE_BROWSERS = (".DS_Store", "Thumbs.db", "desktop.ini")
LONGEST_NAME = 255  # In bytes, on the common file systems.
PLAYED = ("logs", "blocks")
"""The folders that blocks write to."""


class Folder:
    """One run on disk. It returns all that it reads in today's shapes, whichever release wrote it."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = as_path(path, "A run")
        self.results, self.forecasts = self.file("results.parquet"), self.file("forecasts.csv")

    def file(self, name: str) -> StoredFile:
        """Return the file of that name in the run."""
        return StoredFile(self.path, name)

    @staticmethod
    def require_free(path: str | os.PathLike[str] | None) -> None:
        """Refuse a folder that a new run could not have. Call it before long work that ends in such a run."""
        if path is None:
            return
        place = as_path(path, "out")
        try:
            is_taken = place.exists() and not (place.is_dir() and _holds_nothing(place))
            if any(len(os.fsencode(name)) > LONGEST_NAME for name in place.parts):
                raise OSError(errno.ENAMETOOLONG, os.strerror(errno.ENAMETOOLONG))
        except OSError as error:
            raise InputError(f"A run cannot be written to {place}: {error.strerror}.") from None
        if is_taken:
            raise InputError(f"{place} is not empty, and a run is never overwritten. Choose another folder.")

    def lock(self) -> AbstractContextManager[None]:
        """Keep other writers out for the length of a `with` block, or refuse if there is one."""
        return self.file(LOCK).locked()

    def remove_drafts(self) -> None:
        """Delete the half-written files that a killed writer left. Call it with the lock held."""
        for part in PLAYED:
            for name in names_in(self.path, part):
                if name.endswith(DRAFT):
                    self.file(name).remove()

    @contextmanager
    def distrusted(self) -> Iterator[None]:
        """Turn any failure in a `with` block into an InputError about the run.

        Anyone can seal a file, so a stored value may have any type or shape. Only an exception in code that the
        manifest lists, which runs only if it is trusted, keeps its traceback.
        """
        lists_code = bool(self.manifest.get("code"))
        try:
            yield
        except Exception as error:
            keeps_traceback = lists_code and hasattr(error, "raised_by_plugin")
            if keeps_traceback or isinstance(error, ArenaError | OSError):
                raise
            cause = f"{type(error).__name__}: {error!s:.200}"
            raise InputError(f"The run {self.path} holds a value that Arena cannot use ({cause}).") from error

    @cached_property
    def manifest(self) -> dict[str, Any]:
        """What the run is: its scenario, its sizes, and the software that played it."""
        return self.read_manifest()

    def read_manifest(self) -> dict[str, Any]:
        """Read the manifest from the disk again, and return it."""
        if not self.file("manifest.json").exists():
            advice = (
                " If the command that made it was stopped, run that command again."
                if (self.path / "logs").is_dir()
                else ""
            )
            raise InputError(f"{self.path} is not a run: it has no manifest.json.{advice}")
        self.manifest = self._read("manifest.json")
        return self.manifest

    def _read(self, name: str) -> dict[str, Any]:
        """Return a sealed JSON file in today's shape. One that is absent is empty."""
        file = self.file(name)
        return upgrade.upgraded(name, read_sealed(file)) if file.exists() else {}

    def write_manifest(self, manifest: dict[str, Any]) -> None:
        """Replace the manifest."""
        write_sealed(self.file("manifest.json"), manifest)
        self.read_manifest()

    @property
    def release(self) -> upgrade.Release:
        """The release of Arena that made the run."""
        return upgrade.Release.of(self.manifest)

    def blocks(self, match: int | None = None) -> Iterator[Block]:
        """Yield the blocks of one match, or of all, at the run's last size."""
        replicas, matches = self.manifest["looks"][-1], self.manifest["matches"]
        indices = range(len(matches)) if match is None else [match]
        for index in indices:
            size = matches[index]["block_size"]
            for number, first in enumerate(range(0, replicas, size)):
                yield Block(index, number, range(first, min(first + size, replicas)))

    def log(self, block: Block) -> StoredFile:
        """Return a block's log."""
        return self.file(f"logs/{block.stem}.jsonl")

    def record_file(self, block: Block) -> StoredFile:
        """Return the file of a block's record."""
        return self.file(f"blocks/{block.stem}.npz")

    def checkpoint(self, block: Block) -> StoredFile:
        """Return the file of a block's checkpoint."""
        return self.file(f"blocks/{block.stem}.checkpoint")

    def last_played(self, block: Block) -> tuple[Block, Record] | None:
        """Return the block at the size at which it was last played to the end, with that record, if it ever was."""
        file = self.record_file(block)
        record = Record.from_bytes(file.read()) if 0 < file.size() <= LARGEST_RECORD else None
        if record is None:
            return None
        if self.combines_forecasts:
            record = upgrade.upgraded_forecast_record(record, self.manifest, read_log(self.log(block)))
        start, most = block.replicas.start, self.manifest["matches"][block.match]["block_size"]
        match record.facts.get("block"):
            case [*identity, int(stop)] if identity == [self.manifest["id"], block.match, start]:
                if start < stop <= start + most:
                    return block._replace(replicas=range(start, stop)), record
        return None

    def record(self, block: Block) -> Record | None:
        """Return a block's record, or None unless it was played to the end at its present size."""
        played = self.last_played(block)
        return played[1] if played and played[0] == block else None

    def records(self, match: int) -> Iterator[Record]:
        """Yield the records of a match, whose blocks must all be finished."""
        for block in self.blocks(match):
            if (record := self.record(block)) is None:
                raise InputError(
                    f"The record of {block} is missing or damaged. Repair it with: arena resume {self.path}"
                )
            yield record

    def is_whole(self, block: Block) -> bool:
        """Say whether a block is finished, and its log is as its record says."""
        record = self.record(block)
        return record is not None and self.log(block).has_checksum(record.facts.get("log"))

    def write_summary(self, summary: dict[str, Any]) -> None:
        """Write the summary, with the checksum of the results table. That finishes the run."""
        write_sealed(self.file("summary.json"), summary | {"results": self.results.checksum()})

    def renew_summary(self) -> None:
        """Give the summary the checksum of a rebuilt results table, and leave the rest as its release wrote it."""
        self.write_summary(read_sealed(self.file("summary.json")))

    def is_summarised(self) -> bool:
        """Say whether the run is finished at its last size."""
        try:
            self.summary()
        except InputError:
            return False
        return True

    def summary(self) -> dict[str, Any]:
        """Return the summary of a finished run. `damage` says whether the rest of the folder still matches it."""
        manifest, summary = self.manifest, self._read("summary.json")
        if any(summary.get(key) != manifest.get(key) for key in ("id", "looks")):
            raise InputError(f"The run {self.path} is unfinished. Complete it with: arena resume {self.path}")
        return summary

    @property
    def combines_forecasts(self) -> bool:
        """Whether `arena combine` made the run."""
        return SHEET in self.manifest["files"]

    def sheet(self) -> dict[str, Any]:
        """Return the texts and options of a combination's table."""
        return upgrade.upgraded_sheet(orjson.loads(self.stored(SHEET).read()), self.manifest)

    def write_combination(self, combination: dict[str, Any]) -> None:
        """Write a combination's findings, with the checksum of its forecasts."""
        write_sealed(self.file("combination.json"), combination | {"table": self.forecasts.checksum()})

    def combination(self) -> dict[str, Any] | None:
        """Return a combination's findings, or None if there are none."""
        if not self.combines_forecasts:
            return None
        return self._read("combination.json") or None

    def write_worst_case(self, found: dict[str, Any]) -> None:
        """Write the answer to a worst-case question."""
        write_sealed(self.file("worst-case.json"), {"found": found})

    def worst_case(self) -> dict[str, Any] | None:
        """Return the answer to the worst-case question that this run is the witness of, if it is one."""
        return self._read("worst-case.json").get("found")

    def write_explanation(self, text: str) -> None:
        """Write what the script's explain() said of the present results."""
        storable = text.encode(errors="backslashreplace").decode()
        write_sealed(self.file("explanation.json"), {"digest": self.summary()["digest"], "text": storable})

    def explanation(self, digest: str) -> str | None:
        """Return what the script's explain() said, unless it was about other results, as before an extension."""
        stored = self._read("explanation.json")
        return str(stored["text"]) if stored.get("digest") == digest else None

    def damage(self) -> str | None:
        """Name the first file of a finished run that does not match its checksum, if there is one."""
        broken = next((block for block in self.blocks() if not self.is_whole(block)), None)
        if broken is not None:
            return f"the log or the record of {broken} is missing or altered"
        if not self.results.has_checksum(self.summary()["results"]):
            return f"{self.results.name} is missing or altered"
        if self.combines_forecasts:
            combination = self.combination()
            if combination is None or not self.forecasts.has_checksum(combination["table"]):
                return f"{self.forecasts.name} is missing or altered"
        return None

    def require_whole(self) -> None:
        """Refuse a run that is unfinished or damaged."""
        self.summary()
        if damage := self.damage():
            raise InputError(f"The run {self.path} is damaged: {damage}. Repair it with: arena resume {self.path}")

    def array(self, key: str) -> Array:
        """Return the stored input array that the manifest calls `key`."""
        return array_from(self.stored(f"inputs/{key}.npy").read())

    def stored(self, name: str) -> StoredFile:
        """Return a stored input or source, after checking it against the manifest."""
        file, listed = self.file(name), self.manifest["files"].get(name)
        if not file.has_checksum(listed):
            raise InputError(f"{file.path} is missing or was changed after the run.")
        return file


# Finding the folder for a new run. A run is never overwritten.


@contextmanager
def claimed(path: Path | None) -> Iterator[Folder]:
    """Yield the folder for a new run, locked: the given one, which must be free, or else a new runs/DATE-TIME."""
    folder = Folder(path or _new_folder())
    Folder.require_free(folder.path)
    with folder.lock():
        Folder.require_free(folder.path)  # Another process may have come and gone.
        for name in PLAYED:
            make_folder(folder.path, name)
        yield folder


def _holds_nothing(path: Path) -> bool:
    """Say whether a folder is empty, or as a run leaves it that stops before its manifest is written."""
    names = {entry.name for entry in path.iterdir() if entry.suffix != DRAFT} - {LOCK, *LEFT_BY_FILE_BROWSERS}
    if names.issuperset(PLAYED):
        names -= {"inputs", "sources"}
    return names.issubset(PLAYED) and not any(any(names_in(path, name)) for name in names)


def _new_folder() -> Path:
    stamp, numbers = time.strftime("%Y%m%d-%H%M%S"), itertools.count(2)
    path = Path("runs", stamp)
    path.parent.mkdir(exist_ok=True)
    while True:
        try:
            path.mkdir()  # Of two processes, only one can make it.
            return path
        except FileExistsError:
            path = Path("runs", f"{stamp}-{next(numbers)}")


# The JSON files, each with its format's number and a seal, which is a checksum of its values.


def write_sealed(file: StoredFile, content: dict[str, Any]) -> None:
    """Write the content as JSON, with a format number and a seal."""
    plain = upgrade.numbered(as_stored(content))
    laid_out = _with_lists_on_one_line(plain | {"seal": seal(plain)})
    file.write(orjson.dumps(laid_out, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))


def _with_lists_on_one_line(content: Any) -> Any:
    """Keep lists of numbers from being indented, which would double the size of a summary."""
    if isinstance(content, dict):
        return {key: _with_lists_on_one_line(part) for key, part in content.items()}
    if not (isinstance(content, list) and content):
        return content
    is_numbers = isinstance(content[-1], int | float | None)
    return orjson.Fragment(orjson.dumps(content)) if is_numbers else list(map(_with_lists_on_one_line, content))


def read_sealed(file: StoredFile) -> dict[str, Any]:
    """Return a JSON file's content as it is stored, after checking its format number and its seal."""
    try:
        content = orjson.loads(file.read())
        is_intact = content.pop("seal") == seal(content)
    except (orjson.JSONDecodeError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{file.path} is damaged.") from None
    upgrade.require_readable(content, file.path)
    if not is_intact:
        raise InputError(f"{file.path} is damaged, or was changed after it was written.")
    return dict(content)


def seal(content: Any) -> str:
    """Return a checksum of the values, which does not depend on how a JSON library spells numbers."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
