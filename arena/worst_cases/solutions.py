"""What the solvers and the searches hand back: adversaries as data and in a few words, and what they achieve."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, Literal, NamedTuple

import numpy as np

from arena.core.bounds import Bound
from arena.kernels.layout import Array
from arena.kernels.scoring import ROUNDING
from arena.plugins import registry

LONGEST_PERIOD = 6  # Rounds, of a repetition that a pattern names.
MOST_STRETCHES = 5  # A pattern with more shows only its two longest.
MOST_SHOWN = 5  # Losses in a row of a pattern.


class Attack(NamedTuple):
    """The rows of one of the adversaries `playbook` and `policy`."""

    kind: Literal["playbook", "policy"]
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


class Solved(NamedTuple):
    """What all sequences of up to `rounds` rounds do to a sure bound."""

    rounds: int
    curve: Array
    """The largest tightness after each round; -inf where there is none."""
    witness: Array | None
    """The losses up to the round of the largest tightness."""
    breach: Array | None
    """A shortest counter-example."""
    draws: Array | None = None
    """The master's choices in it, where they were enumerated."""
    by_luck: bool = False
    """Whether the witness reaches that tightness only with some of the master's draws."""


class Odds(NamedTuple):
    """The most that any adaptive adversary can do to a mean or tail bound."""

    value: float
    """The probability that the bound is exceeded, or the mean of what it is about."""
    tightness: float | None
    is_broken: bool
    attack: Attack
    exact: bool = True
    """False where the verdict is certain, and yet the tightness may not be the largest."""
    tail: tuple[Array, Array] | None = None
    """Thresholds, and the largest probability of reaching each."""

    @classmethod
    def of_tail(cls, probability: float, bound: Bound, attack: Attack) -> "Odds":
        tightness = probability / (bound.delta or 1)
        return cls(probability, tightness, tightness > 1 + ROUNDING, attack)


def pattern(attack: Attack) -> str:
    """Describe an attack in a few words.

    >>> pattern(Attack.of_losses(np.array([(0.5, 0), *[(0, 1), (1, 0)] * 20, *[(0, 1)] * 9])))
    '(0.5, 0), then 20 x [(0, 1) (1, 0)], then 9 x (0, 1)'
    """
    if attack.kind == "policy":
        return f"an adaptive policy with {len(attack.rows):,} states"
    rows, start, stretches = attack.rows, 0, list[tuple[int, str]]()
    while start < len(rows):
        period, times = _repetition(rows[start:])
        unit = " ".join(map(_row, rows[start : start + period]))
        if times > 1:
            unit = f"{times} x [{unit}]" if period > 1 else f"{times} x {unit}"
        stretches.append((period * times, unit))
        start += period * times
    if len(stretches) <= MOST_STRETCHES:
        return ", then ".join(text for _, text in stretches)
    longest = sorted(range(len(stretches)), key=lambda place: -stretches[place][0])[:2]
    named = [place for place in longest if " x " in stretches[place][1]]
    parts = []
    for is_named, places in groupby(range(len(stretches)), key=lambda place: place in named):
        if is_named:
            parts += [stretches[place][1] for place in places]
        else:
            rounds = sum(stretches[place][0] for place in places)
            parts.append("1 mixed round" if rounds == 1 else f"{rounds:,} mixed rounds")
    totals = "" if attack.losses is None else f", with the totals {_numbers(attack.losses.sum(axis=0))}"
    return ", then ".join(parts) + totals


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
    whom = registry.find("adversary", "playbook").aims[aim][0]
    return f"hit {whom}" + (f" on top of {_numbers(losses)}" if losses.any() else "")


def _numbers(values: Array) -> str:
    if len(values) > MOST_SHOWN and np.isin(values, (0, 1)).all():
        return f"({values.sum():,.0f} of the {len(values):,} lose 1)"
    shown = [f"{value:.3g}" if value < 1000 else f"{value:.0f}" for value in values[:MOST_SHOWN]]
    more = ", ..." if len(values) > MOST_SHOWN else ""
    return f"({', '.join(shown)}{more})"
