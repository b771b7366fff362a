"""Sure bounds on the lattice, for a master whose weights depend on the totals s and the round.

    F_0(0) = 0,    F_t(s + x) = max over s and x of  F_(t-1)(s) + w_t(s) . x - (min (s + x) - min s)

is the largest expected regret of any sequence that reaches a state. A bound whose right side reads only t and s is
broken by some sequence exactly when F breaks it, so one pass gives its tightness and its shortest counter-example.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from arena.core.bounds import Bound
from arena.kernels.lattice import push
from arena.kernels.layout import Array
from arena.kernels.scoring import ROUNDING
from arena.memory import require_memory
from arena.progress import progress_bar
from arena.worst_cases import exact
from arena.worst_cases.batch import ratios, regret_on
from arena.worst_cases.lattice import Lattice, allowed_at, require_on_the_regret
from arena.worst_cases.solutions import Solved
from arena.worst_cases.target import NotExact, Target, Unsolved


class BoundTracker:
    """How near one bound has come to failing during the pass. A place is a round and a state."""

    def __init__(self, bound: Bound, lattice: Lattice) -> None:
        self.bound, self.lattice, self.curve = bound, lattice, np.full(lattice.game.rounds, -np.inf)
        self.tightest: tuple[int, int] | None = None
        self.broken: tuple[int, int] | None = None
        self.unsolved: Unsolved | None = None
        self.tightness = -np.inf
        self.regret = 0.0
        """The regret at the tightest place."""

    def judge(self, round: int, chunk: slice, regrets: Array) -> None:
        lattice = self.lattice
        if self.unsolved or not (self.bound.is_anytime or round == lattice.game.rounds):
            return
        totals = None if lattice.shifts or lattice.sorts else lattice.totals(chunk)
        try:
            allowed = allowed_at(self.bound, lattice.game, round, totals)
        except NotExact as why:
            self.unsolved = Unsolved([str(why)])
            return
        observed = regrets[:, None]
        if allowed.shape[1] > 1:
            steps = lattice.states[chunk]
            observed = observed - (steps - steps.min(axis=1, keepdims=True)) / lattice.levels
        excess = observed - allowed - ROUNDING * round
        tightness, excess = ratios(observed, allowed, excess > 0), excess.max(axis=1)
        self.curve[round - 1] = max(self.curve[round - 1], tightness.max())
        if tightness.max() > self.tightness:
            self.tightness, self.tightest = tightness.max(), (round, chunk.start + int(tightness.argmax()))
            self.regret = regrets[tightness.argmax()]
        if self.broken is None and excess.max() > 0:
            self.broken = round, chunk.start + int(excess.argmax())


def solve(target: Target, bounds: Sequence[Bound]) -> list[Solved | Unsolved]:
    """Return each bound's answer, or why it has none. Bounds that fit the same lattice share a pass."""
    answers: dict[int, Solved | Unsolved] = {}
    lattices: dict[tuple[bool, bool], Lattice] = {}
    trackers = defaultdict[Lattice, dict[int, BoundTracker]](dict)
    for number, bound in enumerate(bounds):
        try:
            exact.require_exact(target)
            lattice = exact.lattice_for(target, _symmetries_of(bound, target))
            lattice = lattices.setdefault((lattice.shifts, lattice.sorts), lattice)
            trackers[lattice][number] = BoundTracker(bound, lattice)
        except NotExact as why:
            answers[number] = Unsolved([str(why)])
    for lattice, group in trackers.items():
        try:
            answers |= zip(group, _answers(target, lattice, list(group.values())), strict=True)
        except NotExact as why:
            answers |= dict.fromkeys(group, Unsolved([str(why)]))
    return [answers[number] for number in range(len(bounds))]


def _symmetries_of(bound: Bound, target: Target) -> tuple[str, ...]:
    require_on_the_regret(bound)
    game = target.match.game
    rounds = bound.rounds_judged(game.rounds)
    try:
        sizes = [allowed_at(bound, game, round, None).size for round in rounds]
    except NotExact:
        allowed_at(bound, game, rounds[0], np.zeros((1, game.experts)))  # No pass for a formula that needs yet more.
        return ()
    return ("shift",) if any(size > 1 for size in sizes) else exact.SYMMETRIES


def _answers(target: Target, lattice: Lattice, trackers: list[BoundTracker]) -> list[Solved | Unsolved]:
    last_moves = _sweep(target, lattice, trackers)

    def losses_to(place: tuple[int, int] | None) -> Array | None:
        if place is None:
            return None
        totals, moves = lattice.states[place[1]].astype(int), np.zeros((place[0], lattice.game.experts), int)
        for round in reversed(range(place[0])):
            (state,), (order,) = lattice.locate(totals[None])
            moves[round, order] = lattice.all_moves[last_moves[round][state]]
            totals -= moves[round]
        return moves / lattice.levels

    rounds, answers, sequences = lattice.game.rounds, list[Solved | Unsolved](), []
    for each in trackers:
        witness, breach = losses_to(each.tightest), losses_to(each.broken)
        if witness is not None and abs(regret_on(target, witness) - each.regret) > ROUNDING * rounds:
            raise NotExact("real play of the solved sequence gives another regret, so a declared symmetry is false")
        answers.append(each.unsolved or Solved(rounds, each.curve, witness, breach))
        sequences += [np.pad(x, ((0, rounds - len(x)), (0, 0))) for x in (witness, breach) if x is not None]
    if sequences:
        exact.compare_with_play(target.match, np.array(sequences), lattice.levels)
    return answers


def _sweep(target: Target, lattice: Lattice, trackers: list[BoundTracker]) -> list[Array]:
    """Make the pass. Return, for each round, the move by which each state is best reached."""
    rounds, kind = lattice.game.rounds, np.min_scalar_type(len(lattice.all_moves) - 1)
    kept = kind.itemsize * sum(map(lattice.size, range(rounds + 1)))
    require_memory(lattice.memory + kept + 16 * lattice.size(rounds), "Use fewer rounds, or --search.")
    regrets, last_moves = np.zeros(1), []
    with progress_bar(lattice.steps, target.progress, "Solving") as advance:
        for round in range(1, rounds + 1):
            later, moves = np.full(lattice.size(round), -np.inf), np.zeros(lattice.size(round), kind)
            for chunk in lattice.chunks(round - 1):
                weights = exact.weights_at(target.match, round, lattice.totals(chunk))
                push(regrets[chunk], weights, lattice.step(chunk), lattice.moves, lattice.levels, later, moves)
                advance(len(weights) * len(lattice.moves))
            regrets = later
            last_moves.append(moves)
            for tracker in trackers:
                for chunk in lattice.chunks(round):
                    tracker.judge(round, chunk, regrets[chunk])
    return last_moves
