"""The keywords of `combine`, checked, and turned into a layout, a loss and masters."""

from collections.abc import Iterable
from typing import Any

import attrs

from arena.errors import InputError
from arena.forecasting.terms import DEFAULT_MASTER, combining, forecast_loss, require_combinable, true_or_false
from arena.game.component import as_tuple
from arena.game.losses import Pinball, RealLoss
from arena.game.players import Master
from arena.readers.panels.layout import Layout
from arena.study.converters import LONGEST_DELAY

READING = ("decimal", "dates", "sheet", "last_row", "encoding", "missing")
KEPT = ("use", "delay", "decimal", "dates", "encoding", "missing")
"""With the layout and the scenario, these pass to a run that continues another."""
_LISTS = ("use", "exclude", "by", "missing")
_TEXTS = ("issued", "dated", "horizon", "quantile", "expert_column", "value_column", *set(READING).difference(_LISTS))


def checked(given: dict[str, Any]) -> dict[str, Any]:
    """Those that are not None, each in one form."""
    options = {name: value for name, value in given.items() if value is not None}
    for name, value in options.items():
        if name in _LISTS:
            if not isinstance(value, Iterable) and name != "missing":
                raise InputError(f"{name} must be a list of columns, not {value!r:.80}.")
            is_one = isinstance(value, str) or not isinstance(value, Iterable)
            options[name] = tuple(map(str, [value] if is_one else value))
        elif name in _TEXTS and not isinstance(value, str):
            raise InputError(f"{name} must be text, not {value!r:.80}.")
        elif name in ("gradient", "per_horizon"):
            options[name] = true_or_false(value, name)
        elif name == "delay" and not (type(value) is int and 0 <= value <= LONGEST_DELAY):
            raise InputError(f"delay must be a whole number of rows from 0 to {LONGEST_DELAY:,}, not {value!r:.80}.")
    return options


def layout_of(options: dict[str, Any]) -> Layout:
    return Layout(**{name: options[name] for name in attrs.fields_dict(Layout) if name in options})


def loss_of(options: dict[str, Any]) -> RealLoss:
    loss = forecast_loss(options.get("loss", "pinball" if "quantile" in options else "square"), options.get("range"))
    if "quantile" in options and not (isinstance(loss, Pinball) and loss.q == 0.5):
        raise InputError("With --quantile, each level has its own pinball loss, so leave out --loss.")
    return loss


def masters_of(options: dict[str, Any]) -> list[Master]:
    specs = as_tuple(given := options.get("masters", DEFAULT_MASTER))
    masters = [combining(spec) for spec in (specs if isinstance(specs, tuple) else [given])]
    for master in masters:
        require_combinable(master, horizon_known=False)
    return masters
