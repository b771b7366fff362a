"""Players' states as trees of arrays: copied, merged replica by replica, and saved."""

import copy
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from arena.errors import Foul, InputError
from arena.game.players import Player
from arena.game.rules import Game
from arena.kernels.layout import Array


def snapshot(state: Any) -> Any:
    """A copy of a state, which an update in place cannot reach."""
    return _zip_map(lambda leaf, _: copy.deepcopy(leaf), state, state)


def select(mask: Array, new: Any, old: Any) -> Any:
    """The new state in the replicas of the mask and the old state in the others."""

    def choose(after: Any, before: Any) -> Any:
        if isinstance(after, np.ndarray) and after.shape[:1] == mask.shape:
            return np.where(mask.reshape(-1, *[1] * (after.ndim - 1)), after, before)
        if not np.array_equal(after, before):
            raise Foul("changed a part of its state that all replicas share, with feedback for only some,")
        return after

    return _zip_map(choose, new, old)


def state_to_data(state: Any) -> list[Any]:
    """The state's arrays and numbers, in a fixed order."""
    data: list[Any] = []

    def keep(leaf: Any, _: Any) -> Any:
        if isinstance(leaf, np.ndarray) and leaf.dtype.hasobject:
            data.append([state_to_data(row) for row in leaf])
        elif leaf is None or isinstance(leaf, np.ndarray | np.generic | int | float | str):
            data.append(np.asarray(leaf).tolist())
        else:
            raise InputError(f"A state is saved as arrays and numbers, and this one holds a {type(leaf).__name__}.")
        return leaf

    _zip_map(keep, state, state)
    return data


def state_from_data(template: Any, data: list[Any]) -> Any:
    """A state shaped like the template. Data that does not fit raises ValueError or IndexError."""
    left = data[::-1]

    def fill(leaf: Any, _: Any) -> Any:
        saved = left.pop()
        if isinstance(leaf, np.ndarray) and leaf.dtype.hasobject:
            return np.fromiter(map(state_from_data, leaf, saved), object, len(leaf))
        if isinstance(leaf, np.ndarray):
            return np.array(saved, leaf.dtype).reshape(leaf.shape)
        return np.array(saved) if isinstance(saved, list) else saved

    state = _zip_map(fill, template, template)
    if left:
        raise ValueError("more arrays than the state has")
    return state


def _zip_map(function: Callable[[Any, Any], Any], first: Any, second: Any) -> Any:
    if isinstance(first, Game | Player):
        return first
    if isinstance(first, tuple | list) and len(first) == len(second):
        parts = [_zip_map(function, *pair) for pair in zip(first, second, strict=True)]
        return type(first)(*parts) if hasattr(first, "_fields") else type(first)(parts)
    if isinstance(first, dict) and first.keys() == second.keys():
        mapped = copy.copy(first)  # It may be a defaultdict.
        for key, part in first.items():
            mapped[key] = _zip_map(function, part, second[key])
        return mapped
    if attrs.has(type(first)):
        fields = attrs.fields(type(first))
        pairs = {field.alias: (getattr(first, field.name), getattr(second, field.name)) for field in fields}
        return attrs.evolve(first, **{name: _zip_map(function, *pair) for name, pair in pairs.items()})
    return function(first, second)
