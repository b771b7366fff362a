"""Masters ranked by regret. They share the adversary's random numbers, so differences are paired."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from arena.kernels.layout import Array
from arena.study.analysis.statistics import estimate


def setting_of(match: Mapping[str, Any]) -> str:
    """The adversary, with the point of the sweep if there is one."""
    point = ", ".join(f"{axis}={value}" for axis, value in match["point"].items())
    return f"{match['adversary']} ({point})" if point else str(match["adversary"])


def tournament(matches: list[dict[str, Any]], regrets: list[Array]) -> dict[str, Any] | None:
    """A ranking against each adversary, and one on the mean over those that every master could play."""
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
