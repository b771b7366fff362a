"""The files that users' code reads while it plays. A checkpoint is good only while they stay the same."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

NOT_DATA = (".py", ".pyc", ".so", ".nbi", ".nbc")
Stamp = list[int] | None

noted: dict[str, Stamp] = {}
"""Of the whole process, since a file that was read for one block may be cached for the next."""
_watchers: list[Path] = []


@contextmanager
def noting(except_under: Path) -> Iterator[None]:
    _listen()
    _watchers.append(except_under.absolute())
    try:
        yield
    finally:
        _watchers.pop()


def first_changed(then: Mapping[str, Stamp]) -> str | None:
    return next((path for path, stamp in then.items() if _stamp(path) != stamp), None)


def forget_changed() -> None:
    """Call it before a block starts."""
    for path in [path for path, stamp in noted.items() if _stamp(path) != stamp]:
        del noted[path]


@cache
def _listen() -> None:
    sys.addaudithook(_note)


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and _watchers:
        name, _, flags = arguments
        if not isinstance(name, int) and not flags & (os.O_WRONLY | os.O_RDWR):
            path = Path(os.fsdecode(name)).absolute()
            others = [*map(str, _watchers), sys.prefix, sys.base_prefix, "/proc", "/sys", "/dev"]
            if str(path) not in noted and path.suffix not in NOT_DATA and not any(map(path.is_relative_to, others)):
                noted[str(path)] = _stamp(str(path))


def _stamp(path: str) -> Stamp:
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns]
