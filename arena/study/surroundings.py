"""What a saved state may refer to without holding it: the match's parameters, and the code that they can reach."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any

import attrs

from arena.game.match import Match
from arena.runs.packing import CODE, find
from arena.study.block import BlockInPlay


def constants_of(playing: BlockInPlay) -> list[Any]:
    """In an order that every process agrees on."""
    watch, bounds = playing.referee.seating.watch, [checker.bound for checker in playing.recorder.card.checkers]
    return [watch, watch.feedback_class, *_parts((playing.job.match, *bounds))]


def code_of(match: Match) -> dict[str, Any]:
    """Users' classes and functions, by name. A worker has no module in which to find them."""
    found: dict[int, Any] = {}
    waiting = [part if isinstance(part, CODE) else type(part) for part in _parts(match)]
    while waiting:
        code = waiting.pop()
        if isinstance(code, type | FunctionType | ModuleType) and id(code) not in found and not _is_importable(code):
            found[id(code)] = code
            waiting += _reached_from(code)
    return {code.__qualname__: code for code in found.values() if not isinstance(code, ModuleType)}


def _parts(value: Any) -> Iterator[Any]:
    if attrs.has(type(value)):
        yield value
        value = attrs.astuple(value, recurse=False)
    if isinstance(value, tuple):
        yield from (part for item in value for part in _parts(item))
    elif not isinstance(value, int | float | str | None):
        yield value


def _is_importable(code: Any) -> bool:
    if isinstance(code, ModuleType):
        return code.__name__ in sys.modules
    has_lasting_name = not str(code.__module__).startswith(("arena_user_", "__main__"))
    return has_lasting_name and find(f"{code.__module__}:{code.__qualname__}", {}) is code


def _reached_from(code: Any) -> list[Any]:
    if not isinstance(code, FunctionType):
        return [*getattr(code, "__bases__", ()), *(getattr(part, "__func__", part) for part in vars(code).values())]
    cells = []
    for cell in code.__closure__ or ():
        with suppress(ValueError):  # The variable has no value yet.
            cells.append(cell.cell_contents)
    return [*code.__globals__.values(), *cells]
