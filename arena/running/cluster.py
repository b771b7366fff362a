"""Playing blocks on a Dask cluster. A worker logs to its own disk, from where its files are fetched.

When a worker dies, Dask would run its task again as it was first sent, from an old checkpoint or from none. So a task
runs at most once, and a block that has lost its worker is sent anew, with the newest checkpoint that was fetched.
"""

import pickle
import secrets
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from functools import partial
from typing import Any, BinaryIO

import attrs

from arena.errors import InputError
from arena.progress import notify
from arena.running import dask_worker
from arena.running.checkpoints import play_block
from arena.running.executors import BlockTask
from arena.running.pickling import pickle_task
from arena.running.workers import POLL_SECONDS, Pool, WorkerDied, WorkerLost
from arena.store.environment import versions

LARGEST_SENT_LOG = 2**29
"""In bytes. To go on from a checkpoint, a worker must be sent the log before it, in one message."""
CONNECT_SECONDS = 10
PATIENCE_SECONDS = 3600
"""How long to wait for a cluster without workers: a batch queue can be slow."""


@attrs.define
class Attempt:
    """One sending of a block to the cluster."""

    task: BlockTask
    """Its files are those in the run's folder."""
    takes_checkpoints: bool
    """Whether the worker's checkpoints may replace the folder's. Not if the worker has to start behind that one."""
    ticket: str = attrs.Factory(lambda: f"arena-{secrets.token_hex(8)}")
    """It names the attempt on the scheduler, and its folder on the worker."""
    checkpoint_time: int = 0
    """When the worker wrote the checkpoint that was last fetched, in nanoseconds."""
    fetched: dict[int, int] = attrs.Factory(dict)
    """The bytes of each log that have been fetched."""


