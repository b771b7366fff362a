"""Sure bounds on the lattice, for a master whose weights depend on the totals s and the round.

    F_0(0) = 0,    F_t(s + x) = max over s and x of  F_(t-1)(s) + w_t(s) . x - (min (s + x) - min s)

is the largest expected regret of any sequence on the grid that reaches a state. A bound whose right side reads only t
and s is broken by such a sequence exactly when F breaks it, so one pass gives its tightness and its shortest
counter-example. The same pass with the bonuses of certificate.py gives an upper end for real losses.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from arena.core.bounds import Bound
from arena.kernels.lattice import push
from arena.kernels.layout import Array
from arena.kernels.scoring import ROUNDING
from arena.memory import require_memory
from arena.progress import progress_bar
from arena.worst_cases import certificate
from arena.worst_cases.allowances import allowed_at, least_allowed, require_on_the_regret
from arena.worst_cases.attacks import Attack
from arena.worst_cases.bracket import Bracket, Breach, Proved, Reached
from arena.worst_cases.play import ratios
from arena.worst_cases.spaces import totals
from arena.worst_cases.spaces.lattice import SYMMETRIES, Lattice, has_few_moves
from arena.worst_cases.target import Target, Unsolved

MOST_STEPS = 1_400_000_000  # States times moves, summed over the rounds, which is what the time grows with.
MOST_STEPS_UNBATCHED = 4_000_000  # For a master with batch = False, which is asked one state at a time.
REFINING_STEPS = 2 * 10**8  # Of a grid that is finer than was asked for.
REFINING_SLOPES = 10**7  # Of the certificate on such a grid.
MOST_SLOPES = 6 * 10**7  # Of the certificate on 0/1 losses.
FINEST = 64  # Levels.
NARROW = 1e-3  # The relative width of a bracket that is refined no further.

Place = tuple[int, int]
"""A round, and a state after it."""


def narrow(target: Target, brackets: Sequence[Bracket]) -> None:
    """Solve the sure bounds on finer and finer grids. Those that fit the same symmetries share each pass."""
    groups = defaultdict[tuple[str, ...], list[Allowance]](list)
    for bracket in brackets:
        if bracket.bound.kind == "sure":
            with bracket.noting_why_not():
                totals.require_totals(target)
                allowance = Allowance(bracket)
                groups[allowance.symmetries].append(allowance)
    for wanted, group in groups.items():
        try:
            _refine(target, wanted, group)
        except Unsolved as why:  # What was found on a coarser grid rests on the same facts.
            for bracket in (allowance.bracket for allowance in group):
                bracket.reached, bracket.proved, bracket.regrets, bracket.why_uncertified = [], [], {}, None
                bracket.why_unsolved.append(str(why))


class Allowance:
    """A bracket's bound as the lattice sees it. A premise that the lattice cannot read is left out."""

    def __init__(self, bracket: Bracket) -> None:
        require_on_the_regret(bracket.bound)
        self.bracket, self.bound, self.game = bracket, bracket.bound, bracket.target.game
        first, start = self.bound.rounds_judged(self.game.rounds)[0], np.zeros((1, self.game.experts))
        try:
            allowed_at(self.bound, self.game, first, start)
        except Unsolved as why:
            self.bound = attrs.evolve(self.bound, premise=None)
            allowed_at(self.bound, self.game, first, start)
            bracket.why_unsolved.append(str(why))
        self.by_round = self._by_round(self.bound)
        """What it allows in each round, unless that depends on the totals."""

    def _by_round(self, bound: Bound) -> dict[int, Array] | None:
        try:
            return {round: allowed_at(bound, self.game, round, None) for round in bound.rounds_judged(self.game.rounds)}
        except Unsolved:
            return None

    @property
    def symmetries(self) -> tuple[str, ...]:
        if self.by_round is None:
            return ()
        return ("shift",) if any(allowed.size > 1 for allowed in self.by_round.values()) else SYMMETRIES


