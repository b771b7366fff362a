"""The one judge: it plays a bracket's best adversary as a saved run, and says what the two ends come to.

A computed lower end stands unless the run contradicts it. An estimated one is replaced by the run's fresh games. A
claim is refuted by the lower end, verified by the upper end, and has otherwise survived.
"""

import math
from contextlib import suppress
from typing import Any, NamedTuple

import attrs
import numpy as np

from arena.core.bounds import Bound
from arena.core.messages import SIGHTS
from arena.scenario.compatibility import refusal
from arena.scoring.facts import Observations, why_no_expected_loss, why_not_applicable
from arena.scoring.verdicts import subject_of
from arena.worst_cases import wording
from arena.worst_cases.attacks import Attack
from arena.worst_cases.bracket import Bracket, Reached
from arena.worst_cases.counter_examples import best_breach, counter_example
from arena.worst_cases.solving import narrow, posed
from arena.worst_cases.target import Claim, Target
from arena.worst_cases.witnesses import Witness, Witnesses

VERIFIED = "verified"
REFUTED = "refuted"
SURVIVED = "survived"
NOT_APPLICABLE = "not-applicable"
CURVE_POINTS = 500  # The most rounds of a curve that are stored for its figure.
SHORTER_EFFORT = 0.15  # The share of the effort that each shorter game of a claim's curve gets.


class Ends(NamedTuple):
    """A bracket in the units of its question: a mean, or a probability."""

    lower: float
    upper: float | None
    exact: bool


def ends_of(bracket: Bracket, lower: Reached) -> Ends:
    """Return both ends of a question, with this lower end."""
    stated, upper = bracket.stated, bracket.upper
    if stated.kind == "tail" and bracket.bound.kind == "sure":  # Without draws, the event is certain or impossible.
        upper = 1.0 if lower.is_broken else 0.0 if bracket.is_verified else None
        return Ends(float(lower.is_broken), upper, upper is not None)
    if stated.kind == "tail" and lower.error is None and lower.value is not None and lower.value >= 1:
        return Ends(1.0, 1.0, True)
    unit, is_exact = stated.delta or 1, bracket.is_exact and lower.error is None
    return Ends(unit * lower.tightness, None if upper is None else unit * upper, is_exact)


def shown(bracket: Bracket, witnesses: Witnesses, name: str, title: str, games: int | None) -> tuple[Reached, Witness]:
    """Return the lower end, and the saved run of its adversary."""
    game = bracket.target.game
    lower = bracket.lower or Reached(Attack.of_losses(np.zeros((game.rounds, game.experts))), -math.inf, error=0.0)
    is_beyond = bracket.claim is not None and not _allows(bracket, lower.attack)
    restated = attrs.evolve(bracket.stated, against="informed") if is_beyond else None
    witness = witnesses.save(lower.attack, name, title, games, restated=restated)
    in_play = witness.match["expected_regret"]
    if bracket.bound is not bracket.stated and in_play is not None and in_play["low"] is not None:
        witnesses.learn_from(Observations(differs_by_choice=True))  # l was taken to follow from the losses.
    return lower, witness


def _allows(bracket: Bracket, attack: Attack) -> bool:
    """Whether a run judges the claim as it is stated against this attack, which may see the weights."""
    return SIGHTS.index(attack.adversary().sight) <= SIGHTS.index(bracket.stated.strongest_sight)


@attrs.define
class Finding:
    """The verdict on one claim, with its evidence. docs/solvers.md says what each field means."""

    verdict: str = NOT_APPLICABLE
    tightness: float | None = None
    upper: float | None = None
    exact: bool = False
    grid: int | None = None
    holds: list[dict[str, Any]] = attrs.Factory(list)
    verified_rounds: int | None = None
    round: int | None = None
    horizon: int | None = None
    shortest: bool = False
    value: float | None = None
    low: float | None = None
    high: float | None = None
    replicas: int | None = None
    searched_tightness: float | None = None
    sight: str | None = None
    why_searched: str | None = None
    why_no_upper: str | None = None
    witness: Witness | None = None
    example: Witness | None = None
    curve: dict[str, list[Any]] = attrs.Factory(lambda: {"rounds": [], "tightness": [], "upper": []})
    reason: str | None = None
    """How the counter-example breaks the claim, or why the claim does not apply."""

    def refute(self, example: Witness, reason: str) -> None:
        self.verdict, self.example, self.reason = REFUTED, example, reason

    def as_data(self, claim: Claim, bound: Bound, target: Target) -> dict[str, Any]:
        """Return the claim and this finding as an entry of the answer's `bounds`."""
        stated = {"name": bound.name, "kind": bound.kind, "position": claim.position, "formula": bound.formula}
        stated |= {"metric": subject_of(bound), "delta": bound.delta, "anytime": bound.is_anytime}
        entry = stated | attrs.asdict(self, recurse=False)
        entry["reason"] = wording.reason(entry, target.levels, target.game.rounds)
        if bound.premise is not None and self.verdict in (VERIFIED, SURVIVED):
            entry["reason"] = f"{entry['reason']}; that is for games with its premise: {bound.premise.text}"
        return {name: plain(value) for name, value in entry.items()}


