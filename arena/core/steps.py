"""A player's rule as pure functions of arrays, which can run as Python or be compiled into one loop.

>>> import numpy as np
>>> import arena
>>> @arena.step
... def weights(rate, totals, turn):
...     return arena.softmax(-rate * totals / np.sqrt(turn.round), turn.awake)
>>> class Mine(arena.TotalsMaster):
...     def steps(self, game):
...         return arena.Steps(2.0, weights)
>>> result = arena.run(masters=Mine(), adversaries="alternating", rounds=6, replicas=1)
>>> round(result.replicas["expected_loss"][0], 6)
3.393323
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from numba import types
from numba.extending import overload

from arena.errors import Foul


class Steps(NamedTuple):
    """What `Player.steps` returns. Each function is marked with `arena.step`. Only `update` may change the state."""

    parameters: Any
    """Numbers and arrays, or a tuple of them. Each function gets them first."""
    reply: Callable[[Any, Any, Any], Any]
    """(parameters, state, turn or view) -> a master's weights, or an adversary's losses.

    A master may return (weights, notes), with the notes as a NamedTuple. One that makes its own draw returns
    (weights, notes, choice).
    """
    update: Callable[[Any, Any, Any], Any] | None = None
    """(parameters, state, feedback or reveal) -> the next state."""


def parts_of_reply(reply: Any) -> tuple[Any, Any, Any]:
    """Return the weights, the notes and the choice in a master's reply. Those that it left out are () and None."""
    if not isinstance(reply, tuple):
        return reply, (), None
    if len(reply) not in (2, 3) or not (hasattr(reply[1], "_asdict") or (isinstance(reply[1], tuple) and not reply[1])):
        advice = "Return weights, (weights, notes) or (weights, notes, choice), with the notes as a NamedTuple."
        raise Foul(f"gave {reply!r:.40} from its step", advice=advice)
    return (*reply, None) if len(reply) == 2 else reply


@overload(parts_of_reply)
def _compiled_parts_of_reply(reply):  # type: ignore[no-untyped-def]  # numba compares the signatures.
    if not isinstance(reply, types.BaseTuple):
        return lambda reply: (reply, (), None)
    if len(reply) == 2:
        return lambda reply: (reply[0], reply[1], None)
    return lambda reply: reply
