"""The source of a class that a notebook or a program has defined, as one file that a run can store.

The file has the class, and whatever it names: functions and classes of the same notebook, imports, and plain values.
"""

import ast
import inspect
import linecache
import sys
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from arena.kernels.compiler import instructions
from arena.plugins.sources import NOTEBOOK, Source

LARGEST_ARRAY = 10_000  # Entries of an array that is spelled out in the file.


class NoSource(Exception):
    """Something that the class needs cannot be written as code."""


def gathered_source(cls: type) -> Source | None:
    """Return a file that defines the class as `__main__` does now, or None if its source cannot be had."""
    names = vars(sys.modules["__main__"])
    if cls.__module__ != "__main__" or names.get(cls.__qualname__) is not cls:
        return None
    statements: dict[str, str] = {}
    try:
        _add(cls.__qualname__, names, statements, set())
    except (NoSource, SyntaxError):
        return None
    text = "\n\n\n".join(statements.values()) + "\n"
    return Source(NOTEBOOK, {NOTEBOOK.name: text.encode()})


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
        return f'import numpy\n\n{name} = numpy.array({_literal(value.tolist())}, "{value.dtype}")[()]'
    return f"{name} = {_literal(value)}"


def _literal(value: Any) -> str:
    try:
        if ast.literal_eval(repr(value)) == value:
            return repr(value)
    except (ValueError, SyntaxError):
        pass
    raise NoSource
