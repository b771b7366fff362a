"""Verdicts on mean and tail bounds: solved where possible, and otherwise searched and then tried on fresh seeds."""

from collections.abc import Callable

import attrs
import numpy as np

from arena.core.bounds import Bound
from arena.core.messages import SIGHTS, Sight
from arena.kernels.layout import Array
from arena.kernels.scoring import ROUNDING
from arena.scoring.facts import why_no_expected_loss, why_not_applicable
from arena.scoring.formulas import allowed_in_the_mean
from arena.worst_cases import backward, exact, forward, on_the_tree
from arena.worst_cases.batch import ratios, regret_on
from arena.worst_cases.finding import NOT_APPLICABLE, REFUTED, SURVIVED, VERIFIED, ClaimFinding
from arena.worst_cases.solutions import Attack, Odds
from arena.worst_cases.tactics import propose
from arena.worst_cases.target import Claim, NotExact, Target, Unsolved, attempt, why_unsolved
from arena.worst_cases.witnesses import CONTRADICTED, Witness, Witnesses


def strongest_sight(target: Target, bound: Bound) -> Sight | None:
    """Return the strongest sight against which the bound is claimed and applies to this master, if there is one."""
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


def solve(target: Target, bound: Bound, sight: Sight) -> Odds | Unsolved:
    """Solve on the lattice, or else on the game tree. Seeing the weights adds nothing: they follow from the past."""

    def on_the_lattice() -> Odds:
        exact.require_exact(target)
        if target.facts.marginal and (sight != "oblivious" or bound.kind == "tail"):
            raise NotExact("the master's weights are not its law given its past choices")
        is_certain = bound.kind == "mean" or not target.facts.randomised
        return _by_a_sequence(target, bound) if is_certain else backward.solve(target, bound)

    if sight == "clairvoyant" and target.facts.randomised:
        return Unsolved(["it is claimed against adversaries that see the draw"])
    odds = attempt(on_the_lattice, lambda: on_the_tree.odds(target, bound))
    if isinstance(odds, Odds) and sight == "oblivious" and odds.attack.losses is None and target.facts.randomised:
        if odds.is_broken:
            return Unsolved(["it is claimed only against oblivious adversaries"])
        return odds._replace(exact=False)
    return odds


def _by_a_sequence(target: Target, bound: Bound) -> Odds:
    """Solve a mean bound, or a tail bound of a master that does not draw, as if it were a sure one.

    E u = E l, and no adaptive adversary gets a larger l - s than the best sequence does. Without draws, u = l.
    """
    if bound.premise is not None:
        raise NotExact("it has a premise")
    (solved,) = forward.solve(target, [attrs.evolve(bound, kind="sure", delta=None, anytime=bound.is_anytime)])
    if isinstance(solved, Unsolved):
        raise NotExact(str(solved))
    tightness, is_broken = float(solved.curve.max()), solved.breach is not None
    losses = solved.breach if is_broken else solved.witness
    if losses is None:
        raise NotExact("it allows nothing positive")
    if bound.kind == "tail":
        return Odds.of_tail(float(is_broken), bound, Attack.of_losses(losses, target.match.game.rounds))
    return Odds(regret_on(target, losses), tightness, is_broken, Attack.of_losses(losses))


