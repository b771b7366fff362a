"""Taking a path from a user, and writing a file so that a crash leaves the old content or the new, never a part."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from arena.errors import InputError

DRAFT = ".draft"


def as_path(value: object, what: str = "The name of a file") -> Path:
    """Return a user's argument as a path. `what` names the argument in the message if it is none."""
    if not isinstance(value, str | os.PathLike) or "\0" in str(value):
        raise InputError(f"{what} must be a path, not {value!r:.80}.")
    return Path(value)


@contextmanager
def failures_naming(path: Path) -> Iterator[None]:
    """A full disk names no file, and a draft's name means nothing to the user."""
    try:
        yield
    except OSError as error:
        if hasattr(error, "raised_by_plugin") or not str(error.filename or DRAFT).endswith(DRAFT):
            raise
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file, which takes the path's place if the block ends without an error."""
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


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)
