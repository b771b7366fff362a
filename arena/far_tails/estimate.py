"""The probability of a far deviation or regret, and the bounds beside it."""

import math
from contextlib import closing
from functools import partial
from numbers import Real
from typing import Any

import attrs

from arena.audit.examination import examine, examined_at_once, facts_from, needs_law_check
from arena.core.declarations import arena_draws, plays_the_match
from arena.core.match import Match
from arena.errors import InputError
from arena.far_tails.allowances import Allowances, Extremes
from arena.far_tails.limits import Weighing, Weights
from arena.far_tails.pilots import choose_proposal
from arena.far_tails.sampling import Event, blocks_of, paths_of
from arena.memory import require_memory
from arena.progress import progress_bar
from arena.rules import solo
from arena.running.run import RunOptions, workers_for
from arena.running.workers import in_order
from arena.scenario.fields import MetricLike, as_metric
from arena.scenario.limits import block_size, replica_memory
from arena.scenario.plan import plan
from arena.scenario.scenario import Scenario
from arena.scoring.facts import Facts, Observations, facts_of
from arena.scoring.inequalities import why_no_martingale


def far_tail(
    scenario: Scenario, exceed: float, of: MetricLike | None, progress: bool, workers: int | None
) -> dict[str, Any]:
    """Return the entries of a FarTail. `arena.estimate_tail` describes the arguments."""
    if not isinstance(scenario, Scenario):
        raise InputError(f"A far tail is estimated for an arena.Scenario, not for {scenario!r}.")
    if of is None and len(scenario.metrics) > 1:
        raise InputError("A far tail is of one quantity, and the scenario has several metrics. Name one with of=.")
    subject = next(iter(scenario.metrics), "deviation") if of is None else of
    metrics: tuple[Any, ...] = () if subject in ("deviation", "regret") else (as_metric(subject),)
    if any(metric.by_expert for metric in metrics):
        raise InputError(f"'{metrics[0].label}' is a mean over games, so a single game has no value of it.")
    if any(map(plays_the_match, metrics)):
        raise InputError(f"'{metrics[0].label}' has no far tail, since it needs the adversary's own, untilted numbers.")
    name = str(metrics[0].label if metrics else subject)
    if not (isinstance(exceed, Real) and math.isfinite(exceed)):
        raise InputError(f"exceed must be a finite number, not {exceed!r}.")
    planned = plan(scenario)
    if len(planned.matches) + len(planned.skipped) > 1:
        raise InputError("A far tail is estimated for one master against one adversary.")
    match, replicas = attrs.evolve(planned.matches[0], metrics=metrics), scenario.replicas
    solo.require_synchronous(match.master)
    _require_tiltable(match, facts_of(match.master, Observations()), name)
    require_memory(2 * replica_memory(match) * block_size(match), "Use fewer experts or smaller players.")
    processes = workers_for(planned, replicas, RunOptions(workers))
    findings = [examine(match)]
    if any(findings[0]["metrics"]):
        raise InputError(f"The metric '{name}' has no far tail: {findings[0]['metrics'][0]}.")
    if needs_law_check(match):  # The paths replace its draws, so those are checked in as many plain games.
        further = range(0, replicas, examined_at_once(match))[1:]
        findings += in_order((partial(examine, match, first) for first in further), processes)
    facts, event = facts_from(match, findings), Event(match, name, float(exceed))
    _require_tiltable(match, facts, name)
    proposal = choose_proposal(event, replicas)
    weighing, allowances = Weighing(event, proposal, facts), Allowances(event, facts)
    tasks = (partial(_read_block, weighing, allowances, block) for block in blocks_of(event, replicas))
    with progress_bar(replicas, progress) as advance, closing(in_order(tasks, processes)) as blocks:
        for weights, extremes in blocks:
            weighing.add(weights)
            allowances.add(extremes, weights.paths)
            advance(weights.paths)
    found, (tilts, shares) = weighing.estimate(allowances.proved()), proposal.ladder
    return {
        **{"master": match.master.label, "adversary": match.adversary.label, "of": name, "exceed": exceed},
        **{"experts": match.game.experts, "rounds": match.game.rounds, "replicas": replicas, "seed": match.seed},
        **found,
        "tilt": float(tilts[shares[:-1].argmax()]) if tilts.any() else 0.0,
        "tilts_luck": len(proposal.options) > 1,
        "bounds": allowances.beside(found["low"]),
    }


def _read_block(weighing: Weighing, allowances: Allowances, replicas: range) -> tuple[Weights, Extremes]:
    paths = paths_of(weighing.event, weighing.proposal, replicas, allowances.followed)
    return weighing.read(paths), allowances.read(paths)


def _require_tiltable(match: Match, facts: Facts, of: str) -> None:
    master = match.master
    if match.recorded:
        reason: str | None = "a player's replies cannot be recomputed"
    elif facts.why_dependent:
        reason = facts.why_dependent
    elif not facts.randomised and of != "deviation":
        reason = None if match.game.bounded else "the losses have no stated range"
    elif facts.marginal or (facts.randomised and facts.why_hidden_draws and not arena_draws(master)):
        reason = "the master's state depends on draws other than the choice that it plays"
    elif master.overrides("revise"):
        reason = "the master chooses after it has seen the losses"
    else:
        reason = why_no_martingale(match, facts) or facts.why_draws_are_fixed
    if reason:
        raise InputError(f"Tilting is not valid for '{master.label}' against '{match.adversary.label}': {reason}.")
