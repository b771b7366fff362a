"""Finding the folder for a new run. A run is never overwritten."""

import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from arena.errors import InputError
from arena.files import DRAFT
from arena.runs.door import StoredFile, make_folder, names_in

LOCK = ".lock"
PLAYED = ("logs", "blocks")


@contextmanager
def claimed(path: Path | None) -> Iterator[Path]:
    """The given folder if it is free, else a new runs/DATE-TIME. It is locked meanwhile."""
    path = _new_folder() if path is None else path
    require_free(path)
    with StoredFile(path, LOCK).locked():
        require_free(path)  # Another process may have come and gone.
        for name in PLAYED:
            make_folder(path, name)
        yield path


def require_free(path: Path) -> None:
    if path.exists() and not (path.is_dir() and _holds_nothing(path)):
        raise InputError(f"{path} is not empty, and a run is never overwritten. Choose another folder.")


def _holds_nothing(path: Path) -> bool:
    """Whether it is empty, or as a run leaves it that stops before its manifest is written."""
    names = {entry.name for entry in path.iterdir() if entry.suffix != DRAFT} - {LOCK}
    if names.issuperset(PLAYED):
        names -= {"inputs", "sources"}
    return names.issubset(PLAYED) and not any(any(names_in(path, name)) for name in names)


def _new_folder() -> Path:
    stamp, numbers = time.strftime("%Y%m%d-%H%M%S"), itertools.count(2)
    path = Path("runs", stamp)
    path.parent.mkdir(exist_ok=True)
    while True:
        with suppress(FileExistsError):
            path.mkdir()  # Of two processes, only one can make it.
            return path
        path = Path("runs", f"{stamp}-{next(numbers)}")
