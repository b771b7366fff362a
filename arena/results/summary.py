"""From the blocks' records to the table of replicas and the summary."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import attrs
import numpy as np
import xxhash

from arena.audit.examination import facts_from
from arena.core.match import Match
from arena.kernels.layout import Array
from arena.metrics.equilibrium import Gap
from arena.plugins.specs import spec_of
from arena.results.comparisons import growth_exponents, tournament
from arena.results.merging import Measured, Merged, Rows, measure
from arena.results.strategies import NO_VALUE, JointPlay, joint_plays, play_of
from arena.rules.self_play import SelfPlay
from arena.scenario.claims import bounds_of
from arena.scenario.matrix_matches import GAPS
from arena.scenario.plan import Plan
from arena.scoring import curves
from arena.scoring.curves import curve_rounds
from arena.scoring.facts import HIDDEN, Facts, why_no_expected_loss
from arena.scoring.formulas import blaming_formulas
from arena.scoring.inequalities import azuma_margin, headline, tail_probabilities, why_no_martingale
from arena.scoring.scorecard import FORMS
from arena.scoring.statistics import NOT_APPLICABLE, binomial_limits, estimate, spent_at
from arena.scoring.verdicts import Evidence, judge
from arena.store.folder import Folder

SLEEP_NOTE = (
    "Regret against an expert counts the rounds in which it was awake. Luck then differs from expert to expert, so "
    "the mean actual regret can be above the expected regret, and rankings use the actual."
)


class MatchFindings(NamedTuple):
    """One match's entry in the summary, its rows in the table, and its values for rankings."""

    entry: dict[str, Any]
    rows: Rows
    ranked: dict[str, dict[str, Array]]
    """For the regret and each metric: its values in each form that a ranking may use, the better form first."""


def summarise(plan: Plan, folder: Folder) -> tuple[dict[str, Any], list[Rows]]:
    """Return the summary of a run, and each match's rows for the table of replicas."""
    looks = folder.manifest["looks"]
    statistical = sum(bound.kind != "sure" for match in plan.matches for bound in bounds_of(match))
    alphas = [spent_at(look, plan.scenario.error_rate, statistical) for look in (len(looks), len(looks) + 1)]
    digest, matches = xxhash.xxh3_128(), []
    merges = [Merged(partial(folder.records, index), looks[-1]) for index in range(len(plan.matches))]
    each_match = zip(plan.matches, plan.points, merges, joint_plays(plan.matches, merges), strict=True)
    for index, (match, point, merged, joint) in enumerate(each_match):
        digest.update(merged.digest.digest())
        matches.append(_match(match, point, merged, joint, alphas))
        protocol = match.game.protocol
        if isinstance(protocol, SelfPlay):
            entry, first = matches[index].entry, matches[index - protocol.followed].entry
            entry["gaps"] = {name: first["metrics"].get(label, {}).get("actual") for name, label in GAPS.items()}
            labels = [player.label for player in (match.master, *match.rivals)]
            if not (protocol.followed or joint.why_not_played):
                entry["play"] = play_of(protocol, labels, merged.records(), looks[-1])
                if protocol.form.is_zero_sum and entry["play"]["value"] is None:
                    entry["notes"].append(NO_VALUE)
    rankings, growth = {}, []
    for metric in dict.fromkeys(name for match in matches for name in match.ranked):
        entrants = [match for match in matches if metric in match.ranked]
        entries, forms = [match.entry for match in entrants], [match.ranked[metric] for match in entrants]
        # The two forms of the regret have one mean. Those of another metric need not, so all must use the same.
        shared = None if metric == "regret" else next(form for form in FORMS if all(form in each for each in forms))
        values = [each[shared] if shared else next(iter(each.values())) for each in forms]
        ranking = None if plan.matches[0].rivals else tournament(entries, values)
        rankings[metric] = ranking | {"form": shared} if ranking else None
        growth += growth_exponents(entries, values, metric)
    summary = {
        "id": folder.manifest["id"],
        "question": plan.scenario.question,
        "digest": digest.hexdigest(),
        "seed": plan.scenario.seed,
        "looks": looks,
        "error_rate": plan.scenario.error_rate,
        "matches": [match.entry for match in matches],
        "skipped": plan.skipped,
        "tournament": rankings.pop("regret", None),
        "metric_tournaments": {metric: ranking for metric, ranking in rankings.items() if ranking},
        "growth": growth,
    }
    return summary, [match.rows for match in matches]


