"""What the players of a matrix game played: their average strategies, and the path of replica 0."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from arena.engine.referee import RoundReport
from arena.game.protocols.self_play import SelfPlay
from arena.kernels.layout import zeros
from arena.runs.record import Record

PATH_ROUNDS, MOST_DRAWN_ACTIONS = 2000, 3


class Strategies:
    """The path is of the first rounds, all of them: a sample of a spiral would draw shapes that are not there."""

    def __init__(self, protocol: SelfPlay, replicas: range) -> None:
        self.protocol, self.rounds = protocol, 0
        self.sums = [zeros(len(replicas), actions) for actions in protocol.form.actions]
        is_shown = replicas.start == 0 and not protocol.followed
        drawn = [actions <= MOST_DRAWN_ACTIONS and is_shown for actions in protocol.form.actions]
        self.paths: dict[int, list[Any]] = {player: [] for player, is_drawn in enumerate(drawn) if is_drawn}

    def observe(self, report: RoundReport) -> None:
        for played in report.stretch.each():
            self.rounds += 1
            for total, strategy in zip(self.sums, played.strategies, strict=True):
                total += strategy
            for player, path in self.paths.items() if self.rounds <= PATH_ROUNDS else ():
                own = played.of_each_player[player].decision.weights
                path.append((played.strategies[player] if own is None else own)[0].tolist())

    def record(self) -> Record:
        averages = [total / self.rounds for total in self.sums]
        arrays = {f"strategy-{player}": average.sum(axis=0) for player, average in enumerate(averages)}
        arrays["first_players_loss"] = (averages[0] * self.protocol.form.losses_of(0, averages)).sum(keepdims=True)
        return Record({}, arrays | {f"path-{player}": np.array(path) for player, path in self.paths.items()})


def play_of(protocol: SelfPlay, labels: list[Any], records: Iterable[Record], replicas: int) -> dict[str, Any]:
    """`value` and `reached` are player 1's, in payoffs if the game is given in those."""
    form, sign, sums = protocol.form, -1 if protocol.matrix.in_payoffs else 1, dict[str, Any]()
    for record in records:
        for name in filter(lambda name: name.startswith(("strategy-", "path-", "first_players")), record.arrays):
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
        "value": sign * form.value + 0.0 if form.is_zero_sum else None,
        "reached": sign * sums["first_players_loss"].item() / replicas,
    }
