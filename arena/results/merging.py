"""One match's records, added up in the order of the blocks: the estimates and curves of its regret and metrics."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import xxhash

from arena.core.match import Match
from arena.kernels.layout import Array
from arena.scenario.plan import column_names
from arena.scoring import curves
from arena.scoring.curves import MergedCurve
from arena.scoring.statistics import estimate
from arena.store.record import COLUMNS, Record

Rows = dict[str, Array]
NO_ERRORS = dict.fromkeys(("low", "high", "standard_error"))


class Merged:
    """The sum of one match's records. Each call of `records` reads them again from the first."""

    def __init__(self, records: Callable[[], Iterable[Record]], replicas: int) -> None:
        self.records, self.replicas = records, replicas
        self.rows: Rows = {column: np.empty(replicas) for column in COLUMNS}
        self.findings: list[list[dict[str, Any]]] = []
        """What was found of each bound, block by block."""
        self.examined: list[dict[str, Any]] = []
        self.unmeasured: dict[int, str] = {}
        """Why a metric could not be measured, by its number."""
        self.on_law: set[int] = set()
        """The metrics whose only form rests on the expected loss."""
        self.events: dict[tuple[str, str], dict[str, Any]] = {}
        self.curves: defaultdict[str, MergedCurve] = defaultdict(MergedCurve)
        self.digest = xxhash.xxh3_128()
        self.allowed_sums: Any = 0
        self.totals: Any = 0
        self.peaks: Any = -np.inf
        self.first_replica: Any = None
        self.histogram = np.empty((0, 2), np.int64)
        for record in records():
            self._add(record.facts, record.arrays)

    def values(self, number: int, form: str) -> Array:
        """Return a metric's final value in each replica. Of several experts, take the one with the largest mean."""
        column = self.curves[f"curve-{number}-{form}"].largest_column()
        return np.concatenate([record.arrays[f"metric-{number}-{form}"][:, column].copy() for record in self.records()])

    def _add(self, facts: dict[str, Any], arrays: Rows) -> None:
        *_, first, end = facts["block"]
        self.digest.update(facts["digest"].encode())
        for column in COLUMNS:
            self.rows[column][first:end] = arrays[column]
            self.digest.update(np.nan_to_num(arrays[column], posinf=np.inf, neginf=-np.inf).tobytes())
        self.first_replica = self.first_replica or facts["first_replica"]
        self.findings.append([each | {"samples": arrays.get(f"samples-{i}")} for i, each in enumerate(facts["bounds"])])
        self.examined.append(facts["master"])
        for number, found in enumerate(facts["metrics"], 1):
            if found["reason"]:
                self.unmeasured[number] = found["reason"]
            if found["on_law"]:
                self.on_law.add(number)
        for event in facts["events"]:
            self.events.setdefault((event["event"], event["player"]), event | {"count": 0})["count"] += event["count"]
        for name in arrays:
            if name.startswith("curve-"):
                self.curves[name].add(end - first, arrays[name])
        with np.errstate(invalid="ignore"):
            self.allowed_sums = self.allowed_sums + arrays["allowed_sums"]
        self.totals = self.totals + arrays.get("totals", 0)
        self.peaks = np.fmax(self.peaks, arrays["peaks"])
        self.histogram = curves.merge([self.histogram, arrays["histogram"]])


class Measured(NamedTuple):
    """The estimates and curves of a match's regret and metrics, and the values that rankings may use."""

    estimates: dict[str, dict[str, Any]]
    curves: dict[str, dict[str, Any]]
    ranked: dict[str, dict[str, Array]]

    def without_errors(self) -> "Measured":
        """Return the means alone, for replicas that are not known to be independent."""
        estimates = {
            label: {key: part | NO_ERRORS if isinstance(part, dict) else part for key, part in forms.items()}
            for label, forms in self.estimates.items()
        }
        return Measured(estimates, {name: curve | {"standard_error": None} for name, curve in self.curves.items()}, {})


def measure(match: Match, merged: Merged, why_no_expected: str | None, slept: bool) -> Measured:
    """Estimate the regret, which is number 0, and each metric. This adds the metrics' columns to `merged.rows`."""
    measured, rows = Measured({}, {}, {}), merged.rows
    names = {"regret": {"expected": "expected_regret", "actual": "actual_regret"}}
    names |= {str(metric.label): column_names(metric) for metric in match.metrics}
    forms = ["actual"] if why_no_expected else ["expected", "actual"]
    for number, (label, columns) in enumerate(names.items()):
        reason = merged.unmeasured.get(number) or (why_no_expected if number in merged.on_law else None)
        measured.estimates[label] = {"expected": None, "actual": None, "reason": reason}
        if reason:
            continue
        for form in forms:
            if number:
                rows[columns[form]] = merged.values(number, form)
            measured.curves[columns[form]] = merged.curves[f"curve-{number}-{form}"].to_data()
            measured.estimates[label][form] = estimate(rows[columns[form]])
            if form == "actual" or not slept:
                measured.ranked.setdefault(label, {})[form] = rows[columns[form]]
    return measured
