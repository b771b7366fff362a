"""The answers to the questions that need no claim: the worst mean, and the worst tail."""

from collections.abc import Collection
from typing import Any

import numpy as np

from arena.errors import InputError
from arena.scenario.claims import stated_bounds
from arena.scenario.plan import column_names
from arena.scoring.inequalities import headline, tail_probabilities
from arena.scoring.scorecard import metric_of
from arena.scoring.statistics import binomial_limits
from arena.worst_cases.allowances import fixed_allowance
from arena.worst_cases.bracket import Bracket
from arena.worst_cases.judge import ends_of, plain, shown
from arena.worst_cases.solving import just_below
from arena.worst_cases.target import Target
from arena.worst_cases.witnesses import Witness, Witnesses
from arena.worst_cases.wording import losses_on

CURVE_POINTS = 200  # The most thresholds in the figure of a tail that was seen in play.
MEAN_DELTA = 0.004  # An adaptive mean gets as many fresh games as a tail bound with this delta.
NO_LIMITS = {"low": None, "high": None, "standard_error": None}


def _how_found(bracket: Bracket, upper: float | None, is_exact: bool, witness: Witness) -> dict[str, Any]:
    why_no_upper = bracket.why_no_upper if upper is None else None
    reasons = {"why_searched": bracket.why_searched, "why_no_upper": why_no_upper}
    return {"upper": plain(upper), "exact": is_exact, "grid": bracket.grid} | reasons | witness.described()


def worst_mean(
    bracket: Bracket, witnesses: Witnesses, name: str, title: str, games: int | None
) -> tuple[dict[str, Any], Witness]:
    """Return the largest mean as the answer has it, and its run. That of a search is the mean of fresh games."""
    target = bracket.target
    lower, witness = shown(bracket, witnesses, name, title, games)
    if target.metric is None:
        in_play = witness.match["expected_regret"] or witness.match["actual_regret"]
    else:
        forms = witness.match["metrics"][target.metric.label]
        require_measurable(target, forms["reason"])
        in_play = forms[target.form] or forms["actual"]
    mean, upper, is_exact = ends_of(bracket, lower)
    if lower.error is None and in_play["low"] is not None:
        in_play = {"mean": mean} | NO_LIMITS
    if upper is not None:  # Rounding, or a sample, may overshoot what is possible.
        in_play = in_play | {"mean": min(in_play["mean"], upper)} if lower.error is not None else in_play
        upper = in_play["mean"] if is_exact else upper
    return in_play | _how_found(bracket, upper, is_exact, witness), witness


def require_measurable(target: Target, why_not: str | None) -> None:
    if target.metric is not None and why_not:
        raise InputError(f"The metric '{target.metric.label}' cannot be measured: {why_not}.")


def worst_tail(bracket: Bracket, witnesses: Witnesses, exceed: float) -> tuple[dict[str, Any], Witness]:
    """Return the largest P[value >= exceed], and its run. That of a search is the share of fresh games."""
    target = bracket.target
    title = f"The worst adversary for {target.match.master.label}"
    lower, witness = shown(bracket, witnesses, "worst", title, witnesses.trial_size())
    column = "actual_regret" if target.metric is None else column_names(target.metric)["actual"]
    values = witness.result.replicas[column].to_numpy()
    hits, (probability, upper, is_exact) = (
        int((values > just_below(exceed, target.game)).sum()),
        ends_of(bracket, lower),
    )
    low = high = None
    if lower.error is None:
        witnesses.confirm(probability, hits, len(values))
    else:
        probability, (low, high) = hits / len(values), binomial_limits(hits, len(values), 0.025)
    thresholds = np.unique(np.quantile(values, np.linspace(0, 1, CURVE_POINTS), method="higher"))
    thresholds, probabilities = lower.tail or (thresholds, (values >= thresholds[:, None]).mean(axis=1))
    found = {"probability": probability, "low": low, "high": high, "replicas": len(values), "hits": hits}
    found |= {"thresholds": thresholds.tolist(), "probabilities": probabilities.tolist()}
    return found | _how_found(bracket, upper, is_exact, witness), witness


def allowances(worst: Bracket, exceed: float, thresholds: list[float], fallen: Collection[int]) -> list[dict[str, Any]]:
    """Return what the unrefuted bounds allow, at `exceed` and at each threshold. `worst` is of the fixed sequences."""
    target, found = worst.target, list[dict[str, Any]]()
    match, game, stated = target.match, target.game, stated_bounds(target.match)
    for bound in (bound for position, bound in enumerate(stated) if position not in fallen):
        is_about_it = bound.kind == "tail" and bound.observed is None and metric_of(bound) == target.metric
        applies = is_about_it and target.strongest_sight(bound) not in (None, "oblivious") and not bound.premise
        if applies and (allowed := fixed_allowance(bound, game)) is not None:
            limits = [bound.delta if x > allowed else None for x in (exceed, *thresholds)]
            found.append({"name": bound.name, "probability": limits[0], "probabilities": limits[1:]})
    name, regret, position = "", None, headline(match, stated)
    if worst.bound.kind == "sure" and worst.upper is not None:
        name, regret = f"The worst expected regret (for {losses_on(target.levels)})", worst.upper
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
