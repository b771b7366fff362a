"""Comparing matches: masters ranked by regret, and how fast regret grows along a sweep.

Masters share the adversary's random numbers, so their differences are paired. Growth is the slope of the log of the
mean regret on the log of the swept value. Its 95% interval joins two errors: that of sampling, by the delta method on
the paired replicas, and from three points on the misfit of the straight line.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import stdtrit

from arena.kernels.layout import Array
from arena.scoring.statistics import estimate


def point_of(match: Mapping[str, Any]) -> str:
    """Return a match's point of the sweep as text, such as "rounds=100, delay=2"."""
    return ", ".join(f"{axis}={value}" for axis, value in match["point"].items())


def setting_of(match: Mapping[str, Any]) -> str:
    """Return a match's adversary, with the point of the sweep if there is one."""
    return f"{match['adversary']} ({point_of(match)})" if match["point"] else str(match["adversary"])


def tournament(matches: list[dict[str, Any]], regrets: list[Array]) -> dict[str, Any] | None:
    """Rank the masters against each adversary, and on the mean over those that every master could play."""
    masters = list(dict.fromkeys(match["master"] for match in matches))
    if len(masters) < 2:
        return None
    settings: dict[str, dict[str, Array]] = {}
    for match, regret in zip(matches, regrets, strict=True):
        settings.setdefault(setting_of(match), {})[match["master"]] = regret
    common = [name for name, entrants in settings.items() if len(entrants) == len(masters)]
    with np.errstate(invalid="ignore"):
        means = {m: sum(settings[name][m] for name in common) / len(common) for m in masters} if common else {}
        return {
            "overall": _ranking(means),
            "overall_covers": common,
            "by_adversary": {name: _ranking(entrants) for name, entrants in settings.items()},
        }


def _ranking(regrets: dict[str, Any]) -> list[dict[str, Any]]:
    order = sorted(regrets, key=lambda master: np.nan_to_num(regrets[master].mean(), nan=np.inf))

    def behind(master: str, rival: str) -> dict[str, Any]:
        return estimate(regrets[master] - regrets[rival])

    return [
        {
            "rank": rank + 1,
            "master": master,
            "regret": estimate(regrets[master]),
            "behind_first": behind(master, order[0]) if rank else None,
            "behind_previous": behind(master, order[rank - 1]) if rank else None,
        }
        for rank, master in enumerate(order)
    ]


def growth_exponents(matches: list[dict[str, Any]], regrets: list[Array], metric: str) -> list[dict[str, Any]]:
    """Return a fit for each line of matches that differ only on one numeric axis of the sweep."""
    lines: dict[tuple[Any, ...], dict[float, Array]] = {}
    for match, regret in zip(matches, regrets, strict=True):
        for axis, value in match["point"].items():
            if isinstance(value, int | float) and not isinstance(value, bool) and value > 0:
                others = tuple(item for item in match["point"].items() if item[0] != axis)
                lines.setdefault((match["master"], match["adversary"], axis, others), {})[value] = regret
    return [
        {"master": master, "adversary": adversary, "metric": metric, "axis": axis, "point": dict(others), **fit(line)}
        for (master, adversary, axis, others), line in lines.items()
        if len(line) > 1
    ]


def fit(regrets: dict[float, Array]) -> dict[str, Any]:
    """Return the exponent of the mean regret in the swept value, with its 95% interval.

    >>> round(fit({t: np.full(2, 3 * t**0.5) for t in (10, 100, 1000)})["exponent"], 9)
    0.5
    """
    samples = np.array(list(regrets.values()))
    if not (np.isfinite(samples).all() and (samples.mean(axis=1) > 0).all()):
        return {"exponent": None, "low": None, "high": None, "reason": "the mean is not always positive"}
    points, replicas = samples.shape
    x, y = np.log(list(regrets)), np.log(samples.mean(axis=1))
    x, y = x - x.mean(), y - y.mean()
    leverage = x / (x @ x)
    slope = float(leverage @ y)
    squared = 0.0
    if replicas > 1:
        influence = leverage @ (samples / samples.mean(axis=1, keepdims=True))
        squared += stdtrit(replicas - 1, 0.975) ** 2 * influence.var(ddof=1) / replicas
    if points > 2:
        squared += stdtrit(points - 2, 0.975) ** 2 * ((y - slope * x) ** 2).sum() / (points - 2) / (x @ x)
    if replicas == 1 and points == 2:
        return {"exponent": slope, "low": None, "high": None, "reason": None}
    margin = math.sqrt(squared)
    return {"exponent": slope, "low": slope - margin, "high": slope + margin, "reason": None}
