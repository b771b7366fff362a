"""The probability of a far deviation or regret, and the bounds beside it."""

import math
from numbers import Real
from typing import Any

from arena.engine.match import Match
from arena.errors import InputError, unknown
from arena.game import solo
from arena.game.declarations import arena_draws
from arena.game.facts import Facts, Observations, facts_of
from arena.memory import require_memory
from arena.study.analysis.inequalities import why_no_martingale
from arena.study.examination import examine, facts_from
from arena.study.limits import block_size, replica_memory
from arena.study.plan import plan
from arena.study.probes.far_tail.allowances import Allowances
from arena.study.probes.far_tail.limits import Weighing
from arena.study.probes.far_tail.pilots import choose_proposal
from arena.study.probes.far_tail.sampling import Event, Statistic, sample
from arena.study.progress import progress_bar
from arena.study.scenario import Scenario


def estimate_tail(
    scenario: Scenario, exceed: float, of: Statistic = "deviation", progress: bool = True
) -> dict[str, Any]:
    """P[u - l >= exceed], or P[u - min s >= exceed], with 95% limits and each bound beside it."""
    if not isinstance(scenario, Scenario):
        raise InputError(f"A far tail is estimated for an arena.Scenario, not for {scenario!r}.")
    if of not in ("deviation", "regret"):
        raise unknown("statistic", of, ("deviation", "regret"))
    if not (isinstance(exceed, Real) and math.isfinite(exceed)):
        raise InputError(f"exceed must be a finite number, not {exceed!r}.")
    planned = plan(scenario)
    if len(planned.matches) + len(planned.skipped) > 1:
        raise InputError("A far tail is estimated for one master against one adversary.")
    match, replicas = planned.matches[0], scenario.replicas
    solo.require_synchronous(match.master)
    _require_tiltable(match, facts_of(match.master, Observations()), of)
    require_memory(2 * replica_memory(match) * block_size(match), "Use fewer experts or smaller players.")
    facts, event = facts_from(match, [examine(match)]), Event(match, of, float(exceed))
    _require_tiltable(match, facts, of)
    proposal = choose_proposal(event, replicas)
    weighing, allowances = Weighing(event, proposal, facts), Allowances(event, facts)
    with progress_bar(replicas, progress) as advance:
        for paths in sample(event, proposal, replicas, allowances.followed):
            weighing.add(paths)
            allowances.add(paths)
            advance(len(paths.values))
    found = weighing.estimate(allowances.proved())
    return {
        **{"master": match.master.label, "adversary": match.adversary.label, "of": of, "exceed": exceed},
        **{"experts": match.game.experts, "rounds": match.game.rounds, "replicas": replicas, "seed": match.seed},
        **found,
        "tilt": float(proposal.ladder.tilts[proposal.ladder.shares[:-1].argmax()])
        if proposal.ladder.tilts.any()
        else 0.0,
        "tilts_luck": len(proposal.options) > 1,
        "bounds": allowances.beside(found["low"]),
    }


def _require_tiltable(match: Match, facts: Facts, of: Statistic) -> None:
    master = match.master
    if match.recorded:
        reason: str | None = "a player's replies cannot be recomputed"
    elif not facts.randomised and of == "regret":
        reason = None if match.game.bounded else "the losses have no stated range"
    elif facts.marginal or (facts.randomised and facts.why_hidden_draws and not arena_draws(master)):
        reason = "the master's state depends on draws other than the choice that it plays"
    elif master.overrides("revise"):
        reason = "the master chooses after it has seen the losses"
    else:
        reason = why_no_martingale(match, facts)
    if reason:
        raise InputError(f"Tilting is not valid for '{master.label}' against '{match.adversary.label}': {reason}.")
