"""Tilting the luck of an adversary or an expert, without knowing what it does with its random numbers.

All of them are made from uniform numbers. A `Luck` makes each round lucky with some probability, and in a lucky
round the player's j-th uniform number comes from a density of its own. It is fitted to the paths that came nearest
to the event, by the cross-entropy method (Rubinstein 1999). Rounds are pooled in periods that double in length.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, rel_entr

from arena.core.rng import Rng
from arena.kernels.layout import Array

EDGES = np.r_[0, expit(np.sinh(np.linspace(-3.35, 3.35, 129))), 1]
"""The edges of a density's bins: fine near 1/2, and reaching to 1e-6 from either end."""
WIDTHS = np.diff(EDGES)
UNDRAWN = len(WIDTHS)
"""The bin of a number that the player did not take."""
MOST_NUMBERS = 32  # Of a player's random numbers in a round, so many can be tilted.
SAMPLED_ROUNDS = 24  # Of a long period's rounds, a pilot keeps about so many for the fit.
SIGNIFICANT = 6.0  # The gain in log-likelihood that a density needs, so that noise is not fitted.
FITTING_STEPS = 10  # Of expectation maximisation.


def period_of(round: int) -> int:
    return max(0, (round - 1).bit_length() - 1)


class Luck(NamedTuple):
    chance: Array
    """For each period, the probability that a round is lucky."""
    masses: Array
    """(periods, numbers, bins): in a lucky round, the probability of each bin."""

    @classmethod
    def none(cls, rounds: int, numbers: int) -> "Luck":
        periods = period_of(rounds) + 1
        return cls(np.zeros(periods), np.tile(WIDTHS, (periods, numbers, 1)))

    @classmethod
    def exploring(cls, rounds: int, numbers: int) -> "Luck":
        """Return a luck in which about one round of each period has numbers that may be extreme either way."""
        chance, masses = cls.none(rounds, numbers)
        rare = np.minimum(0.6, 2 / max(1, numbers))
        extreme = np.minimum(EDGES[1:], 1 - EDGES[:-1]) < 0.1
        return cls(
            np.minimum(0.5, 0.75 / 2.0 ** np.arange(len(chance))), (1 - rare) * masses + rare * extreme / extreme.sum()
        )