def plain(value: Any) -> Any:
    """Return a value as JSON can hold it. A number that is not finite becomes None."""
    if isinstance(value, Witness):
        return value.described()
    if isinstance(value, float):
        return float(value) + 0.0 if math.isfinite(value) else None  # Adding 0 turns -0.0 into 0.0.
    return value


def curve_of(rounds: Any, most: int = CURVE_POINTS, **heights: Any) -> dict[str, list[Any]]:
    """Return a curve as lists, at no more than `most` of the rounds in which the first of the heights is finite."""
    columns = {name: np.array(each, float) * np.ones(len(rounds)) for name, each in heights.items()}
    known = np.flatnonzero(np.isfinite(next(iter(columns.values()))))
    kept = known[::-1][:: 1 + (len(known) - 1) // most or 1][::-1]
    lists = {name: [plain(height) for height in column[kept].tolist()] for name, column in columns.items()}
    return {"rounds": np.asarray(rounds)[kept].tolist()} | lists


def judge(bracket: Bracket, claim: Claim, witnesses: Witnesses) -> Finding:
    """Return the verdict on a claim, and save its witness and any counter-example."""
    finding = (
        _on_every_game(bracket, claim, witnesses)
        if bracket.stated.kind == "sure"
        else _by_chance(bracket, claim, witnesses)
    )
    if finding.verdict == NOT_APPLICABLE:
        return finding
    if finding.verdict != REFUTED and bracket.is_verified:
        finding.verdict = VERIFIED
    finding.grid, finding.why_searched = bracket.grid, bracket.why_searched
    finding.why_no_upper = bracket.why_no_upper if finding.upper is None else None
    finding.holds = _how_far_it_holds(bracket)
    finding.verified_rounds = max((each["rounds"] for each in finding.holds), default=None)
    finding.curve = _curve(bracket, claim, finding)
    return _within_its_sight(bracket, finding)


def _on_every_game(bracket: Bracket, claim: Claim, witnesses: Witnesses) -> Finding:
    """Return the finding on a sure bound, which one game refutes."""
    example = counter_example(bracket, claim, witnesses)
    if example is None and bracket.lower is None:  # Its formulas failed.
        return Finding()
    lower, witness = shown(bracket, witnesses, "witness", f"The losses that come nearest to '{claim.name}'", None)
    if example is None and witness.violates(claim):
        example = witness
    finding = Finding(
        SURVIVED, witness=witness, searched_tightness=bracket.searched.tightness if bracket.searched else None
    )
    if example is not None:
        _name_the_failure(bracket, claim, example, finding)
    finding.upper, finding.exact = bracket.upper, bracket.is_exact
    played = [each.verdict(claim).get("tightness") for each in (witness, example) if each and not bracket.grid]
    finding.tightness = max([(bracket.lower or lower).tightness, *(each for each in played if each is not None)])
    return finding


def _name_the_failure(bracket: Bracket, claim: Claim, example: Witness, finding: Finding) -> None:
    """Say where the counter-example breaks the claim. A proof that it contradicts is withdrawn."""
    target, bound, breach, seen = bracket.target, bracket.stated, best_breach(bracket), example.verdict(claim)
    if example.violates(claim) or breach is None or breach.draws is None:
        round, reason = seen["round"], seen["reason"]
    else:
        round, draws = len(breach.draws), ", ".join(map(str, breach.draws.tolist()))
        reason = f"it fails if the master draws {draws}, which the saved games happen not to show"
    length = len(example.attack.rows)
    is_of_this_game = length == target.game.rounds and example.attack.losses is not None
    if is_of_this_game and any(
        proof.rounds >= round and proof.covers(example.attack.rows[:, :-1]) for proof in bracket.proved
    ):
        bracket.withdraw()
    finding.round = round
    finding.shortest = bound.is_anytime and any(proof.rounds == round - 1 for proof in bracket.proved)
    is_tighter = bracket.upper is not None and (seen.get("tightness") or 0) > bracket.upper + 1e-6
    may_tell = target.match.master.needs_horizon or not bound.is_anytime or is_tighter or round != length
    finding.horizon = length if length < target.game.rounds and may_tell else None
    finding.refute(example, reason)


def _by_chance(bracket: Bracket, claim: Claim, witnesses: Witnesses) -> Finding:
    """Return the finding on a mean or tail bound, which a computation or a fresh trial refutes."""
    bound, lower = bracket.stated, bracket.lower
    if lower is None:
        return Finding()
    name = "trial" if lower.error is not None else "counter-example" if lower.is_broken else "witness"
    title = f"The adversary that comes nearest to '{claim.name}'"
    lower, witness = shown(bracket, witnesses, name, title, witnesses.trial_size(bound.delta))
    seen, upper, is_exact = witness.verdict(claim), bracket.upper, bracket.is_exact
    if bound.kind == "tail":
        probability, upper, is_exact = ends_of(bracket, lower)
        lower = attrs.evolve(lower, value=probability, tightness=probability / (bound.delta or 1))
        upper = upper and upper / (bound.delta or 1)
        if lower.error is None and seen.get("exceedances") is not None:
            witnesses.confirm(probability, seen["exceedances"], witness.scenario.replicas)
    if lower.error is None:
        finding = Finding(SURVIVED, lower.tightness, upper, is_exact, value=lower.value, witness=witness)
        if lower.is_broken:
            exceeded = "it is exceeded in some round" if bound.is_anytime else "it is exceeded"
            finding.refute(
                witness, f"{f'{exceeded} with probability' if bound.delta else 'the mean is'} {lower.value:.6g}"
            )
        return finding
    if not witness.violates(claim) and witnesses.saved[0].violates(claim):
        witness, seen = witnesses.saved[0], witnesses.saved[0].verdict(claim)
    if seen["verdict"] == NOT_APPLICABLE:
        return Finding(reason=seen["reason"])
    games = witness.scenario.replicas
    value = seen["exceedances"] / games if bound.delta else seen["observed"]
    finding = Finding(SURVIVED, seen["tightness"], upper, value=value, replicas=games, witness=witness)
    finding.low, finding.high = seen.get("low"), seen.get("high")
    if finding.tightness is not None and upper is not None:  # A sample may overshoot what is possible.
        finding.tightness = min(finding.tightness, upper)
    if witness.violates(claim) and not bracket.is_verified:
        finding.refute(witness, seen["reason"])
    return finding


def _how_far_it_holds(bracket: Bracket) -> list[dict[str, Any]]:
    """Return the losses for which the claim is proved, widest first, each with the round up to which it is."""
    holds: list[dict[str, Any]] = []
    for proof in sorted(bracket.proved, key=lambda each: (-(each.levels or math.inf), -each.rounds)):
        if proof.rounds > (holds[-1]["rounds"] if holds else 0):
            holds.append({"levels": proof.levels, "rounds": proof.rounds})
    return holds


def _curve(bracket: Bracket, claim: Claim, finding: Finding) -> dict[str, list[Any]]:
    """Return the tightness by round for an anytime sure bound, and for any other in a few shorter games."""
    target, rounds = bracket.target, bracket.target.game.rounds
    if bracket.stated.kind == "sure" and bracket.stated.is_anytime:
        lowers = [np.full(rounds, -np.inf), *(each.curve for each in bracket.reached if each.curve is not None)]
        uppers = [np.full(rounds, np.inf), *(each.curve for each in bracket.proofs if each.curve is not None)]
        return curve_of(range(1, rounds + 1), tightness=np.max(lowers, axis=0), upper=np.min(uppers, axis=0))
    ends = {}
    for length in sorted({rounds // share for share in (8, 4, 2)} - {0}):
        with suppress(Exception):  # Nobody asked for this horizon, so a master may refuse it or fail at it.
            shorter = attrs.evolve(target.in_game(rounds=length), effort=SHORTER_EFFORT * target.effort)
            if refusal(shorter.match) is None and (again := posed(shorter, shorter.claims[claim], claim)):
                narrow(shorter, [again])
                if again.lower is not None:
                    ends[length] = [end and end / (again.stated.delta or 1) for end in ends_of(again, again.lower)[:2]]
    ends[rounds] = [finding.tightness, finding.upper]
    tightness, upper = zip(*ends.values(), strict=True)
    return curve_of(list(ends), tightness=tightness, upper=upper)


def _within_its_sight(bracket: Bracket, finding: Finding) -> Finding:
    """Set aside a finding that covers weaker adversaries than the claim is about, unless they refute it."""
    target, bound = bracket.target, bracket.stated
    sight = finding.sight = target.strongest_sight(bound) or "oblivious"
    # An informed adversary is an adaptive one that sees the weights, where there are any and they hide the draw.
    claimed = "adaptive" if bound.strongest_sight == "informed" else bound.strongest_sight
    if SIGHTS.index(sight) >= SIGHTS.index(claimed):
        return finding
    if finding.verdict == REFUTED:
        return attrs.evolve(finding, upper=None, exact=False, why_no_upper=f"only {sight} adversaries were solved for")
    reason = why_not_applicable(bound, target.facts, claimed, target.game)
    reason = reason or why_no_expected_loss(target.facts, claimed)
    return Finding(reason=f"{reason}; to ask about weaker adversaries alone, give against='{sight}'")
