"""The sums that tie a block's log to its record. They show an edit in rounds that cannot be played again.

Not every game keeps all of them: where experts sleep, a regret is no difference of two totals. So whoever checks a
stored block also checks one that was just played, and demands only what holds there.
"""

from typing import Any

import numpy as np
import xxhash

from arena.runs.compare import TOLERANCE
from arena.runs.record import Block, Record

LOSSES = ("expected_loss", "actual_loss")


class Sums:
    """Adds up a block's log, a line at a time."""

    def __init__(self, block: Block) -> None:
        self.block, self.rounds = block, 0
        self.digest = xxhash.xxh3_64()
        self.of_block = dict.fromkeys(LOSSES, 0.0)
        self.of_traced: dict[int, dict[str, Any]] = {}
        """For each traced replica, the totals of the master's two losses and of the experts'."""
        self.failures: dict[str, int | None] = {}

    def add(self, line: dict[str, Any]) -> None:
        """Take in the next round."""
        self.rounds += 1
        self.digest.update(line["digest"].encode())
        for name in LOSSES:
            self.of_block[name] += line[name] or 0.0
        for traced in line["traced"]:
            self._add_traced(traced)

    def _add_traced(self, traced: dict[str, Any]) -> None:
        totals = self.of_traced.setdefault(traced["replica"], dict.fromkeys((*LOSSES, "losses"), 0.0))
        losses = np.array(traced.get("losses", 0.0), float)
        totals["losses"] = totals["losses"] + losses
        for name in LOSSES:
            totals[name] += traced.get(name) or 0.0
        if "weights" in traced:
            weights = np.array(traced["weights"], float)
            self._require("the weights do not sum to 1", weights.sum(), 1.0, self.rounds)
            is_mixed_forecast = "prediction" in traced and "choice" not in traced  # It may lose less than its parts.
            if weights.shape == losses.shape and "expected_loss" in traced and not is_mixed_forecast:
                fault = "the expected loss is not that of the weights"
                self._require(fault, traced["expected_loss"], weights @ losses, self.rounds)
        if "choice" in traced and "actual_loss" in traced:
            chosen = losses[traced["choice"]] if traced["choice"] in range(losses.size) else None
            self._require("the actual loss is not that of the choice", traced["actual_loss"], chosen, self.rounds)

    def faults(self, record: Record) -> dict[str, int | None]:
        """Return each sum that fails, in words, with its first round if it has one. Call it after the last line."""
        arrays = record.arrays
        if self.digest.hexdigest() != record.facts["digest"]:
            self.failures["the rounds' digests are not those of the record"] = None
        for form in ("expected", "actual"):
            losses = arrays[f"{form}_loss"]
            fault = f"the rounds' {form} losses do not add up to those of the record"
            self._require(fault, self.of_block[f"{form}_loss"], losses.sum())
            fault = f"the {form} regret is not the loss less the best expert's"
            self._require(fault, arrays[f"{form}_regret"] + arrays["best_loss"], losses)
        for replica, totals in self.of_traced.items():
            row = replica - self.block.replicas.start
            for name in LOSSES:
                self._require(f"a traced replica's {name} is not that of the record", totals[name], arrays[name][row])
            fault = "a traced replica's best_loss is not that of the record"
            self._require(fault, np.min(totals["losses"]), arrays["best_loss"][row])
        return self.failures

    def _require(self, fault: str, one: Any, other: Any, round: int | None = None) -> None:
        """Note the fault unless the two agree. A value that was withheld or is not finite decides nothing."""
        one, other = np.array(one, float), np.array(other, float)
        is_known = np.isfinite(one) & np.isfinite(other)
        if not np.allclose(one[is_known], other[is_known], TOLERANCE, TOLERANCE):
            self.failures.setdefault(fault, round)
