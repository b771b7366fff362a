"""Columns whose values suggest that they are no forecasts, and names that may be misspelt."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from arena.errors import InputError
from arena.readers.panels.layout import with_spaces
from arena.readers.tables.cells import Column
from arena.readers.tables.counters import finite_values
from arena.readers.tables.grid import Grid

_RUN_TO_NOTE, _RUN_TO_REFUSE, _RUN_TO_SET_ASIDE = 4, 5, 10
_QUANTILE = r"(.*?)(?:(?<![a-z])(?:q|p|quantile|ql)[-_ ]?(\d+(?:\.\d+)?)|(?<![a-z\d.])(0?\.\d+)|(\d+(?:\.\d+)?) ?%)"
_OPPOSITES = {"lo": "hi", "low": "high", "lb": "ub", "lower": "upper", "lwr": "upr", "min": "max"}
_FEWEST_ROWS, _SAMPLE = 10, 20_000
_ASK = "Name the experts with --use, or leave it out with --exclude."


def counts_the_rows(table: Grid, column: Column, outcome: Column, notes: list[str]) -> bool:
    """Whether it certainly does. A doubtful column is refused or, if short, noted."""
    values = finite_values(column)
    if not values.size or column.is_word.any() or (values != np.round(values)).any():
        return False
    rises = bool((np.diff(values) > 0).all())
    run = len(values) if _counts(values) else 0
    if not _counts(finite_values(outcome)):
        if run >= _RUN_TO_SET_ASIDE:
            return True
        if run >= _RUN_TO_REFUSE:
            raise InputError(
                f"{table.places.source}: column '{column.name}' counts {values[0]:.0f}, {values[1]:.0f}, "
                f"{values[2]:.0f}, ..., as row numbers do. Name the experts with --use (use= in Python), "
                "with this column if it is one."
            )
    only_it_rises = rises and len(values) >= _RUN_TO_SET_ASIDE and (np.diff(finite_values(outcome)) < 0).any()
    if run >= _RUN_TO_NOTE or only_it_rises:
        notes.append(f"Column '{column.name}' looks like row numbers, but was read as an expert.")
    return False


def _counts(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return bool((steps == 1).all() or (steps == -1).all())


def refuse_doubtful(
    source: str, names: Sequence[str], outcomes: np.ndarray, advice: np.ndarray, sure: Collection[str]
) -> None:
    """Ask about what may be quantiles or codes."""
    step = -(-len(outcomes) // _SAMPLE)
    values = np.column_stack([outcomes[::step], advice[::step]])
    unsure = {name: number for number, name in enumerate(names, 1) if name not in sure}
    for kind, sets in (("one of several quantiles", _quantile_sets), ("one end of an interval", _intervals)):
        for numbers in sets(unsure):
            if (np.diff(values[:, numbers]) < 0).mean() < 0.05:
                raise InputError(f"{source}: column '{names[numbers[0] - 1]}' looks like {kind}. {_ASK}")
    errors = abs(values[:, 1:] - values[:, :1])
    scored = {i: own for i, column in enumerate(errors.T) if len(own := column[~np.isnan(column)]) >= _FEWEST_ROWS}
    typical = {i: np.array([np.median(own), own.mean()]) for i, own in scored.items()}
    for i, error in typical.items():
        distinct = np.unique(values[:, i + 1][~np.isnan(values[:, i + 1])])
        is_far = (error > 5 * np.min(list(typical.values()), axis=0)).all() and error[0] > np.nanmean(
            abs(values[:, 0])
        ) / 2
        if names[i] not in sure and is_far and 1 < len(distinct) <= len(scored[i]) / 2:
            raise InputError(
                f"{source}: column '{names[i]}' has only {len(distinct)} values, far from the outcome, as codes or "
                f"horizons do. {_ASK} If it names series, give --by."
            )


def _quantile_sets(columns: Mapping[str, int]) -> Iterator[list[int]]:
    """Columns that are named as the levels of one forecast, in the order of those."""
    sets = defaultdict(list)
    for name, number in columns.items():
        if parts := re.fullmatch(_QUANTILE, name.lower()):
            sets[parts[1]].append((float(parts[2] or parts[3] or parts[4]), number))
    for levels in map(sorted, sets.values()):
        is_counting = any(high - low == 1 for (low, _), (high, _) in pairwise(levels))
        if len(levels) > 1 and not is_counting:
            yield [number for _, number in levels]


def _intervals(columns: Mapping[str, int]) -> Iterator[list[int]]:
    """Pairs such as conf.low and conf.high. Plain `low` and `high` are common names of experts."""
    by_words = {tuple(re.findall(r"[a-z]+|\d+", with_spaces(name).lower())): number for name, number in columns.items()}
    for words, number in by_words.items():
        opposite = tuple(_OPPOSITES.get(word, word) for word in words)
        if opposite != words != ("low",) and opposite in by_words:
            yield [number, by_words[opposite]]


def nearly_alike(kind: str, names: Iterable[str]) -> list[str]:
    """A note on the first two names that may be one name, typed in two ways.

    >>> nearly_alike("series", ["Oslo", "06", "6", "oslo."])
    ["The series '06' and '6' are kept apart. If they are one, spell them alike."]
    """
    seen: dict[str, str] = {}
    for name in names:
        plain = unicodedata.normalize("NFKC", name).casefold().removesuffix(".0").lstrip("0").rstrip(".")
        if seen.setdefault(plain, name) != name:
            return [f"The {kind} {seen[plain]!r} and {name!r} are kept apart. If they are one, spell them alike."]
    return []
