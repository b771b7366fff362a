"""Text that changes when a user's code does, or the values that it uses. It works without a source file."""

import hashlib
import inspect
import sys
from functools import partial
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np

from arena.plugins import registry


def fingerprint(code: Any) -> str:
    if isinstance(code, type) and registry.name_of(code):
        return Path(sys.modules[code.__module__].__file__ or "").read_bytes().hex()
    return _describe(code, getattr(getattr(code, "func", code), "__module__", None), set())


def _describe(value: Any, home: str | None, seen: set[int]) -> str:
    """Functions and classes are followed within the `home` module. A list or dict may be a scratchpad, so is not."""
    if value is None or isinstance(value, bool | int | float | str | np.generic):
        return repr(value)
    if isinstance(value, np.ndarray):
        return "" if value.dtype.hasobject else hashlib.sha256(value.tobytes()).hexdigest()
    parts: Any = ()
    if isinstance(value, tuple):
        parts = value
    elif isinstance(value, CodeType):
        parts = (value.co_code.hex(), value.co_names, value.co_consts)
    elif isinstance(value, property):
        parts = (value.fget,)
    elif isinstance(value, partial):
        parts = (value.func, value.args, *sorted(value.keywords.items()))
    elif getattr(value, "__module__", None) == home and id(value) not in seen:
        seen.add(id(value))
        parts = _contents(value)
    return f"({','.join(_describe(part, home, seen) for part in parts)})"


def _contents(value: Any) -> tuple[Any, ...]:
    if inspect.isfunction(value):
        used = inspect.getclosurevars(value)
        defaults = (value.__defaults__, *sorted((value.__kwdefaults__ or {}).items()))
        return (value.__code__, *defaults, *sorted({**used.nonlocals, **used.globals}.items()))
    if not isinstance(value, type):
        return (type(value),)
    members = (member for member in vars(value).items() if member[0] == "__call__" or not member[0].startswith("__"))
    return (*value.__bases__, *sorted(members))
