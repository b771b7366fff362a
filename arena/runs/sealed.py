"""The JSON files of a run, each with its format's number and a checksum of its values."""

import hashlib
import json
from typing import Any

import orjson

from arena.errors import InputError
from arena.runs.door import StoredFile

FORMAT = 2
"""Of new runs. Those of every earlier format are read too."""


def as_stored(content: Any) -> Any:
    """The values as they would be read back: lists for tuples and arrays, None for NaN and infinity."""
    return orjson.loads(orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY))


def write_sealed(file: StoredFile, content: dict[str, Any]) -> None:
    plain = {"format": FORMAT, **as_stored(content)}
    file.write(orjson.dumps(plain | {"seal": seal(plain)}, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))


def read_sealed(file: StoredFile) -> dict[str, Any]:
    try:
        content = orjson.loads(file.read())
        stated, intact = content["format"], content.pop("seal") == seal(content)
    except (orjson.JSONDecodeError, KeyError, TypeError, RecursionError):
        raise InputError(f"{file.path} is damaged.") from None
    if stated not in range(1, FORMAT + 1):
        raise InputError(f"{file.path} has format {stated!r:.20}, and this Arena reads 1 to {FORMAT}. Upgrade Arena.")
    if not intact:
        raise InputError(f"{file.path} is damaged, or was changed after it was written.")
    return dict(content)


def seal(content: Any) -> str:
    """A checksum of the values, which does not depend on how a JSON library spells numbers."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
