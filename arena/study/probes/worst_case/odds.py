"""Which solver answers for a mean or tail bound, and against which adversaries."""

import attrs

from arena.game.bounds import Bound
from arena.game.hypotheses import why_no_expected_loss, why_not_applicable
from arena.game.messages import SIGHTS, Sight
from arena.study.probes.worst_case import backward, exact, forward, on_the_tree
from arena.study.probes.worst_case.batch import regret_on
from arena.study.probes.worst_case.solutions import Attack, Odds
from arena.study.probes.worst_case.target import NotExact, Target, attempt


def strongest_sight(target: Target, bound: Bound) -> Sight | None:
    """Of those for which the bound is claimed and that this master can face."""
    facts, game = target.facts, target.match.game
    for sight in reversed(SIGHTS[: SIGHTS.index(bound.strongest_sight) + 1]):
        has_no_weights = sight == "informed" and facts.why_no_law
        lacks_l = (
            bound.kind != "sure"
            and bound.observed is not None
            and why_no_expected_loss(facts, sight) != facts.why_no_law
        )
        if not (has_no_weights or lacks_l or why_not_applicable(bound, facts, sight, game)):
            return sight
    return None


def solve(target: Target, bound: Bound, sight: Sight) -> Odds | str:
    """Seeing the weights adds nothing here, since they follow from the past."""

    def on_the_lattice() -> Odds:
        if reason := exact.why_not_exact(target):
            raise NotExact(reason)
        if target.facts.marginal and (sight != "oblivious" or bound.kind == "tail"):
            raise NotExact("the master's weights are not its law given its past choices")
        is_certain = bound.kind == "mean" or not target.facts.randomised
        return _by_a_sequence(target, bound) if is_certain else backward.solve(target, bound)

    if sight == "clairvoyant" and target.facts.randomised:
        return "it is claimed against adversaries that see the draw"
    odds = attempt(on_the_lattice, lambda: on_the_tree.odds(target, bound))
    if isinstance(odds, Odds) and sight == "oblivious" and odds.attack.losses is None and target.facts.randomised:
        return "it is claimed only against oblivious adversaries" if odds.is_broken else odds._replace(exact=False)
    return odds


def _by_a_sequence(target: Target, bound: Bound) -> Odds:
    """E u = E l, and no adaptive adversary gets a larger l - s than the best sequence does. Without draws, u = l."""
    if bound.premise is not None:
        raise NotExact("it has a premise")
    (solved,) = forward.solve(target, [attrs.evolve(bound, kind="sure", delta=None, anytime=bound.is_anytime)])
    if isinstance(solved, str):
        raise NotExact(solved)
    tightness, is_broken = float(solved.curve.max()), solved.breach is not None
    losses = solved.breach if is_broken else solved.witness
    if losses is None:
        raise NotExact("it allows nothing positive")
    if bound.kind == "tail":
        return Odds.of_tail(float(is_broken), bound, Attack.of_losses(losses, target.match.game.rounds))
    regret = regret_on(target, losses)
    return Odds(regret, tightness, is_broken, Attack.of_losses(losses))
