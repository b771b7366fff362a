"""The JSON files of a run, each with its format's number and a checksum of its values."""

import hashlib
import json
from typing import Any

import orjson

from arena.errors import InputError
from arena.runs import upgrade
from arena.runs.door import StoredFile


def as_stored(content: Any) -> Any:
    """Return the values as they would be read back: lists for tuples and arrays, None for NaN and infinity."""
    return orjson.loads(orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY))


def write_sealed(file: StoredFile, content: dict[str, Any]) -> None:
    """Write the content as JSON, with a format number and a seal."""
    plain = upgrade.numbered(as_stored(content))
    file.write(orjson.dumps(plain | {"seal": seal(plain)}, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))


def read_sealed(file: StoredFile) -> dict[str, Any]:
    """Return a JSON file's content as it is stored, after checking its format number and its seal."""
    try:
        content = orjson.loads(file.read())
        is_intact = content.pop("seal") == seal(content)
    except (orjson.JSONDecodeError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{file.path} is damaged.") from None
    upgrade.require_readable(content, file.path)
    if not is_intact:
        raise InputError(f"{file.path} is damaged, or was changed after it was written.")
    return dict(content)


def seal(content: Any) -> str:
    """Return a checksum of the values, which does not depend on how a JSON library spells numbers."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
