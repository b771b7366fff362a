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
from arena.scoring.scorecard import FORMS, metrics_of
from arena.store.record import COLUMNS

DEFAULT_POINTS = 2000  # Of a curve, unless the run has many matches or metrics.
FEWEST_POINTS = 40  # Of a curve by default, however many those are.
POINTS_IN_A_RUN = 200_000  # Shared among the matches by default, to keep the summary small.
NUMBERS_IN_A_MATCH = 10**6  # Points times series by default, to keep a block's record small.
MOST_CURVE_NUMBERS = 8 * 10**6  # The limit where the user gives curve_points.
TAKEN_COLUMNS = ("match", "master", "adversary", "replica", "experts", "rounds", "replicas", "mean_loss", "bound")
"""Columns that the tables of results have beside COLUMNS, and that a metric therefore cannot have."""


class Plan(NamedTuple):
    """A scenario with the matches that it makes."""

    scenario: Scenario
    matches: list[Match]
    points: list[dict[str, Any]]
    """For each match, the swept values."""
    skipped: list[dict[str, Any]]
    """The pairs that cannot play, each with the reason."""


def plan(scenario: Scenario) -> Plan:
    """Return the matches of a scenario at every point of its sweep, and refuse it if none can be played."""
    scenario = with_typed_sweep(scenario)
    players: dict[str, Any] = {"masters": named(scenario.masters), "adversaries": named(scenario.adversaries)}
    players["players"] = [attrs.evolve(each, label=spec_of(each)) for each in scenario.players]
    if isinstance(scenario.experts, tuple):
        players["experts"] = named(scenario.experts)
    planned = Plan(scenario, [], [], [])
    count = match_count(scenario)
    for point, variant in points(attrs.evolve(scenario, **players)):
        shown = {axis: _shown(axis, value) for axis, value in point.items()}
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
    """Yield the matches, in groups that can be played only together."""
    if isinstance(scenario.game, MatrixGame):
        yield matrix_matches.matches_of(scenario, scenario.rounds or DEFAULT_ROUNDS, delay_range(scenario))
    timing = (scenario.deadline, scenario.latency, delay_range(scenario))
    for adversary in scenario.adversaries:
        game, experts = game_against(scenario, adversary)
        for master in scenario.masters:
            yield [Match(game, master, adversary, experts, scenario.seed, *timing, scenario.bounds)]


def column_names(metric: Metric) -> dict[str, str]:
    """Return the name of each form of a metric, as tables and curves have it."""
    return {form: f"{form}_{metric.label}" if metric.has_two_forms else str(metric.label) for form in FORMS}


def _measuring(match: Match, scenario: Scenario, matches: int) -> Match:
    """Return the match with its metrics, which include those of its bounds, and the length of its curves."""
    metrics: dict[str | None, Metric] = {}
    for metric in (*match.metrics, *scenario.metrics, *metrics_of(stated_bounds(match))):
        if metrics.setdefault(metric.label, metric) != metric:
            raise InputError(f"Two metrics are both named '{metric.label}'. Give one another name or label.")
        if taken := set(column_names(metric).values()) & {*COLUMNS, *TAKEN_COLUMNS, *scenario.sweep}:
            raise InputError(f"The results already have a column '{taken.pop()}'. Give the metric another label.")
    series = 2 + sum(2 * (match.game.experts if metric.by_expert else 1) for metric in metrics.values())
    affordable = min(DEFAULT_POINTS, POINTS_IN_A_RUN // matches, NUMBERS_IN_A_MATCH // series)
    points = scenario.curve_points or max(FEWEST_POINTS, affordable)
    points = match.game.rounds if points == "all" else min(points, match.game.rounds)
    if scenario.curve_points and points * max(series, matches * (2 + 2 * len(metrics))) > MOST_CURVE_NUMBERS:
        raise InputError(f"The curves would hold more than {MOST_CURVE_NUMBERS:,} numbers. Give fewer curve_points.")
    return attrs.evolve(match, metrics=tuple(metrics.values()), curve_points=points)


def _shown(axis: str, value: Any) -> float | str | None:
    """Return a swept value as the summary stores it: a number or text."""
    if isinstance(value, int | float | str):
        return value
    return spec_of(value) if axis in ("feedback", "players") else show(value)
