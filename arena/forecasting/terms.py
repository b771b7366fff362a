"""What the table command and the live combiner share: the loss, the master, and what a number may be."""

import datetime
import math
import re
from contextlib import suppress
from typing import Any

import attrs
import numpy as np

from arena.errors import InputError, unknown
from arena.game.component import as_tuple, parameter_types
from arena.game.losses import Absolute, Percentage, Pinball, RealLoss, Square
from arena.game.players import Master
from arena.kernels.layout import Array
from arena.plugins.specs import build, spec_of

DEFAULT_MASTER = "guarded-ml-poly"
LOSSES = {Square: "square", Absolute: "absolute", Percentage: "percentage", Pinball: "pinball"}
LARGEST = 1e70
"""Under the square loss a second-order rule takes the fourth power of an error, which must stay finite."""
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.+Z-]*")
Key = str | int | float | None


def forecast_loss(spec: Any, range: tuple[float, float] | None) -> RealLoss:
    """The loss, unbounded unless a range is stated. No range is ever taken from the data."""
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
    return LOSSES[type(loss)] + (f" (q = {loss.q:g})" if isinstance(loss, Pinball) else "")


def combining(spec: Any) -> Master:
    """The master, playing its weights instead of drawing from them."""
    master = build("master", spec)
    playing = {"play": "weights"} if "play" in parameter_types(type(master)) else {}
    return attrs.evolve(master, label=spec_of(master), **playing)


def require_combinable(master: Master, horizon_known: bool) -> None:
    reasons = {
        "it has no weights to play without drawing": master.randomised or master.recorded,
        "it has async methods, which only a run can await": master.is_async,
        "it reads the outcome before it forecasts": master.overrides("revise"),
        "it is tuned to the number of rounds, which lies in the future; give its eta (and alpha) or loss_bound": (
            master.needs_horizon and not horizon_known
        ),
    }
    for reason in filter(reasons.get, reasons):
        raise InputError(f"The master '{master.label}' cannot combine: {reason}.")


def usable_range(loss: RealLoss) -> tuple[float, float]:
    low, high = loss.domain or (-LARGEST, LARGEST)
    return max(low, -LARGEST), min(high, LARGEST)


def complaint(value: float, loss: RealLoss, is_outcome: bool) -> str | None:
    """Why a forecast or an outcome cannot be used."""
    low, high = usable_range(loss)
    if abs(value) > LARGEST:
        return f"{value:g} is too large; the limit is {LARGEST:g}"
    if value < low or value > high:
        return f"{value:g} lies outside the stated range, {low:g} to {high:g}"
    if is_outcome and isinstance(loss, Percentage) and abs(value) < 1 / LARGEST:
        return "the percentage loss is not defined for an outcome of 0"
    return None


def first_unusable(outcomes: Array, advice: Array, loss: RealLoss) -> tuple[int, int, str] | None:
    """Row, column and complaint, where column 0 holds the outcomes."""
    low, high = usable_range(loss)
    suspect = (outcomes < low) | (outcomes > high) | ((advice < low) | (advice > high)).any(axis=1)
    suspect |= isinstance(loss, Percentage) & (abs(outcomes) < 1 / LARGEST)
    for row in np.flatnonzero(suspect).tolist():
        for column, value in enumerate([outcomes[row], *advice[row]]):
            if reason := complaint(value, loss, is_outcome=column == 0):
                return row, column, reason
    return None


def true_or_false(value: Any, name: str) -> bool:
    if not isinstance(value, int | np.bool_) or value not in (0, 1):
        raise InputError(f"{name} must be True or False, not {value!r:.80}.")
    return bool(value)


def checked_horizon(rounds: Any) -> int | None:
    is_whole = isinstance(rounds, int | float | np.integer) and 1 <= rounds < 2**63 and rounds % 1 == 0
    if rounds is not None and not is_whole:
        raise InputError(f"rounds must be a whole number of at least 1, not {rounds!r:.80}.")
    return None if rounds is None else int(rounds)


def number(value: Any, round: int, what: str) -> float:
    try:
        return math.nan if value is None else float(value)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"Round {round}, {what}: {value!r} is not a number.") from None


def plain_key(key: Any) -> Key:
    """A key as JSON holds it: a date, or a time at midnight, as 2025-01-31."""
    key = key.astype("datetime64[us]").item() if isinstance(key, np.datetime64) else key
    if isinstance(key, datetime.date):
        return key.isoformat().removesuffix("T00:00:00")
    key = key.item() if isinstance(key, np.generic) else key
    key = str(key) if hasattr(key, "to_timestamp") else key  # A period of pandas.
    if not isinstance(key, str | int | float) or key != key:
        raise InputError(f"A key is text, a number or a date, not {key!r}.")
    return key


def meaning_of(key: Key) -> Key:
    """The same for two spellings of one time, and for a whole number and its digits.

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
