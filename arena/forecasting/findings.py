"""How each combination did, beside the experts, their plain average and median, and the oracles."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from arena.forecasting.by_series import across_series, each_level, each_series, named
from arena.forecasting.drawing import drawn, gains
from arena.forecasting.oracles import BestConvex, BestSwitching, best_convex, best_expert, best_switching
from arena.forecasting.scores import Track, mean_of, scores_of
from arena.forecasting.sheet import Sheet
from arena.forecasting.terms import LOSSES, loss_name
from arena.game.losses import RealLoss
from arena.kernels.layout import Array
from arena.report.forecast_tables import series_name
from arena.report.wording import amount


def findings(table: Sheet, loss: RealLoss, tracks: list[Track], weights: list[Array]) -> dict[str, Any]:
    """`weights` has each master's last weights, with a row for each series."""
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
    return {
        "outcome": table.outcome,
        "experts": table.experts,
        "carried": list(table.carried),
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
        "notes": [*table.notes, *_doubts(table), *notes],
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
    issued = table.layout.issued and f"issued {table.carried[table.layout.issued][row]}"
    return ", ".join(filter(None, [series_name(series), table.label(row), issued]))


def _oracles(table: Sheet, loss: RealLoss, losses: Array) -> tuple[dict[str, Any], list[str]]:
    """One expert and one mix serve all series. Only a single series has a sequence, and only a single level a mix."""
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
    if not average["rows"]:
        return "No row has both an outcome and a forecast, so nothing was learned or scored."
    rivals = f"{amount(average['mean_loss'])} for the plain average"
    if expert["rows"] == average["rows"] and expert["mean_loss"] is not None:
        which = "without gaps" if expert["left_out"] else "in hindsight"
        rivals += f" and {amount(expert['mean_loss'])} for the best expert {which}, {expert['name']}"
    return f"{best['master']} has a mean {loss} loss of {amount(best['mean_loss'])}, against {rivals}."


def _in_the_series(across: dict[str, Any]) -> str:
    if across["series"] < 2:
        return ""
    worst = "" if across["worst"] is None else f", and its loss is at worst {across['worst']:.3g} times the average's"
    return f" It is ahead of the average in {across['ahead']:,} of {across['series']:,} series{worst}."


def _rival_with_gaps(experts: dict[str, dict[str, Any]], rows: int) -> str:
    """The oracles leave such experts out, which must not flatter the combination."""
    gapped = {name: each for name, each in experts.items() if 0 < each["rows"] < rows}
    if not gapped:
        return ""
    name, rival = min(gapped.items(), key=lambda item: item[1]["mean_loss"] - item[1]["combination_on_its_rows"])
    losses = f"{amount(rival['mean_loss'])} and the combination {amount(rival['combination_on_its_rows'])}"
    return f" On the {rival['rows']:,} rows that {name} covers, it has {losses}."


def _doubts(table: Sheet) -> Iterator[str]:
    """Numbers that read well but are probably not what was meant."""
    known = table.outcomes[~np.isnan(table.outcomes)]
    zeros = len(known) - len(np.trim_zeros(known, "b"))
    if 0 < zeros < len(known) - 4 and known[:-zeros].all() and abs(known[:-zeros].mean()) > 3 * known[:-zeros].std():
        yield f"The last {zeros} outcome(s) are 0, unlike any before. If they are not known yet, leave them blank."
    misses = (abs(column - table.outcomes) for column in table.advice.T)
    errors = np.array([np.nan if np.isnan(each).all() else np.nanmedian(each) for each in misses])
    if len(known) >= 5 and np.isfinite(errors).sum() > 1:
        for i in np.flatnonzero((errors > 10 * np.nanmin(errors)) & (errors > abs(np.median(known)) / 2)):
            yield f"Column '{table.experts[i]}' is far from the outcome. If it is no forecast, omit it with --use."
