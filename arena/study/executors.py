"""Where blocks are played. An executor yields each block's record once its log is in the folder."""

import io
import marshal
import operator
import os
import pickle
import signal
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import closing, contextmanager
from functools import cached_property, lru_cache, partial
from itertools import islice
from multiprocessing import resource_tracker
from types import CodeType
from typing import Any, Protocol, TypeVar, cast

import cloudpickle

from arena.errors import ArenaError, InputError, blame_plugin
from arena.runs.folder import Block, Folder
from arena.runs.log import lines_of
from arena.study.block import Job
from arena.study.observers import Observer, tell
from arena.study.playing import BlockFiles, play_into

T = TypeVar("T")
ATTEMPTS = 3
CACHED_FUNCTION: Any = type(lru_cache(len))
POLL_SECONDS = 0.05
"""No wait is longer. Once polars is imported, the system resumes a wait after Ctrl-C before Python hears of it."""
Advance = Callable[[int], None]
"""Told of replica-rounds as they are played."""


class Executor(Protocol):
    def __call__(self, jobs: list[Job], folder: Folder, advance: Advance) -> Iterator[tuple[Block, bytes]]: ...


class WorkerLost(ArenaError):
    """Workers kept dying."""


def in_process(observers: tuple[Observer, ...]) -> Executor:
    def execute(jobs: list[Job], folder: Folder, advance: Advance) -> Iterator[tuple[Block, bytes]]:
        for job in jobs:
            follow = partial(follow_lines, advance, len(job.block.replicas))
            yield job.block, play_into(job, files_of(job, folder), follow).to_bytes()

    def follow_lines(advance: Advance, replicas: int, lines: list[bytes]) -> None:
        advance(replicas * len(lines))
        for line in lines if observers else ():
            tell(observers, line)

    return execute


def observed_afterwards(executor: Executor, observers: tuple[Observer, ...]) -> Executor:
    """A block that was played elsewhere reaches the observers from its log."""

    def execute(jobs: list[Job], folder: Folder, advance: Advance) -> Iterator[tuple[Block, bytes]]:
        with closing(cast(Generator[Any, None, None], executor(jobs, folder, advance))) as finished:
            for block, record in finished:
                yield block, record
                for line in lines_of(folder.log(block)) if observers else ():
                    tell(observers, line)

    return execute


def files_of(job: Job, folder: Folder) -> BlockFiles:
    return BlockFiles(folder.log(job.block), folder.checkpoint(job.block))


def replica_rounds(job: Job) -> int:
    return len(job.block.replicas) * job.match.game.rounds


class _Packer(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """cloudpickle drops the file name of code, which a traceback needs, and cannot send a script's caches."""
        if isinstance(value, CodeType):
            return marshal.loads, (marshal.dumps(value),)
        if isinstance(value, CACHED_FUNCTION) and value.__module__.startswith(("arena_user_", "__main__")):
            return _cached_again, (value.__wrapped__, value.cache_parameters())
        if isinstance(value, cached_property):
            return cached_property, (value.func,), {"attrname": value.attrname}
        return super().reducer_override(value)


def _cached_again(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


def pack(job: object) -> bytes:
    """Players from scripts and notebooks travel by value. The worker unpacks inside its task, where a
    failed import is an error and not a hang."""
    try:
        _Packer(file := io.BytesIO()).dump(job)
        return file.getvalue()
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"A player cannot be sent to a worker ({error}). Use --workers 1.") from None


def work(packed: bytes, files: BlockFiles) -> bytes:
    return _unpacked_for(lambda job: play_into(job, files).to_bytes(), packed)


def _unpacked_for(use: Callable[[Any], T], packed: bytes) -> T:
    try:
        job = pickle.loads(packed)
    except (ImportError, AttributeError) as error:
        raise InputError(f"A worker cannot load a plug-in: {error}. Install it on every worker.") from None
    try:
        return use(job)
    except Exception as error:
        try:
            pickle.loads(cloudpickle.dumps(error))
        except Exception:
            substitute = RuntimeError(f"A worker raised:\n{''.join(traceback.format_exception(error))}")
            blame_plugin(substitute, "The exception itself cannot be sent from the worker.")
            raise substitute from None
        raise


def on_local_workers(workers: int) -> Executor:
    def execute(jobs: list[Job], folder: Folder, advance: Advance) -> Iterator[tuple[Block, bytes]]:
        left, failures = {job.block: job for job in jobs}, 0
        while left:
            pool = _pool(workers)
            try:
                for job, record in _through(pool, list(left.values()), folder, 2 * workers):
                    del left[job.block]
                    failures = 0
                    advance(replica_rounds(job))
                    yield job.block, record
            except BrokenExecutor:
                if (failures := failures + 1) == ATTEMPTS:
                    raise WorkerLost(f"Workers died {ATTEMPTS} times in a row, perhaps for lack of memory.") from None
            finally:
                pool.shutdown(kill_workers=True)

    return execute


def in_order(tasks: Iterable[Callable[[], T]], workers: int) -> Generator[T, None, None]:
    """The results of tasks that leave no files. With one worker they are done in this process."""
    if workers == 1:
        yield from (task() for task in tasks)
        return
    pool, waiting, running = _pool(workers), iter(tasks), deque[Future[T]]()
    try:
        while True:
            for task in islice(waiting, 2 * workers - len(running)):
                with _holding_back_interrupts():
                    running.append(pool.submit(_unpacked_for, operator.call, pack(task)))
            if not running:
                return
            if wait([running[0]], POLL_SECONDS).done:
                yield running.popleft().result()
    except BrokenExecutor:
        raise WorkerLost("A worker died, perhaps for lack of memory. Use fewer workers.") from None
    finally:
        pool.shutdown(kill_workers=True)


def _pool(workers: int) -> Any:
    from loky import ProcessPoolExecutor

    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    with _holding_back_interrupts():  # loky unblocks the signal, and this puts it back as it was.
        return ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(os.getpid(),), env=one_thread)


def _through(pool: Any, jobs: Iterable[Job], folder: Folder, window: int) -> Iterator[tuple[Job, bytes]]:
    waiting, running = iter(jobs), dict[Future[bytes], Job]()
    while True:
        for job in islice(waiting, window - len(running)):
            with _holding_back_interrupts():
                running[pool.submit(work, pack(job), files_of(job, Folder(folder.path.absolute())))] = job
        if not running:
            return
        done = wait(running, POLL_SECONDS, return_when=FIRST_COMPLETED).done
        for future in sorted(done, key=lambda future: future.exception() is not None):
            yield running.pop(future), future.result()


@contextmanager
def _holding_back_interrupts() -> Iterator[None]:
    """A worker started meanwhile inherits this, so Ctrl-C cannot reach it before it has learned to ignore it."""
    mask = getattr(signal, "pthread_sigmask", None)
    if mask:
        resource_tracker.ensure_running()  # Started later, it would let the signal through again.
    before = mask and mask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        if mask:
            mask(signal.SIG_SETMASK, before)


def _start_worker(parent: int) -> None:
    def exit_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    os.dup2(2, 1)  # What a plug-in prints must not spoil --json.
    threading.Thread(target=exit_with_parent, daemon=True).start()
