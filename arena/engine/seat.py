"""A player's task, the two channels that lead to it, and its replies as the log holds them."""

import inspect
from collections.abc import Awaitable, Callable
from types import CoroutineType
from typing import Any, Generic, TypeVar

import numpy as np
import trio
from trio.lowlevel import Abort, Task, current_task, enable_ki_protection, reschedule, wait_task_rescheduled

from arena.core.lifting import lift
from arena.core.messages import Decision
from arena.core.tree import snapshot
from arena.rules.seating import Delivery, Seating, learned

T = TypeVar("T")


class Channel(Generic[T]):
    """A channel for one sender and one receiver, who take turns.

    So it needs none of the queues and checks of trio's memory channels, which would take a tenth of a small round.
    """

    def __init__(self) -> None:
        self._messages: list[T] = []
        self._receiver: Task | None = None
        self.is_awaited = False
        """The receiver may set it. Taking a message clears it."""

    @enable_ki_protection
    def send(self, message: T) -> None:
        self._messages.append(message)
        if (receiver := self._receiver) is not None:
            self._receiver = None
            reschedule(receiver)

    @enable_ki_protection
    async def receive(self) -> T:
        if not self._messages:
            self._receiver = current_task()
            await wait_task_rescheduled(self._stop_waiting)
        self.is_awaited = False
        return self._messages.pop()

    def _stop_waiting(self, _: Any) -> Abort:
        self._receiver = None
        return Abort.SUCCEEDED


class Absent(Exception):
    """Raised by an expert that cannot answer and is to sleep instead. It is logged as an event."""

    def __init__(self, detail: str, event: str = "failed") -> None:
        super().__init__(detail)
        self.event = event


Question = str | Callable[["Seat"], Any]
"""The name of the player's method, or "" for none. A function asks its own questions, to reply for many rounds."""


class Seat:
    """A player's place in the game. Observations wait in `mail` and travel with the next request."""

    def __init__(self, name: str, seating: Seating) -> None:
        self.name, self.seating, self.player = name, seating, seating.players[name]
        self.state: Any = None
        """The player's. Others may read it while the seat is not busy."""
        self.mail: list[Delivery] = []
        self._lifted = lift(self.player)
        self._requests, self._replies = Channel[tuple[Question, int, Any, list[Delivery]]](), Channel[Any]()

    def send(self, question: Question, round: int, message: Any) -> None:
        """Put a question to the player, which first learns from its mail."""
        self._requests.send((question, round, message, self.mail))
        self.mail, self._replies.is_awaited = [], True

    def receive(self) -> Awaitable[Any]:
        """Wait for the player's reply."""
        return self._replies.receive()

    @property
    def busy(self) -> bool:
        """Whether it has been asked something, and its reply has not been taken."""
        return self._replies.is_awaited

    async def serve(self, from_the_start: bool, in_thread: bool) -> None:
        """Run the player's task. Its first reply says that it is ready. In a thread, it can miss a deadline."""
        seating, round = self.seating, 0
        player = _InThread(self._lifted) if in_thread else self._lifted
        try:
            if from_the_start:
                self.state = await awaited(player.init(seating.game_of(self.name), seating.rng(self.name, 0)))
            try:
                self._replies.send(None)
                while True:
                    question, round, message, mail = await self._requests.receive()
                    try:
                        for delivery in mail:
                            if delivery.rounds is not None:
                                self.state = seating.learn(self.state, delivery)
                                continue
                            before = self.state if delivery.reached is None else snapshot(self.state)
                            after = player.update(self.state, seating.handed_over(delivery))
                            after = await after if type(after) is CoroutineType else after
                            self.state = learned(before, after, delivery.reached)
                        if isinstance(question, str):
                            reply = getattr(player, question)(self.state, message) if question else None
                        else:
                            reply = question(self)
                        reply = await reply if type(reply) is CoroutineType else reply
                    except Absent as absence:
                        reply = absence
                    self._replies.send(reply)
            finally:
                with trio.CancelScope(shield=True):
                    await awaited(self._lifted.close(self.state))
        except (Exception, SystemExit) as error:
            raise seating.blamed(self.name, round, error)  # noqa: B904

    def answer(self, method: str, message: Any) -> Any:
        """Call a plain method of the player. It is only for the player's own task."""
        return getattr(self._lifted, method)(self.state, message)


async def awaited(result: Any) -> Any:
    """Return the result of a method, whether it is plain or async."""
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


def to_plain(reply: Any) -> Any:
    if isinstance(reply, Absent):
        return {"absent": reply.event, "detail": str(reply)}
    if isinstance(reply, Decision):
        return {name: to_plain(part) for name, part in reply.parts().items()}
    return np.asarray(reply, dtype=float).tolist()


def from_plain(data: Any) -> Any:
    if not isinstance(data, dict):
        return np.array(data, dtype=float)
    if "absent" in data:
        return Absent(data["detail"], data["absent"])
    return Decision(**{name: from_plain(part) for name, part in data.items()})
