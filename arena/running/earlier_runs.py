"""What can be checked in a run of another release, whose verdicts were made by other rules.

Today's rules may put other bounds to a match, and may withhold an expected loss that those gave, or give one that
they withheld. So nothing here asks for a match's bounds. It compares what was played, and reads the rest from the
stored records and summary.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import xxhash

from arena.core.match import Match
from arena.kernels.layout import Array
from arena.results.merging import Rows
from arena.scoring.curves import MergedCurve
from arena.scoring.scorecard import FORMS
from arena.store.compare import TOLERANCE, as_stored, first_difference, without
from arena.store.folder import Folder
from arena.store.record import COLUMNS, Record

EXPECTED = ("expected_regret", "expected_loss", "variance")
"""The results that rest on the master's law, and that rules may therefore withhold."""
PLAYED = ("actual_loss", "actual_regret", "best_loss", "best_expert", "forecasts", "weights")
"""The arrays of a record that depend on no rule for verdicts. Only a combination has the last two."""
Entry = dict[str, Any]


def note(folder: Folder) -> str:
    """Return what a replay says of the verdicts in such a run."""
    return (
        f"This run is from {folder.release}, so its verdicts were made by older rules. They were not judged again: "
        "those on sure bounds were compared with the stored findings, but the others, the limits and the rankings "
        "were not checked."
    )


def comparable_lines(stored: Entry, again: Entry) -> tuple[Entry, Entry]:
    """Return the two log lines, without their expected losses if either withholds them."""
    if stored.get("expected_loss") is not None and again["expected_loss"] is not None:
        return stored, again
    return _without_expected_loss(stored), _without_expected_loss(again)


def _without_expected_loss(line: Entry) -> Entry:
    traced = [without(entry, EXPECTED) for entry in line["traced"]]
    return without(line, EXPECTED) | {"traced": traced}


def comparable_records(stored: Record, again: Record, entry: Entry, match: Match) -> tuple[Record, Record]:
    """Return the parts of the two records that must agree. `entry` is the match's in the stored summary."""
    names = [name for name in PLAYED if name in stored.arrays and name in again.arrays]
    if not any(np.isnan(record.arrays["expected_loss"]).all() for record in (stored, again)):
        names += EXPECTED
    stored_arrays, new_arrays = ({name: record.arrays[name] for name in names} for record in (stored, again))
    # Metrics are stored by number, and a bound brings its own, so the numbers need not be today's.
    numbers_today = {metric.label: number for number, metric in enumerate(match.metrics, 1)}
    for number, label, form in _measured(entry):
        if label in numbers_today:
            stored_arrays[f"{label}, {form}"] = stored.arrays[f"metric-{number}-{form}"]
            new_arrays[f"{label}, {form}"] = again.arrays[f"metric-{numbers_today[label]}-{form}"]
    return Record({"events": stored.facts["events"]}, stored_arrays), Record(
        {"events": again.facts["events"]}, new_arrays
    )


def _measured(entry: Entry) -> list[tuple[int, str, str]]:
    """Return the number, label and form of each metric's value that a match's summary reports."""
    metrics = enumerate(entry["metrics"].items(), 1)
    return [(number, label, form) for number, (label, forms) in metrics for form in FORMS if forms[form]]


def rows_of(folder: Folder) -> list[Rows]:
    """Return each match's columns of the results table, from its records. They withhold what the summary does."""
    return [_rows(entry, list(folder.records(index))) for index, entry in enumerate(folder.summary()["matches"])]


def _rows(entry: Entry, records: list[Record]) -> Rows:
    rows = {column: _joined(records, column).astype(float) for column in COLUMNS}
    if entry["expected_regret"] is None:
        for column in EXPECTED:
            rows[column][:] = np.nan
    if entry["curves"]["bound"] is None:
        rows["allowed"][:] = np.nan
    for number, label, form in _measured(entry):
        curve = MergedCurve()
        for record in records:
            curve.add(len(record.arrays["actual_loss"]), record.arrays[f"curve-{number}-{form}"])
        has_two_forms = f"{form}_{label}" in entry["curves"]["means"]["series"]
        column = f"{form}_{label}" if has_two_forms else label
        rows[column] = _joined(records, f"metric-{number}-{form}")[:, curve.largest_column()]
    return rows


def _joined(records: list[Record], name: str) -> Array:
    return np.concatenate([record.arrays[name] for record in records])


def summary_difference(folder: Folder, rows: list[Rows]) -> str | None:
    """Return the first of the summary's digest, means and sure verdicts that does not follow from the records."""
    summary, digest = folder.summary(), xxhash.xxh3_128()
    for index, (entry, columns) in enumerate(zip(summary["matches"], rows, strict=True)):
        records, place = list(folder.records(index)), f"matches[{index}]"
        digest.update(_digest(records))
        if difference := _mean_difference(entry, columns, place) or _verdict_difference(entry, records, place):
            return difference
    return first_difference(summary["digest"], digest.hexdigest(), 0.0, "digest")


def _mean_difference(entry: Entry, rows: Rows, place: str) -> str | None:
    estimates = {name: entry[name] for name in ("expected_regret", "actual_regret")}
    for _, label, form in _measured(entry):
        column = label if label in rows else f"{form}_{label}"
        estimates[column] = entry["metrics"][label][form]
    stated = {column: estimate["mean"] for column, estimate in estimates.items() if estimate}
    with np.errstate(all="ignore"):
        derived = as_stored({column: float(rows[column].mean()) for column in stated})
    return first_difference(stated, derived, TOLERANCE, place)


def _verdict_difference(entry: Entry, records: list[Record], place: str) -> str | None:
    findings = list(zip(*(record.facts["bounds"] for record in records), strict=True))
    if len(findings) != len(entry["bounds"]):
        return f"{place} has {len(entry['bounds'])} bounds, not {len(findings)}"
    for index, (bound, found) in enumerate(zip(entry["bounds"], findings, strict=True)):
        # A finding tells a sure bound by its keys, so that renaming its kind hides nothing.
        is_sure = bound["kind"] == "sure" or any(map(_is_of_a_sure_bound, found))
        # Whether a bound applies at all is for the rules to say.
        if is_sure and bound["verdict"] not in ("not-applicable", _sure_verdict(found)):
            return f"{place}.bounds[{index}] is {bound['verdict']!r:.80}, not {_sure_verdict(found)!r}"
    return None


def _is_of_a_sure_bound(finding: Entry) -> bool:
    """Whether a finding can only be that of a sure bound. Since it has `has_no_constant`, every kind has `observed`."""
    return bool(finding["violation"]) or ("observed" in finding and "has_no_constant" not in finding)


def _sure_verdict(findings: Iterable[Entry]) -> str:
    if any(finding["violation"] for finding in findings):
        return "violated"
    return "not-applicable" if any(finding["reason"] for finding in findings) else "holds"


def _digest(records: list[Record]) -> bytes:
    digest = xxhash.xxh3_128()
    for facts, arrays in records:
        digest.update(facts["digest"].encode())
        for column in COLUMNS:
            digest.update(np.nan_to_num(arrays[column], posinf=np.inf, neginf=-np.inf).tobytes())
    return digest.digest()
