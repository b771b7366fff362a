"""Sleeping experts. One that is silent or late cannot be chosen, and is charged the master's own loss."""

from typing import TYPE_CHECKING

import numpy as np

from arena.game.rounds import Event, Offer, Score, event
from arena.game.variations.variation import Variation
from arena.kernels.layout import Array

if TYPE_CHECKING:
    from arena.game.seating import Seating


class Sleep(Variation):
    def restrict(self, offered: Offer, round: int, replicas: int) -> Offer:
        if offered.asleep is None:
            return offered
        usable = np.ones(offered.asleep.shape, bool, order="F") if offered.awake is None else offered.awake
        if not (asleep := offered.asleep & usable).any():
            return offered._replace(asleep=None)
        awake = np.asfortranarray(usable & ~asleep)
        somebody = np.asarray(awake.any(axis=1))
        return offered._replace(awake=awake, asleep=asleep, attended=None if somebody.all() else somebody)

    def rescore(self, score: Score, offered: Offer) -> Score:
        if offered.asleep is None:
            return score
        losses, scored = (
            np.asfortranarray(np.where(offered.asleep, score.expected[:, None], score.losses)),
            score.scored,
        )
        if offered.attended is not None:
            scored = offered.attended if scored is None else scored & offered.attended
        return score._replace(losses=losses, scored=scored)


def missed_deadlines(seating: "Seating", round: int) -> tuple[Array | None, list[Event]]:
    """The experts whose simulated response time passes the deadline."""
    match = seating.match
    if match.latency is None or match.deadline is None:
        return None, []
    late = seating.rng("latency", round).exponential(match.game.experts) * match.latency > match.deadline
    return late, [event("missed-deadline", "experts", late.sum(), "simulated latency")] if late.any() else []