def _match(match: Match, point: dict[str, Any], merged: Merged, joint: JointPlay, alphas: list[float]) -> MatchFindings:
    game, rows, replicas = match.game, merged.rows, merged.replicas
    facts = facts_from(match, merged.examined)
    bounds, no_expected = bounds_of(match, facts), why_no_expected_loss(facts, match.adversary.sight)
    if reason := joint.why_not_played:
        merged.unmeasured |= {number: reason for number, each in enumerate(match.metrics, 1) if isinstance(each, Gap)}
        bounds = [attrs.evolve(bound, unmet=reason) if isinstance(bound.metric, Gap) else bound for bound in bounds]
    evidence = Evidence(match, facts, rows["actual_loss"], merged.totals / replicas, *alphas)
    slept = ("asleep", "experts") in merged.events
    with blaming_formulas(match.master, game.rounds, range(replicas)):
        verdicts = [judge(bound, [block[i] for block in merged.findings], evidence) for i, bound in enumerate(bounds)]
    withdrawn = ["expected_regret", "expected_loss", "variance"] if no_expected else []
    shown, allowed = headline(match, bounds), merged.allowed_sums / replicas
    if shown is not None and verdicts[shown]["verdict"] == NOT_APPLICABLE:
        shown, allowed, withdrawn = None, allowed * np.nan, [*withdrawn, "allowed"]
    for column in withdrawn:
        rows[column][:] = np.nan
    measured = measure(match, merged, no_expected, slept)
    if facts.why_dependent:
        measured = measured.without_errors()
    notes = list(dict.fromkeys(_notes(match, facts, joint, measured, slept)))
    regret = measured.estimates.pop("regret")
    bound = None if shown is None else {"name": bounds[shown].name, "position": shown, "allowed": allowed.tolist()}
    levels = sorted({*curves.LEVELS, *(1 - delta for delta in game.deltas)})
    entry = {
        "master": match.master.label,
        "adversary": match.adversary.label,
        "point": point,
        "sight": match.adversary.sight,
        "feedback": spec_of(game.feedback),
        "experts": game.experts,
        "rounds": game.rounds,
        "replicas": replicas,
        "expected_regret": regret["expected"],
        "actual_regret": regret["actual"],
        "metrics": measured.estimates,
        "mean_loss": estimate(rows["actual_loss"])["mean"],
        "worst_replica": int(np.nan_to_num(rows["actual_regret"], nan=-np.inf).argmax()),
        "bounds": verdicts,
        "gaps": None,
        "play": None,
        "events": list(merged.events.values()),
        "notes": notes,
        "curves": {
            "means": {"rounds": curve_rounds(game.rounds, match.curve_points).tolist(), "series": measured.curves},
            "rounds": curves.quantile_rounds(game.rounds),
            "largest_expected_regret": None if no_expected else merged.peaks.tolist(),
            "likely_bound": _likely_bound(match, facts, allowed.tolist()),
            "bound": bound,
            "quantiles": curves.quantiles(merged.histogram, replicas, levels),
            "distribution": curves.distribution(rows["actual_regret"]),
            "tail": _tail(match, facts, rows),
            "first_replica": merged.first_replica | {"names": _expert_names(match, merged.first_replica["experts"])},
        },
    }
    return MatchFindings(entry, rows, measured.ranked)


def _notes(match: Match, facts: Facts, joint: JointPlay, measured: Measured, slept: bool) -> Iterator[str]:
    if reason := why_no_expected_loss(facts, match.adversary.sight):
        yield f"There is no expected regret: {reason}."
    elif facts.why_hidden_draws == HIDDEN:
        yield f"The expected regret is a mean over random weights: {HIDDEN}."
    if facts.why_dependent:
        yield f"There are no errors, limits or rankings: {facts.why_dependent}."
    yield from match.game.protocol.notes(match.game)
    yield from joint.notes
    if slept:
        yield SLEEP_NOTE
    for label, found in measured.estimates.items():
        if found["reason"] and found["reason"] != joint.why_not_played:
            yield f"The metric '{label}' is left out: {found['reason']}."


def _likely_bound(match: Match, facts: Facts, allowed: list[float]) -> dict[str, Any] | None:
    """Return the master's bound plus Azuma's margin, for the smallest delta."""
    if not match.game.deltas or why_no_martingale(match, facts) or np.isnan(allowed).any():
        return None
    delta, rounds = min(match.game.deltas), curves.quantile_rounds(match.game.rounds)
    margins = [azuma_margin(round, delta) * match.game.scale for round in rounds]
    return {"delta": delta, "allowed": np.add(allowed, margins).tolist()}


def _expert_names(match: Match, numbers: list[int]) -> list[str]:
    names = match.game.protocol.expert_names(match)
    return [names[number] if names else f"expert {number}" for number in numbers]


def _tail(match: Match, facts: Facts, rows: Rows) -> dict[str, Any] | None:
    """Return the share of replicas with u - l >= d, beside each inequality, at 40 values of d."""
    if why_no_martingale(match, facts) or facts.why_dependent or not match.game.loss_range or len(rows["allowed"]) < 2:
        return None
    scale, floor = match.game.scale, match.game.loss_range[0] * match.game.rounds
    deviations = np.sort(rows["actual_loss"] - rows["expected_loss"])
    if not deviations[-1] > 1e-9 * scale:
        return None
    grid = np.linspace(0, 1.5 * deviations[-1], 40)
    hits = len(deviations) - np.searchsorted(deviations, grid)
    low, high = np.array([binomial_limits(count, len(deviations), 0.025) for count in hits]).T.tolist()
    largest = max(0.0, (rows["expected_loss"].max() - floor) / scale)
    limits = [tail_probabilities(match, facts, d / scale, largest) for d in grid]
    bounds = {name: [None if isinstance(each[name], str) else each[name] for each in limits] for name in limits[0]}
    return {
        "deviation": grid.tolist(),
        "observed": (hits / len(deviations)).tolist(),
        "low": low,
        "high": high,
        "bounds": {name: values for name, values in bounds.items() if any(values)},
    }
