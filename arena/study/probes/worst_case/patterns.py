"""An adversary in a few words."""

import numpy as np

from arena.kernels.layout import Array
from arena.plugins import registry
from arena.study.probes.worst_case.solutions import Attack

LONGEST_PERIOD, MOST_STRETCHES, MOST_SHOWN = 6, 5, 5


def pattern(attack: Attack) -> str:
    """
    >>> pattern(Attack.of_losses(np.array([(0.5, 0), *[(0, 1), (1, 0)] * 20, *[(0, 1)] * 9])))
    '(0.5, 0), then 20 x [(0, 1) (1, 0)], then 9 x (0, 1)'
    """
    if attack.kind == "policy":
        return f"an adaptive policy with {len(attack.rows):,} states"
    rows, start, stretches = attack.rows, 0, list[tuple[int, str]]()
    while start < len(rows):
        period, times = _repetition(rows[start:])
        unit = " ".join(map(_row, rows[start : start + period]))
        stretches.append(
            (period * times, unit if times == 1 else f"{times} x " + (f"[{unit}]" if period > 1 else unit))
        )
        start += period * times
    if len(stretches) <= MOST_STRETCHES:
        return ", then ".join(text for _, text in stretches)
    longest = sorted(range(len(stretches)), key=lambda place: -stretches[place][0])[:2]
    parts, skipped = list[str](), 0
    for place, (length, text) in enumerate([*stretches, (0, "")]):
        if place < len(stretches) and (place not in longest or " x " not in text):
            skipped += length
        else:
            parts += [f"{skipped:,} mixed round{'s' * (skipped > 1)}"] * (skipped > 0) + [text] * (length > 0)
            skipped = 0
    totals = "" if attack.losses is None else f", with the totals {_numbers(attack.losses.sum(axis=0))}"
    return ", then ".join(parts) + totals


def _repetition(rows: Array) -> tuple[int, int]:
    """The period and the number of times of the longest repetition at the start."""
    best = 1, 1
    for period in range(1, min(LONGEST_PERIOD, len(rows) // 2) + 1):
        if (rows[period : 2 * period] == rows[:period]).all():
            differs = np.append((rows[period:] != rows[:-period]).any(axis=1), True)
            times = 1 + int(differs.argmax()) // period
            best = (period, times) if period * times > best[0] * best[1] else best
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
    return f"({', '.join(shown + ['...'] * (len(values) > MOST_SHOWN))})"
