"""Players' states as trees of arrays: copied, merged replica by replica, and saved."""

import copy
from typing import Any

import numpy as np

from arena.errors import Foul, InputError
from arena.game.tree import leaves, map_leaves
from arena.kernels.layout import Array


def snapshot(state: Any) -> Any:
    """Return a copy of a state, which an update in place cannot reach."""
    return map_leaves(copy.deepcopy, state)


def select(mask: Array, new: Any, old: Any) -> Any:
    """Return the new state in the replicas of the mask, and the old state in the others."""

    def choose(after: Any, before: Any) -> Any:
        if isinstance(after, np.ndarray) and after.shape[:1] == mask.shape:
            return np.where(mask.reshape(-1, *[1] * (after.ndim - 1)), after, before)
        if not np.array_equal(after, before):
            raise Foul("changed a part of its state that all replicas share, with feedback for only some,")
        return after

    return map_leaves(choose, new, old)


def state_to_data(state: Any) -> list[Any]:
    """Return the state's arrays and numbers as plain data, in a fixed order."""

    def as_data(leaf: Any) -> Any:
        if isinstance(leaf, np.ndarray) and leaf.dtype.hasobject:
            return [state_to_data(row) for row in leaf]
        if leaf is None or isinstance(leaf, np.ndarray | np.generic | int | float | str):
            return np.asarray(leaf).tolist()
        raise InputError(f"A state is saved as arrays and numbers, and this one holds a {type(leaf).__name__}.")

    return [as_data(leaf) for leaf in leaves(state)]


def state_from_data(template: Any, data: list[Any]) -> Any:
    """Return a state that is shaped like the template. Data that does not fit raises ValueError or IndexError."""
    left = data[::-1]

    def fill(leaf: Any) -> Any:
        saved = left.pop()
        if isinstance(leaf, np.ndarray) and leaf.dtype.hasobject:
            return np.fromiter(map(state_from_data, leaf, saved), object, len(leaf))
        if isinstance(leaf, np.ndarray):
            return np.array(saved, leaf.dtype).reshape(leaf.shape)
        return np.array(saved) if isinstance(saved, list) else saved

    state = map_leaves(fill, template)
    if left:
        raise ValueError("more arrays than the state has")
    return state
