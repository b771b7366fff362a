"""Starting and resuming a run: blocks are played until the folder is whole, and then summarised."""

import os
from contextlib import closing
from functools import partial
from pathlib import Path

import attrs
import numpy as np

from arena.engine.outside import Outside
from arena.errors import InputError, PlayerFault
from arena.plugins.sources import Source
from arena.runs.claim import claimed
from arena.runs.door import as_path
from arena.runs.environment import VERSION
from arena.runs.folder import Folder
from arena.runs.log import set_aside_if_damaged
from arena.runs.signing import key_for
from arena.study import limits
from arena.study.block import Job, jobs_of
from arena.study.conclusions import rebuild_table, write_conclusions
from arena.study.executors import (
    Executor,
    in_process,
    observed_afterwards,
    on_local_workers,
    replica_rounds,
)
from arena.study.manifest import changes, describe, write_manifest
from arena.study.observers import Observer, as_observers
from arena.study.plan import Plan, plan
from arena.study.progress import progress_bar
from arena.study.restore import Restorer
from arena.study.same_game import require_same_game
from arena.study.scenario import Scenario
from arena.study.surroundings import fingerprint
from arena.study.workers import WorkerLost

SMALL_RUN_SECONDS = 3


@attrs.frozen
class Means:
    """How to play. None of it changes a result."""

    workers: int | None = None
    cluster: str | None = None
    progress: bool = True
    observers: tuple[Observer, ...] = attrs.field(default=(), converter=as_observers)

    def __attrs_post_init__(self) -> None:
        if self.workers is not None and not (isinstance(self.workers, int | np.integer) and self.workers >= 1):
            raise InputError(f"workers must be a whole number of at least 1, not {self.workers!r:.80}.")
        if self.cluster is not None and not (
            isinstance(self.cluster, str) or hasattr(self.cluster, "scheduler_address")
        ):
            raise InputError(f"cluster must be the address of a Dask scheduler, not {self.cluster!r:.80}.")
        if self.workers and self.cluster:
            raise InputError("workers does not go with a cluster.")


def start(
    scenario: Scenario,
    out: str | os.PathLike[str] | None,
    means: Means,
    script: Source | None = None,
    attachments: dict[str, bytes] | None = None,
) -> tuple[Folder, Plan]:
    out = None if out is None else as_path(out, "out")
    describe(scenario)  # What no manifest can hold is refused before a folder is made.
    planned = plan(scenario)
    limits.require_disk(planned, scenario.replicas, Path(out or "runs"))
    executor = _executor(planned, scenario.replicas, means)
    with claimed(out) as path:
        folder = Folder(path)
        write_manifest(planned, folder, script, attachments or {})
        _complete(planned, folder, jobs_of(planned, folder), executor, means)
    return folder, planned


def resume(folder: Folder, replicas: int | None, restorer: Restorer, means: Means) -> Plan:
    """A look that was never finished showed no verdict, so another size may take its place."""
    _ = folder.manifest  # Not even a lock is left in a folder that is no run.
    with folder.lock():
        del folder.manifest
        if not folder.release.is_current:
            return _repair_earlier_run(folder, replicas, restorer)
        planned, looks = restorer.plan(replicas), folder.manifest["looks"]
        replicas, seen = planned.scenario.replicas, looks if folder.is_summarised() else looks[:-1]
        if seen and replicas < seen[-1]:
            raise InputError(f"The run has {seen[-1]:,} replicas already, and can only be extended.")
        limits.require_disk(planned, replicas, folder.path, 0.0)  # The count of blocks, before they are listed.
        folder.manifest = folder.manifest | {"looks": seen + [replicas] * (replicas not in seen)}
        jobs = jobs_of(planned, folder)
        missing = [job for job in jobs if not folder.is_whole(job.block)]
        if missing:
            _require_playable(planned, folder, missing, restorer)
        limits.require_disk(planned, replicas, folder.path, len(missing) / len(jobs))
        limits.affordable_workers(planned, replicas, 1)
        require_same_game(planned, folder, jobs, missing, means.progress)
        executor = _executor(planned, replicas, means) if missing else partial(in_process, ())
        folder.remove_drafts()
        for job in missing:
            if job.match.recorded:
                set_aside_if_damaged(folder.log(job.block))
        folder.write_manifest(folder.manifest)
        trusted = [job._replace(trusted=restorer.trust) for job in missing]
        try:
            _complete(planned, folder, trusted, executor, means)
        except Exception as error:
            if seen and replicas > seen[-1]:
                error.add_note(f"To return to the finished run: arena resume {folder.path} --replicas {seen[-1]}")
            raise
    return planned


