"""Users' Python files: scenario scripts and file.py:Class. Their source is kept for the run folder."""

import hashlib
import importlib
import itertools
import sys
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import cloudpickle

from arena.errors import InputError, blame_plugin
from arena.files import read_bytes
from arena.plugins import built_in

LONGEST_SCRIPT = 10**8  # Bytes. The file is held in memory and copied into the run folder.
NOTEBOOK = Path("(notebook)", "cells.py")
"""Stands for the path of code that was gathered from a notebook or a program."""


class Source(NamedTuple):
    """The code of a user's file, as it was when it ran."""

    path: Path
    files: dict[str, bytes]
    """The file and the modules beside it that it imported, by relative path."""

    @property
    def key(self) -> str:
        return hashlib.sha256(repr(sorted(self.files.items())).encode()).hexdigest()[:16]


_loaded: dict[Path, ModuleType] = {}
_numbers = itertools.count()


def load_file(path: Path, stands_for: Path | None = None) -> ModuleType:
    """Run a file as a module, unless it has run and is unchanged. A stored copy is told its original path."""
    path = path.resolve()
    if path in _loaded and all(_holds(path.parent / n, c) for n, c in _loaded[path].__arena_source__.files.items()):
        return _loaded[path]
    try:
        content = read_bytes(path, LONGEST_SCRIPT)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    _loaded[path] = _execute(path, content, stands_for or path)
    return _loaded[path]


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content


def source_of(cls: type) -> Source | None:
    """Return the user's file that defines the class at its top level, if one does."""
    module = sys.modules.get(cls.__module__)
    return getattr(module, "__arena_source__", None) if getattr(module, cls.__qualname__, None) is cls else None


def _execute(path: Path, content: bytes, shown: Path) -> ModuleType:
    module = ModuleType(f"arena_user_{next(_numbers)}")
    module.__file__ = str(shown)
    before = set(sys.modules)
    sys.modules[module.__name__] = module
    sys.path.insert(0, str(path.parent))
    importlib.invalidate_caches()
    writes_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        exec(compile(content, str(path), "exec"), module.__dict__)
    except SystemExit:
        raise InputError(f"{shown} called sys.exit while it was being loaded.") from None
    except Exception as error:
        blame_plugin(error, f"Raised while running {shown}.")
        raise
    finally:
        sys.path.remove(str(path.parent))
        sys.dont_write_bytecode = writes_bytecode
        neighbours = _neighbours(path.parent)
        for name in neighbours.keys() - before:
            del sys.modules[name]  # Another file may have a neighbour of the same name.
    files = {origin.relative_to(path.parent).as_posix(): origin.read_bytes() for origin in neighbours.values()}
    cloudpickle.register_pickle_by_value(module)  # Workers cannot import it, so its code travels to them.
    module.__arena_source__ = Source(shown, files | {path.name: content})  # type: ignore[attr-defined]
    return module


def _neighbours(folder: Path) -> dict[str, Path]:
    """Return the imported modules that lie in the folder."""
    nearby, found = {entry.stem for entry in folder.iterdir()} - {"arena"}, {}
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in nearby and (origin := getattr(module, "__file__", None)):
            stem = folder.joinpath(*name.split("."))
            is_built_in = Path(origin).parent == Path(built_in.__path__[0])
            if Path(origin) in (stem.with_suffix(".py"), stem / "__init__.py") and not is_built_in:
                found[name] = Path(origin)
    return found
