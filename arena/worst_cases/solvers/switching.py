"""A search for policies that switch on the round, the weights and the gap, where value iteration does not reach.

A candidate gives every expert's loss in each cell of a coarse map. The search starts from the best policy so far.
"""

import math
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from arena.core.game import Game
from arena.core.messages import Reveal, View
from arena.core.players import Adversary
from arena.core.rng import Rng, stream_keys
from arena.kernels.layout import Array
from arena.worst_cases.attacks import Attack
from arena.worst_cases.bracket import Bracket
from arena.worst_cases.play import propose, score
from arena.worst_cases.solvers.search import FINAL_REPEATS, SURVIVORS, evolve, fittest, sizes
from arena.worst_cases.target import NOISY_REPEATS, Target

PHASES = (0, 0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 1)  # Where the map may switch, as shares of the game.
SHARES = (0, 0.005, 0.03, 0.15, 0.5, 0.85, 0.97, 0.995)  # And as expert 0's share of the first two weights.
GAPS = (-math.inf, -1, 0, 1)  # And as multiples of sqrt(rounds).
LOSSES = 4  # The first column of a map's row that holds a loss.


def narrow(target: Target, brackets: Sequence[Bracket]) -> None:
    """Search for each mean or tail bound whose adversary may see weights that depend on the master's draws."""
    if target.repeats == 1 or target.game.experts < 2 or target.facts.why_no_law:
        return
    for bracket in brackets:
        maps = [each for each in bracket.reached if each.attack.kind == "policy-map"]
        is_iterated = target.game.experts == 2 and maps
        if bracket.bound.kind != "sure" and bracket.sight == "informed" and not (is_iterated or bracket.grid):
            _search(target, bracket, max(maps, key=lambda each: each.fitness).attack if maps else None)


@attrs.frozen(eq=False)
class Maps(Adversary):
    """Plays each of the (candidates, cells, experts) tables of losses against `times` replicas."""

    losses: Array
    times: int
    player: Any
    """A policy map with a row for each cell."""
    sight = "informed"

    def init(self, game: Game, rng: Rng) -> Any:
        return self.player.init(game, rng)

    def move(self, state: Any, view: View) -> Any:
        cells = self.player.rows_for(state, view)
        rows = self.player.rows[cells]
        rows[:, LOSSES:] = self.losses[np.arange(len(cells)) // self.times, cells]
        return self.player.follow(rows, state)

    def update(self, state: Any, reveal: Reveal) -> Any:
        return self.player.update(state, reveal)


def _search(target: Target, bracket: Bracket, known: Attack | None) -> None:
    game, rng = target.game, np.random.default_rng([target.match.seed, 2])
    starts = np.unique(1 + np.round(np.array(PHASES) * (game.rounds - 1)))
    gaps = np.maximum(np.array(GAPS) * math.sqrt(game.rounds), -game.rounds - 1)
    enough = 2.0 * game.rounds if known is None else known.rows[0, LOSSES - 1]
    cells = np.stack(np.meshgrid(starts, SHARES, gaps, [enough], indexing="ij"), axis=-1).reshape(-1, LOSSES)
    shape = len(starts), len(SHARES), len(GAPS), game.experts

    def attack(losses: Array) -> Attack:
        return Attack("policy-map", np.hstack([cells, losses.reshape(len(cells), -1)]))

    player = attack(np.zeros(shape)).adversary()
    population, times, generations = sizes(target, NOISY_REPEATS)

    def select(candidates: Array, luck: int, times: int = times) -> list[Array]:
        maps = Maps(candidates.reshape(len(candidates), len(cells), -1), times, player)
        keys = stream_keys(luck, "master", range(times))
        (scores,) = score(target, [bracket.bound], bracket.sight, maps, keys, len(candidates))
        return [] if scores is None else list(candidates[fittest(scores.fitness, min(SURVIVORS, population // 8))])

    def mutate(rng: np.random.Generator, parent: Array) -> Array:
        return target.nearest_allowed(_mutant(rng, parent))

    first = [_hitting_the_heavier(shape)] + ([] if known is None else [_coarsened(known, starts, gaps)])
    first += [mutate(rng, mutate(rng, first[number % len(first)])) for number in range(population - len(first))]
    leaders = evolve(target, np.array(first), select, mutate, generations)
    for best in select(leaders, 0, times * FINAL_REPEATS)[:1]:
        propose(bracket, attack(best))


def _hitting_the_heavier(shape: tuple[int, ...]) -> Array:
    """Return the map that spares only the lighter of the first two experts."""
    losses, is_first_lighter = np.ones(shape), np.array(SHARES) < 0.5
    losses[:, is_first_lighter, :, 0] = losses[:, ~is_first_lighter, :, 1] = 0
    return losses


def _coarsened(known: Attack, starts: Array, gaps: Array) -> Array:
    """Return the losses that a finer map gives near the middle of each cell."""
    player, step = known.adversary(), gaps[-1] - gaps[-2]
    shares, middles = np.convolve([*SHARES, 1], [0.5, 0.5], "valid"), np.maximum(gaps, gaps[1] - step) + step / 2
    places = [each.ravel() for each in np.meshgrid(shares, middles, indexing="ij")]
    rounds = (starts + np.r_[starts[1:], starts[-1]]) // 2
    rows = np.array([player.look_up(round, *places) for round in rounds])
    return known.rows[rows, LOSSES:].reshape(len(starts), len(SHARES), len(GAPS), -1)


def _mutant(rng: np.random.Generator, parent: Array) -> Array:
    """Return a copy with other losses in a random box of cells, and often in its mirror image too."""
    losses, experts = parent.copy(), parent.shape[-1]
    ends = [np.sort(rng.integers(-size // 2, size + size // 2, 2).clip(0, size - 1)) for size in parent.shape[:-1]]
    box = tuple(slice(low, high + 1) for low, high in ends)
    row = np.full(experts, float(rng.random() < 0.8))
    row[:2] = rng.random(2) if rng.random() < 0.2 else rng.integers(2, size=2)
    losses[box] = row
    if rng.random() < 0.7:
        losses[:, ::-1, ::-1][box] = row[[1, 0, *range(2, experts)]]
    return losses
