"""The estimate from weighted paths, and limits on it that hold whatever the sample missed.

A sample cannot show what it never visited. But if no path in the event can weigh more than W, then n paths can have
missed only about 3 W / n. So the estimate is called reliable only where a known W makes that small beside it.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp

from arena.far_tails.sampling import Event, Paths, Proposal
from arena.kernels.layout import Array
from arena.scoring.facts import Facts
from arena.scoring.inequalities import why_not_independent
from arena.scoring.statistics import mean_limits

ENOUGH_PATHS = 100  # A reliable estimate rests on this many paths in effect.
ENOUGH_HEAVIEST = 30  # It is also worth this many of the heaviest paths that are possible.
NO_PATH = "No path reached the threshold: the event is impossible, or tilting did not find the way to it."
TOO_FEW = "Too few paths carry the weight, so take this as a lower estimate. Add replicas."
UNSEEN = (
    "This is a lower estimate: no limit is known on the weight of a path, so a kind that no sample visited may be "
    "far likelier. The limits hold in any case."
)


class WeightedShare(NamedTuple):
    """The estimate of an event's probability: the mean, over all paths, of the weights of those in the event."""

    paths: int = 0
    log_sum: float = -math.inf
    log_squares: float = -math.inf

    def plus(self, paths: int, log_weights: Array) -> "WeightedShare":
        """Return the estimate with so many more paths, of which those in the event have these weights."""
        log_sum = np.logaddexp.reduce(log_weights, initial=self.log_sum)
        log_squares = np.logaddexp.reduce(2 * log_weights, initial=self.log_squares)
        return WeightedShare(self.paths + paths, float(log_sum), float(log_squares))

    @property
    def log_mean(self) -> float:
        return self.log_sum - math.log(self.paths)

    @property
    def mean(self) -> float:
        return math.exp(self.log_mean)

    @property
    def effective_paths(self) -> float:
        return math.exp(2 * self.log_sum - self.log_squares) if self.log_sum > -math.inf else 0.0

    @property
    def spread(self) -> float:
        """The variance over the squared mean."""
        return max(0.0, self.paths / self.effective_paths - 1) if self.effective_paths else 0.0

    @property
    def low(self) -> float:
        """A lower limit at 97.5%, which holds whatever the sample missed. It needs no range."""
        return self.mean * float(mean_limits(self.paths, 1.0, self.spread, 0, 2.0, 0.025)[0])


class Weights(NamedTuple):
    """What the estimate needs of one block."""

    paths: int
    of_hits: Array
    """The logs of the weights of the paths in the event."""
    floors: Array
    has_fixed_losses: bool


class Weighing:
    """Gathers the estimate from the blocks, one at a time, and keeps none of them."""

    def __init__(self, event: Event, proposal: Proposal, facts: Facts) -> None:
        self.event, self.proposal = event, proposal
        self.share = WeightedShare()
        self.independent = why_not_independent(event.match, facts) is None and not event.match.metrics
        self.floors: Array | None = None

    def read(self, paths: Paths) -> Weights:
        match, scaled = self.event.match, paths.card.scaled
        chance = any(tap.most_taken for tap in paths.taps) or match.latency is not None or len(set(match.delay)) > 1
        # With fixed losses, a path's gain is x (u - l) less a constant, and its statistic is u - l plus one.
        deviation = scaled.actual - scaled.expected
        needed = deviation + (self.event.exceed - paths.values[:, None]) / match.game.scale
        floors = paths.rung_gains + self.proposal.ladder.tilts * (needed - deviation)
        of_hits = paths.log_weights[self.event.reached(paths.values)]
        return Weights(len(paths.values), of_hits, floors, not chance and scaled.luck_while_asleep is None)

    def add(self, block: Weights) -> None:
        self.share = self.share.plus(block.paths, block.of_hits)
        self.floors = block.floors[0] if self.floors is None else self.floors
        self.independent &= np.allclose(block.floors, self.floors, 1e-6, 1e-6) and block.has_fixed_losses

    def log_heaviest(self) -> float:
        """Return ln W, from a floor on each rung's gain: exact for independent rounds, else by Hoeffding's lemma."""
        game, (tilts, shares) = self.event.match.game, self.proposal.ladder
        floors: Any = np.where(tilts == 0, 0.0, -np.inf)
        tilts_what_is_paid = not game.protocol.has_chance
        if self.independent and tilts_what_is_paid:
            floors = self.floors
        elif self.event.of == "deviation" and tilts_what_is_paid:
            floors = tilts * self.event.exceed / game.scale - tilts**2 * game.rounds / 8
        return -float(logsumexp(floors, b=shares)) - math.log(self.proposal.shares[0])

    def estimate(self, proved: float) -> dict[str, Any]:
        """Return the estimate with its limits. `proved` is an upper limit that is known without any sample."""
        count, log_heaviest = self.share.paths, self.log_heaviest()
        log_mean, paths, spread = self.share.log_mean, self.share.effective_paths, self.share.spread
        mean, share = math.exp(log_mean), math.exp(log_mean - log_heaviest)
        error = mean * math.sqrt(spread / max(1, count - 1))
        reliable = paths >= ENOUGH_PATHS and count * share >= ENOUGH_HEAVIEST
        if reliable:
            low, high = mean - 1.96 * error, mean + 1.96 * error + 3 * math.exp(log_heaviest) / count
        else:
            low = self.share.low
            high = math.exp(log_heaviest) * float(mean_limits(count, share, share**2 * spread, 0, 1, 0.025)[1])
        warning = TOO_FEW if self.independent else UNSEEN
        if not paths:
            warning = NO_PATH
        high = min(1.0, high, proved)
        return {
            "probability": min(high, mean),
            "low": min(high, low),
            "high": high,
            "standard_error": error,
            "log10_probability": min(0.0, log_mean / math.log(10)) if paths else None,
            "effective_paths": paths,
            "reliable": reliable,
            "warning": None if reliable else warning,
        }
