"""The game tree of any master whose only chance is its draw, under any feedback and for any bound.

A node is a state of the master and of the score, and equal states are merged. From each, the adversary picks a move
and the master draws a branch. A sure bound must hold on every edge. For a mean or a tail,

    V_T = the payoff,    V_(t-1)(node) = max over moves x of  sum_i w(node)_i V_t(the node after x and i)
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from arena.game.bounds import Bound
from arena.game.scorecard import metric_of
from arena.game.twins import global_generators
from arena.kernels.layout import Array
from arena.study.probes.worst_case import exact
from arena.study.probes.worst_case.batch import Reading
from arena.study.probes.worst_case.fingerprints import distinct_rows
from arena.study.probes.worst_case.lattice import every_move
from arena.study.probes.worst_case.paths import Ends, Scripted, play_paths
from arena.study.probes.worst_case.target import NotExact, Target
from arena.study.progress import progress_bar

MOST_EDGES, GLANCE, LONGEST = 2 * 10**6, 40_000, 16
"""Edges in a round. A game of more than LONGEST rounds gets only a glance at its start."""
CHUNK, PROBES, LIFTED_COST, MOST_BYTES = 2**15, 5, 50, 3 * 10**8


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

    def __init__(self, target: Target, bound: Bound, most_edges: int = MOST_EDGES) -> None:
        if reason := exact.why_no_method(target):
            raise NotExact(reason)
        if target.facts.marginal:
            raise NotExact("the master's weights are not its law given its past choices")
        self.target, self.bound, self.moves = target, bound, every_move(target) / target.levels
        master, game, metric = target.match.master, target.match.game, metric_of(bound)
        self.branches = game.experts if master.randomised else 1
        self.most_edges = most_edges // (1 if master.batch else LIFTED_COST)
        self.kept = {"law" if bound.kind == "sure" else "actual"}
        self.kept |= {"law"} if metric is not None and not metric.has_two_forms else set()
        generators, known = global_generators(), set[str]()
        while known != self.kept:  # What the formulas turn out to read must be part of the state.
            known = set(self.kept)
            with progress_bar(min(game.rounds, LONGEST), target.progress, "Solving the game tree") as advance:
                self.layers = []
                for layer in self._grow(sorted(known)):
                    self.layers.append(layer)
                    advance(1)
        exact.require_no_global_draws(generators)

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
        nodes, rounds, width = np.zeros((1, 0, 2), np.uint16), self.target.match.game.rounds, 0
        for round in range(1, min(rounds, LONGEST) + 1):
            if len(nodes) * len(steps) > min(self.most_edges, MOST_BYTES // (1 + width)):
                return
            paths = np.hstack([nodes.repeat(len(steps), axis=0), np.tile(steps, (len(nodes), 1))[:, None]])
            size = CHUNK if self.target.match.master.batch else CHUNK // LIFTED_COST
            ends = [self._play(part, kept) for part in np.array_split(paths, -(-len(paths) // size))]
            laws = np.concatenate([end.law for end in ends]).reshape(len(nodes), len(steps), -1)
            if (abs(laws - laws[:, :1]) > 1e-9 * laws).any():  # The copies of a node differ only in their seeds.
                raise NotExact("the master's weights depend on random numbers of its own")
            possible = np.flatnonzero(np.tile(laws[:, 0] > 0, len(self.moves)))
            readings = [end.reading for end in ends if end.reading]
            reading = Reading(*map(np.concatenate, zip(*readings, strict=True))) if readings else None
            probes = self._played_alone(paths, possible, laws[:, 0], reading, kept)
            firsts = kinds = np.arange(len(possible))
            if (states := _states(ends, probes)) is not None:
                (firsts, kinds), width = distinct_rows(states[possible]), states.shape[1]
            after = np.full(len(paths), -1)
            after[possible] = kinds if round < rounds else possible
            yield Layer(laws[:, 0].copy(), after.reshape(len(nodes), len(self.moves), -1), reading, nodes)
            nodes = paths[possible[firsts]]

    def _play(self, paths: Array, kept: list[str]) -> Ends:
        ends = play_paths(self.target, self.bound, Scripted(self.moves, paths[:, :, 0]), paths[:, :, 1], kept)
        self.kept |= ends.read & {"law", "actual"}
        return ends

    def _played_alone(
        self, paths: Array, edges: Array, law: Array, reading: Reading | None, kept: list[str]
    ) -> list[Ends]:
        """A few edges, each in a block of its own. They must come out as they did among the others."""
        rows = np.random.default_rng(0).choice(edges, min(PROBES, len(edges)), replace=False)
        probes = [self._play(paths[[row]], kept) for row in rows]
        for row, probe in zip(rows, probes, strict=True):
            pairs = [(probe.law, law[row * len(law) // len(paths)])]
            pairs += [(probe.reading.margin, reading.margin[row])] if probe.reading and reading else []
            if not all(np.allclose(alone, together, rtol=1e-9, atol=1e-12) for alone, together in pairs):
                raise NotExact("the master or the bound mixes the replicas: one alone comes out otherwise")
        return probes


def _states(ends: list[Ends], probes: list[Ends]) -> Array | None:
    """None unless each replica's state is known to lie in its own rows."""
    states = [end.state for end in (*ends, *probes) if end.state]
    if len(states) < len(ends) + len(probes) or any(each.layout != states[0].layout for each in states):
        return None
    return np.concatenate([each.rows for each in states[: len(ends)]])
