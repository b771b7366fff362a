"""Checking what `combine` and a `Combiner` are given: options, the loss, the masters, numbers and keys."""

import datetime
import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import attrs
import numpy as np

from arena.core.component import as_tuple, parameter_types
from arena.core.losses import Absolute, Percentage, Pinball, RealLoss, Square
from arena.core.players import Master
from arena.errors import InputError, unknown
from arena.kernels.layout import Array
from arena.plugins.specs import build, spec_of
from arena.scenario.fields import LONGEST_DELAY
from arena.tables.dates import ORDERS

DEFAULT_MASTER = "guarded-ml-poly"
LOSSES = {Square: "square", Absolute: "absolute", Percentage: "percentage", Pinball: "pinball"}
LARGEST = 1e70
"""Under the square loss a second-order rule takes the fourth power of an error, which must stay finite."""
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.+Z-]*")
Key = str | int | float | None
READING = ("decimal", "dates", "sheet", "last_row", "encoding", "missing")
KEPT = ("use", "where", "delay", "decimal", "dates", "encoding", "missing")
"""With the roles and the scenario, these options pass to a run that continues another."""
_LISTS = ("use", "exclude", "by", "where", "missing")
_CHOICES = {"dates": ORDERS, "dates_mark": ("start", "end")}
_TEXTS = ("dated", "issued", "known_through", "horizon", "quantile", "expert_column", "value_column", *READING)


def forecast_loss(spec: Any, range: tuple[float, float] | None) -> RealLoss:
    """Build the loss, which is unbounded unless a range is stated. No range is ever taken from the data."""
    loss = build("loss", spec)
    if type(loss) not in LOSSES:
        raise unknown("loss for forecasts", spec_of(loss), LOSSES.values())
    if range is None and isinstance(spec, str) and ("low=" in spec or "high=" in spec):
        range = loss.domain
    ends = (None, None) if range is None else as_tuple(range)
    if not isinstance(ends, tuple) or len(ends) != 2:
        raise InputError(f"range must be two numbers, (low, high), not {range!r:.80}.")
    low, high = ends
    return attrs.evolve(loss, low=low, high=high, label=None)


def loss_name(loss: RealLoss) -> str:
    """Return the loss's name for a report."""
    return LOSSES[type(loss)] + (f" (q = {loss.q:g})" if isinstance(loss, Pinball) else "")


def combining(spec: Any) -> Master:
    """Build a master that plays its weights instead of drawing from them."""
    master = build("master", spec)
    playing = {"play": "weights"} if "play" in parameter_types(type(master)) else {}
    return attrs.evolve(master, label=spec_of(master), **playing)


def require_combinable(master: Master, horizon_known: bool) -> None:
    """Refuse a master that cannot give a forecast from weights alone, before the outcome."""
    reasons = {
        "it has no weights to play without drawing": master.randomised or master.recorded,
        "it has async methods, which only a run can await": master.is_async,
        "it reads the outcome before it forecasts": master.overrides("revise"),
        "it is tuned to the number of rounds, which lies in the future; give its eta (and alpha) or loss_bound": (
            master.needs_horizon and not horizon_known
        ),
    }
    for reason, applies in reasons.items():
        if applies:
            raise InputError(f"The master '{master.label}' cannot combine: {reason}.")


def usable_range(loss: RealLoss) -> tuple[float, float]:
    """Return the least and the greatest value that a forecast or an outcome may have."""
    low, high = loss.domain or (-LARGEST, LARGEST)
    return max(low, -LARGEST), min(high, LARGEST)


def complaint(value: float, loss: RealLoss, is_outcome: bool) -> str | None:
    """Return why a forecast or an outcome cannot be used, or None."""
    low, high = usable_range(loss)
    if abs(value) > LARGEST:
        return f"{value:g} is too large; the limit is {LARGEST:g}"
    if value < low or value > high:
        return f"{value:g} lies outside the stated range, {low:g} to {high:g}"
    if is_outcome and isinstance(loss, Percentage) and abs(value) < 1 / LARGEST:
        return "the percentage loss is not defined for an outcome of 0"
    return None


def first_unusable(outcomes: Array, advice: Array, loss: RealLoss) -> tuple[int, int, str] | None:
    """Return the row, the column and the complaint of the first unusable number. Column 0 holds the outcomes."""
    low, high = usable_range(loss)
    suspect = (outcomes < low) | (outcomes > high) | ((advice < low) | (advice > high)).any(axis=1)
    suspect |= isinstance(loss, Percentage) & (abs(outcomes) < 1 / LARGEST)
    for row in np.flatnonzero(suspect).tolist():
        for column, value in enumerate([outcomes[row], *advice[row]]):
            if reason := complaint(value, loss, is_outcome=column == 0):
                return row, column, reason
    return None


