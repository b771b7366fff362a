"""What a finished block leaves beside its log: a zip of NumPy arrays and one JSON entry, without pickles."""

import io
import zipfile
import zlib
from typing import Any, NamedTuple

import numpy as np
import orjson

from arena.kernels.layout import Array


class Record(NamedTuple):
    facts: dict[str, Any]
    arrays: dict[str, Array]

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        entries: dict[str, Any] = {"facts": np.frombuffer(orjson.dumps(self.facts), np.uint8), **self.arrays}
        np.savez(file, **entries)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Record | None":
        """None if it is damaged, which the zip's checksums reveal."""
        try:
            with np.load(io.BytesIO(content), allow_pickle=False) as entries:
                arrays = dict(entries)
            return cls(orjson.loads(arrays.pop("facts").tobytes()), arrays)
        except (
            zipfile.BadZipFile,
            zlib.error,
            ValueError,
            KeyError,
            EOFError,
            OSError,
            RuntimeError,
            TypeError,
        ):
            return None
