"""The game tree of any master whose only chance is its draw, under any feedback and for any bound.

A node is a state of the master and of the score, and equal states are merged. From each, the adversary picks a move
and the master draws a branch. A sure bound must hold on every edge. For a mean or a tail,

    V_T = the payoff,    V_(t-1)(node) = max over moves x of  sum_i w(node)_i V_t(the node after x and i)
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from arena.game.bounds import Bound
from arena.game.scorecard import metric_of
from arena.kernels.layout import Array
from arena.progress import progress_bar
from arena.study.probes.worst_case import exact
from arena.study.probes.worst_case.batch import Reading
from arena.study.probes.worst_case.fingerprints import States, numbered
from arena.study.probes.worst_case.lattice import every_move
from arena.study.probes.worst_case.paths import Ends, Scripted, play_paths
from arena.study.probes.worst_case.target import NotExact, Target

MOST_EDGES = 2 * 10**6
"""In one round."""
GLANCE = 40_000
"""The most edges in a round of a tree that will not reach the end of the game."""
LONGEST = 16
"""Rounds. Each path is played from the first round, so the work grows with their square."""
CHUNK = 2**13
"""Paths that are played as one block."""
LIFTED_COST = 50
"""How much slower a master with batch = False is."""
MOST_BYTES = 3 * 10**8
"""Of the states in one round."""


class Layer(NamedTuple):
    """One round. Its edges are in the order of (node, move, branch)."""

    law: Array
    """(nodes, branches)."""
    after: Array
    """(nodes, moves, branches): the next node, or in the last round the edge; -1 where it cannot happen."""
    reading: Reading | None
    paths: Array
    """(nodes, earlier rounds, 2): a move and a draw for each round that leads to the node."""


class Tree:
    """As many layers as fit the limit."""

    def __init__(self, target: Target, bound: Bound) -> None:
        if reason := exact.why_no_method(target):
            raise NotExact(reason)
        if target.facts.marginal:
            raise NotExact("the master's weights are not its law given its past choices")
        self.target, self.bound, self.moves = target, bound, every_move(target) / target.levels
        master, game, metric = target.match.master, target.match.game, metric_of(bound)
        self.branches = game.experts if master.randomised else 1
        self.cost = 1 if master.batch else LIFTED_COST
        self.kept = {"law" if bound.kind == "sure" else "actual"}
        self.kept |= {"law"} if metric is not None and not metric.has_two_forms else set()
        known = set[str]()
        while known != self.kept:  # What the formulas turn out to read must be part of the state.
            known = set(self.kept)
            with progress_bar(min(game.rounds, LONGEST), target.progress, "Solving the game tree") as advance:
                self.layers = []
                for layer in self._grow(sorted(known)):
                    self.layers.append(layer)
                    advance(1)

    @classmethod
    def whole(cls, target: Target, bound: Bound) -> "Tree":
        rounds = target.match.game.rounds
        if rounds > LONGEST or len((tree := cls(target, bound)).layers) < rounds:
            raise NotExact(exact.why_no_method(target) or "the game tree is too large")
        return tree

    def path(self, round: int, edge: int) -> tuple[Array, Array]:
        """The losses and the draws that lead along an edge of this round."""
        layer = self.layers[round - 1]
        node, move, branch = np.unravel_index(edge, layer.after.shape)
        moves, draws = np.vstack([layer.paths[node], [move, branch]]).T
        return self.moves[moves], draws

    def _grow(self, kept: list[str]) -> Iterator[Layer]:
        steps = np.argwhere(np.ones((len(self.moves), self.branches))).astype(np.uint16)
        nodes, rounds = np.zeros((1, 0, 2), np.uint16), self.target.match.game.rounds
        width = edges_before = 0
        for round in range(1, min(rounds, LONGEST) + 1):
            edges = len(nodes) * len(steps)
            if edges * width > MOST_BYTES or not self._is_worth_growing(round, edges, edges_before):
                return
            paths = np.hstack([nodes.repeat(len(steps), axis=0), np.tile(steps, (len(nodes), 1))[:, None]])
            ends = [self._play(part, kept) for part in np.array_split(paths, math.ceil(edges * self.cost / CHUNK))]
            laws = np.concatenate([end.law for end in ends]).reshape(len(nodes), len(steps), -1)
            possible = np.flatnonzero(np.tile(laws[:, 0] > 0, len(self.moves)))
            readings = [end.reading for end in ends if end.reading]
            reading = Reading(*map(np.concatenate, zip(*readings, strict=True))) if readings else None
            firsts = kinds = np.arange(len(possible))
            if states := _comparable_states(ends, self._play(paths[possible[:1]], kept)):
                _, firsts, kinds = np.unique(numbered(states)[possible], return_index=True, return_inverse=True)
                width = states[0].distinct.shape[1]
            after = np.full(edges, -1)
            after[possible] = kinds if round < rounds else possible
            yield Layer(laws[:, 0].copy(), after.reshape(len(nodes), len(self.moves), -1), reading, nodes)
            nodes, edges_before = paths[possible[firsts]], edges

    def _is_worth_growing(self, round: int, edges: int, edges_before: int) -> bool:
        """Whether a round of so many edges is small, or may lead on to a last round that fits.

        Where the question is about a grid, the tree can settle it, so it grows as far as it fits. Otherwise it can
        only give a lower bound, and it stops if the last round would not fit at the present power of growth.
        """
        rounds, log_last = self.target.match.game.rounds, math.log(edges * self.cost)
        if edges * self.cost <= GLANCE:
            return True
        if self.target.grid is None and edges > edges_before > 0:
            power = math.log(edges / edges_before) / math.log(round / (round - 1))
            log_last += power * math.log(rounds / round)
        return rounds <= LONGEST and log_last <= math.log(MOST_EDGES)

    def _play(self, paths: Array, kept: list[str]) -> Ends:
        ends = play_paths(self.target, self.bound, Scripted(self.moves, paths[:, :, 0]), paths[:, :, 1], kept)
        self.kept |= ends.read & {"law", "actual"}
        return ends


def _comparable_states(ends: list[Ends], alone: Ends) -> list[States]:
    """The states of each block of paths; none unless each replica's state lies in its own rows.

    That is so if a block of one path has the same layout as the others.
    """
    states = [end.states for end in (*ends, alone) if end.states]
    if len(states) < len(ends) + 1 or any(each.layout != states[0].layout for each in states):
        return []
    return states[: len(ends)]
