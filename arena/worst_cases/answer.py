"""The worst case of a master, from the question to the answer and its saved runs."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, cast

import attrs
import numpy as np

from arena.audit.examination import examine, examined_at_once, needs_law_check, observations
from arena.core.bounds import Bound
from arena.core.match import Match
from arena.core.messages import SIGHTS
from arena.errors import InputError
from arena.files import as_path
from arena.kernels.memory import keep_freed_memory
from arena.memory import require_memory
from arena.plugins.specs import spec_of
from arena.rules import solo
from arena.scenario.claims import require_tail_bounds, stated_bounds
from arena.scenario.limits import replica_memory
from arena.scenario.plan import plan
from arena.scenario.scenario import Scenario
from arena.scoring.facts import Observations, why_no_expected_loss, why_not_applicable
from arena.scoring.inequalities import headline
from arena.store.folder import Folder
from arena.worst_cases import chance, extremes, wording
from arena.worst_cases.chance import strongest_sight
from arena.worst_cases.finding import NOT_APPLICABLE, REFUTED, SURVIVED, VERIFIED, ClaimFinding
from arena.worst_cases.minimax import minimax
from arena.worst_cases.result import WorstCase
from arena.worst_cases.search import MOST_SEQUENCE_CELLS, effort
from arena.worst_cases.solutions import Attack
from arena.worst_cases.sure import Sequences
from arena.worst_cases.target import Claim, Target, target_of
from arena.worst_cases.witnesses import FRESH_REPLICAS, FactRefuted, Witness, Witnesses, answer_folder

MOST_LEVELS = 100  # Steps between the losses 0 and 1. The moves of a round grow as a power of it.
LARGEST_THRESHOLD = 1e308  # Near the largest float, which a Python integer can pass.
EXAMINED_BLOCKS = 20  # The most blocks in which a master's own draws are examined behind one expert.
EXAMINED_ROUNDS = 400  # Over all those blocks, so that a long game takes fewer.
BROKEN_FORMULA = "on some losses its formula gives NaN"


def answer(base: Scenario, exceed: Any, out: Any, run: Callable[..., Any], levels: Any, **asked: Any) -> WorstCase:
    """Work out the worst case, and save it with its runs in the folder `out`.

    `base` has the master, the size of the game, the metric and any claims. Its adversary only examines the master.
    """
    if not (levels is None or (isinstance(levels, Integral) and 1 <= int(levels) <= MOST_LEVELS)):
        raise InputError(f"levels must be a whole number from 1 to {MOST_LEVELS}, not {levels!r:.80}.")
    asked["asked_levels"] = None if levels is None else int(levels)
    Folder.require_free(out)
    target, seen = _examined(base, exceed, **asked)
    with answer_folder(None if out is None else as_path(out, "out")) as folder:
        witnesses = Witnesses(target, base, run, folder, seen)
        while True:
            try:
                return WorstCase(folder.publish(_answer(witnesses.target, exceed, witnesses)))
            except FactRefuted:  # All is worked out again without that fact. The runs stay, as its evidence.
                witnesses.target = target_of(target.match, witnesses.seen, target.metric, **asked)


def _answer(target: Target, exceed: Any, witnesses: Witnesses) -> dict[str, Any]:
    sequences = Sequences(target)
    tail = None if exceed is None else extremes.worst_tail(target, float(exceed), witnesses, sequences.worst)
    question = f"The worst losses found for {target.match.master.label}"
    witness = witnesses.save(Attack.of_losses(sequences.worst), "witness" if tail else "worst", question)
    match, metric = witness.match, target.metric and target.metric.label
    regret = match["expected_regret"] or match["actual_regret"]
    value = regret if metric is None else match["metrics"][metric][target.form] or match["metrics"][metric]["actual"]
    claims = target.claims
    judged = {claim: _judged(claim, bound, sequences, witnesses, witness) for claim, bound in claims.items()}
    bounds = [
        finding.as_data(claim, claims[claim]) | {"reason": wording.reason(target, claims[claim], finding)}
        for claim, finding in judged.items()
    ]
    may_gain_by_adapting = target.repeats > 1 or target.facts.why_own_draws or target.facts.marginal
    first_bound = match["curves"]["bound"]
    beaten = sequences.worst_on_the_grid if sequences.is_beaten else None
    main = witness
    if tail is not None:
        main = tail.pop("witness")
        fallen = [claim.position for claim, each in judged.items() if each.verdict in (REFUTED, NOT_APPLICABLE)]
        tail["allowed"] = extremes.allowances(target, exceed, tail["thresholds"], sequences.worst_on_the_grid, fallen)
        tail |= main.described()
    worst_sequence = {**value, **extremes.how_found(target, sequences.why_searched), **witness.described()}
    has_two_forms = target.facts.randomised and target.metric is not None and target.metric.has_two_forms
    form, adaptive = target.form if has_two_forms else None, None
    if may_gain_by_adapting and not tail:
        adaptive = extremes.worst_mean(target, witnesses, sequences.worst) | {"form": form}
    return {
        **{key: match[key] for key in ("master", "experts", "rounds")},
        "regret": regret["mean"],
        **{key: regret[key] for key in ("standard_error", "low", "high")},
        "exact": (tail or worst_sequence)["exact"],
        "note": wording.note(target, sequences.why_searched, beaten, value, match),
        "run": main.described()["run"],
        "bound": first_bound and {"name": first_bound["name"], "allowed": first_bound["allowed"][-1]},
        "minimax": minimax(match["experts"], match["rounds"]),
        "hunted": [each["name"] for each in bounds if each["verdict"] != NOT_APPLICABLE],
        "not_hunted": [
            {"bound": each["name"], "reason": each["reason"]} for each in bounds if each["verdict"] == NOT_APPLICABLE
        ],
        "violations": [_violation(claim, each.example, each.reason) for claim, each in judged.items() if each.example],
        "bounds": bounds,
        "feedback": spec_of(target.match.game.feedback),
        "metric": metric or "regret",
        "form": form,
        "levels": target.asked_levels,
        "witness": worst_sequence | {"form": form},
        "adaptive": adaptive,
        "exceed": None if exceed is None else float(exceed),
        "probability": tail and tail["probability"],
        "tail": tail,
        "adversary": main.described()["adversary"],
    }


def _examined(base: Scenario, exceed: Any, **asked: Any) -> tuple[Target, Observations]:
    """Check the question and examine the master. Return the target, and what was seen of it."""
    if len(base.masters) > 1 or len(base.metrics) > 1:
        raise InputError("A worst case is sought for one master and one metric at a time.")
    if not (exceed is None or (isinstance(exceed, Real) and abs(cast(float, exceed)) < LARGEST_THRESHOLD)):
        raise InputError(f"exceed must be a finite number, not {exceed!r:.80}.")
    match, metric = plan(base).matches[0], next(iter(base.metrics), None)
    master, game = match.master, match.game
    if exceed is not None and metric is not None and metric.by_expert:
        raise InputError(f"'{metric.label}' is a mean over games, so a single game has no value of it.")
    if match.recorded:
        raise InputError(f"The search plays thousands of games at once, which '{master.label}' cannot.")
    if game.experts * game.rounds > MOST_SEQUENCE_CELLS:
        raise InputError(f"The search takes at most {MOST_SEQUENCE_CELLS:,} rounds times experts.")
    solo.require_synchronous(master)
    if headline(match, stated_bounds(match)) is None:  # Otherwise each delta adds that bound with Azuma's inequality.
        require_tail_bounds(match)
    keep_freed_memory()
    findings = [examine(match)]
    seen = observations(findings).with_those_of(_behind_one_expert(base, match))
    target = target_of(match, seen, metric, **asked)
    target.require_measurable(next(iter(findings[0]["metrics"]), None))
    population = effort(target)[0]
    rows = max(population * target.repeats, FRESH_REPLICAS if target.repeats > 1 else 1)
    require_memory(
        32 * population * game.experts * game.rounds + rows * replica_memory(match), "Use fewer experts or rounds."
    )
    return target, seen


def _behind_one_expert(base: Scenario, match: Match) -> Observations:
    """Examine a master's own draws where one expert leads. That tests its smallest weights, which the solvers trust."""
    if not needs_law_check(match):
        return Observations()
    rounds, at_once = match.game.rounds, examined_at_once(match)
    losses = np.tile(np.arange(match.game.experts) > 0, (rounds, 1)).astype(float)
    one_sided = plan(attrs.evolve(base, adversaries=Attack.of_losses(losses).adversary())).matches[0]
    blocks = min(EXAMINED_BLOCKS, 1 + EXAMINED_ROUNDS // rounds)
    return observations([examine(one_sided, block * at_once) for block in range(blocks)])


def _judged(claim: Claim, bound: Bound, sequences: Sequences, witnesses: Witnesses, worst: Witness) -> ClaimFinding:
    if bound.kind == "sure":
        finding = sequences.judge(claim, bound, witnesses)
    else:
        finding = chance.judge(sequences.target, claim, bound, witnesses, sequences.worst)
    if finding.verdict == NOT_APPLICABLE and finding.reason is None:
        shown = worst.verdict(claim)
        facts = sequences.target.facts
        unshown = bound.unmet or facts.why_dependent or facts.why_no_law or BROKEN_FORMULA
        finding.reason = shown["reason"] if shown["verdict"] == NOT_APPLICABLE else unshown
    return _within_its_reach(finding, bound, sequences.target)


def _within_its_reach(finding: ClaimFinding, bound: Bound, target: Target) -> ClaimFinding:
    """Weaken a finding that covers fewer losses, or weaker adversaries, than the claim is about."""
    if finding.verdict == NOT_APPLICABLE:
        return finding
    finding.sight = strongest_sight(target, bound)
    if not target.solvers_cover_it:
        finding.exact = False
        if finding.verdict == VERIFIED:
            finding.verdict = SURVIVED
    # An informed adversary is an adaptive one that sees the weights, where there are any and they hide the draw.
    claimed = "adaptive" if bound.strongest_sight == "informed" else bound.strongest_sight
    if finding.verdict == REFUTED or SIGHTS.index(finding.sight or "oblivious") >= SIGHTS.index(claimed):
        return finding
    reason = why_not_applicable(bound, target.facts, claimed, target.match.game)
    reason = reason or why_no_expected_loss(target.facts, claimed)
    return ClaimFinding(reason=f"{reason}; to ask about weaker adversaries alone, give against='{finding.sight}'")


def _violation(claim: Claim, example: Witness, reason: str | None) -> dict[str, Any]:
    named = {"bound": claim.name, "position": claim.position, "reason": reason}
    return named | {"losses": example.losses()} | example.described()
