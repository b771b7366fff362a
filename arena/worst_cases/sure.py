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
from arena.worst_cases.finding import SURVIVED, VERIFIED, Finding
from arena.worst_cases.search import Found, effort, search
from arena.worst_cases.solutions import Attack, Solved
from arena.worst_cases.target import Claim, Target, attempt
from arena.worst_cases.witnesses import CONTRADICTED, FRESH_REPLICAS, Witness, Witnesses

WORST = Claim(-1, "")
"""Stands for the question of how large the regret, or the metric, can be."""


def solve(target: Target, bounds: list[Bound]) -> list[Solved | str]:
    """On the lattice, or else on the game tree."""

    def further(bound: Bound, why: str) -> Solved | str:
        solved = attempt(lambda: on_the_tree.sure(target, bound))
        return solved if isinstance(solved, Solved) else why if solved in why else f"{why}, and {solved}"

    answers = zip(bounds, forward.solve(target, bounds), strict=True)
    return [further(bound, answer) if isinstance(answer, str) else answer for bound, answer in answers]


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
        self.solved: dict[Claim, Solved | str] = {WORST: _why_no_sure_bound(target)}
        self.solved |= zip(bounds, solve(target, list(bounds.values())), strict=True)
        worst = self.solved[WORST]
        if isinstance(worst, Solved) and worst.by_luck:
            worst = "the worst fixed sequence depends on a mean over the master's draws"
        self.why_searched = worst if isinstance(worst, str) else None
        share = 1.0 if self.why_searched else 0.3
        with progress_bar(effort(target, share)[1], target.progress, "Searching") as advance:
            self.found = search(target, target.match.seed, share, advance)
        if isinstance(worst, Solved) and self._search_beats(worst):
            worst = self.why_searched = CONTRADICTED
            self.solved = dict.fromkeys(self.solved, CONTRADICTED)
        self.worst, self.worst_on_the_grid = self.found.losses, None
        """The worst sequence that is known, and the exact largest value on the solvers' grid if that is known."""
        self.is_beaten = False
        """Whether the search has found worse losses than any on that grid."""
        if isinstance(worst, Solved) and worst.witness is not None:
            self.worst_on_the_grid = float(worst.curve.max())
            self.is_beaten = target.repeats == 1 and self.found.regret > self.worst_on_the_grid + 1e-6
            self.worst = self.found.losses if self.is_beaten else worst.witness

    def _search_beats(self, worst: Solved) -> bool:
        """Where that can be told from one game. Rounding the losses may gain or lose."""
        losses = (self.found.losses * self.target.levels).round() / self.target.levels
        if self.target.repeats > 1 or not np.isfinite(worst.curve.max()):
            return False
        reached = play_candidates(self.target, self.target.match.seed, losses[None]).regret[0]
        return bool(reached > worst.curve.max() + ROUNDING * self.rounds * max(1, abs(reached)))

    def judge(self, claim: Claim, bound: Bound, witnesses: Witnesses) -> Finding:
        if claim not in self.solved:
            return Finding()
        solved, unknown = self.solved[claim], np.full(self.rounds, -np.inf)
        known = solved if isinstance(solved, Solved) else Solved(0, unknown, None, None)
        example = counter_example(self.target, claim, bound, known, self.found, witnesses)
        if example is None and claim not in self.found.curves:  # Its formulas failed in the search.
            return Finding()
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
        finding = Finding(VERIFIED if exact else SURVIVED, known.curve.max(), exact, witness=witness)
        if not exact:
            played = (each.verdict(claim).get("tightness") for each in (witness, example) if each)
            finding.tightness = max([known.curve.max(), searched.max(), *(each for each in played if each is not None)])
        finding.searched_tightness, finding.why_searched = searched.max(), solved if isinstance(solved, str) else None
        finding.verified_rounds = (known.rounds or None) if known.breach is None else None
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
        if example is None or known.breach is not None or example.attack.losses is None:
            return False
        return example.scenario.rounds == known.rounds and self.target.is_on_grid(example.attack.losses)

    def _other_horizon(self, claim: Claim, bound: Bound, example: Witness, finding: Finding) -> int | None:
        """The length of the counter-example's game, where a master or a bound that is tuned to it may tell."""
        length, played = len(example.attack.rows), example.verdict(claim).get("tightness") or 0
        is_tighter = finding.exact and played > (finding.tightness or 0) + 1e-6
        is_tuned = self.target.match.master.needs_horizon or not bound.is_anytime
        differs = is_tuned or is_tighter or finding.round != length
        return length if length < self.rounds and differs else None

    def _by_horizon(self, claim: Claim) -> dict[int, float | None]:
        def tightness(shorter: Target, bound: Bound) -> float:
            if isinstance(solved := solve(shorter, [bound])[0], Solved):
                return float(solved.curve.max())
            found: Found = shorter.once("search", lambda: search(shorter, shorter.match.seed, share=0.15))
            return float(found.curves[claim].max())

        return self.target.at_shorter_horizons(claim, tightness)


def counter_example(
    target: Target, claim: Claim, bound: Bound, known: Solved, found: Found, witnesses: Witnesses
) -> Witness | None:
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
    """The round, and the reason."""
    if example.violates(claim) or known.draws is None:
        return example.verdict(claim)["round"], example.verdict(claim)["reason"]
    draws = ", ".join(map(str, known.draws.tolist()))
    return len(known.draws), f"it fails if the master draws {draws}, which the saved games happen not to show"


def _suspects(target: Target, claim: Claim, bound: Bound, known: Solved, searched: Array | None) -> Iterator[Array]:
    """The shortest first. A master that is tuned to the horizon may need the whole game to fail."""
    breach = searched if known.breach is None else known.breach
    if breach is not None:
        is_shortest = known.breach is not None and bound.is_anytime
        yield breach if is_shortest else shrink(target, target.match.seed, claim, breach)
        yield np.pad(breach, ((0, target.match.game.rounds - len(breach)), (0, 0)))


def _breaks(target: Target, claim: Claim, losses: Array) -> bool:
    with suppress(Exception):  # Nobody asked for a shorter horizon, so a master may refuse it or fail at it.
        if refusal(target.over(len(losses)).match) is None:
            return bool(play_candidates(target, target.match.seed, losses[None], "master").pressure[claim][0] > 0)
    return False


def shrink(target: Target, seed: int, claim: Claim, losses: Array) -> Array:
    """A short, plain sequence that still breaks the bound."""
    population = effort(target)[0]

    def first_breaking(candidates: list[Array]) -> Array | None:
        with suppress(Exception):
            if refusal(target.over(len(candidates[0])).match) is None:
                outcome = play_candidates(target, seed, np.array(candidates[:population]))
                breaks = outcome.pressure[claim] > 0
                return outcome.losses[int(breaks.argmax())] if breaks.any() else None
        return None

    horizon = 1
    while horizon < len(losses):
        with suppress(Exception):  # Nobody asked for this horizon, so a master may refuse it or fail at it.
            if refusal(target.over(horizon).match) is None:
                losses = search(target.over(horizon), seed, share=0.15).breaches.get(claim, losses)
        horizon *= 2
    cut = len(losses) // 2
    while cut:
        starts = range(len(losses) - cut, -1, -max(1, cut // 2))
        shorter = first_breaking([np.delete(losses, slice(start, start + cut), axis=0) for start in starts])
        losses, cut = (losses, cut // 2) if shorter is None else (shorter, min(cut, len(shorter) // 2))
    plainer = first_breaking([losses.round(digits) for digits in range(4)])
    return losses if plainer is None else plainer