class DaskPool(Pool[BlockTask, list[bytes]]):
    """The workers of a cluster. They play blocks, and the result of each is its records."""

    @classmethod
    def at(cls, address: str) -> "DaskPool":
        """Connect to a Dask scheduler."""
        try:
            import distributed
        except ImportError:
            raise InputError("--cluster needs Dask. Install Arena with its extra: pip install '.[cluster]'") from None
        try:
            return cls(distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None

    def __init__(self, client: Any) -> None:
        self.client, self.executor = client, client.get_executor(pure=False)
        self.attempts: dict[Future[Any], Attempt] = {}
        self.last_fetch = time.monotonic()

    def size(self) -> int:
        """Return the number of the workers' threads. If there are none, wait for the first."""
        try:
            if not self.client.nthreads():
                self._wait_for_a_worker()
            return max(1, sum(self.client.nthreads().values()))
        except OSError as error:
            raise WorkerLost(f"The cluster has no scheduler or no workers: {error}") from None

    def _wait_for_a_worker(self) -> None:
        notify("Waiting for the cluster's first worker.")
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self.client.nthreads():
            if time.monotonic() > deadline:
                raise TimeoutError(f"none came in {PATIENCE_SECONDS} s")
            time.sleep(10 * POLL_SECONDS)

    def submit(self, task: BlockTask) -> Future[Any]:
        """Send a block, with its log and its checkpoint if it can go on from those."""
        jobs, rules, (logs, checkpoint) = task
        has_checkpoint = checkpoint.exists()
        goes_on = jobs[0].match.recorded or (has_checkpoint and sum(log.size() for log in logs) <= LARGEST_SENT_LOG)
        earlier = [file.read() if goes_on and file.exists() else b"" for file in (*logs, checkpoint)]
        attempt = Attempt(task, takes_checkpoints=goes_on or not has_checkpoint)
        packed = pickle_task(partial(play_block, jobs, rules))
        future: Future[Any] = self.executor.submit(_remote_task(), packed, earlier, versions(), attempt.ticket)
        self.attempts[future] = attempt
        return future

    def collect(self, future: Future[Any]) -> list[bytes]:
        """Fetch a finished block's logs, and return its records."""
        from distributed import Event, KilledWorker

        attempt = self.attempts.pop(future)
        block, logs = attempt.task.jobs[0].block, attempt.task.files.logs
        died = WorkerDied(f"The cluster could not finish {block}. Its workers' own logs may say why.")
        try:
            answer = future.result()
        except KilledWorker:
            raise died from None
        except CancelledError as error:
            raise WorkerLost(f"The cluster could not finish {block}: {error!r}") from None
        Event(attempt.ticket, self.client).clear()
        if answer is None:
            raise died
        if isinstance(answer, str):
            raise InputError(answer)
        worker, pickled = answer
        for number, log in enumerate(logs):
            with log.replacing() as file:
                self._copy_log(worker, attempt, number, 0, file, is_last=log is logs[-1])
        outcome = pickle.loads(pickled)
        if isinstance(outcome, Exception):
            raise outcome
        return list(outcome)

    def close(self) -> None:
        """Leave the cluster. A worker finishes the block that it has begun."""
        self.client.close()

    def tend(self) -> None:
        """Fetch the new checkpoints, twice as often as they are written."""
        waited = time.monotonic() - self.last_fetch
        attempts = {attempt.ticket: attempt for attempt in self.attempts.values() if attempt.takes_checkpoints}
        if all(waited < attempt.task.rules.seconds / 2 for attempt in attempts.values()):
            return
        for worker, times in self.client.run(dask_worker.checkpoint_times, list(attempts), on_error="ignore").items():
            for ticket, written in times.items():
                if attempts[ticket].checkpoint_time != written:
                    with suppress(WorkerDied):  # A worker that cannot answer now is asked again the next time.
                        self._fetch_checkpoint(worker, attempts[ticket])
                        attempts[ticket].checkpoint_time = written
        self.last_fetch = time.monotonic()

    def _fetch_checkpoint(self, worker: str, attempt: Attempt) -> None:
        """Copy a checkpoint, and the logs that it needs. A failure leaves the folder's older checkpoint usable."""
        logs, stored = attempt.task.files
        checkpoint = self._ask(worker, dask_worker.read_checkpoint, attempt.ticket)
        if stored.exists() and stored.read() == checkpoint:
            return  # It is the one that was sent.
        for number, log in enumerate(logs):
            offset = attempt.fetched.get(number, 0)
            with log.appending(keep=offset) if offset else log.replacing() as file:
                end = self._copy_log(worker, attempt, number, offset, file, is_last=False)
            attempt.fetched[number] = end
        stored.write(checkpoint)

    def _copy_log(self, worker: str, attempt: Attempt, number: int, offset: int, file: BinaryIO, is_last: bool) -> int:
        """Copy one of the worker's logs from an offset to its present end, and return that end."""
        while True:
            piece = self._ask(worker, dask_worker.read_log_piece, attempt.ticket, number, offset, is_last)
            offset += file.write(piece)
            if len(piece) < dask_worker.PIECE_BYTES:
                return offset

    def _ask(self, worker: str, function: Callable[..., bytes], *arguments: Any) -> bytes:
        try:
            return bytes(self.client.run(function, *arguments, workers=[worker])[worker])
        except Exception as error:
            raise WorkerDied(f"The files of a block could not be fetched from {worker}: {error}") from None


def _remote_task() -> Callable[..., Any]:
    """Return the function that Dask calls. It is nested, so it travels by value and the scheduler needs no Arena."""

    def task(packed: bytes, earlier: list[bytes], expected: dict[str, str], ticket: str) -> Any:
        """Return the worker's address and the pickled outcome; or a complaint; or None if it has been begun before."""
        from distributed import Event, get_worker

        worker, begun = get_worker(), Event(ticket)
        if begun.is_set():
            return None
        begun.set()
        try:
            from arena.running.dask_worker import files_on, work
        except ImportError as error:
            return f"The worker {worker.address} cannot import Arena: {error}. Install it there."
        return worker.address, work(packed, earlier, expected, files_on(worker, ticket, len(earlier) - 1))

    return task
