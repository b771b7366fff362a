"""The game tree of any master whose only chance is its draw, under any feedback and for any bound.

A node is a state of the master and of the score, and equal states are merged. From each, the adversary picks a move
and the master draws a branch. Each round copies the nodes' states and plays them on. Some paths are then played from
the first round, which shows whether the copies were faithful.
"""

import math
from typing import Any, NamedTuple

import attrs
import numpy as np

from arena.core.bounds import Bound
from arena.kernels.layout import Array
from arena.progress import progress_bar
from arena.scoring.scorecard import FORMS, Scorecard, metric_of
from arena.worst_cases.play import Reading, read
from arena.worst_cases.spaces.lattice import every_move
from arena.worst_cases.spaces.states import ADVICE, States, Stepper, distinct_rows
from arena.worst_cases.target import Target, Unsolved

GLANCE = 40_000  # The most edges in a round of a tree that will not reach the end of the game.
SHORT_GAME = 16  # Rounds, up to which a tree on the grid of the question grows as far as it fits.
MOST_BYTES = 6 * 10**8  # Of the states in one round.
WHOLE_TO_WIDEST = 5  # The edges of all rounds, as a multiple of the most that one round may have.


class Layer(NamedTuple):
    """One round. Its edges are in the order of (node, move, branch)."""

    law: Array
    """(nodes, branches)."""
    after: Array
    """(nodes, moves, branches): the next node, or in the last round the edge; -1 where it cannot happen."""
    reading: Reading | None
    origins: Array
    """For each node, an edge of the round before that leads to it."""


class Position(NamedTuple):
    """All that a block carries from one round to the next."""

    master: Any
    totals: Any
    measured: Any
    memo: Any


