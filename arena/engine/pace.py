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
    """Each round in `alone` is a stretch of its own. So are rounds 1, 2, 4, 8, ..., the last, and those of entry."""

    def __init__(self, match: Match, replicas: int, alone: Iterable[int] = ()) -> None:
        game = match.game
        width = game.experts * max(1, game.arms) + game.features + game.protocol.footprint(match) // 8
        is_known = is_built_in(type(game.protocol)) and is_built_in(type(game.feedback)) and not match.recorded
        longest = min(LONGEST, MOST_CELLS // (replicas * width))
        self.longest = longest if is_known and longest >= SHORTEST else 1
        entries = [] if game.entry is None or self.longest == 1 else game.entry.tolist()
        self.alone = sorted({*alone, *entries, game.rounds, *(2**power for power in range(game.rounds.bit_length()))})
        self.round, self.time = 0, -math.inf

    def stretch_from(self, first: int) -> range:
        """The time since the last call shows how many rounds can be played, measured and logged in SECONDS."""
        now = time.monotonic()
        affordable = int(SECONDS * (first - self.round) / max(now - self.time, 1e-6))
        self.round, self.time = first, now
        length = min(self.longest, affordable, int(self.alone[bisect_left(self.alone, first)]) - first)
        return range(first, first + (length if length >= SHORTEST else 1))
