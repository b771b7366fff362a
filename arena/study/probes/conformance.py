"""Trying to refute what a plug-in declares. Each check returns what it found wrong, or None.

>>> [finding.passed for finding in check("chaser")]
[True, True, True, True, True, None, None, None]
"""

import random
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import attrs
import numpy as np

from arena.errors import ArenaError, InputError, unknown
from arena.game.declarations import arena_draws, declared
from arena.game.match import Match
from arena.game.protocols import LossGame
from arena.game.weighted import TotalsMaster
from arena.plugins import registry
from arena.plugins.sources import load_file
from arena.plugins.specs import FILE_SPEC, build
from arena.study.examination import examine, observations
from arena.study.plan import plan
from arena.study.probes.trials import exchanged, transcript, trial_scenarios, watched
from arena.study.probes.worst_case.exact import try_to_refute, why_not_exact
from arena.study.probes.worst_case.search import search
from arena.study.probes.worst_case.target import NotExact, target_of
from arena.study.run import RunOptions, start
from arena.study.scenario import Scenario

ROLES = ("master", "adversary", "expert")
BLOCK = range(7)


class Finding(NamedTuple):
    kind: str
    name: str
    passed: bool | None
    """None where the check does not apply."""
    detail: str = ""


def _record(scenario: Scenario, replicas: range = BLOCK) -> Any:
    match = plan(scenario).matches[0]
    return np.array([exchanged(played) for played in transcript(match, replicas[:1] if match.recorded else replicas)])


def _first_unequal(first: Any, second: Any, tolerance: float) -> int | None:
    equal = (
        np.isclose(first, second, rtol=tolerance, atol=tolerance, equal_nan=True).reshape(len(first), -1).all(axis=1)
    )
    return None if equal.all() else int(equal.argmin()) + 1


def _shapes_and_ranges(scenario: Scenario) -> None:
    for replicas in (BLOCK, range(1), range(2)):
        _record(scenario, replicas)


def _same_seed(scenario: Scenario) -> str | None:
    round = _first_unequal(_record(scenario), _record(scenario), 0)
    advice = "keep all that changes in the state, and draw from the rng in the message"
    return f"two games with one seed differ from round {round}; {advice}" if round else None


def _global_randomness(scenario: Scenario) -> str | None:
    """Another thread may use those generators too, so one is named only if the play does not repeat."""
    before = _global_generators()
    if not _same_seed(scenario):
        return None
    used = [name for name, state in _global_generators().items() if state != before[name]]
    return f"it draws from the global generator of {used[0]}; use the rng in its message" if used else None


def _global_generators() -> dict[str, Any]:
    """The states of the generators that code may use without being given them."""
    legacy: Any = np.random.get_state()  # noqa: NPY002
    return {"numpy.random": (legacy[1].tobytes(), *legacy[2:]), "random": random.getstate()}


def _leak(scenario: Scenario) -> str | None:
    together = _record(scenario)
    for part in (range(1), range(3, 4), range(4, 7)):
        if round := _first_unequal(together[:, part], _record(scenario, part), 1e-9):
            return f"replica {part.start} plays otherwise from round {round} when its neighbours change"
    return None


def _writing(scenario: Scenario) -> str | None:
    written: list[str] = []
    transcript(watched(plan(scenario).matches[0], written), BLOCK)
    return written[0] if written else None


def _law(scenario: Scenario) -> str | None:
    """Unequal experts are tried too, since a bias towards one of them shows only in its losses."""
    opponents = [scenario.adversaries, *(["late-bloomer:start=1,gap=0.5"] if scenario.loss is None else [])]
    matches = (plan(attrs.evolve(scenario, adversaries=opponent)).matches[0] for opponent in opponents)
    return next(filter(None, (observations([examine(match)]).contradiction for match in matches)), None)


def _declarations(scenario: Scenario) -> str | None:
    match = plan(scenario if scenario.loss else attrs.evolve(scenario, adversaries="bernoulli")).matches[0]
    master, seen = match.master, observations([examine(match)])
    if not master.randomised and seen.differs_by_seed:
        return "it declares that it does not draw, but its play depends on the seed"
    if declared(master, "ignores_own_draws") and seen.differs_by_choice:
        return "it declares ignores_own_draws, but on the same losses its weights depend on the seed"
    if declared(master, "gives_law") is True and not arena_draws(master) and seen.differs_by_seed:
        return "it declares gives_law, but with the same losses and choices its weights depend on the seed"
    if _can_be_searched(match) and not why_not_exact(target_of(match, seen)):
        try:
            try_to_refute(match)
        except NotExact as refuted:
            return None if isinstance(master, TotalsMaster) else f"it declares state_from_totals, but {refuted}"
    return None


