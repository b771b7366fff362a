"""The game tree of any master whose only chance is its draw, under any feedback and for any bound.

A node is a state of the master and of the score, and equal states are merged. From each, the adversary picks a move
and the master draws a branch. A sure bound must hold on every edge. For a mean or a tail,

    V_T = the payoff,    V_(t-1)(node) = max over moves x of  sum_i w(node)_i V_t(the node after x and i)

A path gives the moves and the master's draws. It is played from the first round, by the game's own protocol and
scorecard, so no state is ever cut or copied.
"""

import math
import pickle
from collections.abc import Collection, Iterator
from contextlib import closing
from typing import Any, NamedTuple, cast

import attrs
import numpy as np
import xxhash

from arena.core.bounds import Bound
from arena.core.component import Component
from arena.core.declarations import arena_draws
from arena.core.game import Game
from arena.core.lifting import lift
from arena.core.messages import Decision, Turn, View
from arena.core.players import Adversary, Master
from arena.core.rng import Watch
from arena.kernels.layout import Array
from arena.progress import progress_bar
from arena.rules import solo
from arena.rules.plain_loop import rounds_of
from arena.rules.seating import Seating
from arena.scoring.scorecard import FORMS, Scorecard, metric_of
from arena.worst_cases import exact
from arena.worst_cases.batch import Reading, read
from arena.worst_cases.lattice import every_move
from arena.worst_cases.target import NotExact, Target

MOST_EDGES = 2 * 10**6
"""In one round."""
GLANCE = 40_000
"""The most edges in a round of a tree that will not reach the end of the game."""
LONGEST = 16
"""Rounds. Each path is played from the first round, so the work grows with their square."""
CHUNK = 2**13
"""Paths that are played as one block."""
MOST_BYTES = 3 * 10**8
"""Of the states in one round."""


class Fingerprint(NamedTuple):
    """A block's state, in a form in which its replicas can be compared."""

    rows: Array
    """Bytes for each replica."""
    layout: list[Any]
    """All the rest. Rows tell the whole story only if this is the same for blocks of any size and content."""


class States(NamedTuple):
    """A block's fingerprint, with each distinct row kept once."""

    distinct: Array
    kinds: Array
    """For each replica, its row of `distinct`."""
    layout: list[Any]

    @classmethod
    def of(cls, block: Fingerprint) -> "States":
        firsts, kinds = distinct_rows(block.rows)
        return cls(block.rows[firsts], kinds, block.layout)


def numbered(blocks: list[States]) -> Array:
    """Return a number for each replica of all the blocks, which is the same for equal states."""
    numbers = distinct_rows(np.concatenate([block.distinct for block in blocks]))[1]
    starts = np.cumsum([0, *(len(block.distinct) for block in blocks)])
    return np.concatenate([numbers[start + block.kinds] for start, block in zip(starts, blocks, strict=False)])


class Illegible(Exception):
    """The state holds something that may hide a difference between replicas."""


def fingerprint(state: Any, replicas: int) -> Fingerprint | None:
    """Return the state's fingerprint, or None if it is `Illegible`."""
    columns, layout = [np.zeros((replicas, 1), np.uint8)], list[Any]()

    def read(part: Any) -> None:
        if isinstance(part, np.ndarray) and part.dtype.hasobject and part.shape == (replicas,):
            read(np.array([np.frombuffer(_digest(row), np.uint8) for row in part]))
        elif type(part) is np.ndarray and not part.dtype.hasobject:
            by_replica = part.shape[:1] == (replicas,)
            layout.append((part.dtype, part.shape[1:]) if by_replica else (part.shape, part.tobytes()))
            if by_replica and part.size:
                columns.append(np.ascontiguousarray(part.reshape(replicas, -1)).view(np.uint8))
        elif part is None or isinstance(part, int | float | str | np.generic | Game | Component):
            layout.append(id(part) if isinstance(part, Game | Component) else part)
        else:
            parts = _parts(part)
            layout.append(list(parts))
            for each in parts.values():
                read(each)

    try:
        read(state)
    except Illegible:
        return None
    return Fingerprint(np.hstack(columns), layout)


def _parts(whole: Any) -> dict[Any, Any]:
    if type(whole) is dict:
        return whole
    if isinstance(whole, tuple) or type(whole) is list:
        return dict(enumerate(whole))
    if attrs.has(type(whole)) and not hasattr(whole, "__dict__"):
        return attrs.asdict(whole, recurse=False)
    raise Illegible


def _digest(state: Any) -> bytes:
    try:
        return xxhash.xxh3_128_digest(pickle.dumps(state))
    except Exception:
        raise Illegible from None


def distinct_rows(rows: Array) -> tuple[Array, Array]:
    """Return the first row of each kind, and each row's kind."""
    rows = np.ascontiguousarray(rows)
    _, firsts, kinds = np.unique(rows.view(f"V{rows[0].nbytes}").ravel(), return_index=True, return_inverse=True)
    return firsts, kinds


class Ends(NamedTuple):
    """What is known of each path after its last round."""

    law: Array
    """The probability of each branch in that round."""
    reading: Reading | None
    states: States | None
    read: set[str]
    """What of the tally the bound has looked at."""


@attrs.frozen(eq=False)
class Scripted(Adversary):
    moves: Array
    paths: Array

    def move(self, state: None, view: View) -> Array:
        return self.moves[self.paths[:, min(view.round, self.paths.shape[1]) - 1]]


