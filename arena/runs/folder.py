"""The run folder. docs/run-format.md describes its files.

The manifest is written first and the summary last. A block counts as finished once its record exists and
vouches for its log.
"""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property
from typing import Any

import orjson

from arena.errors import ArenaError, InputError
from arena.files import DRAFT
from arena.kernels.layout import Array
from arena.runs import claim, upgrade
from arena.runs.door import StoredFile, as_path, names_in
from arena.runs.log import read_log
from arena.runs.record import LARGEST_RECORD, Block, Record, array_from
from arena.runs.sealed import read_sealed, write_sealed

SHEET = "inputs/sheet.json"


class Folder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = as_path(path, "A run")
        self.results, self.forecasts = self.file("results.parquet"), self.file("forecasts.csv")

    def file(self, name: str) -> StoredFile:
        return StoredFile(self.path, name)

    @staticmethod
    def require_free(path: str | os.PathLike[str] | None) -> None:
        """Refuse before long work what a new run would refuse after it."""
        if path is not None:
            claim.require_free(as_path(path, "out"))

    def lock(self) -> AbstractContextManager[None]:
        return self.file(claim.LOCK).locked()

    def remove_drafts(self) -> None:
        """Those that a killed writer left. Call it with the lock held."""
        for name in (name for part in claim.PLAYED for name in names_in(self.path, part) if name.endswith(DRAFT)):
            self.file(name).remove()

    @contextmanager
    def distrusted(self) -> Iterator[None]:
        """Anyone can seal a file, so a stored value may have any type or shape. What one breaks is bad input."""
        has_plugins = bool(self.manifest.get("code"))
        try:
            yield
        except Exception as error:
            keeps_traceback = has_plugins and hasattr(error, "raised_by_plugin")
            if keeps_traceback or isinstance(error, ArenaError | OSError):
                raise
            cause = f"{type(error).__name__}: {error!s:.200}"
            raise InputError(f"The run {self.path} holds a value that Arena cannot use ({cause}).") from error

    @cached_property
    def manifest(self) -> dict[str, Any]:
        if not self.file("manifest.json").exists():
            advice = (
                " If the command that made it was stopped, run that command again."
                if (self.path / "logs").is_dir()
                else ""
            )
            raise InputError(f"{self.path} is not a run: it has no manifest.json.{advice}")
        return self._read("manifest.json")

    def _read(self, name: str) -> dict[str, Any]:
        """Return a sealed JSON file in today's shape. One that is absent is empty."""
        file = self.file(name)
        return upgrade.upgraded(name, read_sealed(file)) if file.exists() else {}

    def write_manifest(self, manifest: dict[str, Any]) -> None:
        write_sealed(self.file("manifest.json"), manifest)
        self.__dict__.pop("manifest", None)

    @property
    def release(self) -> upgrade.Release:
        """The release of Arena that made the run."""
        return upgrade.Release.of(self.manifest)

    def blocks(self, match: int | None = None) -> Iterator[Block]:
        replicas, matches = self.manifest["looks"][-1], self.manifest["matches"]
        for index in range(len(matches)) if match is None else [match]:
            size = matches[index]["block_size"]
            for number, first in enumerate(range(0, replicas, size)):
                yield Block(index, number, range(first, min(first + size, replicas)))

    def log(self, block: Block) -> StoredFile:
        return self.file(f"logs/{block.stem}.jsonl")

    def record_file(self, block: Block) -> StoredFile:
        return self.file(f"blocks/{block.stem}.npz")

    def checkpoint(self, block: Block) -> StoredFile:
        return self.file(f"blocks/{block.stem}.checkpoint")

    def last_played(self, block: Block) -> tuple[Block, Record] | None:
        """The block at the size at which it was last played to the end, and that record."""
        file = self.record_file(block)
        record = Record.from_bytes(file.read()) if 0 < file.size() <= LARGEST_RECORD else None
        if record is None:
            return None
        if self.combines_forecasts:
            record = upgrade.upgraded_forecast_record(record, self.manifest, read_log(self.log(block)))
        start, most = block.replicas.start, self.manifest["matches"][block.match]["block_size"]
        match record.facts.get("block"):
            case [*identity, int(stop)] if identity == [self.manifest["id"], block.match, start]:
                return (block._replace(replicas=range(start, stop)), record) if 0 < stop - start <= most else None
        return None

    def record(self, block: Block) -> Record | None:
        """None unless the block was played to the end at its present size."""
        played = self.last_played(block)
        return played[1] if played and played[0] == block else None

    def records(self, match: int) -> Iterator[Record]:
        """Those of a match whose blocks are all finished."""
        for block in self.blocks(match):
            if (record := self.record(block)) is None:
                raise InputError(
                    f"The record of {block} is missing or damaged. Repair it with: arena resume {self.path}"
                )
            yield record

    def is_whole(self, block: Block) -> bool:
        record = self.record(block)
        return record is not None and record.facts.get("log") == (self.log(block).checksum() or "")

    def write_summary(self, summary: dict[str, Any]) -> None:
        write_sealed(self.file("summary.json"), summary | {"results": self.results.checksum()})

    def renew_summary(self) -> None:
        """Give the summary the checksum of a rebuilt results table, and leave the rest as its release wrote it."""
        self.write_summary(read_sealed(self.file("summary.json")))

    def is_summarised(self) -> bool:
        with suppress(InputError):
            return bool(self.summary())
        return False

    def summary(self) -> dict[str, Any]:
        """The summary of a finished run. `damage` says whether the rest of the folder still matches it."""
        manifest, summary = self.manifest, self._read("summary.json")
        if any(summary.get(key) != manifest.get(key) for key in ("id", "looks")):
            raise InputError(f"The run {self.path} is unfinished. Complete it with: arena resume {self.path}")
        return summary

    @property
    def combines_forecasts(self) -> bool:
        return SHEET in self.manifest["files"]

    def sheet(self) -> dict[str, Any]:
        """Return the texts and options of a combination's table."""
        return upgrade.upgraded_sheet(orjson.loads(self.stored(SHEET).read()), self.manifest)

    def write_combination(self, combination: dict[str, Any]) -> None:
        write_sealed(self.file("combination.json"), combination | {"table": self.forecasts.checksum()})

    def combination(self) -> dict[str, Any] | None:
        """What a combination of forecasts adds to an ordinary run."""
        return (self._read("combination.json") or None) if self.combines_forecasts else None

    def write_worst_case(self, found: dict[str, Any]) -> None:
        write_sealed(self.file("worst-case.json"), {"found": found})

    def worst_case(self) -> dict[str, Any] | None:
        """The answer of the worst-case question that this run is the witness of."""
        return self._read("worst-case.json").get("found")

    def write_explanation(self, text: str) -> None:
        storable = text.encode(errors="backslashreplace").decode()
        write_sealed(self.file("explanation.json"), {"digest": self.summary()["digest"], "text": storable})

    def explanation(self, digest: str) -> str | None:
        """What the script's explain() said, unless it was about other results, as before an extension."""
        stored = self._read("explanation.json")
        return str(stored["text"]) if stored.get("digest") == digest else None

    def damage(self) -> str | None:
        broken = next((block for block in self.blocks() if not self.is_whole(block)), None)
        if broken is not None:
            return f"the log or the record of {broken} is missing or altered"
        if self.summary()["results"] != self.results.checksum():
            return f"{self.results.name} is missing or altered"
        if self.combines_forecasts and (self.combination() or {"table": ""})["table"] != self.forecasts.checksum():
            return f"{self.forecasts.name} is missing or altered"
        return None

    def require_whole(self) -> None:
        self.summary()
        if damage := self.damage():
            raise InputError(f"The run {self.path} is damaged: {damage}. Repair it with: arena resume {self.path}")

    def array(self, key: str) -> Array:
        return array_from(self.stored(f"inputs/{key}.npy").read())

    def stored(self, name: str) -> StoredFile:
        """An input or a source, which is as the manifest says."""
        file, listed = self.file(name), self.manifest["files"].get(name)
        if listed is None or listed != file.checksum():
            raise InputError(f"{file.path} is missing or was changed after the run.")
        return file
