"""One match's records, added up in the order of the blocks."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import xxhash

from arena.kernels.layout import Array
from arena.runs.record import COLUMNS, Record
from arena.study.analysis import quantiles
from arena.study.analysis.curves import MergedCurve

Rows = dict[str, Array]


class Merged:
    """`records` reads them from the first, each time that it is called."""

    def __init__(self, records: Callable[[], Iterable[Record]], replicas: int) -> None:
        self.records, self.replicas = records, replicas
        self.rows: Rows = {column: np.empty(replicas) for column in COLUMNS}
        self.findings: list[list[dict[str, Any]]] = []
        """For each block and bound."""
        self.examined: list[dict[str, Any]] = []
        self.unmeasured: dict[int, str] = {}
        """Why, for each metric's number."""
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
        """A metric's final value in each replica. Of one for each expert, that of the expert with the largest mean."""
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
            self.unmeasured |= {number: found["reason"]} if found["reason"] else {}
            self.on_law |= {number} if found["on_law"] else set()
        for event in facts["events"]:
            self.events.setdefault((event["event"], event["player"]), event | {"count": 0})["count"] += event["count"]
        for name in filter(lambda name: name.startswith("curve-"), arrays):
            self.curves[name].add(end - first, arrays[name])
        with np.errstate(invalid="ignore"):
            self.allowed_sums = self.allowed_sums + arrays["allowed_sums"]
        self.totals = self.totals + arrays.get("totals", 0)
        self.peaks = np.fmax(self.peaks, arrays["peaks"])
        self.histogram = quantiles.merge([self.histogram, arrays["histogram"]])
