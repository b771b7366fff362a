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
_QUANTILE = r"(.*?)(?:(?<![a-z])(?:q|p|quantile|ql)[-_ ]?(\d+(?:\.\d+)?)|(?<![a-z\d.])(0?\.\d+)|(\d+(?:\.\d+)?) ?[%.])"
_OPPOSITES = {"lo": "hi", "low": "high", "lb": "ub", "lower": "upper", "lwr": "upr", "min": "max"}
_OPPOSITES |= {"l": "u", "lcl": "ucl", "ll": "ul"}
_FEWEST_ROWS, _FEWEST_ADDED_ROWS, _COMPARED_ROWS, _SAMPLE = 10, 3, 200, 20_000
_SINGLE_PRECISION = 2e-7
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


def are_years(values: np.ndarray) -> bool:
    """With any fraction, as in 2019.25."""
    return bool(((values >= 1900) & (values < 2100)).all())


def refuse_doubtful(
    source: str, names: Sequence[str], outcomes: np.ndarray, advice: np.ndarray, sure: Collection[str]
) -> None:
    """Ask about what may be quantiles, codes, years, or the outcome itself."""
    step = -(-len(outcomes) // _SAMPLE)
    outcomes, advice = outcomes[::step], advice[::step]
    unsure = {name: number for number, name in enumerate(names) if name not in sure}
    for kind, sets in (("quantiles", _quantile_sets), ("the ends of an interval", _intervals)):
        for numbers in sets(unsure):
            if (np.diff(advice[:, numbers]) < 0).mean() < 0.05:
                listed = " and ".join(f"'{names[number]}'" for number in numbers)
                raise InputError(
                    f"{source}: the columns {listed} look like {kind}. Name the experts with --use, or leave out "
                    "those that are not with --exclude."
                )
    for name, number in unsure.items():
        if _is_a_copy(outcomes, advice, number, _FEWEST_ADDED_ROWS if sure else _FEWEST_ROWS):
            raise InputError(f"{source}: column '{name}' equals the outcome, but for rounding or a few rows. {_ASK}")
    for number, what in _codes(outcomes, advice):
        if names[number] in unsure:
            raise InputError(
                f"{source}: column '{names[number]}' has {what}, far from the outcome, as codes, dates or horizons "
                f"do. {_ASK} If it names series, give --by."
            )


def _is_a_copy(outcomes: np.ndarray, advice: np.ndarray, number: int, fewest: int) -> bool:
    """Where all the experts vote among a few values, one of them may well be always right."""
    rows = np.flatnonzero(~np.isnan(outcomes + advice[:, number]))
    rows = rows[:: 1 + len(rows) // _COMPARED_ROWS]
    outcomes, values = outcomes[rows], advice[rows, number]
    distinct = len(np.unique(values))
    if len(rows) < fewest or distinct < 2:
        return False
    if distinct <= len(rows) / 2:
        is_exact = len(rows) >= _FEWEST_ROWS and np.array_equal(values, outcomes)
        return is_exact and len(np.unique(advice[rows])) > 2 * distinct
    rounded = np.array([outcomes.round(digits) for digits in range(-3, 13)])
    return bool(np.isclose(values, rounded, _SINGLE_PRECISION, 0).mean(axis=1).max() >= 0.9)


def _codes(outcomes: np.ndarray, advice: np.ndarray) -> Iterator[tuple[int, str]]:
    """The columns that are far from the outcome, and what else speaks against each."""
    errors = [own[~np.isnan(own)] for own in abs(advice - outcomes[:, None]).T]
    outcomes = outcomes[~np.isnan(outcomes)]
    typical = {i: np.array([np.median(own), own.mean()]) for i, own in enumerate(errors) if len(own) >= _FEWEST_ROWS}
    least = np.min([*typical.values()], axis=0, initial=np.inf)
    for i, error in typical.items():
        if not (error > 5 * least).all() or error[0] <= abs(outcomes).mean() / 2:
            continue
        distinct = np.unique(advice[:, i][~np.isnan(advice[:, i])])
        may_be_a_baseline = len(distinct) == 1 and not 0 < 100 * abs(outcomes).max() < error[0]
        if may_be_a_baseline or np.array_equal(distinct, np.unique(outcomes)):
            continue
        if len(distinct) <= len(errors[i]) / 2:
            yield i, "few values"
        elif are_years(distinct):
            yield i, "values like years"


def _quantile_sets(columns: Mapping[str, int]) -> Iterator[list[int]]:
    """Columns that are named as the levels of one forecast, in the order of those. A lone one goes with its point."""
    sets, points, by_name = defaultdict(list), {}, {name.lower(): number for name, number in columns.items()}
    for name, number in columns.items():
        if parts := re.fullmatch(_QUANTILE, name.lower()):
            sets[parts[1]].append((float(parts[2] or parts[3] or parts[4]), number))
            if not parts[3]:  # A bare fraction, as in ses_0.2, is more often a parameter.
                points[parts[1]] = by_name.get(parts[1].rstrip("-_ ."))
    for forecast, levels in sets.items():
        if len(levels) == 1 and (point := points.get(forecast)) is not None:
            levels.append((0.5 if levels[0][0] < 1 else 50, point))
        levels.sort()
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
