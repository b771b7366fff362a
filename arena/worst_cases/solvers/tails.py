"""Tails on the lattice, against an adversary that sees past draws. With r the actual regret so far,

    V_T(s, r) = [r >= needed(s)],    V_(t-1)(s, r) = max over x of  sum_i w_t(s)_i V_t(s + x, r + x_i - rise)

where the rise is min (s + x) - min s. V_0(0, 0) is the largest probability, and the best x is the policy. Starting
from r = -c answers for a threshold that is higher by c, so one pass serves every threshold. A bound for all rounds at
once has a threshold in each round, and V_t is 1 wherever r has reached it.
"""

from collections.abc import Sequence

import attrs
import numpy as np

from arena.core.bounds import Bound
from arena.kernels.lattice import pull
from arena.kernels.layout import Array
from arena.kernels.scoring import ROUNDING
from arena.memory import require_memory
from arena.progress import progress_bar
from arena.worst_cases.allowances import allowed_at, fixed_allowance, require_on_the_regret
from arena.worst_cases.attacks import Attack
from arena.worst_cases.bracket import Bracket, Proved, Reached
from arena.worst_cases.solvers.sums import MOST_STEPS, MOST_STEPS_UNBATCHED
from arena.worst_cases.spaces import totals as of_totals
from arena.worst_cases.spaces.lattice import SYMMETRIES, Lattice, has_few_moves
from arena.worst_cases.spaces.states import distinct_rows
from arena.worst_cases.target import Target, Unsolved

MOST_ENTRIES = 8 * 10**8  # Pairs of a state and a regret, over all rounds. Each keeps its best move in memory.
MOST_WORK = 2 * 10**10  # Those pairs times the moves and the experts, which is what the time grows with.
REFINING_WORK = 10**9  # Of a grid that is finer than was asked for.
REFINING_STEPS = 10**8  # Of the lattice on such a grid, and of one on which a symmetry is sought for it.
FINEST = 16  # Levels.
NEGLIGIBLE = 1e-14
"""The saved policy rests where it is this much less likely to be than its event."""


def narrow(target: Target, brackets: Sequence[Bracket]) -> None:
    """Solve each tail bound on the first grid, and on the finest that is affordable."""
    for bracket in brackets:
        if bracket.bound.kind == "tail":
            with bracket.noting_why_not():
                _refine(target, bracket)


def _refine(target: Target, bracket: Bracket) -> None:
    bound, game = bracket.bound, target.game
    of_totals.require_totals(target)
    target.require_known_draws(bracket.sight)
    require_on_the_regret(bound)
    if bound.premise is not None:
        raise Unsolved("it has a premise")
    fixed = {round: fixed_allowance(bound, game, round) for round in bound.rounds_judged(game.rounds)}
    wanted = () if None in fixed.values() else SYMMETRIES
    _require_small(target, Lattice(game, target.first_grid, wanted), 0)  # Refuse a size past the limit before any test.
    of_totals.regrets_in_play(target)

    def lattice_at(levels: int, untold_steps: float) -> Lattice:
        return Lattice(game, levels, of_totals.symmetries_of(target, levels, wanted, untold_steps))

    def is_affordable(levels: int) -> bool:
        if not has_few_moves(game.experts, levels):
            return False
        steps, work = target.effort * REFINING_STEPS / target.slowdown, target.effort * REFINING_WORK
        spread = 0 if wanted and not bound.is_anytime else game.rounds * levels

        def fits(lattice: Lattice) -> bool:
            return lattice.fits(steps) and _entries(lattice, spread) * lattice.moves.size <= work

        return fits(Lattice(game, levels, wanted)) and fits(lattice_at(levels, steps))

    _solve(target, bracket, lattice_at(target.first_grid, _most_steps(target)), fixed)
    finest = target.finest_grid(is_affordable, FINEST)
    if finest > target.first_grid:
        _solve(target, bracket, lattice_at(finest, target.effort * REFINING_STEPS / target.slowdown), fixed)


