"""How each combination did, beside the experts, their plain average and median, and the oracles."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from arena.core.losses import RealLoss
from arena.forecasting.inputs import LOSSES, loss_name
from arena.forecasting.oracles import BestConvex, BestSwitching, best_convex, best_expert, best_switching
from arena.forecasting.reading.roles import described
from arena.forecasting.reading.table import first_rows
from arena.forecasting.scores import Scores, Track, mean_of, means_by, plain, scores_of
from arena.forecasting.sheet import Sheet
from arena.kernels.layout import Array
from arena.report.forecasts import series_name, thinned
from arena.report.wording import amount

Entry = dict[str, Any]
MOST_NAMED = 10


def findings(table: Sheet, loss: RealLoss, tracks: list[Track], weights: list[Array]) -> dict[str, Any]:
    """Return the content of combination.json. `weights` has each master's last weights, with a row for each series."""
    scores, name = scores_of(table, loss, tracks), loss_name(loss) if table.levels is None else "pinball"
    oracles, notes = _oracles(table, loss, scores.experts)
    results = [
        {"master": track.master, **mean_of(lost), "weights": named(table, last.mean(axis=0))}
        for track, lost, last in zip(tracks, scores.masters, weights, strict=True)
    ]
    best = min(range(len(tracks)), key=lambda index: results[index]["mean_loss"] or 0)
    covered = dict(zip(table.experts, ~np.isnan(scores.experts.T), strict=True))
    experts = {
        expert: mean_of(losses)
        | {"combination_on_its_rows": mean_of(scores.masters[best][covered[expert]])["mean_loss"]}
        for expert, losses in zip(table.experts, scores.experts.T, strict=True)
    }
    average, across = mean_of(scores.average), across_series(table, scores, tracks)
    series = each_series(table, scores, weights)
    rounds_aside = np.max([track.rounds_aside for track in tracks], axis=0).astype(int).tolist()
    aside = {expert: rows for expert, rows in zip(table.experts, rounds_aside, strict=True) if rows}
    return {
        "outcome": table.outcome,
        "experts": table.experts,
        "carried": list(table.carried),
        "roles": described(table),
        "set_aside": aside,
        "knew": table.knew,
        "loss": name,
        "rows": len(table.outcomes),
        "scored_rows": average["rows"],
        "results": results,
        "average": average,
        "median": mean_of(scores.median),
        "expert_losses": experts,
        "average_on_rows_of": {
            "experts": {expert: mean_of(scores.average[rows])["mean_loss"] for expert, rows in covered.items()},
            "all": mean_of(scores.average[np.all([*covered.values()], axis=0)])["mean_loss"],
        },
        "oracles": oracles,
        "series": series,
        "across_series": across,
        "levels": each_level(table, scores, tracks),
        "notes": [*table.notes, *_doubts(table, aside), *notes],
        "conclusion": _conclusion(results[best], average, oracles["expert"], name)
        + _in_the_series(across[best])
        + _rival_with_gaps(experts, average["rows"]),
        "ahead": [
            {
                "label": _row_name(table, series[table.series[row]], row),
                "forecasts": [track.forecasts[row] for track in tracks],
            }
            for row in np.flatnonzero(np.isnan(table.outcomes))[-20:]
        ],
        "drawn": drawn(table, tracks, scores),
        "gains": gains(table, scores),
    }


def _row_name(table: Sheet, series: dict[str, Any], row: int) -> str:
    """Name a row by its series, its date and its issue."""
    issued = table.roles.made and f"issued {table.carried[table.roles.made][row]}"
    return ", ".join(filter(None, [series_name(series), table.label(row), issued]))


