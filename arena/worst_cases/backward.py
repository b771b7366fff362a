"""Tails on the lattice, against an adversary that sees past draws. With r the actual regret so far,

    V_T(s, r) = [r >= needed(s)],    V_(t-1)(s, r) = max over x of  sum_i w_t(s)_i V_t(s + x, r + x_i - rise)

where the rise is min (s + x) - min s. V_0(0, 0) is the largest probability, and the best x is the policy. Starting
from r = -c answers for a threshold that is higher by c, so one pass serves every threshold. A bound for all rounds at
once has a threshold in each round, and V_t is 1 wherever r has reached it.
"""

import numpy as np

from arena.core.bounds import Bound
from arena.kernels.lattice import pull
from arena.kernels.layout import Array
from arena.kernels.scoring import ROUNDING
from arena.memory import require_memory
from arena.progress import progress_bar
from arena.worst_cases import exact
from arena.worst_cases.lattice import Lattice, allowed_at, fixed_allowance, require_on_the_regret
from arena.worst_cases.solutions import Attack, Odds
from arena.worst_cases.target import NotExact, Target
from arena.worst_cases.tree import distinct_rows

MOST_POLICY_ENTRIES = 8 * 10**8  # Pairs of a state and a regret, over all rounds. Each keeps its best move in memory.
MOST_STEPS = 2 * 10**10  # Those pairs times the moves and the experts, which is what the time grows with.
NEGLIGIBLE = 1e-18
"""The saved policy rests where it is this much less likely to be than its event."""


def solve(target: Target, bound: Bound) -> Odds:
    """Return the largest probability with which an adaptive adversary makes the regret exceed a tail bound."""
    require_on_the_regret(bound)
    if bound.premise is not None:
        raise NotExact("it has a premise")
    game = target.match.game
    fixed = {round: fixed_allowance(bound, game, round) for round in bound.rounds_judged(game.rounds)}
    if not bound.is_anytime and fixed[game.rounds] is not None:
        return _at_a_fixed_threshold(target, bound, int(_steps_to_pass(np.array(fixed[game.rounds]), target)))
    if None in fixed.values():
        lattice = exact.lattice_for(target, ())
        _require_small(lattice, 0)
        lattice.explore()
        allowed = {round: _least_allowed(bound, lattice, round) for round in fixed}
    else:
        lattice, allowed = _smallest_lattice(target), {round: np.array([value]) for round, value in fixed.items()}
    chances = Chances(target, lattice, {round: _steps_to_pass(each, target) for round, each in allowed.items()})
    return Odds.of_tail(chances.at(0), bound, chances.policy(0))


def _at_a_fixed_threshold(target: Target, bound: Bound, steps: int) -> Odds:
    """Return the answer from the one pass that serves every threshold in the last round."""
    rounds = target.match.game.rounds
    chances = target.once("tails", lambda: Chances(target, _smallest_lattice(target), {rounds: np.zeros(1, int)}))
    thresholds = np.arange(rounds * target.solver_levels + 1)
    tail = thresholds / target.solver_levels, np.array([chances.at(-int(x)) for x in thresholds])
    return Odds.of_tail(chances.at(-steps), bound, chances.policy(-steps))._replace(tail=tail)


def _smallest_lattice(target: Target) -> Lattice:
    exact.require_exact(target)
    _require_small(Lattice(target, exact.SYMMETRIES), 0)
    return exact.lattice_for(target, untold=True)


def _least_allowed(bound: Bound, lattice: Lattice, round: int) -> Array:
    """Return, for each state, the regret against the best expert at which the bound is passed against any."""
    least = []
    for chunk in lattice.chunks(round):
        totals = lattice.totals(chunk)
        allowed = allowed_at(bound, lattice.game, round, totals)
        least.append((allowed + (totals - totals.min(axis=1, keepdims=True))).min(axis=1))
    return np.concatenate(least)


def _steps_to_pass(allowed: Array, target: Target) -> Array:
    most = target.match.game.rounds * target.solver_levels
    return (np.floor((allowed + ROUNDING) * target.solver_levels) + 1).clip(-most, most + 1).astype(int)


