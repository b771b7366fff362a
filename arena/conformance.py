"""`arena check`: trying a plug-in in a few small games, to refute what it declares.

Each check returns what it found wrong, or None.

>>> [finding.passed for finding in check("chaser")]
[True, True, True, True, True, None, None, None]
"""

import inspect
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, cast

import attrs
import numpy as np

from arena.audit.examination import examine, observations
from arena.audit.experiments import Transcript, audit, first_difference, transcript, watching_global_generators
from arena.core.declarations import arena_draws, declared
from arena.core.lifting import lift
from arena.core.match import Match
from arena.core.players import Player
from arena.core.weighted import TotalsMaster
from arena.engine.referee import play
from arena.errors import ArenaError, InputError, unknown, without_plumbing
from arena.plugins import registry
from arena.plugins.sources import load_file
from arena.plugins.specs import FILE_SPEC, build
from arena.rules.kinds import LossGame
from arena.running.run import RunOptions, start
from arena.scenario.plan import plan
from arena.scenario.scenario import Scenario
from arena.worst_cases.solving import broken_by_a_search
from arena.worst_cases.spaces.totals import why_totals_are_refuted
from arena.worst_cases.target import target_of

ROLES = ("master", "adversary", "expert")
BLOCK = range(7)
"""The replicas that are played. No trial has as many experts, so a mixed-up axis shows."""
ROUNDS = 30  # In each trial, unless the player has fewer of its own.
PARTIAL_FEEDBACK = ["bandit", "graph:shape=path", "labels:p=0.5"]
ADVISERS = ["markov:order=0", "markov:order=1", "markov:order=2"]


class Finding(NamedTuple):
    """The result of one check of a player."""

    kind: str
    name: str
    passed: bool | None
    """None where the check does not apply."""
    detail: str = ""


def _played(match: Match, replicas: range = BLOCK) -> Transcript:
    return transcript(match, replicas[:1] if match.recorded else replicas, match.game.rounds)


def _shapes_and_ranges(scenario: Scenario) -> None:
    for replicas in (BLOCK, range(1), range(2)):
        _played(plan(scenario).matches[0], replicas)


def _same_seed(scenario: Scenario) -> str | None:
    first, second = (_played(plan(scenario).matches[0]) for _ in range(2))
    differences = [first_difference(first.said(replica), second.said(replica), tolerance=0) for replica in BLOCK]
    if not any(differences):
        return None
    advice = "keep all that changes in the state, and draw from the rng in the message"
    return f"two games with one seed differ from round {min(filter(None, differences))}; {advice}"


def _global_randomness(scenario: Scenario) -> str | None:
    _, generator = watching_global_generators(lambda: _played(plan(scenario).matches[0]))
    return f"it draws from the global generator of {generator}; use the rng in its message" if generator else None


def _leak(scenario: Scenario) -> str | None:
    return audit(plan(scenario).matches[0], BLOCK, bounds=()).seen.dependence


def _writing(scenario: Scenario) -> str | None:
    match, written = plan(scenario).matches[0], list[str]()
    master, adversary, *experts = (cast(Any, _Watched(player, written)) for player in match.players)
    play(attrs.evolve(match, master=master, adversary=adversary, experts=tuple(experts)), BLOCK, lambda report: None)
    return written[0] if written else None


class _Watched:
    """Stands in for a player, hands it copies of its messages, and notes which of them it changes."""

    batch = True

    def __init__(self, player: Player, written: list[str]) -> None:
        self._player, self._written = player, written

    def __getattr__(self, name: str) -> Any:
        if name in ("init", "close"):
            return getattr(lift(self._player), name)
        if name not in ("decide", "revise", "move", "context", "advise", "update"):
            return getattr(self._player, name)

        async def call(state: Any, message: Any) -> Any:
            arrays = {key: part.copy("K") for key, part in message._asdict().items() if isinstance(part, np.ndarray)}
            reply = getattr(lift(self._player), name)(state, message._replace(**arrays))
            if inspect.iscoroutine(reply):
                reply = await reply
            changed = [key for key in arrays if not np.array_equal(arrays[key], getattr(message, key), equal_nan=True)]
            self._written.extend(f"{name}() changed `{key}` in round {message.round}" for key in changed)
            return reply

        return call


def _law(scenario: Scenario) -> str | None:
    """Check that the draws follow the weights. A bias towards one expert shows only if the experts are unequal."""
    contradiction = observations([examine(plan(scenario).matches[0])]).contradiction
    if contradiction or scenario.loss is not None:
        return contradiction
    unequal = attrs.evolve(scenario, adversaries="late-bloomer:start=1,gap=0.5")
    return observations([examine(plan(unequal).matches[0])]).contradiction


def _declarations(scenario: Scenario) -> str | None:
    match = plan(scenario if scenario.loss else attrs.evolve(scenario, adversaries="bernoulli")).matches[0]
    master, seen = match.master, observations([examine(match)])
    if not master.randomised and seen.differs_by_seed:
        return "it declares that it does not draw, but its play depends on the seed"
    if declared(master, "ignores_own_draws") and seen.differs_by_choice:
        return "it declares ignores_own_draws, but on the same losses its weights depend on the seed"
    if declared(master, "gives_law") is True and not arena_draws(master) and seen.differs_by_seed:
        return "it declares gives_law, but with the same losses and choices its weights depend on the seed"
    if not _can_be_searched(match):
        return None
    refuted = why_totals_are_refuted(target_of(match, seen))
    return f"it declares state_from_totals, but {refuted}" if refuted and not isinstance(master, TotalsMaster) else None


