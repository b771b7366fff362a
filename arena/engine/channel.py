"""The channel between the referee and a player's task."""

from typing import Any, Generic, TypeVar

from trio.lowlevel import Abort, Task, current_task, enable_ki_protection, reschedule, wait_task_rescheduled

T = TypeVar("T")


class Channel(Generic[T]):
    """It has one sender and one receiver, who take turns. So it needs none of a memory channel's queues and checks,
    which would take a tenth of a small round."""

    def __init__(self) -> None:
        self._messages: list[T] = []
        self._receiver: Task | None = None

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
        return self._messages.pop()

    def _stop_waiting(self, _: Any) -> Abort:
        self._receiver = None
        return Abort.SUCCEEDED