def _repair_earlier_run(folder: Folder, replicas: int | None, restorer: Restorer) -> Plan:
    """Rebuild the results table of another release's run. Anything more would mix two sets of rules in one study."""
    is_finished = folder.is_summarised() and replicas in (None, folder.manifest["looks"][-1])
    if is_finished:
        planned = restorer.plan()  # It also checks the number of blocks, before they are listed.
        if all(map(folder.is_whole, folder.blocks())):
            rebuild_table(folder)
            return planned
    raise InputError(
        f"The run {folder.path} is from {folder.release}, and only that release can finish or extend it. "
        f"Use that release, or start the study again with this one, {VERSION}."
    )


def _require_playable(planned: Plan, folder: Folder, missing: list[Job], restorer: Restorer) -> None:
    if changed := restorer.edited + changes(planned, folder):
        raise InputError(f"The run cannot be resumed with other code: {'; '.join(changed)}.")
    outside = {player.label for job in missing for player in job.match.players if isinstance(player, Outside)}
    if outside and not restorer.trust and restorer.supplied is None:
        named = ", ".join(sorted(map(repr, outside)))
        raise InputError(
            f"Resuming starts the outside command of {named}. "
            f"Read it under 'command' in {folder.path / 'manifest.json'}, and pass --trust to allow that."
        )


def workers_for(planned: Plan, replicas: int, means: Means) -> int:
    wanted = int(means.workers or 1)
    small = sum(limits.rough_seconds(match, replicas) for match in planned.matches) < SMALL_RUN_SECONDS
    needs_this_process = means.observers or any(match.recorded for match in planned.matches)
    if means.workers is None and not small and not needs_this_process:
        from loky import cpu_count

        wanted = cpu_count()
    blocks = sum(limits.block_count(match, replicas) for match in planned.matches)
    return limits.affordable_workers(planned, replicas, min(wanted, blocks))


def _executor(planned: Plan, replicas: int, means: Means) -> Executor:
    workers = workers_for(planned, replicas, means)
    if means.cluster:
        from arena.study.cluster import on_cluster

        return partial(observed_afterwards, on_cluster(means.cluster), means.observers)
    if workers > 1:
        return partial(observed_afterwards, partial(on_local_workers, workers), means.observers)
    return partial(in_process, means.observers)


def _complete(planned: Plan, folder: Folder, jobs: list[Job], executor: Executor, means: Means) -> None:
    shown = means.progress and not any(match.adversary.recorded for match in planned.matches)
    key = key_for(folder.manifest["id"])
    matches = {job.block.match: job.match for job in jobs if job.has_plugins}
    fingerprints = {index: fingerprint(match) for index, match in matches.items()}
    jobs = [job._replace(key=key, fingerprint=fingerprints.get(job.block.match, "")) for job in jobs]
    try:
        with (
            progress_bar(sum(map(replica_rounds, jobs)), shown) as advance,
            closing(executor(jobs, folder, advance)) as finished,
        ):
            for block, record in finished:
                folder.record_file(block).write(record)
                folder.checkpoint(block).remove()
                del record  # That of a combination is as large as its table.
        write_conclusions(planned, folder)
    except PlayerFault as fault:
        fault.add_note(f"The log so far is in {folder.path}.")
        raise
    except (KeyboardInterrupt, OSError, WorkerLost) as error:
        error.add_note(f"Finished blocks and checkpoints are kept; go on with: arena resume {folder.path}")
        raise
