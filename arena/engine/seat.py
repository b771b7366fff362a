"""A player's task, and the referee's end of the two channels that lead to it."""

import inspect
from collections.abc import Awaitable, Callable
from types import CoroutineType
from typing import Any, NamedTuple

import trio

from arena.game.lifting import lift
from arena.game.seating import Seating, learned
from arena.game.states import snapshot
from arena.game.variations.delay import Delivery


class Absent(Exception):
    """Raised by an expert that cannot answer and is to sleep instead. It is logged as an event."""

    def __init__(self, detail: str, event: str = "failed") -> None:
        super().__init__(detail)
        self.event = event


Errand = Callable[["Seat"], Awaitable[Any]]
"""A message for a stretch of rounds. It runs in the player's task, and puts its questions through `answer`."""


class Request(NamedTuple):
    method: "str | Errand"
    round: int
    message: Any
    mail: list[Delivery]


class Seat:
    """Observations wait in `mail` and travel with the next request, which saves a task switch each round."""

    def __init__(self, name: str, seating: Seating) -> None:
        self.name, self.seating, self.player = name, seating, seating.players[name]
        self.state: Any = None
        """The player's. Others may read it while the seat is not busy."""
        self.mail: list[Delivery] = []
        self.unread: list[Delivery] = []
        """What came with a request, or from an errand, and has not been learned yet."""
        self._lifted, self._call = lift(self.player), _call
        self.busy = self._answered = False
        self._ask, self._requests = trio.open_memory_channel[Request](1)
        self._answer, self._replies = trio.open_memory_channel[Any](1)

    def send(self, method: str | Errand, round: int, message: Any) -> None:
        self._ask.send_nowait(Request(method, round, message, self.mail))
        self.mail, self.busy = [], True

    async def receive(self) -> Any:
        # Taking a waiting reply at once saves a pass through trio's scheduler.
        reply = self._replies.receive_nowait() if self._answered else await self._replies.receive()
        self.busy = self._answered = False
        return reply

    async def serve(self, from_the_start: bool, in_thread: bool) -> None:
        """The player's task. Its first reply says that it is ready. In a thread, it can miss a deadline."""
        seating, player, round = self.seating, self._lifted, 0
        self._call = _call_in_thread if in_thread else _call
        try:
            if from_the_start:
                self.state = await self._call(player.init, seating.game_of(self.name), seating.rng(self.name, 0))
            try:
                self._answer.send_nowait(None)
                while True:
                    method, round, message, self.unread = await self._requests.receive()
                    try:
                        reply = await (self.answer(method, message) if isinstance(method, str) else method(self))
                    except Absent as absence:
                        reply = absence
                    self.mail += self.unread
                    self._answer.send_nowait(reply)
                    self._answered = True
            finally:
                with trio.CancelScope(shield=True):
                    await _call(player.close, self.state)
        except (Exception, SystemExit) as error:
            raise seating.blamed(self.name, round, error)  # noqa: B904

    async def answer(self, method: str, message: Any) -> Any:
        """Only for the player's own task: it learns from its mail, and replies if a method is named."""
        player, mail, self.unread = self._lifted, self.unread, []
        for delivery in mail:
            before = self.state if delivery.reached is None else snapshot(self.state)
            after = await self._call(player.update, self.state, self.seating.handed_over(delivery))
            self.state = learned(before, after, delivery.reached)
        return await self._call(getattr(player, method), self.state, message) if method else None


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