def _bounds(scenario: Scenario) -> str | None:
    match = plan(scenario).matches[0]
    with tempfile.TemporaryDirectory() as scratch:
        summary = start(scenario, scratch, RunOptions(workers=1, progress=False))[0].summary()
    for bound in summary["matches"][0]["bounds"]:
        if bound["verdict"] == "violated":
            return f"'{bound['name']}' is violated against {match.adversary.label}: {bound['reason']}"
    if _can_be_searched(match):
        broken = broken_by_a_search(target_of(match, observations([examine(match)]), effort=0.05))
        if broken:
            size = f"--master {match.master.label} --experts {match.game.experts} --rounds {match.game.rounds}"
            return f"a search violates '{broken[0].name}'; arena worst-case {size} gives a counter-example"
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


def _trial_scenarios(kind: str, player: Any) -> list[Scenario]:
    """Return those of a few games that the player agrees to play. Its opponents differ between replicas."""
    advised = [{"loss": "zero-one"}, {"loss": "square"}, {"loss": "log"}]
    games: list[dict[str, Any]]
    if kind == "master":
        games = [{"adversaries": "chaser", "experts": experts} for experts in (2, 5)]
        games += [{"adversaries": "sparse-concept:irrelevant=3", "experts": ADVISERS, **loss} for loss in advised]
        games += [{"adversaries": "chaser", "decisions": "grid", "feedback": each} for each in ("full", "bandit")]
        games += [{"adversaries": "chaser", "experts": 4, "feedback": each} for each in PARTIAL_FEEDBACK]
        games += [{"adversaries": "chaser", "experts": "mixtures", "feedback": "bandit"}]
        games = [{"masters": player, **game} for game in games]
    elif kind == "adversary":
        games = [{"experts": experts} for experts in (player.natural_experts or 2, 5)]
        games += [{"experts": ADVISERS, **loss} for loss in advised[:2]]
        master = "hedge" if player.loss_range else "adahedge"
        games = [{"masters": master, "adversaries": player, **game} for game in games]
    else:
        opponents = {"masters": "hedge", "adversaries": "sparse-concept:irrelevant=3", "experts": player}
        if getattr(player, "arms", 0):
            games = [opponents | {"adversaries": "chaser"}]
        else:
            games = [opponents | loss for loss in advised[:2]]
    rounds = min(ROUNDS, getattr(player, "natural_rounds", None) or ROUNDS)
    playable, refusals = [], []
    for game in games:
        try:
            playable.append(plan(Scenario(**game, rounds=rounds, replicas=64, seed=1)).scenario)
        except InputError as refusal:
            refusals.append(refusal)
    if not playable:
        raise refusals[0]
    # Only a player that names its loss is tried under more than one: a label may be no probability.
    return [each for each in playable if each.loss is None] or playable[:1]


def check(player: Any, only: str | None = None, *, kind: str | None = None) -> list[Finding]:
    """Run every check, or only the named one, on a player, a class or a spec."""
    if only not in (None, *CHECKS):
        raise unknown("check", only, CHECKS)
    findings = []
    for role in [kind] if kind else _roles(player):
        built = build(role, player)
        scenarios = _trial_scenarios(role, built)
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
                fault = _first_fault(_CHECKS[name], scenarios)
                findings.append(Finding(role, name, fault is None, fault or ""))
    return findings


def assert_conforms(player: Any, only: str | None = None) -> None:
    """Raise an AssertionError that lists the checks that the player fails. It is for a plug-in's own tests."""
    failed = [finding for finding in check(player, only) if finding.passed is False]
    if failed:
        raise AssertionError("\n".join(f"{finding.name}: {finding.detail}" for finding in failed))


def _first_fault(run: Callable[[Scenario], str | None], scenarios: list[Scenario]) -> str | None:
    try:
        for scenario in scenarios:
            if fault := run(scenario):
                return fault
    except ArenaError as error:
        return str(error)
    except Exception as error:
        return (
            f"it raised {type(error).__name__}: {error}\n{''.join(traceback.format_exception(without_plumbing(error)))}"
        )
    return None


def _roles(player: Any) -> list[str]:
    if isinstance(player, str) and (in_file := FILE_SPEC.fullmatch(player)):
        player = getattr(load_file(Path(in_file["file"])), in_file["name"] or "", None)
        if player is None:
            return [ROLES[0]]  # Building it names the classes that the file does have.
    if not isinstance(player, str):
        role = registry.kind_of(player if isinstance(player, type) else type(player))
        if role not in ROLES:
            raise InputError(f"{player!r} is not an arena.Master, arena.Adversary or arena.Expert.")
        return [str(role)]
    name = player.partition(":")[0]
    if roles := [role for role in ROLES if name in registry.entries(role)]:
        return roles
    raise unknown("player", name, dict.fromkeys(known for role in ROLES for known in registry.entries(role)))
