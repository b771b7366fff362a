"""Starting a run: its blocks are played until the folder is whole, and then summarised."""

import os
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, cast, get_args

import attrs
import numpy as np

from arena.engine.fusable import why_not_fused
from arena.engine.fused import Engine
from arena.errors import InputError, PlayerFault, unknown
from arena.files import as_path
from arena.plugins.sources import Source
from arena.progress import progress_bar
from arena.running.block import Job, jobs_of, played_together
from arena.running.checkpoints import BlockFiles, CheckpointRules
from arena.running.cluster import DaskPool
from arena.running.conclusions import write_conclusions
from arena.running.executors import Audience, BlockTask, Executor, audience_of, in_pool, in_process, replica_rounds
from arena.running.manifest import describe, write_manifest
from arena.running.workers import LocalPool, WorkerLost
from arena.scenario import limits
from arena.scenario.plan import Plan, plan
from arena.scenario.scenario import Scenario
from arena.store.folder import Folder, claimed

SMALL_RUN_SECONDS = 3
"""A run that would take less does not repay starting workers."""


@attrs.frozen
class RunOptions:
    """Where a run is played and who watches it. None of it changes a result."""

    workers: int | None = None
    cluster: str | None = None
    progress: bool = True
    audience: Audience = attrs.field(factory=cast(Any, tuple), converter=audience_of)
    engine: Engine = "auto"

    def __attrs_post_init__(self) -> None:
        if self.workers is not None and not (isinstance(self.workers, int | np.integer) and self.workers >= 1):
            raise InputError(f"workers must be a whole number of at least 1, not {self.workers!r:.80}.")
        is_scheduler = isinstance(self.cluster, str) or hasattr(self.cluster, "scheduler_address")
        if self.cluster is not None and not is_scheduler:
            raise InputError(f"cluster must be the address of a Dask scheduler, not {self.cluster!r:.80}.")
        if self.workers and self.cluster:
            raise InputError("workers does not go with a cluster.")
        if self.engine not in get_args(Engine):
            raise unknown("engine", self.engine, get_args(Engine))


def start(
    scenario: Scenario,
    out: str | os.PathLike[str] | None,
    options: RunOptions,
    script: Source | None = None,
    attachments: dict[str, bytes] | None = None,
) -> tuple[Folder, Plan]:
    """Play a scenario into a new folder. The script and the attachments, by name, are stored in it too."""
    out = None if out is None else as_path(out, "out")
    if scenario.variance_budget is not None and not scenario.deltas:
        raise InputError("A variance budget is for Freedman's inequality, which is checked only if a delta is given.")
    Folder.require_free(out)
    describe(scenario)  # What no manifest can hold is refused before a folder is made.
    planned = plan(scenario)
    limits.require_disk(planned, scenario.replicas, Path(out or "runs"))
    executor = executor_for(planned, options)
    with claimed(out) as folder:
        write_manifest(planned, folder, script, attachments or {})
        complete(planned, folder, jobs_of(planned, folder), executor, options)
    return folder, planned


def workers_for(planned: Plan, replicas: int, options: RunOptions) -> int:
    """Return how many workers to start: those asked for, or all cores where that pays, as far as memory allows."""
    wanted = int(options.workers or 1)
    is_small = sum(limits.rough_seconds(match, replicas) for match in planned.matches) < SMALL_RUN_SECONDS
    needs_this_process = options.audience.observers or any(match.recorded for match in planned.matches)
    if options.workers is None and not is_small and not needs_this_process:
        from loky import cpu_count

        wanted = cpu_count()
    blocks = sum(limits.block_count(match, replicas) for match in planned.matches)
    return limits.affordable_workers(planned, replicas, min(wanted, blocks))


def executor_for(planned: Plan, options: RunOptions) -> Executor:
    """Choose where the blocks are played. A cluster is contacted at once."""
    if options.engine == "fused":
        for match in planned.matches:
            if reason := why_not_fused(match):
                pair = f"'{match.master.label}' against '{match.adversary.label}'"
                raise InputError(f"{pair} cannot be played fused: {reason}. Leave out --engine to play it by tasks.")
    workers = workers_for(planned, planned.scenario.replicas, options)
    if options.cluster:
        return partial(in_pool, DaskPool.at(options.cluster))
    return partial(in_pool, LocalPool(workers)) if workers > 1 else in_process


def complete(
    planned: Plan, folder: Folder, jobs: list[Job], executor: Executor, options: RunOptions, trust: bool = False
) -> None:
    """Play the jobs, which are all that the folder lacks, and write its conclusions.

    With `trust`, they may go on from checkpoints that another user made.
    """
    rules = CheckpointRules.of_run(folder.manifest["id"], trust)
    # A worker, or a player, may be in another directory.
    absolute = Folder(folder.path.absolute())
    tasks = []
    for group in played_together([job._replace(engine=options.engine) for job in jobs]):
        logs = tuple(absolute.log(job.block) for job in group)
        tasks.append(BlockTask(group, rules, BlockFiles(logs, absolute.checkpoint(group[0].block))))
    # An adversary whose moves are recorded may be a person at this terminal.
    shows_bar = options.progress and not any(match.adversary.recorded for match in planned.matches)
    try:
        with (
            progress_bar(sum(map(replica_rounds, jobs)), shows_bar) as advance,
            closing(executor(tasks, options.audience, advance)) as finished,
        ):
            for job, record in finished:
                folder.record_file(job.block).write(record)
                folder.checkpoint(job.block).remove()
                del record  # That of a combination is as large as its table.
                block = job.block
                options.audience.announce(
                    "block done", match=block.match, block=block.number, replicas=len(block.replicas)
                )
        write_conclusions(planned, folder)
        if options.audience.loggers:
            _announce_verdicts(folder, options.audience)
    except PlayerFault as fault:
        fault.add_note(f"The log so far is in {folder.path}.")
        raise
    except (KeyboardInterrupt, OSError, WorkerLost) as error:
        error.add_note(f"Finished blocks and checkpoints are kept; go on with: arena resume {folder.path}")
        raise


def _announce_verdicts(folder: Folder, audience: Audience) -> None:
    for index, match in enumerate(folder.summary()["matches"]):
        for bound in match["bounds"]:
            about = {"match": index, "master": match["master"], "adversary": match["adversary"], "bound": bound["name"]}
            audience.announce("verdict", **about, **{key: bound[key] for key in ("verdict", "reason", "tightness")})
