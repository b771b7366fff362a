"""How each combination did, beside the experts, their plain average and the oracles."""

from typing import Any, NamedTuple

import numpy as np

from arena.forecasting.combiner import Combiner
from arena.forecasting.oracles import best_convex, best_expert, best_switching
from arena.forecasting.terms import LOSSES, loss_name
from arena.game.losses import RealLoss
from arena.kernels.layout import Array
from arena.readers.forecasts import Forecasts
from arena.report.forecast_figures import thinned
from arena.report.wording import amount


class Track(NamedTuple):
    master: str
    forecasts: Array
    weights: Array
    combiner: Combiner


def findings(table: Forecasts, loss: RealLoss, tracks: list[Track], switches: int) -> dict[str, Any]:
    losses, awake = loss(table.advice, table.outcomes[:, None]), ~np.isnan(table.advice)
    average = np.nansum(table.advice, axis=1) / np.where(awake.any(axis=1), awake.sum(axis=1), np.nan)
    oracles, notes = _oracles(table, loss, losses, switches)
    results = [
        {
            "master": track.master,
            **_mean(loss(track.forecasts, table.outcomes)),
            "weights": track.combiner.weights,
        }
        for track in tracks
    ]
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
        "expert_losses": {name: _mean(losses[:, i]) for i, name in enumerate(table.experts)},
        "oracles": oracles,
        "notes": [*table.notes, *notes],
        "conclusion": _conclusion(results, baseline, oracles["expert"], loss),
        "ahead": [
            {"label": table.labels[row], "forecasts": [track.forecasts[row] for track in tracks]}
            for row in np.flatnonzero(np.isnan(table.outcomes))[-20:]
        ],
        "drawn": _drawn(table, tracks),
    }


def _mean(losses: Array) -> dict[str, Any]:
    scored = losses[~np.isnan(losses)]
    return {"mean_loss": float(scored.mean()) if scored.size else None, "rows": len(scored)}


def _oracles(table: Forecasts, loss: RealLoss, losses: Array, switches: int) -> tuple[dict[str, Any], list[str]]:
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


def _conclusion(results: list[dict[str, Any]], average: dict[str, Any], expert: dict[str, Any], loss: RealLoss) -> str:
    if not average["rows"]:
        return "No row has both an outcome and a forecast, so nothing was learned or scored."
    best = min(results, key=lambda result: result["mean_loss"])
    rivals = f"{amount(average['mean_loss'])} for the plain average"
    if expert["rows"] == average["rows"] and expert["mean_loss"] is not None:
        which = "without gaps" if expert["left_out"] else "in hindsight"
        rivals += f" and {amount(expert['mean_loss'])} for the best expert {which}, {expert['name']}"
    return f"{best['master']} has a mean {loss_name(loss)} loss of {amount(best['mean_loss'])}, against {rivals}."


def _drawn(table: Forecasts, tracks: list[Track]) -> dict[str, Any]:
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
