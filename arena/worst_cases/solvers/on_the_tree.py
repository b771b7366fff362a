"""Any bound in a tiny game, on the game tree.

A sure bound must hold on every edge. A mean or a tail is worked out backwards, for the best policy, or for every fixed
sequence if the adversary is oblivious.
"""

from collections.abc import Sequence

import attrs
import numpy as np

from arena.kernels.layout import Array
from arena.kernels.scoring import ROUNDING
from arena.scoring.scorecard import metric_of
from arena.worst_cases.allowances import fixed_allowance
from arena.worst_cases.attacks import Attack
from arena.worst_cases.bracket import Bracket, Breach, Proved, Reached
from arena.worst_cases.play import Reading, ratios
from arena.worst_cases.spaces.lattice import has_few_moves
from arena.worst_cases.spaces.tree import Tree
from arena.worst_cases.target import Target, Unsolved

MOST_EDGES = 2 * 10**6  # In one round.
REFINING_EDGES = 600_000  # In one round, on a grid that is finer than was asked for.
FINEST = 8  # Levels.
MOST_SEQUENCE_ENTRIES = 2 * 10**7  # Pairs of a node and a sequence for the rest of the game, in one round.
MOST_THRESHOLDS = 40  # In the curve of a tail. Each takes a pass over the tree.
TOO_LARGE = "the game tree is too large"


def narrow(target: Target, brackets: Sequence[Bracket]) -> None:
    """Solve each bound that no lattice has, and refine the grid while the whole tree is small."""
    for bracket in brackets:
        if bracket.grid is None:
            with bracket.noting_why_not():
                _refine(target, bracket)


def _refine(target: Target, bracket: Bracket) -> None:
    bound, levels, most = bracket.bound, target.first_grid, float(MOST_EDGES)
    target.require_known_draws(bracket.sight if bound.kind != "sure" else "oblivious")
    if bound.kind != "sure" and bound.premise is not None:
        raise Unsolved("it has a premise")
    while True:
        tree = Tree(target, bound, levels, most)
        if bound.kind == "sure" and tree.layers and (tree.is_whole or bound.is_anytime):
            _sure(tree, bracket)
        elif tree.is_whole:
            _by_chance(tree, bracket)
        if not tree.is_whole:
            raise Unsolved(TOO_LARGE)
        levels, most = 2 * levels, target.effort * REFINING_EDGES
        may_fit = tree.layers[-1].after.size * target.slowdown * 2**target.game.experts <= most
        if target.levels or levels > FINEST or not (may_fit and has_few_moves(target.game.experts, levels)):
            return


def _sure(tree: Tree, bracket: Bracket) -> None:
    """Add what the edges show. An anytime bound is answered for as many rounds as the tree reaches."""
    rounds = tree.target.game.rounds
    curve, losses, breach = np.full(rounds, -np.inf), tree.moves[:1], None
    value = None
    for round, layer in enumerate(tree.layers, 1):
        if layer.reading is None:
            continue
        possible = layer.after.ravel() >= 0
        tightness, excess = (np.where(possible, x, -np.inf) for x in (layer.reading.tightness, layer.reading.excess))
        if tightness.max() > curve.max():
            edge = int(tightness.argmax())
            losses, value = tree.path(round, edge)[0], float(layer.reading.observed[edge])
        curve[round - 1] = tightness.max()
        if breach is None and excess.max() > 0:
            breaking, draws = tree.path(round, int(excess.argmax()))
            breach = Breach(breaking, tree.levels, draws if tree.branches > 1 else None)
    most, levels = float(curve.max()), tree.levels if tree.is_whole else None
    attack = Attack.of_losses(losses, rounds)
    bracket.reach(Reached(attack, most, breach is not None, value, levels, breach=breach, curve=curve))
    holds = len(tree.layers)
    if breach is not None:
        holds = len(breach.losses) - 1 if bracket.bound.is_anytime else 0
    bracket.proved.append(Proved(tree.levels, holds, most if tree.is_whole else None))


