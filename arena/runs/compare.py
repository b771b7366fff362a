"""Finding the first difference between what was stored and what was made again."""

import math
from collections.abc import Collection, Mapping
from typing import Any

TOLERANCE = 1e-9
"""Relative, and absolute below 1."""


def first_difference(stored: Any, again: Any, tolerance: float, place: str = "") -> str | None:
    if stored == again:
        return None
    if isinstance(stored, dict) and isinstance(again, dict):
        keys = sorted({**again, **stored}, key=lambda key: key == "digest")  # Any other difference says more.
        parts = [
            (stored.get(key, _ABSENT), again.get(key, _ABSENT), f"{place}.{key}" if place else key) for key in keys
        ]
    elif isinstance(stored, list) and isinstance(again, list) and len(stored) == len(again):
        parts = [(*pair, f"{place}[{index}]") for index, pair in enumerate(zip(stored, again, strict=True))]
    else:
        return None if _close(stored, again, tolerance) else f"{place or 'it'} is {stored!r:.80}, not {again!r:.80}"
    return next(filter(None, (first_difference(a, b, tolerance, where) for a, b, where in parts)), None)


def without(content: Mapping[str, Any], keys: Collection[str]) -> dict[str, Any]:
    return {key: part for key, part in content.items() if key not in keys}


class _Absent:
    def __repr__(self) -> str:
        return "absent"


_ABSENT = _Absent()


def _close(stored: Any, again: Any, tolerance: float) -> bool:
    if not (isinstance(stored, float) and isinstance(again, float)):
        return False
    both_missing = math.isnan(stored) and math.isnan(again)
    return both_missing or math.isclose(stored, again, rel_tol=tolerance, abs_tol=tolerance)
