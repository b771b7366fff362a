"""Tiny games with every kind of master, and their exact laws, by following every branch of every draw.

The players take random numbers only through `choice`, so that a stand-in for the generator can branch.
"""

import copy
import itertools
from typing import NamedTuple

import attrs
import numpy as np

import arena
from arena.masters.hedge import Hedge

HALVES = np.array([0.5, 0.5])


def hedged(totals):
    odds = np.exp(-1.5 * totals)
    return odds / odds.sum(axis=1, keepdims=True)


class OnTotals(arena.TotalsMaster):
    def weights(self, totals, turn):
        return hedged(totals)


class PerturbsInWeights(arena.TotalsMaster):
    def weights(self, totals, turn):
        return hedged(totals - 2 * np.eye(2)[turn.rng.choice(HALVES)])


class PerturbsAtStart(OnTotals):
    def init(self, game, rng):
        return 2.0 * np.eye(2)[rng.choice(HALVES)]


class LearnsFromItsDraw(OnTotals):
    def update(self, totals, feedback):
        return totals + 2 * np.eye(2)[feedback.choice] * feedback.actual[:, None]


class DrawsForItself(arena.Master):
    def init(self, game, rng):
        return np.zeros((rng.replicas, 2))

    def decide(self, totals, turn):
        return arena.Decision(turn.rng.choice(hedged(totals)), hedged(totals))

    def update(self, totals, feedback):
        return totals + feedback.losses


class StatesItsLaw(DrawsForItself):
    gives_law = True


class StatesAWrongLaw(StatesItsLaw):
    gives_law = True

    def decide(self, totals, turn):
        return arena.Decision(turn.rng.choice(hedged(-totals)), hedged(totals))


class InheritsAWrongLaw(OnTotals):
    def decide(self, totals, turn):
        return arena.Decision(turn.rng.choice(hedged(0 * totals)), hedged(totals))


class DrawsOnce(arena.Master):
    gives_law = "marginal"
    ignores_own_draws = True

    def init(self, game, rng):
        return rng.choice(HALVES)

    def decide(self, expert, turn):
        return arena.Decision(expert, np.full((len(expert), 2), 0.5))


class DrawsOnceInSecret(DrawsOnce):
    gives_law = True


class DeniesDrawing(DrawsForItself):
    randomised = False


@attrs.frozen
class Forgets(Hedge):
    def update(self, state, feedback):
        return super().update(state._replace(totals=state.totals * (feedback.round != 2)), feedback)


MASTERS = [
    *(OnTotals, PerturbsInWeights, PerturbsAtStart, LearnsFromItsDraw, DrawsForItself, StatesItsLaw, StatesAWrongLaw),
    *(InheritsAWrongLaw, DrawsOnce, DrawsOnceInSecret, DeniesDrawing, Forgets),
]


@attrs.frozen
class Scripted(arena.Adversary):
    rows: tuple

    def move(self, state, view):
        return np.tile(self.rows[view.round - 1], (view.rng.replicas, 1))


@attrs.frozen
class Coin(arena.Adversary):
    p: float

    def move(self, state, view):
        return np.eye(2)[view.rng.choice(np.array([self.p, 1 - self.p]))]


class Pursuer(arena.Adversary):
    sight = "adaptive"

    def move(self, state, view):
        return np.eye(2)[view.rng.choice(HALVES) if view.last_choice is None else view.last_choice]


class Path(NamedTuple):
    probability: float
    choices: tuple
    losses: np.ndarray
    stated: np.ndarray
    """Each round's expected loss according to the master's weights."""

    @property
    def regrets(self):
        return self.losses[range(len(self.choices)), self.choices].sum() - self.losses.sum(axis=0)


class Branching:
    replicas = 1

    def __init__(self, taken):
        self.taken, self.position, self.probability, self.untried = list(taken), 0, 1.0, []

    def choice(self, weights):
        weights = np.ravel(weights)
        if self.position == len(self.taken):
            first, *others = np.flatnonzero(weights)
            self.untried += [[*self.taken, other] for other in others]
            self.taken.append(first)
        self.probability *= weights[self.taken[self.position]]
        self.position += 1
        return np.array([self.taken[self.position - 1]])

    untapped_choice = choice


def every_path(master, adversary, rounds):
    game, waiting, paths = arena.Game(2, rounds), [[]], []
    while waiting:
        rng = Branching(waiting.pop())
        state, choice, played = copy.deepcopy(master.init(game, rng)), None, []
        for t in range(1, rounds + 1):
            losses = adversary.move(None, arena.View(game, t, rng, last_choice=choice)).astype(float)
            choice, weights, *_ = master.decide(state, arena.Turn(game, t, rng))
            own = (weights * losses).sum(axis=1)
            state = master.update(state, arena.Feedback(game, t, losses, own, losses[0, choice], choice, weights))
            played.append((int(choice[0]), losses[0], own[0]))
        choices, losses, stated = zip(*played, strict=True)
        paths.append(Path(rng.probability, choices, np.array(losses), np.array(stated)))
        waiting += rng.untried
    return paths


def mean(paths, value):
    return sum(path.probability * value(path) for path in paths)


def true_expected_losses(paths, path):
    """For each round of the path, the mean loss of the master given the losses so far and its earlier choices."""
    found = []
    for t in range(len(path.choices)):
        alike = [
            p for p in paths if p.choices[:t] == path.choices[:t] and (p.losses[: t + 1] == path.losses[: t + 1]).all()
        ]
        found.append(mean(alike, lambda p, t=t: p.losses[t, p.choices[t]]) / mean(alike, lambda _: 1))
    return np.array(found)


def brute_force(master, experts, rounds, levels, payoff, stops=False):
    """Over every path: each round's largest `payoff`, and the largest mean final payoff of any adaptive adversary.

    With `stops`, a game ends at its first payoff that is not 0.
    """
    game, peaks = arena.Game(experts, rounds), np.full(rounds, -np.inf)
    moves = np.array(list(itertools.product(range(levels + 1), repeat=experts))) / levels
    rng = arena.Rng(np.zeros(1, np.uint64), 0)

    def value(state, t, totals, expected, actual):
        if t:
            paid = payoff(t, totals, expected, actual)
            peaks[t - 1] = max(peaks[t - 1], paid)
        if t == rounds or (stops and t and paid):
            return paid
        decision, means = master.decide(state, arena.Turn(game, t + 1, rng)), []
        (weights,) = decision.weights
        for move in moves:
            means.append(0)
            for i in np.flatnonzero(weights):
                told = (move[None], np.array([weights @ move]), move[[i]], np.array([i]), weights[None])
                later = master.update(copy.deepcopy(state), arena.Feedback(game, t + 1, *told))
                means[-1] += weights[i] * value(
                    later, t + 1, totals + move, expected + weights @ move, actual + move[i]
                )
        return max(means)

    return value(master.init(game, rng), 0, np.zeros(experts), 0.0, 0.0), peaks
