"""Running async code from plain code."""

from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import trio

T = TypeVar("T")


def complete(function: Callable[..., Awaitable[T]], *arguments: Any) -> T:
    """Run it to its end, and raise any failure as its one root cause."""
    if _inside_trio():  # One thread cannot hold two of trio's loops.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(lambda: complete(function, *arguments)).result()
    try:
        return trio.run(function, *arguments)
    except BaseExceptionGroup as group:
        cause = _root_cause(group)
    raise cause


def _inside_trio() -> bool:
    try:
        return bool(trio.lowlevel.current_trio_token())
    except RuntimeError:
        return False


def _root_cause(error: BaseException) -> BaseException:
    if isinstance(error, SystemError) and error.__cause__:  # How numba reports Ctrl-C as a kernel returns.
        return _root_cause(error.__cause__)
    if not isinstance(error, BaseExceptionGroup):
        return error
    causes = [_root_cause(inner) for inner in error.exceptions]
    return next((cause for cause in causes if isinstance(cause, KeyboardInterrupt)), causes[0])
