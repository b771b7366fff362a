"""How each combination did, beside the experts, their plain average and the oracles."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from arena.forecasting.oracles import best_convex, best_expert, best_switching
from arena.forecasting.sheet import Sheet
from arena.forecasting.terms import LOSSES, loss_name
from arena.game.losses import RealLoss
from arena.kernels.layout import Array
from arena.report.forecast_figures import thinned
from arena.report.wording import amount


class Track(NamedTuple):
    master: str
    forecasts: Array
    weights: Array


def findings(table: Sheet, loss: RealLoss, tracks: list[Track], weights: list[dict[str, float]]) -> dict[str, Any]:
    losses, awake = loss(table.advice, table.outcomes[:, None]), ~np.isnan(table.advice)
    average = np.nansum(table.advice, axis=1) / np.where(awake.any(axis=1), awake.sum(axis=1), np.nan)
    oracles, notes = _oracles(table, loss, losses, table.switches)
    own = [loss(track.forecasts, table.outcomes) for track in tracks]
    results = [
        {"master": track.master, **_mean(lost), "weights": final}
        for track, lost, final in zip(tracks, own, weights, strict=True)
    ]
    best = min(range(len(tracks)), key=lambda index: results[index]["mean_loss"] or 0)
    experts = {
        name: _mean(losses[:, i]) | {"combination_on_its_rows": _mean(own[best][awake[:, i]])["mean_loss"]}
        for i, name in enumerate(table.experts)
    }
    baseline = _mean(loss(average, table.outcomes))
    return {
        "outcome": table.outcome,
        "experts": table.experts,
        "carried": list(table.carried),
        "loss": loss_name(loss),
        "rows": len(table.outcomes),
        "scored_rows": baseline["rows"],
        "results": results,
        "average": baseline,
        "expert_losses": experts,
        "oracles": oracles,
        "notes": [*table.notes, *_doubts(table), *notes],
        "conclusion": _conclusion(results[best], baseline, oracles["expert"], loss)
        + _rival_with_gaps(experts, baseline["rows"]),
        "ahead": [
            {"label": table.labels[row], "forecasts": [track.forecasts[row] for track in tracks]}
            for row in np.flatnonzero(np.isnan(table.outcomes))[-20:]
        ],
        "drawn": _drawn(table, tracks),
    }


def _mean(losses: Array) -> dict[str, Any]:
    scored = losses[~np.isnan(losses)]
    return {"mean_loss": float(scored.mean()) if scored.size else None, "rows": len(scored)}


def _oracles(table: Sheet, loss: RealLoss, losses: Array, switches: int) -> tuple[dict[str, Any], list[str]]:
    sequence, expert, rows, notes = best_switching(losses, switches), best_expert(losses), slice(None), []
    complete = ~np.isnan(losses).any(axis=1)
    if expert.mean_loss is None and complete.any():
        rows, expert = complete, best_expert(losses[complete])  # type: ignore[assignment]
        notes.append(f"All experts have gaps. The best one and the best mix cover the {expert.rows:,} complete rows.")
    elif expert.left_out and expert.mean_loss is not None:
        absent = ", ".join(table.experts[i] for i in expert.left_out)
        notes.append(f"The best expert and the best fixed mix leave out the experts with gaps: {absent}.")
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
        stretches = [{"from": table.labels[row], "expert": table.experts[sequence.path[row]]} for row in starts]
    dates = [table.labels[row] for row in sequence.switch_rows]
    oracles["switching"] |= {"mean_losses": sequence.mean_losses, "switches": dates, "stretches": stretches}
    return oracles, [*notes, *dict.fromkeys(filter(None, (oracle["reason"] for oracle in oracles.values())))]


def _conclusion(best: dict[str, Any], average: dict[str, Any], expert: dict[str, Any], loss: RealLoss) -> str:
    if not average["rows"]:
        return "No row has both an outcome and a forecast, so nothing was learned or scored."
    rivals = f"{amount(average['mean_loss'])} for the plain average"
    if expert["rows"] == average["rows"] and expert["mean_loss"] is not None:
        which = "without gaps" if expert["left_out"] else "in hindsight"
        rivals += f" and {amount(expert['mean_loss'])} for the best expert {which}, {expert['name']}"
    return f"{best['master']} has a mean {loss_name(loss)} loss of {amount(best['mean_loss'])}, against {rivals}."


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
    errors = np.ma.median(np.ma.masked_invalid(abs(table.advice - table.outcomes[:, None])), axis=0).filled(np.nan)
    if len(known) >= 5 and np.isfinite(errors).sum() > 1:
        for i in np.flatnonzero((errors > 10 * np.nanmin(errors)) & (errors > abs(np.median(known)) / 2)):
            yield f"Column '{table.experts[i]}' is far from the outcome. If it is no forecast, omit it with --use."


def _drawn(table: Sheet, tracks: list[Track]) -> dict[str, Any]:
    rows = len(table.outcomes)
    ticks = np.unique(np.linspace(0, rows - 1, 4).round().astype(int)).tolist() if table.date else []
    return {
        "x_label": table.date or "row",
        "ticks": [(row + 1, table.labels[row][:19]) for row in ticks],
        "rows": thinned(np.arange(1.0, rows + 1)).tolist(),
        "outcomes": thinned(table.outcomes).tolist(),
        "forecasts": [thinned(track.forecasts).tolist() for track in tracks],
        "weights": [thinned(track.weights).round(5).tolist() for track in tracks],
    }
