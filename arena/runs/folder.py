"""The run folder. docs/run-format.md describes its files.

The manifest is written first and the summary last. A block counts as finished once its record exists and
vouches for its log.
"""

import hashlib
import io
import itertools
import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orjson

from arena.errors import InputError
from arena.files import write_atomically
from arena.kernels.layout import Array
from arena.runs.log import checksum_of
from arena.runs.record import Record

FORMAT = 1
SHEET = "inputs/sheet.json"


class Block(NamedTuple):
    match: int
    number: int
    replicas: range

    def __str__(self) -> str:
        return f"match {self.match}, block {self.number}"

    @property
    def stem(self) -> str:
        return f"match-{self.match:03}-block-{self.number:06}"


class Folder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.results, self.forecasts = self.path / "results.parquet", self.path / "forecasts.csv"

    @classmethod
    def claim(cls, path: str | Path | None) -> "Folder":
        """A new run's folder: the given one if it is empty, else runs/DATE-TIME."""
        stamp = time.strftime("%Y%m%d-%H%M%S")
        names = (Path("runs", stamp + (f"-{n}" if n > 1 else "")) for n in itertools.count(1))
        for candidate in names if path is None else [Path(path)]:
            if _is_free(candidate):
                with suppress(FileExistsError):
                    (candidate / "logs").mkdir(parents=True)  # Of two processes, only one can make it.
                    (candidate / "blocks").mkdir()
                    return cls(candidate)
        raise _taken(path)

    @staticmethod
    def require_free(path: str | os.PathLike[str] | None) -> None:
        """Refuse before long work what `claim` would refuse after it."""
        if path is not None and not _is_free(Path(path)):
            raise _taken(path)

    @contextmanager
    def lock(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        lock = FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise InputError(f"Another process is writing the run {self.path}.") from None
        try:
            yield
        finally:
            lock.release()

    @cached_property
    def manifest(self) -> dict[str, Any]:
        if not (self.path / "manifest.json").is_file():
            raise InputError(f"{self.path} is not a run: it has no manifest.json.")
        return self._read_sealed("manifest.json")

    def write_manifest(self, manifest: dict[str, Any]) -> None:
        self._write_sealed("manifest.json", manifest)
        self.__dict__.pop("manifest", None)

    def blocks(self, match: int | None = None) -> Iterator[Block]:
        replicas = self.manifest["looks"][-1]
        for index, entry in enumerate(self.manifest["matches"]):
            size = entry["block_size"]
            for number, first in enumerate(range(0, replicas, size) if match in (None, index) else ()):
                yield Block(index, number, range(first, min(first + size, replicas)))

    def log(self, block: Block) -> Path:
        return self.path / "logs" / f"{block.stem}.jsonl"

    def record_path(self, block: Block) -> Path:
        return self.path / "blocks" / f"{block.stem}.npz"

    def record(self, block: Block) -> Record | None:
        """None unless the block was played to the end at its present size."""
        path = self.record_path(block)
        record = Record.from_bytes(path.read_bytes()) if path.is_file() else None
        identity = [self.manifest["id"], block.match, block.replicas.start, block.replicas.stop]
        return record if record and record.facts["block"] == identity else None

    def is_whole(self, block: Block) -> bool:
        record = self.record(block)
        return record is not None and record.facts["log"] == checksum_of(self.log(block))

    def write_summary(self, summary: dict[str, Any]) -> None:
        self._write_sealed("summary.json", summary | {"results": checksum_of(self.results)})

    def is_summarised(self) -> bool:
        with suppress(InputError):
            return bool(self.summary())
        return False

    def summary(self) -> dict[str, Any]:
        """The summary of a finished run. `damage` says whether the rest of the folder still matches it."""
        looks = self.manifest["looks"]
        summary = self._read_sealed("summary.json") if (self.path / "summary.json").is_file() else {}
        if summary.get("looks") != looks or summary.get("id") != self.manifest["id"]:
            raise InputError(f"The run {self.path} is unfinished. Complete it with: arena resume {self.path}")
        return summary

    @property
    def combines_forecasts(self) -> bool:
        return SHEET in self.manifest["files"]

    def write_combination(self, combination: dict[str, Any]) -> None:
        self._write_sealed("combination.json", combination | {"table": checksum_of(self.forecasts)})

    def combination(self) -> dict[str, Any] | None:
        """What a combination of forecasts adds to an ordinary run."""
        return self._read_sealed("combination.json") if (self.path / "combination.json").is_file() else None

    def damage(self) -> str | None:
        broken = next((block for block in self.blocks() if not self.is_whole(block)), None)
        if broken is not None:
            return f"the log or the record of {broken} is missing or altered"
        if self.summary()["results"] != checksum_of(self.results):
            return f"{self.results.name} is missing or altered"
        if self.combines_forecasts and (self.combination() or {"table": ""})["table"] != checksum_of(self.forecasts):
            return f"{self.forecasts.name} is missing or altered"
        return None

    def require_whole(self) -> None:
        self.summary()
        if damage := self.damage():
            raise InputError(f"The run {self.path} is damaged: {damage}. Repair it with: arena resume {self.path}")

    def store_array(self, key: str, array: Array) -> None:
        file = io.BytesIO()
        np.save(file, array, allow_pickle=False)
        self.store({f"inputs/{key}.npy": file.getvalue()})

    def array(self, key: str) -> Array:
        return np.load(self.stored(f"inputs/{key}.npy"), allow_pickle=False)

    def store(self, files: Mapping[str, bytes]) -> None:
        for name, content in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self.path / name, content)

    def stored_files(self) -> dict[str, str | None]:
        """The checksum of each input and source, for the manifest."""
        files = sorted(file for part in ("inputs", "sources") for file in (self.path / part).rglob("*"))
        return {file.relative_to(self.path).as_posix(): checksum_of(file) for file in files if file.is_file()}

    def stored(self, name: str) -> Path:
        path = self.path / name
        inside = path.resolve().is_relative_to(self.path.resolve())
        if not inside or checksum_of(path) != self.manifest["files"].get(name, ""):
            raise InputError(f"{path} is missing or was changed after the run.")
        return path

    def _write_sealed(self, name: str, content: dict[str, Any]) -> None:
        plain = orjson.loads(orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY))
        plain = {"format": FORMAT, **{key: part for key, part in plain.items() if key != "seal"}}
        text = orjson.dumps(plain | {"seal": _seal(plain)}, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
        write_atomically(self.path / name, text)

    def _read_sealed(self, name: str) -> dict[str, Any]:
        path = self.path / name
        try:
            content = orjson.loads(path.read_bytes())
            stated, seal = content["format"], content.pop("seal")
        except (orjson.JSONDecodeError, KeyError, TypeError):
            raise InputError(f"{path} is damaged.") from None
        if stated != FORMAT:
            raise InputError(f"{path} has format {stated}, and this Arena reads {FORMAT}. Upgrade Arena.")
        if seal != _seal(content):
            raise InputError(f"{path} is damaged, or was changed after it was written.")
        return dict(content)


def _is_free(path: Path) -> bool:
    return not path.exists() or (path.is_dir() and not any(path.iterdir()))


def _taken(path: object) -> InputError:
    return InputError(f"{path} is not empty, and a run is never overwritten. Choose another folder.")


def _seal(content: dict[str, Any]) -> str:
    """A checksum of the values, which does not depend on how a JSON library spells numbers."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
