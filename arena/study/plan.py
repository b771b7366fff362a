"""From a scenario to its matches, and the pairs that cannot play."""

import difflib
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from arena.engine.match import Match
from arena.errors import InputError, unknown
from arena.game.bounds import Bound
from arena.game.countable import Countable
from arena.game.facts import Facts, Observations, facts_of
from arena.game.formulas import allowed_in_the_mean, blaming_formulas
from arena.game.losses import ZeroOne
from arena.game.messages import SIGHTS
from arena.game.players import Adversary, Expert, Master, Player
from arena.game.rules import Game
from arena.game.totals import read_only
from arena.plugins.specs import show, spec_of
from arena.study.analysis.inequalities import tail_bounds
from arena.study.scenario import MOST_EXPERTS, Scenario
from arena.study.sweeps import points, with_typed_sweep

DEFAULT_EXPERTS, DEFAULT_ROUNDS = 2, 1000
BUILT_IN = ("arena.", "adversaries.", "builtins")
LOOKALIKES = {"update": {"learn", "learn_one", "observe", "feedback", "partial_fit"}, "bounds": {"guarantees"}}


class Plan(NamedTuple):
    scenario: Scenario
    matches: list[Match]
    points: list[dict[str, Any]]
    """For each match, the swept values."""
    skipped: list[dict[str, Any]]


def plan(scenario: Scenario) -> Plan:
    scenario = with_typed_sweep(scenario)
    players: dict[str, Any] = {"masters": _named(scenario.masters), "adversaries": _named(scenario.adversaries)}
    if isinstance(scenario.experts, tuple):
        players["experts"] = _named(scenario.experts)
    planned = Plan(scenario, [], [], [])
    for point, variant in points(attrs.evolve(scenario, **players)):
        shown = {axis: v if isinstance(v, int | float | str) else show(v) for axis, v in point.items()}
        for adversary in variant.adversaries:
            game, experts = _game(variant, adversary)
            for master in variant.masters:
                timing = (variant.deadline, variant.latency, _delay_range(variant))
                match = Match(game, master, adversary, experts, variant.seed, *timing)
                if reason := refusal(match):
                    names = {"master": master.label, "adversary": adversary.label}
                    planned.skipped.append(names | {"point": shown, "reason": reason})
                else:
                    bounds_of(match)  # A parameter that does not fit the game is refused before any play.
                    planned.matches.append(match)
                    planned.points.append(shown)
    if not planned.matches:
        raise InputError(" ".join(list(dict.fromkeys(pair["reason"] for pair in planned.skipped))[:5]))
    return planned


def bounds_of(match: Match, facts: Facts | None = None) -> list[Bound]:
    """The master's own bounds, then the inequalities. Without facts, those that are hoped for before play."""
    stated = stated_bounds(match)
    return [*stated, *tail_bounds(match, stated, facts or facts_of(match.master, Observations()))]


def stated_bounds(match: Match) -> list[Bound]:
    game, stated = match.game, match.master.bounds(match.game)
    if not isinstance(stated, Sequence) or not all(isinstance(bound, Bound) for bound in stated):
        raise InputError(f"bounds() of the master '{match.master.label}' must return a list of arena.Bound.")
    for bound in stated:
        if bound.kind == "mean":  # Its formula is not needed until the end, so try it now.
            with blaming_formulas(match.master, game.rounds, range(1)):
                allowed_in_the_mean(bound, game, np.ones((1, 1 if game.decisions else game.experts)))
    return list(stated)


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
    loss = (scenario.loss or ZeroOne()) if experts else None
    alphabet = (loss.alphabet or adversary.alphabet) if isinstance(loss, ZeroOne) else None
    if scenario.loss is None and any(isinstance(symbol, float) and symbol % 1 for symbol in alphabet or ()):
        raise InputError(f"The outcomes of '{adversary.label}' are real numbers. Name a loss, such as square.")
    if entry is not None and loss is not None and loss.range is None:
        raise InputError("An expert that has not entered is charged the largest loss, so the loss needs a range.")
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
    )
    return game, experts


def _check_options(scenario: Scenario, advised: bool, experts: int) -> None:
    if not advised and (scenario.loss or scenario.gradient or (scenario.deadline and scenario.latency is None)):
        raise InputError("A loss, the gradient trick and a real deadline take experts that give advice.")
    if scenario.latency is not None and (scenario.deadline is None or scenario.decisions):
        raise InputError("A simulated latency takes a deadline, and experts that can miss it.")
    if isinstance(scenario.latency, tuple) and len(scenario.latency) != experts:
        raise InputError(f"There are {experts} experts but {len(scenario.latency)} latencies.")
    if scenario.gradient and isinstance(scenario.experts, Countable):
        raise InputError("The gradient trick cannot be combined with entering times.")


def refusal(match: Match) -> str | None:
    """Why the match cannot be played, as a sentence."""
    game = match.game
    for player in match.players:
        _refuse_misnamed_methods(player)
    reasons = [
        ("adversary", match.adversary, _adversary_misfit(match.adversary, game)),
        ("master", match.master, _master_misfit(match.master, match.adversary, game)),
        *(("expert", expert, expert.refusal(game)) for expert in match.experts),
    ]
    return next((f"The {role} '{who.label}' cannot play: {why}." for role, who, why in reasons if why), None)


def _adversary_misfit(adversary: Adversary, game: Game) -> str | None:
    if adversary.sight not in SIGHTS:
        raise unknown(f"sight of '{adversary.label}'", adversary.sight, SIGHTS)
    if not adversary.overrides("move"):
        return "it has no method move(self, state, view)"
    if adversary.sets == "losses" and game.loss is not None:
        return "it sets the losses itself, so it takes a number of experts, not experts that give advice"
    if adversary.sets != "losses" and game.loss is None:
        return "it sets outcomes, so it takes experts that give advice, such as --expert markov"
    return adversary.refusal(game)


def _master_misfit(master: Master, adversary: Adversary, game: Game) -> str | None:
    if not master.overrides("decide"):
        return "it has no method decide(self, state, turn)"
    if master.plays_vectors != (game.decisions is not None):
        needed = "it needs a decision set, such as --decisions grid"
        return needed if master.plays_vectors else "it picks experts, and this game has a decision set"
    if game.gradient and master.randomised:
        return "the gradient trick takes a weighted forecast; use play=weights"
    if adversary.sight == "informed" and master.randomised and not master.gives_law:
        return f"it gives no weights, and the informed adversary '{adversary.label}' reads them"
    return master.refusal(game)


def _refuse_misnamed_methods(player: Player) -> None:
    """Such a player would run without complaint, and never learn or never be checked."""
    own = [name for cls in type(player).__mro__ if not cls.__module__.startswith(BUILT_IN) for name in vars(cls)]
    for method, lookalikes in LOOKALIKES.items():
        if hasattr(player, method) and not player.overrides(method):
            for name in [*lookalikes.intersection(own), *difflib.get_close_matches(method, own, cutoff=0.8)]:
                if name != method and not name.startswith("_") and callable(getattr(player, name)):
                    raise InputError(f"'{player.label}' has {name}(), which Arena never calls. Name it {method}().")
