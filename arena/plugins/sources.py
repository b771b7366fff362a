"""Users' Python files: scenario scripts and file.py:Class. Their source is kept for the run folder."""

import hashlib
import sys
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import cloudpickle

from arena.errors import InputError, blame_plugin


class Source(NamedTuple):
    path: Path
    files: dict[str, bytes]
    """The file and the modules beside it that it imported, by relative path."""

    @property
    def key(self) -> str:
        return hashlib.sha256(repr(sorted(self.files.items())).encode()).hexdigest()[:16]


_loaded: dict[tuple[Path, bytes], ModuleType] = {}
_neighbours: set[str] = set()


def load_file(path: Path, stands_for: Path | None = None) -> ModuleType:
    """Run a file as a module, once. A stored copy is told the path of the file that it stands for."""
    path = path.resolve()
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if (path, content) not in _loaded:
        _loaded[path, content] = _execute(path, content, stands_for or path)
    return _loaded[path, content]


def source_of(cls: type) -> Source | None:
    """The user's file that defines the class at its top level, if one does."""
    module = sys.modules.get(cls.__module__)
    return getattr(module, "__arena_source__", None) if getattr(module, cls.__qualname__, None) is cls else None


def _execute(path: Path, content: bytes, shown: Path) -> ModuleType:
    module = ModuleType(f"arena_user_{hashlib.sha256(content).hexdigest()[:12]}")
    module.__file__ = str(shown)
    before = set(sys.modules)
    sys.modules[module.__name__] = module
    sys.path.insert(0, str(path.parent))
    writes_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        exec(compile(content, str(path), "exec"), module.__dict__)
    except Exception as error:
        blame_plugin(error, f"Raised while running {shown}.")
        raise
    finally:
        sys.path.remove(str(path.parent))
        sys.dont_write_bytecode = writes_bytecode
    files = {path.name: content}
    for name in set(sys.modules) - before - {module.__name__} | _neighbours:
        origin = Path(getattr(sys.modules.get(name), "__file__", None) or "/")
        stem = path.parent.joinpath(*name.split("."))
        beside = origin in (stem.with_suffix(".py"), stem / "__init__.py")
        if beside and name.partition(".")[0] not in ("arena", "adversaries"):
            files[origin.relative_to(path.parent).as_posix()] = origin.read_bytes()
            _neighbours.add(name)
            cloudpickle.register_pickle_by_value(sys.modules[name])
    cloudpickle.register_pickle_by_value(module)  # Workers cannot import it, so its code travels to them.
    module.__arena_source__ = Source(shown, files)  # type: ignore[attr-defined]
    return module
