"""Blocks on a Dask cluster. A worker logs to its own disk, and the log is then fetched in pieces."""

import pickle
import shutil
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from concurrent.futures import CancelledError
from itertools import islice
from pathlib import Path
from typing import Any

import cloudpickle

from arena.errors import ArenaError, InputError
from arena.runs.door import StoredFile
from arena.runs.environment import differences, versions
from arena.runs.folder import Block, Folder
from arena.study.block import Job
from arena.study.executors import ATTEMPTS, POLL_SECONDS, Advance, Executor, WorkerLost, pack, replica_rounds, work

PIECE, LOG = 2**23, "log.jsonl"
CONNECT_SECONDS, PATIENCE_SECONDS = 10, 3600
"""How long to wait for the scheduler, and for a cluster without workers: a batch queue can be slow."""


def on_cluster(address: str) -> Executor:
    try:
        import distributed
    except ImportError:
        raise InputError("--cluster needs Dask. Install Arena with its extra: pip install '.[cluster]'") from None
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None

    def task(packed: bytes, earlier: bytes, expected: dict[str, str]) -> tuple[str, str, bytes] | str:
        """Nested, so that it travels by value: neither the scheduler nor this function needs Arena."""
        from distributed import get_worker

        try:
            from arena.study.cluster import work_remotely
        except ImportError as error:
            return f"The worker {get_worker().address} cannot import Arena: {error}. Install it there."
        return get_worker().address, *work_remotely(packed, earlier, expected, get_worker().local_directory)

    def execute(jobs: list[Job], folder: Folder, advance: Advance) -> Iterator[tuple[Block, bytes]]:
        waiting, running = ((job, 1) for job in jobs), dict[Any, tuple[Job, int]]()

        def submit(job: Job, attempt: int) -> None:
            log = folder.log(job.block)
            earlier = log.read() if job.match.recorded and log.exists() else b""
            running[client.submit(task, pack(job), earlier, versions(), pure=False)] = (job, attempt)

        with client:
            while True:
                for entry in islice(waiting, max(0, 2 * _threads(client) - len(running))):
                    submit(*entry)
                if not running:
                    return
                for future in _finished(running):
                    job, attempt = running.pop(future)
                    try:
                        record = _collect(client, future.result(), folder.log(job.block))
                    except (distributed.KilledWorker, LogLost, CancelledError) as error:
                        if attempt == ATTEMPTS or not isinstance(error, LogLost):
                            raise WorkerLost(f"The cluster could not finish {job.block}: {error}") from None
                        submit(job, attempt + 1)
                        continue
                    advance(replica_rounds(job))
                    yield job.block, record

    return execute


class LogLost(Exception):
    """The worker died after its block and before its log was fetched."""


def _threads(client: Any) -> int:
    try:
        if not client.nthreads():
            print("Waiting for the cluster's first worker.", file=sys.stderr)
            deadline = time.monotonic() + PATIENCE_SECONDS
            while not client.nthreads():
                if time.monotonic() > deadline:
                    raise TimeoutError(f"none came in {PATIENCE_SECONDS} s")
                time.sleep(10 * POLL_SECONDS)
        return max(1, sum(client.nthreads().values()))
    except OSError as error:
        raise WorkerLost(f"The cluster has no scheduler or no workers: {error}") from None


def _finished(running: dict[Any, Any]) -> list[Any]:
    time.sleep(POLL_SECONDS)
    return [future for future in running if future.done()]


def _collect(client: Any, result: Any, log: StoredFile) -> bytes:
    if isinstance(result, str):
        raise InputError(result)
    worker, remote, outcome = result
    with log.replacing() as file:
        while True:
            try:
                piece = client.run(read_piece, remote, file.tell(), workers=[worker])[worker]
            except Exception as error:
                raise LogLost(str(error)) from None
            file.write(piece)
            if len(piece) < PIECE:
                break
    record = pickle.loads(outcome)
    if isinstance(record, Exception):
        raise record
    return bytes(record)


def work_remotely(packed: bytes, earlier: bytes, expected: dict[str, str], scratch: str) -> tuple[str, bytes]:
    """The log's folder on the worker, and the pickled record or error.

    The log starts as the `earlier` one, so that what is fetched never has fewer replies than what it replaces.
    """
    log = StoredFile(Path(tempfile.mkdtemp(dir=scratch)), LOG)
    log.write(earlier)
    try:
        if changed := differences(expected, versions()):
            raise InputError(f"A worker's software differs from this machine's: {'; '.join(changed)} there.")
        return str(log.root), pickle.dumps(work(packed, log))
    except Exception as error:
        if not isinstance(error, ArenaError):
            error.add_note("On the worker:\n" + "".join(traceback.format_tb(error.__traceback__)))
        return str(log.root), cloudpickle.dumps(error)


def read_piece(scratch: str, offset: int) -> bytes:
    with StoredFile(Path(scratch), LOG).open() as file:
        file.seek(offset)
        piece = file.read(PIECE)
    if len(piece) < PIECE:
        shutil.rmtree(scratch)
    return piece
