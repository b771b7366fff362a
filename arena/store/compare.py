"""Comparing what was stored with what was made again, as nested dicts and lists."""

import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import orjson

TOLERANCE = 1e-9
"""Relative, and absolute below 1."""


def first_difference(stored: Any, again: Any, tolerance: float, place: str = "") -> str | None:
    """Describe the first pair of values that differ by more than the tolerance, if there is one."""
    for where, stored_value, new_value in _unequal_values(stored, again, place):
        if _gap(stored_value, new_value) > tolerance:
            return f"{where or 'it'} is {stored_value!r:.80}, not {new_value!r:.80}"
    return None


def largest_gap(stored: Any, again: Any) -> float:
    """Return the least tolerance at which the two agree. It is infinite if they differ in more than floats."""
    return max((_gap(one, other) for _, one, other in _unequal_values(stored, again, "")), default=0.0)


def as_stored(content: Any) -> Any:
    """Return the values as they would be read back: lists for tuples and arrays, None for NaN and infinity."""
    return orjson.loads(orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY))


def without(content: Mapping[str, Any], keys: Collection[str]) -> dict[str, Any]:
    """Return a copy of the mapping that lacks these keys."""
    return {key: part for key, part in content.items() if key not in keys}


class _Absent:
    def __repr__(self) -> str:
        return "absent"


_ABSENT = _Absent()


def _unequal_values(stored: Any, again: Any, place: str) -> Iterator[tuple[str, Any, Any]]:
    if stored == again:
        return
    if isinstance(stored, dict) and isinstance(again, dict):
        # The digest comes last, since any other difference says more.
        for key in sorted({**again, **stored}, key=lambda key: key == "digest"):
            where = f"{place}.{key}" if place else key
            yield from _unequal_values(stored.get(key, _ABSENT), again.get(key, _ABSENT), where)
    elif isinstance(stored, list) and isinstance(again, list) and len(stored) == len(again):
        for index, (one, other) in enumerate(zip(stored, again, strict=True)):
            yield from _unequal_values(one, other, f"{place}[{index}]")
    else:
        yield place, stored, again


def _gap(stored: Any, again: Any) -> float:
    if not (isinstance(stored, float) and isinstance(again, float)):
        return math.inf
    if math.isnan(stored) and math.isnan(again):
        return 0.0
    if not (math.isfinite(stored) and math.isfinite(again)):
        return math.inf
    return abs(stored - again) / max(1.0, abs(stored), abs(again))