def _by_chance(tree: Tree, bracket: Bracket) -> None:
    """Add both ends of a mean or tail bound."""
    bound, reading, metric = bracket.bound, tree.layers[-1].reading, metric_of(bracket.bound)
    if reading is None:
        raise Unsolved("it was not judged")
    if bound.kind == "tail":
        sides = [((reading.excess > 0).astype(float), np.full(len(reading.excess), bound.delta))]
    elif not np.isfinite(reading.margin).all():
        raise Unsolved("its formula is not finite")
    elif metric is not None and metric.by_expert:  # The mean against each expert is a question of its own.
        limit = fixed_allowance(bound, tree.target.game)
        if limit is None:
            raise Unsolved("its formula is taken at the mean totals")
        sides = [(column, np.full(len(column), limit)) for column in reading.by_expert.T]
    else:
        sides = [(reading.observed, reading.observed - reading.margin)]
    is_fixed = bracket.sight == "oblivious" or not tree.target.facts.randomised
    is_enumerated = bracket.sight == "oblivious" and tree.sequence_entries <= MOST_SEQUENCE_ENTRIES
    options = []
    for observed, allowed in sides:
        payoff = observed if bound.kind == "tail" else observed - allowed
        policy = tree.best_sequence(payoff) if is_enumerated else tree.best_play(payoff)[1]
        options.append((tree.best_play(payoff, policy)[0], policy, observed, allowed))
    _, policy, observed, allowed = max(options, key=lambda option: option[0])
    best = reached = _reached(tree, policy, observed, allowed, is_fixed)
    if is_fixed:  # A policy that adapts is only an upper end here. Its likeliest path is a lower end.
        reached = _reached(tree, _likeliest_path(tree, policy), observed, allowed, is_fixed)
    if abs((reached.value or 0) - (best.value or 0)) <= ROUNDING * abs(best.value or 0):
        reached = attrs.evolve(reached, levels=tree.levels)
    else:
        bracket.why_unsolved.append("there are too many fixed sequences to try")
    if bound.kind == "tail" and not bound.is_anytime and bracket.claim is None:
        reached = attrs.evolve(reached, tail=_tail(tree, reading))
    bracket.reach(reached)
    # Where the allowance varies, the largest margin decides the claim, but it need not have the largest ratio.
    most = best.tightness if np.ptp(allowed) < ROUNDING else None
    bracket.proved.append(Proved(tree.levels, 0 if best.is_broken else len(tree.layers), most))


def _reached(tree: Tree, policy: list[Array], observed: Array, allowed: Array, is_fixed: bool) -> Reached:
    """Return what a policy does to the bound."""
    value = tree.best_play(observed, policy)[0]
    if tree.bound.kind == "tail":
        value = min(1.0, value)
        tightness = value / allowed[0]
        is_broken = tightness > 1 + ROUNDING
    else:
        limit = tree.best_play(allowed, policy)[0]
        is_broken = value - limit > ROUNDING * len(tree.layers)
        (tightness,) = ratios(np.array([[value]]), np.array([[limit]]), np.array(is_broken))
    nodes, layers = np.zeros(1, int), []
    for layer, moves in zip(tree.layers, policy, strict=True):
        losses, after = tree.moves[moves[nodes]], layer.after[nodes, moves[nodes]]
        nodes = np.unique(after[after >= 0])
        layers.append((losses, np.broadcast_to(np.where(after >= 0, nodes.searchsorted(after), -1), losses.shape)))
    attack = Attack.of_losses(np.array([losses[0] for losses, _ in layers])) if is_fixed else Attack.of_layers(layers)
    return Reached(attack, float(tightness), bool(is_broken), value)


def _likeliest_path(tree: Tree, policy: list[Array]) -> list[Array]:
    """Return the fixed sequence that the policy plays while the master makes its likeliest draws."""
    node, fixed = 0, []
    for layer, moves in zip(tree.layers, policy, strict=True):
        fixed.append(np.full(len(moves), moves[node]))
        node = layer.after[node, moves[node], layer.law[node].argmax()]
    return fixed


def _tail(tree: Tree, reading: Reading) -> tuple[Array, Array]:
    values = reading.observed.round(9)
    thresholds = np.unique(values[tree.layers[-1].after.ravel() >= 0])
    thresholds = thresholds[np.unique(np.linspace(0, len(thresholds) - 1, MOST_THRESHOLDS).astype(int))]
    return thresholds, np.array([min(1.0, tree.best_play(1.0 * (values >= x))[0]) for x in thresholds])