def _oracles(table: Sheet, loss: RealLoss, losses: Array) -> tuple[dict[str, Any], list[str]]:
    """Return the oracles, and notes on them. Only a single series has a sequence, and only a single level a mix."""
    sequence, convex = BestSwitching(0), BestConvex(0)
    if table.series_count == 1:
        sequence = best_switching(losses[table.schedule.rows], table.options["switches"])
    expert, rows, notes = best_expert(losses), slice(None), []
    complete = ~np.isnan(losses).any(axis=1)
    if expert.mean_loss is None and complete.any():
        rows, expert = complete, best_expert(losses[complete])  # type: ignore[assignment]
        notes.append(f"All experts have gaps. The best one and the best mix cover the {expert.rows:,} complete rows.")
    elif expert.left_out and expert.mean_loss is not None:
        absent = ", ".join(table.experts[i] for i in expert.left_out)
        notes.append(f"The best expert and the best fixed mix leave out the experts with gaps: {absent}.")
    if table.levels is None or np.ptp(table.levels) == 0:
        convex = best_convex(table.advice[rows], table.outcomes[rows], LOSSES[type(loss)], getattr(loss, "q", 0.5))
    oracles: dict[str, Any] = {
        name: {"mean_loss": oracle.mean_loss, "rows": oracle.rows, "reason": oracle.reason}
        for name, oracle in (("expert", expert), ("convex", convex), ("switching", sequence))
    }
    oracles["expert"]["left_out"] = [table.experts[i] for i in expert.left_out]
    oracles["expert"]["name"] = None if expert.expert is None else table.experts[expert.expert]
    oracles["convex"]["weights"] = (
        None if convex.weights is None else dict(zip(table.experts, convex.weights.tolist(), strict=True))
    )
    stretches = []
    if sequence.path is not None:
        starts = (int((sequence.path >= 0).argmax()), *sequence.switch_rows)
        stretches = [
            {"from": table.label(table.schedule.rows[row]), "expert": table.experts[sequence.path[row]]}
            for row in starts
        ]
    dates = [table.label(table.schedule.rows[row]) for row in sequence.switch_rows]
    oracles["switching"] |= {"mean_losses": sequence.mean_losses, "switches": dates, "stretches": stretches}
    return oracles, [*notes, *dict.fromkeys(filter(None, (oracle["reason"] for oracle in oracles.values())))]


def _conclusion(best: dict[str, Any], average: dict[str, Any], expert: dict[str, Any], loss: str) -> str:
    """Say how the best master did beside the average and the best expert."""
    if not average["rows"]:
        return "No row has both an outcome and a forecast, so nothing was learned or scored."
    rivals = f"{amount(average['mean_loss'])} for the plain average"
    if expert["rows"] == average["rows"] and expert["mean_loss"] is not None:
        which = "without gaps" if expert["left_out"] else "in hindsight"
        rivals += f" and {amount(expert['mean_loss'])} for the best expert {which}, {expert['name']}"
    return f"{best['master']} has a mean {loss} loss of {amount(best['mean_loss'])}, against {rivals}."


def _in_the_series(across: dict[str, Any]) -> str:
    """Say in how many series the master was ahead, if there are several."""
    if across["series"] < 2:
        return ""
    worst = "" if across["worst"] is None else f", and its loss is at worst {across['worst']:.3g} times the average's"
    return f" It is ahead of the average in {across['ahead']:,} of {across['series']:,} series{worst}."


def _rival_with_gaps(experts: dict[str, dict[str, Any]], rows: int) -> str:
    """Compare with the best expert that has gaps. The oracles leave those out, which must not flatter the master."""
    gapped = {name: each for name, each in experts.items() if 0 < each["rows"] < rows}
    if not gapped:
        return ""
    name, rival = min(gapped.items(), key=lambda item: item[1]["mean_loss"] - item[1]["combination_on_its_rows"])
    losses = f"{amount(rival['mean_loss'])} and the combination {amount(rival['combination_on_its_rows'])}"
    return f" On the {rival['rows']:,} rows that {name} covers, it has {losses}."


