"""What the game tree says of a bound."""

from typing import Any

import attrs
import numpy as np

from arena.core.bounds import Bound
from arena.core.game import Game
from arena.core.metric import Metric, Played
from arena.kernels.layout import Array
from arena.kernels.scoring import ROUNDING
from arena.scoring.scorecard import metric_of
from arena.worst_cases.batch import Reading
from arena.worst_cases.lattice import fixed_allowance
from arena.worst_cases.solutions import Attack, Odds, Solved
from arena.worst_cases.target import NotExact, Target
from arena.worst_cases.tree import Tree

MOST_THRESHOLDS = 40  # In the curve of a tail. Each takes a pass over the tree.


def sure(target: Target, bound: Bound) -> Solved:
    """Solve a sure bound. An anytime bound is answered for as many rounds as the tree reaches."""
    rounds = target.match.game.rounds
    tree = Tree(target, bound) if bound.is_anytime else Tree.whole(target, bound)
    if not tree.layers:
        raise NotExact("the game tree is too large")
    solved, record = Solved(len(tree.layers), np.full(rounds, -np.inf), None, None), -np.inf
    for round, layer in enumerate(tree.layers, 1):
        if layer.reading is None:
            continue
        possible = layer.after.ravel() >= 0
        tightness, excess = (np.where(possible, x, -np.inf) for x in (layer.reading.tightness, layer.reading.excess))
        solved.curve[round - 1] = tightness.max()
        if tightness.max() > record:
            record, (losses, _) = tightness.max(), tree.path(round, int(tightness.argmax()))
            tolerance = ROUNDING * max(1, abs(record))
            by_luck = np.isfinite(record) and _mean_on(tree, losses, tightness) < record - tolerance
            solved = solved._replace(witness=losses, by_luck=bool(by_luck))
        if solved.breach is None and excess.max() > 0:
            losses, draws = tree.path(round, int(excess.argmax()))
            solved = solved._replace(breach=losses, draws=draws if tree.branches > 1 else None)
    return solved


def odds(target: Target, bound: Bound) -> Odds:
    """Solve a mean or tail bound."""
    metric = metric_of(bound)
    if metric is not None and metric.by_expert:
        return _against_each_expert(target, bound, metric)
    if bound.premise is not None:
        raise NotExact("it has a premise")
    tree = Tree.whole(target, bound)
    reading = tree.layers[-1].reading
    if reading is None:
        raise NotExact("it was not judged")
    if bound.kind == "tail":
        probability, policy = _best_play(tree, reading.excess > 0, stops=bound.is_anytime)
        odds = Odds.of_tail(min(1.0, probability), bound, _attack(tree, policy))
        return odds if bound.is_anytime else odds._replace(tail=_tail(tree, reading))
    if not np.isfinite(reading.margin).all():
        raise NotExact("its formula is not finite")
    margin, policy = _best_play(tree, reading.margin)
    mean = _best_play(tree, reading.observed, policy)[0]
    tightness = mean / (mean - margin) if mean - margin > ROUNDING else None
    is_fixed = np.ptp(reading.observed - reading.margin) < ROUNDING  # Or the largest margin need not be the tightest.
    return Odds(mean, tightness, margin > ROUNDING * len(tree.layers), _attack(tree, policy), bool(is_fixed))


@attrs.frozen
class PartOfMetric(Metric):
    """A metric against one expert, if it has a value for each. Otherwise its form on the weights alone."""

    whole: Metric
    expert: int | None = None

    @property
    def has_two_forms(self) -> bool:  # type: ignore[override]
        return self.whole.has_two_forms and self.expert is not None

    def init(self, game: Game, replicas: int) -> Any:
        return self.whole.init(game, replicas)

    def update(self, state: Any, played: Played) -> Any:
        return self.whole.update(state, played)

    def value(self, state: Any) -> Array:
        values = self.whole.value(state)
        return values if self.expert is None else values[:, self.expert]

    def footprint(self, game: Game) -> int:
        return self.whole.footprint(game)


def _against_each_expert(target: Target, bound: Bound, metric: Metric) -> Odds:
    """Solve the mean against each expert in turn, and return the largest."""
    game = target.match.game
    if fixed_allowance(bound, game) is None:
        raise NotExact("its formula is taken at the mean totals")
    columns = (PartOfMetric(metric, expert, label=metric.label) for expert in range(game.experts))
    return max((odds(target, attrs.evolve(bound, metric=column)) for column in columns), key=lambda each: each.value)


def _best_play(
    tree: Tree, payoff: Array, policy: list[Array] | None = None, stops: bool = False
) -> tuple[float, list[Array]]:
    """Return the largest mean payoff and each node's move; or the mean payoff of the moves that are given.

    With `stops`, a game ends with the payoff 1 in the first round in which it exceeds the bound.
    """
    later, played = payoff, list[Array]()
    for number, layer in reversed(list(enumerate(tree.layers))):
        paid = later[layer.after]
        if stops and layer.reading is not None:
            paid = np.where(layer.reading.excess.reshape(paid.shape) > 0, 1, paid)
        values = (np.where(layer.after >= 0, paid, 0) * layer.law[:, None]).sum(axis=2)
        played.insert(0, values.argmax(axis=1) if policy is None else policy[number])
        later = values[np.arange(len(values)), played[0]]
    return float(later[0]), played


def _mean_on(tree: Tree, losses: Array, payoff: Array) -> float:
    """Return the mean, over the master's draws, of a payoff on the edges of the sequence's last round."""
    reach: Array = np.ones(1)
    for layer, row in zip(tree.layers, losses, strict=False):
        move = int((tree.moves == row).all(axis=1).argmax())
        flow = np.pad(reach, (0, len(layer.law) - len(reach)))[:, None] * layer.law
        paid, happens = layer.after[:, move], flow > 0
        reach = np.bincount(paid[happens], flow[happens])
    return float(flow[happens] @ payoff.reshape(layer.after.shape)[:, move][happens])


def _attack(tree: Tree, policy: list[Array]) -> Attack:
    nodes, layers = np.zeros(1, int), []
    for layer, moves in zip(tree.layers, policy, strict=True):
        losses, after = tree.moves[moves[nodes]], layer.after[nodes, moves[nodes]]
        nodes = np.unique(after[after >= 0])
        layers.append((losses, np.broadcast_to(np.where(after >= 0, nodes.searchsorted(after), -1), losses.shape)))
    if not tree.target.match.master.randomised:  # Without draws there is nothing to adapt to.
        return Attack.of_losses(np.concatenate([losses for losses, _ in layers]))
    return Attack.of_layers(layers)


def _tail(tree: Tree, reading: Reading) -> tuple[Array, Array]:
    values = reading.observed.round(9)
    thresholds = np.unique(values[tree.layers[-1].after.ravel() >= 0])
    thresholds = thresholds[np.unique(np.linspace(0, len(thresholds) - 1, MOST_THRESHOLDS).astype(int))]
    return thresholds, np.array([min(1.0, _best_play(tree, values >= x)[0]) for x in thresholds])
