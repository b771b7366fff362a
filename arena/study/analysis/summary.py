"""From the blocks' records to the table of replicas and the summary."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import xxhash

from arena.engine.match import Match
from arena.game.bounds import Bound
from arena.game.facts import Facts
from arena.game.formulas import blaming_formulas
from arena.game.hypotheses import why_no_expected_loss
from arena.kernels.layout import Array
from arena.runs.folder import Folder
from arena.runs.record import Record
from arena.study.analysis import curves
from arena.study.analysis.growth import growth_exponents
from arena.study.analysis.inequalities import azuma_margin, headline, tail_probabilities, why_no_martingale
from arena.study.analysis.means import pseudo_regret
from arena.study.analysis.statistics import binomial_limits, estimate, spent_at
from arena.study.analysis.tournament import tournament
from arena.study.analysis.verdict_words import NOT_APPLICABLE
from arena.study.analysis.verdicts import Evidence, judge, merged_samples
from arena.study.examination import facts_from
from arena.study.plan import Plan, bounds_of

COLUMNS = (
    *("expected_regret", "actual_regret", "expected_loss", "actual_loss"),
    *("best_loss", "best_expert", "variance", "allowed"),
)
Rows = dict[str, Array]


class Merged:
    """One match's records, added up in the order of the blocks."""

    def __init__(self, records: Iterable[Record | None], replicas: int) -> None:
        self.rows: Rows = {column: np.empty(replicas) for column in COLUMNS}
        self.findings: list[list[dict[str, Any]]] = []
        self.events: dict[tuple[str, str], dict[str, Any]] = {}
        self.digest = xxhash.xxh3_128()
        self.sums: Any = 0
        self.peaks: Any = -np.inf
        self.examined: list[dict[str, Any]] = []
        self.spotlight: Any = None
        self.histogram = np.empty((0, 2), np.int64)
        for record in records:
            assert record is not None
            self._add(*record)

    def _add(self, facts: dict[str, Any], arrays: Rows) -> None:
        self.digest.update(facts["digest"].encode())
        for column in COLUMNS:
            self.rows[column][slice(*facts["block"][2:])] = arrays[column]
            self.digest.update(np.nan_to_num(arrays[column], posinf=np.inf, neginf=-np.inf).tobytes())
        self.spotlight = self.spotlight or facts["spotlight"]
        self.findings.append([each | {"samples": arrays.get(f"samples-{i}")} for i, each in enumerate(facts["bounds"])])
        self.examined.append(facts["master"])
        for event in facts["events"]:
            self.events.setdefault((event["event"], event["player"]), event | {"count": 0})["count"] += event["count"]
        with np.errstate(invalid="ignore"):
            self.sums = self.sums + arrays["sums"]
        self.peaks = np.fmax(self.peaks, arrays["peaks"])
        self.histogram = curves.merge([self.histogram, arrays["histogram"]])


def summarise(plan: Plan, folder: Folder) -> tuple[dict[str, Any], list[Rows]]:
    looks = folder.manifest["looks"]
    statistical = sum(bound.kind != "sure" for match in plan.matches for bound in bounds_of(match))
    alphas = [spent_at(look, plan.scenario.error_rate, statistical) for look in (len(looks), len(looks) + 1)]
    digest, matches, rows = xxhash.xxh3_128(), [], []
    for index, (match, point) in enumerate(zip(plan.matches, plan.points, strict=True)):
        merged = Merged(map(folder.record, folder.blocks(index)), looks[-1])
        digest.update(merged.digest.digest())
        matches.append(_match(match, point, merged, alphas))
        rows.append(merged.rows)
    regrets = [
        row["actual_regret" if m["expected_regret"] is None else "expected_regret"]
        for m, row in zip(matches, rows, strict=True)
    ]
    summary = {
        "id": folder.manifest["id"],
        "question": plan.scenario.question,
        "digest": digest.hexdigest(),
        "seed": plan.scenario.seed,
        "looks": looks,
        "error_rate": plan.scenario.error_rate,
        "matches": matches,
        "skipped": plan.skipped,
        "tournament": tournament(matches, regrets),
        "growth": growth_exponents(matches, regrets),
    }
    return summary, rows


