"""The source of a class that a notebook or a program has defined, as one file that a run can store.

The file has the class, and whatever it names: functions and classes of the same notebook, imports, and plain values.
"""

import ast
import inspect
import linecache
import math
import re
import sys
from functools import cache
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from arena.kernels.compiler import instructions
from arena.plugins.sources import NOTEBOOK, Source
from arena.progress import notify

LARGEST_ARRAY = 10_000  # Entries of an array that is spelled out in the file.
STALE = "it is no longer what its cells say. Run them again in order, and make it anew"


class NoSource(Exception):
    """Something that the class needs cannot be written as code. The text says what, if the user can mend it."""


def gathered_source(cls: type) -> Source | None:
    """Return a file that defines the class as it is now, or None if its source cannot be had."""
    names = vars(sys.modules["__main__"])
    if cls.__module__ != "__main__" or not cls.__qualname__.isidentifier():
        return None
    statements: dict[str, str] = {}
    try:
        if any(each.__module__ == "__main__" and names.get(each.__qualname__) is not each for each in cls.__mro__):
            raise NoSource(STALE)
        _add(cls.__qualname__, names, statements, set())
        text = "\n\n\n".join(statements.values()) + "\n"
        _require_the_same(text, {name: names[name] for name in statements})
    except (NoSource, SyntaxError) as why:
        if isinstance(why, NoSource) and why.args:
            _say_once(f"Others cannot replay a run of {cls.__qualname__}, since {why}.")
        return None
    return Source(NOTEBOOK, {NOTEBOOK.name: text.encode()})


_say_once = cache(notify)


def _require_the_same(text: str, live: dict[str, Any]) -> None:
    """Run the file, and compare what its definitions have worked out with what the notebook has now."""
    rebuilt = {"__name__": "__main__"}
    try:
        exec(compile(text, NOTEBOOK.name, "exec"), rebuilt)
    except Exception:
        raise NoSource(STALE) from None
    if any(_values_in(value) != _values_in(rebuilt[name]) for name, value in live.items()):
        raise NoSource(STALE)


def _values_in(value: Any) -> Any:
    """Return a class's attributes, a function's defaults, or the text of any other value."""
    if isinstance(value, type) and value.__module__ == "__main__":
        own = (name for name in vars(value) if name == "__init__" or not name.startswith("__"))
        return {name: _values_in(vars(value)[name]) for name in own}
    if isinstance(value, FunctionType):
        value = value.__defaults__, value.__kwdefaults__
    return re.sub(r" at 0x\w+", "", repr(value))


def _add(name: str, names: dict[str, Any], statements: dict[str, str], begun: set[str]) -> None:
    """Add the statement that gives this name its value, after those that it needs."""
    if name in begun or name not in names or name.startswith("__"):
        return
    begun.add(name)
    value = names[name]
    plain = inspect.unwrap(getattr(value, "py_func", value)) if callable(value) else value
    if not (isinstance(plain, type | FunctionType) and plain.__module__ == "__main__"):
        statements[name] = _import_or_assignment(name, value)
        return
    text = _definition(plain, name)
    for instruction in instructions(compile(text, NOTEBOOK.name, "exec")):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            _add(instruction.argval, names, statements, begun)
    statements[name] = text


def _definition(defined: Any, name: str) -> str:
    """Return the text of the statement at the top of a cell that defined a function or a class under this name."""
    members = [defined] if isinstance(defined, FunctionType) else vars(defined).values()
    functions = (getattr(member, "fget", None) or getattr(member, "__func__", member) for member in members)
    for code in (function.__code__ for function in functions if isinstance(function, FunctionType)):
        lines = linecache.getlines(code.co_filename)
        for statement in ast.parse("".join(lines)).body:
            start = min(each.lineno for each in (statement, *getattr(statement, "decorator_list", ())))
            if start <= code.co_firstlineno <= (statement.end_lineno or 0) and _defines(statement, name):
                return "".join(lines[start - 1 : statement.end_lineno]).rstrip()
    raise NoSource


def _defines(statement: ast.stmt, name: str) -> bool:
    if isinstance(statement, ast.Assign):  # Such as that of a lambda.
        return ast.unparse(statement.targets[0]) == name
    return getattr(statement, "name", None) == name


def _import_or_assignment(name: str, value: Any) -> str:
    if isinstance(value, ModuleType):
        return f"import {value.__name__} as {name}".removesuffix(f" as {value.__name__}")
    for module in (getattr(value, "__module__", None), "numpy"):
        known = getattr(value, "__name__", None)
        if (
            module != "__main__"
            and isinstance(known, str)
            and getattr(sys.modules.get(module or ""), known, None) is value
        ):
            return f"from {module} import {known} as {name}".removesuffix(f" as {known}")
    if isinstance(value, np.ndarray | np.generic) and value.size <= LARGEST_ARRAY and value.dtype.kind in "biuf":
        return f'import numpy\n\n{name} = numpy.array({_literal(name, value.tolist())}, "{value.dtype}")[()]'
    return f"{name} = {_literal(name, value)}"


def _literal(name: str, value: Any) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    try:
        if ast.literal_eval(repr(value)) == value:
            return repr(value)
    except (ValueError, SyntaxError):
        pass
    raise NoSource(f"the value of {name} cannot be written as code")
