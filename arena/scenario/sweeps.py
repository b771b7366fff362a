"""The points of a sweep, each a scenario of its own."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, get_args

import attrs

from arena.core.component import parameter_types
from arena.core.game import FeedbackModel
from arena.core.players import Master
from arena.errors import InputError, unknown
from arena.plugins.specs import Withheld, build, convert
from arena.plugins.trust import NeedsTrust, admits, holds_text, is_marked
from arena.rules.self_play import Feed
from arena.scenario.scenario import Scenario

AXES: dict[str, Any] = {"rounds": int, "experts": int, "delay": int, "deadline": float, "latency": float}
AXES |= {"feedback": FeedbackModel, "feed": Feed, "alternate": bool, "players": Master}
"""The fields of a scenario that can be swept, with their types."""
SINGLE = ("feedback", "game")  # Roles whose field holds one component, and not a tuple of them.
ROLES = {"master": "masters", "adversary": "adversaries", "expert": "experts", "player": "players"}
ROLES |= {role: role for role in SINGLE}
"""For an axis ROLE.PARAMETER, the field of the scenario that has such components."""
MOST_MATCHES = 10_000


def with_typed_sweep(scenario: Scenario) -> Scenario:
    """Return the scenario with its swept values, which may be text, converted to the parameters' types."""
    axes = scenario.sweep.items()
    return attrs.evolve(scenario, sweep={axis: [_typed(scenario, axis, v) for v in values] for axis, values in axes})


def match_count(scenario: Scenario) -> int:
    """Return the number of matches over the whole sweep, and refuse none or too many."""
    pairs = max(1, len(scenario.masters or scenario.players)) * max(1, len(scenario.adversaries))
    count = pairs * math.prod(map(len, scenario.sweep.values()))
    if not 0 < count <= MOST_MATCHES:
        raise InputError(f"The scenario makes {count:,} matches, and a run holds 1 to {MOST_MATCHES:,}.")
    return count


def points(scenario: Scenario) -> Iterator[tuple[dict[str, Any], Scenario]]:
    """Yield each combination of the swept values, with the scenario that it makes."""
    axes = scenario.sweep
    for values in itertools.product(*axes.values()):
        point, changed = dict(zip(axes, values, strict=True)), scenario
        for axis, value in point.items():
            changed = _with(changed, axis, value)
        yield point, changed


def untrusted_sweep(scenario: Scenario, sweep: dict[str, Any]) -> dict[str, list[Any]]:
    """Return a stored sweep without running its code: a value that needs trust is withheld or refused."""
    return {axis: [_untrusted(scenario, axis, value) for value in values] for axis, values in sweep.items()}


def _untrusted(scenario: Scenario, axis: str, value: Any) -> Any:
    role, _, name = axis.partition(".")
    classes = [type(player) for player in _players(scenario, role) if name in parameter_types(type(player))]
    withholding = [is_marked(cls, name, "withheld") for cls in classes]
    if classes and all(withholding):
        return Withheld(value)
    if classes:
        is_safe = not any(withholding) and all(admits(cls, name, value) for cls in classes)
    else:
        is_safe = not holds_text(value, get_args(Feed))
    if not is_safe:
        raise NeedsTrust(f"the sweep's {axis}", value)
    return value


def _players(scenario: Scenario, role: str) -> tuple[Any, ...]:
    players = getattr(scenario, ROLES[role]) if role in ROLES else ()
    if role in SINGLE and players:
        return (players,)
    return players if isinstance(players, tuple) else ()


def _typed(scenario: Scenario, axis: str, value: Any) -> Any:
    annotations = dict(AXES)
    for role in ROLES:
        for player in _players(scenario, role):
            parameters = parameter_types(type(player)).items()
            annotations |= {f"{role}.{name}": kind for name, kind in parameters if name != "label"}
    if axis not in annotations:
        raise unknown("sweep axis", axis, annotations)
    if axis.endswith(".path"):
        raise InputError("A player reads its file when it is made, so list a player for each file instead of a sweep.")
    if axis == "experts" and not isinstance(scenario.experts, int | None):
        raise InputError("A sweep over experts takes a game in which the adversary sets the losses.")
    if axis in ("feedback", "players") and not isinstance(value, str):
        return build("master" if axis == "players" else axis, value)
    return convert(axis, value, annotations[axis]) if isinstance(value, str) else value


def _with(scenario: Scenario, axis: str, value: Any) -> Scenario:
    if isinstance(value, Withheld):
        return scenario
    if axis in AXES:
        return attrs.evolve(scenario, **{axis: value})
    role, _, name = axis.partition(".")
    players = [
        attrs.evolve(player, **{name: value}) if name in parameter_types(type(player)) else player
        for player in _players(scenario, role)
    ]
    changes: dict[str, Any] = {ROLES[role]: players[0] if role in SINGLE else players}
    return attrs.evolve(scenario, **changes)