def judge(target: Target, claim: Claim, bound: Bound, witnesses: Witnesses, hint: Array) -> ClaimFinding:
    """Return the verdict on a mean or tail bound. `hint` is a sequence that is known to hurt."""
    sight = strongest_sight(target, bound)
    if sight is None:
        return ClaimFinding()
    odds, rounds = solve(target, bound, sight), target.match.game.rounds

    def play(attack: Attack, name: str) -> Witness:
        question = f"The adversary that comes nearest to '{claim.name}'"
        return witnesses.save(attack, name, question, witnesses.trial_size(bound.delta))

    if isinstance(odds, Odds) and bound.kind == "tail":
        played = play(odds.attack, "counter-example" if odds.is_broken else "witness")
        hits = played.verdict(claim).get("exceedances")
        if hits is not None and not witnesses.confirm(odds.value, hits, played.scenario.replicas):
            odds = CONTRADICTED
    is_solved_false = isinstance(odds, Odds) and odds.is_broken
    by_hint = None if is_solved_false else _refuted_by(hint, target, bound, play)
    if by_hint is not None:
        finding = by_hint
        finding.verified_rounds = rounds if isinstance(odds, Odds) else None
    elif isinstance(odds, Unsolved):
        trial, first = play(propose(target, bound, sight, hint=hint).attack, "trial"), witnesses.saved[0]
        finding = _as_tried(claim, first if first.violates(claim) and not trial.violates(claim) else trial)
    elif odds.is_broken:
        example = play(odds.attack, "counter-example")
        finding = ClaimFinding(REFUTED, odds.tightness, odds.exact, value=odds.value, witness=example)
        exceeded = "it is exceeded in some round" if bound.is_anytime else "it is exceeded"
        subject = f"{exceeded} with probability" if bound.delta else "the mean is"
        finding.refute(example, f"{subject} {odds.value:.6g}")
    else:
        finding = ClaimFinding(VERIFIED, odds.tightness, odds.exact, value=odds.value)
        proposal = propose(target, bound, sight, 0.3, hint)  # Real losses may yet break what holds on the grid.
        is_covered = target.is_on_grid(proposal.attack.rows[:, :-1])  # Then a trial that refutes the solver has erred.
        if not odds.exact or (not is_covered and (proposal.tightness or 0) > 1):
            tried = _as_tried(claim, play(proposal.attack, "trial"))
            if tried.verdict == REFUTED and not is_covered:
                finding = tried
            elif not odds.exact:
                finding = attrs.evolve(tried, verdict=VERIFIED, example=None, reason=None)
                if is_covered and finding.tightness and odds.tightness:  # A sample may overshoot what is possible.
                    finding.tightness = min(finding.tightness, odds.tightness)
        finding.witness, finding.verified_rounds = finding.witness or play(odds.attack, "witness"), rounds
    finding.why_searched = why_unsolved(odds)
    if finding.verdict != NOT_APPLICABLE:
        finding.curve = target.at_shorter_horizons(claim, _tightness) | {rounds: finding.tightness}
    return finding


def _refuted_by(
    losses: Array, target: Target, bound: Bound, play: Callable[[Attack, str], Witness]
) -> ClaimFinding | None:
    """Refute a mean bound by these losses, if l follows from them alone: it is the mean of u, with no sample."""
    if bound.kind != "mean" or bound.metric != "regret" or target.repeats > 1 or target.facts.why_own_draws:
        return None
    totals = losses.sum(axis=0, keepdims=True)
    regrets = regret_on(target, losses) - (totals - totals.min())
    allowed = allowed_in_the_mean(bound, target.match.game, totals)
    is_broken = regrets - allowed > ROUNDING * len(losses)
    if not is_broken.any():
        return None
    example = play(Attack.of_losses(losses), "counter-example")
    in_play = example.match["expected_regret"]
    if in_play is None or in_play["low"] is not None:  # On these losses, l does vary with the draws.
        return None
    tightness = float(ratios(regrets, allowed, is_broken)[0])
    finding = ClaimFinding(REFUTED, tightness, value=float(np.max(regrets)), witness=example)
    finding.refute(example, f"the mean is {finding.value:.6g}")
    return finding


def _as_tried(claim: Claim, trial: Witness) -> ClaimFinding:
    """Return what the fresh games of a saved run say, at that run's error rate."""
    shown, replicas = trial.verdict(claim), trial.scenario.replicas
    if shown["verdict"] == NOT_APPLICABLE:
        return ClaimFinding(reason=shown["reason"])
    value = shown["exceedances"] / replicas if shown["delta"] else shown["observed"]
    finding = ClaimFinding(SURVIVED, shown["tightness"], value=value, replicas=replicas, witness=trial)
    finding.low, finding.high = shown.get("low"), shown.get("high")
    if trial.violates(claim):
        finding.refute(trial, shown["reason"])
    return finding


def _tightness(target: Target, bound: Bound) -> float | None:
    sight = strongest_sight(target, bound)
    if sight is None:
        return None
    odds = solve(target, bound, sight)
    return odds.tightness if isinstance(odds, Odds) and odds.exact else propose(target, bound, sight, 0.3).tightness
