"""Tails on the lattice, against an adversary that sees past draws. With r the actual regret so far,

    V_T(s, r) = [r >= needed(s)],    V_(t-1)(s, r) = max over x of  sum_i w_t(s)_i V_t(s + x, r + x_i - rise)

where the rise is min (s + x) - min s. V_0(0, 0) is the largest probability, and the best x is the policy. Starting
from r = -c answers for a threshold that is higher by c, so one pass serves every threshold.
"""

import numpy as np

from arena.game.bounds import Bound
from arena.game.twins import global_generators
from arena.kernels.lattice import pull
from arena.kernels.layout import Array
from arena.kernels.scoring import ROUNDING
from arena.memory import require_memory
from arena.study.probes.worst_case import exact
from arena.study.probes.worst_case.fingerprints import distinct_rows
from arena.study.probes.worst_case.lattice import Lattice
from arena.study.probes.worst_case.reading import allowed_at, fixed_allowance, require_on_the_regret
from arena.study.probes.worst_case.solutions import Attack, Odds
from arena.study.probes.worst_case.target import NotExact, Target
from arena.study.progress import progress_bar

MOST_CELLS, MOST_STEPS = 8 * 10**8, 2 * 10**10
"""Cells are pairs of a state and a regret, over all rounds. Steps are those times the moves and the experts."""
NEGLIGIBLE = 1e-18
"""The saved policy rests where it is this much less likely to be than its event."""


def solve(target: Target, bound: Bound) -> Odds:
    require_on_the_regret(bound)
    if bound.premise is not None:
        raise NotExact("it has a premise")
    game, levels, generators = target.match.game, target.levels, global_generators()
    fixed = fixed_allowance(bound, game)
    if fixed is None:
        lattice = exact.lattice_for(target, ())
        _require_small(lattice, 0)
        lattice.explore()
        allowed = np.concatenate([_least_allowed(bound, lattice, chunk) for chunk in lattice.chunks(game.rounds)])
        start, chances = 0, Chances(target, lattice, _steps_to_pass(allowed, target))
    else:
        start, chances = -int(_steps_to_pass(np.array(fixed), target)), target.once("tails", lambda: _shared(target))
    probability, attack = chances.at(start), chances.policy(start)
    exact.require_no_global_draws(generators)
    thresholds = np.arange(game.rounds * levels + 1)
    tail = None if fixed is None else (thresholds / levels, np.array([chances.at(-int(x)) for x in thresholds]))
    return Odds.of_tail(probability, bound, attack)._replace(tail=tail)


def _shared(target: Target) -> "Chances":
    if reason := exact.why_not_exact(target):
        raise NotExact(reason)
    _require_small(Lattice(target, exact.SYMMETRIES), 0)
    lattice = exact.lattice_for(target, untold=True)
    return Chances(target, lattice, np.zeros(lattice.size(lattice.game.rounds), int))


def _least_allowed(bound: Bound, lattice: Lattice, chunk: slice) -> Array:
    """The regret against the best expert at which the bound is passed against any."""
    totals = lattice.totals(chunk)
    allowed = allowed_at(bound, lattice.game, lattice.game.rounds, totals)
    return (allowed + (totals - totals.min(axis=1, keepdims=True))).min(axis=1)


def _steps_to_pass(allowed: Array, target: Target) -> Array:
    most = target.match.game.rounds * target.levels
    return (np.floor((allowed + ROUNDING) * target.levels) + 1).clip(-most, most + 1).astype(int)


def _require_small(lattice: Lattice, spread: int) -> int:
    rounds = lattice.game.rounds
    cells = sum(lattice.size(t) * (spread + 2 + 2 * (rounds - t) * lattice.levels) for t in range(rounds))
    if cells > MOST_CELLS or cells * lattice.moves.size > MOST_STEPS:
        raise NotExact("the loss totals and the regret have too many states together")
    return cells


class Chances:
    """Regrets are in steps. With t rounds played, only those in a window are undecided."""

    def __init__(self, target: Target, lattice: Lattice, needed: Array) -> None:
        self.target, self.lattice, self.needed = target, lattice, needed
        self.rounds, self.levels = lattice.game.rounds, lattice.levels
        self.below, self.spread = int(needed.min()) - 1, int(np.ptp(needed))
        kind, margin = np.min_scalar_type(len(lattice.moves) - 1), 2 * self.levels
        layer = max(lattice.size(t) * (self.width(t) + 2 * margin) for t in range(self.rounds + 1))
        kept = kind.itemsize * _require_small(lattice, self.spread)
        require_memory(lattice.memory + kept + 17 * layer, "Use fewer rounds, or --search.")
        lattice.explore()
        regrets = self.below + np.arange(-margin, self.width(self.rounds) + margin)
        later, self.best = (regrets >= needed[:, None]).astype(float), dict[int, Array]()
        with progress_bar(kept, target.progress, "Solving the tail") as advance:
            for t in reversed(range(self.rounds)):
                shape = lattice.size(t), self.width(t)
                chances, self.best[t] = np.empty((shape[0], shape[1] + 2 * margin)), np.zeros(shape, kind)
                for chunk in lattice.chunks(t, width=1 + shape[1] // 256):
                    after, rises, _ = lattice.step(chunk)
                    weights, best = exact.weights_at(target.match, t + 1, lattice.totals(chunk)), self.best[t][chunk]
                    pull(later, weights, after, rises, lattice.moves, self.levels, chances[chunk], best)
                    advance(best.nbytes)
                later = chances
        self.first = later[0, margin:-margin]

    def width(self, t: int) -> int:
        return self.spread + 2 + 2 * (self.rounds - t) * self.levels

    def column(self, t: int, regret: Array | int) -> Array:
        return np.clip(regret - self.below + (self.rounds - t) * self.levels, 0, self.width(t) - 1)

    def at(self, start: int) -> float:
        return min(1.0, float(self.first[self.column(0, start)]))

    def policy(self, start: int) -> Attack:
        """The best moves, wherever play can lead. Following them forwards must give the same probability."""
        lattice, n, probability = self.lattice, self.lattice.game.experts, self.at(start)
        totals, regrets, reach, layers = np.zeros((1, n), int), np.array([start]), np.array([1.0]), []
        for t in range(self.rounds):
            (states, order), moves = lattice.locate(totals), np.empty_like(totals)
            np.put_along_axis(moves, order, lattice.moves[self.best[t][states, self.column(t, regrets)]], axis=1)
            flow = reach[:, None] * exact.weights_at(self.target.match, t + 1, totals / self.levels)
            after = totals + moves
            regrets = regrets[:, None] + moves - (after.min(axis=1) - totals.min(axis=1))[:, None]
            after -= lattice.shifts * after.min(axis=1, keepdims=True)
            nodes, sequels = distinct_rows(np.column_stack([after.repeat(n, axis=0), regrets.ravel()]))
            reach = np.bincount(sequels, flow.ravel())
            kept = (reach > NEGLIGIBLE * probability) | (reach == reach.max())
            layers.append((moves / self.levels, np.where(kept, kept.cumsum() - 1, -1)[sequels].reshape(-1, n)))
            totals, regrets, reach = after[nodes[kept] // n], regrets.ravel()[nodes[kept]], reach[kept]
        reached = reach[regrets >= self.needed[lattice.locate(totals)[0]]].sum()
        if abs(reached - probability) > 1e-8 * probability + 1e-280:
            raise NotExact("the master's weights are not the same each time that a state is met")
        return Attack.of_layers(layers)
