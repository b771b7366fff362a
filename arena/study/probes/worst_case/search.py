"""An evolutionary search for bad loss sequences, and the shrinking of one that breaks a bound.

Each generation keeps the best candidates for the regret and for each bound, and rewrites stretches of them.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from arena.game.rules import Game
from arena.kernels.layout import Array
from arena.study.fitness import refusal
from arena.study.probes.worst_case.batch import Claim, Target, play_candidates

POPULATION, GENERATIONS, SURVIVORS = 512, 150, 16
MOST_CELLS = 10**6
"""Rounds times experts."""


class Found(NamedTuple):
    regret: float
    losses: Array
    breaches: dict[Claim, Array]
    """For each sure bound that was broken, a sequence that breaks it."""
    hunted: list[Claim]


def effort(target: Target, share: float = 1.0) -> tuple[int, int]:
    """Population and generations, smaller for a large game. They never depend on the clock."""
    game, cost = target.match.game, target.repeats * (1 if target.match.master.batch else 16)
    population = int(np.clip(4e6 / (game.rounds * game.experts * cost), 32, POPULATION))
    return population, int(np.clip(share * GENERATIONS * min(1, 200 / game.rounds), 4, GENERATIONS))


def search(target: Target, seed: int, share: float = 1.0, advance: Callable[[int], None] = lambda _: None) -> Found:
    rng = np.random.default_rng(seed)
    population, generations = effort(target, share)
    genes = founders(rng, target.match.game, population)
    breaches: dict[Claim, Array] = {}
    for generation in range(generations):
        outcome = play_candidates(target, seed, genes, f"search {generation}")  # No seed can be learned.
        breaches |= {claim: outcome.losses[near.argmax()] for claim, near in outcome.pressure.items() if near.max() > 0}
        advance(1)
        if generation == generations - 1:
            break
        worst = _fittest(outcome.regret, min(SURVIVORS, population // 8))
        nearest = [i for claim, near in outcome.pressure.items() if claim not in breaches for i in _fittest(near, 3)]
        # A survivor lives on both as its recipe and as the losses that it came to.
        parents = [*genes[worst], *outcome.losses[worst], *genes[nearest]][: population // 2]
        children = [_mutant(rng, parents[i]) for i in rng.integers(len(parents), size=population - len(parents))]
        genes = np.array([*parents, *children])
    if target.repeats > 1:  # The best of many noisy means is mostly the luckiest, so the leaders play again.
        leaders = outcome.losses[_fittest(outcome.regret, max(1, population // 16))]
        outcome = play_candidates(target._replace(repeats=16 * target.repeats), seed, leaders)
    best = outcome.regret.argmax()
    return Found(float(outcome.regret[best]), outcome.losses[best], breaches, list(outcome.pressure))


def _fittest(fitness: Array, count: int) -> Array:
    return np.unique(-fitness.round(10), return_index=True)[1][:count]


def founders(rng: np.random.Generator, game: Game, count: int) -> Array:
    return np.array([_founder(rng, game) for _ in range(count)])


def _founder(rng: np.random.Generator, game: Game) -> Array:
    gene = np.zeros((game.rounds, game.experts))
    for start in (0, *np.sort(rng.integers(game.rounds, size=rng.integers(3)))):
        _rewrite(rng, gene[start:])
    if rng.random() < 0.3:
        gene[0] = rng.random(game.experts)
    return gene


def _mutant(rng: np.random.Generator, parent: Array) -> Array:
    gene, (rounds, experts) = parent.copy(), parent.shape
    for _ in range(rng.geometric(0.6)):
        start = 0 if rng.random() < 0.1 else rng.integers(rounds)
        stretch, kind = gene[start : start + int((rounds + 1) ** rng.random())], rng.integers(6)
        if kind == 0 and stretch[0, 0] >= 0:
            stretch[0] = (stretch[0] + rng.normal(size=experts) * 10 ** -rng.uniform(0, 3)).clip(0, 1)
        elif kind == 1:
            stretch[:] = np.roll(stretch, rng.choice((-2, -1, 1, 2)), axis=0)
        elif kind == 2:
            stretch[:] = stretch[rng.choice((0, -1))].copy()
        elif kind == 3 and (fixed := stretch[:, 0] >= 0).any():
            stretch[fixed, rng.integers(experts)] = rng.integers(2)
        else:
            _rewrite(rng, stretch)
    return gene


def _rewrite(rng: np.random.Generator, stretch: Array) -> None:
    experts, kind = stretch.shape[1], rng.integers(6)
    if kind < 2:
        stretch[:] = -rng.integers(1, max(2, experts))
    elif kind == 2:
        stretch[:] = rng.integers(2, size=experts)
    elif kind == 3:
        stretch[:] = np.arange(experts) != rng.integers(experts)
    elif kind == 4:
        stretch[:] = rng.random(stretch.shape) < rng.random(experts)
    else:
        stretch[:] = rng.random(experts) * rng.integers(2)


def shrink(target: Target, seed: int, claim: Claim, losses: Array) -> Array:
    """A short, plain sequence that still breaks the bound."""
    population = effort(target)[0]

    def first_breaking(candidates: list[Array]) -> Array | None:
        with suppress(Exception):
            if refusal(target.over(len(candidates[0])).match) is None:
                near = play_candidates(target, seed, np.array(candidates[:population])).pressure[claim]
                return candidates[int((near > 0).argmax())] if near.max() > 0 else None
        return None

    horizon = 1
    while horizon < len(losses):
        with suppress(Exception):  # Nobody asked for this horizon, so a master may refuse it or fail at it.
            if refusal(target.over(horizon).match) is None:
                losses = search(target.over(horizon), seed, share=0.15).breaches.get(claim, losses)
        horizon *= 2
    cut = len(losses) // 2
    while cut:
        starts = range(len(losses) - cut, -1, -max(1, cut // 2))
        shorter = first_breaking([np.delete(losses, slice(start, start + cut), axis=0) for start in starts])
        losses, cut = (losses, cut // 2) if shorter is None else (shorter, min(cut, len(shorter) // 2))
    plainer = first_breaking([losses.round(digits) for digits in range(4)])
    return losses if plainer is None else plainer