class Tracker:
    """How near one end of the regret comes to one bound during a pass."""

    def __init__(self, allowance: Allowance, lattice: Lattice, is_upper: bool) -> None:
        self.allowance, self.lattice, self.is_upper = allowance, lattice, is_upper
        self.curve = np.full(lattice.game.rounds, -np.inf)
        self.tightness, self.regret = -np.inf, 0.0
        """The largest tightness, and the regret that has it."""
        self.tightest: Place | None = None
        self.broken: Place | None = None
        self.why_not: str | None = None

    def judge(self, round: int, regrets: Array, worst: int) -> None:
        """Compare the regrets after this round with the bound. `worst` is the state with the largest."""
        bound, by_round = self.allowance.bound, self.allowance.by_round
        if self.why_not or not (bound.is_anytime or round == self.lattice.game.rounds):
            return
        is_one_number = by_round is not None and by_round[round].size == 1
        try:
            for chunk in [slice(worst, worst + 1)] if is_one_number else self.lattice.chunks(round):
                self._compare(round, chunk, regrets[chunk], self._allowed(round, chunk))
        except Unsolved as why:
            self.why_not = str(why)

    def _allowed(self, round: int, chunk: slice) -> Array:
        allowance, lattice = self.allowance, self.lattice
        if allowance.by_round is not None:
            return allowance.by_round[round]
        if self.is_upper:  # The real totals may lie in any cell that touches the state.
            return least_allowed(allowance.bound, lattice.game, round, lattice.totals(chunk), 1 / lattice.levels)
        return allowed_at(allowance.bound, lattice.game, round, lattice.totals(chunk))

    def _compare(self, round: int, chunk: slice, regrets: Array, allowed: Array) -> None:
        observed = regrets[:, None]
        if allowed.shape[1] > 1:
            steps = self.lattice.states[chunk]
            observed = observed - (steps - steps.min(axis=1, keepdims=True)) / self.lattice.levels
        observed = np.minimum(observed, round)  # The bonuses of steep weights add up to more than any regret.
        excess = observed - allowed - ROUNDING * round
        tightness, excess = ratios(observed, allowed, excess > 0), excess.max(axis=1)
        tightest = int(tightness.argmax())
        self.curve[round - 1] = max(self.curve[round - 1], tightness[tightest])
        if tightness[tightest] > self.tightness or self.tightest is None:
            self.tightness, self.regret = float(tightness[tightest]), regrets[tightest]
            self.tightest = round, chunk.start + tightest
        if self.broken is None and excess.max() > 0:
            self.broken = round, chunk.start + int(excess.argmax())

    def proof(self) -> Proved:
        """Return what the pass proves."""
        rounds = self.lattice.game.rounds
        if self.broken is not None:
            rounds = self.broken[0] - 1 if self.allowance.bound.is_anytime else 0
        if not self.is_upper:
            return Proved(self.lattice.levels, rounds, self.tightness, self.curve)
        # A negative regret over the least allowance is no upper end of the ratio.
        return Proved(None, rounds, max(0.0, self.tightness), self.curve.clip(min=0))


def _refine(target: Target, wanted: tuple[str, ...], group: list[Allowance]) -> None:
    game, levels = target.game, target.first_grid
    most = MOST_STEPS if target.match.master.batch else MOST_STEPS_UNBATCHED
    _require_fit(Lattice(game, levels, wanted), most)  # Refuse a size past the limit before any test.
    symmetries = totals.symmetries_of(target, levels, wanted)
    _require_fit(Lattice(game, levels, symmetries), most)
    brackets = [allowance.bracket for allowance in group]

    def is_affordable(levels: int) -> bool:
        if not has_few_moves(game.experts, levels):
            return False
        lattice, is_certified = Lattice(game, levels, symmetries), any(each.proofs for each in brackets)
        has_few_slopes = not is_certified or certificate.work(lattice) <= target.effort * REFINING_SLOPES
        return has_few_slopes and lattice.fits(target.effort * REFINING_STEPS * most / MOST_STEPS)

    while True:
        Sweep(target, Lattice(game, levels, symmetries), group).report()
        finest = target.finest_grid(is_affordable, FINEST)
        if levels >= finest or all(each.is_decided or each.is_within(NARROW) for each in brackets):
            return
        levels = min(4 * levels, finest)


def _require_fit(lattice: Lattice, most_steps: int) -> None:
    if not lattice.fits(most_steps):
        raise Unsolved(f"the loss totals have too many states (the limit is {most_steps:,} steps{_advice(lattice)})")


def _advice(lattice: Lattice) -> str:
    return "" if lattice.sorts else "; declared symmetries make the states fewer"


