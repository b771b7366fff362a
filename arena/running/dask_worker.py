"""The functions that run on a cluster's worker, where a block's files lie in a scratch folder."""

import pickle
import shutil
import traceback
from pathlib import Path
from typing import Any

import cloudpickle

from arena.errors import ArenaError, InputError
from arena.running.checkpoints import BlockFiles
from arena.running.workers import call_packed
from arena.store.environment import differences, versions
from arena.store.files import StoredFile

PIECE_BYTES = 2**23
"""The most of a log that is sent in one message."""


def files_on(worker: Any, ticket: str, logs: int = 1) -> BlockFiles:
    """Return the places of a block's files on this worker."""
    folder = Path(worker.local_directory, ticket)
    return BlockFiles(
        tuple(StoredFile(folder, f"{number}.jsonl") for number in range(logs)), StoredFile(folder, "checkpoint")
    )


def work(packed: bytes, earlier: list[bytes], expected: dict[str, str], files: BlockFiles) -> bytes:
    """Play a block, and return its records or its error, pickled. `expected` has the versions of the sender.

    The files start as the `earlier` ones, so that what is fetched never has fewer replies than what it replaces.
    """
    *logs, checkpoint = earlier
    for file, log in zip(files.logs, logs, strict=True):
        file.write(log)
    if checkpoint:
        files.checkpoint.write(checkpoint)
    try:
        if changed := differences(expected, versions()):
            raise InputError(f"A worker's software differs from this machine's: {'; '.join(changed)} there.")
        return pickle.dumps(call_packed(packed, files))
    except Exception as error:
        if not (isinstance(error, ArenaError) or hasattr(error, "raised_by_plugin")):
            error.add_note("On the worker:\n" + "".join(traceback.format_tb(error.__traceback__)))
        return bytes(cloudpickle.dumps(error))


def checkpoint_times(tickets: list[str], dask_worker: Any) -> dict[str, int]:
    """Return when each of those blocks that has a checkpoint here wrote it, in nanoseconds."""
    checkpoints = {ticket: files_on(dask_worker, ticket).checkpoint for ticket in tickets}
    return {ticket: file.path.stat().st_mtime_ns for ticket, file in checkpoints.items() if file.exists()}


def read_checkpoint(ticket: str, dask_worker: Any) -> bytes:
    """Return a block's checkpoint."""
    return files_on(dask_worker, ticket).checkpoint.read()


def read_log_piece(ticket: str, number: int, offset: int, is_last: bool, dask_worker: Any) -> bytes:
    """Return the next piece of one of a block's logs. The block's files are removed at the end of the last log."""
    log = files_on(dask_worker, ticket, number + 1).logs[number]
    with log.open() as file:
        file.seek(offset)
        piece = file.read(PIECE_BYTES)
    if is_last and len(piece) < PIECE_BYTES:
        shutil.rmtree(log.root)
    return piece
