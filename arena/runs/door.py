"""The one way to a file in a run folder, which may have come from anyone.

No link inside the folder is followed, and only regular files are opened. A hard link looks like any other
file, so a file that has a second name is never changed in place.
"""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path, PurePath
from typing import Any, BinaryIO, Literal

import attrs
import xxhash

from arena.errors import InputError
from arena.files import failures_naming, replacing
from arena.memory import free_memory

PIECE = 2**20
CAREFULLY = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


@attrs.frozen
class StoredFile:
    root: Path
    """The folder. The user named it, so it may be reached by a link."""
    name: str

    @property
    def path(self) -> Path:
        """To show to the user."""
        return self.root / self.name

    def exists(self) -> bool:
        return self._status() is not None

    def size(self) -> int:
        status = self._status()
        return status.st_size if status else 0

    def open(self, mode: Literal["rb"] = "rb") -> BinaryIO:
        if not self.exists():
            raise InputError(f"{self.path} is missing.")
        return open(self.path, mode, opener=_open_carefully)

    def read(self) -> bytes:
        return b"".join(self._pieces())

    def checksum(self) -> str | None:
        if not self.exists():
            return None
        checksum = xxhash.xxh3_64()
        for piece in self._pieces():
            checksum.update(piece)
        return checksum.hexdigest()

    def write(self, content: bytes) -> None:
        """A crash leaves the old content or the new."""
        with self.replacing() as file:
            file.write(content)

    def replacing(self) -> AbstractContextManager[BinaryIO]:
        self._status(make_folders=True)
        return replacing(self.path)

    @contextmanager
    def appending(self, keep: int | None = None) -> Iterator[BinaryIO]:
        """Write at the end, after cutting the file to `keep` bytes. What was written stays if the block fails."""
        status = self._status(make_folders=True)
        if status and status.st_nlink > 1:
            with self.replacing() as own, self.open() as shared:
                shutil.copyfileobj(shared, own)
        with failures_naming(self.path), open(self.path, "ab", 2**18, opener=_open_carefully) as file:
            if keep is not None:
                file.truncate(keep)
            yield file
            file.flush()
            os.fsync(file.fileno())

    def rename(self, other: "StoredFile") -> None:
        self._status()
        other._status(make_folders=True)
        self.path.replace(other.path)

    def remove(self) -> None:
        if self.exists():
            self.path.unlink()

    @contextmanager
    def locked(self) -> Iterator[None]:
        from filelock import FileLock, Timeout

        status = self._status(make_folders=True)
        if status and status.st_nlink > 1:
            self.remove()  # Taking the lock empties the file.
        lock = FileLock(self.path)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise InputError(f"Another process is writing the run {self.root}.") from None
        try:
            yield
        finally:
            lock.release()

    def _pieces(self) -> Iterator[bytes]:
        """A sparse file can claim terabytes and take no room. It reads as zero bytes, which JSON never holds."""
        is_json = self.name.endswith((".json", ".jsonl"))
        size, is_log = self.size(), self.name.endswith(".jsonl")
        if size > PIECE and not is_log and 2 * size > free_memory():
            raise InputError(f"{self.path} has {size:,} bytes, too many for the free memory.")
        with self.open() as file:
            while piece := file.read(PIECE):
                yield piece
                if is_json and b"\0" in piece:
                    return

    def _status(self, make_folders: bool = False) -> os.stat_result | None:
        *folders, last = _parts(self.root, self.name)
        if make_folders:
            make_folder(self.root, "/".join(folders))
        return _status(_folder(self.root, folders) / last, is_folder=False)


def as_path(value: Any, what: str) -> Path:
    if not isinstance(value, str | os.PathLike) or "\0" in str(value):
        raise InputError(f"{what} must be a path, not {value!r:.80}.")
    return Path(value)


def make_folder(root: Path, name: str = "") -> None:
    _folder(root, _parts(root, name) if name else ()).mkdir(parents=True, exist_ok=True)


def names_in(root: Path, name: str) -> Iterator[str]:
    """The name of everything but folders, at any depth under a folder of the run. A link is listed, not entered."""
    waiting = [name]
    while waiting:
        place = _folder(root, _parts(root, name := waiting.pop()))
        for entry in list(os.scandir(place)) if place.exists() else ():
            if entry.is_dir(follow_symlinks=False):
                waiting.append(f"{name}/{entry.name}")
            else:
                yield f"{name}/{entry.name}"


def _parts(root: Path, name: str) -> tuple[str, ...]:
    path = PurePath(name)
    if path.anchor or not path.parts or ".." in path.parts or "\0" in name:
        raise InputError(f"The run {root} names {name!r}, which is no file inside it.")
    return path.parts


def _folder(root: Path, parts: list[str] | tuple[str, ...]) -> Path:
    for part in parts:
        _status(root := root / part, is_folder=True)
    return root


def _status(path: Path, is_folder: bool) -> os.stat_result | None:
    try:
        status = path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISLNK(status.st_mode):
        raise InputError(f"{path} is a link, and Arena follows none inside a run. Remove it, or put a copy there.")
    if not (stat.S_ISDIR if is_folder else stat.S_ISREG)(status.st_mode):
        raise InputError(f"{path} is not a {'folder' if is_folder else 'regular file'}. Remove it.")
    return status


def _open_carefully(path: str, flags: int) -> int:
    return os.open(path, flags | CAREFULLY, 0o666)
