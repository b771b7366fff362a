"""A player's task, and the referee's end of the two channels that lead to it."""

import inspect
from collections.abc import Callable
from types import CoroutineType
from typing import Any, NamedTuple

import trio

from arena.errors import blame_plugin
from arena.game.lifting import lift
from arena.game.players import Adversary, Player
from arena.game.rng import Rng, Tap, stream_keys
from arena.game.rules import Game
from arena.game.states import select, snapshot
from arena.game.validation import Foul
from arena.game.watching import Watch
from arena.kernels.layout import Array

Mail = tuple[Any, Array | None]
"""Feedback, and the replicas that it reaches; None means all."""


class Absent(Exception):
    """Raised by an expert that cannot answer and is to sleep instead. It is logged as an event."""

    def __init__(self, detail: str, event: str = "failed") -> None:
        super().__init__(detail)
        self.event = event


class Request(NamedTuple):
    method: str
    round: int
    message: Any
    mail: list[Mail]


class Seat:
    """Feedback waits here and travels with the next request, which saves a task switch each round."""

    def __init__(self, role: str, label: str, player: Player, seed: int, replicas: range, tap: Tap | None) -> None:
        self.role, self.player, self.replicas = role, player, replicas
        self.title = f"{role} '{label}'"
        self.keys = stream_keys(seed, role, replicas)
        self.tap = tap
        self.learns = player.overrides("update")
        self.busy = self._answered = False
        self._mail: list[Mail] = []
        self._ask, self._requests = trio.open_memory_channel[Request](1)
        self._answer, self._replies = trio.open_memory_channel[Any](1)

    def rng(self, round: int, phase: int = 0) -> Rng:
        return Rng(self.keys, round, phase, self.tap)

    def post(self, feedback: Any, reached: Array | None = None) -> None:
        if self.learns:
            self._mail.append((feedback, reached))

    def send(self, method: str, round: int, message: Any) -> None:
        self._ask.send_nowait(Request(method, round, message, self._mail))
        self._mail, self.busy = [], True

    async def receive(self) -> Any:
        # Taking a waiting reply at once saves a pass through trio's scheduler.
        reply = self._replies.receive_nowait() if self._answered else await self._replies.receive()
        self.busy = self._answered = False
        return reply

    async def serve(self, game: Game, in_thread: bool = False) -> None:
        """The player's task. Its first reply says that it is ready. In a thread, it can miss a deadline."""
        player, round = lift(self.player), 0
        call = _call_in_thread if in_thread else _call
        try:
            state = await call(player.init, game, self.rng(0))
            try:
                self._answer.send_nowait(None)
                while True:
                    method, round, message, mail = await self._requests.receive()
                    for feedback, reached in mail:
                        feedback = self.tap.watched(feedback) if isinstance(self.tap, Watch) else feedback
                        state = await self._learn(call, player.update, state, feedback, reached)
                    try:
                        reply = await call(getattr(player, method), state, message) if method else None
                    except Absent as absence:
                        reply = absence
                    self._answer.send_nowait(reply)
                    self._answered = True
            finally:
                with trio.CancelScope(shield=True):
                    await _call(player.close, state)
        except Foul as foul:
            raise foul.blame(self.title, round, self.replicas) from None
        except SystemExit:
            raise Foul("called sys.exit").blame(self.title, round, self.replicas) from None
        except Exception as error:
            note = f"Raised by the {self.title} in round {round}."
            if isinstance(self.player, Adversary) and "None" in str(error):
                note += (
                    f" What lies beyond its sight, '{self.player.sight}', is None, and so is last_choice in round 1."
                )
            blame_plugin(error, note)
            raise

    @staticmethod
    async def _learn(call: Any, update: Any, state: Any, feedback: Any, reached: Array | None) -> Any:
        before = None if reached is None else snapshot(state)
        after = await call(update, state, feedback)
        if after is None and state is not None:
            raise Foul("returned no state from update")
        return after if reached is None else select(reached, after, before)


async def _call(method: Callable[..., Any], *arguments: Any) -> Any:
    result = method(*arguments)
    return await result if isinstance(result, CoroutineType) else result


async def _call_in_thread(method: Callable[..., Any], *arguments: Any) -> Any:
    if inspect.iscoroutinefunction(method):
        return await method(*arguments)
    own_thread = trio.CapacityLimiter(1)  # By default all experts would queue for 40.
    # In a tuple, since trio refuses a coroutine as the result of a thread.
    (result,) = await trio.to_thread.run_sync(lambda: (method(*arguments),), abandon_on_cancel=True, limiter=own_thread)
    return await result if isinstance(result, CoroutineType) else result
