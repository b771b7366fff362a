"""Doing tasks in other processes: the one loop that keeps workers busy, and the workers of this machine."""

import multiprocessing
import os
import pickle
import signal
import threading
import time
import traceback
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import closing, contextmanager, suppress
from itertools import islice
from multiprocessing import resource_tracker
from multiprocessing.process import BaseProcess
from typing import Any, Generic, TypeVar

import cloudpickle

from arena.errors import ArenaError, InputError, blame_plugin, keep_frames_as_a_note, without_plumbing
from arena.running.pickling import pickle_task

Task = TypeVar("Task")
Result = TypeVar("Result")

ATTEMPTS = 3
"""How often a task may lose its worker, while no other task finishes, before the work ends."""
TASKS_A_WORKER = 2
"""One is under way and one waits, so that no worker idles."""
POLL_SECONDS = 0.05
"""No wait is longer. Once polars is imported, the system resumes a wait after Ctrl-C before Python hears of it."""


class WorkerDied(Exception):
    """A task lost its worker, and can be tried again. The text says what is known of the cause."""


class WorkerLost(ArenaError):
    """Workers kept dying, or there are none."""


class Pool(ABC, Generic[Task, Result]):
    """Workers behind a `concurrent.futures.Executor`."""

    @abstractmethod
    def size(self) -> int:
        """Return how many tasks can be under way at once."""

    @abstractmethod
    def submit(self, task: Task) -> Future[Any]:
        """Hand a task to the workers."""

    @abstractmethod
    def collect(self, future: Future[Any]) -> Result:
        """Return a finished task's result. Raise its error, or WorkerDied."""

    @abstractmethod
    def close(self) -> None:
        """Let go of the workers, whatever they are doing."""

    def tend(self) -> None:
        """Look after the unfinished tasks. It is called after each wait."""
        return

    def completed(self, tasks: Iterable[Task]) -> Generator[tuple[int, Result], None, None]:
        """Yield each task's position and result as it finishes, and then close. A dead worker's task is done again."""
        waiting = enumerate(tasks)
        running: dict[Future[Any], tuple[int, Task]] = {}
        deaths: Counter[int] = Counter()
        with closing(self):
            while True:
                for position, task in islice(waiting, max(0, TASKS_A_WORKER * self.size() - len(running))):
                    running[self.submit(task)] = position, task
                if not running:
                    return
                done = wait(running, POLL_SECONDS, return_when=FIRST_COMPLETED).done
                for future in sorted(done, key=_has_failed):  # Results are kept before an error ends the work.
                    position, task = running.pop(future)
                    try:
                        result = self.collect(future)
                    except WorkerDied as death:
                        deaths[position] += 1
                        if deaths[position] == ATTEMPTS:
                            raise WorkerLost(f"Workers died {ATTEMPTS} times in a row. {death}") from None
                        running[self.submit(task)] = position, task
                    else:
                        deaths.clear()
                        yield position, result
                self.tend()


def _has_failed(future: Future[Any]) -> bool:
    return future.cancelled() or future.exception() is not None


def in_order(tasks: Iterable[Callable[[], Result]], workers: int) -> Generator[Result, None, None]:
    """Call each task, and yield the results in the tasks' order. With one worker they are called in this process."""
    if workers == 1:
        yield from (task() for task in tasks)
        return
    early: dict[int, Result] = {}
    due = 0
    with closing(LocalPool[Result](workers).completed(tasks)) as results:
        for position, result in results:
            early[position] = result
            while due in early:
                yield early.pop(due)
                due += 1


# The workers of this machine.


