"""From a scenario with players to its matches: one for each player, all views of the same play."""

from typing import Any

import attrs

from arena.core.declarations import declared
from arena.core.game import Game
from arena.core.match import Match
from arena.core.messages import Sight
from arena.core.metric import Metric
from arena.core.normal_form import NormalForm
from arena.core.players import Master
from arena.errors import InputError
from arena.plugins.specs import spec_of
from arena.rules.kinds import with_protocol
from arena.rules.self_play import OtherPlayers, SelfPlay
from arena.scenario.compatibility import require_fit
from arena.scenario.fields import as_metric
from arena.scenario.scenario import Scenario

GAPS = {"duality": "duality", "last_duality": "duality:of=last", "coarse": "coarse", "correlated": "correlated"}
"""The gaps to equilibrium: the name under which each is reported, and the spec of its metric."""
OF_OTHER_GAMES = ("experts", "loss", "gradient", "decisions", "deadline", "latency")  # Fields to refuse.


def matches_of(scenario: Scenario, rounds: int, delay: tuple[int, int]) -> list[Match]:
    """Return a match for each player of the scenario's matrix game. The first also measures the gaps."""
    form = NormalForm(scenario.game)
    given = scenario.players * len(form.actions) if len(scenario.players) == 1 else scenario.players
    players = [attrs.evolve(each, label=f"player {number} ({spec_of(each)})") for number, each in enumerate(given, 1)]
    _require_playable(scenario, form, delay)
    shared: dict[str, Any] = {"deltas": scenario.deltas, "variance_budget": scenario.variance_budget}
    shared |= {"feedback": scenario.feedback, "longest_delay": delay[1]}
    games = [
        with_protocol(Game(count, rounds, stated_range=form.ranges[player], **shared))
        for player, count in enumerate(form.actions)
    ]
    for game in games:
        require_fit(game)
    has_law = [
        player.randomised and declared(player, "gives_law") not in (None, False, "marginal") for player in players
    ]
    by_weights = tuple(scenario.feed == "expected" and each for each in has_law)
    matches = []
    for followed, master in enumerate(players):
        protocol = SelfPlay(scenario.game, form, tuple(games), followed, scenario.feed, scenario.alternate, by_weights)
        rivals = (*players[:followed], *players[followed + 1 :])
        sight = _sight_against(master, by_weights[followed], scenario.alternate)
        others = OtherPlayers(sight, label=", ".join(rival.label for rival in rivals))
        game = attrs.evolve(games[followed], protocol=protocol)
        metrics = () if followed else _gaps(game)
        match = Match(
            game,
            master,
            others,
            seed=scenario.seed,
            delay=delay,
            claims=scenario.bounds,
            metrics=metrics,
            rivals=rivals,
        )
        matches.append(match)
    return matches


def _sight_against(master: Master, counts_by_weights: bool, alternate: bool) -> Sight:
    """Return what the others see of this player. When two alternate, each learns of the other's present move."""
    if not alternate:
        return "adaptive"
    return "clairvoyant" if master.randomised and not counts_by_weights else "informed"


def _gaps(game: Game) -> tuple[Metric, ...]:
    return tuple(metric for metric in map(as_metric, GAPS.values()) if not metric.refusal(game))


def _require_playable(scenario: Scenario, form: NormalForm, delay: tuple[int, int]) -> None:
    if len(scenario.players) not in (1, len(form.actions)):
        raise InputError(
            f"The game has {len(form.actions)} players, and {len(scenario.players)} are given with --player."
        )
    if unused := [name for name in OF_OTHER_GAMES if getattr(scenario, name) not in (None, False)]:
        raise InputError(f"A matrix game takes no {unused[0]}.")
    if scenario.alternate and (len(form.actions) > 2 or scenario.feed != "expected" or delay[1]):
        raise InputError("Only two players can alternate, and they must be fed expected losses without delay.")
