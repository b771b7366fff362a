"""A player's task, and the referee's end of the two channels that lead to it."""

import inspect
from collections.abc import Awaitable, Callable
from types import CoroutineType
from typing import Any, NamedTuple

import trio

from arena.engine.channel import Channel
from arena.game.lifting import lift
from arena.game.seating import Seating, learned
from arena.game.states import snapshot
from arena.game.stretch import Stretch
from arena.game.variations.delay import Delivery


class Absent(Exception):
    """Raised by an expert that cannot answer and is to sleep instead. It is logged as an event."""

    def __init__(self, detail: str, event: str = "failed") -> None:
        super().__init__(detail)
        self.event = event


class Progress(NamedTuple):
    """The master's reply to an errand."""

    stretches: list[Stretch]
    failure: BaseException | None = None
    """In the round after those."""


Errand = Callable[["Seat"], Awaitable[Any]]
"""A message for a stretch of rounds. It runs in the player's task, and puts its questions through `answer`."""
Request = tuple[str | Errand, int, Any, list[Delivery]]
"""A method or an errand, the round, the message, and the mail."""


class Seat:
    """Observations wait in `mail` and travel with the next request, which saves a task switch each round."""

    def __init__(self, name: str, seating: Seating) -> None:
        self.name, self.seating, self.player = name, seating, seating.players[name]
        self.state: Any = None
        """The player's. Others may read it while the seat is not busy."""
        self.mail: list[Delivery] = []
        self.unread: list[Delivery] = []
        """What came with a request, or from an errand, and has not been learned yet."""
        self.busy = False
        self._lifted = lift(self.player)
        self._requests, self._replies = Channel[Request](), Channel[Any]()

    def send(self, method: str | Errand, round: int, message: Any) -> None:
        self._requests.send((method, round, message, self.mail))
        self.mail, self.busy = [], True

    async def receive(self) -> Any:
        reply = await self._replies.receive()
        self.busy = False
        return reply

    async def serve(self, from_the_start: bool, in_thread: bool) -> None:
        """The player's task. Its first reply says that it is ready. In a thread, it can miss a deadline."""
        seating, player, round = self.seating, self._lifted, 0
        if in_thread:
            self._lifted = _InThread(player)
        try:
            if from_the_start:
                self.state = await awaited(self._lifted.init(seating.game_of(self.name), seating.rng(self.name, 0)))
            try:
                self._replies.send(None)
                while True:
                    method, round, message, self.unread = await self._requests.receive()
                    try:
                        reply = await (self.answer(method, message) if isinstance(method, str) else method(self))
                    except Absent as absence:
                        reply = absence
                    self.mail += self.unread
                    self._replies.send(reply)
            finally:
                with trio.CancelScope(shield=True):
                    await awaited(player.close(self.state))
        except (Exception, SystemExit) as error:
            raise seating.blamed(self.name, round, error)  # noqa: B904

    async def answer(self, method: str, message: Any) -> Any:
        """Only for the player's own task: it learns from its mail, and replies if a method is named."""
        mail, self.unread = self.unread, []
        for delivery in mail:
            before = self.state if delivery.reached is None else snapshot(self.state)
            after = self._lifted.update(self.state, self.seating.handed_over(delivery))
            self.state = learned(before, await after if type(after) is CoroutineType else after, delivery.reached)
        reply = getattr(self._lifted, method)(self.state, message) if method else None
        return await reply if type(reply) is CoroutineType else reply


async def awaited(result: Any) -> Any:
    return await result if type(result) is CoroutineType else result


class _InThread:
    """The player, with each plain method called in a thread of its own."""

    def __init__(self, player: Any) -> None:
        self.player = player

    def __getattr__(self, name: str) -> Callable[..., Awaitable[Any]]:
        method = getattr(self.player, name)

        async def in_thread(*arguments: Any) -> Any:
            own_thread = trio.CapacityLimiter(1)  # By default all experts would queue for 40.
            # In a tuple, since trio refuses a coroutine as the result of a thread.
            (result,) = await trio.to_thread.run_sync(
                lambda: (method(*arguments),), abandon_on_cancel=True, limiter=own_thread
            )
            return await awaited(result)

        return method if inspect.iscoroutinefunction(method) else in_thread
