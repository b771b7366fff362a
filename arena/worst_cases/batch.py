"""Playing many candidate loss sequences as one block."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import attrs
import numpy as np

from arena.core.bounds import Bound
from arena.core.match import Match
from arena.core.messages import View
from arena.core.players import Adversary
from arena.core.rng import stream_keys
from arena.core.rounds import Round
from arena.core.totals import difference
from arena.kernels.layout import Array
from arena.kernels.scoring import ROUNDING
from arena.rules.plain_loop import rounds_of
from arena.rules.seating import Seating
from arena.scoring.checking import Checker
from arena.scoring.facts import why_not_applicable
from arena.scoring.scorecard import Scorecard
from arena.worst_cases.target import Claim, Target


class Reading(NamedTuple):
    """A bound in each replica, against whichever expert makes each number largest."""

    observed: Array
    margin: Array
    """Observed less allowed."""
    excess: Array
    """Above 0 is a violation."""
    tightness: Array


class Outcome(NamedTuple):
    """What each candidate sequence did to the target."""

    losses: Array
    """(candidates, rounds, experts), as they were played."""
    regret: Array
    """The mean regret, or the mean of the target's metric."""
    pressure: dict[Claim, Array]
    """For each sure bound that applies, how near each candidate came to it. Above 0 is a violation."""
    tightness: dict[Claim, Array]
    """For each of those bounds, (candidates, rounds)."""


def ratios(observed: Array, allowed: Array, is_broken: Array) -> Array:
    """Return each row's tightness. Where nothing positive is allowed, it is inf for a broken bound, else -inf."""
    with np.errstate(all="ignore"):
        each = np.where(allowed > ROUNDING, observed / allowed, np.where(is_broken, np.inf, -np.inf))
    return np.fmax.reduce(each, axis=1, initial=-np.inf)


def read(card: Scorecard, checker: Checker) -> Reading:
    """Return how the checker's bound stands now."""
    with card.blaming():
        now = card.standing(checker)
        (observed, allowed), excess = checker.formulas.sides(now), checker.excess(now)
        tightness = ratios(observed, np.where(checker.formulas.premise(now), allowed, 0), excess > 0)
        margin = difference(observed, allowed).max(axis=1)
        return Reading(observed.max(axis=1), margin, np.fmax.reduce(excess, axis=1), tightness)


def sure_claims(target: Target) -> dict[Claim, Bound]:
    """Return the sure bounds that apply to fixed sequences."""
    return {
        claim: bound
        for claim, bound in target.claims.items()
        if bound.kind == "sure" and not why_not_applicable(bound, target.facts, "oblivious", target.match.game)
    }


@attrs.frozen(eq=False)
class Candidates(Adversary):
    """Plays each sequence against `times` replicas. A row that starts with -c hits the c heaviest experts."""

    losses: Array
    times: int
    sight = "informed"

    def move(self, state: Any, view: View) -> Array:
        rows = self.losses[:, view.round - 1]
        aimed = np.flatnonzero(rows[:, 0] < 0)
        if aimed.size:
            heaviness = np.zeros_like(rows[aimed]) if view.weights is None else view.weights[aimed * self.times]
            ranks = np.argsort(-heaviness, axis=1, kind="stable").argsort(axis=1)
            rows[aimed] = ranks < -rows[aimed, :1]
        return np.repeat(rows, self.times, axis=0)


def play_candidates(target: Target, seed: int, candidates: Array, stream: str = "search") -> Outcome:
    """Play all the candidates at once. The master draws from the named stream, which in a run is "master"."""
    target, times, losses = target.over(candidates.shape[1]), target.repeats, target.nearest_allowed(candidates)
    match = attrs.evolve(target.match, metrics=() if target.metric is None else (target.metric,))
    bounds = sure_claims(target)
    card = Scorecard(match, list(bounds.values()), range(times * len(losses)))
    pressure = {claim: np.full(len(card.replicas), -np.inf) for claim in bounds}
    tightness = {claim: np.full(losses.shape[:2], -np.inf) for claim in bounds}
    for played in rounds_against(match, stream_keys(seed, stream, range(times)), losses):
        card.add(played)
        for claim, checker in zip(bounds, card.checkers, strict=True):
            if checker.is_due(card.totals) and not checker.is_broken:
                reading = read(card, checker)
                pressure[claim] = np.fmax(pressure[claim], reading.excess)
                tightness[claim][:, played.turn.round - 1] = reading.tightness.reshape(-1, times).max(axis=1)
    pressure = {
        claim: near.reshape(-1, times).max(axis=1)
        for (claim, near), checker in zip(pressure.items(), card.checkers, strict=True)
        if not checker.is_broken or near.max() > 0
    }
    means = _measured(target, card).reshape(len(losses), times, -1).mean(axis=1)
    return Outcome(losses, means.max(axis=1), pressure, {claim: tightness[claim] for claim in pressure})


def _measured(target: Target, card: Scorecard) -> Array:
    if target.metric is None:
        return card.totals.actual_regret if target.form == "actual" else card.totals.expected_regret
    measurement = card.measurements[target.metric.label]
    values = measurement.value(target.form)
    target.require_measurable(measurement.findings()["reason"])
    return values


def regret_on(target: Target, losses: Array) -> float:
    """Return the expected regret in one game, after these first rounds of it."""
    played = rounds_against(target.match, stream_keys(0, "search", range(1)), losses[None].copy())
    return sum(float(each.score.expected[0]) for each in islice(played, len(losses))) - losses.sum(axis=0).min()


def rounds_against(match: Match, keys: Array, losses: Array) -> Iterator[Round]:
    """Play each candidate against each of the master's keys. Rows that aim are filled in as they are played."""
    return rounds_with(match, Candidates(losses, len(keys)), keys, len(losses))


def rounds_with(match: Match, adversary: Adversary, keys: Array, candidates: int) -> Iterator[Round]:
    """Play the adversary's candidates against each of the master's keys. All candidates have the same luck."""
    seating = Seating(attrs.evolve(match, adversary=adversary, seed=int(keys[0])), range(len(keys)))
    seating.keys = {stream: np.tile(own, candidates) for stream, own in (seating.keys | {"master": keys}).items()}
    seating.replicas = range(len(keys) * candidates)
    return rounds_of(seating)
