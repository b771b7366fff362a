"""Checking, in a replay, the three files that a combination adds to a run."""

import io
import json
from typing import Any

import polars as pl

from arena.forecasting.products import COMBINER, products
from arena.forecasting.sheet import read_sheet
from arena.scenario.plan import Plan
from arena.store.compare import TOLERANCE, as_stored, first_difference, without
from arena.store.folder import Folder


def false_forecast(folder: Folder, planned: Plan, exact: bool) -> str | None:
    """Return the first thing in those files that does not follow from the records and the stored table."""
    table, combiner = read_sheet(folder), folder.file(COMBINER)
    made = products(folder, planned, table)
    stored_csv, made_csv = folder.forecasts.read(), b"".join(made.csv)
    saved = combiner.read() if combiner.exists() else None
    findings = [without(folder.combination() or {}, ("format", "table")), as_stored(made.findings)]
    combiners = [_combiner(saved), _combiner(made.combiner)]
    if not folder.release.is_current:  # It may have had fewer findings, and another form of combiner.
        findings[1] = without(findings[1], findings[1].keys() - findings[0].keys())
        if "combiner" not in next(folder.records(0)).facts:
            combiners = [None, None]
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


def _cells(content: bytes) -> Any:
    """Read a CSV file's cells, with numbers as numbers, since versions of polars spell some differently."""
    try:
        rows = pl.read_csv(io.BytesIO(content), has_header=False, infer_schema=False).rows()
    except pl.exceptions.PolarsError:
        return "not a table"
    return {"rows": [list(map(_cell, row)) for row in rows]}


def _cell(text: str | None) -> Any:
    """Return a cell as a number if it is one."""
    try:
        return text and float(text)
    except ValueError:
        return text


def _combiner(text: str | bytes | None) -> Any:
    """Read a saved combiner in a form that can be compared."""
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