def _bounds(scenario: Scenario) -> str | None:
    match = plan(scenario).matches[0]
    with tempfile.TemporaryDirectory() as scratch:
        summary = start(scenario, scratch, RunOptions(workers=1, progress=False))[0].summary()
    for bound in summary["matches"][0]["bounds"]:
        if bound["verdict"] == "violated":
            return f"'{bound['name']}' is violated against {match.adversary.label}: {bound['reason']}"
    if _can_be_searched(match):
        target = target_of(match, observations([examine(match)]))
        for claim in search(target, seed=1, share=0.05).breaches:
            size = f"--master {match.master.label} --experts {match.game.experts} --rounds {match.game.rounds}"
            return f"a search violates '{claim.name}'; arena worst-case {size} gives a counter-example"
    return None


def _can_be_searched(match: Match) -> bool:
    return type(match.game.protocol) is LossGame and not (match.game.hides_losses or match.master.is_async)


_CHECKS: dict[str, Callable[[Scenario], str | None]] = {
    "shapes and ranges": _shapes_and_ranges,
    "same seed, same result": _same_seed,
    "no global randomness": _global_randomness,
    "no leak between replicas": _leak,
    "no writing to inputs": _writing,
    "draws follow the weights": _law,
    "declarations": _declarations,
    "stated bounds": _bounds,
}
CHECKS = tuple(_CHECKS)


def check(player: Any, only: str | None = None, *, kind: str | None = None) -> list[Finding]:
    """Run every check, or only the named one, on a player, a class or a spec."""
    if only not in (None, *CHECKS):
        raise unknown("check", only, CHECKS)
    findings = []
    for role in [kind] if kind else _roles(player):
        built = build(role, player)
        scenarios = trial_scenarios(role, built)
        for name in [only] if only else CHECKS:
            if role != "master" and name in CHECKS[-3:]:
                findings.append(Finding(role, name, None, "it is about masters"))
            elif Finding(role, CHECKS[0], False) in [finding._replace(detail="") for finding in findings]:
                findings.append(Finding(role, name, None, "it cannot play a game"))
            elif name == CHECKS[-1] and not built.overrides("bounds"):
                findings.append(Finding(role, name, None, "it states none"))
            elif getattr(built, "recorded", False) and name != CHECKS[0]:
                findings.append(Finding(role, name, None, "its replies are recorded, not recomputed"))
            else:
                fault = next(filter(None, (_attempt(_CHECKS[name], scenario) for scenario in scenarios)), None)
                findings.append(Finding(role, name, fault is None, fault or ""))
    return findings


def assert_conforms(player: Any, only: str | None = None) -> None:
    """For a plug-in's own test suite."""
    if failed := [finding for finding in check(player, only) if finding.passed is False]:
        raise AssertionError("\n".join(f"{finding.name}: {finding.detail}" for finding in failed))


def _attempt(run: Callable[[Scenario], str | None], scenario: Scenario) -> str | None:
    try:
        return run(scenario)
    except ArenaError as fault:
        return str(fault)
    except Exception as error:
        return f"it raised {type(error).__name__}: {error}\n{traceback.format_exc()}"


def _roles(player: Any) -> list[str]:
    if isinstance(player, str) and (in_file := FILE_SPEC.fullmatch(player)):
        player = getattr(load_file(Path(in_file["file"])), in_file["name"] or "", None)
        if player is None:
            return [ROLES[0]]  # Building it names the classes that the file does have.
    if not isinstance(player, str):
        if (role := registry.kind_of(player if isinstance(player, type) else type(player))) not in ROLES:
            raise InputError(f"{player!r} is not an arena.Master, arena.Adversary or arena.Expert.")
        return [str(role)]
    name = player.partition(":")[0]
    if roles := [role for role in ROLES if name in registry.entries(role)]:
        return roles
    raise unknown("player", name, dict.fromkeys(known for role in ROLES for known in registry.entries(role)))