def true_or_false(value: Any, name: str) -> bool:
    """Return a truth value, and refuse anything else."""
    if not isinstance(value, int | np.bool_) or value not in (0, 1):
        raise InputError(f"{name} must be True or False, not {value!r:.80}.")
    return bool(value)


def checked_horizon(rounds: Any) -> int | None:
    """Return a number of rounds or None, and refuse anything else."""
    is_whole = isinstance(rounds, int | float | np.integer) and 1 <= rounds < 2**63 and rounds % 1 == 0
    if rounds is not None and not is_whole:
        raise InputError(f"rounds must be a whole number of at least 1, not {rounds!r:.80}.")
    return None if rounds is None else int(rounds)


def number(value: Any, round: int, what: str) -> float:
    """Return a value as a float, with NaN for None."""
    try:
        return math.nan if value is None else float(value)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"Round {round}, {what}: {value!r} is not a number.") from None


def plain_key(key: Any) -> Key:
    """Return a key as JSON holds it: a date, or a time at midnight, as 2025-01-31."""
    key = key.astype("datetime64[us]").item() if isinstance(key, np.datetime64) else key
    if isinstance(key, datetime.date):
        return key.isoformat().removesuffix("T00:00:00")
    key = key.item() if isinstance(key, np.generic) else key
    key = str(key) if hasattr(key, "to_timestamp") else key  # A period of pandas.
    if not isinstance(key, str | int | float) or key != key:
        raise InputError(f"A key is text, a number or a date, not {key!r}.")
    return key


def meaning_of(key: Key) -> Key:
    """Return a form of a key that is the same for two spellings of one time, and for a whole number and its digits.

    >>> meaning_of("2025-01-31 01:00:00+01:00"), meaning_of("2025-01-31T00:00"), meaning_of("17")
    ('2025-01-31T00:00:00+00:00', '2025-01-31', 17)
    """
    if not isinstance(key, str):
        return key
    if _ISO_DATE.fullmatch(key):
        with suppress(ValueError, OverflowError):
            time = datetime.datetime.fromisoformat(key)
            return plain_key(time.astimezone(datetime.UTC) if time.tzinfo else time)
    return int(key) if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", key) else key


def checked(given: dict[str, Any]) -> dict[str, Any]:
    """Return the options of `combine` that are not None, each in one form."""
    options = {name: value for name, value in given.items() if value is not None}
    if isinstance(where := options.get("where"), Mapping):
        options["where"] = [f"{name}={value}" for name, values in where.items() for value in np.ravel(values)]
    for name, value in options.items():
        if name in _LISTS:
            if not isinstance(value, Iterable) and name != "missing":
                raise InputError(f"{name} must be a list of columns, not {value!r:.80}.")
            is_one = isinstance(value, str) or not isinstance(value, Iterable)
            options[name] = tuple(map(str, [value] if is_one else value))
        elif name in _TEXTS and not isinstance(value, str):
            raise InputError(f"{name} must be text, not {value!r:.80}.")
        elif name in _CHOICES and value not in _CHOICES[name]:
            raise unknown(f"value of {name}", value, _CHOICES[name])
        elif name in ("gradient", "per_horizon", "append"):
            options[name] = true_or_false(value, name)
        elif name == "delay" and not (type(value) is int and 0 <= value <= LONGEST_DELAY):
            raise InputError(f"delay must be a whole number of rows from 0 to {LONGEST_DELAY:,}, not {value!r:.80}.")
        elif name == "outcome":
            options[name] = str(value)
    if "issued" in options and "known_through" in options:
        raise InputError("--issued and --known-through both say what a forecast knew. Give one of them.")
    if not all("=" in condition for condition in options.get("where", ())):
        raise InputError("--where takes a column and its value, as in --where location=US.")
    return options


def loss_of(options: dict[str, Any], quantile: str | None) -> RealLoss:
    """Return the loss that the options name. A table with a column of quantile levels takes the pinball loss."""
    loss = forecast_loss(options.get("loss", "pinball" if quantile else "square"), options.get("range"))
    if quantile and not (isinstance(loss, Pinball) and loss.q == 0.5):
        raise InputError(f"Each quantile level in '{quantile}' has its own pinball loss, so leave out --loss.")
    return loss


def masters_of(options: dict[str, Any]) -> list[Master]:
    """Build the masters that the options name."""
    specs = as_tuple(given := options.get("masters", DEFAULT_MASTER))
    masters = [combining(spec) for spec in (specs if isinstance(specs, tuple) else [given])]
    for master in masters:
        require_combinable(master, horizon_known=False)
    return masters