class LocalPool(Pool[Any, Result]):
    """Processes on this machine, which call functions of no arguments. If one dies, all are replaced."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self.executor: Any = None
        self.futures: set[Future[Any]] = set()
        self.processes: set[BaseProcess] = set()
        self.cause_of_death = ""

    def size(self) -> int:
        """Return the number of workers."""
        return self.workers

    def submit(self, task: Callable[[], Result]) -> Future[Any]:
        """Hand the task to the workers, and start those first if there are none."""
        packed = pickle_task(task)
        try:
            return self._submit(packed)
        except BrokenExecutor:
            self.close()
            return self._submit(packed)

    def _submit(self, packed: bytes) -> Future[Any]:
        others = set(multiprocessing.active_children())
        with _holding_back_interrupts():
            self.executor = self.executor or _start_executor(self.workers)
        with _holding_back_interrupts():  # Anew, since loky lets the signal through when it starts.
            future: Future[Any] = self.executor.submit(call_packed, packed)
        self.processes |= set(multiprocessing.active_children()) - others
        self.futures.add(future)
        return future

    def collect(self, future: Future[Any]) -> Result:
        """Return the task's result. If its worker died, first stop the others, which may still be writing."""
        is_of_these_workers = future in self.futures
        self.futures.discard(future)
        if isinstance(future.exception(), BrokenExecutor):
            if is_of_these_workers:
                self.close()
            raise WorkerDied(self.cause_of_death)
        result: Result = future.result()
        return result

    def close(self) -> None:
        """Kill the workers, and note how any that had died came to its end."""
        if self.executor is not None:
            self.executor.shutdown(kill_workers=True)
            # loky does not wait for the thread that frees its semaphores. An exit before that is reported as a leak.
            for thread in threading.enumerate():
                if thread.name == "QueueFeederThread":
                    thread.join(0.2)
            self.cause_of_death = _cause_of_death([process.exitcode for process in self.processes])
        self.executor, self.futures, self.processes = None, set(), set()


def _cause_of_death(exit_codes: list[int | None]) -> str:
    """Put the workers' exit codes into words. A negative one is a signal. The pool itself kills the survivors."""
    killed = -9
    code = next((code for code in exit_codes if code not in (None, killed)), killed)
    if code is None or code == killed:
        return "The last was killed by the signal SIGKILL, as when memory runs out. Use fewer workers."
    if code >= 0:
        return f"The last ended itself with the status {code}. A plug-in may have called os._exit."
    names = {each.value: each.name for each in signal.Signals}
    return (
        f"The last was ended by the signal {names.get(-code, -code)} ({signal.strsignal(-code)}). "
        "A plug-in's compiled code may have crashed, and --workers 1 shows where."
    )


def _start_executor(workers: int) -> Any:
    from loky import ProcessPoolExecutor

    settings = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    # Unless this is set, each worker that crashes prints its whole stack, in every attempt.
    settings["PYTHONFAULTHANDLER"] = os.environ.get("PYTHONFAULTHANDLER", "")
    return ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(os.getpid(),), env=settings)


@contextmanager
def _holding_back_interrupts() -> Iterator[None]:
    """Block Ctrl-C. A worker started meanwhile inherits that, so none gets it before it has learned to ignore it."""
    if not hasattr(signal, "pthread_sigmask"):  # Windows.
        yield
        return
    resource_tracker.ensure_running()  # Started later, it would let the signal through again.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_worker(parent: int) -> None:
    import psutil

    def exit_with_parent() -> None:
        with suppress(psutil.Error):  # os.getppid() would not do: on Windows it stays the same.
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    os.dup2(2, 1)  # What a plug-in prints must not spoil --json.
    threading.Thread(target=exit_with_parent, daemon=True).start()


def call_packed(packed: bytes, *arguments: Any) -> Any:
    """Unpack a task on a worker, and call it. Unpacked by the executor, a failed import would be a hang."""
    try:
        task = pickle.loads(packed)
    except (ImportError, AttributeError) as error:
        raise InputError(f"A worker cannot load a plug-in: {error}. Install it on every worker.") from None
    try:
        return task(*arguments)
    except Exception as error:
        keep_frames_as_a_note(error)
        if _survives_pickling(error):
            raise
        said = "".join(traceback.format_exception(without_plumbing(error)))
        substitute = RuntimeError(f"A worker raised:\n{said}")
        blame_plugin(substitute, "The exception itself cannot be sent from the worker.")
        substitute.has_frames_in_a_note = True  # type: ignore[attr-defined]
        raise substitute from None


def _survives_pickling(error: Exception) -> bool:
    """Whether an exception arrives with its notes."""
    try:
        return getattr(pickle.loads(cloudpickle.dumps(error)), "__notes__", None) == getattr(error, "__notes__", None)
    except Exception:
        return False
