"""Blocks on a Dask cluster. A worker logs to its own disk, from where its files are fetched."""

import pickle
import secrets
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from itertools import islice
from typing import Any, BinaryIO

import attrs

from arena.errors import InputError
from arena.runs.environment import versions
from arena.runs.folder import Block, Folder
from arena.study import checkpoints, scratch
from arena.study.block import Job
from arena.study.executors import ATTEMPTS, POLL_SECONDS, Advance, Executor, WorkerLost, files_of, pack, replica_rounds
from arena.study.playing import BlockFiles
from arena.study.progress import notify

LARGEST_SENT_LOG = 2**29
"""A block with a longer log does not go on from its checkpoint on a cluster, which would have to be sent that log."""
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

    def task(packed: bytes, earlier: list[bytes], expected: dict[str, str], ticket: str) -> tuple[str, bytes] | str:
        """Nested, so that it travels by value: neither the scheduler nor this function needs Arena."""
        from distributed import get_worker

        try:
            from arena.study.scratch import files_on, work_remotely
        except ImportError as error:
            return f"The worker {get_worker().address} cannot import Arena: {error}. Install it there."
        return get_worker().address, work_remotely(packed, earlier, expected, files_on(get_worker(), ticket))

    def execute(jobs: list[Job], folder: Folder, advance: Advance) -> Iterator[tuple[Block, bytes]]:
        waiting, running, fetched = ((job, 1) for job in jobs), dict[Any, Sent](), time.monotonic()

        def submit(job: Job, attempt: int) -> None:
            log, checkpoint = files = files_of(job, folder)
            goes_on = job.match.recorded or (checkpoint.exists() and log.size() <= LARGEST_SENT_LOG)
            earlier = [file.read() if goes_on and file.exists() else b"" for file in files]
            sent = Sent(job, files, attempt)
            running[client.submit(task, pack(job), earlier, versions(), sent.ticket, pure=False)] = sent

        with client:
            while True:
                for entry in islice(waiting, max(0, 2 * _threads(client) - len(running))):
                    submit(*entry)
                if not running:
                    return
                for future in _finished(running):
                    sent = running.pop(future)
                    try:
                        record = _collect(client, future.result(), sent)
                    except (distributed.KilledWorker, LogLost, CancelledError) as error:
                        if sent.attempt == ATTEMPTS or not isinstance(error, LogLost):
                            raise WorkerLost(f"The cluster could not finish {sent.job.block}: {error}") from None
                        submit(sent.job, sent.attempt + 1)
                        continue
                    advance(replica_rounds(sent.job))
                    yield sent.job.block, record
                if time.monotonic() - fetched > checkpoints.interval() / 2:
                    _fetch_checkpoints(client, {sent.ticket: sent for sent in running.values()})
                    fetched = time.monotonic()

    return execute


@attrs.define
class Sent:
    job: Job
    files: BlockFiles
    attempt: int
    ticket: str = attrs.Factory(lambda: secrets.token_hex(8))
    """It names the block's folder on the worker."""
    checkpoint_time: int = 0
    log_fetched: int = 0


class LogLost(Exception):
    """The worker died after its block and before its log was fetched."""


def _threads(client: Any) -> int:
    try:
        if not client.nthreads():
            notify("Waiting for the cluster's first worker.")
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


def _fetch_checkpoints(client: Any, running: dict[str, Sent]) -> None:
    """A worker that cannot answer now is asked again the next time."""
    for worker, times in client.run(scratch.checkpoint_times, list(running), on_error="ignore").items():
        for ticket, written in times.items():
            if (sent := running[ticket]).checkpoint_time != written and not sent.job.match.recorded:
                with suppress(LogLost):
                    checkpoint = _ask(client, worker, scratch.read_checkpoint, ticket)
                    with sent.files.log.appending(keep=sent.log_fetched) as file:
                        sent.log_fetched = _copy_log(client, worker, sent, sent.log_fetched, file, is_finished=False)
                    sent.files.checkpoint.write(checkpoint)
                    sent.checkpoint_time = written


def _collect(client: Any, result: Any, sent: Sent) -> bytes:
    if isinstance(result, str):
        raise InputError(result)
    worker, outcome = result
    with sent.files.log.replacing() as file:
        _copy_log(client, worker, sent, 0, file, is_finished=True)
    record = pickle.loads(outcome)
    if isinstance(record, Exception):
        raise record
    return bytes(record)


def _copy_log(client: Any, worker: str, sent: Sent, offset: int, file: BinaryIO, is_finished: bool) -> int:
    """The offset that it got to."""
    while True:
        piece = _ask(client, worker, scratch.read_log_piece, sent.ticket, offset, is_finished)
        offset += file.write(piece)
        if len(piece) < scratch.PIECE:
            return offset


def _ask(client: Any, worker: str, function: Any, *arguments: Any) -> bytes:
    try:
        return bytes(client.run(function, *arguments, workers=[worker])[worker])
    except Exception as error:
        raise LogLost(str(error)) from None
