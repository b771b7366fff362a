"""Verdicts on mean and tail bounds: solved where possible, and otherwise searched and then tried on fresh seeds."""

import attrs

from arena.game.bounds import Bound
from arena.game.hypotheses import why_no_expected_loss, why_not_applicable
from arena.game.messages import SIGHTS, Sight
from arena.game.rng import stream_keys
from arena.kernels.layout import Array
from arena.study.probes.worst_case import backward, exact, forward, on_the_tree
from arena.study.probes.worst_case.batch import rounds_against
from arena.study.probes.worst_case.finding import NOT_APPLICABLE, REFUTED, SURVIVED, VERIFIED, Finding
from arena.study.probes.worst_case.solutions import Attack, Odds
from arena.study.probes.worst_case.tactics import propose
from arena.study.probes.worst_case.target import Claim, NotExact, Target, attempt
from arena.study.probes.worst_case.witnesses import Witness, Witnesses


def strongest_sight(target: Target, bound: Bound) -> Sight | None:
    """Of those for which the bound is claimed and that this master can face."""
    facts, game = target.facts, target.match.game
    for sight in reversed(SIGHTS[: SIGHTS.index(bound.against) + 1]):
        has_no_weights = sight == "informed" and facts.why_no_law
        lacks_l = bound.observed is not None and why_no_expected_loss(facts, sight) != facts.why_no_law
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
    (solved,) = forward.solve(target, [attrs.evolve(bound, kind="sure", delta=None, anytime=False)])
    if isinstance(solved, str):
        raise NotExact(solved)
    tightness, is_broken = float(solved.curve.max()), solved.breach is not None
    losses = solved.breach if is_broken else solved.witness
    if losses is None:
        raise NotExact("it allows nothing positive")
    if bound.kind == "tail":
        return Odds.of_tail(float(is_broken), bound, Attack.of_losses(losses))
    rounds = rounds_against(target.match, stream_keys(0, "search", range(1)), losses[None].copy())
    regret = sum(float(played.score.expected[0]) for played in rounds) - losses.sum(axis=0).min()
    return Odds(regret, tightness, is_broken, Attack.of_losses(losses))


def judge(target: Target, claim: Claim, bound: Bound, witnesses: Witnesses, hint: Array) -> Finding:
    if (sight := strongest_sight(target, bound)) is None:
        return Finding()
    odds, rounds = solve(target, bound, sight), target.match.game.rounds

    def play(attack: Attack, name: str) -> Witness:
        question = f"The adversary that comes nearest to '{claim.name}'"
        return witnesses.save(attack, name, question, witnesses.trial_size(bound.delta))

    if isinstance(odds, str):
        trial, first = play(propose(target, bound, sight, hint=hint).attack, "trial"), witnesses.saved[0]
        finding = _as_tried(claim, first if first.violates(claim) and not trial.violates(claim) else trial)
        finding.why_searched = odds
    elif odds.is_broken:
        example = play(odds.attack, "counter-example")
        finding = Finding(REFUTED, odds.tightness, odds.exact, value=odds.value, witness=example)
        finding.refute(
            example, f"{'it is exceeded with probability' if bound.delta else 'the mean is'} {odds.value:.6g}"
        )
    else:
        finding = Finding(VERIFIED, odds.tightness, odds.exact, value=odds.value)
        proposal = propose(target, bound, sight, 0.3, hint)  # Real losses may yet break what holds on the grid.
        is_suspect = (proposal.tightness or 0) > 1 and not _is_on_grid(proposal.attack, target)
        if is_suspect or not odds.exact:
            tried = _as_tried(claim, play(proposal.attack, "trial"))
            if is_suspect and tried.verdict == REFUTED:
                finding = tried
            elif not odds.exact:
                finding = attrs.evolve(tried, verdict=VERIFIED, example=None, reason=None)
        finding.witness, finding.verified_rounds = finding.witness or play(odds.attack, "witness"), rounds
    if finding.verdict != NOT_APPLICABLE:
        finding.sight, finding.curve = (
            sight,
            target.at_shorter_horizons(claim, _tightness) | {rounds: finding.tightness},
        )
    return finding


def _as_tried(claim: Claim, trial: Witness) -> Finding:
    """What the fresh games of a saved run say, at that run's error rate."""
    shown, replicas = trial.verdict(claim), trial.scenario.replicas
    if shown["verdict"] == NOT_APPLICABLE:
        return Finding(reason=shown["reason"])
    value = shown["exceedances"] / replicas if shown["delta"] else shown["observed"]
    finding = Finding(SURVIVED, shown["tightness"], value=value, replicas=replicas, witness=trial)
    finding.low, finding.high = shown.get("low"), shown.get("high")
    if trial.violates(claim):
        finding.refute(trial, shown["reason"])
    return finding


def _is_on_grid(attack: Attack, target: Target) -> bool:
    """The solver has covered such an adversary, so a trial that says otherwise has erred."""
    return bool((attack.rows[:, :-1] * target.levels % 1 == 0).all())


def _tightness(target: Target, bound: Bound) -> float | None:
    if (sight := strongest_sight(target, bound)) is None:
        return None
    odds = solve(target, bound, sight)
    return odds.tightness if isinstance(odds, Odds) and odds.exact else propose(target, bound, sight, 0.3).tightness
