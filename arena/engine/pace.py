"""How many rounds go into a stretch. No result depends on it."""

import math
import time
from bisect import bisect_left
from collections.abc import Iterable

from arena.game.declarations import is_built_in
from arena.game.match import Match

SHORTEST, LONGEST = 16, 1024
"""Fewer rounds than the first do not repay being gathered."""
MOST_CELLS = 2**17
"""Rounds times replicas times experts: few enough to stay in the cache."""
SECONDS = 0.1
"""About the most that a stretch takes, so that the log, the progress bar and checkpoints keep up with slow code."""


class Pace:
    """Each round in `alone` is a stretch of its own, and so are the last round and rounds 1, 2, 4, 8, ..."""

    def __init__(self, match: Match, replicas: int, alone: Iterable[int] = ()) -> None:
        game, protocol = match.game, match.game.protocol
        self.alone = sorted({*alone, game.rounds, *(2**power for power in range(game.rounds.bit_length()))})
        is_known = is_built_in(type(protocol)) and is_built_in(type(game.feedback))
        gathers = is_known and protocol.has_stretches and not match.recorded
        self.longest = min(LONGEST, MOST_CELLS // (replicas * (game.experts + game.features))) if gathers else 1
        self.round, self.time = 0, -math.inf

    def stretch_from(self, first: int) -> range:
        """The time since the last call shows how many rounds can be played, measured and logged in SECONDS."""
        now = time.monotonic()
        affordable = int(SECONDS * (first - self.round) / max(now - self.time, 1e-6))
        self.round, self.time = first, now
        length = min(self.longest, affordable, self.alone[bisect_left(self.alone, first)] - first)
        return range(first, first + (length if length >= SHORTEST else 1))
