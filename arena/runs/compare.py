"""Finding the first difference between what was logged and what was played again."""

import math
from typing import Any

TOLERANCE = 1e-9
"""Relative, and absolute below 1. It applies only where the platform or the versions differ."""


def first_difference(logged: Any, replayed: Any, tolerance: float, place: str = "") -> str | None:
    if isinstance(logged, dict) and isinstance(replayed, dict):
        keys = [key for key in {**replayed, **logged} if not (tolerance and key == "digest")]
        parts = [(logged.get(key), replayed.get(key), f"{place}.{key}" if place else key) for key in keys]
        parts.sort(key=lambda part: part[2] == "digest")  # Any other difference says more.
    elif isinstance(logged, list) and isinstance(replayed, list) and len(logged) == len(replayed):
        parts = [(*pair, f"{place}[{index}]") for index, pair in enumerate(zip(logged, replayed, strict=True))]
    else:
        return None if _same(logged, replayed, tolerance) else f"{place} is {logged!r:.80}, not {replayed!r:.80}"
    return next(filter(None, (first_difference(a, b, tolerance, where) for a, b, where in parts)), None)


def _same(logged: Any, replayed: Any, tolerance: float) -> bool:
    if isinstance(logged, float) and isinstance(replayed, float):
        both_missing = math.isnan(logged) and math.isnan(replayed)
        return both_missing or math.isclose(logged, replayed, rel_tol=tolerance, abs_tol=tolerance)
    return bool(logged == replayed)
