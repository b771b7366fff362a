"""The worst case of a master, from the question to the answer and its saved runs."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, cast

import attrs
import numpy as np

from arena.errors import InputError
from arena.game import solo
from arena.game.bounds import Bound
from arena.game.facts import Observations
from arena.game.hypotheses import why_no_expected_loss, why_not_applicable
from arena.game.match import Match
from arena.kernels.memory import keep_freed_memory
from arena.memory import require_memory
from arena.plugins.specs import spec_of
from arena.runs.folder import Folder
from arena.study.answers import WorstCase
from arena.study.examination import examine, examined_at_once, observations
from arena.study.limits import replica_memory
from arena.study.plan import plan
from arena.study.probes.own_draw import draws_for_itself
from arena.study.probes.worst_case import chance, extremes, wording
from arena.study.probes.worst_case.finding import NOT_APPLICABLE, REFUTED, Finding
from arena.study.probes.worst_case.minimax import minimax
from arena.study.probes.worst_case.odds import strongest_sight
from arena.study.probes.worst_case.search import MOST_CELLS, effort
from arena.study.probes.worst_case.solutions import Attack
from arena.study.probes.worst_case.sure import Sequences
from arena.study.probes.worst_case.target import Claim, Target, target_of
from arena.study.probes.worst_case.witnesses import FRESH_REPLICAS, FactRefuted, Witness, Witnesses
from arena.study.scenario import Scenario

MOST_LEVELS, LARGEST = 100, 1e308
EXAMINED_BLOCKS, EXAMINED_ROUNDS = 20, 400
BROKEN_FORMULA = "on some losses its formula gives NaN, or it mixes the replicas"


def answer(base: Scenario, exceed: Any, out: Any, run: Callable[..., Any], **asked: Any) -> WorstCase:
    """`base` has the master, the size of the game, the metric and any claims. Its adversary only examines."""
    Folder.require_free(out)
    target, seen = _examined(base, exceed, **asked)
    witnesses = Witnesses(target, base, run, out, seen)
    while True:
        try:
            return _answer(witnesses.target, exceed, witnesses)
        except FactRefuted:  # All is worked out again without that fact. The runs stay, as its evidence.
            witnesses.target = target_of(target.match, witnesses.seen, target.metric, **asked)


def _answer(target: Target, exceed: Any, witnesses: Witnesses) -> WorstCase:
    sequences = Sequences(target)
    tail = None if exceed is None else extremes.worst_tail(target, float(exceed), witnesses, sequences.worst)
    question = f"The worst losses found for {target.match.master.label}"
    witness = witnesses.save(Attack.of_losses(sequences.worst), "witness", question)
    match, exact, metric = witness.match, sequences.why_searched is None, target.metric and target.metric.label
    regret = match["expected_regret"] or match["actual_regret"]
    value = regret if metric is None else match["metrics"][metric]["expected"] or match["metrics"][metric]["actual"]
    claims, facts = target.claims, target.facts
    judged = {claim: _judged(claim, bound, sequences, witnesses, witness) for claim, bound in claims.items()}
    bounds = [
        finding.as_data(claim, claims[claim]) | {"reason": wording.reason(target, claims[claim], finding)}
        for claim, finding in judged.items()
    ]
    draws_matter = target.repeats > 1 or facts.why_own_draws or facts.marginal or (metric and facts.randomised)
    headline = match["curves"]["bound"]
    main = witness if tail is None else tail.pop("witness")
    if tail is not None:
        worst = regret["mean"] if exact else None
        fallen = [claim.position for claim, each in judged.items() if each.verdict in (REFUTED, NOT_APPLICABLE)]
        tail["allowed"] = extremes.allowances(target, exceed, tail["thresholds"], worst, fallen)
        tail |= main.described()
    found = {
        **{key: match[key] for key in ("master", "experts", "rounds")},
        "regret": regret["mean"],
        **{key: regret[key] for key in ("standard_error", "low", "high")},
        "exact": tail["exact"] if tail else exact,
        "note": wording.note(target, sequences.why_searched, sequences.found.regret, value, match),
        "run": str(main.result.path),
        "bound": headline and {"name": headline["name"], "allowed": headline["allowed"][-1]},
        "minimax": minimax(match["experts"], match["rounds"]),
        "hunted": [each["name"] for each in bounds if each["verdict"] != NOT_APPLICABLE],
        "not_hunted": [
            {"bound": each["name"], "reason": each["reason"]} for each in bounds if each["verdict"] == NOT_APPLICABLE
        ],
        "violations": [_violation(claim, each.example, each.reason) for claim, each in judged.items() if each.example],
        "bounds": bounds,
        "feedback": spec_of(target.match.game.feedback),
        "metric": metric or "regret",
        "levels": int(target.levels),
        "witness": {**value, "exact": exact, **witness.described()},
        "adaptive": extremes.worst_mean(target, witnesses, sequences.worst) if draws_matter and not tail else None,
        "exceed": None if exceed is None else float(exceed),
        "probability": tail and tail["probability"],
        "tail": tail,
        "adversary": main.described()["adversary"],
        "report": str(main.result.path / "report.html"),
    }
    Folder(main.result.path).write_worst_case(found)
    return WorstCase(found)


def _examined(base: Scenario, exceed: Any, levels: Any, **asked: Any) -> tuple[Target, Observations]:
    if len(base.masters) > 1 or len(base.metrics) > 1:
        raise InputError("A worst case is sought for one master and one metric at a time.")
    if not (isinstance(levels, Integral) and 1 <= int(levels) <= MOST_LEVELS):
        raise InputError(f"levels must be a whole number from 1 to {MOST_LEVELS}, not {levels!r:.80}.")
    if not (exceed is None or (isinstance(exceed, Real) and abs(cast(float, exceed)) < LARGEST)):
        raise InputError(f"exceed must be a finite number, not {exceed!r:.80}.")
    match, metric = plan(base).matches[0], next(iter(base.metrics), None)
    master, game = match.master, match.game
    if exceed is not None and metric is not None and metric.by_expert:
        raise InputError(f"'{metric.label}' is a mean over games, so a single game has no value of it.")
    if match.recorded:
        raise InputError(f"The search plays thousands of games at once, which '{master.label}' cannot.")
    if game.experts * game.rounds > MOST_CELLS:
        raise InputError(f"The search takes at most {MOST_CELLS:,} rounds times experts.")
    solo.require_synchronous(master)
    keep_freed_memory()
    findings = [examine(match)]
    seen = observations(findings).with_those_of(_behind_one_expert(base, match))
    target = target_of(match, seen, metric, levels=int(levels), **asked)
    target.require_measurable(next(iter(findings[0]["metrics"]), None))
    population = effort(target)[0]
    rows = max(population * target.repeats, FRESH_REPLICAS if target.repeats > 1 else 1)
    require_memory(
        32 * population * game.experts * game.rounds + rows * replica_memory(match), "Use fewer experts or rounds."
    )
    return target, seen


def _behind_one_expert(base: Scenario, match: Match) -> Observations:
    """The solvers trust the smallest weights of a master that draws for itself. They show where one expert leads."""
    if not draws_for_itself(match.master):
        return Observations()
    rounds, at_once = match.game.rounds, examined_at_once(match)
    losses = np.tile(np.arange(match.game.experts) > 0, (rounds, 1)).astype(float)
    one_sided = plan(attrs.evolve(base, adversaries=Attack.of_losses(losses).adversary())).matches[0]
    blocks = min(EXAMINED_BLOCKS, 1 + EXAMINED_ROUNDS // rounds)
    return observations([examine(one_sided, block * at_once) for block in range(blocks)])


def _judged(claim: Claim, bound: Bound, sequences: Sequences, witnesses: Witnesses, worst: Witness) -> Finding:
    if bound.kind == "sure":
        finding = sequences.judge(claim, bound, witnesses)
    else:
        finding = chance.judge(sequences.target, claim, bound, witnesses, sequences.worst_of_all)
    if finding.verdict == NOT_APPLICABLE and finding.reason is None:
        shown = worst.verdict(claim)
        facts = sequences.target.facts
        unshown = facts.why_dependent or facts.why_no_law or BROKEN_FORMULA
        finding.reason = shown["reason"] if shown["verdict"] == NOT_APPLICABLE else unshown
    return _within_its_reach(finding, bound, sequences.target)


def _within_its_reach(finding: Finding, bound: Bound, target: Target) -> Finding:
    """A claim that names its adversaries is not vouched for on the strength of weaker ones."""
    if finding.verdict == NOT_APPLICABLE:
        return finding
    finding.sight = strongest_sight(target, bound)
    if finding.verdict == REFUTED or bound.against in ("informed", finding.sight):
        return finding
    reason = why_not_applicable(bound, target.facts, bound.against, target.match.game)
    return Finding(reason=reason or why_no_expected_loss(target.facts, bound.against))


def _violation(claim: Claim, example: Witness, reason: str | None) -> dict[str, Any]:
    named = {"bound": claim.name, "position": claim.position, "reason": reason}
    return named | {"losses": example.losses()} | example.described()
