"""From a scenario to its matches, and the pairs that cannot play."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from arena.errors import InputError
from arena.game.bounds import Bound
from arena.game.component import as_tuple
from arena.game.countable import Countable
from arena.game.declarations import is_built_in
from arena.game.facts import Facts, Observations, facts_of
from arena.game.feedback.fit import require_fit
from arena.game.formulas import allowed_in_the_mean, blaming_formulas
from arena.game.gaps import given_gaps
from arena.game.losses import ZeroOne
from arena.game.match import Match
from arena.game.measurement import FORMS
from arena.game.metric import Metric
from arena.game.normal_form import MatrixGame
from arena.game.players import Adversary, Expert
from arena.game.protocol import Protocol
from arena.game.rules import Game
from arena.game.scorecard import metric_of
from arena.game.totals import read_only
from arena.plugins.specs import show, spec_of
from arena.study import self_play
from arena.study.analysis.curves import DEFAULT_POINTS, FEWEST_POINTS, POINTS_IN_A_RUN
from arena.study.analysis.inequalities import tail_bounds
from arena.study.analysis.merging import COLUMNS
from arena.study.fitness import refusal
from arena.study.scenario import MOST_EXPERTS, Scenario, as_metric
from arena.study.sweeps import match_count, points, with_typed_sweep

DEFAULT_EXPERTS, DEFAULT_ROUNDS = 2, 1000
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
    players: dict[str, Any] = {"masters": _named(scenario.masters), "adversaries": _named(scenario.adversaries)}
    players["players"] = [attrs.evolve(each, label=spec_of(each)) for each in scenario.players]
    if isinstance(scenario.experts, tuple):
        players["experts"] = _named(scenario.experts)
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
        yield self_play.matches_of(scenario, scenario.rounds or DEFAULT_ROUNDS, _delay_range(scenario))
    timing = (scenario.deadline, scenario.latency, _delay_range(scenario))
    for adversary in scenario.adversaries:
        game, experts = _game(scenario, adversary)
        for master in scenario.masters:
            yield [Match(game, master, adversary, experts, scenario.seed, *timing, scenario.bounds)]


def bounds_of(match: Match, facts: Facts | None = None) -> list[Bound]:
    """The master's own bounds, then the inequalities. Without facts, those that are hoped for before play."""
    stated = stated_bounds(match)
    return [*stated, *tail_bounds(match, stated, facts or facts_of(match.master, Observations()))]


def stated_bounds(match: Match) -> list[Bound]:
    """The master's own and then the scenario's, each with its metric built."""
    game, own = match.game, match.master.bounds(match.game)
    if not isinstance(own, Sequence) or not all(isinstance(bound, Bound) for bound in own):
        raise InputError(f"bounds() of the master '{match.master.label}' must return a list of arena.Bound.")
    stated = [
        each if each.metric == "regret" else attrs.evolve(each, metric=as_metric(each.metric))
        for each in (*own, *match.claims)
    ]
    stated = [_unless_out_of_scope(bound, match, position < len(own)) for position, bound in enumerate(stated)]
    stated = [given_gaps(bound, match) if bound.assumes else bound for bound in stated]
    for bound in stated:
        if (metric := metric_of(bound)) and metric.by_expert and bound.kind != "mean":
            raise InputError(f"'{metric.label}' is a mean over games, so the bound '{bound.name}' needs kind='mean'.")
        if bound.kind == "mean":  # Its formula is not needed until the end, so try it now.
            with blaming_formulas(match.master, game.rounds, range(1)):
                allowed_in_the_mean(bound, game, np.ones((1, game.experts)))
    return stated


def _unless_out_of_scope(bound: Bound, match: Match, is_the_masters: bool) -> Bound:
    reason = None
    if is_the_masters and is_built_in(type(match.master)):
        reason = match.game.protocol.why_unusual
    if match.game.gradient and (not is_the_masters or metric_of(bound)):
        reason = "with the gradient trick, only a master's own bounds on the linearised regret are checked"
    return attrs.evolve(bound, unmet=bound.unmet or reason) if reason else bound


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


def _named(players: Sequence[Any]) -> list[Any]:
    specs = [spec_of(player) for player in players]
    seen: defaultdict[str, Iterator[int]] = defaultdict(lambda: itertools.count(1))
    names = [spec if (number := next(seen[spec])) == 1 else f"{spec} ({number})" for spec in specs]
    return [attrs.evolve(player, label=name) for player, name in zip(players, names, strict=True)]


