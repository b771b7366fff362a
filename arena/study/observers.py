"""Users' callbacks, which follow a run."""

from collections.abc import Callable
from typing import Any, Protocol

import orjson

from arena.errors import InputError, blame_plugin

Observer = Callable[[dict[str, Any]], object]


class Logger(Protocol):
    def bind(self, **values: Any) -> Any: ...


def as_observers(given: Any) -> tuple[Observer, ...]:
    """Each is a function of a log line's dict, or a structlog logger."""
    return tuple(map(_observer, given if isinstance(given, list | tuple) else [given]))


def _observer(given: Any) -> Observer:
    if hasattr(given, "bind") and hasattr(given, "info"):
        return lambda line: given.info(**line)
    if not callable(given):
        raise InputError(f"An observer is a function of one dict, or a structlog logger, not {given!r:.80}.")
    return given


def tell(observers: tuple[Observer, ...], line: bytes) -> None:
    """Each gets a dict of its own, so that none can change the log or what another sees."""
    for observer in observers:
        try:
            observer(orjson.loads(line))
        except Exception as error:
            blame_plugin(error, "Raised by an observer.")
            raise
