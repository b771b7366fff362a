"""Verdicts on sure bounds, with short counter-examples, and the worst fixed sequence: solved or else searched."""

from collections.abc import Iterator
from contextlib import suppress

import attrs
import numpy as np

from arena.core.bounds import Bound
from arena.kernels.layout import Array
from arena.kernels.scoring import ROUNDING
from arena.progress import progress_bar
from arena.scenario.compatibility import refusal
from arena.scoring.facts import why_no_expected_loss
from arena.worst_cases import forward, on_the_tree
from arena.worst_cases.batch import play_candidates, sure_claims
from arena.worst_cases.finding import SURVIVED, VERIFIED, ClaimFinding
from arena.worst_cases.search import Found, effort, search
from arena.worst_cases.solutions import Attack, Solved
from arena.worst_cases.target import Claim, Target, Unsolved, attempt, why_unsolved
from arena.worst_cases.witnesses import CONTRADICTED, FRESH_REPLICAS, Witness, Witnesses

WORST = Claim(-1, "")
"""Stands for the question of how large the regret, or the metric, can be."""


def solve(target: Target, bounds: list[Bound]) -> list[Solved | Unsolved]:
    """Solve each sure bound on the lattice, or else on the game tree."""

    def further(bound: Bound, earlier: Unsolved) -> Solved | Unsolved:
        result = attempt(lambda: on_the_tree.sure(target, bound))
        return Unsolved([*earlier.reasons, *result.reasons]) if isinstance(result, Unsolved) else result

    answers = zip(bounds, forward.solve(target, bounds), strict=True)
    return [further(bound, answer) if isinstance(answer, Unsolved) else answer for bound, answer in answers]


def _why_no_sure_bound(target: Target) -> str:
    if target.metric is not None and target.metric.by_expert:
        return "the metric is a mean over games"
    return why_no_expected_loss(target.facts, "oblivious") or "the metric is measured on the master's draws"


class Sequences:
    """What fixed sequences can do to the target."""

    def __init__(self, target: Target) -> None:
        self.target, self.rounds, bounds = target, target.match.game.rounds, sure_claims(target)
        if target.metric is None or (target.form == "expected" and not target.metric.by_expert):
            bounds[WORST] = target.question(1)
        self.solved: dict[Claim, Solved | Unsolved] = {WORST: Unsolved([_why_no_sure_bound(target)])}
        self.solved |= zip(bounds, solve(target, list(bounds.values())), strict=True)
        worst = self.solved[WORST]
        if isinstance(worst, Solved) and worst.by_luck:
            worst = Unsolved(["the worst fixed sequence depends on a mean over the master's draws"])
        share = 1.0 if isinstance(worst, Unsolved) else 0.3
        with progress_bar(effort(target, share)[1], target.progress, "Searching") as advance:
            self.found = search(target, target.match.seed, share, advance)
        if isinstance(worst, Solved) and self._search_beats(worst):
            worst = CONTRADICTED
            self.solved = dict.fromkeys(self.solved, CONTRADICTED)
        self.why_searched = why_unsolved(worst)
        self.worst = self.found.losses
        """The worst sequence that is known."""
        self.worst_on_the_grid = None
        """The exact largest value on the solvers' grid, if that is known."""
        self.is_beaten = False
        """Whether the search has found worse losses than any on that grid."""
        if isinstance(worst, Solved) and worst.witness is not None:
            self.worst_on_the_grid = float(worst.curve.max())
            self.is_beaten = target.repeats == 1 and self.found.regret > self.worst_on_the_grid + 1e-6
            self.worst = self.found.losses if self.is_beaten else worst.witness

    def _search_beats(self, worst: Solved) -> bool:
        """Whether the search's losses, rounded to the grid, beat the solver's. False if one game cannot tell."""
        losses = self.target.nearest_on_grid(self.found.losses)
        if self.target.repeats > 1 or not np.isfinite(worst.curve.max()):
            return False
        reached = play_candidates(self.target, self.target.match.seed, losses[None]).regret[0]
        return bool(reached > worst.curve.max() + ROUNDING * self.rounds * max(1, abs(reached)))

    def judge(self, claim: Claim, bound: Bound, witnesses: Witnesses) -> ClaimFinding:
        """Return the verdict on a sure bound, and save its witness and any counter-example."""
        if claim not in self.solved:
            return ClaimFinding()
        solved, unknown = self.solved[claim], np.full(self.rounds, -np.inf)
        known = solved if isinstance(solved, Solved) else Solved(0, unknown, None, None)
        example = counter_example(self.target, claim, bound, known, self.found, witnesses)
        if example is None and claim not in self.found.curves:  # Its formulas failed in the search.
            return ClaimFinding()
        if self._contradicts(example, known):
            solved, known = CONTRADICTED, Solved(0, unknown, None, None)
        searched = self.found.curves.get(claim, unknown)
        agrees = (example is None) == (known.breach is None)
        exact = known.rounds == self.rounds and agrees
        is_solvers = exact or known.curve.max() >= searched.max()
        losses = known.witness if is_solvers else self.found.tightest[claim]
        attack = Attack.of_losses(self.worst if losses is None else losses, self.rounds)
        witness = witnesses.save(attack, "witness", f"The losses that come nearest to '{claim.name}'")
        if example is None and witness.violates(claim):
            example, exact = witness, False
        finding = ClaimFinding(VERIFIED if exact else SURVIVED, known.curve.max(), exact, witness=witness)
        if not exact:
            played = (each.verdict(claim).get("tightness") for each in (witness, example) if each)
            finding.tightness = max([known.curve.max(), searched.max(), *(each for each in played if each is not None)])
        finding.searched_tightness, finding.why_searched = searched.max(), why_unsolved(solved)
        if known.rounds and known.breach is None:
            finding.verified_rounds = known.rounds
        if bound.is_anytime:
            finding.curve = dict(enumerate(known.curve if exact else np.maximum(searched, known.curve), 1))
        else:
            finding.curve = self._by_horizon(claim) | {self.rounds: finding.tightness}
        if example is not None:
            finding.round, reason = how_it_fails(claim, example, known)
            finding.shortest = bound.is_anytime and known.breach is not None and len(known.breach) == finding.round
            finding.horizon = self._other_horizon(claim, bound, example, finding)
            finding.refute(example, reason)
        return finding

    def _contradicts(self, example: Witness | None, known: Solved) -> bool:
        """Whether the counter-example is among the sequences for which the solver found none."""
        if example is None or known.breach is not None or example.attack.losses is None:
            return False
        return example.scenario.rounds == known.rounds and self.target.is_on_grid(example.attack.losses)

    def _other_horizon(self, claim: Claim, bound: Bound, example: Witness, finding: ClaimFinding) -> int | None:
        """Return the length of the counter-example's game, if it is shorter and the master or bound may tell."""
        length, played = len(example.attack.rows), example.verdict(claim).get("tightness") or 0
        is_tighter = finding.exact and played > (finding.tightness or 0) + 1e-6
        is_tuned = self.target.match.master.needs_horizon or not bound.is_anytime
        differs = is_tuned or is_tighter or finding.round != length
        return length if length < self.rounds and differs else None

    def _by_horizon(self, claim: Claim) -> dict[int, float | None]:
        def tightness(shorter: Target, bound: Bound) -> float:
            (solved,) = solve(shorter, [bound])
            if isinstance(solved, Solved):
                return float(solved.curve.max())
            found: Found = shorter.once("search", lambda: search(shorter, shorter.match.seed, share=0.15))
            return float(found.curves[claim].max())

        return self.target.at_shorter_horizons(claim, tightness)


