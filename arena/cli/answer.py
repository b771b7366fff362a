"""What a command hands back to be printed."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple


class Answer(NamedTuple):
    data: dict[str, Any]
    """The object that --json prints."""
    display: Callable[[], Iterable[Any]]
    """Strings, each one line in which control characters are escaped, and rich renderables."""
    status: int = 0
