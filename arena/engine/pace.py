"""How many rounds go into a stretch. No result depends on it."""

import math
import time
from bisect import bisect_left
from collections.abc import Iterable

from arena.core.match import Match

SHORTEST = 3
"""Fewer rounds do not repay being gathered."""
FEWEST_WIDE_ROUNDS = 8
"""A block so wide that fewer rounds fit a stretch is faster round by round, in arrays that are used again."""
OWN_COLUMNS = 6
"""The numbers that a round keeps for each replica beside those for the experts, which matter where those are few."""
LONGEST = 1024
"""Rounds. Longer stretches save nothing more."""
MOST_STRETCH_CELLS = 2**18
"""Rounds times replicas times experts: enough to hide a stretch's overhead, few enough to stay in the cache."""
SECONDS = 0.1
"""About the most that a stretch takes, so that the log, the progress bar and checkpoints keep up with slow code."""


class Pace:
    """Cuts a game into stretches. The first and last rounds and those of entry are by themselves."""

    def __init__(self, match: Match, replicas: int, ends: Iterable[int] = ()) -> None:
        """No stretch goes past one of the `ends`."""
        game = match.game
        width = game.experts * max(1, game.arms) + game.features + game.protocol.footprint(match) // 8
        is_wide = FEWEST_WIDE_ROUNDS * replicas * (width + OWN_COLUMNS) > MOST_STRETCH_CELLS
        self.longest = 1 if is_wide or match.recorded else min(LONGEST, MOST_STRETCH_CELLS // (replicas * width))
        entries = [] if game.entry is None or self.longest == 1 else game.entry.tolist()
        alone = (1, *entries, game.rounds)
        self.ends = sorted({*ends, *alone, *(round - 1 for round in alone)})
        self.round, self.time = 0, -math.inf

    def stretch_from(self, first: int) -> range:
        """Return the next stretch. The time since the last call shows how many rounds fit into SECONDS."""
        now = time.monotonic()
        affordable = int(SECONDS * (first - self.round) / max(now - self.time, 1e-6))
        self.round, self.time = first, now
        length = min(self.longest, affordable, int(self.ends[bisect_left(self.ends, first)]) + 1 - first)
        return range(first, first + (length if length >= SHORTEST else 1))
