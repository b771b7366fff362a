"""A user's file, read no further than a stated size. A pipe or a device has no size, and may never end."""

import io
import os
from collections.abc import Iterator
from pathlib import Path

from arena.errors import InputError
from arena.memory import require_memory

CHUNK = 2**20
COPIES = 3
"""Whoever reads a file soon holds it as bytes, as text, and in parts."""


def as_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected the path of a file, not {type(path).__name__}.")
    return Path(path)


def read_bytes(path: Path, most: int) -> bytes:
    return b"".join(_chunks(path, most))


def read_text(path: Path, most: int) -> str:
    """UTF-8, with newlines as \\n. Reading ends soon after a zero byte, which is for the caller to refuse."""
    content = io.BytesIO()
    for chunk in _chunks(path, most):
        content.write(chunk)
        if b"\0" in chunk:
            break
    content.seek(0)
    return io.TextIOWrapper(content, encoding="utf-8-sig").read()


def check_bytes(source: object, count: int, most: int) -> None:
    if count > most:
        raise InputError(f"{source} holds at least {count:,} bytes. The limit is {most:,}.")
    if count > CHUNK:
        require_room(source, COPIES * count)


def require_room(source: object, needed_bytes: int) -> None:
    require_memory(needed_bytes, f"{source} is too large: use a part of it, or allow more memory.")


def _chunks(path: Path, most: int) -> Iterator[bytes]:
    stated, count = path.stat().st_size, 0
    check_bytes(path, stated, most)
    with path.open("rb") as file:
        while chunk := file.read(CHUNK):
            if (count := count + len(chunk)) > stated:
                check_bytes(path, count, most)
            yield chunk
