"""Counter-examples to sure bounds, as saved runs that are as short as can be found."""

from collections.abc import Iterator
from contextlib import suppress

import attrs
import numpy as np

from arena.core.rng import stream_keys
from arena.kernels.layout import Array
from arena.scenario.compatibility import refusal
from arena.worst_cases.attacks import Attack
from arena.worst_cases.bracket import Bracket, Breach
from arena.worst_cases.play import Sequences, score
from arena.worst_cases.solvers import search
from arena.worst_cases.target import Claim, Target
from arena.worst_cases.witnesses import FRESH_REPLICAS, Witness, Witnesses

SHRINKING_EFFORT = 0.15  # The share of a full search that each shorter horizon gets.
MOST_CUTS = 512  # Shorter sequences that are tried at once.


def best_breach(bracket: Bracket) -> Breach | None:
    """Return the shortest breach that is known. Of equals, that of the coarsest grid, which is the plainest."""
    return min(
        (each.breach for each in bracket.reached if each.breach), key=lambda each: len(each.losses), default=None
    )


def counter_example(bracket: Bracket, claim: Claim, witnesses: Witnesses) -> Witness | None:
    """Return a saved run that breaks the claim, or None."""
    target, breach = bracket.target, best_breach(bracket)
    question, name = f"A counter-example to '{claim.name}'", "counter-example"
    if breach is not None:
        for losses in _suspects(target, claim, breach, bracket.bound.is_anytime):
            for replicas in (1, FRESH_REPLICAS):
                if _first_breaking(attrs.evolve(target, repeats=replicas), claim, [losses], "master") is not None:
                    example = witnesses.save(
                        Attack.of_losses(losses), name, question, None if replicas == 1 else replicas
                    )
                    if example.violates(claim):
                        return example
        attack = Attack.of_losses(breach.losses, target.game.rounds)
        if breach.draws is not None:  # The tree has played it, with draws that are rare.
            return witnesses.save(attack, name, question, FRESH_REPLICAS)
        if breach.seed is not None:  # One game refutes a sure bound, however rare its draws are.
            witnesses.save(attack, name, question, target.repeats, breach.seed)
    return next((each for each in witnesses.saved if each.violates(claim)), None)


def _suspects(target: Target, claim: Claim, breach: Breach, is_anytime: bool) -> Iterator[Array]:
    """Yield sequences that may break the claim, shortest first. A master tuned to the horizon may need all rounds."""
    yield breach.losses if breach.levels and is_anytime else _shrunk(target, claim, breach.losses)
    yield np.pad(breach.losses, ((0, target.game.rounds - len(breach.losses)), (0, 0)))


def _first_breaking(target: Target, claim: Claim, candidates: list[Array], stream: str = "search") -> Array | None:
    """Return the first of these sequences that breaks the claim in a game of its own length."""
    with suppress(Exception):  # Nobody asked for a shorter horizon, so a master may refuse it or fail at it.
        shorter = target.in_game(rounds=len(candidates[0]))
        if refusal(shorter.match) is None:
            sequences = np.array(candidates[: min(MOST_CUTS, search.sizes(target, target.repeats)[0])])
            keys, bound = stream_keys(target.match.seed, stream, range(target.repeats)), shorter.claims[claim]
            (scores,) = score(shorter, [bound], "oblivious", Sequences(sequences, len(keys)), keys, len(sequences))
            if scores is not None and (scores.fitness > 0).any():
                return np.asarray(sequences[(scores.fitness > 0).argmax()])
    return None


def _shrunk(target: Target, claim: Claim, losses: Array) -> Array:
    """Return a short, plain sequence that still breaks the bound."""
    horizon = 1
    while horizon < len(losses):
        with suppress(Exception):  # Nobody asked for this horizon, so a master may refuse it or fail at it.
            shorter = attrs.evolve(target.in_game(rounds=horizon), effort=SHRINKING_EFFORT * target.effort)
            if refusal(shorter.match) is None:
                bracket = Bracket(shorter, shorter.claims[claim], shorter.claims[claim], "oblivious", claim)
                search.narrow(shorter, [bracket])
                losses = (best_breach(bracket) or Breach(losses)).losses
        horizon *= 2
    cut = len(losses) // 2
    while cut:
        starts = range(len(losses) - cut, -1, -max(1, cut // 2))[:MOST_CUTS]
        fewer = _first_breaking(target, claim, [np.delete(losses, slice(at, at + cut), axis=0) for at in starts])
        if fewer is None:
            cut //= 2
        else:
            losses, cut = fewer, min(cut, len(fewer) // 2)
    plainer = _first_breaking(target, claim, [target.nearest_allowed(losses.round(digits)) for digits in range(4)])
    return losses if plainer is None else plainer
