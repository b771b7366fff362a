"""The worst case of a master, from the question to the answer: as a bracket alone, or with its saved runs."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from arena.core.bounds import Bound
from arena.files import as_path
from arena.plugins.specs import spec_of
from arena.scenario.scenario import Scenario
from arena.scoring.scorecard import metric_of
from arena.store.folder import Folder
from arena.worst_cases import questions, solving, wording
from arena.worst_cases.bracket import Bracket
from arena.worst_cases.examining import briefly_examined, checked_match, examined
from arena.worst_cases.judge import CURVE_POINTS, NOT_APPLICABLE, REFUTED, Finding, curve_of, ends_of, judge, plain
from arena.worst_cases.minimax import distance, given_away
from arena.worst_cases.pictures import pictures
from arena.worst_cases.play import estimate
from arena.worst_cases.target import Claim, Target, target_of, why_no_worst_case
from arena.worst_cases.witnesses import FactRefuted, Witness, Witnesses, answer_folder

BRIEF_SCRUTINY = 0.02  # The share of the usual samples on which a bracket alone tests a learner of the totals.
BROKEN_FORMULA = "on some losses its formula gives NaN"


def solution(base: Scenario, exceed: Any, levels: Any, progress: bool) -> dict[str, Any]:
    """Work out the bracket of the worst mean regret, or of the worst tail, and write nothing."""
    match = checked_match(base, exceed, levels)
    asked = {"levels": levels and int(levels), "progress": progress}
    target = briefly_examined(match, scrutiny=BRIEF_SCRUTINY, **asked) if exceed is None else None
    if target is not None:
        bracket = solving.worst_mean(target)
        solving.narrow(target, [bracket], solving.PROVERS[:1])
    if target is None or bracket.grid is None:
        target = examined(base, match, **asked)[0]
        bracket = solving.worst_mean(target) if exceed is None else solving.worst_tail(target, float(exceed))
        solving.narrow(target, [bracket])
    else:
        solving.narrow(target, [bracket], solving.FINDERS)
    best = bracket.lower
    assert best is not None  # The regret is always a number.
    if best.error is not None:  # The best of several estimates is partly the luckiest.
        best = estimate(bracket, best.attack, "fresh") or best
    lower, upper, is_exact = ends_of(bracket, best)
    curve: dict[str, list[Any]] = {"rounds": [match.game.rounds], "lower": [lower], "upper": [upper]}
    if exceed is not None:
        thresholds, lowers = (each.tolist() for each in best.tail) if best.tail else ([float(exceed)], [lower])
        uppers = (lowers if is_exact else [None] * len(lowers)) if best.tail else [upper]
        curve = {"thresholds": thresholds, "lower": lowers, "upper": uppers}
    elif bracket.regrets:
        curve = _regret_curve(bracket, match.game.rounds)
        curve["lower"][-1] = lower
    return {
        "master": match.master.label,
        "experts": match.game.experts,
        "rounds": match.game.rounds,
        "feedback": spec_of(match.game.feedback),
        "exceed": None if exceed is None else float(exceed),
        "levels": target.levels,
        "lower": lower if upper is None else min(lower, upper),
        "upper": plain(upper),
        "exact": is_exact,
        "curve": curve,
        "standard_error": None if best.error is None else best.error * (bracket.stated.delta or 1),
        "grid": bracket.grid,
        "why_no_upper": bracket.why_no_upper if upper is None else None,
    }


def _regret_curve(bracket: Bracket, points: int) -> dict[str, list[Any]]:
    """Return both ends of the worst regret after each round, as far as the lattice has given them."""
    lower = bracket.regrets.get("lower", np.zeros(0))
    upper = lower if bracket.target.levels else bracket.regrets.get("upper")
    return curve_of(range(1, len(lower) + 1), points, lower=lower, upper=upper)


def answer(
    base: Scenario, exceed: Any, out: Any, run: Callable[..., Any], levels: Any, tuning: Any = None, **asked: Any
) -> dict[str, Any]:
    """Work out the worst case, and save it with its runs in the folder `out`.

    `base` has the master, the size of the game, the metric and any claims. A `tuning` that chose it is stored too.
    """
    match = checked_match(base, exceed, levels)
    asked["levels"] = levels and int(levels)
    Folder.require_free(out)
    target, seen = examined(base, match, **asked)
    with answer_folder(None if out is None else as_path(out, "out")) as folder:
        witnesses = Witnesses(target, base, run, folder, seen)
        while True:
            try:
                return folder.publish(
                    _answer(witnesses, None if exceed is None else float(exceed)) | {"tuning": tuning}
                )
            except FactRefuted:  # All is worked out again without that fact. The runs stay, as its evidence.
                witnesses.target = target_of(target.match, witnesses.seen, target.metric, **asked)


def _answer(witnesses: Witnesses, exceed: float | None) -> dict[str, Any]:
    target = witnesses.target
    facts, label, claims = target.facts, target.match.master.label, target.claims
    fixed, adapting = solving.worst_mean(target, "oblivious"), None
    if exceed is not None:
        adapting = solving.worst_tail(target, exceed)
    elif target.repeats > 1 or facts.why_own_draws or facts.marginal:
        adapting = solving.worst_mean(target)
    brackets = {claim: solving.posed(target, bound, claim) for claim, bound in claims.items()}
    solving.narrow(target, [each for each in (fixed, adapting, *brackets.values()) if each])

    has_two_forms = facts.randomised and target.metric is not None and target.metric.has_two_forms
    form = {"form": target.form if has_two_forms else None}
    name = "worst" if exceed is None else "witness"
    sequence, worst = questions.worst_mean(fixed, witnesses, name, f"The worst losses found for {label}", None)
    drawn, tail, adaptive, main = [("worst-sequence", "The worst fixed sequence", worst, False)], None, None, worst
    if adapting and exceed is not None:
        tail, main = questions.worst_tail(adapting, witnesses, exceed)
        drawn.insert(0, ("worst-policy", "The adversary of the worst tail", main, True))
    elif adapting:
        title, games = f"The worst adaptive adversary for {label}", witnesses.trial_size(questions.MEAN_DELTA)
        adaptive, played = questions.worst_mean(adapting, witnesses, "adaptive", title, games)
        drawn.insert(0, ("worst-policy", "The worst adaptive adversary", played, False))

    findings = {claim: _judged(brackets[claim], claim, claims[claim], witnesses, worst) for claim in claims}
    bounds = [each.as_data(claim, claims[claim], target) for claim, each in findings.items()]
    if tail is not None and exceed is not None:
        fallen = [claim.position for claim, each in findings.items() if each.verdict in (REFUTED, NOT_APPLICABLE)]
        tail["allowed"] = questions.allowances(fixed, exceed, tail["thresholds"], fallen)
    examples = {claim: each.example for claim, each in findings.items() if each.example}
    for claim, example in examples.items():
        title = f"The counter-example to '{claim.name}'"
        drawn.append((f"counter-example-{claim.position}", title, example, claims[claim].kind == "tail"))

    match, first_bound = worst.match, worst.match["curves"]["bound"]
    regret = sequence if target.metric is None else match["expected_regret"] or match["actual_regret"]
    worst_regret = max(each["mean"] for each in (sequence, adaptive) if each)
    return {
        **{key: match[key] for key in ("master", "experts", "rounds")},
        "regret": regret["mean"],
        **{key: regret[key] for key in ("standard_error", "low", "high")},
        "upper": tail["upper"] if tail else regret.get("upper"),
        "exact": (tail or sequence)["exact"],
        "note": " ".join([wording.note(sequence, match["replicas"]), *match["notes"]]).strip(),
        "curve": _regret_curve(fixed, CURVE_POINTS),
        "run": main.described()["run"],
        "bound": first_bound and {"name": first_bound["name"], "allowed": first_bound["allowed"][-1]},
        "minimax": distance(target, worst_regret, exceed, tail["probability"] if tail else None),
        "hunted": [each["name"] for each in bounds if each["verdict"] != NOT_APPLICABLE],
        "not_hunted": [
            {"bound": each["name"], "reason": each["reason"]} for each in bounds if each["verdict"] == NOT_APPLICABLE
        ],
        "violations": [_violation(claim, example, findings[claim].reason) for claim, example in examples.items()],
        "bounds": bounds,
        "feedback": spec_of(target.game.feedback),
        "metric": target.metric.label if target.metric else "regret",
        **form,
        "levels": target.levels,
        "witness": sequence | form,
        "adaptive": adaptive and adaptive | form,
        "exceed": exceed,
        "probability": tail and tail["probability"],
        "tail": tail,
        "adversary": main.described()["adversary"],
        "pictures": [*_pictures(target, drawn), *given_away(target, worst.attack)],
    }


def _judged(bracket: Bracket | None, claim: Claim, bound: Bound, witnesses: Witnesses, worst: Witness) -> Finding:
    finding = judge(bracket, claim, witnesses) if bracket else Finding()
    if finding.verdict == NOT_APPLICABLE and finding.reason is None:
        in_play, facts = worst.verdict(claim), witnesses.target.facts
        unshown = bound.unmet or facts.why_dependent or facts.why_no_law or BROKEN_FORMULA
        shown = in_play["reason"] if in_play["verdict"] == NOT_APPLICABLE else unshown
        finding.reason = why_no_worst_case(metric_of(bound)) or shown
    return finding


def _violation(claim: Claim, example: Witness, reason: str | None) -> dict[str, Any]:
    named = {"bound": claim.name, "position": claim.position, "reason": reason}
    return named | {"losses": example.losses()} | example.described()


def _pictures(target: Target, drawn: list[tuple[str, str, Witness, bool]]) -> Iterator[dict[str, Any]]:
    for name, title, witness, is_for_a_tail in drawn:
        yield from pictures(target, witness.attack, name, title, is_for_a_tail)