class Steered:
    """Stands in for the master, and makes its draws come out as they are told to, wherever they can."""

    batch = True

    def __init__(self, master: Master, draws: Array) -> None:
        self._master, self._draws = master, draws
        self.state_after: Fingerprint | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(lift(self._master) if name in ("init", "update", "close") else self._master, name)

    def decide(self, state: Any, turn: Turn) -> Decision:
        is_past = turn.round > self._draws.shape[1]
        if is_past:
            self.state_after = fingerprint(state, len(self._draws))
        if self._master.randomised and not arena_draws(self._master):  # These numbers are for its own draw.
            turn = turn._replace(rng=turn.rng.tapped_by(None))
        decision = solo.decide(self._master, state, turn)
        if is_past or not self._master.randomised:
            return decision
        told, weights = self._draws[:, turn.round - 1].astype(int), cast(Array, decision.weights)
        is_possible = weights[np.arange(len(told)), told] > 0
        return decision._replace(choice=np.where(is_possible, told, cast(Array, decision.choice)))


def play_paths(target: Target, bound: Bound, adversary: Scripted, draws: Array, kept: Collection[str]) -> Ends:
    """Play the paths as one block. `kept` says which of the master's totals, "law" and "actual", are state."""
    match, (count, depth) = attrs.evolve(target.match, metrics=()), draws.shape
    master, steered, chance = match.master, Steered(match.master, draws), Watch()
    seating = Seating(attrs.evolve(match, master=cast(Master, steered), adversary=adversary), range(count))
    seating.taps |= {stream: chance for stream in seating.keys if stream != "master"}
    card, state = Scorecard(match, [bound], range(count)), None
    (checker,), form = card.checkers, FORMS[bound.kind != "sure"]
    with closing(cast(Any, rounds_of(seating))) as rounds:
        for _ in range(depth):
            played = next(rounds)
            card.add(played)
        law = np.array(played.decision.weights) if master.randomised else np.ones((count, 1))
        reading = read(card, checker) if checker.is_due(card.totals) and not checker.is_broken else None
        if depth < match.game.rounds:
            totals = card.totals
            measured = [each.states.get(form, each.states.get("actual")) for each in card.measurements.values()]
            sums = {"law": (totals.expected, totals.variance), "actual": totals.actual}
            score = fingerprint([totals.experts, [sums[name] for name in kept], measured, checker.formulas.memo], count)
            next(rounds)
            own = steered.state_after
            if score and own:
                state = States.of(Fingerprint(np.hstack([score.rows, own.rows]), score.layout + own.layout))
    if chance.took_numbers:
        raise NotExact("the game has random numbers of its own")
    if seating.watch.took_numbers:
        raise NotExact("the master takes random numbers of its own, so its expected loss l is random")
    if checker.is_broken or (reading and np.isnan(reading.margin).any()):
        raise NotExact(checker.reason or f"it is not a number in round {depth}")
    return Ends(law, reading, state, checker.formulas.read)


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
    """The game tree for one bound, with as many layers as fit the limits."""

    def __init__(self, target: Target, bound: Bound) -> None:
        if reason := exact.why_no_method(target):
            raise NotExact(reason)
        if target.facts.marginal:
            raise NotExact("the master's weights are not its law given its past choices")
        self.target, self.bound, self.moves = target, bound, every_move(target) / target.solver_levels
        master, game, metric = target.match.master, target.match.game, metric_of(bound)
        self.branches = game.experts if master.randomised else 1
        self.kept = {"law" if bound.kind == "sure" else "actual"}
        if metric is not None and not metric.has_two_forms:
            self.kept.add("law")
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
        """Return the tree of the whole game, or raise NotExact."""
        rounds = target.match.game.rounds
        if rounds <= LONGEST:
            tree = cls(target, bound)
            if len(tree.layers) == rounds:
                return tree
        raise NotExact(exact.why_no_method(target) or "the game tree is too large")

    def path(self, round: int, edge: int) -> tuple[Array, Array]:
        """Return the losses and the draws that lead along an edge of this round."""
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
            blocks = np.array_split(paths, math.ceil(edges * self.target.slowdown / CHUNK))
            ends = [self._play(block, kept) for block in blocks]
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
        rounds, log_last = self.target.match.game.rounds, math.log(edges * self.target.slowdown)
        if edges * self.target.slowdown <= GLANCE:
            return True
        if self.target.asked_levels is None and edges > edges_before > 0:
            power = math.log(edges / edges_before) / math.log(round / (round - 1))
            log_last += power * math.log(rounds / round)
        return rounds <= LONGEST and log_last <= math.log(MOST_EDGES)

    def _play(self, paths: Array, kept: list[str]) -> Ends:
        ends = play_paths(self.target, self.bound, Scripted(self.moves, paths[:, :, 0]), paths[:, :, 1], kept)
        self.kept |= ends.read & {"law", "actual"}
        return ends


def _comparable_states(ends: list[Ends], alone: Ends) -> list[States]:
    """Return the states of each block of paths; none unless each replica's state lies in its own rows.

    That is so if a block of one path has the same layout as the others.
    """
    states = [end.states for end in (*ends, alone) if end.states]
    if len(states) < len(ends) + 1 or any(each.layout != states[0].layout for each in states):
        return []
    return states[: len(ends)]
