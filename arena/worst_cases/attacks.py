"""Adversaries as data, and in a few words."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from arena.kernels.layout import Array
from arena.plugins import registry

LONGEST_PERIOD = 6  # Rounds, of a repetition that a pattern names.
MOST_STRETCHES = 5  # A sequence with more is left to its figure.
MOST_SHOWN = 5  # Losses in a row of a pattern.


class Attack(NamedTuple):
    """The rows of one of the adversaries that are saved as a table."""

    kind: Literal["playbook", "policy", "policy-map"]
    rows: Array

    @classmethod
    def of_losses(cls, losses: Array, rounds: int = 0) -> "Attack":
        """Return the attack that plays a fixed sequence. Rounds without losses make it up to `rounds`."""
        return cls("playbook", np.pad(losses, ((0, max(0, rounds - len(losses))), (0, 1))))

    @classmethod
    def of_layers(cls, layers: Sequence[tuple[Array, Array]]) -> "Attack":
        """Return a policy. A round's layer has each node's losses, and its next node after each choice (-1 rests)."""
        starts = np.cumsum([0, *(len(losses) for losses, _ in layers)])
        rest, experts = starts[-1], layers[0][0].shape[1]
        rows = np.zeros((rest + 1, 1 + 2 * experts))
        rows[rest, 0], rows[:, 1 + experts :] = len(layers), rest
        for round, (losses, sequels) in enumerate(layers, 1):
            here = rows[starts[round - 1] : starts[round]]
            here[:, 0], here[:, 1 : 1 + experts] = round, losses
            if round < len(layers):
                here[:, 1 + experts :] = np.where(sequels < 0, rest, starts[round] + sequels)
        return cls("policy", rows)

    @property
    def losses(self) -> Array | None:
        """The attack's sequence of losses, or None if it adapts."""
        return self.rows[:, :-1] if self.kind == "playbook" and not self.rows[:, -1].any() else None

    def adversary(self) -> Any:
        if self.losses is not None:
            return registry.find("adversary", "table")(losses=self.losses, label="witness")
        return registry.find("adversary", self.kind)(rows=self.rows, label="witness")


def pattern(attack: Attack) -> str:
    """Describe an attack in a few words.

    >>> pattern(Attack.of_losses(np.array([(0.5, 0), *[(0, 1), (1, 0)] * 20, *[(0, 1)] * 9])))
    '(0.5, 0), then 20 x [(0, 1) (1, 0)], then 9 x (0, 1)'
    """
    if attack.kind == "policy":
        return f"an adaptive policy with {len(attack.rows):,} states"
    if attack.kind == "policy-map":
        return "a policy on the round, the weights and the gap"
    rows, start, stretches = attack.rows, 0, list[str]()
    while start < len(rows) and len(stretches) < MOST_STRETCHES:
        period, times = _repetition(rows[start:])
        unit = " ".join(map(_row, rows[start : start + period]))
        if times > 1:
            unit = f"{times} x [{unit}]" if period > 1 else f"{times} x {unit}"
        stretches.append(unit)
        start += period * times
    if start == len(rows):
        return ", then ".join(stretches)
    if attack.losses is None:
        return "an irregular playbook that aims at the master"
    return f"an irregular sequence with the totals {_numbers(attack.losses.sum(axis=0))}"


def _repetition(rows: Array) -> tuple[int, int]:
    """Return the period and the number of times of the longest repetition at the start."""
    best = 1, 1
    for period in range(1, min(LONGEST_PERIOD, len(rows) // 2) + 1):
        if (rows[period : 2 * period] == rows[:period]).all():
            differs = np.append((rows[period:] != rows[:-period]).any(axis=1), True)
            times = 1 + int(differs.argmax()) // period
            if period * times > best[0] * best[1]:
                best = period, times
    return best


def _row(row: Array) -> str:
    losses, aim = row[:-1], int(row[-1])
    if not aim:
        return _numbers(losses)
    whom = registry.find("adversary", "playbook").aims[aim][0] if aim > 0 else f"the {-aim} heaviest"
    return f"hit {whom}" + (f" on top of {_numbers(losses)}" if losses.any() else "")


def _numbers(values: Array) -> str:
    if len(values) > MOST_SHOWN and np.isin(values, (0, 1)).all():
        return f"({values.sum():,.0f} of the {len(values):,} lose 1)"
    shown = [f"{value:.3g}" if value < 1000 else f"{value:.0f}" for value in values[:MOST_SHOWN]]
    more = ", ..." if len(values) > MOST_SHOWN else ""
    return f"({', '.join(shown)}{more})"