def _delay_range(scenario: Scenario) -> tuple[int, int]:
    return scenario.delay if isinstance(scenario.delay, tuple) else (scenario.delay, scenario.delay)


def _game(scenario: Scenario, adversary: Adversary) -> tuple[Game, tuple[Expert, ...]]:
    rounds = scenario.rounds or adversary.natural_rounds or DEFAULT_ROUNDS
    given, entry, complexities = scenario.experts, None, None
    if isinstance(given, Countable):
        entry, complexities = given.schedule(rounds, MOST_EXPERTS)
        given = tuple(_named(given.members(len(entry)))) or len(entry)
    experts = given if isinstance(given, tuple) else ()
    count = sum(expert.size for expert in experts) if experts else given
    if scenario.decisions is not None:
        if experts or entry is not None or count not in (None, scenario.decisions.dimension):
            raise InputError("A decision set takes the place of the experts, so leave those out.")
        count = scenario.decisions.dimension
    count = count or adversary.natural_experts or DEFAULT_EXPERTS
    if count > MOST_EXPERTS:
        raise InputError(f"There are {count:,} experts, and the limit is {MOST_EXPERTS:,}.")
    _check_options(scenario, bool(experts), count)
    arms = _arms(experts, scenario)
    loss = (scenario.loss or ZeroOne()) if experts and not arms else None
    alphabet = (loss.alphabet or adversary.alphabet) if isinstance(loss, ZeroOne) else None
    if scenario.loss is None and any(isinstance(symbol, float) and symbol % 1 for symbol in alphabet or ()):
        raise InputError(f"The outcomes of '{adversary.label}' are real numbers. Name a loss, such as square.")
    game = Game(
        count,
        rounds,
        loss,
        alphabet=tuple(alphabet or (0, 1)),
        features=adversary.features,
        gradient=scenario.gradient,
        complexities=read_only(complexities),
        entry=read_only(entry),
        decisions=scenario.decisions,
        longest_delay=_delay_range(scenario)[1],
        deltas=scenario.deltas,
        variance_budget=scenario.variance_budget,
        stated_range=_stated_range(adversary),
        feedback=scenario.feedback,
        arms=arms,
    )
    require_fit(game)
    game = game if scenario.game is None else attrs.evolve(game, protocol=scenario.game)
    if experts and type(game.protocol).consult is Protocol.consult:
        raise InputError(f"The game '{spec_of(game.protocol)}' asks for no advice, so give a number of experts.")
    if entry is not None and game.loss_range is None:
        raise InputError("An expert that has not entered is charged the largest loss, so the loss needs a range.")
    return game, experts


def _arms(experts: Sequence[Expert], scenario: Scenario) -> int:
    arms = {expert.arms for expert in experts}
    if len(arms) > 1:
        raise InputError("Either all experts advise distributions over the same number of arms, or none does.")
    if any(arms) and (scenario.loss or scenario.gradient):
        raise InputError(
            "Where experts advise distributions over arms, the adversary sets the losses, so give no loss."
        )
    return max(arms, default=0)


def _stated_range(adversary: Adversary) -> tuple[float, float] | None:
    match as_tuple(adversary.loss_range):
        case None:
            return None
        case (int() | float() as low, int() | float() as high) if -math.inf < low < high < math.inf:
            return float(low), float(high)
    raise InputError(f"loss_range of '{adversary.label}' must be (low, high) or None, not {adversary.loss_range!r}.")


def _check_options(scenario: Scenario, advised: bool, experts: int) -> None:
    if not advised and (scenario.loss or scenario.gradient or (scenario.deadline and scenario.latency is None)):
        raise InputError("A loss, the gradient trick and a real deadline take experts that give advice.")
    if scenario.latency is not None and (scenario.deadline is None or scenario.decisions):
        raise InputError("A simulated latency takes a deadline, and experts that can miss it.")
    if isinstance(scenario.latency, tuple) and len(scenario.latency) != experts:
        raise InputError(f"There are {experts} experts but {len(scenario.latency)} latencies.")
    if scenario.gradient and isinstance(scenario.experts, Countable):
        raise InputError("The gradient trick cannot be combined with entering times.")
