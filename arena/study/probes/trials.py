"""The games in which a plug-in is tried, and a record of what it did in them."""

import copy
import inspect
from typing import Any, cast

import attrs
import numpy as np

from arena.engine.referee import RoundReport, play
from arena.errors import InputError
from arena.game.lifting import lift
from arena.game.match import Match
from arena.game.players import Player
from arena.game.rounds import Round
from arena.kernels.layout import Array
from arena.study.plan import plan
from arena.study.scenario import Scenario

ROUNDS = 30
PARTIAL_FEEDBACK = ["bandit", "graph:shape=path", "labels:p=0.5"]
ADVISERS = ["markov:order=0", "markov:order=1", "markov:order=2"]


def trial_scenarios(kind: str, player: Any) -> list[Scenario]:
    """Those of a few games that the player agrees to play. Its opponents differ between replicas."""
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
        games = (
            [opponents | {"adversaries": "chaser"}]
            if getattr(player, "arms", 0)
            else [opponents | loss for loss in advised[:2]]
        )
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


def transcript(match: Match, replicas: range) -> list[Round]:
    rounds: list[Round] = []

    def keep(report: RoundReport) -> None:
        played = report.played
        rounds.append(played._replace(decision=copy.deepcopy(played.decision), move=played.move.copy()))

    play(match, replicas, keep)
    return rounds


def exchanged(played: Round) -> Array:
    """A row a replica. The mask of the awake is left out, since a block has one only if somebody in it sleeps."""
    return np.column_stack(
        [part.reshape(len(part), -1) for part in played.exchanged() if part is not played.offer.awake]
    )


class Watched:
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
            reply = await reply if inspect.iscoroutine(reply) else reply
            changed = [key for key in arrays if not np.array_equal(arrays[key], getattr(message, key), equal_nan=True)]
            self._written.extend(f"{name}() changed `{key}` in round {message.round}" for key in changed)
            return reply

        return call


def watched(match: Match, written: list[str]) -> Match:
    master, adversary, *experts = (cast(Any, Watched(player, written)) for player in match.players)
    return attrs.evolve(match, master=master, adversary=adversary, experts=tuple(experts))