def _doubts(table: Sheet, aside: dict[str, int]) -> Iterator[str]:
    """Yield notes on numbers that read well but are probably not what was meant."""
    if aside:
        worst = sorted(aside, key=aside.__getitem__, reverse=True)[:MOST_NAMED]
        listed = ", ".join(f"'{name}' in {aside[name]:,} row{'s' * (aside[name] > 1)}" for name in worst)
        advice = "If one is no forecast, --exclude it, since it had weight until then."
        yield f"Experts were set aside while their losses were far above the others': {listed}. {advice}"
    known = table.outcomes[table.schedule.rows if table.series_count == 1 else slice(None)]
    known = known[~np.isnan(known)]
    zeros = len(known) - len(np.trim_zeros(known, "b"))
    if 0 < zeros < len(known) - 4 and known[:-zeros].all() and abs(known[:-zeros].mean()) > 3 * known[:-zeros].std():
        yield f"The last {zeros} outcome(s) are 0, unlike any before. If they are not known yet, leave them blank."
    misses = (abs(column - table.outcomes) for column in table.advice.T)
    errors = np.array([np.nan if np.isnan(each).all() else np.nanmedian(each) for each in misses])
    if len(known) >= 5 and np.isfinite(errors).sum() > 1:
        for i in np.flatnonzero((errors > 10 * np.nanmin(errors)) & (errors > abs(np.median(known)) / 2)):
            if 2 * aside.get(table.experts[i], 0) < len(known):
                yield f"Column '{table.experts[i]}' is far from the outcome. If it is no forecast, omit it with --use."


def each_series(table: Sheet, scores: Scores, weights: list[Array]) -> list[Entry]:
    """Return each series' losses and weights, and its best expert among those that cover all its scored rows."""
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
    """Return the weights by the experts' names, or nothing for a master that gives none."""
    values = weights.tolist()
    return dict(zip(table.experts, values, strict=True)) if values[0] == values[0] else {}


def ratios(table: Sheet, losses: Array, scores: Scores) -> Array:
    """Return each series' mean loss over its plain average's: 1 where both are 0, NaN where nothing is scored."""
    own, average = (means_by(table.series, each, table.series_count) for each in (losses, scores.average))
    with np.errstate(all="ignore"):
        return np.where(own == average, 1.0, own / average)


def across_series(table: Sheet, scores: Scores, tracks: list[Track]) -> list[Entry]:
    """Sum up the ratios to the plain average for each master and then the median. Each series counts once."""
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
    """Return the losses at each level, and as `below` the share of the outcomes that were at most the forecast."""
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
    """Return the losses of the average, the median and the masters."""
    return [scores.average, scores.median, *scores.masters]


def drawn(table: Sheet, tracks: list[Track], scores: Scores) -> dict[str, Any]:
    """Return the numbers for the figures, by date. Of several series, the forecasts are those of the worst."""
    when, firsts = table.schedule.when, first_rows(table.schedule.when)
    worst = int(np.nan_to_num(ratios(table, scores.masters[0], scores), nan=-1).argmax())
    shown, dates = table.series == worst, len(firsts)

    def in_time(values: Array, rows: Any = slice(None)) -> Array:
        """Return the mean at each date, thinned for drawing."""
        return thinned(means_by(when[rows], values[rows], dates))

    ticks = np.unique(np.linspace(0, dates - 1, 4).round().astype(int)).tolist() if table.roles.dated else []
    return {
        "x_label": table.roles.dated or "row",
        "ticks": [(place + 1, table.label(firsts[place])[:19]) for place in ticks],
        "rows": thinned(np.arange(1.0, dates + 1)).tolist(),
        "outcomes": in_time(table.outcomes, shown).tolist(),
        "forecasts": [in_time(track.forecasts, shown).tolist() for track in tracks],
        "weights": [np.column_stack([*map(in_time, track.weights.T)]).round(5).tolist() for track in tracks],
        **({"series": worst} if table.series_count > 1 else {}),
        **({"has_horizons": True} if np.bincount(when[shown]).max() > 1 else {}),
    }


def gains(table: Sheet, scores: Scores) -> dict[str, Any]:
    """Return, for each master and then the median, the plain average's loss less its own, summed up to each date.

    `shares` counts each series' gain as a share of its own average's total loss, and takes the mean over the series.
    """
    totals = np.bincount(table.series, np.nan_to_num(scores.average), table.series_count)
    scales = np.where(totals > 0, totals, np.inf)[table.series] * max(1, (totals > 0).sum())
    steps = [np.nan_to_num(scores.average - losses) for losses in (*scores.masters, scores.median)]

    def summed(values: Array) -> list[float]:
        """Return the running total by date, thinned for drawing."""
        return list(thinned(np.bincount(table.schedule.when, values).cumsum()).tolist())

    with np.errstate(over="ignore", invalid="ignore"):
        return {"totals": [*map(summed, steps)], "shares": [summed(each / scales) for each in steps]}
