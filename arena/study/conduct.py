"""Starting and resuming a run: blocks are played until the folder is whole, and then summarised."""

import io
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple, cast

import attrs
import numpy as np

from arena.errors import InputError, PlayerFault
from arena.files import write_atomically
from arena.plugins.sources import Source
from arena.runs.environment import differences, versions
from arena.runs.folder import Folder
from arena.study import limits
from arena.study.block import Job
from arena.study.executors import Executor, WorkerLost, in_process, on_local_workers, replica_rounds
from arena.study.manifest import Restorer, describe, write_manifest
from arena.study.plan import Plan, plan
from arena.study.progress import progress_bar
from arena.study.scenario import Scenario
from arena.study.summary import Rows, summarise

SMALL_RUN_SECONDS = 3


class Means(NamedTuple):
    """How to play. None of it changes a result."""

    workers: int | None = None
    cluster: str | None = None
    progress: bool = True


def start(scenario: Scenario, out: str | Path | None, means: Means, script: Source | None = None) -> Folder:
    planned = plan(scenario)
    limits.require_disk(planned, scenario.replicas, Path(out or "runs"))
    executor = _executor(planned, scenario.replicas, means)
    folder = Folder.claim(out)
    with folder.lock():
        write_manifest(planned, folder, script)
        _complete(planned, folder, jobs_of(planned, folder), executor, means)
    return folder


def resume(folder: Folder, replicas: int | None, trust: bool, scenario: Scenario | None, means: Means) -> None:
    looks = folder.manifest["looks"]
    with folder.lock():
        restorer = Restorer(folder, trust, scenario)
        planned = plan(attrs.evolve(restorer.scenario(), replicas=looks[-1] if replicas is None else replicas))
        replicas = planned.scenario.replicas
        if changed := changes(planned, folder) + restorer.edited:
            raise InputError(f"The run cannot be resumed with other code: {'; '.join(changed)}.")
        if replicas < looks[-1]:
            raise InputError(f"The run has {looks[-1]:,} replicas already, and can only be extended.")
        if not trust and scenario is None and _commands(folder.manifest["scenario"]):
            command = _commands(folder.manifest["scenario"])[0]
            raise InputError(f"Resuming starts the outside command {command!r}. Pass --trust to allow that.")
        executor = _executor(planned, replicas, means)
        on_disk = folder.manifest
        folder.manifest = on_disk | {"looks": looks + [replicas] * (replicas > looks[-1])}
        jobs = jobs_of(planned, folder)
        missing = [job for job in jobs if not folder.is_whole(job.block)]
        limits.require_disk(planned, replicas, folder.path, len(missing) / len(jobs))
        if missing:
            folder.write_manifest(folder.manifest)
            folder.forget_summary()
        _complete(planned, folder, missing, executor, means)


def changes(planned: Plan, folder: Folder) -> list[str]:
    """How today's software differs from that which started the run."""
    manifest, code = folder.manifest, describe(planned.scenario)[1].code
    changed = [name for name, digest in manifest["code"].items() if code.get(name) != digest]
    return differences(manifest["versions"], versions()) + [f"the code of {name} has changed" for name in changed]


def jobs_of(planned: Plan, folder: Folder) -> list[Job]:
    run, traced = folder.manifest["id"], planned.scenario.traced
    return [Job(run, planned.matches[block.match], block, traced) for block in folder.blocks()]


def _commands(data: Any) -> list[Any]:
    if isinstance(data, dict) and data.get("name") == "outside":
        return [data["parameters"]["command"]]
    parts = data.values() if isinstance(data, dict) else data if isinstance(data, list) else ()
    return [command for part in parts for command in _commands(part)]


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
