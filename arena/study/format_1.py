"""What can be checked in a run of format 1, whose verdicts and records were made by older rules.

Today's rules may withhold an expected loss that those gave, or give one that they withheld.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import xxhash

from arena.runs.compare import TOLERANCE, first_difference, without
from arena.runs.folder import Folder
from arena.runs.record import Record
from arena.runs.sealed import as_stored
from arena.study.analysis.merging import COLUMNS, Rows

NOTE = (
    "This run has format 1, so its verdicts were made by older rules. They were not judged again: those on sure "
    "bounds were compared with the stored findings, and the others, the limits and the rankings with nothing."
)
EXPECTED = ("expected_regret", "expected_loss", "variance")
Entry = dict[str, Any]


def comparable_lines(stored: Entry, again: Entry) -> tuple[Entry, Entry]:
    if stored.get("expected_loss") is not None and again["expected_loss"] is not None:
        return stored, again
    return _without_expected_loss(stored), _without_expected_loss(again)


def _without_expected_loss(line: Entry) -> Entry:
    traced = [without(entry, EXPECTED) for entry in line["traced"]]
    return without(line, EXPECTED) | {"traced": traced}


def comparable_records(stored: Entry, again: Entry) -> tuple[Entry, Entry]:
    withheld = any(all(map(math.isnan, side["expected_loss"])) for side in (stored, again))
    keys = [key for key in ("digest", "events", *COLUMNS) if key != "allowed" and not (withheld and key in EXPECTED)]
    return {key: stored[key] for key in keys}, {key: again[key] for key in keys}


def rows_of(folder: Folder) -> list[Rows]:
    return [_columns(_records(folder, match)) for match in range(len(folder.manifest["matches"]))]


def summary_difference(folder: Folder, summary: Entry) -> str | None:
    digest = xxhash.xxh3_128()
    for index, match in enumerate(summary["matches"]):
        records = _records(folder, index)
        digest.update(_digest(records))
        if difference := first_difference(*_comparable_match(match, records), TOLERANCE, f"matches[{index}]"):
            return difference
    return first_difference(summary["digest"], digest.hexdigest(), 0.0, "digest")


def _comparable_match(match: Entry, records: list[Record]) -> tuple[Entry, Entry]:
    rows, regrets = _columns(records), ("expected_regret", "actual_regret")
    with np.errstate(all="ignore"):
        derived = as_stored({key: float(rows[key].mean()) for key in regrets})
    stated = {key: match[key] and match[key]["mean"] for key in regrets}
    findings = list(zip(*(record.facts["bounds"] for record in records), strict=True))
    stated["bounds"], derived["bounds"] = len(match["bounds"]), len(findings)
    for index, (bound, found) in enumerate(zip(match["bounds"], findings, strict=False)):
        # A finding tells a sure bound by its keys, so that renaming its kind hides nothing.
        if bound["kind"] == "sure" or any("observed" in each or each["violation"] for each in found):
            stated[f"bounds[{index}]"], derived[f"bounds[{index}]"] = bound["verdict"], _sure_verdict(found)
    return stated, derived


def _records(folder: Folder, match: int) -> list[Record]:
    return list(folder.records(match))


def _columns(records: list[Record]) -> Rows:
    return {column: np.concatenate([record.arrays[column] for record in records]).astype(float) for column in COLUMNS}


def _digest(records: list[Record]) -> bytes:
    digest = xxhash.xxh3_128()
    for facts, arrays in records:
        digest.update(facts["digest"].encode())
        for column in COLUMNS:
            digest.update(np.nan_to_num(arrays[column], posinf=np.inf, neginf=-np.inf).tobytes())
    return digest.digest()


def _sure_verdict(findings: Iterable[Entry]) -> str:
    if any(finding["violation"] for finding in findings):
        return "violated"
    return "not-applicable" if any(finding["reason"] for finding in findings) else "holds"
