"""Playing paths under a proposal, each with the weight that takes it back to the real game."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import attrs
import numpy as np
from scipy.special import logsumexp

from arena.core.bounds import Bound
from arena.core.match import Match
from arena.core.rng import Rng, stream_keys
from arena.engine.referee import RoundReport, play
from arena.errors import InputError
from arena.far_tails.luck import Luck, LuckTap
from arena.far_tails.tilting import Ladder, Tilted
from arena.kernels.layout import Array
from arena.kernels.memory import keep_freed_memory
from arena.scenario.limits import block_size
from arena.scoring.scorecard import Scorecard


class Event(NamedTuple):
    """The event that a quantity reaches `exceed` by the end of a match."""

    match: Match
    """Where the event is about a metric, that is its only one."""
    of: str
    """"deviation", "regret" or the metric's label."""
    exceed: float

    @property
    def unit(self) -> float:
        return self.match.metrics[0].unit(self.match.game) if self.match.metrics else self.match.game.scale

    def statistic(self, card: Scorecard) -> Array:
        if not self.match.metrics:
            totals = card.totals
            return (totals.actual_regret if self.of == "regret" else totals.actual - totals.expected)[:, 0]
        measurement = card.measurements[self.of]
        values = measurement.value("actual")[:, 0]
        if measurement.reason or np.isnan(values).any():
            raise InputError(f"The metric '{self.of}' has no far tail: {measurement.reason or 'it gives NaN'}.")
        return values

    def reached(self, values: Array) -> Array:
        return values >= self.exceed - 1e-9 * self.unit


class Proposal(NamedTuple):
    """The law from which paths are drawn: a rung of the ladder and, independently, one of the options of luck."""

    ladder: Ladder
    options: Sequence[Sequence[Luck]]
    """Each has a Luck for the adversary and for each expert. The first tilts nothing."""
    shares: Array

    @classmethod
    def plain(cls, match: Match, numbers: Sequence[int] = ()) -> "Proposal":
        """Return the real game's law. `numbers` says how many of each player's random numbers a round are followed."""
        counts = numbers or [0] * (1 + len(match.experts))
        return cls(Ladder.at(0.0), [[Luck.none(match.game.rounds, count) for count in counts]], np.ones(1))


class Paths(NamedTuple):
    """One block of paths: each one's value of the statistic, and the log of its weight."""

    values: Array
    log_weights: Array
    rung_gains: Array
    """For each rung, the log of how much likelier the master's draws are under that tilt."""
    card: Scorecard
    taps: list[LuckTap]


def blocks_of(event: Event, count: int) -> list[range]:
    size = block_size(event.match)
    return [range(first, min(first + size, count)) for first in range(0, count, size)]


def sample(event: Event, proposal: Proposal, count: int, keeps_luck: bool = False) -> Iterator[Paths]:
    return (paths_of(event, proposal, replicas, (), keeps_luck) for replicas in blocks_of(event, count))


def paths_of(
    event: Event, proposal: Proposal, replicas: range, bounds: Sequence[Bound], keeps_luck: bool = False
) -> Paths:
    keep_freed_memory()
    match, ladder = event.match, proposal.ladder
    card = Scorecard(match, bounds, replicas)
    followed = Rng(stream_keys(match.seed, "luck", replicas), 0).choice(proposal.shares)
    taps = [
        LuckTap(options, followed, stream_keys(match.seed, f"luck {player}", replicas), keeps_luck)
        for player, options in enumerate(zip(*proposal.options, strict=True))
    ]
    rung_gains = np.zeros((len(replicas), len(ladder.tilts)), order="F")

    def observe(report: RoundReport) -> None:
        card.add(report.played)
        rung_gains[:] += report.played.decision.notes.get("log_gains", 0)
        for tap in taps:
            tap.finish_round()

    if ladder.tilts.any():
        match = attrs.evolve(match, master=Tilted(match.master, ladder, label=match.master.label))
    by_stream = {"adversary": taps[0]} | {f"expert {number}": tap for number, tap in enumerate(taps[1:])}
    play(match, replicas, observe, by_stream)
    gain_of_draws = logsumexp(rung_gains, b=ladder.shares, axis=1)
    gain_of_luck = logsumexp(sum(tap.log_gains for tap in taps), b=proposal.shares[:, None], axis=0)
    return Paths(event.statistic(card), -(gain_of_draws + gain_of_luck), rung_gains, card, taps)
