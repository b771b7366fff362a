"""From a sequence that breaks a sure bound to a short one, saved as a run that shows it."""

from collections.abc import Iterator
from contextlib import suppress

import attrs
import numpy as np

from arena.game.bounds import Bound
from arena.kernels.layout import Array
from arena.study.fitness import refusal
from arena.study.probes.worst_case.batch import play_candidates
from arena.study.probes.worst_case.search import Found, effort, search
from arena.study.probes.worst_case.solutions import Attack, Solved
from arena.study.probes.worst_case.target import Claim, Target
from arena.study.probes.worst_case.witnesses import FRESH_REPLICAS, Witness, Witnesses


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
