"""Players written for one replica, played on a block."""

import copy
import inspect
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from arena.core.game import Game
from arena.core.messages import Decision, Turn
from arena.core.players import Player
from arena.core.rng import Rng
from arena.core.tree import map_leaves
from arena.core.weighted import WeightedMaster
from arena.errors import Foul
from arena.kernels.layout import Array


def lift(player: Player) -> Any:
    """Return an object with the player's methods that takes whole blocks."""
    return player if player.batch else Lifted(player)


class Lifted:
    """A player for whole blocks, which calls a player of one replica for each. Its state is an array of states."""

    def __init__(self, player: Player) -> None:
        self.player = player

    def init(self, game: Game, rng: Rng) -> Any:
        rngs = [rng.of_replica(row) for row in range(rng.replicas)]

        def combine(states: list[Any]) -> Array:
            rng.move_past(rng, rngs)
            return _objects(states)

        return _gather((self.player.init(game, own) for own in rngs), combine)

    def close(self, states: Array) -> Any:
        return _gather((self.player.close(state) for state in states), list)

    def update(self, states: Array, message: Any) -> Any:
        return self._each("update", states, message, _objects)

    def decide(self, states: Array, turn: Turn) -> Any:
        player = self.player
        if isinstance(player, WeightedMaster) and type(player).decide is WeightedMaster.decide:
            own = turn._replace(rng=copy.copy(turn.rng).split())  # The draw gets the numbers that a batch would.
            return self._each("weights", states, own, lambda rows: player.commit(_stack(rows), turn), turn.rng)
        return self._each("decide", states, turn, _stack)

    def __getattr__(self, method: str) -> Callable[[Array, Any], Any]:
        return lambda states, message: self._each(method, states, message, _stack)

    def _each(
        self, method: str, states: Array, message: Any, combine: Callable[[list[Any]], Any], rng: Rng | None = None
    ) -> Any:
        """Call a method for each replica and combine the replies. Then move on `rng`, or the message's generator."""
        call = getattr(self.player, method)
        rows = [_row(message, row, len(states)) for row in range(len(states))]

        def finish(replies: list[Any]) -> Any:
            combined = combine(replies)
            if getattr(message, "rng", None) is not None:
                (rng or message.rng).move_past(message.rng, [row.rng for row in rows])
            return combined

        return _gather(map(call, states, rows), finish)


def _gather(results: Iterable[Any], combine: Callable[[list[Any]], Any]) -> Any:
    """Combine the results. If they are awaitable, return a coroutine that does so."""
    rows = list(results)

    async def awaited() -> Any:
        return combine([await row for row in rows])

    return awaited() if inspect.isawaitable(rows[0]) else combine(rows)


def _objects(rows: list[Any]) -> Array:
    return np.fromiter(rows, dtype=object, count=len(rows))


def _row(message: Any, row: int, replicas: int) -> Any:
    """Return the message as one replica would get it."""

    def cut(leaf: Any) -> Any:
        if isinstance(leaf, Rng):
            return leaf.of_replica(row)
        return leaf[row] if isinstance(leaf, np.ndarray) and leaf.shape[:1] == (replicas,) else leaf

    return map_leaves(cut, message)


def _stack(rows: list[Any]) -> Any:
    """Join the replicas' replies into one reply for the block."""
    if all(isinstance(row, Decision) for row in rows):
        return Decision(*(_stack(list(parts)) for parts in zip(*rows, strict=True)))
    if isinstance(rows[0], dict):
        return {key: _stack([row[key] for row in rows]) for key in rows[0]}
    if all(row is None for row in rows):
        return None
    for row, value in enumerate(rows):
        if np.shape(value) != np.shape(rows[0]):
            raise Foul(f"gave a reply of shape {np.shape(value)} after one of shape {np.shape(rows[0])}", row)
    return np.array(rows)
