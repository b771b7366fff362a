"""Late feedback. A random delay is drawn for each replica, so a delivery may reach only some."""

from typing import Any, NamedTuple

import numpy as np

from arena.game.rng import Rng
from arena.kernels.layout import Array


class Delivery(NamedTuple):
    seat: str
    observation: Any
    reached: Array | None = None
    """The replicas that it is for. None means all."""
    is_copy: bool = False
    """Whether it was made for this player alone, who may then change its arrays."""


class Delay:
    """Holds the observations that are on their way."""

    def __init__(self, shortest: int, longest: int) -> None:
        self.shortest, self.longest = shortest, longest
        self.due: dict[int, list[Delivery]] = {}

    def exchange(self, round: int, sent: list[Delivery], rng: Rng, delays: Array | None = None) -> list[Delivery]:
        """Take in this round's deliveries, and give out those that are due by its end."""
        groups: dict[int, Any] = {self.shortest: True}
        if delays is None and self.longest > self.shortest:
            delays = self.shortest + rng.integers(self.longest - self.shortest + 1)
        if delays is not None:
            groups = {int(delay): delays == delay for delay in np.unique(delays)}
        for seat, observation, reached, _ in sent:
            for delay, group in groups.items():
                if np.any(mask := group & (True if reached is None else reached)):
                    self.due.setdefault(round + delay, []).append(
                        Delivery(seat, observation, None if np.all(mask) else mask)
                    )
        return self.due.pop(round, [])
