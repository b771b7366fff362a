"""What the inequalities, and the master's own tail bounds, allow for the probability of the event."""

import math
from typing import Any, NamedTuple

import numpy as np

from arena.far_tails.limits import WeightedShare
from arena.far_tails.sampling import Event, Paths
from arena.kernels.layout import Array
from arena.scenario.claims import stated_bounds
from arena.scoring.facts import SLEEP, Facts
from arena.scoring.inequalities import headline, tail_probabilities
from arena.scoring.verdicts import why_not_judged


class Extremes(NamedTuple):
    """What the bounds need of one block."""

    expected: float
    regret: float
    hits: int
    reasons: list[str | None]
    failures: list[Array | None]
    """For each of the master's tail bounds that applies, the logs of the weights of the paths that exceed it."""


class Allowances:
    """What the bounds allow, gathered block by block. One that depends on the game is taken at its largest."""

    def __init__(self, event: Event, facts: Facts) -> None:
        self.event, self.facts = event, facts
        stated = stated_bounds(event.match, facts)
        on_regret = headline(event.match, stated) if event.of == "regret" else None
        self.own = [bound for bound in stated if bound.kind == "tail"]
        self.followed = self.own if on_regret is None else [*self.own, stated[on_regret]]
        self.reasons: list[str | None] = [None] * len(self.followed)
        self.expected, self.regret, self.hits = 0.0, -math.inf, 0
        self.failures: list[WeightedShare | None] = [WeightedShare() for _ in self.own]

    def read(self, paths: Paths) -> Extremes:
        card, hit = paths.card, self.event.reached(paths.values)
        regret, reasons, failures = -math.inf, [], []
        for position, checker in enumerate(card.checkers):
            finding = {"read": checker.formulas.read, "reason": checker.reason, "violation": None}
            reason = why_not_judged(checker.bound, [finding], self.event.match, self.facts)
            if checker.bound.kind == "tail":
                failures.append(None if reason else paths.log_weights[checker.exceeded])
                if not (reason or checker.exceeded[hit].all()):
                    reason = "a game can reach this threshold and stay within it"
            elif not reason:
                regret = max(regret, float(card.allowed_against_best(position).max()))
                if checker.violation:
                    reason = "it was violated"
                elif card.totals.slept:
                    reason = SLEEP
            reasons.append(reason)
        return Extremes(float(card.scaled.expected.max()), regret, int(hit.sum()), reasons, failures)

    def add(self, block: Extremes, paths: int) -> None:
        self.expected, self.regret = max(self.expected, block.expected), max(self.regret, block.regret)
        self.hits += block.hits
        self.reasons = [earlier or reason for earlier, reason in zip(self.reasons, block.reasons, strict=True)]
        for position, (share, log_weights) in enumerate(zip(self.failures, block.failures, strict=True)):
            self.failures[position] = None if share is None or log_weights is None else share.plus(paths, log_weights)

    def proved(self) -> float:
        """Return an upper limit on the probability that needs no paths: Azuma's if it applies, or else 1."""
        azuma = self._inequalities()["Azuma"] if self.event.of == "deviation" else 1.0
        return 1.0 if isinstance(azuma, str) else azuma

    def beside(self, low: float) -> list[dict[str, Any]]:
        """Return what each bound allows for the event, and whether a probability of at least `low` violates it."""
        unseen = None if self.hits else "no path reached the threshold, so it is not known whether that exceeds it"
        own = []
        for bound, reason, share in zip(self.own, self.reasons, self.failures, strict=False):
            delta = bound.delta or 1.0
            entry = _entry(bound.name, reason or unseen or delta, low)
            own.append(entry)
            if share is not None:  # A bound may fail on other paths too, as one for all rounds at once does.
                entry["failure"] = {"probability": min(1.0, share.mean), "low": min(1.0, share.low), "delta": delta}
                entry["violated"] |= share.low > delta
        return [*own, *(_entry(name, limit, 0.0) for name, limit in self._inequalities().items())]

    def _inequalities(self) -> dict[str, float | str]:
        """Return each inequality's limit, or why it has none. From a regret, the master's sure bound is taken off."""
        match, on_regret = self.event.match, self.event.of == "regret"
        if match.metrics:
            return {}
        deviation = (self.event.exceed - (self.regret if on_regret else 0)) / match.game.scale
        limits = tail_probabilities(match, self.facts, float(np.nan_to_num(deviation, posinf=0)), self.expected)
        if on_regret and (len(self.followed) == len(self.own) or self.reasons[-1]):
            return dict.fromkeys(limits, "no sure bound on the regret applies")
        return limits


def _entry(name: str, limit: float | str, low: float) -> dict[str, Any]:
    if isinstance(limit, str):
        return {"name": name, "probability": None, "reason": limit, "violated": False, "failure": None}
    return {"name": name, "probability": float(limit), "reason": None, "violated": low > limit, "failure": None}
