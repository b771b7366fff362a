"""All that the command prints. Users' text stays text, in any encoding, and JSON is UTF-8."""

import codecs
import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any, NamedTuple

from arena.errors import printable


class Answer(NamedTuple):
    """What a command returns: its result as data and as text, and its exit status."""

    data: dict[str, Any]
    """The object that --json prints."""
    display: Callable[[], Iterable[Any]]
    """Makes the text: tables, and strings that are each printed as one line."""
    status: int = 0


def spell_what_cannot_be_encoded() -> None:
    """Make stdout and stderr write an escape, or +/- for ±, where their encoding lacks a character."""

    def spell(error: Any) -> tuple[str, int]:
        text = error.object[error.start : error.end].replace("±", "+/-")
        return text.encode("ascii", "backslashreplace").decode(), error.end

    codecs.register_error("arena.spell", spell)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="arena.spell")


def show(parts: Iterable[Any]) -> None:
    from arena.report.terminal import write

    write(parts, sys.stdout)


def show_json(data: dict[str, Any]) -> None:
    import orjson

    options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE
    try:
        content = orjson.dumps(data, option=options)
    except orjson.JSONEncodeError:
        content = orjson.dumps(_without_surrogates(data), option=options)
    sys.stdout.flush()
    if hasattr(sys.stdout, "buffer"):
        sys.stdout.buffer.write(content)
    else:
        sys.stdout.write(content.decode())


def _without_surrogates(value: Any) -> Any:
    """Return the data with surrogates escaped. They stand for the bytes of a file's name that are not UTF-8."""
    if isinstance(value, dict):
        return {_without_surrogates(key): _without_surrogates(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_surrogates(item) for item in value]
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value


def tell(message: str) -> None:
    """Print a message of one line on stderr."""
    print(f"arena: {printable(message)}", file=sys.stderr)


@contextmanager
def diverted_to_stderr() -> Iterator[None]:
    """Send stdout to stderr, so that what a plug-in prints, even through a child, stays out of the JSON."""
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)
