"""What the players of a matrix game played, block by block, and what follows from all of its matches together."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from arena.audit.examination import observations
from arena.core.match import Match
from arena.engine.referee import RoundReport
from arena.kernels.layout import Array, add_rounds, by_expert, zeros
from arena.results.merging import Merged
from arena.rules.self_play import SelfPlay
from arena.store.record import Record

PATH_ROUNDS = 2000  # A path is the first rounds, all of them: a sample of a spiral would draw false shapes.
MOST_DRAWN_ACTIONS = 3  # A strategy over more cannot be drawn in the plane.
SMALL_PROGRAMME = 10**8  # Entries times the fewer actions. Such a linear programme takes a third of a second.
ROUNDS_AN_ACTION = 10  # A programme takes less time than so many rounds of one replica for each of those actions.
NO_VALUE = (
    "The exact value of the game is left out, since it would take longer than the run. It lies within the duality "
    "gap of what the average strategies reached."
)
DIFFERENT_PLAYS = (
    "The players' matches are different plays of the game, since a player takes random numbers or other data from "
    "outside its messages. The gaps and the average strategies are those of player 1's match."
)


class Strategies:
    """An observer that sums each player's strategies, and keeps their path in replica 0."""

    def __init__(self, protocol: SelfPlay, replicas: range) -> None:
        self.protocol, self.rounds = protocol, 0
        self.sums = [zeros(len(replicas), actions) for actions in protocol.form.actions]
        is_shown = replicas.start == 0 and not protocol.followed
        drawn = [actions <= MOST_DRAWN_ACTIONS and is_shown for actions in protocol.form.actions]
        self.paths: dict[int, list[Any]] = {player: [] for player, is_drawn in enumerate(drawn) if is_drawn}

    def observe(self, report: RoundReport) -> None:
        stretch, earlier = report.stretch, self.rounds
        strategies, count = cast(list[Array], stretch.rows.strategies), len(stretch.rounds)
        self.rounds += count
        for total, strategy in zip(self.sums, strategies, strict=True):
            add_rounds(total.T, by_expert(strategy))
        for player, path in self.paths.items():
            own = stretch.of_each_player[player].rows.decision.weights
            shown = (strategies[player] if own is None else own)[:: stretch.replicas]
            path += shown[: max(0, PATH_ROUNDS - earlier)].tolist()

    def record(self) -> Record:
        averages = [total / self.rounds for total in self.sums]
        arrays = {f"strategy-{player}": average.sum(axis=0) for player, average in enumerate(averages)}
        arrays["first_players_loss"] = (averages[0] * self.protocol.form.losses_of(0, averages)).sum(keepdims=True)
        return Record({}, arrays | {f"path-{player}": np.array(path) for player, path in self.paths.items()})


def affords_value(protocol: SelfPlay, replicas: int) -> bool:
    """Whether the linear programme for the game's value is quick, or at least quicker than the run."""
    entries, fewest = math.prod(protocol.form.actions), min(protocol.form.actions)
    return entries * fewest <= SMALL_PROGRAMME or ROUNDS_AN_ACTION * fewest <= protocol.games[0].rounds * replicas


def play_of(protocol: SelfPlay, labels: list[Any], records: Iterable[Record], replicas: int) -> dict[str, Any]:
    """Return the average strategies and paths. `value` and `reached` are player 1's, in the game's own unit."""
    form = protocol.form
    sign = -1 if protocol.matrix.in_payoffs else 1
    sums: dict[str, Any] = {}
    for record in records:
        for name in record.arrays:
            if name.startswith(("strategy-", "path-", "first_players")):
                sums[name] = sums.get(name, 0) + record.arrays[name]
    players = [
        {
            "player": label,
            "actions": protocol.matrix.action_names(player) or [str(action) for action in range(form.actions[player])],
            "average": (sums[f"strategy-{player}"] / replicas).tolist(),
            "path": sums[f"path-{player}"].round(5).tolist() if f"path-{player}" in sums else None,
        }
        for player, label in enumerate(labels)
    ]
    return {
        "players": players,
        "unit": "payoff" if protocol.matrix.in_payoffs else "loss",
        "value": sign * form.value + 0.0 if form.is_zero_sum and affords_value(protocol, replicas) else None,
        "reached": sign * sums["first_players_loss"].item() / replicas,
    }


class JointPlay(NamedTuple):
    """Whether the matches of a matrix game's players can be read as one play of it."""

    why_not_played: str | None = None
    """Why the strategies that the players were fed are not those that were played."""
    is_one_play: bool = True

    @property
    def notes(self) -> list[str]:
        fed = [f"There are no gaps or average strategies: {self.why_not_played}."] if self.why_not_played else []
        return fed + ([] if self.is_one_play else [DIFFERENT_PLAYS])


def joint_plays(matches: Sequence[Match], merges: Sequence[Merged]) -> list[JointPlay]:
    """Return a JointPlay for each match. The matches of a game follow each other, in the order of its players."""
    found: list[JointPlay] = []
    while len(found) < len(matches):
        protocol = matches[len(found)].game.protocol
        if isinstance(protocol, SelfPlay):
            views = slice(len(found), len(found) + len(protocol.games))
            found += [_joint_play(protocol, matches[views], merges[views])] * len(protocol.games)
        else:
            found.append(JointPlay())
    return found


def _joint_play(protocol: SelfPlay, matches: Sequence[Match], merges: Sequence[Merged]) -> JointPlay:
    refuted = (
        f"the others were fed the weights of {match.master.label}, which its draws contradict"
        for match, merged, by_weights in zip(matches, merges, protocol.counts_by_weights, strict=True)
        if by_weights and observations(merged.examined).contradiction
    )
    first, *others = map(_average_strategies, merges)
    return JointPlay(next(refuted, None), all(np.allclose(first, other, rtol=1e-12, atol=0) for other in others))


def _average_strategies(merged: Merged) -> np.ndarray:
    blocks = (record.arrays for record in merged.records())
    return np.concatenate([arrays[name] for arrays in blocks for name in arrays if name.startswith("strategy-")])
