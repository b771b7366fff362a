"""Nested values, such as a state or a message: tuples, lists, dicts and attrs classes with arrays at the leaves.

They are walked, copied, merged replica by replica, and saved as plain data.

>>> map_leaves(lambda first, second: first + second, {"a": (1, 2)}, {"a": (10, 20)})
{'a': (11, 22)}
"""

import copy
from collections.abc import Callable
from typing import Any, TypeVar

import attrs
import numpy as np

from arena.errors import Foul, InputError
from arena.kernels.layout import Array, blend

T = TypeVar("T")


class Immutable:
    """The base of values that never change, such as a game or a player. A walk leaves them as they are."""

    __slots__ = ()


_LEAVES = (np.ndarray, int, float)  # These are tuples, since a union takes long to make in each call.
_SEQUENCES = (tuple, list)
_FLOAT = np.dtype(float)
_WITHOUT_ARRAYS = (int, float, str, Immutable)


def map_leaves(function: Callable[..., Any], tree: Any, *others: Any) -> Any:
    """Return a tree of the same shape with `function` of each leaf, and of the same leaf in the other trees.

    A part that has another length or other keys in one of the others counts as a leaf.
    """
    if tree is None or isinstance(tree, _LEAVES):
        return function(tree, *others)
    if isinstance(tree, Immutable):
        return tree
    if isinstance(tree, _SEQUENCES) and not (others and set(map(len, others)) - {len(tree)}):
        parts = [
            function(*part) if type(part[0]) is np.ndarray else map_leaves(function, *part)
            for part in zip(tree, *others, strict=True)
        ]
        return tuple.__new__(type(tree), parts) if isinstance(tree, tuple) else type(tree)(parts)
    if isinstance(tree, dict) and all(other.keys() == tree.keys() for other in others):
        mapped = copy.copy(tree)  # It may be a defaultdict.
        for key, part in tree.items():
            mapped[key] = map_leaves(function, part, *(other[key] for other in others))
        return mapped
    if attrs.has(type(tree)):
        mapped = copy.copy(tree)
        for field in attrs.fields(type(tree)):
            parts = [getattr(each, field.name) for each in (tree, *others)]
            object.__setattr__(mapped, field.name, map_leaves(function, *parts))  # It may be frozen.
        return mapped
    return function(tree, *others)


def leaves(tree: Any) -> list[Any]:
    """Return the leaves, in a fixed order."""
    found: list[Any] = []
    map_leaves(found.append, tree)
    return found


def with_own_arrays(tree: T) -> T:
    """Return a copy that shares no array with the original. Other leaves are not copied."""
    return _map_arrays(lambda array: array.copy("K"), tree)


def read_only(tree: T) -> T:
    """Return the same arrays as views through which nothing can be changed."""
    return _map_arrays(_read_only_view, tree)


def _read_only_view(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.setflags(write=False)
    return view


def _map_arrays(function: Callable[[np.ndarray], np.ndarray], tree: Any) -> Any:
    """Map the leaves that are arrays. This runs in every round, so most parts of a message take no call."""
    if isinstance(tree, np.ndarray):
        return function(tree)
    if isinstance(tree, _WITHOUT_ARRAYS):
        return tree
    if isinstance(tree, tuple):
        parts = [part if part is None else _map_arrays(function, part) for part in tree]
        return tuple.__new__(type(tree), parts)
    if type(tree) is dict:
        return {key: _map_arrays(function, part) for key, part in tree.items()}
    return map_leaves(lambda leaf: function(leaf) if isinstance(leaf, np.ndarray) else leaf, tree)


def snapshot(state: Any) -> Any:
    """Return a copy of a state, which an update in place cannot reach."""
    return map_leaves(_copied, state)


def _copied(leaf: Any) -> Any:
    return leaf.copy("K") if type(leaf) is np.ndarray and not leaf.dtype.hasobject else copy.deepcopy(leaf)


def select(mask: Array, new: Any, old: Any) -> Any:
    """Return the new state in the replicas of the mask, and the old state in the others."""

    rows = mask.shape

    def choose(after: Any, before: Any) -> Any:
        are_arrays = type(after) is np.ndarray and type(before) is np.ndarray
        if isinstance(after, np.ndarray) and after.shape[:1] == rows:
            is_usual = are_arrays and after.ndim == 2 and after.shape == before.shape and after.flags.f_contiguous
            if is_usual and after.dtype is before.dtype is _FLOAT:
                return blend(mask, after.T, before.T).T
            return np.where(mask.reshape(-1, *[1] * (after.ndim - 1)), after, before)
        if not ((are_arrays and after.tobytes() == before.tobytes()) or np.array_equal(after, before)):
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