def counter_example(
    target: Target, claim: Claim, bound: Bound, known: Solved, found: Found, witnesses: Witnesses
) -> Witness | None:
    """Return a saved run that breaks the claim, as short as can be found, or None."""
    question, rounds = f"A counter-example to '{claim.name}'", target.match.game.rounds
    for losses in _suspects(target, claim, bound, known, found.breaches.get(claim)):
        for replicas in (1, FRESH_REPLICAS):
            if _breaks(attrs.evolve(target, repeats=replicas), claim, losses):
                size = None if replicas == 1 else replicas
                example = witnesses.save(Attack.of_losses(losses), "counter-example", question, size)
                if example.violates(claim):
                    return example
    if known.breach is not None and known.draws is not None:  # The tree has played it, with draws that are rare.
        return witnesses.save(Attack.of_losses(known.breach, rounds), "counter-example", question, FRESH_REPLICAS)
    if claim in found.breaches:  # One game refutes a sure bound, however rare its draws are.
        attack = Attack.of_losses(found.breaches[claim])
        witnesses.save(attack, "counter-example", question, target.repeats, found.breach_seeds[claim])
    return next((each for each in witnesses.saved if each.violates(claim)), None)


def how_it_fails(claim: Claim, example: Witness, known: Solved) -> tuple[int, str]:
    """Return the round in which the counter-example breaks the claim, and the reason."""
    if example.violates(claim) or known.draws is None:
        return example.verdict(claim)["round"], example.verdict(claim)["reason"]
    draws = ", ".join(map(str, known.draws.tolist()))
    return len(known.draws), f"it fails if the master draws {draws}, which the saved games happen not to show"


def _suspects(target: Target, claim: Claim, bound: Bound, known: Solved, searched: Array | None) -> Iterator[Array]:
    """Yield sequences that may break the claim, shortest first. A master tuned to the horizon may need all rounds."""
    breach = searched if known.breach is None else known.breach
    if breach is not None:
        is_shortest = known.breach is not None and bound.is_anytime
        yield breach if is_shortest else shrink(target, claim, breach)
        yield np.pad(breach, ((0, target.match.game.rounds - len(breach)), (0, 0)))


def _breaks(target: Target, claim: Claim, losses: Array) -> bool:
    return _first_breaking(target, claim, [losses], "master") is not None


def _first_breaking(target: Target, claim: Claim, candidates: list[Array], stream: str = "search") -> Array | None:
    with suppress(Exception):  # Nobody asked for a shorter horizon, so a master may refuse it or fail at it.
        if refusal(target.over(len(candidates[0])).match) is None:
            outcome = play_candidates(target, target.match.seed, np.array(candidates[: effort(target)[0]]), stream)
            breaks = outcome.pressure[claim] > 0
            return outcome.losses[int(breaks.argmax())] if breaks.any() else None
    return None


def shrink(target: Target, claim: Claim, losses: Array) -> Array:
    """Return a short, plain sequence that still breaks the bound."""
    horizon = 1
    while horizon < len(losses):
        with suppress(Exception):  # Nobody asked for this horizon, so a master may refuse it or fail at it.
            if refusal(target.over(horizon).match) is None:
                losses = search(target.over(horizon), target.match.seed, share=0.15).breaches.get(claim, losses)
        horizon *= 2
    cut = len(losses) // 2
    while cut:
        starts = range(len(losses) - cut, -1, -max(1, cut // 2))
        candidates = [np.delete(losses, slice(start, start + cut), axis=0) for start in starts]
        shorter = _first_breaking(target, claim, candidates)
        if shorter is None:
            cut //= 2
        else:
            losses, cut = shorter, min(cut, len(shorter) // 2)
    plainer = _first_breaking(target, claim, [losses.round(digits) for digits in range(4)])
    return losses if plainer is None else plainer
