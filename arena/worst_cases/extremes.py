"""The two questions that need no claim: the worst tail, and the worst mean that an adaptive adversary can reach."""

from collections.abc import Collection
from typing import Any

import attrs
import numpy as np

from arena.kernels.layout import Array
from arena.kernels.scoring import ROUNDING
from arena.scenario.claims import stated_bounds
from arena.scenario.plan import column_names
from arena.scoring.inequalities import headline, tail_probabilities
from arena.scoring.scorecard import metric_of
from arena.scoring.statistics import binomial_limits
from arena.worst_cases.chance import solve, strongest_sight
from arena.worst_cases.lattice import fixed_allowance
from arena.worst_cases.on_the_tree import PartOfMetric
from arena.worst_cases.solutions import Odds
from arena.worst_cases.tactics import propose
from arena.worst_cases.target import Target, Unsolved, why_unsolved
from arena.worst_cases.witnesses import CONTRADICTED, Witnesses
from arena.worst_cases.wording import losses_on

CURVE_POINTS = 200  # The most thresholds in the figure of a tail that was seen in play.


def how_found(target: Target, why_searched: str | None) -> dict[str, Any]:
    """Return the entries `exact` and `why_searched` of a figure."""
    return {"exact": why_searched is None and target.solvers_cover_it, "why_searched": why_searched}


def worst_tail(target: Target, exceed: float, witnesses: Witnesses, hint: Array) -> dict[str, Any]:
    """Return the largest P[value >= exceed]. That of a search is the share of fresh games in which it happened."""
    just_below = exceed - 2 * ROUNDING * target.match.game.rounds
    bound = target.question(just_below, kind="tail", delta=0.5)
    sight = strongest_sight(target, bound) or "adaptive"
    odds = solve(target, bound, sight)
    attack = odds.attack if isinstance(odds, Odds) else propose(target, bound, sight, hint=hint).attack
    question = f"The worst adversary for {target.match.master.label}"
    witness = witnesses.save(attack, "worst", question, witnesses.trial_size())
    column = "actual_regret" if target.metric is None else column_names(target.metric)["actual"]
    values = witness.result.replicas[column].to_numpy()
    hits = int((values > just_below).sum())
    thresholds = np.unique(np.quantile(values, np.linspace(0, 1, CURVE_POINTS), method="higher"))
    if isinstance(odds, Odds) and not witnesses.confirm(odds.value, hits, len(values)):
        odds = CONTRADICTED
    found = {"witness": witness, "replicas": len(values), "hits": hits}
    found |= how_found(target, why_unsolved(odds))
    seen = thresholds, (values >= thresholds[:, None]).mean(axis=1)
    if isinstance(odds, Unsolved):
        low, high = binomial_limits(hits, len(values), 0.025)
        found |= {"probability": hits / len(values), "low": low, "high": high}
    else:
        found |= {"probability": odds.value, "low": None, "high": None}
        seen = odds.tail or seen
    return found | {"thresholds": seen[0].tolist(), "probabilities": seen[1].tolist()}


def allowances(
    target: Target, exceed: float, thresholds: list[float], worst: float | None, fallen: Collection[int]
) -> list[dict[str, Any]]:
    """Return what the unrefuted bounds allow, at `exceed` and at each threshold. `worst` is the exact largest l - s."""
    match, game, found = target.match, target.match.game, list[dict[str, Any]]()
    stated = stated_bounds(match)
    standing = [bound for position, bound in enumerate(stated) if position not in fallen]
    for bound in standing:
        is_about_it = bound.kind == "tail" and bound.observed is None and metric_of(bound) == target.metric
        applies = is_about_it and strongest_sight(target, bound) not in (None, "oblivious") and not bound.premise
        if applies and (allowed := fixed_allowance(bound, game)) is not None:
            limits = [bound.delta if x > allowed else None for x in (exceed, *thresholds)]
            found.append({"name": bound.name, "probability": limits[0], "probabilities": limits[1:]})
    position = headline(match, stated)
    name, regret = f"The worst expected regret (for {losses_on(target.solver_levels)})", worst
    if position is not None and position not in fallen and stated[position].premise is None:
        allowed = fixed_allowance(stated[position], game) if stated[position].against != "oblivious" else None
        if allowed is not None:
            name, regret = stated[position].name, allowed
    if target.metric is None and regret is not None and not target.facts.marginal:
        rows = [tail_probabilities(match, target.facts, x - regret, game.rounds) for x in (exceed, *thresholds)]
        for inequality in ("Azuma", "Freedman"):
            first, *rest = (row[inequality] for row in rows)
            if not isinstance(first, str):
                found.append({"name": f"{name} with {inequality}", "probability": first, "probabilities": rest})
    return found


def worst_mean(target: Target, witnesses: Witnesses, hint: Array) -> dict[str, Any]:
    """Return the largest mean that an adversary reaches by watching the draws, in the form of the worst sequence's.

    The two forms of the regret, and those of a mean against each expert, have the same mean.
    """
    metric, form, bound = target.metric, "actual", target.question(1, kind="mean")
    if metric is not None and metric.has_two_forms and not metric.by_expert and target.form == "expected":
        form, bound = "expected", attrs.evolve(bound, metric=PartOfMetric(metric, label=metric.label))
    sight = strongest_sight(target, bound) or "adaptive"
    odds = solve(target, bound, sight)
    attack = odds.attack if isinstance(odds, Odds) else propose(target, bound, sight, 0.5, hint).attack
    witness = witnesses.save(attack, "adaptive", f"The worst adaptive adversary for {target.match.master.label}")
    estimate = witness.match["actual_regret"] if metric is None else witness.match["metrics"][metric.label][form]
    if isinstance(odds, Odds):
        estimate = {"mean": odds.value, "low": None, "high": None, "standard_error": None}
    return {**estimate, **how_found(target, why_unsolved(odds)), **witness.described()}