def _solve(target: Target, bracket: Bracket, lattice: Lattice, fixed: dict[int, float | None]) -> None:
    """Add to the bracket the largest probability with which an adaptive adversary passes the bound on this grid."""
    bound, rounds, levels = bracket.bound, target.game.rounds, lattice.levels
    _require_small(target, lattice, 0)
    require_memory(lattice.memory, "Use fewer rounds, or --search.")
    lattice.explore()
    start, tail = 0, None
    if not bound.is_anytime and fixed[rounds] is not None:  # One pass serves every threshold.
        chances = target.once(("tails", levels), lambda: Chances(target, lattice, {rounds: np.zeros(1, int)}))
        start, thresholds = -int(_steps_to_pass(np.array(fixed[rounds]), lattice)), np.arange(rounds * levels + 1)
        tail = thresholds / levels, chances.at(-thresholds)
    else:
        allowed = {
            round: _least_allowed(bound, lattice, round) if value is None else np.array([value])
            for round, value in fixed.items()
        }
        chances = Chances(target, lattice, {round: _steps_to_pass(each, lattice) for round, each in allowed.items()})
    probability = float(chances.at(start))
    tightness = probability / (bound.delta or 1)
    is_broken = tightness > 1 + ROUNDING
    if bracket.sight == "oblivious":
        bracket.why_unsolved.append("it is claimed only against oblivious adversaries")
    elif bracket.computed is None or tightness > bracket.computed.tightness * (1 + ROUNDING):
        bracket.reach(Reached(chances.policy(start), tightness, is_broken, probability, levels, tail=tail))
    else:  # The coarser policy is as good, and smaller.
        bracket.reached = [attrs.evolve(bracket.computed, levels=levels, tail=tail)]
    bracket.proved.append(Proved(levels, 0 if is_broken else rounds, tightness))


def _least_allowed(bound: Bound, lattice: Lattice, round: int) -> Array:
    """Return, for each state, the regret against the best expert at which the bound is passed against any."""
    least = []
    for chunk in lattice.chunks(round):
        totals = lattice.totals(chunk)
        allowed = allowed_at(bound, lattice.game, round, totals)
        least.append((allowed + (totals - totals.min(axis=1, keepdims=True))).min(axis=1))
    return np.concatenate(least)


def _steps_to_pass(allowed: Array, lattice: Lattice) -> Array:
    most = lattice.game.rounds * lattice.levels
    return (np.floor((allowed + ROUNDING) * lattice.levels) + 1).clip(-most, most + 1).astype(int)


def _most_steps(target: Target) -> int:
    return MOST_STEPS if target.match.master.batch else MOST_STEPS_UNBATCHED


def _entries(lattice: Lattice, spread: int) -> int:
    """Return the number of entries in the policy, where the needed regrets differ by `spread` steps."""
    rounds = lattice.game.rounds
    return sum(lattice.size(t) * (spread + 2 + 2 * (rounds - t) * lattice.levels) for t in range(rounds))


def _require_small(target: Target, lattice: Lattice, spread: int) -> None:
    entries = _entries(lattice, spread)
    if entries > MOST_ENTRIES or entries * lattice.moves.size > MOST_WORK or not lattice.fits(_most_steps(target)):
        raise Unsolved("the loss totals and the regret have too many states together")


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
        _require_small(target, lattice, self.spread)
        kept = kind.itemsize * _entries(lattice, self.spread)
        require_memory(lattice.memory + kept + 17 * layer, "Use fewer rounds, or --search.")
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
                    after, rises, _ = lattice.transitions(chunk)
                    weights, best = (
                        of_totals.weights_at(target.match, t + 1, lattice.totals(chunk)),
                        self.best[t][chunk],
                    )
                    pull(later, weights, after, rises, lattice.moves, self.levels, chances[chunk], best)
                    advance(best.nbytes)
                later = chances
        self.first = later[0, margin:-margin]

    def width(self, t: int) -> int:
        return self.spread + 2 + 2 * (self.rounds - t) * self.levels

    def column(self, t: int, regret: Array | int) -> Array:
        return np.clip(regret - self.below + (self.rounds - t) * self.levels, 0, self.width(t) - 1)

    def at(self, start: Array | int) -> Array:
        """Return the largest probability in a game that starts with this regret."""
        return np.minimum(1.0, self.first[self.column(0, start)])

    def policy(self, start: int) -> Attack:
        """Return the best moves, wherever play can lead. Following them forwards must give the same probability."""
        lattice, n, probability = self.lattice, self.lattice.game.experts, self.at(start)
        totals, regrets, reach, layers = np.zeros((1, n), int), np.array([start]), np.array([1.0]), []
        reached = 0.0
        for t in range(self.rounds):
            (states, order), moves = lattice.locate(totals), np.empty_like(totals)
            np.put_along_axis(moves, order, lattice.moves[self.best[t][states, self.column(t, regrets)]], axis=1)
            flow = reach[:, None] * of_totals.weights_at(self.target.match, t + 1, totals / self.levels)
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
            may_reach = self.column(t + 1, regrets) > 0
            kept = may_reach & (reach > NEGLIGIBLE * probability)
            kept[reach.argmax()] = True
            layers.append((moves / self.levels, np.where(kept, kept.cumsum() - 1, -1)[sequels].reshape(-1, n)))
            totals, regrets, reach = totals[kept], regrets[kept], reach[kept]
        if abs(reached - probability) > 1e-7 * probability + 1e-280:
            raise Unsolved("the master's weights are not the same each time that a state is met")
        return Attack.of_layers(layers)
