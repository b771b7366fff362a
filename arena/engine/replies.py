"""Replies that cannot be recomputed: written into the log as plain data, and read back in a replay."""

from typing import Any

import numpy as np

from arena.engine.seat import Absent
from arena.game.messages import Decision


def to_plain(reply: Any) -> Any:
    if isinstance(reply, Absent):
        return {"absent": reply.event, "detail": str(reply)}
    if isinstance(reply, Decision):
        return {name: to_plain(part) for name, part in reply.parts().items()}
    return np.asarray(reply, dtype=float).tolist()


def from_plain(data: Any) -> Any:
    if not isinstance(data, dict):
        return np.array(data, dtype=float)
    if "absent" in data:
        return Absent(data["detail"], data["absent"])
    return Decision(**{name: from_plain(part) for name, part in data.items()})
