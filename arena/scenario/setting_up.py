"""The game that a scenario describes against one adversary, and the names of its players."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import attrs

from arena.core.component import as_tuple
from arena.core.countable import Countable
from arena.core.game import Game
from arena.core.losses import ZeroOne
from arena.core.players import Adversary, Expert
from arena.core.tree import read_only
from arena.errors import InputError
from arena.plugins.specs import spec_of
from arena.rules.kinds import protocol_of
from arena.rules.protocol import Protocol
from arena.scenario.compatibility import require_fit
from arena.scenario.fields import MOST_EXPERTS
from arena.scenario.scenario import Scenario

DEFAULT_EXPERTS = 2
DEFAULT_ROUNDS = 1000


def named(players: Sequence[Any]) -> list[Any]:
    """Return the players, each labelled with its spec. A spec that repeats gets a number, as in "fpl (2)"."""
    seen: Counter[str] = Counter()
    labelled = []
    for player in players:
        spec = spec_of(player)
        seen[spec] += 1
        labelled.append(attrs.evolve(player, label=spec if seen[spec] == 1 else f"{spec} ({seen[spec]})"))
    return labelled


def delay_range(scenario: Scenario) -> tuple[int, int]:
    return scenario.delay if isinstance(scenario.delay, tuple) else (scenario.delay, scenario.delay)


def game_against(scenario: Scenario, adversary: Adversary) -> tuple[Game, tuple[Expert, ...]]:
    """Return the game against this adversary, and the experts that give advice in it, if any do."""
    rounds = scenario.rounds or adversary.natural_rounds or DEFAULT_ROUNDS
    given, entry, complexities = scenario.experts, None, None
    if isinstance(given, Countable):
        entry, complexities = given.schedule(rounds, MOST_EXPERTS)
        given = tuple(named(given.members(len(entry)))) or len(entry)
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
        longest_delay=delay_range(scenario)[1],
        deltas=scenario.deltas,
        variance_budget=scenario.variance_budget,
        stated_range=_stated_range(adversary),
        feedback=scenario.feedback,
        arms=arms,
    )
    require_fit(game)
    game = attrs.evolve(game, protocol=scenario.game or protocol_of(game))
    if experts and type(game.protocol).consult is Protocol.consult:
        raise InputError(f"The game '{spec_of(game.protocol)}' asks for no advice, so give a number of experts.")
    if entry is not None and game.loss_range is None:
        raise InputError("An expert that has not entered is charged the largest loss, so the loss needs a range.")
    return game, experts


def _arms(experts: Sequence[Expert], scenario: Scenario) -> int:
    """Return the number of arms over which the experts advise distributions, or 0 if they do not."""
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
