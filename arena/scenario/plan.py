"""From a scenario to its matches, and the pairs that cannot play."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import attrs

from arena.core.match import Match
from arena.core.metric import Metric
from arena.core.normal_form import MatrixGame
from arena.errors import InputError
from arena.plugins.specs import show, spec_of
from arena.scenario import matrix_matches
from arena.scenario.claims import stated_bounds
from arena.scenario.compatibility import refusal
from arena.scenario.scenario import Scenario
from arena.scenario.setting_up import DEFAULT_ROUNDS, delay_range, game_against, named
from arena.scenario.sweeps import match_count, points, with_typed_sweep
from arena.scoring.curves import DEFAULT_POINTS, FEWEST_POINTS, POINTS_IN_A_RUN
from arena.scoring.scorecard import FORMS, metric_of
from arena.store.record import COLUMNS

MOST_CURVE_NUMBERS = 8 * 10**6
TAKEN_COLUMNS = (
    *COLUMNS,
    "match",
    "master",
    "adversary",
    "replica",
    "experts",
    "rounds",
    "replicas",
    "mean_loss",
    "bound",
)


class Plan(NamedTuple):
    scenario: Scenario
    matches: list[Match]
    points: list[dict[str, Any]]
    """For each match, the swept values."""
    skipped: list[dict[str, Any]]


def plan(scenario: Scenario) -> Plan:
    scenario = with_typed_sweep(scenario)
    players: dict[str, Any] = {"masters": named(scenario.masters), "adversaries": named(scenario.adversaries)}
    players["players"] = [attrs.evolve(each, label=spec_of(each)) for each in scenario.players]
    if isinstance(scenario.experts, tuple):
        players["experts"] = named(scenario.experts)
    planned = Plan(scenario, [], [], [])
    count = match_count(scenario)
    for point, variant in points(attrs.evolve(scenario, **players)):
        shown = {axis: v if isinstance(v, int | float | str) else _shown(axis, v) for axis, v in point.items()}
        for together in _groups(variant):
            if refused := [(match, reason) for match in together if (reason := refusal(match))]:
                for match, reason in refused:
                    names = {"master": match.master.label, "adversary": match.adversary.label}
                    planned.skipped.append(names | {"point": shown, "reason": reason})
            else:
                planned.matches.extend(_measuring(match, variant, count) for match in together)
                planned.points.extend(shown for _ in together)
    if not planned.matches:
        raise InputError(" ".join(list(dict.fromkeys(pair["reason"] for pair in planned.skipped))[:5]))
    return planned


def _groups(scenario: Scenario) -> Iterator[list[Match]]:
    """The matches, in groups that can be played only together."""
    if isinstance(scenario.game, MatrixGame):
        yield matrix_matches.matches_of(scenario, scenario.rounds or DEFAULT_ROUNDS, delay_range(scenario))
    timing = (scenario.deadline, scenario.latency, delay_range(scenario))
    for adversary in scenario.adversaries:
        game, experts = game_against(scenario, adversary)
        for master in scenario.masters:
            yield [Match(game, master, adversary, experts, scenario.seed, *timing, scenario.bounds)]


def column_names(metric: Metric) -> dict[str, str]:
    """Of its two forms, in tables and curves."""
    return {form: f"{form}_{metric.label}" if metric.has_two_forms else str(metric.label) for form in FORMS}


def _measuring(match: Match, scenario: Scenario, matches: int) -> Match:
    """The match with its metrics, which include those of its bounds, and the length of its curves."""
    metrics: dict[str | None, Metric] = {}
    for metric in (*match.metrics, *scenario.metrics, *filter(None, map(metric_of, stated_bounds(match)))):
        if metrics.setdefault(metric.label, metric) != metric:
            raise InputError(f"Two metrics are both named '{metric.label}'. Give one another name or label.")
        if taken := set(column_names(metric).values()) & {*TAKEN_COLUMNS, *scenario.sweep}:
            raise InputError(f"The results already have a column '{taken.pop()}'. Give the metric another label.")
    series = 2 + sum(2 * (match.game.experts if metric.by_expert else 1) for metric in metrics.values())
    points = scenario.curve_points or max(
        FEWEST_POINTS, min(DEFAULT_POINTS, POINTS_IN_A_RUN // matches, 10**6 // series)
    )
    points = match.game.rounds if points == "all" else min(points, match.game.rounds)
    if scenario.curve_points and points * max(series, matches * (2 + 2 * len(metrics))) > MOST_CURVE_NUMBERS:
        raise InputError(f"The curves would hold more than {MOST_CURVE_NUMBERS:,} numbers. Give fewer curve_points.")
    return attrs.evolve(match, metrics=tuple(metrics.values()), curve_points=points)


def _shown(axis: str, value: Any) -> str | None:
    return spec_of(value) if axis in ("feedback", "players") else show(value)