def _require_small(lattice: Lattice, spread: int) -> int:
    """Return the number of entries in the policy, or raise NotExact if there are too many."""
    rounds = lattice.game.rounds
    cells = sum(lattice.size(t) * (spread + 2 + 2 * (rounds - t) * lattice.levels) for t in range(rounds))
    if cells > MOST_POLICY_ENTRIES or cells * lattice.moves.size > MOST_STEPS:
        raise NotExact("the loss totals and the regret have too many states together")
    return cells


class Chances:
    """The largest probability of reaching a needed regret, and the moves that give it. Regrets are in steps.

    `needed` has, for each round that counts, one regret for all states or one for each. With t rounds played, only the
    regrets in a window are undecided.
    """

    def __init__(self, target: Target, lattice: Lattice, needed: dict[int, Array]) -> None:
        self.target, self.lattice, self.needed = target, lattice, needed
        self.rounds, self.levels = lattice.game.rounds, lattice.levels
        self.below = min(int(each.min()) for each in needed.values()) - 1
        self.spread = max(int(each.max()) for each in needed.values()) - self.below - 1
        kind, margin = np.min_scalar_type(len(lattice.moves) - 1), 2 * self.levels
        layer = max(lattice.size(t) * (self.width(t) + 2 * margin) for t in range(self.rounds + 1))
        kept = kind.itemsize * _require_small(lattice, self.spread)
        require_memory(lattice.memory + kept + 17 * layer, "Use fewer rounds, or --search.")
        lattice.explore()
        later = np.zeros((lattice.size(self.rounds), self.width(self.rounds) + 2 * margin))
        self.best: dict[int, Array] = {}
        with progress_bar(kept, target.progress, "Solving the tail") as advance:
            for t in reversed(range(self.rounds)):
                if t + 1 in needed:
                    lowest = self.below - (self.rounds - t - 1) * self.levels - margin
                    np.copyto(later, 1.0, where=lowest + np.arange(later.shape[1]) >= needed[t + 1][:, None])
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
        """Return the largest probability in a game that starts with this regret."""
        return min(1.0, float(self.first[self.column(0, start)]))

    def policy(self, start: int) -> Attack:
        """Return the best moves, wherever play can lead. Following them forwards must give the same probability."""
        lattice, n, probability = self.lattice, self.lattice.game.experts, self.at(start)
        totals, regrets, reach, layers = np.zeros((1, n), int), np.array([start]), np.array([1.0]), []
        reached = 0.0
        for t in range(self.rounds):
            (states, order), moves = lattice.locate(totals), np.empty_like(totals)
            np.put_along_axis(moves, order, lattice.moves[self.best[t][states, self.column(t, regrets)]], axis=1)
            flow = reach[:, None] * exact.weights_at(self.target.match, t + 1, totals / self.levels)
            after = totals + moves
            regrets = regrets[:, None] + moves - (after.min(axis=1) - totals.min(axis=1))[:, None]
            after -= lattice.shifts * after.min(axis=1, keepdims=True)
            nodes, sequels = distinct_rows(np.column_stack([after.repeat(n, axis=0), regrets.ravel()]))
            reach = np.bincount(sequels, flow.ravel())
            totals, regrets = after[nodes // n], regrets.ravel()[nodes]
            if t + 1 in self.needed:
                needed = np.broadcast_to(self.needed[t + 1], lattice.size(t + 1))[lattice.locate(totals)[0]]
                reached += reach[regrets >= needed].sum()
                reach[regrets >= needed] = 0
            kept = reach > NEGLIGIBLE * probability
            kept[reach.argmax()] = True
            layers.append((moves / self.levels, np.where(kept, kept.cumsum() - 1, -1)[sequels].reshape(-1, n)))
            totals, regrets, reach = totals[kept], regrets[kept], reach[kept]
        if abs(reached - probability) > 1e-8 * probability + 1e-280:
            raise NotExact("the master's weights are not the same each time that a state is met")
        return Attack.of_layers(layers)
