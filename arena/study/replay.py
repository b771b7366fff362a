"""Playing a run again from its manifest, and comparing its rounds and its conclusions with what is stored."""

import math
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from arena.engine.referee import RoundReport
from arena.errors import InputError
from arena.runs.compare import TOLERANCE
from arena.runs.environment import processor
from arena.runs.folder import Folder
from arena.runs.log import trace
from arena.study import format_1, limits
from arena.study.block import Job, jobs_of
from arena.study.conclusions import false_conclusion
from arena.study.executors import Advance, replica_rounds
from arena.study.manifest import changes, names_of
from arena.study.plan import Plan
from arena.study.progress import progress_bar
from arena.study.recheck import Mismatch, recheck


@attrs.define
class Replay:
    """What a replay found. It is true if everything matched."""

    run: str
    blocks: int = 0
    exact: bool = True
    """Whether the comparison was bit for bit. If not, `differences` says why."""
    differences: list[str] = attrs.Factory(list)
    mismatch: dict[str, Any] | None = None
    replicas: list[dict[str, Any]] = attrs.Factory(list)
    """For each match, the replica that was asked for, round by round."""
    conclusions: bool = False
    """Whether the results, the verdicts and any forecasts were compared too, as they are after a whole run."""
    note: str | None = None

    def __bool__(self) -> bool:
        return self.mismatch is None


def replay(
    folder: Folder,
    planned: Plan,
    replica: int | str | None,
    match: int | None,
    progress: bool,
    false_addition: Callable[[Folder, Plan, bool], str | None] | None,
) -> Replay:
    """`false_addition` checks the files that a kind of run adds. It is told whether last digits should agree."""
    matches, replicas = folder.summary()["matches"], planned.scenario.replicas
    if match is not None and not _is_below(match, len(planned.matches)):
        raise InputError(f"The run has matches 0 to {len(planned.matches) - 1}, not {match!r}.")
    worst = isinstance(replica, str) and replica == "worst"
    if not (replica is None or worst or _is_below(replica, replicas)):
        raise InputError(f"The replica must be 'worst' or 0 to {replicas - 1}, not {replica!r}.")
    limits.affordable_workers(planned, replicas, 1)
    wanted = [entry["worst_replica"] for entry in matches] if worst else [replica] * len(planned.matches)
    jobs = [job for job in jobs_of(planned, folder) if match in (None, job.block.match)]
    jobs = [job for job in jobs if replica is None or wanted[job.block.match] in job.block.replicas]
    if not jobs:
        raise InputError(f"The summary of {folder.path} names a worst replica that the run does not have.")
    found = Replay(str(folder.path), differences=changes(planned, folder))
    found.note = format_1.NOTE if folder.format == 1 else None
    with progress_bar(sum(map(replica_rounds, jobs)), progress, "Replaying") as advance:
        for job in jobs:
            try:
                _replay_block(job, folder, planned, wanted[job.block.match], advance, found)
            except Mismatch as mismatch:
                place = {"match": job.block.match, "block": job.block.number, "round": mismatch.round}
                found.mismatch = place | {"difference": str(mismatch)}
                return found
    if replica is None and match is None:
        found.conclusions = True
        difference = folder.damage() or false_conclusion(planned, folder)
        if difference := difference or (false_addition and false_addition(folder, planned, found.exact)):
            found.mismatch = {"match": None, "block": None, "round": None, "difference": difference}
    return found


def _is_below(number: Any, count: int) -> bool:
    return isinstance(number, int | float | np.integer) and bool(0 <= number < count and number % 1 == 0)


def _replay_block(job: Job, folder: Folder, planned: Plan, shown: Any, advance: Advance, found: Replay) -> None:
    record, replicas, index = folder.record(job.block), job.block.replicas, job.block.match
    if record and record.facts["processor"] != processor() and "the processor" not in found.differences:
        found.differences.append("the processor")
    found.exact = not found.differences
    if record is None or not folder.log(job.block).exists():
        raise Mismatch(None, "its log or its record is missing or damaged")
    has_expected = shown is not None and bool(folder.summary()["matches"][index]["expected_regret"])
    rounds: list[dict[str, Any]] = []

    def watch(report: RoundReport) -> None:
        stretch = report.stretch
        advance(len(replicas) * len(stretch.rounds))
        if shown is not None:
            entries = trace(stretch, replicas, replicas.index(shown), has_expected)
            rounds.extend({"round": round, **entry} for round, entry in zip(stretch.rounds, entries, strict=True))

    recheck(job, folder, record, 0.0 if found.exact else TOLERANCE, watch)
    found.blocks += 1
    if shown is not None:
        totals = {key: float(record.arrays[key][replicas.index(shown)]) for key in ("expected_regret", "actual_regret")}
        totals |= {} if has_expected else {"expected_regret": math.nan}
        names = names_of(job.match, planned.points[index])
        found.replicas.append({"match": index, **names, "replica": shown, **totals, "rounds": rounds})
