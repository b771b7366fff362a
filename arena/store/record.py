"""A block, and the record that it leaves beside its log: a zip of NumPy arrays and one JSON entry, without pickles."""

import io
import math
import zipfile
from typing import Any, NamedTuple

import numpy as np
import orjson

from arena.kernels.layout import Array

LARGEST_RECORD = 2**30
"""In bytes. A larger file is taken for damage, and is not read."""
LARGEST_EMPTY_ARRAY = 2**23
"""An array with an axis of length 0 takes no room, so its other axes need a limit of their own, in bytes."""

COLUMNS = (
    *("expected_regret", "actual_regret", "expected_loss", "actual_loss"),
    *("best_loss", "best_expert", "variance", "allowed"),
)
"""The arrays of a record that have an entry for each replica, and become columns of the results."""


class Block(NamedTuple):
    """Some replicas of one match, which are played, saved and replayed together."""

    match: int
    number: int
    replicas: range

    def __str__(self) -> str:
        return f"match {self.match}, block {self.number}"

    @property
    def stem(self) -> str:
        """The name of its files, without a suffix."""
        return f"match-{self.match:03}-block-{self.number:06}"


class Record(NamedTuple):
    """What a finished block found: facts that JSON can hold, and arrays, each by name."""

    facts: dict[str, Any]
    arrays: dict[str, Array]

    def to_bytes(self) -> bytes:
        """Return the content of its file."""
        file = io.BytesIO()
        entries: dict[str, Any] = {"facts": np.frombuffer(orjson.dumps(self.facts), np.uint8), **self.arrays}
        np.savez(file, **entries)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Record | None":
        """Read a record from its file's content. Return None if it is damaged, which the zip's checksums reveal."""
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                entries = archive.infolist()
                # Arena compresses nothing, so nothing may grow as it is read.
                is_compressed = any(entry.compress_type for entry in entries)
                if is_compressed or sum(entry.compress_size for entry in entries) > len(content):
                    return None
                arrays = {entry.filename.removesuffix(".npy"): array_from(archive.read(entry)) for entry in entries}
            return cls({**orjson.loads(arrays.pop("facts").tobytes())}, arrays)
        except Exception:  # The readers of zip, NumPy and JSON have a dozen kinds of error between them.
            return None


def array_to_bytes(array: Array) -> bytes:
    """Return the content of an array's .npy file."""
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return file.getvalue()


def array_from(content: bytes) -> Array:
    """Read a .npy file, unless its header promises more than the file holds."""
    file, npy = io.BytesIO(content), np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, fortran, dtype = read_header(file)
    if math.prod(max(1, length) for length in (*shape, dtype.itemsize)) > len(content) + LARGEST_EMPTY_ARRAY:
        raise ValueError(f"an array of shape {shape} in {len(content):,} bytes")
    values = np.frombuffer(content, dtype, math.prod(shape), file.tell())  # It refuses pickled objects.
    return values.copy().reshape(shape, order="F" if fortran else "C")
