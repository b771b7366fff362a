"""All that users' code in a match can reach: parameters, functions, classes, and the globals that they name.

A checkpoint refers to such things without holding them, and is good only while they stay the same.
"""

import io
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

import attrs
import numpy as np
import xxhash

from arena.runs.packing import CODE, attributes_of, find

PLAIN = int | float | complex | str | bytes | None
WRAPPED = ("__func__", "__self__", "fget", "func", "args", "keywords")
"""Where methods, properties and partial functions keep what they call."""


def constants_of(root: Any) -> dict[str, Any]:
    """The things whose identity matters, each under the first route that leads to it."""
    reached = _walk(root)
    return {path: each for path, each in reached if not isinstance(each, PLAIN | tuple | list | dict | set | CodeType)}


def fingerprint(root: Any) -> str:
    """It is the same in any process that has the same code and data."""
    digest = xxhash.xxh3_128()
    for path, each in _walk(root):
        digest.update(path.encode(errors="replace") + _own_content(each))
    return digest.hexdigest()


def _walk(root: Any) -> Iterator[tuple[str, Any]]:
    waiting, seen = [("", root)], {}
    while waiting:
        path, value = waiting.pop()
        if isinstance(value, PLAIN | tuple) or id(value) not in seen:
            seen[id(value)] = value
            yield path, value
            waiting += [(f"{path}/{name}", part) for name, part in _parts(value)]


def _parts(value: Any) -> list[tuple[Any, Any]]:
    if _is_importable(value) or _is_plain_list(value):
        return []
    if isinstance(value, tuple | list):
        return list(enumerate(value))
    if isinstance(value, dict):
        return [*enumerate(value), *((f"value {place}", part) for place, part in enumerate(value.values()))]
    if isinstance(value, FunctionType):
        named = [(name, value.__globals__[name]) for name in _names(value.__code__) if name in value.__globals__]
        own = (value.__code__, value.__defaults__, value.__kwdefaults__, *_cells(value))
        return [*named, *enumerate(own)]
    if isinstance(value, CodeType):
        return [(place, part) for place, part in enumerate(value.co_consts) if isinstance(part, CodeType)]
    if isinstance(value, type | ModuleType):
        written = [(name, part) for name, part in sorted(vars(value).items()) if _is_written_by_hand(name, part)]
        return [*written, *enumerate(getattr(value, "__bases__", ()))]
    if attrs.has(type(value)):
        return [("class", type(value)), *attrs.asdict(value, recurse=False).items()]
    wrapped = [(name, getattr(value, name)) for name in WRAPPED if hasattr(type(value), name)]
    is_users = not _is_importable(type(value))
    return [*wrapped, *([("class", type(value)), *attributes_of(value).items()] if is_users else [])]


def _own_content(value: Any) -> bytes:
    """What the value holds beside its parts."""
    if isinstance(value, PLAIN) or _is_plain_list(value):
        return repr(value).encode()
    if isinstance(value, CodeType):
        constants = [_own_content(each) for each in value.co_consts if not isinstance(each, CodeType)]
        return b"".join([value.co_code, repr(value.co_names).encode(), *constants])
    if isinstance(value, set | frozenset):
        return repr(sorted(map(_own_content, value))).encode()
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return f"{value.dtype}{value.shape}".encode() + xxhash.xxh3_128_digest(value.tobytes())
    if isinstance(value, (*CODE, ModuleType)):
        return str(value.__name__).encode()
    with suppress(Exception):
        if _is_importable(type(value)) and not _parts(value):
            _Describer(file := io.BytesIO()).dump(value)
            return file.getvalue()
    return type(value).__name__.encode()


class _Describer(pickle.Pickler):
    """What it writes is only hashed. Nothing is ever read from a pickle."""

    def persistent_id(self, value: Any) -> str | None:
        """SciPy's distributions hold NumPy's global generator, which differs from process to process."""
        return "generator" if isinstance(value, np.random.RandomState) else None


def _is_plain_list(value: Any) -> bool:
    return type(value) in (list, tuple) and all(isinstance(item, PLAIN) or _is_plain_list(item) for item in value)


def _is_importable(code: Any) -> bool:
    """Whether it belongs to a library, and not to a script, its neighbours or a notebook."""
    if isinstance(code, ModuleType):
        return code.__name__ in sys.modules
    if not isinstance(code, CODE):
        return False
    module = str(getattr(code, "__module__", None) or "numpy")
    if not isinstance(code, type | FunctionType) or module == "builtins":
        return True
    return not module.startswith(("arena_user_", "__main__")) and find(f"{module}:{code.__qualname__}") is code


def _is_written_by_hand(name: str, part: Any) -> bool:
    """Python, attrs and the trip to a worker add other entries, which are not the same everywhere."""
    if name in ("__init__", "__call__") and isinstance(part, FunctionType):
        return not part.__code__.co_filename.startswith(("<attrs", "<string>"))
    return not name.startswith(("__", "_abc"))


def _names(code: CodeType) -> list[str]:
    inner = (name for part in code.co_consts if isinstance(part, CodeType) for name in _names(part))
    return sorted({*code.co_names, *inner})


def _cells(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # The variable has no value yet.
            yield cell.cell_contents
