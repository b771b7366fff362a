"""Choosing the proposal by short pilot runs, on other random numbers than the estimate's."""

from typing import NamedTuple

import attrs
import numpy as np
from scipy.special import logsumexp

from arena.far_tails.luck import MOST_NUMBERS, Luck, fit
from arena.far_tails.sampling import Event, Paths, Proposal, sample
from arena.far_tails.tilting import Ladder
from arena.kernels.layout import Array
from arena.scenario.limits import block_size

RUNGS = np.array([1, 0.7, 0.5, 0.3, 0.15, 0.06, 0])  # The first ladder's tilts, as shares of its steepest.
SEARCH_PATHS = 256  # For each step of the search for the tilt that reaches the threshold.
SEARCH_STEPS = 10  # The most secant steps of that search.
STEEPEST = 256.0  # The largest tilt that is sought, for each unit of scaled loss.
PILOT_PATHS = 4096  # The most paths in a pilot.
MOST_PILOTS = 30  # For fitting the luck, whether or not they reach the event.
SETTLING_PILOTS = 7  # The fit ends once so many pilots have reached it.
LEAST_ELITE = 3  # So many of the heaviest paths get the same weight, so that no one path decides a fit.
MOST_ELITE = 1024  # The paths of a pilot that are fitted, heaviest first.
LEAST_COUNT = 15  # The fewest paths that a fit counts its sample as; see `_capped`.


class Pilot(NamedTuple):
    values: Array
    log_weights: Array
    rung_gains: Array
    kept: list[dict[int, Array]]
    """For each player and period, the bins of its random numbers: (rounds, numbers, paths)."""


def choose_proposal(event: Event, replicas: int) -> Proposal:
    """Return a proposal that often reaches the event. Luck is tilted only if tilting the draws is not enough."""
    plain = next(sample(_reseeded(event, 0), Proposal.plain(event.match), SEARCH_PATHS))
    numbers = [min(MOST_NUMBERS, tap.most_taken) for tap in plain.taps]
    proposal = Proposal.plain(event.match, numbers)
    if event.reached(plain.values).mean() > 0.2:
        return proposal
    proposal = proposal._replace(ladder=_even(_reaching_tilt(_reseeded(event, 0), plain)))
    pilot = _pilot(event, proposal, 0)
    common = np.exp(pilot.log_weights[event.reached(pilot.values)]).sum() / len(pilot.values) * replicas > 100
    if any(numbers) and not common:
        return _with_luck(event, proposal, numbers)
    return proposal._replace(ladder=_favouring_the_best_rung(event, proposal.ladder, pilot, 0.5 if common else 0.05))


def _reseeded(event: Event, pilot: int) -> Event:
    return event._replace(match=attrs.evolve(event.match, seed=event.match.seed ^ (4 * pilot + 1)))


def _even(top: float) -> Ladder:
    return Ladder(top * RUNGS, np.full(len(RUNGS), 1 / len(RUNGS))) if top else Ladder.at(0.0)


def _around(tilt: float) -> Ladder:
    factors, shares = np.array([1.3, 1, 0.77, 0.55, 0.3, 0.1, 0]), np.array([0.15, 0.5, 0.19, 0.05, 0.03, 0.03, 0.05])
    return Ladder(min(STEEPEST, tilt) * factors, shares) if tilt else Ladder.at(0.0)


def _pilot(event: Event, proposal: Proposal, number: int) -> Pilot:
    count = min(PILOT_PATHS, 8 * block_size(event.match))
    parts = []
    for block in sample(_reseeded(event, number), proposal, count, keeps_luck=True):
        kept = [{period: np.array(rounds) for period, rounds in tap.kept.items()} for tap in block.taps]
        parts.append(Pilot(block.values, block.log_weights, block.rung_gains, kept))
    return _joined(parts)


def _reaching_tilt(event: Event, plain: Paths) -> float:
    """Return the tilt under which the statistic's mean is near the threshold, by secant steps."""
    variance, exceed = plain.card.scaled.variance.mean(), event.exceed
    if plain.values.mean() >= exceed or not variance:
        return 0.0
    below, above = (0.0, plain.values.mean()), None
    tilt = min(16.0, (exceed - below[1]) / event.unit / variance)
    for _ in range(SEARCH_STEPS):
        values = next(sample(event, Proposal.plain(event.match)._replace(ladder=Ladder.at(tilt)), SEARCH_PATHS)).values
        mean = values.mean()
        if abs(mean - exceed) <= 0.3 * values.std() or (above is None and mean < exceed and mean == below[1]):
            break
        if mean < exceed:
            below = tilt, mean
        else:
            above = tilt, mean
        if above is None:
            tilt = min(STEEPEST, 2 * tilt)
        else:
            tilt = below[0] + (above[0] - below[0]) * (exceed - below[1]) / (above[1] - below[1])
    return float(tilt)


