"""Starting and resuming a run: blocks are played until the folder is whole, and then summarised."""

import io
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from arena.engine.outside import Outside
from arena.errors import InputError, PlayerFault
from arena.files import write_atomically
from arena.plugins.sources import Source
from arena.runs.folder import Folder
from arena.runs.log import logged_replies
from arena.study import limits
from arena.study.analysis.summary import Rows, summarise
from arena.study.block import Job, jobs_of
from arena.study.executors import Executor, WorkerLost, in_process, on_local_workers, replica_rounds
from arena.study.manifest import Restorer, write_manifest
from arena.study.plan import Plan, plan
from arena.study.progress import progress_bar
from arena.study.replay import changes, spot_check
from arena.study.scenario import Scenario

SMALL_RUN_SECONDS = 3


class Means(NamedTuple):
    """How to play. None of it changes a result."""

    workers: int | None = None
    cluster: str | None = None
    progress: bool = True


def start(
    scenario: Scenario,
    out: str | Path | None,
    means: Means,
    script: Source | None = None,
    attachments: dict[str, bytes] | None = None,
) -> tuple[Folder, Plan]:
    planned = plan(scenario)
    limits.require_disk(planned, scenario.replicas, Path(out or "runs"))
    executor = _executor(planned, scenario.replicas, means)
    folder = Folder.claim(out)
    with folder.lock():
        write_manifest(planned, folder, script, attachments or {})
        _complete(planned, folder, jobs_of(planned, folder), executor, means)
    return folder, planned


def resume(folder: Folder, replicas: int | None, trust: bool, scenario: Scenario | None, means: Means) -> Plan:
    """A look that was never finished showed no verdict, so another size may take its place."""
    _ = folder.manifest  # Not even a lock is left in a folder that is no run.
    with folder.lock():
        del folder.manifest
        looks, restorer = folder.manifest["looks"], Restorer(folder, trust, scenario)
        planned = restorer.plan(looks[-1] if replicas is None else replicas)
        replicas, seen = planned.scenario.replicas, looks if folder.is_summarised() else looks[:-1]
        if changed := restorer.edited + changes(planned, folder) or spot_check(planned, folder):
            raise InputError(f"The run cannot be resumed with other code: {'; '.join(changed)}.")
        if seen and replicas < seen[-1]:
            raise InputError(f"The run has {seen[-1]:,} replicas already, and can only be extended.")
        commands = {player.command for m in planned.matches for player in m.players if isinstance(player, Outside)}
        if commands and not trust and scenario is None:
            named = ", ".join(sorted(map(repr, commands)))
            raise InputError(f"Resuming starts the outside command {named}. Pass --trust to allow that.")
        executor = _executor(planned, replicas, means)
        folder.manifest = folder.manifest | {"looks": seen + [replicas] * (replicas not in seen)}
        jobs = jobs_of(planned, folder)
        missing = [_salvaged(job, folder) for job in jobs if not folder.is_whole(job.block)]
        limits.require_disk(planned, replicas, folder.path, len(missing) / len(jobs))
        folder.write_manifest(folder.manifest)
        _complete(planned, folder, missing, executor, means)
    return planned


def _salvaged(job: Job, folder: Folder) -> Job:
    if not (job.match.recorded and folder.log(job.block).is_file()):
        return job
    return job._replace(salvaged=tuple(logged_replies(folder.log(job.block))))


def _executor(planned: Plan, replicas: int, means: Means) -> Executor:
    if means.workers is not None and (means.workers < 1 or means.cluster):
        raise InputError("workers must be at least 1, and does not go with a cluster.")
    wanted = means.workers or 1
    small = sum(limits.rough_seconds(match, replicas) for match in planned.matches) < SMALL_RUN_SECONDS
    if means.workers is None and not small and not any(match.recorded for match in planned.matches):
        from loky import cpu_count

        wanted = cpu_count()
    blocks = sum(limits.block_count(match, replicas) for match in planned.matches)
    workers = limits.affordable_workers(planned, replicas, min(wanted, blocks))
    if means.cluster:
        from arena.study.cluster import on_cluster

        return on_cluster(means.cluster)
    return on_local_workers(workers) if workers > 1 else in_process


def _complete(planned: Plan, folder: Folder, jobs: list[Job], executor: Executor, means: Means) -> None:
    shown = means.progress and not any(match.adversary.recorded for match in planned.matches)
    try:
        with (
            progress_bar(sum(map(replica_rounds, jobs)), shown) as advance,
            closing(cast(Generator[Any, None, None], executor(jobs, folder, advance))) as finished,
        ):
            for block, record in finished:
                write_atomically(folder.record_path(block), record)
        summary, rows = summarise(planned, folder)
        write_atomically(folder.results, _parquet(summary["matches"], rows))
        folder.write_summary(summary)
    except PlayerFault as fault:
        fault.add_note(f"The log so far is in {folder.path}.")
        raise
    except (KeyboardInterrupt, OSError, WorkerLost) as error:
        error.add_note(f"Finished blocks are kept; go on with: arena resume {folder.path}")
        raise


def _parquet(matches: list[dict[str, Any]], rows: list[Rows]) -> bytes:
    import polars as pl

    replicas = len(rows[0]["actual_loss"])
    names = pl.DataFrame(
        [{"master": m["master"], "adversary": m["adversary"], **m["point"]} for m in matches],
        infer_schema_length=None,
    )
    match = np.repeat(np.arange(len(matches)), replicas)
    numbers = {column: np.concatenate([row[column] for row in rows]) for column in rows[0]}
    numbers = {"replica": np.tile(np.arange(replicas), len(matches))} | numbers
    table = pl.DataFrame({"match": match}).hstack(names[match]).hstack(pl.DataFrame(numbers, nan_to_null=True))
    file = io.BytesIO()
    table.with_columns(pl.col("best_expert").cast(pl.Int64)).write_parquet(file)
    return file.getvalue()
