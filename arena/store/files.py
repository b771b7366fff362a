"""Reading and writing the files of a run folder, which may have come from anyone.

No link inside the folder is followed, and only regular files are opened. A hard link looks like any other
file, so a file that has a second name is never changed in place.
"""

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path, PurePath
from typing import BinaryIO, Literal

import attrs
import xxhash

from arena.errors import InputError
from arena.files import failures_naming, replacing, with_unix_line_ends
from arena.memory import free_memory
from arena.progress import notify

PIECE = 2**20
"""The bytes that are read at a time."""
WRITE_BUFFER_BYTES = 2**18
TEXT = (".json", ".jsonl", ".csv", ".py")
CAREFULLY = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
"""Flags that follow no link and wait for no pipe, should one take a file's place just after it was checked."""


@attrs.frozen
class StoredFile:
    """A file inside a run folder, which need not exist yet."""

    root: Path
    """The folder. The user named it, so it may be reached by a link."""
    name: str

    @property
    def path(self) -> Path:
        """Where it is, to show to the user. Opening this path would pass over the checks."""
        return self.root / self.name

    def exists(self) -> bool:
        """Say whether it is there. Anything but a regular file in its place is refused."""
        return self._status() is not None

    def size(self) -> int:
        """Return its size in bytes, or 0 if it is missing."""
        status = self._status()
        return status.st_size if status else 0

    def open(self, mode: Literal["rb"] = "rb") -> BinaryIO:
        """Open it for reading."""
        if not self.exists():
            raise InputError(f"{self.path} is missing.")
        return open(self.path, mode, opener=_open_carefully)

    def read(self) -> bytes:
        """Return its content, unless that is too large for the free memory."""
        return b"".join(self._pieces())

    def checksum(self) -> str | None:
        """Return the XXH3 of its content, or None if it is missing."""
        if not self.exists():
            return None
        checksum = xxhash.xxh3_64()
        for piece in self._pieces():
            checksum.update(piece)
        return checksum.hexdigest()

    def has_checksum(self, checksum: str | None) -> bool:
        """Say whether its content has this checksum. Git may have changed the line ends of text, which is no damage."""
        if checksum is None or not self.exists():
            return False
        if checksum == self.checksum():
            return True
        unix, windows, held = xxhash.xxh3_64(), xxhash.xxh3_64(), b""
        for piece in self._pieces() if self.name.endswith(TEXT) else ():
            piece, held = (held + piece[:-1], b"\r") if piece.endswith(b"\r") else (held + piece, b"")
            unix.update(with_unix_line_ends(piece))
            windows.update(with_unix_line_ends(piece).replace(b"\n", b"\r\n"))
        return self.name.endswith(TEXT) and not held and checksum in (unix.hexdigest(), windows.hexdigest())

    def write(self, content: bytes) -> None:
        """Replace its content. A crash leaves the old content or the new."""
        with self.replacing() as file:
            file.write(content)

    def replacing(self) -> AbstractContextManager[BinaryIO]:
        """Open a new file, which takes this one's place if the `with` block ends without an error."""
        self._status(make_folders=True)
        return replacing(self.path)

    @contextmanager
    def appending(self, keep: int | None = None) -> Iterator[BinaryIO]:
        """Open it to write at its end, after cutting it to `keep` bytes. What was written stays after an error."""
        status = self._status(make_folders=True)
        if status and status.st_nlink > 1:
            with self.replacing() as own, self.open() as shared:
                shutil.copyfileobj(shared, own)
        with failures_naming(self.path), open(self.path, "ab", WRITE_BUFFER_BYTES, opener=_open_carefully) as file:
            if keep is not None:
                file.truncate(keep)
            yield file
            file.flush()
            os.fsync(file.fileno())

    def rename(self, other: "StoredFile") -> None:
        """Move it to the other's place."""
        self._status()
        other._status(make_folders=True)
        self.path.replace(other.path)

    def remove(self) -> None:
        """Delete it, if it is there."""
        if self.exists():
            self.path.unlink()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold it as a lock, or refuse at once if another process does."""
        from filelock import FileLock, Timeout

        status = self._status(make_folders=True)
        if status and status.st_nlink > 1:
            self.remove()  # Taking the lock empties the file.
        lock = FileLock(self.path)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise InputError(f"Another process is writing the run {self.root}.") from None
        except (OSError, NotImplementedError) as error:
            if isinstance(error, OSError) and error.errno not in (errno.ENOLCK, errno.EOPNOTSUPP):
                raise
            notify(f"The file system of {self.root} has no locks, so let only one command write to that run at a time.")
        try:
            yield
        finally:
            lock.release()

    def _pieces(self) -> Iterator[bytes]:
        """Yield its content in pieces.

        A sparse file can claim terabytes and take no room. It reads as zero bytes, which JSON never holds.
        """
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
        """Check the way to it, and return its status, or None if it is missing."""
        *folders, last = _parts(self.root, self.name)
        if make_folders:
            make_folder(self.root, "/".join(folders))
        return _status(_folder(self.root, folders) / last, is_folder=False)


def make_folder(root: Path, name: str = "") -> None:
    """Make a folder inside a run, with those above it."""
    parts = _parts(root, name) if name else ()
    _folder(root, parts).mkdir(parents=True, exist_ok=True)


def names_in(root: Path, name: str) -> Iterator[str]:
    """Yield the name of everything but folders, at any depth under a folder of the run. Links are not entered."""
    waiting = [name]
    while waiting:
        name = waiting.pop()
        place = _folder(root, _parts(root, name))
        if not place.exists():
            continue
        for entry in list(os.scandir(place)):
            if entry.is_dir(follow_symlinks=False):
                waiting.append(f"{name}/{entry.name}")
            else:
                yield f"{name}/{entry.name}"


def _parts(root: Path, name: str) -> tuple[str, ...]:
    """Split a name that a run has stored, and refuse one that leads out of the run."""
    path = PurePath(name)
    if path.anchor or not path.parts or ".." in path.parts or "\0" in name:
        raise InputError(f"The run {root} names {name!r}, which is no file inside it.")
    return path.parts


def _folder(root: Path, parts: list[str] | tuple[str, ...]) -> Path:
    """Return the path of a folder inside a run, after checking each step of the way."""
    place = root
    for part in parts:
        place = place / part
        _status(place, is_folder=True)
    return place


def _status(path: Path, is_folder: bool) -> os.stat_result | None:
    """Return a path's status, or None if it is missing. Refuse a link, and a thing of the wrong kind."""
    try:
        status = path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISLNK(status.st_mode):
        raise InputError(f"{path} is a link, and Arena follows none inside a run. Remove it, or put a copy there.")
    if is_folder and not stat.S_ISDIR(status.st_mode):
        raise InputError(f"{path} is not a folder. Remove it.")
    if not is_folder and not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path} is not a regular file. Remove it.")
    return status


def _open_carefully(path: str, flags: int) -> int:
    return os.open(path, flags | CAREFULLY, 0o666)