def _with_luck(event: Event, proposal: Proposal, numbers: list[int]) -> Proposal:
    """Fit the luck to each pilot's furthest paths, until they reach the event and for a few pilots more."""
    none, ladder = proposal.options[0], _around(proposal.ladder.tilts[0])
    exploring = [Luck.exploring(event.match.game.rounds, count) for count in numbers]
    fitted: list[list[Luck]] = []
    elites: list[Pilot] = []
    level, stalled, settled = -np.inf, 0, 0
    for number in range(1, MOST_PILOTS + 1):
        shares = np.array([1, 3, *[4] * len(fitted)])
        pilot = _pilot(event, Proposal(ladder, [none, exploring, *fitted], shares / shares.sum()), number)
        before, level = level, _next_level(event, pilot.values, level)
        stalled = stalled + 1 if level <= before < event.exceed else 0
        elites = [*(elites[-2:] if level == before else []), _heaviest(pilot, event._replace(exceed=level))]
        pooled = _joined(elites)
        luck = [fit(kept, _capped(pooled.log_weights), blank) for kept, blank in zip(pooled.kept, none, strict=True)]
        fitted = [*fitted[-1:], luck] if any(each.chance.any() for each in luck) else fitted[-1:]
        if level == event.exceed:
            settled += 1
        likeliest = ladder.tilts[(_capped(elites[-1].log_weights) @ elites[-1].rung_gains).argmax()]
        ladder = _around(likeliest or ladder.tilts[0] / 30)
        if settled == SETTLING_PILOTS or stalled == 4:
            break
    shares = np.array([1, *[9 / max(1, len(fitted))] * len(fitted)])
    return Proposal(ladder, [none, *fitted], shares / shares.sum())


def _heaviest(pilot: Pilot, event: Event) -> Pilot:
    hits = np.flatnonzero(event.reached(pilot.values))
    rows = hits[np.argsort(-pilot.log_weights[hits])[:MOST_ELITE]]
    kept = [{period: bins[..., rows] for period, bins in periods.items()} for periods in pilot.kept]
    return Pilot(pilot.values[rows], pilot.log_weights[rows], pilot.rung_gains[rows], kept)


def _joined(parts: list[Pilot]) -> Pilot:
    values, log_weights, rung_gains, kept = zip(*parts, strict=True)
    players = [
        {period: np.concatenate([part[period] for part in player], axis=2) for period in player[0]}
        for player in zip(*kept, strict=True)
    ]
    return Pilot(np.concatenate(values), np.concatenate(log_weights), np.concatenate(rung_gains), players)


def _next_level(event: Event, values: Array, level: float) -> float:
    """Return the threshold, or on the way to it what the furthest twentieth reached, or else any step forward."""
    quantile, further = np.quantile(values, 0.95, method="lower"), values[values > level + 1e-9]
    return float(min(event.exceed, quantile if quantile > level else further.min(initial=values.max())))


def _capped(log_weights: Array) -> Array:
    """Return weights, capped so that a few paths do not decide the fit, and scaled to sum to their effective number.

    That is taken as at least LEAST_COUNT: a few very heavy paths are a lead, and the next pilot corrects a false one.
    """
    cap = np.sort(log_weights)[-min(LEAST_ELITE, len(log_weights))]
    weights = np.exp(np.minimum(log_weights - cap, 0))
    return weights / weights.sum() * max(LEAST_COUNT, weights.sum() ** 2 / (weights @ weights))


def _favouring_the_best_rung(event: Event, ladder: Ladder, pilot: Pilot, untilted: float) -> Ladder:
    """Give most paths to the rung whose estimate would vary least. The untilted ones give the upper limit."""
    hit, rungs = event.reached(pilot.values), np.arange(len(ladder.tilts))
    best = 0
    if hit.any():
        own_gain = logsumexp(pilot.rung_gains[hit], b=ladder.shares, axis=1)
        best = logsumexp((2 * pilot.log_weights[hit] + own_gain)[:, None] - pilot.rung_gains[hit], axis=0).argmin()
    return Ladder(ladder.tilts, (0.9 - untilted) * (rungs == best) + untilted * (rungs == rungs[-1]) + 0.1 / len(rungs))
