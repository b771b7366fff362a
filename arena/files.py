"""Users' files: written atomically, and read no further than a stated size, since a pipe may never end."""

import gzip
import io
import os
import secrets
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from arena.errors import InputError
from arena.memory import require_memory

DRAFT = ".draft"  # The suffix of a file that is still being written.
CHUNK = 2**20  # Bytes that are read at a time.
COPIES = 3  # Of a file in memory while it is read: as bytes, as text, and in parts.


def as_path(value: object, what: str = "The name of a file") -> Path:
    """Return a user's argument as a path, with ~ for the home folder. `what` names the argument in a message."""
    if not isinstance(value, str | os.PathLike) or "\0" in str(value):
        raise InputError(f"{what} must be a path, not {value!r:.80}.")
    return Path(os.path.expanduser(value))  # noqa: PTH111  # Path's own method raises for a name such as ~notes.


@contextmanager
def failures_naming(path: Path) -> Iterator[None]:
    """Make an OSError in the block name `path`, where it names no file, as for a full disk, or only a draft."""
    try:
        yield
    except OSError as error:
        if hasattr(error, "raised_by_plugin") or not str(error.filename or DRAFT).endswith(DRAFT):
            raise
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a new file, which takes the path's place if the block ends without an error."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}{DRAFT}")
    with failures_naming(path):
        try:
            with draft.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def with_unix_line_ends(content: bytes) -> bytes:
    """Return text as it was before Git, on Windows, may have changed its line ends."""
    return content.replace(b"\r\n", b"\n")


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def read_bytes(path: Path, most: int) -> bytes:
    """Read a file that has at most `most` bytes."""
    return b"".join(_chunks(path, most))


def read_text(path: Path, most: int) -> str:
    """Read UTF-8, with newlines as \\n. Reading ends soon after a zero byte, which is for the caller to refuse."""
    content = io.BytesIO()
    for chunk in _chunks(path, most):
        content.write(chunk)
        if b"\0" in chunk:
            break
    content.seek(0)
    return io.TextIOWrapper(content, encoding="utf-8-sig").read()


def decoded(content: bytes, source: str, encoding: str | None, notes: list[str]) -> str:
    """Decode text in the encoding given, or else in UTF-8, UTF-16 or Western Windows, with newlines as \\n."""
    import ftfy  # Here, since a run that reads no table would pay for it.

    advice = "Name its encoding with --encoding (encoding= in Python), or save it as 'CSV UTF-8' or as xlsx."
    known = encoding or ("utf-8" if content.isascii() else None)  # Guessing takes as long as parsing.
    try:
        text, used = (content.decode(known), known) if known else ftfy.guess_bytes(content)
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}. Examples are utf-8, cp1250 and shift-jis.") from None
    except UnicodeError:
        raise InputError(f"{source} is not text in {encoding or 'UTF-16'}. {advice}") from None
    if "\0" in text:
        raise InputError(f"{source} holds zero bytes, so it is not text in {used}. {advice}")
    if not encoding and not used.startswith("utf"):
        notes.append(f"The file is not UTF-8, and was read as {used}. If names look wrong, give --encoding.")
    return io.IncrementalNewlineDecoder(None, translate=True).decode(text.removeprefix("\ufeff"), final=True)


def gunzipped(content: bytes, source: str, most: int) -> bytes:
    """Unpack a gzip file that holds at most `most` bytes."""
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(content)) as file:
            while unpacked.write(file.read(CHUNK)):
                check_bytes(f"{source}, unpacked,", unpacked.tell(), most)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{source} is not a whole gzip file.") from None
    return unpacked.getvalue()


def check_bytes(source: object, count: int, most: int) -> None:
    """Refuse a source with more than `most` bytes, or with more than the memory can hold."""
    if count > most:
        raise InputError(f"{source} holds at least {count:,} bytes. The limit is {most:,}.")
    if count > CHUNK:
        require_room(source, COPIES * count)


def require_room(source: object, needed_bytes: int) -> None:
    """Refuse a source whose reading needs more memory than is free."""
    require_memory(needed_bytes, f"{source} is too large: use a part of it, or allow more memory.")


def _chunks(path: Path, most: int) -> Iterator[bytes]:
    """Yield a file's bytes in pieces, and stop as soon as it proves too large."""
    stated, count = path.stat().st_size, 0
    check_bytes(path, stated, most)
    with path.open("rb") as file:
        while chunk := file.read(CHUNK):
            count += len(chunk)
            if count > stated:
                check_bytes(path, count, most)
            yield chunk