class LuckTap:
    """The tap of one player's Rng. Each replica follows one of the `options`, and is weighed under all of them."""

    def __init__(self, options: Sequence[Luck], followed: Array, keys: Array, keeps: bool) -> None:
        self.options, self.followed, self.keys, self.keeps = options, followed, keys, keeps
        self.log_gains = np.zeros((len(options), len(keys)))
        """The log of how much likelier each replica's numbers are under each option."""
        self.most_taken = 0
        self.kept: dict[int, list[Array]] = {}
        """For each period, some rounds' bins, (numbers, replicas)."""
        self._begin(1)

    def __call__(self, uniforms: Array, rows: slice) -> Array:
        first = int(self.taken[rows][0])
        self.taken[rows] += len(uniforms)
        tilted = uniforms[: max(0, len(self.bins) - first)]
        if len(tilted) and (self.active or self.keeps):
            numbers = np.arange(first, first + len(tilted))[:, None]
            for option in self.active:
                lucky = self.lucky[rows] & (self.followed[rows] == option)
                tilted[:, lucky] = _drawn_from(self.options[option].masses[self.period], numbers, tilted[:, lucky])
            self.bins[first : first + len(tilted), rows] = np.searchsorted(EDGES, tilted) - 1
        return uniforms

    def finish_round(self) -> None:
        for option in self.active:
            chance, masses = (part[self.period] for part in self.options[option])
            self.log_gains[option] += np.log1p(chance * np.expm1(_log_ratios(masses, self.bins)))
        if self.keeps and self.round % max(1, 2**self.period // SAMPLED_ROUNDS) == 0:
            self.kept.setdefault(self.period, []).append(self.bins)
        self.most_taken = max(self.most_taken, int(self.taken.max()))
        self._begin(self.round + 1)

    def _begin(self, round: int) -> None:
        self.round, self.period = round, min(period_of(round), len(self.options[0].chance) - 1)
        chances = np.array([option.chance[self.period] for option in self.options])
        self.active = np.flatnonzero(chances).tolist()
        self.lucky = Rng(self.keys, round).bernoulli(chances[self.followed])
        self.taken = np.zeros(len(self.keys), int)
        self.bins = np.full((self.options[0].masses.shape[1], len(self.keys)), UNDRAWN, np.uint8)


class Period(NamedTuple):
    """Rounds of the paths that are fitted."""

    bins: Array
    """(numbers, rounds)."""
    weights: Array

    def lucky(self, chance: float, masses: Array) -> Array:
        """Return each round's weight, times the probability that it was a lucky one."""
        odds = chance * np.exp(_log_ratios(masses, self.bins))
        return self.weights * odds / (odds + 1 - chance)

    def log_likelihood(self, chance: float, masses: Array) -> float:
        return float(self.weights @ np.log1p(chance * np.expm1(_log_ratios(masses, self.bins))))


def fit(kept: dict[int, Array], weights: Array, blank: Luck) -> Luck:
    """Return the luck under which the weighted paths are likeliest. `kept` has (rounds, numbers, paths) by period.

    The periods share their densities, except one that is much better explained by its own.
    """
    chance, masses = blank.chance.copy(), blank.masses.copy()
    if not masses.size:
        return blank
    periods = {index: Period(np.hstack(list(bins)), np.tile(weights, len(bins))) for index, bins in kept.items()}
    own = {index: _fit_together([period]) for index, period in periods.items()}
    gains = {index: periods[index].log_likelihood(chances[0], mass) for index, (chances, mass) in own.items()}
    shared_chances, shared = _fit_together(list(periods.values()), own[max(gains, key=gains.__getitem__)][1])
    for shared_chance, (index, period) in zip(shared_chances, periods.items(), strict=True):
        chance[index], masses[index] = shared_chance, shared
        if gains[index] > period.log_likelihood(shared_chance, shared) + 2 * SIGNIFICANT:
            (chance[index],), masses[index] = own[index]
    # What a period shows may occur beside it.
    spilled = np.maximum(np.r_[0, chance[:-1]] / 4, np.r_[chance[1:], 0] / 2)
    return Luck(np.maximum(chance, spilled), masses)


def _fit_together(periods: list[Period], start: Array = WIDTHS) -> tuple[Array, Array]:
    """Fit each period's chance, and one set of densities, by expectation maximisation over which rounds were lucky."""
    unstarted = (start == WIDTHS).all()
    lucky = [period.weights / 2 if unstarted else period.lucky(0.5, start) for period in periods]
    bins = np.hstack([period.bins for period in periods])
    for step in range(FITTING_STEPS):
        chances = np.array([part.sum() / period.weights.sum() for part, period in zip(lucky, periods, strict=True)])
        weights = np.concatenate(lucky) * (2 if unstarted and not step else 1)
        masses = _best_steps(np.array([np.bincount(row, weights, UNDRAWN + 1)[:UNDRAWN] for row in bins]))
        if (masses == WIDTHS).all():
            return 0 * chances, masses
        lucky = [period.lucky(min(0.99, chance), masses) for period, chance in zip(periods, chances, strict=True)]
    return chances.clip(max=0.99), masses


def _best_steps(counts: Array) -> Array:
    """Return, for each number, the likeliest density with one step; the uniform one unless that is far likelier."""
    total, cuts = counts.sum(axis=1, keepdims=True), EDGES[1:-1]
    below = (counts.cumsum(axis=1)[:, :-1] / np.maximum(total, 1e-300)).clip(0, 1)
    gains = total * (rel_entr(below, cuts) + rel_entr(1 - below, 1 - cuts))
    best = gains.argmax(axis=1)[:, None]
    share = 0.98 * np.take_along_axis(below, best, axis=1) + 0.02 * cuts[best]  # No bin may be left without mass.

    def step_at(index: Array) -> Array:
        return WIDTHS * np.where(np.arange(UNDRAWN) <= index, share / cuts[index], (1 - share) / (1 - cuts[index]))

    # Few paths put the step too far out, and a rare case just inside it would then get a huge weight.
    inwards = best + np.sign(share - cuts[best]).astype(int) * 2 * (abs(share - cuts[best]) > 0.2)
    masses = 0.75 * step_at(best) + 0.25 * step_at(inwards.clip(0, len(cuts) - 1))
    return np.where(gains.max(axis=1, keepdims=True, initial=0) > SIGNIFICANT, masses, WIDTHS)


def _log_ratios(masses: Array, bins: Array) -> Array:
    ratios = np.pad(np.log(masses / WIDTHS), ((0, 0), (0, 1)))
    return np.take_along_axis(ratios, bins, axis=1).sum(axis=0)


def _drawn_from(masses: Array, numbers: Array, uniforms: Array) -> Array:
    """Turn uniform numbers into draws from these densities, by inverting their distribution functions."""
    rows = zip(masses[numbers[:, 0]], uniforms, strict=True)
    drawn = np.array([np.interp(row, np.r_[0, mass.cumsum()], EDGES) for mass, row in rows])
    return drawn.clip(2.0**-53, 1 - 2.0**-53)
