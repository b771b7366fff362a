"""An evolutionary search for bad loss sequences.

Each generation keeps the best candidates for the regret and for each bound, and rewrites stretches of them.
"""

from collections.abc import Callable
from typing import NamedTuple

import attrs
import numpy as np

from arena.core.game import Game
from arena.core.rng import stream_keys
from arena.kernels.layout import Array
from arena.worst_cases.batch import play_candidates
from arena.worst_cases.target import Claim, Target

POPULATION = 512  # The most candidates in a generation.
GENERATIONS = 150  # In a full search of a short game.
SURVIVORS = 16  # The candidates with the largest regret, which live on as parents.
UNBATCHED_COST = 16  # Of a candidate where batch = False. Another value would change what a seed finds.
MOST_SEQUENCE_CELLS = 10**6  # Rounds times experts, since a generation holds each candidate whole.


class Found(NamedTuple):
    """The worst sequence that a search found, and what it did to each sure bound."""

    regret: float
    losses: Array
    breaches: dict[Claim, Array]
    """For each sure bound that was broken, a sequence that breaks it."""
    curves: dict[Claim, Array]
    """For each sure bound that could be hunted, the largest tightness that was seen after each round."""
    tightest: dict[Claim, Array]
    breach_seeds: dict[Claim, int]
    """The seed of a run in which the master draws as it did when the sequence broke the bound."""


def effort(target: Target, share: float = 1.0) -> tuple[int, int]:
    """Return the population and the generations, smaller for a large game. They never depend on the clock."""
    game = target.match.game
    if target.match.master.batch:
        cost, most = target.repeats, POPULATION // 4 if target.repeats > 1 else POPULATION
    else:
        cost, most = target.repeats * UNBATCHED_COST, POPULATION // 8
    population = int(np.clip(4e6 / (game.rounds * game.experts * cost), min(32, most), most))
    return population, int(np.clip(share * GENERATIONS * min(1, 200 / game.rounds), 1 + 3 * share, GENERATIONS))


def search(target: Target, seed: int, share: float = 1.0, advance: Callable[[int], None] = lambda _: None) -> Found:
    """Search for the worst sequence, and for ones that break the sure bounds, with this share of the full effort."""
    rng = np.random.default_rng(seed)
    population, generations = effort(target, share)
    genes = founders(rng, target.match.game, population)
    breaches, curves, tightest = dict[Claim, Array](), dict[Claim, Array](), dict[Claim, Array]()
    breach_seeds: dict[Claim, int] = {}
    for generation in range(generations):
        luck = int(stream_keys(seed, f"search {generation}", range(1))[0])  # No seed can be learned.
        outcome = play_candidates(target, luck, genes, "master")
        for claim, near in outcome.pressure.items():
            if near.max() > 0:
                breaches[claim], breach_seeds[claim] = outcome.losses[near.argmax()], luck
        for claim, tightness in outcome.tightness.items():
            if claim not in curves or tightness.max() > curves[claim].max():
                tightest[claim] = outcome.losses[tightness.max(axis=1).argmax()]
            curves[claim] = np.maximum(curves.get(claim, -np.inf), tightness.max(axis=0))
        advance(1)
        if generation == generations - 1:
            break
        worst = fittest(outcome.regret, min(SURVIVORS, population // 8))
        nearest = [i for near in outcome.pressure.values() for i in fittest(near, 3)]
        nearest += [i for tightness in outcome.tightness.values() for i in fittest(tightness[:, -1], 2)]
        # A survivor lives on both as its recipe and as the losses that it came to.
        parents = [*genes[worst], *outcome.losses[worst], *genes[nearest]][: population // 2]
        children = [mutant(rng, parents[i]) for i in rng.integers(len(parents), size=population - len(parents))]
        genes = np.array([*parents, *children])
    if target.repeats > 1:  # The best of many noisy means is mostly the luckiest, so the leaders play again.
        leaders = outcome.losses[fittest(outcome.regret, max(1, population // 16))]
        leaders = np.array([*leaders.round(), *leaders][: max(2, population // 10)])
        outcome = play_candidates(attrs.evolve(target, repeats=16 * target.repeats), seed, leaders)
    best = outcome.regret.argmax()
    curves = {claim: curve for claim, curve in curves.items() if claim in outcome.pressure or claim in breaches}
    return Found(float(outcome.regret[best]), outcome.losses[best], breaches, curves, tightest, breach_seeds)


def fittest(fitness: Array, count: int) -> Array:
    """Return the positions of the largest distinct values, best first."""
    return np.unique(-fitness.round(10), return_index=True)[1][:count]


def founders(rng: np.random.Generator, game: Game, count: int) -> Array:
    """Return random sequences for the first generation, as `batch.Candidates` plays them."""
    return np.array([_founder(rng, game) for _ in range(count)])


def _founder(rng: np.random.Generator, game: Game) -> Array:
    gene = np.zeros((game.rounds, game.experts))
    for start in (0, *np.sort(rng.integers(game.rounds, size=rng.integers(3)))):
        _rewrite(rng, gene[start:])
    if rng.random() < 0.3:
        gene[0] = rng.random(game.experts)
    return gene


def mutant(rng: np.random.Generator, parent: Array) -> Array:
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
