"""A block's files on a cluster's worker. These functions run there."""

import pickle
import shutil
import traceback
from pathlib import Path
from typing import Any

import cloudpickle

from arena.errors import ArenaError, InputError
from arena.runs.door import StoredFile
from arena.runs.environment import differences, versions
from arena.study.executors import work
from arena.study.playing import BlockFiles

PIECE = 2**23


def files_on(worker: Any, ticket: str) -> BlockFiles:
    folder = Path(worker.local_directory, f"arena-{ticket}")
    return BlockFiles(StoredFile(folder, "log.jsonl"), StoredFile(folder, "checkpoint"))


def work_remotely(packed: bytes, earlier: list[bytes], expected: dict[str, str], files: BlockFiles) -> bytes:
    """The pickled record or error.

    The files start as the `earlier` ones, so that what is fetched never has fewer replies than what it replaces.
    """
    for file, content in zip(files, earlier, strict=True):
        if content or file is files.log:
            file.write(content)
    try:
        if changed := differences(expected, versions()):
            raise InputError(f"A worker's software differs from this machine's: {'; '.join(changed)} there.")
        return pickle.dumps(work(packed, files))
    except Exception as error:
        if not isinstance(error, ArenaError):
            error.add_note("On the worker:\n" + "".join(traceback.format_tb(error.__traceback__)))
        return bytes(cloudpickle.dumps(error))


def checkpoint_times(tickets: list[str], dask_worker: Any) -> dict[str, int]:
    checkpoints = {ticket: files_on(dask_worker, ticket).checkpoint for ticket in tickets}
    return {ticket: file.path.stat().st_mtime_ns for ticket, file in checkpoints.items() if file.exists()}


def read_checkpoint(ticket: str, dask_worker: Any) -> bytes:
    return files_on(dask_worker, ticket).checkpoint.read()


def read_log_piece(ticket: str, offset: int, is_finished: bool, dask_worker: Any) -> bytes:
    """A finished block's files are removed with its last piece."""
    log = files_on(dask_worker, ticket).log
    with log.open() as file:
        file.seek(offset)
        piece = file.read(PIECE)
    if is_finished and len(piece) < PIECE:
        shutil.rmtree(log.root)
    return piece
