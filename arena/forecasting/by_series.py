"""How the combinations did in each series and at each level, so that a large series does not hide the rest."""

from typing import Any

import numpy as np

from arena.forecasting.scores import Scores, Track, means_by, plain
from arena.forecasting.sheet import Sheet
from arena.kernels.layout import Array

Entry = dict[str, Any]


def each_series(table: Sheet, scores: Scores, weights: list[Array]) -> list[Entry]:
    """A series' best expert is the best of those that cover all its scored rows."""
    series, count = table.series, table.series_count
    is_scored = ~np.isnan(scores.average)
    rows = np.bincount(series, is_scored, count)
    experts = np.full((count, len(table.experts)), np.inf)
    for number, losses in enumerate(scores.experts.T):
        totals = np.bincount(series, np.where(is_scored, losses, 0), count)
        covers = ~np.isnan(totals) & (rows > 0)
        experts[covers, number] = totals[covers] / rows[covers]
    best, least = experts.argmin(axis=1).tolist(), experts.min(axis=1).tolist()
    average, median, *masters = (plain(means_by(series, each, count)) for each in _rivals(scores))
    return [
        {
            "key": {name: values[i] for name, values in table.schedule.names.items()},
            "rows": int(rows[i]),
            "results": [
                {"mean_loss": losses[i], "weights": named(table, own[i])}
                for losses, own in zip(masters, weights, strict=True)
            ],
            "average": average[i],
            "median": median[i],
            "best_expert": {"name": table.experts[best[i]], "mean_loss": least[i]} if least[i] < np.inf else None,
        }
        for i in range(count)
    ]


def named(table: Sheet, weights: Array) -> dict[str, float]:
    """Empty for a master that gives no weights."""
    values = weights.tolist()
    return dict(zip(table.experts, values, strict=True)) if values[0] == values[0] else {}


def ratios(table: Sheet, losses: Array, scores: Scores) -> Array:
    """Each series' mean loss over that of its plain average: 1 where both are 0, and NaN where nothing is scored."""
    own, average = (means_by(table.series, each, table.series_count) for each in (losses, scores.average))
    with np.errstate(all="ignore"):
        return np.where(own == average, 1.0, own / average)


def across_series(table: Sheet, scores: Scores, tracks: list[Track]) -> list[Entry]:
    """For each master and then the median: the ratios to the plain average, with each series counting once."""
    found = []
    for name, losses in zip(
        [*(track.master for track in tracks), "median"], [*scores.masters, scores.median], strict=True
    ):
        each = ratios(table, losses, scores)
        each = each[~np.isnan(each)]
        usable = each[(each > 0) & (each < np.inf)]
        found.append(
            {
                "forecast": name,
                "series": len(each),
                "ahead": int((each < 1 - 1e-9).sum()),
                "geometric_mean": float(np.exp(np.log(usable).mean())) if usable.size else None,
                "worst": float(each.max()) if each.size and each.max() < np.inf else None,
            }
        )
    return found


def each_level(table: Sheet, scores: Scores, tracks: list[Track]) -> list[Entry]:
    """`below` is the share of the outcomes that were at most the forecast."""
    if table.levels is None:
        return []
    levels, groups = np.unique(table.levels, return_inverse=True)
    average, median, *masters = (plain(means_by(groups, each, len(levels))) for each in _rivals(scores))
    hits = (np.where(np.isnan(scores.average), np.nan, table.outcomes <= track.forecasts) for track in tracks)
    below = [plain(means_by(groups, each, len(levels))) for each in hits]
    return [
        {
            "level": level,
            "results": [{"mean_loss": lost[i], "below": share[i]} for lost, share in zip(masters, below, strict=True)],
            "average": average[i],
            "median": median[i],
        }
        for i, level in enumerate(levels.tolist())
    ]


def _rivals(scores: Scores) -> list[Array]:
    return [scores.average, scores.median, *scores.masters]