def _match(match: Match, point: dict[str, Any], merged: Merged, alphas: list[float]) -> dict[str, Any]:
    game, rows, facts = match.game, merged.rows, facts_from(match, merged.examined)
    bounds, replicas = bounds_of(match, facts), len(rows["actual_loss"])
    no_expected = why_no_expected_loss(facts, match.adversary.sight)
    evidence = Evidence(match, facts, rows["actual_loss"], *alphas)
    with blaming_formulas(match.master, game.rounds, range(replicas)):
        verdicts = [judge(bound, [block[i] for block in merged.findings], evidence) for i, bound in enumerate(bounds)]
    withdrawn = ["expected_regret", "expected_loss", "variance"] if no_expected else []
    shown = headline(match, bounds)
    if shown is not None and verdicts[shown]["verdict"] == NOT_APPLICABLE:
        shown, merged.sums[:, 2], withdrawn = None, np.nan, [*withdrawn, "allowed"]
    for column in withdrawn:
        rows[column][:] = np.nan
    expected, actual, allowed = (merged.sums / replicas).T.tolist()
    return {
        "master": match.master.label,
        "adversary": match.adversary.label,
        "point": point,
        "sight": match.adversary.sight,
        "experts": game.experts,
        "rounds": game.rounds,
        "replicas": replicas,
        "expected_regret": None if no_expected else estimate(rows["expected_regret"]),
        "actual_regret": estimate(rows["actual_regret"]),
        "pseudo_regret": _pseudo_regret(match, bounds, merged),
        "mean_loss": estimate(rows["actual_loss"])["mean"],
        "worst_replica": int(np.nan_to_num(rows["actual_regret"], nan=-np.inf).argmax()),
        "bounds": verdicts,
        "events": list(merged.events.values()),
        "notes": _notes(match, facts, no_expected, merged),
        "curves": {
            "rounds": curves.checkpoints(game.rounds),
            "expected_regret": None if no_expected else expected,
            "largest_expected_regret": None if no_expected else merged.peaks.tolist(),
            "actual_regret": actual,
            "likely_bound": _likely_bound(match, facts, allowed),
            "bound": None if shown is None else {"name": bounds[shown].name, "position": shown, "allowed": allowed},
            "quantiles": curves.quantiles(
                merged.histogram, replicas, sorted({*curves.LEVELS, *(1 - d for d in game.deltas)})
            ),
            "tail": _tail(match, facts, rows),
            "first_replica": merged.spotlight | {"names": _expert_names(match, merged.spotlight["experts"])},
        },
    }


def _pseudo_regret(match: Match, bounds: list[Bound], merged: Merged) -> dict[str, Any] | None:
    """It is measured where a bound is about it."""
    for position, bound in enumerate(bounds):
        findings = [block[position] for block in merged.findings]
        if bound.metric == "pseudo-regret" and all(finding["samples"] is not None for finding in findings):
            return pseudo_regret(merged_samples(findings)[0], len(merged.rows["actual_loss"]), match.game.scale)
    return None


def _notes(match: Match, facts: Facts, no_expected: str | None, merged: Merged) -> list[str]:
    game = match.game
    notes = {
        f"There is no expected regret: {no_expected}.": no_expected,
        f"The expected regret is a mean over random weights: {facts.why_hidden_draws}.": (
            facts.why_hidden_draws and not no_expected
        ),
        "Regret and bounds use padded totals, of the experts that have entered: each is charged the largest "
        "loss for every round before it enters.": game.entry is not None,
        "Regret against an expert counts the rounds in which it was awake.": ("asleep", "experts") in merged.events,
        "The master learns from the linearised loss. Bounds are checked on it, and its regret is at least "
        "the regret shown.": game.gradient,
        "Regret is against the best fixed decision.": game.decisions is not None,
    }
    return [note for note, applies in notes.items() if applies]


def _likely_bound(match: Match, facts: Facts, allowed: list[float]) -> dict[str, Any] | None:
    """The master's bound with Azuma's margin, for the smallest delta."""
    if not match.game.deltas or why_no_martingale(match, facts) or np.isnan(allowed).any():
        return None
    delta, rounds = min(match.game.deltas), curves.checkpoints(match.game.rounds)
    margins = [azuma_margin(round, delta) * match.game.scale for round in rounds]
    return {"delta": delta, "allowed": np.add(allowed, margins).tolist()}


def _expert_names(match: Match, numbers: list[int]) -> list[str]:
    names = [name for expert in match.experts for name in expert.names]
    return [names[number] if names else f"expert {number}" for number in numbers]


def _tail(match: Match, facts: Facts, rows: Rows) -> dict[str, Any] | None:
    """The share of replicas with u - l >= d, beside each inequality, at 40 values of d."""
    if why_no_martingale(match, facts) or match.game.loss_range is None or len(rows["actual_loss"]) < 2:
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
