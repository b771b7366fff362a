"""The results table and the summary: written from the blocks' records, and checked against them."""

import io
from typing import TYPE_CHECKING, Any

import numpy as np

from arena.errors import InputError
from arena.results.merging import Rows
from arena.results.summary import summarise
from arena.running import earlier_runs
from arena.running.manifest import names_of
from arena.scenario.plan import Plan
from arena.store.compare import TOLERANCE, as_stored, first_difference, without
from arena.store.folder import Folder

if TYPE_CHECKING:
    import polars as pl

MIXED = (
    "The blocks were played on more than one type of processor. Their last digits can differ, so the run's digest "
    "need not be that of a run made on any one of them."
)


def write_conclusions(planned: Plan, folder: Folder) -> None:
    """Write the results table and then the summary, from the records of a run whose blocks are all finished."""
    summary, rows = _conclusions(planned, folder)
    _write_table(folder, summary, rows)
    folder.write_summary(summary)


def rebuild_table(folder: Folder) -> None:
    """Write the results table of another release's run again. Its verdicts stay as they are."""
    _write_table(folder, folder.summary(), earlier_runs.rows_of(folder))
    folder.renew_summary()


def _write_table(folder: Folder, summary: dict[str, Any], rows: list[Rows]) -> None:
    file = io.BytesIO()
    _table(summary["matches"], rows).write_parquet(file)
    folder.results.write(file.getvalue())


def false_name(planned: Plan, folder: Folder) -> str | None:
    """Describe the first match that the manifest or the summary names otherwise than the scenario does, if any."""
    names = as_stored([names_of(*pair) for pair in zip(planned.matches, planned.points, strict=True)])
    for file, content in (("manifest.json", folder.manifest), ("summary.json", folder.summary())):
        stated = [{key: match.get(key) for key in names[0]} for match in content["matches"]]
        if difference := first_difference(stated, names, 0.0, "matches"):
            return f"in {file}, {difference}"
    return None


def false_conclusion(planned: Plan, folder: Folder) -> str | None:
    """Describe the first stored conclusion that does not follow from the records, if there is one."""
    stored = folder.summary()
    if folder.release.is_current:
        summary, rows = _conclusions(planned, folder)
        difference = first_difference(without(stored, ("format", "results")), as_stored(summary), TOLERANCE)
    else:
        summary, rows = stored, earlier_runs.rows_of(folder)
        difference = earlier_runs.summary_difference(folder, rows)
    if difference:
        return f"in summary.json, {difference}"
    table = _table(summary["matches"], rows)
    if difference := _table_difference(read_table(folder, folder.results.read(), len(table)), table):
        return f"in {folder.results.name}, {difference}"
    return None


def read_table(folder: Folder, content: bytes, rows: int) -> "pl.DataFrame":
    """Read a results table that should have so many rows.

    A few bytes of Parquet can stand for any number of rows, so at most one more than is due is read.
    """
    import polars as pl

    try:
        return pl.read_parquet(content, n_rows=rows + 1)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise InputError(f"{folder.results.path} is damaged. Repair it with: arena resume {folder.path}") from None


def _conclusions(planned: Plan, folder: Folder) -> tuple[dict[str, Any], list[Rows]]:
    """Work out the summary, and each match's columns of the results table."""
    summary, rows = summarise(planned, folder)
    processors = {record.facts["processor"] for record in map(folder.record, folder.blocks()) if record}
    if len(processors) > 1:
        for match in summary["matches"]:
            match["notes"].append(MIXED)
    return summary, rows


def _table(matches: list[dict[str, Any]], rows: list[Rows]) -> "pl.DataFrame":
    """Return the results table, with a row for each match and replica."""
    import polars as pl

    replicas = len(rows[0]["actual_loss"])
    names = pl.DataFrame(
        [{"master": m["master"], "adversary": m["adversary"], **m["point"]} for m in matches],
        infer_schema_length=None,
    )
    match = np.repeat(np.arange(len(matches)), replicas)
    columns = dict.fromkeys(column for row in rows for column in row)
    missing = np.full(replicas, np.nan)
    numbers = {column: np.concatenate([row.get(column, missing) for row in rows]) for column in columns}
    numbers = {"replica": np.tile(np.arange(replicas), len(matches))} | numbers
    table = pl.DataFrame({"match": match}).hstack(names[match]).hstack(pl.DataFrame(numbers, nan_to_null=True))
    return table.with_columns(pl.col("best_expert").cast(pl.Int64))


def _table_difference(stored: "pl.DataFrame", again: "pl.DataFrame") -> str | None:
    if difference := first_difference(stored.columns, again.columns, 0.0, "columns"):
        return difference
    for name in again.columns:
        if stored[name].equals(again[name], check_dtypes=True):
            continue
        if difference := first_difference(stored[name].to_list(), again[name].to_list(), TOLERANCE, name):
            return difference
    return None
