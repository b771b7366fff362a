"""Checking, in a replay, the three files that a combination adds to a run."""

import io
import json
from typing import Any

import numpy as np
import polars as pl

from arena.forecasting.combiner import OPEN_ENDED
from arena.forecasting.findings import SINCE_FORMAT_2
from arena.forecasting.products import COMBINER, products
from arena.forecasting.sheet import Sheet, read_sheet
from arena.runs.compare import TOLERANCE, first_difference, without
from arena.runs.folder import Folder
from arena.runs.sealed import as_stored
from arena.study.plan import Plan


def false_forecast(folder: Folder, planned: Plan, exact: bool) -> str | None:
    """The first thing in them that does not follow from the records and the stored table."""
    table, combiner = read_sheet(folder), folder.file(COMBINER)
    made = products(folder, planned, table)
    stored_csv, made_csv = folder.forecasts.read(), b"".join(made.csv)
    saved = combiner.read() if combiner.exists() else None
    findings = [without(folder.combination() or {}, ("format", "table")), as_stored(made.findings)]
    combiners = [_combiner(saved), _combiner(made.combiner)]
    if folder.format == 1:
        findings[1] = without(findings[1], [key for key in SINCE_FORMAT_2 if key not in findings[0]])
        if all(isinstance(each, dict) for each in combiners) and combiners[0].get("format") == 1:
            combiners[1] = _as_format_1(combiners[1], table)
            combiners = _with_horizon(combiners, len(table.outcomes))
    if not exact:  # Several mixes can be equally good, and last digits choose among them.
        for each in findings:
            each["oracles"]["convex"]["weights"] = None
    pairs = {
        folder.forecasts.name: [_cells(stored_csv), _cells(made_csv)] if stored_csv != made_csv else [None, None],
        "combination.json": findings,
        COMBINER: combiners,
    }
    for name, (stored, again) in pairs.items():
        if difference := first_difference(stored, again, TOLERANCE):
            return f"in {name}, {difference}"
    return None


def _as_format_1(combiner: dict[str, Any], table: Sheet) -> dict[str, Any]:
    """It took in no new experts, and kept only the rows after the last outcome."""
    last = np.flatnonzero(~np.isnan(table.outcomes)).max(initial=-1) + 1
    waiting = [each | {"key": table.label(each["round"] - 1)} for each in combiner["waiting"] if each["round"] > last]
    if len(set(table.labels)) < len(table.labels):
        waiting = [each | {"key": each["round"]} for each in waiting]
    return without(combiner, ["scored"]) | {"format": 1, "open": False, "waiting": waiting}


def _with_horizon(part: Any, rounds: int) -> Any:
    """Format 1 told the combiner's master of an endless game, and a state may keep that number without using it."""
    if isinstance(part, dict):
        return {name: _with_horizon(value, rounds) for name, value in part.items()}
    if isinstance(part, list):
        return [_with_horizon(value, rounds) for value in part]
    return rounds if part == OPEN_ENDED else part


def _cells(content: bytes) -> Any:
    """Versions of polars spell some numbers differently."""
    try:
        rows = pl.read_csv(io.BytesIO(content), has_header=False, infer_schema=False).rows()
    except pl.exceptions.PolarsError:
        return "not a table"
    return {"rows": [list(map(_cell, row)) for row in rows]}


def _cell(text: str | None) -> Any:
    try:
        return text and float(text)
    except ValueError:
        return text


def _combiner(text: str | bytes | None) -> Any:
    if text is None:
        return "missing"
    try:
        saved = json.loads(text)
        for entry in saved["waiting"]:
            entry["state"] = saved["state"] if entry["state"] is None else entry["state"]
        if "source" in saved["master"]:  # Its hash also covers the modules that happened to be imported.
            saved["master"]["source"] = None
    except (ValueError, KeyError, TypeError, RecursionError):
        return "not a saved combiner"
    return saved