class Tree:
    """The game tree for one bound on one grid, with as many layers as have at most `most_edges` each."""

    def __init__(self, target: Target, bound: Bound, levels: int, most_edges: float) -> None:
        game, metric = target.game, metric_of(bound)
        self.target, self.bound, self.levels, self.most_edges = target, bound, levels, most_edges
        self.moves, self.stepper = every_move(game.experts, levels) / levels, Stepper(target)
        self.branches = game.experts if target.match.master.randomised else 1
        self.kept = {"law" if bound.kind == "sure" else "actual"}
        """Which of the master's totals, "law" and "actual", tell two nodes apart."""
        if metric is not None and not metric.has_two_forms:
            self.kept.add("law")
        known = set[str]()
        while known != self.kept:  # What the formulas turn out to read must be part of the state.
            known, self.layers = set(self.kept), list[Layer]()
            self._grow()
        self._audit()

    @property
    def is_whole(self) -> bool:
        return len(self.layers) == self.target.game.rounds

    def path(self, round: int, edge: int) -> tuple[Array, Array]:
        """Return the losses and the draws that lead along an edge of this round."""
        steps = []
        for layer in reversed(self.layers[:round]):
            node, move, branch = np.unravel_index(edge, layer.after.shape)
            steps.append((move, branch))
            edge = layer.origins[node]
        moves, draws = np.array(steps[::-1]).T
        return self.moves[moves], draws

    def best_play(self, payoff: Array, policy: list[Array] | None = None) -> tuple[float, list[Array]]:
        """Return the largest mean of a payoff on the last edges, and each node's move; or the mean of a given policy.

        V_T = the payoff,    V_(t-1)(node) = max over moves x of  sum_i w(node)_i V_t(the node after x and i)
        """
        later, played = payoff, list[Array]()
        for number, layer in reversed(list(enumerate(self.layers))):
            values = self._means(layer, later[:, None])[:, :, 0]
            played.insert(0, values.argmax(axis=1) if policy is None else policy[number])
            later = values[np.arange(len(values)), played[0]]
        return float(later[0]), played

    def best_sequence(self, payoff: Array) -> list[Array]:
        """Return, as a policy, the fixed sequence with the largest mean payoff. It tries every sequence."""
        later = payoff[:, None]
        for layer in reversed(self.layers):
            later = self._means(layer, later).reshape(len(layer.law), -1)
        moves = np.unravel_index(later.argmax(), [len(self.moves)] * len(self.layers))
        return [np.full(len(layer.law), move) for layer, move in zip(self.layers, moves, strict=True)]

    @property
    def sequence_entries(self) -> int:
        """The most numbers that `best_sequence` holds at once."""
        return max(len(layer.law) * len(self.moves) ** left for left, layer in enumerate(self.layers[::-1], 1))

    def _means(self, layer: Layer, later: Array) -> Array:
        """Return the mean over the draw of each column of `later`, as (nodes, moves, columns).

        A tail bound for all rounds at once pays 1 in the first round in which it is exceeded.
        """
        means = np.zeros((*layer.after.shape[:2], later.shape[1]))
        for branch in range(self.branches):
            after = layer.after[:, :, branch]
            paid = later[after]
            if self.bound.kind == "tail" and self.bound.is_anytime and layer.reading is not None:
                paid[layer.reading.excess.reshape(layer.after.shape)[:, :, branch] > 0] = 1
            paid[after < 0] = 0
            means += layer.law[:, branch, None, None] * paid
        return means

    def _grow(self) -> None:
        stepper, rounds, kept = self.stepper, self.target.game.rounds, set(self.kept)
        nodes, origins = States.of(self._start(), stepper.block, 1), np.zeros(1, int)
        with progress_bar(min(rounds, SHORT_GAME), self.target.progress, "Solving the game tree") as advance:
            for round in range(1, rounds + 1):
                shape = len(origins), len(self.moves), self.branches
                if self.kept != kept or not self._is_worth_growing(round, nodes, math.prod(shape)):
                    return
                laws, readings, states, keys = [], [], [], []
                for edges, count in stepper.blocks(math.prod(shape)):
                    node, move, branch = np.unravel_index(edges, shape)
                    position, law, reading = self._play(Position(*nodes.as_block(node)), round, move, branch)
                    laws.append(law[:count])
                    readings += [Reading(*(part[:count] for part in reading))] if reading else []
                    if round < rounds:
                        states.append(States.of(position, stepper.block, count))
                        keys.append(States.of(self._key(position), stepper.block, count).fingerprints())
                law = np.concatenate(laws)[:: len(self.moves) * self.branches].copy()
                possible, after = np.flatnonzero(np.tile(law > 0, len(self.moves))), np.full(math.prod(shape), -1)
                after[possible] = possible
                reading = Reading(*map(np.concatenate, zip(*readings, strict=True))) if readings else None
                self.layers.append(Layer(law, after.reshape(shape), reading, origins))
                if round < rounds:
                    every_edge = States.joined(states)
                    firsts, after[possible] = distinct_rows(np.concatenate(keys)[possible])
                    origins = possible[firsts]
                    nodes = every_edge.taken(origins)
                advance(1)

    def _is_worth_growing(self, round: int, nodes: States, edges: int) -> bool:
        """Whether a round of so many edges is small, or may lead on to a last round that fits.

        A short game on the grid of the question grows as far as it fits, since that can settle it. Any other stops if
        its last round would not fit at the present power of growth.
        """
        rounds, cost = self.target.game.rounds, edges * self.target.slowdown
        earlier = [layer.after.size for layer in self.layers]
        width = sum(column[:1].nbytes for column in nodes.columns)
        is_too_large = sum(earlier) * self.target.slowdown + cost > WHOLE_TO_WIDEST * self.most_edges
        if is_too_large or cost > self.most_edges or (round < rounds and edges * width > MOST_BYTES):
            return False
        if cost <= GLANCE * self.target.effort or (self.target.levels and rounds <= SHORT_GAME) or round == 1:
            return True
        power = max(0, math.log(edges / earlier[-1]) / math.log(round / (round - 1)))
        return math.log(cost) + power * math.log(rounds / round) <= math.log(self.most_edges)

    def _card(self) -> Scorecard:
        card = Scorecard(attrs.evolve(self.target.match, metrics=()), [self.bound], range(self.stepper.block))
        card.keeps_totals = True  # Copied totals cannot be added to in place.
        return card

    def _position(self, master: Any, card: Scorecard) -> Position:
        measured = [measurement.states for measurement in card.measurements.values()]
        return Position(master, card.totals, measured, card.checkers[0].formulas.memo)

    def _start(self) -> Position:
        return self._position(self.stepper.init(), self._card())

    def _play(self, before: Position, round: int, moves: Array, draws: Array) -> tuple[Position, Array, Reading | None]:
        """Play one round of one block. Return the position after it, the law of the draw, and how the bound stands."""
        card, stepper = self._card(), self.stepper
        (checker,) = card.checkers
        card.totals = card.scaled = before.totals
        checker.formulas.memo = before.memo
        for measurement, states in zip(card.measurements.values(), before.measured, strict=True):
            measurement.states = states
        played = stepper.play(before.master, round, self.moves[moves], draws)
        card.add(played)
        reading = read(card, checker) if checker.is_due(card.totals) and not checker.is_broken else None
        master = stepper.learn(before.master, played) if round < self.target.game.rounds else None
        if stepper.watch.took_numbers:
            raise Unsolved("the master takes random numbers of its own, so its expected loss l is random")
        if checker.is_broken or (reading and np.isnan(reading.margin).any()):
            raise Unsolved(checker.reason or f"it is not a number in round {round}")
        self.kept |= checker.formulas.read & {"law", "actual"}
        law = np.array(played.decision.weights) if self.branches > 1 else np.ones((stepper.block, 1))
        return self._position(master, card), law, reading

    def _key(self, position: Position) -> Any:
        """Return the parts of a position on which the rest of the game can depend."""
        totals, form = position.totals, FORMS[self.bound.kind != "sure"]
        sums = {"law": (totals.expected, totals.variance), "actual": totals.actual}
        measured = [states.get(form, states.get("actual")) for states in position.measured]
        return position.master, totals.experts, [sums[name] for name in sorted(self.kept)], measured, position.memo

    def _audit(self) -> None:
        """Play random paths from the first round without any copying, and raise Unsolved if the tree differs."""
        rng, block = np.random.default_rng(0), self.stepper.block
        position, nodes = self._start(), np.zeros(block, int)
        for round, layer in enumerate(self.layers, 1):
            moves = rng.integers(len(self.moves), size=block)
            draws = (rng.random((block, self.branches)) * (layer.law[nodes] > 0)).argmax(axis=1)
            position, law, reading = self._play(position, round, moves, draws)
            pairs = [(law, layer.law[nodes])]
            if reading and layer.reading:
                edges = np.ravel_multi_index((nodes, moves, draws), layer.after.shape)
                pairs.append((reading.margin, layer.reading.margin[edges]))
            if not all(np.allclose(real, copied, rtol=1e-9, atol=1e-12) for real, copied in pairs):
                raise Unsolved(f"a copy of the state plays otherwise than the state, in round {round} ({ADVICE})")
            nodes = layer.after[nodes, moves, draws]