class Sweep:
    """One pass over the lattice, for the lower end and, if real losses are asked about, for the upper end."""

    def __init__(self, target: Target, lattice: Lattice, group: list[Allowance]) -> None:
        self.target, self.lattice, self.group = target, lattice, group
        self.why_uncertified: str | None = None
        ends = ["lower", "upper"] if target.levels is None else ["lower"]
        if target.levels is None and certificate.work(lattice) > MOST_SLOPES:
            self.why_uncertified, ends = f"the game is too large for a certificate{_advice(lattice)}", ["lower"]
        self.trackers = {end: [Tracker(each, lattice, end == "upper") for each in group] for end in ends}
        self.peaks = {end: np.zeros(lattice.game.rounds) for end in ends}
        self.last_moves: list[Array] = []
        """For each round, the move by which each state is best reached."""
        rounds, self.kind = lattice.game.rounds, np.min_scalar_type(len(lattice.all_moves) - 1)
        kept = self.kind.itemsize * (lattice.visits + lattice.size(rounds))
        require_memory(lattice.memory + kept + 40 * lattice.size(rounds), "Use fewer rounds, or --search.")
        lattice.explore()
        regrets = {end: np.zeros(1) for end in ends}
        with progress_bar(lattice.visits, target.progress, f"Solving in steps of 1/{lattice.levels}") as advance:
            for round in range(1, rounds + 1):
                regrets = self._after(round, regrets)
                advance(lattice.size(round - 1))

    def _after(self, round: int, regrets: dict[str, Array]) -> dict[str, Array]:
        """Return the largest regrets after this round, given those before it."""
        lattice, bonuses = self.lattice, {"lower": np.zeros(len(regrets["lower"]))}
        if "upper" in regrets:
            try:
                bonuses["upper"], whatever_the_move = certificate.bonuses(self.target, lattice, round)
                regrets["upper"] += whatever_the_move
            except Unsolved as why:
                self.why_uncertified = str(why)
                del regrets["upper"], self.trackers["upper"], self.peaks["upper"]
        later = {end: np.full(lattice.size(round), -np.inf) for end in regrets}
        moves = {end: np.zeros(lattice.size(round), self.kind) for end in regrets}
        for chunk in lattice.chunks(round - 1):
            weights = totals.weights_at(self.target.match, round, lattice.totals(chunk))
            transitions = lattice.transitions(chunk)
            for end, before in regrets.items():
                bonus = bonuses[end][chunk]
                push(before[chunk], weights, bonus, transitions, lattice.moves, lattice.levels, later[end], moves[end])
        self.last_moves.append(moves["lower"])
        for end, values in later.items():
            worst = int(values.argmax())
            self.peaks[end][round - 1] = min(values[worst], round)
            for tracker in self.trackers[end]:
                tracker.judge(round, values, worst)
        return later

    def losses_to(self, places: Sequence[Place]) -> list[Array]:
        """Return the worst sequence that leads to each place."""
        lattice, lengths = self.lattice, np.array([round for round, _ in places])
        steps = lattice.states[[state for _, state in places]].astype(int)
        moves = np.zeros((len(places), lengths.max(), lattice.game.experts), int)
        for round in reversed(range(lengths.max())):
            rows = np.flatnonzero(lengths > round)
            states, order = lattice.locate(steps[rows])
            moves[rows[:, None], round, order] = lattice.all_moves[self.last_moves[round][states]]
            steps -= moves[:, round]
        return [losses[:length] / lattice.levels for losses, length in zip(moves, lengths, strict=True)]

    def report(self) -> None:
        """Play the worst sequences for real, and then add both ends to the brackets."""
        rounds, trackers = self.lattice.game.rounds, self.trackers["lower"]
        places = list({place for each in trackers for place in (each.tightest, each.broken) if place})
        sequences = dict(zip(places, self.losses_to(places), strict=True)) if places else {}
        played = dict(zip(places, totals.regrets_in_play(self.target, list(sequences.values())), strict=True))
        for each in trackers:
            bracket = each.allowance.bracket
            if each.why_not or each.tightest is None:
                bracket.why_unsolved.append(str(each.why_not))
                continue
            if abs(played[each.tightest] - each.regret) > ROUNDING * rounds:
                raise Unsolved("real play of the solved sequence gives another regret, so a declaration is false")
            attack = Attack.of_losses(sequences[each.tightest], rounds)
            if each.allowance.bound is bracket.bound:
                breach = None if each.broken is None else Breach(sequences[each.broken], self.lattice.levels)
                found: dict[str, Any] = {"levels": self.lattice.levels, "breach": breach, "curve": each.curve}
                bracket.reach(Reached(attack, each.tightness, breach is not None, float(each.regret), **found))
            else:  # Whether the sequence meets the premise is left to the search.
                self.target.sequences.append(attack.rows[:, :-1])
            bracket.proved.append(each.proof())
            bracket.why_uncertified, bracket.regrets = self.why_uncertified, bracket.regrets | self.peaks
        for each in self.trackers.get("upper", ()):
            if each.why_not:
                each.allowance.bracket.why_uncertified = each.why_not
            else:
                each.allowance.bracket.proved.append(each.proof())
