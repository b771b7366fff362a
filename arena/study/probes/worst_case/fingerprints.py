"""Telling which replicas of a block are in the same state, without knowing what the state means."""

import pickle
from typing import Any, NamedTuple

import attrs
import numpy as np
import xxhash

from arena.game.component import Component
from arena.game.rules import Game
from arena.kernels.layout import Array


class Fingerprint(NamedTuple):
    rows: Array
    """Bytes for each replica."""
    layout: list[Any]
    """All the rest. Rows tell the whole story only if this is the same for blocks of any size and content."""


class States(NamedTuple):
    """A block's fingerprint, with each distinct row kept once."""

    distinct: Array
    kinds: Array
    """For each replica, its row of `distinct`."""
    layout: list[Any]

    @classmethod
    def of(cls, block: Fingerprint) -> "States":
        firsts, kinds = distinct_rows(block.rows)
        return cls(block.rows[firsts], kinds, block.layout)


def numbered(blocks: list[States]) -> Array:
    """A number for each replica of all the blocks, which is the same for equal states."""
    numbers = distinct_rows(np.concatenate([block.distinct for block in blocks]))[1]
    starts = np.cumsum([0, *(len(block.distinct) for block in blocks)])
    return np.concatenate([numbers[start + block.kinds] for start, block in zip(starts, blocks, strict=False)])


class Illegible(Exception):
    """The state holds something that may hide a difference between replicas."""


def fingerprint(state: Any, replicas: int) -> Fingerprint | None:
    columns, layout = [np.zeros((replicas, 1), np.uint8)], list[Any]()

    def read(part: Any) -> None:
        if isinstance(part, np.ndarray) and part.dtype.hasobject and part.shape == (replicas,):
            read(np.array([np.frombuffer(_digest(row), np.uint8) for row in part]))
        elif type(part) is np.ndarray and not part.dtype.hasobject:
            by_replica = part.shape[:1] == (replicas,)
            layout.append((part.dtype, part.shape[1:]) if by_replica else (part.shape, part.tobytes()))
            if by_replica and part.size:
                columns.append(np.ascontiguousarray(part.reshape(replicas, -1)).view(np.uint8))
        elif part is None or isinstance(part, int | float | str | np.generic | Game | Component):
            layout.append(id(part) if isinstance(part, Game | Component) else part)
        else:
            parts = _parts(part)
            layout.append(list(parts))
            for each in parts.values():
                read(each)

    try:
        read(state)
    except Illegible:
        return None
    return Fingerprint(np.hstack(columns), layout)


def _parts(whole: Any) -> dict[Any, Any]:
    if type(whole) is dict:
        return whole
    if isinstance(whole, tuple) or type(whole) is list:
        return dict(enumerate(whole))
    if attrs.has(type(whole)) and not hasattr(whole, "__dict__"):
        return attrs.asdict(whole, recurse=False)
    raise Illegible


def _digest(state: Any) -> bytes:
    try:
        return xxhash.xxh3_128_digest(pickle.dumps(state))
    except Exception:
        raise Illegible from None


def distinct_rows(rows: Array) -> tuple[Array, Array]:
    """The first row of each kind, and each row's kind."""
    rows = np.ascontiguousarray(rows)
    _, firsts, kinds = np.unique(rows.view(f"V{rows[0].nbytes}").ravel(), return_index=True, return_inverse=True)
    return firsts, kinds
