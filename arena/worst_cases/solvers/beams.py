"""Sequences that hurt a learner with a state, from beams that carry its states forwards. They seed the search.

The regret against expert 0 is a sum over the rounds. So each round extends the kept states by every move, and keeps
the best. A plain beam keeps those with the most regret. That is often poor, since the worst sequences first give regret
away, so a cell beam keeps the best state in each cell of behaviour: the weights, and their answer to one more loss.
With gap cells, states compete only if their totals have the same gaps.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

import numpy as np

from arena.kernels.layout import Array
from arena.progress import progress_bar
from arena.worst_cases.bracket import Bracket
from arena.worst_cases.spaces.lattice import every_move
from arena.worst_cases.spaces.states import States, Stepper
from arena.worst_cases.target import Target, Unsolved

WIDTH = 1000  # The most states that a beam keeps.
NARROWEST = 30  # A beam that could keep fewer is not worth running.
MOST_STEPS = 3 * 10**6  # States times moves times rounds, of one beam.
FIRST_CELL = 1e-3  # The width of a cell, which then follows the number of states.
WIDEST_CELL = 50.0  # At this width, behaviour no longer tells states apart.
TINY_WEIGHT = 1e-12  # Smaller weights behave alike.
Cells = Literal["none", "behaviour", "gaps"]


def narrow(target: Target, brackets: Sequence[Bracket]) -> None:
    """Run the beams, if the worst regret is an open question and chance has no say in it."""
    is_wanted = any(
        each.claim is None and each.bound.metric == "regret" and each.bound.kind != "tail" and each.grid is None
        for each in brackets
    )
    if not is_wanted or target.repeats > 1 or not target.may_solve or target.game.rounds < 3:
        return
    with suppress(Unsolved):
        moves = every_move(target.game.experts, 1)
        moves = moves[moves.min(axis=1) == 0]
        steps = target.effort * MOST_STEPS / target.slowdown
        width = int(min(WIDTH * target.effort, steps / (len(moves) * target.game.rounds)))
        if width >= NARROWEST:
            kinds: tuple[Cells, ...] = ("none", "behaviour", "gaps")
            target.sequences.extend(Beam(target, moves, width, cells).best() for cells in kinds)


class Beam:
    """The states that are kept after each round, each with its regret against expert 0."""

    def __init__(self, target: Target, moves: Array, width: int, cells: Cells) -> None:
        self.target, self.moves, self.width, self.cells = target, moves, width, cells
        self.stepper, self.cell = Stepper(target), FIRST_CELL
        self.mixer = np.random.default_rng(0).integers(1, 2**62, 2 * target.game.experts + 1)
        """Turns a row of whole numbers into one. A rare collision only loses a state."""

    def best(self) -> Array:
        """Return the sequence with the largest regret that the beam finds."""
        moves, rounds = self.moves, self.target.game.rounds
        states, law = self.stepper.start()
        regrets, gaps, history = np.zeros(1), np.zeros_like(moves[:1]), []
        with progress_bar(rounds, self.target.progress, "Following a beam") as advance:
            for round in range(1, rounds + 1):
                parents, played = np.divmod(np.arange(len(regrets) * len(moves)), len(moves))
                regrets = (regrets[:, None] + law @ moves.T - moves[:, 0]).ravel()
                gaps = gaps[parents] + moves[played] - moves[played, :1]
                kept = np.argsort(-regrets, kind="stable")
                if round < rounds:
                    states, law = self.stepper.after(states, parents, round, moves[played])
                    has_cells = self.cells != "none" and round + 1 < rounds
                    kept = self._best_of_cells(states, law, gaps, kept, round) if has_cells else kept[: self.width]
                    states, law, regrets, gaps = states.taken(kept), law[kept], regrets[kept], gaps[kept]
                history.append((parents[kept], played[kept]))
                advance(1)
        row, path = 0, []
        for parents, played in reversed(history):
            path.append(moves[played[row]])
            row = parents[row]
        return np.array(path[::-1], float)

    def _best_of_cells(self, states: States, law: Array, gaps: Array, ranking: Array, round: int) -> Array:
        """Return the first of the ranking in each cell, with cells as fine as the width allows."""
        experts = law.shape[1]
        probe = np.arange(experts) == law.argmax(axis=1)[:, None]
        _, answer = self.stepper.after(states, np.arange(len(law)), round + 1, probe)
        now, then = (np.log(each.T + TINY_WEIGHT, order="C") for each in (law, answer))
        marks = np.vstack([np.arcsinh(now - now.mean(axis=0)), np.log(1e-3 + abs(then - now).sum(axis=0))])[:, ranking]
        apart = (gaps @ self.mixer[experts + 1 :])[ranking] if self.cells == "gaps" else 0
        self.cell /= 1.1
        while True:
            cells = apart + self.mixer[: experts + 1] @ np.rint(marks / self.cell).astype(np.int64)
            firsts = np.unique(cells, return_index=True)[1]
            if len(firsts) <= self.width or self.cell >= WIDEST_CELL:
                return ranking[np.sort(firsts)[: 8 * self.width]]
            self.cell *= 1.15
